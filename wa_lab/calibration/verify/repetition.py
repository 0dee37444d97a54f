"""A meter's pass over a video that repeats the one behind a stored value, with the benchmark's habits if it made it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from wa_lab.metrics.base import Meter, Scale
from wa_lab.scoring.clip import Clip
from wa_lab.video.choice import Choice
from wa_lab.video.decode import probe, read_frames
from wa_lab.video.pictures import read_picture
from wa_lab.video.source import Pixels, VideoInfo, naming
from wa_lab.worldatlas.spec import Details

#: The pictures that the benchmark reads in a folder of frames.
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")


class Repeated(NamedTuple):
    """What a repetition found."""

    #: The video's raw values, by name.
    values: dict[str, float]
    frame_count: int
    #: The stored width and height.
    size: tuple[int, int]


@dataclass(frozen=True)
class Repetition:
    """The frames and pixels of one pass. On one meter, equal repetitions give equal results."""

    path: Path
    #: Of a folder that the benchmark read, every picture in its order: 10 before 2.
    pictures: tuple[Path, ...]
    info: VideoInfo
    choice: Choice
    scale: Scale

    @classmethod
    def of(cls, path: Path, measurement: str, choice: Choice, details: Details | None) -> Repetition:
        """Return the pass behind a stored value. ``choice`` is its protocol's, and ``details`` its report's, if any."""
        pictures = _benchmark_pictures(path) if details else ()
        info = probe(pictures[0] if pictures else path)
        full_side = max(info.width, info.height)
        if details is None:
            cap = choice.max_side
        elif pictures or not details.frame_max_side:
            # The benchmark never resizes a folder of frames, and a row without a cap is from before there was one.
            cap = full_side
        else:
            cap = details.frame_max_side
        choice = replace(choice, max_side=min(cap, full_side))  # so that all caps which shrink nothing are equal
        # Motion was given in measured pixels until rows recorded the source's size.
        in_measured_pixels = measurement == "magnitude" and details and not details.source_resolution
        scale = (1.0, 1.0) if in_measured_pixels else choice.scale(info.width, info.height)
        return cls(path, pictures, info, choice, scale)

    def measure(self, meter: Meter) -> Repeated:
        """Return what ``meter`` finds, or raise its ``VideoError``."""
        clip = Clip(self._stored_frames, self.info, self.choice, describe=False)
        series = meter.measure(clip.frames(), scale=self.scale)
        means = {name: float(values.mean()) for name, values in series.items()}
        return Repeated(means, clip.facts["frame_count"], (self.info.width, self.info.height))

    def _stored_frames(self) -> Iterator[Pixels]:
        if self.pictures:
            return map(read_picture, self.pictures)
        return read_frames(self.path)


def _benchmark_pictures(path: Path) -> tuple[Path, ...]:
    """Return the pictures of a folder of frames as the benchmark orders them. A file has none."""
    with naming(path):
        files = sorted(path.iterdir()) if path.is_dir() else []
    return tuple(file for file in files if file.suffix.lower() in _PICTURE_SUFFIXES)
