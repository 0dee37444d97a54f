"""Controlled defects, to see what each metric catches and what fools it."""

from __future__ import annotations

import io
import math
from collections.abc import Callable
from dataclasses import dataclass

import av
import cv2
import numpy as np
from numpy.random import Generator

from wa_lab.errors import WaLabError
from wa_lab.video.preview import DEFAULT_FPS, encode_mp4
from wa_lab.video.shrink import resize
from wa_lab.video.sizes import scaled_size
from wa_lab.video.source import Pixels, to_pixels

_MIN_FRAMES = 3  # the fewest that both metrics can score


@dataclass(frozen=True)
class Defect:
    """One way to spoil a clip, to any degree."""

    label: str
    amount: Callable[[float], float]  # from a strength in 0..1 to the physical quantity
    wording: str  # a format for that quantity
    apply: Callable[[Pixels, float, Generator], Pixels]  # (clip, quantity, randomness) to a new clip

    def describe(self, strength: float) -> str:
        """What ``strength`` means in physical units, such as "σ = 2 px"."""
        return self.wording.format(self.amount(strength)) if strength > 0 else "none"


def apply_defect(frames: Pixels, name: str, strength: float, *, seed: int = 0) -> Pixels:
    """A copy of a uint8 RGB clip, T×H×W×3, with one of ``DEFECTS``, from 0 (unchanged) to 1 (severe).

    "drop" and "repeat" change T, and "resolution" changes H and W.
    """
    if name not in DEFECTS:
        raise WaLabError(f"There is no defect called {name!r}; choose from {', '.join(DEFECTS)}.")
    if not 0 <= strength <= 1:
        raise WaLabError(f"A defect's strength must lie between 0 and 1, not {strength}.")
    frames = np.asarray(frames)
    is_rgb_clip = frames.dtype == np.uint8 and frames.ndim == 4 and frames.shape[3] == 3
    if not is_rgb_clip or len(frames) < _MIN_FRAMES:
        raise WaLabError(
            f"The clip is {frames.dtype} of shape {frames.shape}, but a defect needs uint8, T×H×W×3, with at least "
            f"{_MIN_FRAMES} frames."
        )
    if strength == 0:
        return frames.copy()
    defect = DEFECTS[name]
    return defect.apply(frames, defect.amount(float(strength)), np.random.default_rng(seed))


def _flicker(frames: Pixels, swing: float, rng: Generator) -> Pixels:
    gains = 1 + swing * rng.uniform(-1, 1, len(frames)).astype(np.float32)
    return np.stack([to_pixels(frame * gain) for frame, gain in zip(frames, gains, strict=True)])


