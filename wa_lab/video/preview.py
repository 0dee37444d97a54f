"""Small copies of videos that a browser can play."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.video.decode import probe, read_frames, resize
from wa_lab.video.source import Pixels, naming

DEFAULT_FPS = 8.0
_WEB_SIZE, _WEB_FPS, _WEB_CRF = (640, 360), 12.0, 25
_SLOWEST_FPS = 0.01
_BT601 = 6  # FFmpeg's AVCOL_SPC_SMPTE170M


def fit(frame: Pixels, width: int, height: int) -> Pixels:
    """``frame`` shrunk to fit within ``width`` × ``height``, keeping its shape. It is never enlarged."""
    rows, columns = frame.shape[:2]
    scale = min(1.0, width / columns, height / rows)
    return resize(frame, max(1, round(columns * scale)), max(1, round(rows * scale)))


def encode_mp4(frames: Iterable[Pixels], fps: float, *, crf: int = 23) -> bytes:
    """H.264 in 4:2:0, with the index first. An odd side loses its last pixel. Equal input gives equal bytes."""
    frames = iter(frames)
    first = next(frames, None)
    if first is None:
        raise WaLabError("a video needs at least one frame")
    height, width = (max(2, side - side % 2) for side in first.shape[:2])

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video.mp4")  # moving the index to the front takes a real file
        with av.open(path, "w", options={"movflags": "+faststart"}) as container:
            stream = container.add_stream("libx264", Fraction(max(fps, _SLOWEST_FPS)).limit_denominator(1001))
            stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
            stream.options = {"crf": str(crf), "preset": "fast", "x264-params": "cpu-independent=1"}
            stream.codec_context.thread_count = 1  # x264's output depends on its thread count
            stream.codec_context.colorspace = _BT601  # the matrix that the conversion below uses; browsers guess
            for frame in itertools.chain([first], frames):
                picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame[:height, :width]), format="rgb24")
                container.mux(stream.encode(picture))
            container.mux(stream.encode())
        return path.read_bytes()


def web_copy(path: PathLike) -> bytes:
    """The benchmark's web copy of a video: within 640×360, at most 12 frames a second, H.264 at CRF 25."""
    fps = probe(path).fps or DEFAULT_FPS
    frames = _thin(read_frames(path), min(1.0, _WEB_FPS / fps))
    with naming(Path(path), av.FFmpegError):
        return encode_mp4((fit(frame, *_WEB_SIZE) for frame in frames), min(fps, _WEB_FPS), crf=_WEB_CRF)


def _thin(frames: Iterable[Pixels], share: float) -> Iterator[Pixels]:
    """An evenly spread ``share`` of the frames, beginning with the first."""
    kept = 0
    for index, frame in enumerate(frames):
        if index * share >= kept - 1e-9:
            kept += 1
            yield frame
