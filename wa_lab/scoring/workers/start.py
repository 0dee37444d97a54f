"""Which workers a backend gets."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager, closing
from typing import Any

import cv2

from wa_lab.metrics.settings import Settings
from wa_lab.scoring.measurer import Measurer
from wa_lab.scoring.workers.pool import Pool
from wa_lab.scoring.workers.process import ProcessWorker


def open_pool(settings: Settings, ray: str | None) -> AbstractContextManager[Pool]:
    """Return a pool that stops its workers at the end of a ``with`` block. ``ray`` is as for ``wa.score``."""
    if ray is not None:
        from wa_lab.scoring.workers.cluster import ray_pool

        return ray_pool(settings, ray)
    if not settings.backend.is_built_in:  # a user's networks live in this process, and expect this thread
        return closing(Pool(lambda: Measurer(settings, _AtOnce()), 1))
    size = min(cv2.getNumThreads(), settings.backend.most_processes)
    return closing(Pool(lambda: ProcessWorker(settings), size))


class _AtOnce(Executor):
    """An executor that calls each function as it is submitted, in the thread that submits it."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*arguments, **options))
        return future
