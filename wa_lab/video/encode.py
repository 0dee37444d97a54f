"""Writing frames: small copies that a browser can play, and exact ones. Equal input gives equal bytes."""

import io
import tempfile
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av import VideoFrame, VideoStream
from av.container import OutputContainer

from wa_lab.files import PathLike, naming_errors, replacing
from wa_lab.video.read import fit, probe, read_frames, thinned
from wa_lab.video.source import Pixels, naming

#: The rate at which a video without one is played.
DEFAULT_FPS = 8.0

_WEB_SIZE = (640, 360)
_WEB_FPS = 12.0
_WEB_CRF = 25
_SLOWEST_FPS = 0.01
_BT601 = 6  # FFmpeg's AVCOL_SPC_SMPTE170M


def encode_mp4(frames: Iterable[Pixels], fps: float, *, crf: int = 23) -> bytes:
    """An MP4 file of H.264 in 4:2:0, with the index first. An odd side loses its last pixel."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video.mp4")  # moving the index to the front takes a real file
        with av.open(path, "w", options={"movflags": "+faststart"}) as container:
            options = {"crf": str(crf), "preset": "fast", "x264-params": "cpu-independent=1"}
            stream = container.add_stream("libx264", _rate(fps), options, pix_fmt="yuv420p")
            stream.codec_context.thread_count = 1  # x264's output depends on its thread count
            stream.codec_context.colorspace = _BT601  # the matrix that PyAV converts RGB with; browsers would guess
            _write(container, stream, frames, multiple=2)
        return path.read_bytes()


def decode_mp4(data: bytes) -> Iterator[np.ndarray]:
    """The RGB frames of what ``encode_mp4`` returned."""
    with av.open(io.BytesIO(data), "r") as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format="rgb24")


def web_copy(path: PathLike) -> bytes:
    """The benchmark's web copy of a video: within 640×360, at most 12 frames a second, H.264 at CRF 25."""
    fps = probe(path).fps or DEFAULT_FPS
    web_fps = min(fps, _WEB_FPS)
    small = (fit(frame, *_WEB_SIZE) for frame in thinned(read_frames(path), fps / web_fps))
    with naming(Path(path), av.FFmpegError):
        return encode_mp4(small, web_fps, crf=_WEB_CRF)


def write_lossless(path: Path, frames: Iterable[Pixels], fps: float) -> None:
    """Write a whole AVI file that decodes to exactly these frames, or nothing. Ut Video is 5 times as quick as FFV1."""
    with (
        replacing(path) as scratch,
        naming_errors(path, "written", av.FFmpegError),
        av.open(scratch, "w", format="avi", options={"fflags": "+bitexact"}) as container,
    ):
        _write(container, container.add_stream("utvideo", _rate(fps), pix_fmt="gbrp"), frames, multiple=1)


def _rate(fps: float) -> Fraction:
    return Fraction(max(fps, _SLOWEST_FPS)).limit_denominator(1001)


def _write(container: OutputContainer, stream: VideoStream, frames: Iterable[Pixels], multiple: int) -> None:
    """Encode all ``frames``, with their sides cut to a ``multiple`` of pixels."""
    for frame in frames:
        if not stream.codec_context.is_open:
            stream.height, stream.width = (max(multiple, side - side % multiple) for side in frame.shape[:2])
        pixels = np.ascontiguousarray(frame[: stream.height, : stream.width])
        container.mux(stream.encode(VideoFrame.from_ndarray(pixels, format="rgb24")))
    container.mux(stream.encode())  # what the encoder still holds
