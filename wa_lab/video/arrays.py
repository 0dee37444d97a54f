"""Clips in memory, in the forms that generators return them, as uint8 RGB frames."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from wa_lab.errors import WaLabError, quoted, require, warn
from wa_lab.video.source import Pixels, check_length, check_size, to_pixels

LAYOUTS = ("THWC", "TCHW", "CTHW")
_CHANNELS = (1, 3, 4)
_OVERSHOOT = 0.05  # of the range: decoders and resampling ring a little past white
#: Values plainly do not fit a given range if they lie this share of it outside, or fill less than that share of it.
_FAR_OUTSIDE = 0.5
_HARDLY_FILLED = 0.02


def is_clip(thing: Any) -> bool:
    """Whether ``thing`` is an array or tensor of numbers, a picture, or a list of such."""
    if isinstance(thing, list | tuple):
        return bool(thing) and all(map(is_clip, thing))
    if isinstance(thing, np.ndarray):
        return thing.dtype.kind in "buif"
    return _is_tensor(thing) or _is_pillow_image(thing)


def as_frames(clip: Any, layout: str | None = None, value_range: Sequence[float] | None = None) -> Pixels:
    """``clip`` as T×H×W×3 uint8. ``layout`` and ``value_range`` settle what its shape and values leave open."""
    if not is_clip(clip):
        raise WaLabError(f"A clip must be a path, an array, a tensor or a list of pictures, not {type(clip).__name__}.")
    shape = _one_clip(_shape(clip))
    if not layout:
        is_list_of_frames = isinstance(clip, list | tuple) and len(clip) == shape[0]
        layout = _layout_of(shape, time_is_first=is_list_of_frames)
    layout = str(layout).upper()
    _check_shape(shape, layout)

    values = _as_rgb(_array(clip).reshape(shape), layout)
    if values.dtype == np.uint8 and value_range is None:
        return np.ascontiguousarray(values)

    black, white = _black_and_white(values, value_range)
    gain = 255 / (white - black)
    frames = np.empty(values.shape, np.uint8)
    for index, frame in enumerate(values):  # one at a time, to spare memory
        frames[index] = to_pixels((frame.astype(np.float32) - black) * gain)
    return frames


def _is_tensor(thing: Any) -> bool:
    return hasattr(thing, "detach")  # isinstance would import torch


def _is_pillow_image(thing: Any) -> bool:
    return hasattr(thing, "getpixel")


def _shape(clip: Any) -> tuple[int, ...]:
    """The shape that ``_array`` would give, found without copying a pixel."""
    if isinstance(clip, list | tuple):
        return len(clip), *_shape(clip[0])
    if _is_pillow_image(clip):
        return clip.height, clip.width, 3
    return tuple(clip.shape)


def _array(clip: Any) -> np.ndarray:
    """Whatever ``is_clip`` accepts, as an array with the same axes."""
    if isinstance(clip, list | tuple):
        return _stacked([_array(part) for part in clip])
    if _is_pillow_image(clip):
        return np.asarray(clip.convert("RGB"))
    if _is_tensor(clip):
        tensor = clip.detach().cpu()
        if tensor.is_floating_point():
            tensor = tensor.float()  # NumPy has no bfloat16
        return tensor.numpy()
    return clip


def _stacked(frames: list[np.ndarray]) -> np.ndarray:
    kinds = sorted({f"{frame.dtype} of shape {frame.shape}" for frame in frames})
    if len(kinds) > 1:
        raise WaLabError(f"The frames differ: some are {kinds[0]} and some {kinds[1]}. Give them one size and type.")
    return np.stack(frames)


def _one_clip(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The four axes of a clip, which may come as a batch of one."""
    if len(shape) == 5 and shape[0] > 1:
        raise WaLabError(f"This is a batch of {shape[0]} clips, of shape {shape}: pass them one at a time.")
    if len(shape) == 5 and shape[0] == 1:
        shape = shape[1:]
    if len(shape) != 4 or 0 in shape:
        raise WaLabError(f"The clip has the shape {shape}, but must be T×H×W×C, T×C×H×W or C×T×H×W.")
    return shape


