"""Controlled defects, to see what each metric catches and what fools it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from wa_lab.errors import WaLabError, require
from wa_lab.video.choice import scaled_size
from wa_lab.video.encode import DEFAULT_FPS, decode_mp4, encode_mp4
from wa_lab.video.read import resize
from wa_lab.video.source import Pixels, to_pixels

Frames = Iterable[np.ndarray]
_MIN_FRAMES = 3  # the fewest that both metrics can score


@dataclass(frozen=True)
class Defect:
    """One way to spoil a clip, to any degree."""

    label: str
    amount: Callable[[float], float]  # from a strength in 0..1 to the physical quantity
    wording: str  # a format for that quantity
    apply: Callable[[Pixels, float, Generator], Frames]  # (clip, quantity, randomness) to the new frames

    def describe(self, strength: float) -> str:
        """What ``strength`` means in physical units, such as "σ = 2 px"."""
        return self.wording.format(self.amount(strength)) if strength > 0 else "none"


def apply_defect(frames: Pixels, name: str, strength: float, *, seed: int = 0) -> Pixels:
    """A copy of a uint8 RGB clip, T×H×W×3 with T ≥ 3, with one of ``DEFECTS``, from 0 (unchanged) to 1 (severe).

    "drop" and "repeat" change T, and "resolution" changes H and W.
    """
    require("defect", name, DEFECTS)
    if not 0 <= strength <= 1:
        raise WaLabError(f"A defect's strength must lie between 0 and 1, not {strength}.")
    if strength == 0:
        return frames.copy()
    defect = DEFECTS[name]
    spoilt = defect.apply(frames, defect.amount(float(strength)), np.random.default_rng(seed))
    return np.stack(list(spoilt))


def _flicker(frames: Pixels, swing: float, rng: Generator) -> Frames:
    for frame in frames:
        yield to_pixels(frame * (1 + swing * np.float32(rng.uniform(-1, 1))))


def _jitter(frames: Pixels, sigma: float, rng: Generator) -> Frames:
    _, height, width, _ = frames.shape
    for frame in frames:
        move = np.column_stack([np.eye(2), sigma * rng.standard_normal(2)])
        yield cv2.warpAffine(frame, move, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def _noise(frames: Pixels, sigma: float, rng: Generator) -> Frames:
    for frame in frames:
        yield to_pixels(frame + sigma * rng.standard_normal(frame.shape, np.float32))


def _blur(frames: Pixels, sigma: float, rng: Generator) -> Frames:
    for frame in frames:
        yield cv2.GaussianBlur(frame, (0, 0), sigma)


def _drop(frames: Pixels, share: float, rng: Generator) -> Frames:
    """The clip without some frames. The first and the last stay, so that each drop makes a jump and trims nothing."""
    count = min(math.ceil(share * len(frames)), len(frames) - _MIN_FRAMES)
    dropped = 1 + rng.permutation(len(frames) - 2)[:count]
    return np.delete(frames, dropped, axis=0)


def _repeat(frames: Pixels, times: float, rng: Generator) -> Frames:
    for index in range(round(len(frames) * times)):
        yield frames[int(index / times)]


def _shuffle(frames: Pixels, share: float, rng: Generator) -> Frames:
    count = max(2, round(share * len(frames)))
    moved = 1 + rng.permutation(len(frames) - 1)[:count]
    order = np.arange(len(frames))
    order[moved] = np.roll(moved, 1)  # a cycle, so that none stays in place
    return frames[order]


def _cut(frames: Pixels, cuts: float, rng: Generator) -> Frames:
    """The clip in shots of equal length, of which every other one is a mirrored close-up of the middle two thirds."""
    _, height, width, _ = frames.shape
    top = height // 6
    left = width // 6
    for number, shot in enumerate(np.array_split(frames, int(cuts) + 1)):
        if number % 2:
            for middle in shot[:, top : height - top, left : width - left]:
                yield np.fliplr(cv2.resize(middle, (width, height), interpolation=cv2.INTER_CUBIC))
        else:
            yield from shot


def _freeze(frames: Pixels, share: float, rng: Generator) -> Frames:
    last_moving = int((1 - share) * (len(frames) - 1))
    return frames[np.arange(len(frames)).clip(max=last_moving)]


def _compress(frames: Pixels, crf: float, rng: Generator) -> Frames:
    _, height, width, _ = frames.shape
    even = np.pad(frames, ((0, 0), (0, height % 2), (0, width % 2), (0, 0)), mode="edge")  # H.264 needs even sides
    for frame in decode_mp4(encode_mp4(even, DEFAULT_FPS, crf=int(crf))):
        yield frame[:height, :width]


def _shrink(frames: Pixels, scale: float, rng: Generator) -> Frames:
    _, height, width, _ = frames.shape
    for frame in frames:
        yield resize(frame, *scaled_size(width, height, scale))


def _slow(frames: Pixels, times: float, rng: Generator) -> Frames:
    """The start of the clip, stretched to its whole length by frames that follow Farnebäck's optical flow."""
    search = cv2.FarnebackOpticalFlow.create(numLevels=4, winSize=15, numIters=3)
    for time in np.arange(len(frames)) / times:
        index = int(time)
        part = float(time - index)
        if not part:
            yield frames[index]
            continue
        before, after = frames[index : index + 2]
        greys = cv2.cvtColor(before, cv2.COLOR_RGB2GRAY), cv2.cvtColor(after, cv2.COLOR_RGB2GRAY)
        flow = search.calc(*greys, np.empty(0, np.float32))
        yield to_pixels((1 - part) * _sampled(before, -part * flow) + part * _sampled(after, (1 - part) * flow))


def _sampled(frame: Pixels, offsets: np.ndarray) -> np.ndarray:
    """The picture in which each pixel is read from ``frame`` at its own place plus its offset."""
    relative_cubic = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
    return cv2.remap(frame, offsets, np.empty(0), relative_cubic, borderMode=cv2.BORDER_REPLICATE)


def _flatten(frames: Pixels, kept: float, rng: Generator) -> Frames:
    mean = frames.mean()
    new_levels = to_pixels(mean + kept * (np.arange(256) - mean))
    return new_levels[frames]


def _bars(frames: Pixels, share: float, rng: Generator) -> Frames:
    rows = math.ceil(share * frames.shape[1] / 2)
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
