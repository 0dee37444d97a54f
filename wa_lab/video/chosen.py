"""Taking the frames and pixels that a ``Choice`` names out of a video."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from wa_lab.errors import VideoError
from wa_lab.video.choice import Choice, Crop, option_text
from wa_lab.video.rates import thinned
from wa_lab.video.shrink import resize
from wa_lab.video.source import Pixels


def chosen_frames(choice: Choice, frames: Iterable[Pixels], fps: float | None = None) -> Iterator[Pixels]:
    """The frames to measure, of all a video's frames at their stored size and rate."""
    step = choice.step(fps)
    if choice.frames:
        frames = islice(frames, *choice.frames)
    for frame in thinned(frames, step):
        height, width = frame.shape[:2]
        yield resize(_cropped(frame, choice.crop), *choice.size(width, height))


def _cropped(frame: Pixels, crop: Crop | None) -> Pixels:
    if crop is None:
        return frame
    height, width = frame.shape[:2]
    right = crop.left + crop.width
    bottom = crop.top + crop.height
    if right > width or bottom > height:
        raise VideoError(f"the crop {option_text(crop)} reaches beyond its {width}×{height} pixels")
    return frame[crop.top : bottom, crop.left : right].copy()
