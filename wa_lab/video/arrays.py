"""Clips in memory, in the forms that generators return them, as uint8 RGB frames."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from wa_lab.errors import WaLabError, require
from wa_lab.video.source import Pixels

LAYOUTS = ("THWC", "TCHW", "CTHW")
_CHANNELS = (1, 3, 4)
_OVERSHOOT = 0.05  # of the range: decoders and resampling ring a little past white


def is_clip(thing: Any) -> bool:
    """An array or tensor of numbers, or a list of pictures."""
    if isinstance(thing, list | tuple):
        return bool(thing) and all(map(is_clip, thing))
    if isinstance(thing, np.ndarray):
        return thing.dtype.kind in "buif"
    return hasattr(thing, "detach") or hasattr(thing, "getpixel")


def as_frames(clip: Any, layout: str | None = None, value_range: Sequence[float] | None = None) -> Pixels:
    """``clip`` as T×H×W×3 uint8. ``layout`` and ``value_range`` settle what its shape and values leave open."""
    values = _array(clip)
    if values.ndim == 5 and len(values) > 1:
        raise WaLabError(f"This is a batch of {len(values)} clips, of shape {values.shape}: pass them one at a time.")
    values = values[0] if values.ndim == 5 else values
    if values.ndim != 4 or not values.size:
        raise WaLabError(f"A clip is T×H×W×C, T×C×H×W or C×T×H×W, not of shape {values.shape}.")
    listed = isinstance(clip, list | tuple) and len(clip) == len(values)  # its first axis is time
    layout = str(layout or _layout(values.shape, listed)).upper()
    require("layout", layout, LAYOUTS)
    values = values.transpose([layout.index(axis) for axis in "THWC"])
    if values.shape[3] not in _CHANNELS:
        raise WaLabError(f"In the layout {layout} this clip would have {values.shape[3]} channels, not 1, 3 or 4.")
    values = values[..., :3] if values.shape[3] > 1 else values.repeat(3, axis=3)
    if values.dtype == np.uint8 and value_range is None:
        return np.ascontiguousarray(values)
    low, high = _range(values, value_range)
    levels = ((frame.astype(np.float32) - low) * (255 / (high - low)) for frame in values)
    return np.stack([np.rint(frame).clip(0, 255).astype(np.uint8, order="C") for frame in levels])


def _array(clip: Any) -> np.ndarray:
    if not is_clip(clip):
        raise WaLabError(f"A clip is a path, an array, a tensor or a list of pictures, not {type(clip).__name__}.")
    if isinstance(clip, list | tuple):
        parts = [_array(part) for part in clip]
        if len(kinds := {f"{part.dtype} of shape {part.shape}" for part in parts}) > 1:
            raise WaLabError(f"The frames differ: some are {' and some '.join(sorted(kinds)[:2])}.")
        return np.stack(parts)
    if hasattr(clip, "getpixel"):
        return np.asarray(clip.convert("RGB"))
    if hasattr(clip, "detach"):
        clip = clip.detach().cpu()
        return (clip.float() if clip.is_floating_point() else clip).numpy()  # NumPy has no bfloat16
    return clip


def _layout(shape: tuple[int, ...], listed: bool) -> str:
    fitting = [name for name in LAYOUTS[: 2 if listed else 3] if shape[name.index("C")] in _CHANNELS]
    fitting = [name for name in fitting if shape[name.index("C")] == 3] or fitting
    if "THWC" in fitting and min(shape[1:3]) > max(_CHANNELS):  # any other reading is a few pixels wide
        return "THWC"
    if len(fitting) > 1:
        choices = " or ".join(f'layout="{name}"' for name in fitting)
        raise WaLabError(f"The shape {shape} does not tell frames from channels: pass {choices}.")
    if not fitting:
        raise WaLabError(f"No axis of the shape {shape} holds 1, 3 or 4 channels as in {', '.join(LAYOUTS)}.")
    return fitting[0]


def _range(values: np.ndarray, given: Sequence[float] | None) -> tuple[float, float]:
    least, most = float(values.min()), float(values.max())
    if not np.isfinite([least, most]).all():
        raise WaLabError("The clip holds NaN or infinite values.")
    if given is not None:
        if np.shape(given) != (2,) or not given[0] < given[1]:
            raise WaLabError(f"value_range is the values of black and of white, such as (-1, 1); not {given!r}.")
        return float(given[0]), float(given[1])
    if values.dtype.kind != "f" or least < 0 or most > 1 + _OVERSHOOT:
        raise WaLabError(
            f"The clip is {values.dtype} from {least:.3g} to {most:.3g}, neither uint8 nor float in 0…1: say which "
            "values are black and white, with value_range=(-1, 1), (0, 255) or (0, 1). Any beyond are clipped."
        )
    return 0.0, 1.0
