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
from wa_lab.video.decode import resize
from wa_lab.video.preview import DEFAULT_FPS, encode_mp4
from wa_lab.video.source import Pixels

_MIN_FRAMES = 3  # the fewest that both metrics can score


@dataclass(frozen=True)
class Defect:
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
        raise WaLabError(f"there is no defect {name!r}: choose from {', '.join(DEFECTS)}")
    if not 0 <= strength <= 1:
        raise WaLabError(f"a defect's strength lies between 0 and 1, not {strength}")
    frames = np.asarray(frames)
    if frames.dtype != np.uint8 or frames.ndim != 4 or frames.shape[3] != 3 or len(frames) < _MIN_FRAMES:
        raise WaLabError(f"a clip is uint8, T×H×W×3, with T ≥ {_MIN_FRAMES}; got {frames.dtype} of {frames.shape}")
    if strength == 0:
        return frames.copy()
    defect = DEFECTS[name]
    return defect.apply(frames, defect.amount(strength), np.random.default_rng(seed))


def _levels(values: np.ndarray) -> Pixels:
    return np.rint(values).clip(0, 255).astype(np.uint8)


def _flicker(frames: Pixels, swing: float, rng: Generator) -> Pixels:
    gains = 1 + swing * rng.uniform(-1, 1, len(frames)).astype(np.float32)
    return np.stack([_levels(frame * gain) for frame, gain in zip(frames, gains, strict=True)])


def _jitter(frames: Pixels, sigma: float, rng: Generator) -> Pixels:
    size = frames.shape[2], frames.shape[1]
    moves = [np.array([[1, 0, x], [0, 1, y]]) for x, y in sigma * rng.standard_normal((len(frames), 2))]
    return np.stack(
        [
            cv2.warpAffine(frame, move, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
            for frame, move in zip(frames, moves, strict=True)
        ]
    )


def _noise(frames: Pixels, sigma: float, rng: Generator) -> Pixels:
    return np.stack([_levels(frame + sigma * rng.standard_normal(frame.shape, np.float32)) for frame in frames])


def _blur(frames: Pixels, sigma: float, rng: Generator) -> Pixels:
    return np.stack([cv2.GaussianBlur(frame, (0, 0), sigma) for frame in frames])


def _later_frames(frames: Pixels, count: int, rng: Generator) -> np.ndarray:
    """``count`` frame numbers at random, never the first. A larger count picks the same ones and more."""
    return 1 + rng.permutation(len(frames) - 1)[:count]


def _drop(frames: Pixels, share: float, rng: Generator) -> Pixels:
    count = min(math.ceil(share * len(frames)), len(frames) - _MIN_FRAMES)
    return np.delete(frames, _later_frames(frames, count, rng), axis=0)


def _repeat(frames: Pixels, times: float, rng: Generator) -> Pixels:
    return frames[(np.arange(round(len(frames) * times)) / times).astype(int)]


def _shuffle(frames: Pixels, share: float, rng: Generator) -> Pixels:
    moved = _later_frames(frames, max(2, round(share * len(frames))), rng)
    order = np.arange(len(frames))
    order[moved] = np.roll(moved, 1)  # a cycle, so that none stays in place
    return frames[order]


def _cut(frames: Pixels, cuts: float, rng: Generator) -> Pixels:
    """Every other shot is a mirrored close-up."""
    height, width = frames.shape[1:3]
    edited = frames.copy()
    for shot in np.array_split(np.arange(len(frames)), int(cuts) + 1)[1::2]:
        for index in shot:
            close_up = frames[index, height // 6 : height - height // 6, width // 6 : width - width // 6]
            edited[index] = cv2.resize(close_up, (width, height), interpolation=cv2.INTER_CUBIC)[:, ::-1]
    return edited


def _freeze(frames: Pixels, share: float, rng: Generator) -> Pixels:
    return frames[np.minimum(np.arange(len(frames)), int((1 - share) * (len(frames) - 1)))]


def _compress(frames: Pixels, crf: float, rng: Generator) -> Pixels:
    height, width = frames.shape[1:3]
    even = np.pad(frames, ((0, 0), (0, height % 2), (0, width % 2), (0, 0)), mode="edge")
    with av.open(io.BytesIO(encode_mp4(even, DEFAULT_FPS, crf=int(crf))), "r") as container:
        return np.stack([frame.to_ndarray(format="rgb24")[:height, :width] for frame in container.decode(video=0)])


def _shrink(frames: Pixels, scale: float, rng: Generator) -> Pixels:
    height, width = (max(1, round(side * scale)) for side in frames.shape[1:3])
    return np.stack([resize(frame, width, height) for frame in frames])


def _slow(frames: Pixels, times: float, rng: Generator) -> Pixels:
    """The start of the clip, stretched to its whole length by frames that follow the optical flow."""
    return np.stack([_frame_at(frames, index / times) for index in range(len(frames))])


def _frame_at(frames: Pixels, time: float) -> Pixels:
    index, part = int(time), time % 1
    if not part:
        return frames[index]
    height, width = frames.shape[1:3]
    grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    pair = frames[index : index + 2]
    one, other = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in pair)
    flow = cv2.calcOpticalFlowFarneback(one, other, np.zeros_like(grid), 0.5, 4, 15, 3, 5, 1.1, 0)
    before, after = (
        cv2.remap(frame, grid + way * flow, np.empty(0), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        for frame, way in zip(pair, (-part, 1 - part), strict=True)
    )
    return _levels((1 - part) * before + part * after)


def _flatten(frames: Pixels, kept: float, rng: Generator) -> Pixels:
    mean = frames.mean()
    return _levels(mean + kept * (np.arange(256) - mean))[frames]


def _bars(frames: Pixels, share: float, rng: Generator) -> Pixels:
    rows = math.ceil(share * frames.shape[1] / 2)
    barred = frames.copy()
    barred[:, :rows] = barred[:, -rows:] = 0
    return barred


DEFECTS = {
    "flicker": Defect("Flicker", lambda s: 0.4 * s, "brightness ±{:.0%}", _flicker),
    "jitter": Defect("Camera jitter", lambda s: 8 * s, "σ = {:.2g} px", _jitter),
    "noise": Defect("Noise", lambda s: 32 * s, "σ = {:.2g} of 255 levels", _noise),
    "blur": Defect("Blur", lambda s: 4 * s, "σ = {:.2g} px", _blur),
    "drop": Defect("Dropped frames", lambda s: 0.8 * s, "{:.0%} of frames dropped", _drop),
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
