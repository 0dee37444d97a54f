"""The messages between the process that writes a run and the workers that measure for it."""

from __future__ import annotations

from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from wa_lab.errors import WaLabError
from wa_lab.video.find import Video
from wa_lab.video.source import VideoInfo

#: A worker holds the video that it measures, and the next, which it begins to decode meanwhile.
JOBS_PER_WORKER = 2
#: Workers measure on a thread of their own, which can reuse large buffers only if it shares glibc's main heap.
WORKER_ENVIRONMENT = {"MALLOC_ARENA_MAX": "1"}


@dataclass(frozen=True)
class Settings:
    metrics: tuple[str, ...]
    backend: str
    weights: str | None  # an absolute path
    device: str | None
    precision: str
    max_side: int


@dataclass(frozen=True, slots=True)
class Job:
    video: Video
    metrics: tuple[str, ...]
    stamp: str  # taken before anything was read
    sha256: str  # empty if the video has not been hashed yet


@dataclass(frozen=True)
class Identity:
    """A worker's word that it is ready, and with what."""

    weights: dict[str, str]  # by metric, as a protocol names them
    provenance: dict[str, Any]


@dataclass
class Result:
    """One metric of one video: per-frame raw values by name, or an error, and what was learnt of the video."""

    metric: str
    provenance: dict[str, Any]
    values: dict[str, np.ndarray] = field(default_factory=dict)
    error: str | None = None
    sha256: str = ""
    info: VideoInfo | None = None
    frame_count: int | None = None
    repeated_share: float | None = None


@dataclass(frozen=True)
class Lost:
    """The worker died, or met an error after which it cannot be trusted."""

    reason: str


class Worker(Protocol):
    """Trouble comes back as a value: the futures never raise."""

    def identify(self) -> Future[Identity | WaLabError | Lost]: ...
    def submit(self, job: Job) -> Future[list[Result] | Lost]: ...
    def stop(self) -> None: ...
