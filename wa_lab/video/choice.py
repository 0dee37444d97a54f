"""Choosing the frames and pixels to measure: ranges, rates, crops and sizes. Nothing here decodes."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from wa_lab.errors import VideoError, WaLabError, quoted
from wa_lab.protocol import BENCHMARK_MAX_SIDE, Protocol

#: A GIF stores how long a frame lasts in whole hundredths of a second.
GIF_TICK = 0.01
_SLACK = 0.01  # 29.97 frames a second count as 30
_EXACT = 1e-4  # what is left of a whole number after a table has stored a rate with six digits


class FrameRange(NamedTuple):
    """The frames from ``start`` up to but without ``stop``, or to the end if that is None."""

    start: int
    stop: int | None


class Crop(NamedTuple):
    """A box in the pixels of the upright frame."""

    width: int
    height: int
    left: int
    top: int


@dataclass(frozen=True)
class Choice:
    """Which frames and pixels are measured. Frames are cut to a range and thinned; each is cropped and then shrunk."""

    max_side: int = BENCHMARK_MAX_SIDE
    frames: FrameRange | None = None
    fps: float | None = None
    crop: Crop | None = None

    @classmethod
    def of(cls, max_side: int, frames: Any = None, fps: Any = None, crop: Any = None) -> Choice:
        """The choice that a user's options make. Each is text as on the command line, or numbers."""
        return cls(max_side, _frame_range(frames), _rate(fps), _crop(crop))

    @classmethod
    def of_protocol(cls, protocol: Protocol) -> Choice:
        """The frames and pixels that a stored value was measured on."""
        return cls.of(protocol.max_side, **cls.options_in(protocol))

    @staticmethod
    def options_in(protocol: Protocol) -> dict[str, str]:
        """The options that a protocol holds, as arguments for ``of``: the inverse of ``str``."""
        return dict(re.findall("([^,=]+)=?([^,]*)", protocol.choice))

    def __str__(self) -> str:
        """Its part of a protocol, such as ``frames=0:16,fps=8``. The size cap has a place of its own there."""
        options = {"frames": self.frames, "fps": self.fps, "crop": self.crop}
        return ",".join(f"{name}={_text(value)}" for name, value in options.items() if value)

    def box(self, width: int, height: int) -> Crop:
        """The part that is measured of frames that are stored at ``width`` × ``height``."""
        return self.crop or Crop(width, height, 0, 0)

    def size(self, width: int, height: int) -> tuple[int, int]:
        """The measured size of frames that are stored at ``width`` × ``height``."""
        box = self.box(width, height)
        return scaled_size(box.width, box.height, min(1, self.max_side / max(box.width, box.height)))

    def scale(self, width: int, height: int) -> tuple[float, float]:
        """The number of stored pixels to a measured one, along x and y."""
        box = self.box(width, height)
        measured_width, measured_height = self.size(width, height)
        return box.width / measured_width, box.height / measured_height

    def step(self, fps: float | None) -> float:
        """The number of stored frames to a measured one. Refuses a video that cannot be thinned to the chosen rate."""
        if self.fps is None:
            return 1.0
        if not fps:
            raise VideoError(f"it has no frame rate, so it cannot be thinned to {self.fps:g} fps")
        step = frame_step(fps, self.fps)
        if step < 1:
            raise VideoError(f"it has only {fps:.4g} fps, and --fps cannot add frames; choose a lower rate")
        return step

    def warning(self, fps: float | None) -> str | None:
        """The text to store for a video of this rate, if thinning it spaces the frames unevenly."""
        if not fps or self.step(fps).is_integer():
            return None
        return f"{fps:.4g} fps is no multiple of {self.fps:g}, so the frames kept are unevenly spaced"


def scaled_size(width: int, height: int, scale: float) -> tuple[int, int]:
    """A size times ``scale``, rounded as the benchmark does: ties go to even, and no side vanishes."""
    return max(1, round(width * scale)), max(1, round(height * scale))


def frame_step(stored: float, wanted: float) -> float:
    """The number of stored frames to each frame that is kept, to get from one rate to the other.

    It is a whole number if only rounding keeps it from being one, and below 1 if the stored rate is too low.

    >>> frame_step(24, 16), frame_step(29.97, 15), frame_step(100 / 12, 8)
    (1.5, 2.0, 1.0)
    """
    step = stored / wanted
    whole = round(step)
    # A GIF's writer rounds to ticks either way. A whole rate stands: 25 is far more often meant than a GIF's 24 or 30.
    ticks = 1 / stored / GIF_TICK
    is_from_gif = whole and _is_whole(ticks) and not _is_whole(stored)
    if is_from_gif and abs(round(ticks) - ticks * step / whole) < 1 - _EXACT:
        return float(whole)
    return float(whole) if abs(step - whole) < _SLACK * step else step


def same_rate(one: float, other: float) -> bool:
    """Whether two rates are equal but for rounding, such as 29.97 and 30, or 8 and a GIF's 8.33."""
    return 1 in (frame_step(one, other), frame_step(other, one))


def _is_whole(number: float) -> bool:
    return math.isclose(number, round(number), rel_tol=_EXACT)


def _frame_range(given: Any) -> FrameRange | None:
    """The range that an option names, or None if that is all frames."""
    if given is None:
        return None
    match = re.fullmatch("([0-9]{0,9}):([0-9]{0,9})", _text(given))
    if not match:
        raise WaLabError(f"{quoted(given)} is not a range of frames. Write A:B for frames A to B − 1, as 4:20 or 4:.")
    start = int(match[1] or 0)
    stop = int(match[2]) if match[2] else None
    if stop is not None and stop <= start:
        raise WaLabError(f"The range {quoted(given)} holds no frames. In A:B, B must exceed A.")
    return FrameRange(start, stop) if start or stop else None


def _rate(given: Any) -> float | None:
    if given is None:
        return None
    try:
        if 0 < float(given) < math.inf:
            return float(given)
    except (TypeError, ValueError):
        pass
    raise WaLabError(f"{quoted(given)} is not a frame rate. Give a number above 0, such as 8.")


def _crop(given: Any) -> Crop | None:
    if given is None:
        return None
    match = re.fullmatch(r"([1-9]\d{0,5}):([1-9]\d{0,5}):(\d{1,6}):(\d{1,6})", _text(given))
    if not match:
        raise WaLabError(f"{quoted(given)} is not a crop. Write W:H:X:Y in pixels, such as 640:360:0:60.")
    return Crop(*map(int, match.groups()))


def _text(value: Any) -> str:
    """An option's value as the command line has it."""
    if isinstance(value, tuple | list):
        return ":".join("" if part is None else str(part) for part in value)
    return f"{value:g}" if isinstance(value, float) else str(value).replace(" ", "")
