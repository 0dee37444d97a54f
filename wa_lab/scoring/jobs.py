"""The messages between the process that writes a run and the workers that measure for it."""

from __future__ import annotations

import typing
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from wa_lab.errors import WaLabError
from wa_lab.scoring.discover.find import Video
from wa_lab.store.records import Result

#: A worker holds the video that it measures, and the next, which it begins to decode meanwhile.
JOBS_PER_WORKER = 2
#: The environment of a worker. With it glibc keeps one layer's freed maps for the next,
#: which saves 15 % of the time of smoothness on a CPU.
WORKER_ENVIRONMENT = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}


@dataclass(frozen=True, slots=True)
class Job:
    """One video, and the metrics that it lacks."""

    video: Video
    metrics: tuple[str, ...]
    stamp: str  # taken before anything was read
    sha256: str  # empty if the video has not been hashed yet


@dataclass(frozen=True)
class Ready:
    """A worker's word that it is ready, and with what."""

    weights: dict[str, str]  # by metric, as a protocol names them
    provenance: dict[str, Any]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Done:
    """A result for each of a job's metrics. Among their facts is the ``sha256`` of what was measured."""

    results: list[Result]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Lost:
    """The worker died, or met an error after which it cannot be trusted."""

    reason: str
    #: Where a user's own backend raised the error, as Python prints it.
    traceback: str = ""


class Worker(typing.Protocol):
    """What the pool asks of a worker. Trouble comes back as a value: the futures never raise."""

    def prepare(self) -> Future[Ready | WaLabError | Lost]:
        """Load the meters, unless that is done, and say so."""

    def submit(self, job: Job) -> Future[Done | Lost]:
        """Measure a job, after those that were submitted before it."""

    def stop(self) -> None:
        """End the worker, without waiting for its jobs."""