def _layout_of(shape: tuple[int, ...], *, time_is_first: bool) -> str:
    """The one layout that suits a shape. Three channels are likelier than one or four."""
    possible = [layout for layout in LAYOUTS if layout.startswith("T") or not time_is_first]
    channels = {layout: shape[layout.index("C")] for layout in possible}
    fitting = [layout for layout in possible if channels[layout] == 3]
    if not fitting:
        fitting = [layout for layout in possible if channels[layout] in _CHANNELS]
    if not fitting:
        raise WaLabError(
            f"No axis of the shape {shape} holds 1, 3 or 4 channels where {' or '.join(LAYOUTS)} has them. Reorder the "
            "clip's axes."
        )

    _, height, width, _ = shape  # if it is THWC
    if "THWC" in fitting and min(height, width) > max(_CHANNELS):  # any other reading is a few pixels wide
        return "THWC"
    if len(fitting) > 1:
        choices = " or ".join(f'layout="{layout}"' for layout in fitting)
        raise WaLabError(f"The shape {shape} does not tell frames from channels: pass {choices}.")
    return fitting[0]


def _check_shape(shape: tuple[int, ...], layout: str) -> None:
    """Refuse a shape that does not suit the layout, or is over the limits of any video."""
    require("layout", layout, LAYOUTS)
    length = dict(zip(layout, shape, strict=True))
    if length["C"] not in _CHANNELS:
        raise WaLabError(
            f"In the layout {layout} this clip would have {length['C']} channels, not 1, 3 or 4. Check layout=."
        )
    check_size("The clip", length["W"], length["H"])
    check_length("The clip", length["T"])


def _as_rgb(values: np.ndarray, layout: str) -> np.ndarray:
    """The values as T×H×W×3: grey is repeated, and alpha dropped."""
    values = values.transpose([layout.index(axis) for axis in "THWC"])
    if values.shape[3] == 1:
        return values.repeat(3, axis=3)
    return values[..., :3]


def _black_and_white(values: np.ndarray, given: Sequence[float] | None) -> tuple[float, float]:
    """The values of black and of white: the ``given`` ones, or 0 and 1 where the clip plainly has those."""
    least = float(values.min())
    most = float(values.max())
    if not np.isfinite([least, most]).all():
        raise WaLabError("The clip holds NaN or infinite values. Check the step that made it.")
    if given is not None:
        if np.shape(given) != (2,) or not given[0] < given[1]:
            raise WaLabError(
                f"value_range must be the values of black and of white, such as (-1, 1), not {quoted(given)}."
            )
        black, white = map(float, given)
        _warn_of_misfit(least, most, black, white)
        return black, white
    if values.dtype.kind != "f" or least < 0 or most > 1 + _OVERSHOOT:
        raise WaLabError(
            f"The clip is {values.dtype} from {least:.3g} to {most:.3g}, neither uint8 nor float in 0…1. Say which "
            "values are black and white, with value_range=(-1, 1), (0, 255) or (0, 1). Values beyond that range are "
            "clipped."
        )
    return 0.0, 1.0


def _warn_of_misfit(least: float, most: float, black: float, white: float) -> None:
    """Warn if values from ``least`` to ``most`` plainly are not on the scale from ``black`` to ``white``."""
    span = white - black
    if max(black - least, most - white) > _FAR_OUTSIDE * span:
        outcome = "those beyond it are clipped"
    elif 0 < most - least < _HARDLY_FILLED * span:
        outcome = "the frames are nearly flat"
    else:
        return
    warn(
        f"The clip's values run from {least:.3g} to {most:.3g}, but value_range is ({black:g}, {white:g}), "
        f"so {outcome}. Check which values are black and white."
    )
