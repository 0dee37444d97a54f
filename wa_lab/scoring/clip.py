"""The measuring pass: one clip's frames through a meter, and the facts that are learnt on the way."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from wa_lab.errors import VideoError
from wa_lab.metrics.base import Meter
from wa_lab.store.records import Result
from wa_lab.video.choice import Choice
from wa_lab.video.chosen import chosen_frames
from wa_lab.video.decode import probe, read_frames
from wa_lab.video.describe import Describer
from wa_lab.video.source import Pixels, VideoInfo


class Clip:
    """A video under a choice of frames and pixels.

    Args:
        read: Returns all the stored frames, anew for each pass.
        info: What is known of the video before it is read.
        choice: The frames and pixels to measure.
        describe: False spares the work of describing the picture: its sharpness, cuts and the like.
    """

    def __init__(
        self, read: Callable[[], Iterable[Pixels]], info: VideoInfo, choice: Choice, *, describe: bool = True
    ) -> None:
        self._read = read
        self._fps = info.fps
        self._choice = choice
        self._describe = describe
        #: Stored pixels to a measured one. Meters give motion in stored pixels by it.
        self.scale = choice.scale(info.width, info.height)
        #: Columns of ``run.videos``. Those that take every frame are there when the first pass has ended.
        self.facts = _first_facts(info, choice)

    @classmethod
    def of_path(cls, path: Path, choice: Choice) -> Clip:
        """Return the clip of a video file or a folder of frames."""
        return cls(lambda: read_frames(path), probe(path), choice)

    @classmethod
    def of_frames(cls, frames: Pixels, choice: Choice) -> Clip:
        """Return the clip of frames in memory: uint8 RGB, T×H×W×3."""
        _, height, width, _ = frames.shape
        return cls(lambda: frames, VideoInfo(width, height, None), choice)

    def frames(self) -> Iterator[Pixels]:
        """Yield one pass of the frames to measure. The first whole pass completes ``facts``."""
        is_first_pass = "frame_count" not in self.facts
        describer = Describer() if self._describe and is_first_pass else None
        count = 0
        for frame in chosen_frames(self._choice, self._read(), self._fps):
            count += 1
            if describer:
                describer.add(frame)
            yield frame
        if describer:
            self.facts |= describer.facts()
        if is_first_pass:
            self.facts["frame_count"] = count

    def measure(
        self,
        metric: str,
        meter: Meter,
        frames: Iterable[Pixels] | None = None,
        provenance: dict[str, Any] | None = None,
    ) -> Result:
        """Return one metric's per-frame values, or the reason why this clip has none.

        A caller that decodes ahead in another thread gives that pass of ``self.frames()`` as ``frames``.
        """
        if frames is None:
            frames = self.frames()
        provenance = provenance or {}
        try:
            values = meter.measure(frames, scale=self.scale)
        except VideoError as error:
            return Result(metric, provenance, {}, str(error), self.facts)
        return Result(metric, provenance, values, None, self.facts)


def _first_facts(info: VideoInfo, choice: Choice) -> dict[str, Any]:
    """Return the facts that are known before a frame is read."""
    width, height = choice.size(info.width, info.height)
    warnings = [warning for warning in (info.warning, choice.warning(info.fps)) if warning]
    return asdict(info) | {
        "warning": "; ".join(warnings) or None,
        "measured_width": width,
        "measured_height": height,
        "measured_fps": choice.fps or info.fps,
    }
