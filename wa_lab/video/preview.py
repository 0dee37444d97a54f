"""Small copies of videos that a browser can play."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.stream import VideoStream

from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.video.decode import probe, read_frames
from wa_lab.video.rates import thinned
from wa_lab.video.shrink import fit
from wa_lab.video.source import Pixels, naming

#: The rate at which a video without one is played.
DEFAULT_FPS = 8.0

_WEB_SIZE = (640, 360)
_WEB_FPS = 12.0
_WEB_CRF = 25
_SLOWEST_FPS = 0.01
_BT601 = 6  # FFmpeg's AVCOL_SPC_SMPTE170M


def encode_mp4(frames: Iterable[Pixels], fps: float, *, crf: int = 23) -> bytes:
    """An MP4 file of H.264 in 4:2:0, with the index first. Equal input gives equal bytes.

    An odd side loses its last pixel.
    """
    frames = iter(frames)
    first = next(frames, None)
    if first is None:
        raise WaLabError("A video needs at least one frame, and none was given.")
    height = _even(first.shape[0])
    width = _even(first.shape[1])

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video.mp4")  # moving the index to the front takes a real file
        with av.open(path, "w", options={"movflags": "+faststart"}) as container:
            stream = _add_h264(container, width, height, fps, crf)
            for frame in itertools.chain([first], frames):
                pixels = np.ascontiguousarray(frame[:height, :width])
                picture = av.VideoFrame.from_ndarray(pixels, format="rgb24")
                container.mux(stream.encode(picture))
            container.mux(stream.encode())  # what the encoder still holds
        return path.read_bytes()


def web_copy(path: PathLike) -> bytes:
    """The benchmark's web copy of a video: within 640×360, at most 12 frames a second, H.264 at CRF 25."""
    fps = probe(path).fps or DEFAULT_FPS
    web_fps = min(fps, _WEB_FPS)
    kept = thinned(read_frames(path), fps / web_fps)
    small = (fit(frame, *_WEB_SIZE) for frame in kept)
    with naming(Path(path), av.FFmpegError):
        return encode_mp4(small, web_fps, crf=_WEB_CRF)


def _even(side: int) -> int:
    return max(2, side - side % 2)


def _add_h264(container: OutputContainer, width: int, height: int, fps: float, crf: int) -> VideoStream:
    rate = Fraction(max(fps, _SLOWEST_FPS)).limit_denominator(1001)
    stream = container.add_stream("libx264", rate)
    stream.width = width
    stream.height = height
    stream.pix_fmt = "yuv420p"
    stream.options = {"crf": str(crf), "preset": "fast", "x264-params": "cpu-independent=1"}
    stream.codec_context.thread_count = 1  # x264's output depends on its thread count
    stream.codec_context.colorspace = _BT601  # the matrix that PyAV converts RGB with; browsers would guess
    return stream
