"""Workers as long-lived Ray actors: one for each GPU, or for each group of cores."""

from __future__ import annotations

import logging
import os
import site
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from wa_lab.errors import WaLabError, show_warnings_with
from wa_lab.files import cache_folder, write_text
from wa_lab.metrics.settings import Settings
from wa_lab.scoring.jobs import JOBS_PER_WORKER, WORKER_ENVIRONMENT, Done, Job, Lost, Ready
from wa_lab.scoring.measurer import Measurer
from wa_lab.scoring.workers.pool import Pool

try:
    import ray
    from ray._private import ray_constants
except ImportError:
    raise WaLabError("Ray is not installed: run pip install ray.") from None


class Allotment(NamedTuple):
    """How many workers a cluster holds, and the cores and GPUs of each."""

    workers: int
    cores: int
    gpus: int


@contextmanager
def ray_pool(settings: Settings, address: str) -> Iterator[Pool]:
    """Yield a pool on a Ray of our own ("local"), on the cluster at ``address``, or on the one in use ("auto")."""
    if settings.device not in (None, "cpu", "cuda"):
        raise WaLabError(
            f"Ray gives each worker its own GPU, so the device must be cpu or cuda, not {settings.device!r}."
        )
    real_home = str(Path.home()) if address == "local" else None
    with _connected(address):
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        allotment = share_out(nodes, settings)
        actor = ray.remote(_Actor).options(
            num_cpus=allotment.cores,
            num_gpus=allotment.gpus,
            max_concurrency=JOBS_PER_WORKER,
            runtime_env={"env_vars": WORKER_ENVIRONMENT},
        )

        def start_worker() -> _RayWorker:
            return _RayWorker(actor.remote(settings, allotment.cores, real_home))

        with closing(Pool(start_worker, allotment.workers)) as pool:
            yield pool


def share_out(nodes: list[dict[str, float]], settings: Settings) -> Allotment:
    """Return the workers that the nodes' resources hold: one for each GPU, or else one for each group of cores."""
    backend = settings.backend
    gpu_nodes = [node for node in nodes if node.get("GPU", 0) >= 1]
    if gpu_nodes and backend.wants_gpu and settings.device != "cpu":
        gpus = sum(int(node["GPU"]) for node in gpu_nodes)
        cores_per_gpu = min(int(node.get("CPU", 0)) // int(node["GPU"]) for node in gpu_nodes)
        return Allotment(workers=gpus, cores=min(backend.most_cores, cores_per_gpu), gpus=1)

    cores_of_nodes = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
    if not cores_of_nodes:
        raise WaLabError("The Ray cluster has no cores to give: start its worker nodes first.")
    cores = min(backend.most_cores, *cores_of_nodes)
    workers = sum(available // cores for available in cores_of_nodes)
    return Allotment(workers, cores, gpus=0)


@contextmanager
def loopback_only() -> Iterator[None]:
    """Make a Ray that is started within this block talk to this machine only.

    Left alone it listens on the network, reports usage, and, even with reporting off, asks cloud metadata addresses
    where it runs, unless it finds ``~/ray_bootstrap_config.yaml``. Hence the stand-in home folder.
    """
    # Always the same folder: Ray keeps a token there, which a process that starts Ray twice expects to find again.
    home = cache_folder().absolute() / "ray_home"
    write_text(home / "ray_bootstrap_config.yaml", "{}")
    changes = {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),  # packages installed in the real home stay importable
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too: keeps 127.0.0.1 as the node's address
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",  # some heads report that reporting is off
    }
    old_environment = dict(os.environ)
    old_switch = ray_constants.ENABLE_RAY_CLUSTER
    os.environ.update(changes)
    ray_constants.ENABLE_RAY_CLUSTER = False  # this process read the variable when it imported Ray
    try:
        yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = old_switch
        for name in os.environ.keys() - old_environment.keys():
            del os.environ[name]
        os.environ.update(old_environment)


@contextmanager
def _connected(address: str) -> Iterator[None]:
    """Connect to Ray for this block. With "auto", a connection that the process has already is used and left open."""
    if ray.is_initialized():
        if address != "auto":
            raise WaLabError('This process is already connected to Ray: pass ray="auto" to use that, or shut it down.')
        yield
        return
    confinement = loopback_only() if address == "local" else nullcontext()
    with confinement:
        try:
            _connect(address)
            yield
        finally:
            ray.shutdown()


def _connect(address: str) -> None:
    try:
        ray.init(address, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise WaLabError(f"Ray at {address!r} cannot be used: {error}") from error


class _Actor:
    """The cluster's side of a worker."""

    def __init__(self, settings: Settings, cores: int, home: str | None) -> None:
        if home:
            os.environ["HOME"] = home  # the real one, where downloaded weights are cached
        cv2.setNumThreads(max(1, cores))  # Ray sees to torch's threads
        self._measurer = Measurer(settings, ThreadPoolExecutor(1))
        show_warnings_with(self._measurer.warnings.append)

    def prepare(self) -> Ready | WaLabError | Lost:
        return self._measurer.prepare().result()

    def measure(self, job: Job) -> Done | Lost:
        return self._measurer.submit(job).result()


class _RayWorker:
    """The writing process's side of a worker."""

    def __init__(self, actor: Any) -> None:
        self._actor = actor

    def prepare(self) -> Future[Ready | WaLabError | Lost]:
        return _reply(self._actor.prepare.remote())

    def submit(self, job: Job) -> Future[Done | Lost]:
        return _reply(self._actor.measure.remote(job))

    def stop(self) -> None:
        ray.kill(self._actor)


def _reply(reference: Any) -> Future[Any]:
    """Return the future of an actor's answer, which holds ``Lost`` where Ray would raise."""
    reply: Future[Any] = Future()

    def settle(done: Future[Any]) -> None:
        error = done.exception()
        if error:
            on_one_line = " ".join(str(error).split())
            reply.set_result(Lost(f"the Ray worker was lost: {on_one_line}"))
        else:
            reply.set_result(done.result())

    reference.future().add_done_callback(settle)
    return reply
