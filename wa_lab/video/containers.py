"""Video files, read through PyAV to the same pixels as OpenCV's ``VideoCapture``, which the benchmark uses."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from wa_lab.errors import VideoError
from wa_lab.video.source import Pixels, VideoInfo, check_length, check_size, naming, timing_warning

# FFmpeg goes by content, not by suffix: unrestricted, it would follow a playlist that is named like a video.
_FORMATS = "mov,matroska,avi"


def probe(path: Path) -> VideoInfo:
    with _open(path) as (container, stream):
        steps = _steps(path, container, stream)
        tick = float(stream.time_base or 0)
        fps = float(1 / steps.mean()) if len(steps) and steps.any() else None
        # The header's rate is exact where timestamps are rounded, but is only a guess for uneven timing.
        if stream.guessed_rate and (fps is None or abs(fps / stream.guessed_rate - 1) < 0.01):
            fps = float(stream.guessed_rate)
    # Rotation is a property of decoded frames.
    height, width = next(_decode(path)).shape[:2]
    return VideoInfo(width, height, fps, timing_warning(steps, tick))


def frames(path: Path) -> Iterator[Pixels]:
    with _open(path) as (container, stream):
        _steps(path, container, stream)
    yield from _decode(path)


@contextmanager
def _open(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    with naming(path):
        if path.stat().st_size == 0:
            raise VideoError(f"{path}: is empty")
        try:
            # An absolute path, or FFmpeg takes "take:1.mp4" for an address.
            container = av.open(path.absolute(), options={"format_whitelist": _FORMATS}, metadata_errors="replace")
        except av.FFmpegError as error:
            if isinstance(error, PermissionError):
                raise
            raise VideoError(f"{path}: is not an MP4, MOV, WebM, MKV or AVI video, or is cut short") from error
    with naming(path, av.FFmpegError), container:
        stream = next((s for s in container.streams.video if not s.disposition & Disposition.attached_pic), None)
        if stream is None:
            raise VideoError(f"{path}: holds no video")
        if stream.codec_context is None:
            raise VideoError(f"{path}: its video codec is unknown")
        check_size(path, stream.width, stream.height)
        check_length(path, stream.frames)
        yield container, stream


def _steps(path: Path, container: InputContainer, stream: VideoStream) -> np.ndarray:
    """Seconds from each frame to the next, from the packets alone. Refuses a cut file: decoders end it silently."""
    tick = float(stream.time_base or 0)
    starts, packets, end, last = array("d"), 0, 0.0, 0.0
    for packet in container.demux(stream):
        if packet.size == 0:
            continue
        if packet.is_corrupt:
            raise VideoError(f"{path}: is cut short or damaged at frame {packets}")
        packets += 1
        check_length(path, packets)
        time = packet.dts if container.format.name == "avi" else packet.pts  # AVI stores no presentation times
        if time is not None and not packet.is_discard:
            starts.append(time * tick)
            last = (packet.duration or 0) * tick
            end = max(end, time * tick + last)
    steps = np.diff(np.sort(starts))

    # AVI's header counts clock ticks, with or without a frame. An edit list hides frames but not their index entries.
    if container.format.name == "avi":
        declared = stream.frames * tick
    else:
        declared = _tagged_duration(stream)
        if stream.frames and packets < len(stream.index_entries):
            raise VideoError(f"{path}: is cut short: it holds {packets} of {stream.frames} frames")
    if not declared and container.format.name.startswith("matroska") and len(container.streams) == 1:
        declared = (container.duration or 0) / av.time_base
    step = float(np.median(steps)) if len(steps) else declared
    if declared - end > max(step - last, 0) + step / 2:
        raise VideoError(f"{path}: is cut short: it holds {end:.3g} of {declared:.3g} s")
    return steps


def _tagged_duration(stream: VideoStream) -> float:
    """The seconds that a Matroska or WebM stream declares, or 0. The container's duration would count audio too."""
    match = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))
    return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3]) if match else 0.0


def _decode(path: Path) -> Iterator[Pixels]:
    count = 0
    with _open(path) as (container, stream):
        # The default, slice threading, stays: frame threading swallows decoding errors.
        for count, frame in enumerate(container.decode(stream), 1):
            if frame.is_corrupt:
                raise VideoError(f"{path}: is damaged at frame {count - 1}")
            # Converting to BGR with this filter is what OpenCV does; "rgb24" differs on 10-bit and odd-sized video.
            bgr = frame.to_ndarray(format="bgr24", interpolation="BICUBIC")
            yield np.ascontiguousarray(np.rot90(bgr[..., ::-1], round(frame.rotation / 90)), dtype=np.uint8)
    if count == 0:
        raise VideoError(f"{path}: holds no frames")
