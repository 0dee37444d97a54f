"""What brings two models' videos of one case down to the lesser of the two, in size, length, travel and look.

A model's samples of a case are treated alike, by their mean, so that their differences from one another remain.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from scipy import optimize

from wa_lab.errors import VideoError
from wa_lab.ranking.equalize.slowing import distances, frames_at, speed_for
from wa_lab.video.choice import Choice
from wa_lab.video.chosen import chosen_frames
from wa_lab.video.decode import probe, read_frames
from wa_lab.video.describe import contrast_of, sharpness_of
from wa_lab.video.shrink import resize
from wa_lab.video.sizes import scaled_size
from wa_lab.video.source import Pixels, to_pixels

#: Sharpness and contrast are matched on at most this many frames of each video.
_STILLS = 9
#: The widest blur, as σ over the longer side.
_WIDEST_BLUR = 1 / 32
_BLUR_TOLERANCE = 0.01  # pixels


class Footage:
    """A video on disk, under the choice of frames and pixels that it was measured with."""

    def __init__(self, path: Path, choice: Choice) -> None:
        self.path = path
        self._choice = choice
        self._info = probe(path)
        self.size = choice.size(self._info.width, self._info.height)
        self.fps = choice.fps or self._info.fps

    def frames(self, size: tuple[int, int]) -> Iterator[Pixels]:
        """Yield the measured frames, shrunk until they just cover ``size``, and cut to it about their middle."""
        width, height = size
        own_width, own_height = self.size
        scale = max(width / own_width, height / own_height)
        wide, high = scaled_size(own_width, own_height, scale)
        left = (wide - width) // 2
        top = (high - height) // 2
        for frame in chosen_frames(self._choice, read_frames(self.path), self._info.fps):
            yield np.ascontiguousarray(resize(frame, wide, high)[top : top + height, left : left + width])


@dataclass(frozen=True)
class Treatment:
    """What is done to one model's videos of one case, in this order."""

    size: tuple[int, int]
    length: int
    #: Frames of the original to a frame of the copy, at most 1.
    speed: float = 1.0
    #: The σ of a Gaussian blur, in pixels.
    blur: float = 0.0
    #: The share of the contrast that is kept.
    gain: float = 1.0
    #: The level that the picture fades towards.
    grey: float = 0.0

    def frames(self, footage: Footage, numbers: Sequence[int] | None = None) -> Iterator[Pixels]:
        """Yield the frames of the copy, or only those with these ``numbers``."""
        times = [self.speed * number for number in numbers or range(self.length)]
        faded_levels = to_pixels(self.grey + self.gain * (np.arange(256) - self.grey))
        for frame in frames_at(footage.frames(self.size), times):
            yield faded_levels[_blurred(frame, self.blur)]


def treatments(footage: Mapping[str, Sequence[Footage]]) -> dict[str, Treatment]:
    """Return each model's treatment, given its videos of one case. The order of the models makes no difference."""
    sizes = [video.size for videos in footage.values() for video in videos]
    size = (min(width for width, _ in sizes), min(height for _, height in sizes))
    slowed = _slowed(footage, size)

    stills = {model: _stills(videos, slowed[model]) for model, videos in footage.items()}
    least_sharpness = min(_sharpness(own, 0.0) for own in stills.values())
    blurs = {model: _blur_for(own, least_sharpness) for model, own in stills.items()}
    contrasts = {model: _contrast(own, blurs[model]) for model, own in stills.items()}
    least_contrast = min(contrasts.values())

    found = {}
    for model, own in stills.items():
        gain = least_contrast / contrasts[model] if contrasts[model] > least_contrast else 1.0
        grey = float(np.mean([still.mean() for still in own]))
        found[model] = replace(slowed[model], blur=blurs[model], gain=gain, grey=grey)
    return found


def _slowed(footage: Mapping[str, Sequence[Footage]], size: tuple[int, int]) -> dict[str, Treatment]:
    """Return treatments under which each model gets as far as the slowest, in as many frames as the shortest video."""
    length = None
    travelled: dict[str, list[np.ndarray]] = {model: [] for model in footage}
    for model, videos in footage.items():
        for video in videos:
            own = distances(islice(video.frames(size), length))
            length = len(own)
            if length < 2:
                raise VideoError(f"{video.path}: has under two frames to measure")
            travelled[model].append(own)
    assert length is not None

    means = {model: np.mean([own[:length] for own in samples], axis=0) for model, samples in travelled.items()}
    shortest_way = min(own[-1, 0] for own in means.values())
    return {model: Treatment(size, length, speed_for(own, shortest_way)) for model, own in means.items()}


def _stills(videos: Sequence[Footage], treatment: Treatment) -> list[np.ndarray]:
    """Return a few treated frames of each video, in grey. They are scattered, so that no rhythm can bias them."""
    numbers = sorted(np.random.default_rng(0).permutation(treatment.length)[:_STILLS].tolist())
    return [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for video in videos for frame in treatment.frames(video, numbers)]


def _blur_for(stills: list[np.ndarray], sharpness: float) -> float:
    """Return the σ that brings ``stills`` down to ``sharpness``, or the widest if none does."""
    widest = _WIDEST_BLUR * max(stills[0].shape)

    def excess(sigma: float) -> float:
        return _sharpness(stills, sigma) - sharpness

    if excess(0.0) <= 0:
        return 0.0
    # A wide blur is slow, and the sharpness of its rounded levels rises again, so the search begins with narrow ones.
    narrow, wide = 0.0, 1.0
    while excess(wide) > 0:
        if wide >= widest:
            return wide
        narrow, wide = wide, 2 * wide
    return float(optimize.brentq(excess, narrow, wide, xtol=_BLUR_TOLERANCE))


def _sharpness(stills: list[np.ndarray], blur: float) -> float:
    """Return the mean sharpness under a blur. It is 0 if all the pictures are flat."""
    values = [sharpness_of(_blurred(still, blur)) for still in stills]
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else 0.0


def _contrast(stills: list[np.ndarray], blur: float) -> float:
    return float(np.mean([contrast_of(_blurred(still, blur)) for still in stills]))


def _blurred(picture: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), sigma) if sigma else picture
