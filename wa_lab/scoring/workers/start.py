"""Which workers a backend gets."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager, closing
from typing import Any

import cv2

from wa_lab.metrics.backends import Backend
from wa_lab.metrics.settings import Settings
from wa_lab.scoring.measurer import Measurer
from wa_lab.scoring.workers.pool import Pool
from wa_lab.scoring.workers.process import ProcessWorker

_MOST_PROCESSES = 8


def open_pool(settings: Settings, ray: str | None) -> AbstractContextManager[Pool]:
    if ray is not None:
        from wa_lab.scoring.workers.cluster import ray_pool

        return ray_pool(settings, ray)
    if isinstance(settings.backend, Backend):  # a user's networks live in this process, and expect this thread
        return closing(Pool(lambda: Measurer(settings, _AtOnce()), 1))
    # The networks use every core, or a GPU. The classical meters keep little more than one busy.
    size = min(cv2.getNumThreads(), _MOST_PROCESSES) if settings.backend == "classical" else 1
    return closing(Pool(lambda: ProcessWorker(settings), size))


class _AtOnce(Executor):
    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*arguments, **options))
        return future
