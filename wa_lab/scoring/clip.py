"""One clip through the meters: its frames for each pass, and the facts that are learnt on the way."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from wa_lab.errors import VideoError
from wa_lab.metrics.base import Meter
from wa_lab.store.records import Result
from wa_lab.video.choice import Choice
from wa_lab.video.decode import probe, read_frames
from wa_lab.video.describe import Describer
from wa_lab.video.source import Pixels, VideoInfo


class Clip:
    """A video on disk, or frames in memory, under a choice of frames and pixels."""

    def __init__(self, source: Path | Pixels, choice: Choice) -> None:
        self._source, self._choice = source, choice
        self._info = info = (
            probe(source) if isinstance(source, Path) else VideoInfo(source.shape[2], source.shape[1], None)
        )
        width, height = choice.size(info.width, info.height)
        #: Columns of ``run.videos``. Those that take every frame are there when the first pass has ended.
        self.facts: dict[str, Any] = asdict(info) | {
            "warning": "; ".join(filter(None, [info.warning, choice.warning(info.fps)])) or None,
            "measured_width": width,
            "measured_height": height,
            "measured_fps": choice.fps or info.fps,
        }

    def frames(self) -> Iterator[Pixels]:
        stored = read_frames(self._source) if isinstance(self._source, Path) else self._source
        describer, count = None if "frame_count" in self.facts else Describer(), 0
        for frame in self._choice.apply(stored, self._info.fps):
            count += 1
            if describer:
                describer.add(frame)
            yield frame
        if describer:
            self.facts |= describer.facts() | {"frame_count": count}

    def measure(self, metric: str, meter: Meter, frames: Iterable[Pixels], provenance: dict[str, Any]) -> Result:
        """``frames`` is one pass of ``self.frames()``, perhaps read ahead by another thread."""
        try:
            values = meter.measure(frames, scale=self._choice.scale(self._info.width, self._info.height))
        except VideoError as error:
            return Result(metric, provenance, {}, str(error), self.facts)
        return Result(metric, provenance, values, None, self.facts)
