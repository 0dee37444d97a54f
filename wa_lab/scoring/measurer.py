"""Inside a worker: the meters, and threads that decode ahead of them. It writes nothing, and imports no tables."""

import os
import pickle
import platform
import signal
import sys
import traceback
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import av
import cv2

import wa_lab
from wa_lab.errors import VideoError, WaLabError, show_warnings_with
from wa_lab.metrics.base import Meter
from wa_lab.metrics.settings import Settings
from wa_lab.scoring.clip import Clip, Result
from wa_lab.video.source import Pixels, video_hash, video_stamp

#: The most videos that are decoded ahead of the one that is being measured.
_MOST_VIDEOS_AHEAD = 8
#: The most frames of one video that wait for the meters. A card takes up to 73 in a batch.
_FRAMES_AHEAD_OF_CARD = 96
_FRAMES_AHEAD_OF_CPU = 6
_BYTES_AHEAD = 256 * 2**20

#: What a request gives: its value, or the reason why the worker can no longer be trusted; and any warnings.
Answer = tuple[Any, str | None, list[str]]


class Measurer:
    """Answers the requests ``describe``, ``look_ahead`` and ``measure``, one at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._openers = ThreadPoolExecutor(_MOST_VIDEOS_AHEAD)
        self._opened: dict[str, Future[tuple[Clip, Iterator[Pixels]]]] = {}
        #: Warnings that are put here go out with the next answer.
        self.warnings: list[str] = []

    def answer(self, request: str, *arguments: Any) -> Answer:
        """Call the method that ``request`` names. Any error loses the worker, as one of CUDA would spoil it."""
        value = reason = None
        try:
            value = getattr(self, request)(*arguments)
        except WaLabError as error:
            reason = str(error)
        except Exception as error:
            reason = traceback.format_exception_only(error)[0].strip()
            if not self._settings.backend.is_built_in:
                self.warnings.append(f"Your backend raised an error:\n{traceback.format_exc()}")
        return value, reason, [self.warnings.pop(0) for _ in range(len(self.warnings))]

    def describe(self) -> dict[str, Any]:
        """Load the meters, and return what the pool must know of this worker and what a run records of it."""
        settings = self._settings
        cards = settings.cards()
        cores = cv2.getNumThreads() // max(1, len(cards))
        versions = {"python": platform.python_version(), "av": av.__version__, "opencv": cv2.__version__}
        return {
            "protocols": {name: str(settings.protocol(name, meter.weights)) for name, meter in self._meters.items()},
            "cards": cards,
            "videos_ahead": min(max(1, cores), _MOST_VIDEOS_AHEAD) if self._is_on_card() else 1,
            "weights_folder": settings.weights,
            "meters": {name: meter.provenance for name, meter in self._meters.items()},
            "platform": f"{platform.system()} {platform.machine()}",
            "versions": {"wa_lab": wa_lab.__version__, **versions},
        }

    def look_ahead(self, paths: list[str]) -> None:
        """Begin to decode the videos that will be asked for next, each in a thread of its own."""
        for path in paths:
            if path not in self._opened:
                self._opened[path] = self._openers.submit(self._open, Path(path))

    def measure(self, path: str, metrics: list[str]) -> list[Result]:
        """Return a video's result for each metric. Among them are the ``sha256`` and ``stamp`` of what was read."""
        self.look_ahead([path])
        try:
            clip, frames = self._opened.pop(path).result()
            results = clip.measure([self._meters[metric] for metric in metrics], frames)
            if video_stamp(Path(path)) != clip.facts["stamp"] and video_hash(path) != clip.facts["sha256"]:
                raise VideoError(f"{path} changed while it was being scored; score it again once it is complete")
        except VideoError as error:
            return [{"metric": metric, "error": str(error)} for metric in metrics]
        return results

    @cached_property
    def _meters(self) -> dict[str, Meter]:
        return {metric: self._settings.meter(metric) for metric in self._settings.metrics}

    def _is_on_card(self) -> bool:
        return not all(meter.provenance["device"].startswith("cpu") for meter in self._meters.values())

    def _open(self, path: Path) -> tuple[Clip, Iterator[Pixels]]:
        stamp = video_stamp(path)
        # Probed before it is hashed, so that what is over a limit is refused without reading it all.
        clip = Clip.of(path, self._settings.choice)
        clip.facts |= {"stamp": stamp, "sha256": video_hash(path)}
        most = _FRAMES_AHEAD_OF_CARD if self._is_on_card() else _FRAMES_AHEAD_OF_CPU
        fitting = _BYTES_AHEAD // (3 * clip.facts["measured_width"] * clip.facts["measured_height"])
        return clip, _read_ahead(clip.frames(describe=True), min(most, fitting))


def _read_ahead(frames: Iterator[Pixels], count: int) -> Iterator[Pixels]:
    """Return ``frames``, of which a thread keeps ``count`` ready from now on. It never waits, so none must stop it."""
    thread = ThreadPoolExecutor(1)
    ready = deque(thread.submit(next, frames, None) for _ in range(count + 1))

    def taken() -> Iterator[Pixels]:
        while (frame := ready.popleft().result()) is not None:
            ready.append(thread.submit(next, frames, None))
            yield frame

    return taken()


def serve() -> None:
    """Answer requests that are pickled over standard input and output, as a child process.

    This thread only listens. So the process ends with its input, and thus with its parent, however that died.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not land among the answers

    def answer(request: tuple[Any, ...]) -> None:
        pickle.dump(measurer.answer(*request), answers)
        answers.flush()

    thread = ThreadPoolExecutor(1)
    with suppress(EOFError):
        measurer = Measurer(pickle.load(sys.stdin.buffer))
        show_warnings_with(measurer.warnings.append)
        while True:
            thread.submit(answer, pickle.load(sys.stdin.buffer))
    os._exit(0)  # without waiting for the video in hand
