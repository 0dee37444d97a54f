"""Real Ray clusters, on loopback only."""

import ipaddress
import os
import signal
from pathlib import Path

import psutil
import pytest

from tests.scoring.helpers import assert_same_run, running, score, wait_until
from wa_lab.errors import WaLabError
from wa_lab.metrics.settings import Settings

ray = pytest.importorskip("ray")
from ray.cluster_utils import Cluster  # noqa: E402

from wa_lab.scoring.cluster import loopback_only, ray_pool, share_out  # noqa: E402


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WA_LAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def settings(backend, device=None):
    return Settings.of(metrics="aepe", backend=backend, device=device)


def test_a_worker_for_each_gpu_or_group_of_cores():
    nodes = [{"CPU": 0}, {"CPU": 16, "GPU": 8}, {"CPU": 10, "GPU": 1}]
    assert share_out(nodes, settings("official")) == (9, 2, 1)
    assert share_out(nodes, settings("official", "cpu")) == (6, 4, 0)
    assert share_out(nodes, settings("classical")) == (26, 1, 0)
    with pytest.raises(WaLabError, match="no cores"):
        share_out(nodes[:1], settings("classical"))
    with pytest.raises(WaLabError, match="its own GPU"), ray_pool(settings("official", "cuda:1"), "local"):
        pass


@pytest.mark.slow
def test_a_local_ray_gives_the_same_run_and_leaves_nothing_behind(corpus, out, tmp_path):
    score(corpus, tmp_path / "one process", backend="classical")
    environment, others = dict(os.environ), set(psutil.Process().children(recursive=True))
    score(corpus, out, backend="classical", ray="local")
    assert_same_run(out, tmp_path / "one process")
    assert not ray.is_initialized()
    assert dict(os.environ) == environment

    # Once more in the same process, as in a notebook, to look at its sockets.
    with ray_pool(settings("classical"), "local") as pool:
        pool.open()
        started = set(psutil.Process().children(recursive=True)) - others
        sockets = [socket for socket in psutil.net_connections() if socket.pid in {p.pid for p in started}]
        hosts = {end.ip.removeprefix("::ffff:") for socket in sockets for end in (socket.laddr, socket.raddr) if end}
        assert hosts
        assert all(ipaddress.ip_address(host).is_loopback for host in hosts)
        assert (Path.home() / "ray_bootstrap_config.yaml").read_text() == "{}"


def test_two_nodes_survive_losing_a_worker_and_then_a_node(large, out, sabotage, tmp_path):
    videos, undisturbed = large
    # Workers on the second node hang in mid-video, to be killed; the head's worker waits so that work is left for them.
    sabotage(f"""
        folder = pathlib.Path({str(tmp_path)!r})
        if calls == 8:
            if (folder / sys.modules["ray"].get_runtime_context().get_node_id()).exists():
                (folder / f"hanging-{{os.getpid()}}").touch()
                time.sleep(600)
            while not (folder / "go").exists():
                time.sleep(0.05)
    """)

    def hanging():
        return {int(path.name.split("-")[1]) for path in tmp_path.glob("hanging-*")}

    with loopback_only():
        cluster = Cluster(shutdown_at_exit=False)
        try:
            cluster.add_node(node_ip_address="127.0.0.1", include_dashboard=False, num_cpus=1)
            second = cluster.add_node(node_ip_address="127.0.0.1", include_dashboard=False, num_cpus=1)
            (tmp_path / second.node_id).touch()
            with running(videos, out, ray=cluster.address) as process:
                os.kill(wait_until(hanging).pop(), signal.SIGKILL)
                wait_until(lambda: len(hanging()) == 2)
                cluster.remove_node(second, allow_graceful=False)
                (tmp_path / "go").touch()
                log = process.communicate(timeout=120)[1]
        finally:
            cluster.shutdown()
    assert process.returncode == 0, log
    assert_same_run(out, undisturbed)
