"""Inside a worker: decoding in the background while the meters measure. It writes nothing."""

from __future__ import annotations

import platform
import queue
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from typing import Any

import av
import cv2

import wa_lab
from wa_lab.errors import VideoError, WaLabError
from wa_lab.metrics.base import Meter
from wa_lab.metrics.settings import Settings
from wa_lab.scoring.clip import Clip
from wa_lab.scoring.jobs import Done, Job, Lost, Ready
from wa_lab.store.records import Result
from wa_lab.video.choice import Choice
from wa_lab.video.source import Pixels, video_hash, video_stamp

_FRAMES_AHEAD = 6


class Measurer:
    """Loads the meters once, then answers requests in the order they came, on ``executor``."""

    def __init__(self, settings: Settings, executor: Executor) -> None:
        self._settings, self._executor = settings, executor
        self._meters: dict[str, Meter] = {}
        self._stopped = threading.Event()
        #: Warnings that were put here go to the writing process with the next answer.
        self.warnings: list[str] = []

    def prepare(self) -> Future[Ready | WaLabError | Lost]:
        return self._executor.submit(self._prepare)

    def submit(self, job: Job) -> Future[Done | Lost]:
        """Decoding begins at once, even while an earlier video is being measured."""
        return self._executor.submit(self._measure, _Feed(job, self._settings.choice, self._stopped))

    def stop(self) -> None:
        self._stopped.set()

    def _prepare(self) -> Ready | WaLabError | Lost:
        settings = self._settings
        try:
            self._meters = self._meters or {metric: settings.meter(metric) for metric in settings.metrics}
        except WaLabError as error:
            return WaLabError(str(error))
        except Exception as error:
            return _lost(error)
        self._provenance: dict[str, Any] = {
            "weights_folder": settings.weights,
            "meters": {metric: meter.provenance for metric, meter in self._meters.items()},
            "platform": f"{platform.system()} {platform.machine()}",
            "versions": {
                "wa_lab": wa_lab.__version__,
                "python": platform.python_version(),
                "av": av.__version__,
                "opencv": cv2.__version__,
            },
        }
        weights = {metric: meter.weights for metric, meter in self._meters.items()}
        return Ready(weights, self._provenance, self._new_warnings())

    def _measure(self, feed: _Feed) -> Done | Lost:
        metrics = feed.job.metrics
        try:
            clip = feed.clip.result()
            # A meter reads its frames to the end even when it refuses them, so the next pass begins in step.
            results = [clip.measure(name, self._meters[name], feed.next_pass(), self._provenance) for name in metrics]
            path = feed.job.video.path
            if video_stamp(path) != feed.stamp and video_hash(path) != clip.facts["sha256"]:
                raise VideoError(f"{path}: changed while it was being scored; score it again once it is complete")
        except VideoError as error:
            results = [Result(name, self._provenance, {}, str(error), {}) for name in metrics]
        except Exception as error:  # such as running out of memory; a CUDA error would spoil every later video
            return _lost(error)
        return Done(results, self._new_warnings())

    def _new_warnings(self) -> tuple[str, ...]:
        return tuple(self.warnings.pop(0) for _ in range(len(self.warnings)))


class _Feed:
    """Probes and hashes a video, then decodes it once for each metric, never more than a few frames ahead."""

    def __init__(self, job: Job, choice: Choice, stopped: threading.Event) -> None:
        self.job, self._stopped = job, stopped
        self.clip: Future[Clip] = Future()
        self._queue: queue.Queue[Pixels | Exception | None] = queue.Queue(_FRAMES_AHEAD)
        threading.Thread(target=self._read, args=(choice,), daemon=True).start()

    def next_pass(self) -> Iterator[Pixels]:
        while (item := self._queue.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item

    def _read(self, choice: Choice) -> None:
        path = self.job.video.path
        try:
            self.stamp = video_stamp(path)
            clip = Clip(path, choice)  # first, so that what is over a limit is refused without reading it all
            clip.facts["sha256"] = video_hash(path)
        except Exception as error:
            self.clip.set_exception(error)
            return
        self.clip.set_result(clip)
        for item in self._passes(clip):
            while not self._offer(item):
                if self._stopped.is_set():
                    return

    def _passes(self, clip: Clip) -> Iterator[Pixels | Exception | None]:
        for _ in self.job.metrics:
            try:
                yield from clip.frames()
                yield None
            except Exception as error:
                yield error

    def _offer(self, item: Pixels | Exception | None) -> bool:
        try:
            self._queue.put(item, timeout=1)
        except queue.Full:
            return False
        return True


def _lost(error: Exception) -> Lost:
    return Lost(str(error) if isinstance(error, WaLabError) else f"{type(error).__name__}: {error}".removesuffix(": "))
