"""A video's measured frames by number, for a viewer who mostly steps forward."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from wa_lab.errors import WaLabError
from wa_lab.video.choice import Choice
from wa_lab.video.chosen import chosen_frames
from wa_lab.video.decode import read_frames
from wa_lab.video.source import Pixels

#: The frames decoded last are kept: a few, and as many more as fit in these bytes.
_FRAMES_KEPT = 4
_BYTES_KEPT = 100 * 2**20


class MeasuredFrame(NamedTuple):
    """A frame as it was measured."""

    pixels: Pixels
    place: int  # in the file, before any choice of frames


class Reel:
    """Decoding goes on from the last frame asked for, and begins again for one that is no longer kept."""

    def __init__(self, path: str, fps: float | None, choice: Choice) -> None:
        self._path = path
        self._fps = fps
        self._choice = choice
        self._rewind()

    def frame(self, index: int) -> MeasuredFrame:
        """Return the measured frame ``index``, counting from 0."""
        if index < min(self._recent, default=0):
            self._rewind()
        while index not in self._recent:
            decoded = next(self._stream, None)
            if decoded is None:
                self._rewind()
                raise WaLabError(f"{self._path} has no frame {index}.")
            self._keep(*decoded)
        return self._recent[index]

    def _rewind(self) -> None:
        self._stream = enumerate(_measured_frames(self._path, self._fps, self._choice))
        self._recent: dict[int, MeasuredFrame] = {}

    def _keep(self, index: int, frame: MeasuredFrame) -> None:
        room = _FRAMES_KEPT + _BYTES_KEPT // frame.pixels.nbytes
        self._recent[index] = frame
        self._recent.pop(index - room, None)


def _measured_frames(path: str, fps: float | None, choice: Choice) -> Iterator[MeasuredFrame]:
    """Yield the frames that ``choice`` keeps. It reads no further than the frame it yields, which gives its place."""
    read = 0

    def counted() -> Iterator[Pixels]:
        nonlocal read
        for pixels in read_frames(path):
            read += 1
            yield pixels

    for pixels in chosen_frames(choice, counted(), fps):
        yield MeasuredFrame(pixels, place=read - 1)
