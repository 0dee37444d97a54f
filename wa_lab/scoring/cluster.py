"""Workers as long-lived Ray actors: one for each GPU, or for each group of cores."""

import logging
import os
import site
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from wa_lab.errors import WaLabError, show_warnings_with
from wa_lab.files import cache_folder, write_text
from wa_lab.metrics.settings import Settings
from wa_lab.scoring.workers import WORKER_ENVIRONMENT, Measurer, Pool, Worker

try:
    import ray
except ImportError:
    raise WaLabError("Ray is not installed: run pip install ray.") from None

_MOST_CORES = 4


@contextmanager
def ray_pool(settings: Settings, address: str) -> Iterator[Pool]:
    """Yield a pool on a Ray of our own ("local"), on the cluster at ``address``, or on the one in use ("auto")."""
    if settings.device not in (None, "cpu", "cuda"):
        raise WaLabError(f"Ray gives each worker its own GPU, so the device cannot be {settings.device!r}.")
    real_home = {"HOME": str(Path.home())} if address == "local" else {}  # where downloaded weights are cached
    with ExitStack() as stack:
        if not ray.is_initialized():
            if address == "local":
                stack.enter_context(loopback_only())
            stack.callback(ray.shutdown)
            try:
                ray.init(address, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)
            except (ConnectionError, ValueError, RuntimeError) as error:
                raise WaLabError(f"Ray at {address!r} cannot be used: {error}") from error
        elif address != "auto":
            raise WaLabError('This process is already connected to Ray: pass ray="auto" to use that, or shut it down.')

        workers, cores, gpus = share_out([node["Resources"] for node in ray.nodes() if node["Alive"]], settings)
        variables = WORKER_ENVIRONMENT | {"OPENCV_FOR_THREADS_NUM": str(cores or 1)}  # Ray sees to torch's threads
        actors = ray.remote(_Actor).options(num_cpus=cores, num_gpus=gpus, runtime_env={"env_vars": variables})

        def start() -> Worker:
            actor: Any = actors.remote(real_home)

            def answer(*request: Any) -> Any:
                try:
                    return ray.get(actor.answer.remote(*request))
                except ray.exceptions.RayError as error:
                    raise WaLabError(f"the Ray worker was lost: {' '.join(str(error).split())}") from error

            return Worker(answer, lambda: ray.kill(actor))

        yield stack.enter_context(closing(Pool(settings, start, workers)))


def share_out(nodes: list[dict[str, float]], settings: Settings) -> tuple[int, int, int]:
    """Return how many workers the nodes' resources hold, and the cores and GPUs of each."""
    is_classical = settings.backend.is_built_in and not settings.backend.is_official
    cores_and_gpus = [(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes]
    cores_per_gpu = [cores // gpus for cores, gpus in cores_and_gpus if gpus]
    if cores_per_gpu and not is_classical and settings.device != "cpu":
        return sum(gpus for _, gpus in cores_and_gpus), min(_MOST_CORES, *cores_per_gpu), 1

    available = [cores for cores, _ in cores_and_gpus if cores]
    if not available:
        raise WaLabError("The Ray cluster has no cores to give: start its worker nodes first.")
    each = 1 if is_classical else min(_MOST_CORES, *available)
    return sum(cores // each for cores in available), each, 0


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
    # This process read the first of Ray's variables when it imported Ray.
    with patch.dict(os.environ, changes), patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False):
        yield


class _Actor(Measurer):
    def __init__(self, environment: dict[str, str]) -> None:
        super().__init__()
        os.environ.update(environment)
        show_warnings_with(self.warnings.append)
