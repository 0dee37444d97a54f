"""Inside a worker: decoding in the background while the meters measure. It writes nothing."""

from __future__ import annotations

import platform
import queue
import threading
import traceback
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
#: What the decoding thread hands over: a frame, None at the end of a pass, or the error that ended one.
_Decoded = Pixels | Exception | None


class Measurer:
    """Loads the meters once, then answers requests in the order they came, on ``executor``."""

    def __init__(self, settings: Settings, executor: Executor) -> None:
        self._settings = settings
        self._executor = executor
        self._meters: dict[str, Meter] = {}
        self._provenance: dict[str, Any] = {}
        self._stopped = threading.Event()
        #: Warnings that are put here go to the writing process with the next answer.
        self.warnings: list[str] = []

    def prepare(self) -> Future[Ready | WaLabError | Lost]:
        return self._executor.submit(self._prepare)

    def submit(self, job: Job) -> Future[Done | Lost]:
        """Queue a job. Its decoding begins at once, even while an earlier video is being measured."""
        feed = _Feed(job, self._settings.choice, self._stopped)
        return self._executor.submit(self._measure, job, feed)

    def stop(self) -> None:
        self._stopped.set()

    def _prepare(self) -> Ready | WaLabError | Lost:
        try:
            if not self._meters:
                self._meters = {metric: self._settings.meter(metric) for metric in self._settings.metrics}
        except WaLabError as error:
            return WaLabError(str(error))  # a plain copy, which any process can unpickle
        except Exception as error:
            return self._lost(error)
        self._provenance = _provenance(self._settings, self._meters)
        weights = {metric: meter.weights for metric, meter in self._meters.items()}
        return Ready(weights, self._provenance, self._take_warnings())

    def _measure(self, job: Job, feed: _Feed) -> Done | Lost:
        try:
            results = self._results(job, feed)
        except VideoError as error:
            results = [Result(metric, self._provenance, {}, str(error), {}) for metric in job.metrics]
        except Exception as error:  # such as running out of memory; a CUDA error would spoil every later video
            return self._lost(error)
        return Done(results, self._take_warnings())

    def _results(self, job: Job, feed: _Feed) -> list[Result]:
        """Return each metric's result. A video that cannot be opened, or changes meanwhile, raises ``VideoError``."""
        clip = feed.clip.result()
        results = []
        for metric in job.metrics:
            # A meter reads its frames to the end even when it refuses them, so the next pass begins in step.
            results.append(clip.measure(metric, self._meters[metric], feed.next_pass(), self._provenance))
        path = job.video.path
        if video_stamp(path) != feed.stamp and video_hash(path) != clip.facts["sha256"]:
            raise VideoError(f"{path} changed while it was being scored; score it again once it is complete")
        return results

    def _lost(self, error: Exception) -> Lost:
        """Return the reply for an error after which the worker cannot be trusted."""
        if isinstance(error, WaLabError):
            return Lost(str(error))
        kind = type(error).__name__
        reason = f"{kind}: {error}" if str(error) else kind
        if self._settings.backend.is_built_in:
            return Lost(reason)
        return Lost(reason, "".join(traceback.format_exception(error)).rstrip())

    def _take_warnings(self) -> tuple[str, ...]:
        """Remove and return the warnings so far. One at a time, since a decoding thread may be adding more."""
        taken = []
        while self.warnings:
            taken.append(self.warnings.pop(0))
        return tuple(taken)


class _Feed:
    """A thread that probes and hashes a video, then decodes it once for each metric, a few frames ahead."""

    def __init__(self, job: Job, choice: Choice, stopped: threading.Event) -> None:
        self.clip: Future[Clip] = Future()
        #: The video's stamp from before it was read. It is set by the time that ``clip`` is.
        self.stamp = ""
        self._job = job
        self._choice = choice
        self._stopped = stopped
        self._queue: queue.Queue[_Decoded] = queue.Queue(_FRAMES_AHEAD)
        threading.Thread(target=self._read, daemon=True).start()

    def next_pass(self) -> Iterator[Pixels]:
        """Yield the frames for the next metric."""
        while (item := self._queue.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item

    def _read(self) -> None:
        path = self._job.video.path
        try:
            self.stamp = video_stamp(path)
            # Probed before it is hashed, so that what is over a limit is refused without reading it all.
            clip = Clip.of_path(path, self._choice)
            clip.facts["sha256"] = video_hash(path)
        except Exception as error:
            self.clip.set_exception(error)
            return
        self.clip.set_result(clip)
        for item in self._passes(clip):
            if not self._hand_over(item):
                return

    def _passes(self, clip: Clip) -> Iterator[_Decoded]:
        for _ in self._job.metrics:
            try:
                yield from clip.frames()
                yield None
            except Exception as error:
                yield error

    def _hand_over(self, item: _Decoded) -> bool:
        """Queue an item once there is room. Returns False if the worker was stopped before that."""
        while True:
            try:
                self._queue.put(item, timeout=1)
                return True
            except queue.Full:
                if self._stopped.is_set():
                    return False


def _provenance(settings: Settings, meters: dict[str, Meter]) -> dict[str, Any]:
    """Return what a run records of this worker: its weights, devices and versions."""
    return {
        "weights_folder": settings.weights,
        "meters": {metric: meter.provenance for metric, meter in meters.items()},
        "platform": f"{platform.system()} {platform.machine()}",
        "versions": {
            "wa_lab": wa_lab.__version__,
            "python": platform.python_version(),
            "av": av.__version__,
            "opencv": cv2.__version__,
        },
    }
