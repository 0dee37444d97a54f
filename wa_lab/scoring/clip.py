"""The measuring pass: one clip's frames through all meters at once, and the facts that are learnt on the way."""

from __future__ import annotations

import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from wa_lab.files import absolute
from wa_lab.metrics.base import Meter, MeterError
from wa_lab.video.arrays import as_frames
from wa_lab.video.choice import Choice
from wa_lab.video.describe import Describer
from wa_lab.video.read import chosen_frames, probe, read_frames
from wa_lab.video.source import Pixels, VideoInfo

#: One metric of one video: the cells of its rows in a run's tables ``results`` and ``series``.
Result = dict[str, Any]


class Clip:
    """A video under a choice of frames and pixels. ``read`` returns all its stored frames, anew for each pass."""

    def __init__(self, read: Callable[[], Iterable[Pixels]], info: VideoInfo, choice: Choice) -> None:
        self._read = read
        self._fps = info.fps
        self._choice = choice
        #: Stored pixels to a measured one. Meters give motion in stored pixels by it.
        self.scale = choice.scale(info.width, info.height)
        width, height = choice.size(info.width, info.height)
        #: Columns of ``run.videos``. Those that take every frame are there when a describing pass has ended.
        self.facts: dict[str, Any] = asdict(info) | {
            "warning": "; ".join(filter(None, [info.warning, choice.warning(info.fps)])) or None,
            "measured_width": width,
            "measured_height": height,
            "measured_fps": choice.fps or info.fps,
        }

    @classmethod
    def of(cls, clip: Any, choice: Choice, layout: str | None = None, value_range: Any = None) -> Clip:
        """Return the clip of a video's path, or of frames in any form that ``as_frames`` takes."""
        if isinstance(clip, str | os.PathLike):
            path = absolute(clip)
            return cls(lambda: read_frames(path), probe(path), choice)
        frames = as_frames(clip, layout, value_range)
        _, height, width, _ = frames.shape
        return cls(lambda: frames, VideoInfo(width, height, None), choice)

    def frames(self, describe: bool = False) -> Iterator[Pixels]:
        """Yield the frames to measure, and count them in ``facts``. ``describe`` adds sharpness, cuts and the like."""
        describer = Describer()
        count = 0
        for frame in chosen_frames(self._choice, self._read(), self._fps):
            count += 1
            if describe:
                describer.add(frame)
            yield frame
        self.facts["frame_count"] = count
        if describe:
            self.facts |= describer.facts()

    def measure(self, meters: list[Meter], frames: Iterator[Pixels]) -> list[Result]:
        """Return each meter's result from one pass of ``frames``. The decoder's ``VideoError`` is raised.

        The meter with the most unread frames goes next, so only about a batch of frames is held.
        """
        unread: dict[Meter, deque[Pixels]] = {meter: deque() for meter in meters}

        def offered(own: deque[Pixels]) -> Iterator[Pixels]:
            """Yield one meter's frames. One that it decodes is kept for every meter that is still at work."""
            while own:
                yield own.popleft()
            for frame in frames:
                for queue in unread.values():
                    queue.append(frame)
                while own:
                    yield own.popleft()

        passes = {meter: meter.rows(offered(unread[meter]), self.scale) for meter in meters}
        rows = defaultdict(list)
        errors = {}
        while unread:
            meter = max(unread, key=lambda meter: len(unread[meter]))
            try:
                rows[meter].append(next(passes[meter]))
            except StopIteration:
                del unread[meter]
            except MeterError as error:
                del unread[meter]
                errors[meter] = str(error)
        deque(frames, maxlen=0)  # also if all meters have refused, since the decoder's word on a cut file comes first
        return [self.facts | _result(meter, rows[meter], errors.get(meter)) for meter in meters]


def reasons_of(results: list[Result]) -> str:
    """Return why any of a video's results failed, or "" if none did."""
    return "; ".join(dict.fromkeys(result["error"] for result in results if result["error"]))


def _result(meter: Meter, rows: list[list[float]], error: str | None) -> Result:
    metric = meter.metric
    result = {"metric": metric.name, "error": error, "first": metric.first, "stride": metric.stride}
    if error is not None:
        return result
    values = meter.by_name(rows)
    means = {name: float(column.mean()) for name, column in values.items()}
    return result | means | {"names": " ".join(values), "raw": np.array(list(values.values()), "<f8").tobytes()}
