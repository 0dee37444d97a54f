"""Writing frames to a video file that decodes to exactly the same pixels."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av

from wa_lab.files import naming_errors, replacing
from wa_lab.video.source import Pixels


def write_lossless(path: Path, frames: Iterable[Pixels], fps: float) -> None:
    """Write a whole Matroska file of FFV1 in RGB, or nothing. Equal input gives equal bytes."""
    frames = iter(frames)
    first = next(frames)
    with (
        replacing(path) as scratch,
        naming_errors(path, "written", av.FFmpegError),
        av.open(scratch, "w", format="matroska", options={"fflags": "+bitexact"}) as container,
    ):
        stream = container.add_stream("ffv1", Fraction(fps).limit_denominator(1001))
        stream.height, stream.width = first.shape[:2]
        stream.pix_fmt = "bgr0"
        for frame in itertools.chain([first], frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())  # what the encoder still holds
