"""Choosing the frames and pixels to measure, so that two models can meet on equal terms."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from wa_lab.errors import VideoError, WaLabError, quoted
from wa_lab.protocol import BENCHMARK_MAX_SIDE, Protocol
from wa_lab.video.oddity import Oddity, warning_text
from wa_lab.video.rates import frame_step as frame_step
from wa_lab.video.rates import same_rate as same_rate
from wa_lab.video.sizes import capped_size

_FRAMES = re.compile(r"(\d{0,9}):(\d{0,9})", re.ASCII)
_CROP = re.compile(r"([1-9]\d{0,5}):([1-9]\d{0,5}):(\d{1,6}):(\d{1,6})", re.ASCII)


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
        options = {}
        for option in filter(None, protocol.choice.split(",")):
            name, _, value = option.partition("=")
            options[name] = value
        return options

    def __str__(self) -> str:
        """Its part of a protocol, such as ``frames=0:16,fps=8``. The size cap has a place of its own there."""
        options = {"frames": self.frames, "fps": self.fps, "crop": self.crop}
        return ",".join(f"{name}={option_text(value)}" for name, value in options.items() if value)

    def size(self, width: int, height: int) -> tuple[int, int]:
        """The measured size of frames that are stored at ``width`` × ``height``."""
        box = self._box(width, height)
        return capped_size(box.width, box.height, self.max_side)

    def scale(self, width: int, height: int) -> tuple[float, float]:
        """The number of stored pixels to a measured one, along x and y."""
        box = self._box(width, height)
        measured_width, measured_height = self.size(width, height)
        return box.width / measured_width, box.height / measured_height

    def warning(self, fps: float | None) -> str | None:
        """The text to store for a video of this rate, if thinning it spaces the frames unevenly."""
        if not self.fps or not fps or self.step(fps).is_integer():
            return None
        return warning_text([Oddity.of("uneven_thinning", stored_fps=fps, wanted_fps=self.fps)])

    def _box(self, width: int, height: int) -> Crop:
        """The part that is measured of a frame of this size."""
        return self.crop or Crop(width, height, 0, 0)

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


def _frame_range(given: Any) -> FrameRange | None:
    """The range that an option names, or None if that is all frames."""
    if given is None:
        return None
    match = _match(_FRAMES, given)
    if match is None:
        raise WaLabError(
            f"{quoted(given)} is not a range of frames. Write A:B for frames A to B − 1, such as 4:20 or 4:."
        )
    start = int(match[1] or 0)
    if not match[2]:
        return FrameRange(start, None) if start else None
    stop = int(match[2])
    if stop <= start:
        raise WaLabError(f"The range {quoted(given)} holds no frames. In A:B, B must exceed A.")
    return FrameRange(start, stop)


def _rate(given: Any) -> float | None:
    if given is None:
        return None
    try:
        rate = float(given)
    except (TypeError, ValueError):
        rate = math.nan
    if not 0 < rate < math.inf:
        raise WaLabError(f"{quoted(given)} is not a frame rate. Give a number above 0, such as 8.")
    return rate


def _crop(given: Any) -> Crop | None:
    if given is None:
        return None
    match = _match(_CROP, given)
    if match is None:
        raise WaLabError(f"{quoted(given)} is not a crop. Write W:H:X:Y in pixels, such as 640:360:0:60.")
    return Crop(*map(int, match.groups()))


def _match(form: re.Pattern[str], given: Any) -> re.Match[str] | None:
    return form.fullmatch(option_text(given).replace(" ", ""))


def option_text(value: Any) -> str:
    """An option's value as the command line has it."""
    if isinstance(value, tuple | list):
        return ":".join("" if part is None else str(part) for part in value)
    if isinstance(value, float):
        return f"{value:g}"
    return str(value)
