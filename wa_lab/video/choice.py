"""Choosing the frames and pixels to measure, so that two models can meet on equal terms."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import islice
from typing import Any

from wa_lab.errors import VideoError, WaLabError
from wa_lab.protocol import BENCHMARK_MAX_SIDE, Protocol
from wa_lab.video.decode import capped_size, resize
from wa_lab.video.rates import frame_step
from wa_lab.video.source import Pixels

_CROP = r"([1-9]\d{0,5}):([1-9]\d{0,5}):(\d{1,6}):(\d{1,6})"


@dataclass(frozen=True)
class Choice:
    """Frames are cut to a range and then thinned; each is cropped and then shrunk."""

    max_side: int = BENCHMARK_MAX_SIDE
    frames: tuple[int, int | None] | None = None  # the first, and the one after the last
    fps: float | None = None
    crop: tuple[int, int, int, int] | None = None  # width, height, left, top

    @classmethod
    def of(cls, max_side: int, frames: Any = None, fps: Any = None, crop: Any = None) -> Choice:
        """From text as on the command line, or from numbers."""
        span = _numbers(
            frames, r"(\d{0,9}):(\d{0,9})", "Frames are A:B, from frame A up to but without B, such as 4:20 or 4:"
        )
        if span and span[1] is not None and span[1] <= (span[0] or 0):
            raise WaLabError(f"The frames {frames!r} are none: B must exceed A.")
        box = _numbers(crop, _CROP, "A crop is W:H:X:Y in pixels, such as 640:360:0:60")
        try:
            rate = None if fps is None else float(fps)
        except (TypeError, ValueError):
            rate = math.nan
        if rate is not None and not 0 < rate < math.inf:
            raise WaLabError(f"A frame rate is a number above 0, such as 8; not {fps!r}.")
        return cls(max_side, (span[0] or 0, span[1]) if span and any(span) else None, rate, box)

    @classmethod
    def of_protocol(cls, protocol: Protocol) -> Choice:
        """The frames and pixels that a stored value was measured on."""
        return cls.of(protocol.max_side, **cls.options_in(protocol))

    @staticmethod
    def options_in(protocol: Protocol) -> dict[str, str]:
        """The inverse of ``str``, as arguments for ``of``."""
        return dict(part.partition("=")[::2] for part in protocol.choice.split(",") if part)

    def __str__(self) -> str:
        """Its part of a protocol, such as ``frames=0:16,fps=8``. The size cap has a place of its own there."""
        given = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return ",".join(f"{name}={_text(value)}" for name, value in given.items() if value)

    def size(self, width: int, height: int) -> tuple[int, int]:
        """The measured size of frames that are stored at ``width`` × ``height``."""
        return capped_size(*(self.crop or (width, height))[:2], self.max_side)

    def scale(self, width: int, height: int) -> tuple[float, float]:
        """Stored pixels to a measured one, along x and y."""
        (across, down), size = (self.crop or (width, height))[:2], self.size(width, height)
        return across / size[0], down / size[1]

    def warning(self, fps: float | None) -> str | None:
        if self.fps and fps and not self._step(fps).is_integer():
            return f"{fps:.4g} fps is no multiple of {self.fps:g}, so the frames kept are unevenly spaced"
        return None

    def apply(self, frames: Iterable[Pixels], fps: float | None = None) -> Iterator[Pixels]:
        """The frames to measure, of all a video's frames at their stored size and rate."""
        step, kept = self._step(fps), 0
        for index, frame in enumerate(islice(frames, *self.frames or (0, None))):
            if index >= round(kept * step):
                kept += 1
                yield resize(self._cropped(frame), *self.size(frame.shape[1], frame.shape[0]))

    def _step(self, fps: float | None) -> float:
        """Stored frames to a measured one."""
        if self.fps is None:
            return 1.0
        if not fps:
            raise VideoError(f"it has no frame rate, so it cannot be thinned to {self.fps:g} fps")
        step = frame_step(fps, self.fps)
        if step < 1:
            raise VideoError(f"it has {fps:.4g} fps, and frames are only ever dropped: choose at most that")
        return step

    def _cropped(self, frame: Pixels) -> Pixels:
        if self.crop is None:
            return frame
        width, height, left, top = self.crop
        if left + width > frame.shape[1] or top + height > frame.shape[0]:
            raise VideoError(f"the crop {_text(self.crop)} reaches beyond its {frame.shape[1]}×{frame.shape[0]} pixels")
        return frame[top : top + height, left : left + width].copy()


def _text(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ":".join("" if part is None else str(part) for part in value)
    return f"{value:g}" if isinstance(value, float) else str(value)


def _numbers(value: Any, form: str, advice: str) -> Any:
    if value is None:
        return None
    if not (match := re.fullmatch(form, _text(value).replace(" ", ""), re.ASCII)):
        raise WaLabError(f"{advice}; not {value!r}.")
    return tuple(int(part) if part else None for part in match.groups())
