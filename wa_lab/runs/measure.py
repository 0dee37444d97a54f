"""Inside a worker: decoding in the background while the meters measure. It writes nothing."""

from __future__ import annotations

import platform
import queue
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import av
import cv2

import wa_lab
from wa_lab.errors import VideoError, WaLabError
from wa_lab.metrics.meters import Meter, open_meter
from wa_lab.runs.jobs import Identity, Job, Lost, Result, Settings
from wa_lab.video.decode import capped_size, probe, read_frames, video_hash
from wa_lab.video.repeats import RepeatFinder
from wa_lab.video.source import Pixels, VideoInfo

_FRAMES_AHEAD = 6


class Measurer:
    """Loads the meters once, then answers requests in the order they came, all on one thread."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._meters: dict[str, Meter] = {}
        self._thread = ThreadPoolExecutor(1)

    def identify(self) -> Future[Identity | WaLabError | Lost]:
        return self._thread.submit(self._identify)

    def submit(self, job: Job) -> Future[list[Result] | Lost]:
        """Decoding begins at once, even while an earlier video is being measured."""
        return self._thread.submit(self._measure, _Feed(job, self._settings.max_side))

    def _identify(self) -> Identity | WaLabError | Lost:
        settings = self._settings
        try:
            self._meters = self._meters or {
                metric: open_meter(
                    metric,
                    backend=settings.backend,
                    weights=settings.weights,
                    device=settings.device,
                    precision=settings.precision,
                )
                for metric in settings.metrics
            }
        except WaLabError as error:
            return WaLabError(str(error))
        except Exception as error:
            return _lost(error)
        self._provenance = {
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
        return Identity({metric: meter.weights for metric, meter in self._meters.items()}, self._provenance)

    def _measure(self, feed: _Feed) -> list[Result] | Lost:
        try:
            return [self._result(metric, feed) for metric in feed.job.metrics]
        except Exception as error:  # such as running out of memory; a CUDA error would spoil every later video
            return _lost(error)

    def _result(self, metric: str, feed: _Feed) -> Result:
        result = Result(metric, self._provenance)
        try:
            result.info = info = feed.header.result()
            width, height = capped_size(info.width, info.height, self._settings.max_side)
            # A meter reads its frames to the end even when it refuses them, so the next pass begins in step.
            scale = info.width / width, info.height / height
            result.values = self._meters[metric].measure(feed.next_pass(), scale=scale)
        except VideoError as error:
            result.error = str(error)
        result.sha256, result.frame_count, result.repeated_share = feed.sha256, feed.frame_count, feed.repeated_share
        return result


class _Feed:
    """Hashes and probes a video, then decodes it once for each metric, never more than a few frames ahead."""

    def __init__(self, job: Job, max_side: int) -> None:
        self.job = job
        self.header: Future[VideoInfo] = Future()
        self.sha256 = ""
        self.frame_count: int | None = None  # these two are known when the first pass has ended
        self.repeated_share: float | None = None
        self._queue: queue.Queue[Pixels | Exception | None] = queue.Queue(_FRAMES_AHEAD)
        threading.Thread(target=self._read, args=(max_side,), daemon=True).start()

    def next_pass(self) -> Iterator[Pixels]:
        while (item := self._queue.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item

    def _read(self, max_side: int) -> None:
        path = self.job.video.path
        try:
            info = probe(path)  # first, so that what is over a limit is refused without reading it all
            self.sha256 = video_hash(path)
        except Exception as error:
            self.header.set_exception(error)
            return
        self.header.set_result(info)
        for _ in self.job.metrics:
            try:
                self._decode(read_frames(path, max_side=max_side))
                self._queue.put(None)
            except Exception as error:
                self._queue.put(error)

    def _decode(self, frames: Iterator[Pixels]) -> None:
        repeats, count = RepeatFinder(), 0
        for frame in frames:
            count += 1
            if self.frame_count is None:
                repeats.add(frame)
            self._queue.put(frame)
        if self.frame_count is None:
            self.frame_count, self.repeated_share = count, repeats.share()


def _lost(error: Exception) -> Lost:
    return Lost(f"{type(error).__name__}: {error}".removesuffix(": "))
