"""Clips in memory, in the forms that generators return them, as uint8 RGB frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wa_lab.errors import WaLabError, quoted, require, warn
from wa_lab.video.source import Pixels, check_limits, to_pixels

LAYOUTS = ("THWC", "TCHW", "CTHW")
#: The numbers of channels that a clip may have, and how likely each is.
_CHANNELS = {1: 1, 3: 2, 4: 1}
#: How far values may lie beyond black and white, as a share of the range: if that was assumed, and if it was given.
_ROUNDING = 0.05
_OVERSHOOT = 0.5
_HARDLY_FILLED = 0.02


def is_clip(thing: Any) -> bool:
    """Whether ``thing`` is an array or tensor of numbers, a Pillow picture, or a list of such."""
    if isinstance(thing, list | tuple):
        return bool(thing) and all(map(is_clip, thing))
    if isinstance(thing, np.ndarray):
        return thing.dtype.kind in "buif"
    return hasattr(thing, "detach") or hasattr(thing, "getpixel")  # isinstance would import torch


def as_frames(clip: Any, layout: str | None = None, value_range: Sequence[float] | None = None) -> Pixels:
    """``clip`` as T×H×W×3 uint8. ``layout`` and ``value_range`` settle what its shape and values leave open."""
    if not is_clip(clip):
        raise WaLabError(f"A clip must be a path, an array, a tensor or a list of pictures, not {type(clip).__name__}.")
    values = as_array(clip)
    if values.ndim == 5:
        if len(values) != 1:
            raise WaLabError(f"This is a batch of {len(values)} clips: pass them one at a time.")
        values = values[0]
    if values.ndim != 4 or not values.size:
        raise WaLabError(f"The clip has the shape {values.shape}, but must be T×H×W×C, T×C×H×W or C×T×H×W.")

    is_list_of_frames = isinstance(clip, list | tuple) and len(clip) == len(values)
    layout = str(layout or _layout_of(values.shape, is_list_of_frames)).upper()
    require("layout", layout, LAYOUTS)
    values = values.transpose([layout.index(axis) for axis in "THWC"])
    count, height, width, channels = values.shape
    if channels not in _CHANNELS:
        raise WaLabError(f"As {layout}, this clip would have {channels} channels, not 1, 3 or 4. Check layout=.")
    check_limits("The clip", width, height, count)

    values = values.repeat(3, axis=3) if channels == 1 else values[..., :3]
    if values.dtype == np.uint8 and value_range is None:
        return np.ascontiguousarray(values)
    black, white = _black_and_white(values, value_range)
    frames = np.empty(values.shape, np.uint8)
    for index, frame in enumerate(values):  # one at a time, to spare memory
        frames[index] = to_pixels((frame.astype(np.float32) - black) * (255 / (white - black)))
    return frames


def as_array(clip: Any) -> np.ndarray:
    """Whatever ``is_clip`` accepts, as an array with the same axes."""
    if hasattr(clip, "getpixel"):
        return np.asarray(clip.convert("RGB"))
    if hasattr(clip, "detach"):
        tensor = clip.detach().cpu()
        return (tensor.float() if tensor.is_floating_point() else tensor).numpy()  # NumPy has no bfloat16
    if not isinstance(clip, list | tuple):
        return np.asarray(clip)
    frames = [as_array(part) for part in clip]
    kinds = {f"{frame.dtype} of shape {frame.shape}" for frame in frames}
    if len(kinds) > 1:
        raise WaLabError(f"The frames differ: they are {' or '.join(sorted(kinds))}. Give them one size and type.")
    return np.stack(frames)


def _layout_of(shape: tuple[int, ...], is_list_of_frames: bool) -> str:
    """The one layout that suits a shape."""
    if shape[3] in _CHANNELS:  # any other reading is a few pixels wide
        return "THWC"
    if is_list_of_frames:
        return "TCHW"
    first, second = (_CHANNELS.get(length, 0) for length in shape[:2])
    if first == second:
        raise WaLabError(
            f'The shape {shape} hides which axis holds the 1, 3 or 4 channels: pass layout="TCHW" or layout="CTHW".'
        )
    return "CTHW" if first > second else "TCHW"


def _black_and_white(values: np.ndarray, given: Sequence[float] | None) -> tuple[float, float]:
    """The values of black and of white: the ``given`` ones, or 0 and 1 for floats. Refuses values that do not fit."""
    if given is not None and (np.shape(given) != (2,) or not given[0] < given[1]):
        raise WaLabError(f"value_range must be the values of black and of white, such as (-1, 1), not {quoted(given)}.")
    black, white = (0, 1) if given is None else map(float, given)
    least = float(values.min())
    most = float(values.max())
    if not np.isfinite(least + most):
        raise WaLabError("The clip holds NaN or infinite values. Check the step that made it.")

    found = f"The clip is {values.dtype} from {least:.3g} to {most:.3g}"
    beyond = max(black - least, most - white) / (white - black)
    if given is None:
        if values.dtype.kind != "f" or beyond > _ROUNDING:
            raise WaLabError(f"{found}. Say which values are black and white: value_range=(-1, 1), (0, 255) or (0, 1).")
    elif beyond > _OVERSHOOT:
        raise WaLabError(f"{found}, far beyond value_range={quoted(given)}. Correct the range, or clamp the clip.")
    elif 0 < most - least < _HARDLY_FILLED * (white - black):
        warn(f"{found}, which is nearly flat under value_range={quoted(given)}. Check the range.")
    return black, white
