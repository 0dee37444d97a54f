"""Video files, read through PyAV to the same pixels as OpenCV's ``VideoCapture``, which the benchmark uses."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from wa_lab.errors import VideoError
from wa_lab.video.colour import colour_tags, wide_colour
from wa_lab.video.oddity import Oddity, warning_text
from wa_lab.video.packets import declared_frames, scan, tick_of
from wa_lab.video.rates import uneven_times
from wa_lab.video.source import Pixels, VideoInfo, check_length, check_size, naming

# FFmpeg goes by content, not by suffix: unrestricted, it would follow a playlist that is named like a video.
_FORMATS = "mov,matroska,avi"


def probe(path: Path) -> VideoInfo:
    """What a video file's header, packets and first frame say about it."""
    with _open(path) as (container, stream):
        packets = scan(path, container, stream)
        fps = _frame_rate(stream, packets.steps)
        timing = uneven_times(packets.steps, tick_of(stream))
        codec = stream.codec_context.codec.canonical_name
        aspect = float(stream.sample_aspect_ratio or 1)

    frame = next(_decode(path))  # rotation and colour tags are properties of decoded frames
    width = frame.width
    height = frame.height
    if _quarter_turns(frame) % 2:
        width, height = height, width
        aspect = 1 / aspect
    return VideoInfo(
        width,
        height,
        fps,
        warning_text([timing, _pixel_aspect(aspect), wide_colour(frame)]),
        codec=codec,
        pixel_format=frame.format.name,
        colour=colour_tags(frame),
        pixel_aspect=aspect,
        bits_per_pixel=8 * packets.mean_bytes / (width * height),
    )


def frames(path: Path) -> Iterator[Pixels]:
    """A video file's frames. Each is converted on a second thread while the next one is decoded."""
    with _open(path) as (container, stream):
        scan(path, container, stream)  # to refuse a cut file before any frame is measured
    reformatter = VideoReformatter()  # one for all frames: setting it up costs more than using it
    with naming(path, av.FFmpegError), ThreadPoolExecutor(1) as thread:
        converting = (thread.submit(_to_rgb, frame, reformatter) for frame in _decode(path))
        current = next(converting)
        for following in converting:
            yield current.result()
            current = following
        yield current.result()


def _frame_rate(stream: VideoStream, steps: np.ndarray) -> float | None:
    """The header's rate if the timestamps bear it out, and otherwise their mean rate.

    The header's is exact where timestamps are rounded, but is only a guess for uneven timing.
    """
    header_rate = float(stream.guessed_rate) if stream.guessed_rate else None
    if not steps.any():
        return header_rate
    mean_rate = float(1 / steps.mean())
    if header_rate and abs(mean_rate / header_rate - 1) < 0.01:
        return header_rate
    return mean_rate


def _pixel_aspect(aspect: float) -> Oddity | None:
    if abs(aspect - 1) < 0.01:  # scalers leave such a trace when they round a side
        return None
    return Oddity.of("pixel_aspect", aspect=aspect)


def _to_rgb(frame: VideoFrame, reformatter: VideoReformatter) -> Pixels:
    # Converting to BGR with this filter is what OpenCV does; "rgb24" differs on 10-bit and odd-sized video.
    bgr = reformatter.reformat(frame, format="bgr24", interpolation="BICUBIC", threads=1).to_ndarray()
    rgb = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    upright = np.rot90(rgb, _quarter_turns(frame))
    return np.ascontiguousarray(upright, dtype=np.uint8)


def _quarter_turns(frame: VideoFrame) -> int:
    return round(frame.rotation / 90)


def _decode(path: Path) -> Iterator[VideoFrame]:
    """The frames as FFmpeg gives them. There is at least one."""
    count = 0
    with _open(path) as (container, stream):
        # The default, slice threading, stays: frame threading swallows decoding errors.
        for frame in container.decode(stream):
            if frame.is_corrupt:
                raise VideoError(f"{path} is damaged at frame {count}")
            count += 1
            yield frame
    if count == 0:
        raise VideoError(f"{path} holds no frames")


@contextmanager
def _open(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The open file and its video stream, if the header is within the limits."""
    container = _container(path)
    with naming(path, av.FFmpegError), container:
        stream = _video_stream(path, container)
        if stream.codec_context is None:
            raise VideoError(f"{path} has an unknown video codec; convert it to H.264")
        check_size(path, stream.width, stream.height)
        check_length(path, declared_frames(stream))
        yield container, stream


def _container(path: Path) -> InputContainer:
    with naming(path):
        if path.stat().st_size == 0:
            raise VideoError(f"{path} is empty")
        try:
            # An absolute path, or FFmpeg takes "take:1.mp4" for an address.
            return av.open(path.absolute(), options={"format_whitelist": _FORMATS}, metadata_errors="replace")
        except PermissionError:
            raise  # PyAV's is an FFmpegError too, but says nothing of the format
        except av.FFmpegError as error:
            raise VideoError(
                f"{path} is not an MP4, MOV, WebM, MKV, AVI, GIF, WebP or PNG video, or is cut short"
            ) from error


def _video_stream(path: Path, container: InputContainer) -> VideoStream:
    """The first video stream that is not cover art."""
    for stream in container.streams.video:
        if not stream.disposition & Disposition.attached_pic:
            return stream
    raise VideoError(f"{path} holds no video")