def _jitter(frames: Pixels, sigma: float, rng: Generator) -> Pixels:
    _, height, width, _ = frames.shape
    shifts = sigma * rng.standard_normal((len(frames), 2))
    shaken = []
    for frame, (x, y) in zip(frames, shifts, strict=True):
        move = np.array([[1, 0, x], [0, 1, y]])
        moved = cv2.warpAffine(frame, move, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        shaken.append(moved)
    return np.stack(shaken)


def _noise(frames: Pixels, sigma: float, rng: Generator) -> Pixels:
    noisy = []
    for frame in frames:
        noise = sigma * rng.standard_normal(frame.shape, np.float32)
        noisy.append(to_pixels(frame + noise))
    return np.stack(noisy)


def _blur(frames: Pixels, sigma: float, rng: Generator) -> Pixels:
    return np.stack([cv2.GaussianBlur(frame, (0, 0), sigma) for frame in frames])


def _later_frames(frames: Pixels, count: int, rng: Generator) -> np.ndarray:
    """``count`` frame numbers at random, never the first. A larger count picks the same ones and more."""
    shuffled = rng.permutation(np.arange(1, len(frames)))
    return shuffled[:count]


def _drop(frames: Pixels, share: float, rng: Generator) -> Pixels:
    """The clip without some frames. The first and the last stay, so that each drop makes a jump and trims nothing."""
    count = min(math.ceil(share * len(frames)), len(frames) - _MIN_FRAMES)
    return np.delete(frames, _later_frames(frames[:-1], count, rng), axis=0)


def _repeat(frames: Pixels, times: float, rng: Generator) -> Pixels:
    length = round(len(frames) * times)
    shown = (np.arange(length) / times).astype(int)
    return frames[shown]


def _shuffle(frames: Pixels, share: float, rng: Generator) -> Pixels:
    count = max(2, round(share * len(frames)))
    moved = _later_frames(frames, count, rng)
    order = np.arange(len(frames))
    order[moved] = np.roll(moved, 1)  # a cycle, so that none stays in place
    return frames[order]


def _cut(frames: Pixels, cuts: float, rng: Generator) -> Pixels:
    """The clip in shots of equal length, of which every other one is a mirrored close-up."""
    shots = np.array_split(np.arange(len(frames)), int(cuts) + 1)
    edited = frames.copy()
    for number, shot in enumerate(shots):
        if number % 2:
            for index in shot:
                edited[index] = np.fliplr(_close_up(frames[index]))
    return edited


def _close_up(frame: Pixels) -> np.ndarray:
    """The middle two thirds of a frame, enlarged to its size."""
    height, width = frame.shape[:2]
    top = height // 6
    left = width // 6
    middle = frame[top : height - top, left : width - left]
    return cv2.resize(middle, (width, height), interpolation=cv2.INTER_CUBIC)


def _freeze(frames: Pixels, share: float, rng: Generator) -> Pixels:
    last_moving = int((1 - share) * (len(frames) - 1))
    shown = np.minimum(np.arange(len(frames)), last_moving)
    return frames[shown]


def _compress(frames: Pixels, crf: float, rng: Generator) -> Pixels:
    _, height, width, _ = frames.shape
    even = np.pad(frames, ((0, 0), (0, height % 2), (0, width % 2), (0, 0)), mode="edge")  # H.264 needs even sides
    file = io.BytesIO(encode_mp4(even, DEFAULT_FPS, crf=int(crf)))
    with av.open(file, "r") as container:
        decoded = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    return np.stack([frame[:height, :width] for frame in decoded])


def _shrink(frames: Pixels, scale: float, rng: Generator) -> Pixels:
    _, height, width, _ = frames.shape
    size = scaled_size(width, height, scale)
    return np.stack([resize(frame, *size) for frame in frames])


def _slow(frames: Pixels, times: float, rng: Generator) -> Pixels:
    """The start of the clip, stretched to its whole length by frames that follow the optical flow."""
    return np.stack([_frame_at(frames, index / times) for index in range(len(frames))])


def _frame_at(frames: Pixels, time: float) -> Pixels:
    """The picture at a ``time``, counted in frames, that may lie between two of them."""
    index = int(time)
    part = time % 1
    if not part:
        return frames[index]
    before = frames[index]
    after = frames[index + 1]
    flow = _flow(before, after)
    from_before = _sampled(before, -part * flow)
    from_after = _sampled(after, (1 - part) * flow)
    return to_pixels((1 - part) * from_before + part * from_after)


def _flow(before: Pixels, after: Pixels) -> np.ndarray:
    """Farnebäck's optical flow from one frame to the next, H×W×2, in pixels along x and y."""
    height, width = before.shape[:2]
    return cv2.calcOpticalFlowFarneback(
        cv2.cvtColor(before, cv2.COLOR_RGB2GRAY),
        cv2.cvtColor(after, cv2.COLOR_RGB2GRAY),
        np.zeros((height, width, 2), np.float32),
        pyr_scale=0.5,
        levels=4,
        winsize=15,
        iterations=3,
        poly_n=5,
        poly_sigma=1.1,
        flags=0,
    )


def _sampled(frame: Pixels, offsets: np.ndarray) -> np.ndarray:
    """The picture in which each pixel is read from ``frame`` at its own place plus its offset."""
    height, width = frame.shape[:2]
    places = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    return cv2.remap(frame, places + offsets, np.empty(0), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _flatten(frames: Pixels, kept: float, rng: Generator) -> Pixels:
    mean = frames.mean()
    new_levels = to_pixels(mean + kept * (np.arange(256) - mean))
    return new_levels[frames]


def _bars(frames: Pixels, share: float, rng: Generator) -> Pixels:
    _, height, _, _ = frames.shape
    rows = math.ceil(share * height / 2)
    barred = frames.copy()
    barred[:, :rows] = 0
    barred[:, -rows:] = 0
    return barred


#: The defects by name. ``s`` is the strength.
DEFECTS = {
    "flicker": Defect("Flicker", lambda s: 0.4 * s, "brightness ±{:.0%}", _flicker),
    "jitter": Defect("Camera jitter", lambda s: 8 * s, "σ = {:.2g} px", _jitter),
    "noise": Defect("Noise", lambda s: 32 * s, "σ = {:.2g} of 255 levels", _noise),
    "blur": Defect("Blur", lambda s: 4 * s, "σ = {:.2g} px", _blur),
    "drop": Defect("Dropped frames", lambda s: 0.8 * s, "{:.0%} of frames dropped (at least 3 stay)", _drop),
    "repeat": Defect("Repeated frames", lambda s: 1 + 4 * s, "each frame shown {:.2g} times", _repeat),
    "shuffle": Defect("Shuffled frames", lambda s: s, "{:.0%} of frames out of place", _shuffle),
    "cut": Defect("Cuts", lambda s: math.ceil(4 * s), "hard cuts: {}", _cut),
    "freeze": Defect("Freezing", lambda s: s, "last {:.0%} frozen", _freeze),
    "compression": Defect("Compression", lambda s: round(19 + 32 * s), "H.264 at CRF {}", _compress),
    "resolution": Defect("Lower resolution", lambda s: 0.25**s, "{:.0%} of width and height", _shrink),
    "slow": Defect("Slow motion", lambda s: 4**s, "{:.2g} times slower", _slow),
    "contrast": Defect("Lower contrast", lambda s: 0.25**s, "{:.0%} of the contrast", _flatten),
    "bars": Defect("Black bars", lambda s: 0.6 * s, "{:.0%} of the frame covered", _bars),
}
