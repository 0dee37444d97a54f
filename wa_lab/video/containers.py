"""Video files, read through PyAV to the same pixels as OpenCV's ``VideoCapture``, which the benchmark uses."""

from __future__ import annotations

import re
from array import array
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
from wa_lab.video.source import Pixels, VideoInfo, check_length, check_size, naming, timing_warning

# FFmpeg goes by content, not by suffix: unrestricted, it would follow a playlist that is named like a video.
_FORMATS = "mov,matroska,avi"
# The length that FFmpeg leaves in an AVI's header when it writes to a pipe, and cannot go back to correct it.
_UNKNOWN_AVI_LENGTH = 1 << 30

# Colour tags by their codes in ITU-T H.273, where 2 is "unspecified". The three kinds share their commonest codes.
_UNTAGGED = 2
_SHARED = {1: "bt709", 5: "bt470bg", 6: "smpte170m"}
_MATRICES = _SHARED | {0: "rgb", 9: "bt2020", 10: "bt2020c"}
_PRIMARIES = _SHARED | {9: "bt2020", 11: "dci-p3", 12: "display-p3"}
_TRANSFERS = _SHARED | {8: "linear", 13: "srgb", 14: "bt2020-10", 15: "bt2020-12", 16: "pq", 18: "hlg"}
_RANGES = {1: "limited", 2: "full"}


def probe(path: Path) -> VideoInfo:
    with _open(path) as (container, stream):
        steps, frame_bytes = _scan(path, container, stream)
        tick = float(stream.time_base or 0)
        fps = float(1 / steps.mean()) if len(steps) and steps.any() else None
        # The header's rate is exact where timestamps are rounded, but is only a guess for uneven timing.
        if stream.guessed_rate and (fps is None or abs(fps / stream.guessed_rate - 1) < 0.01):
            fps = float(stream.guessed_rate)
        codec, aspect = stream.codec_context.codec.canonical_name, float(stream.sample_aspect_ratio or 1)
    frame = next(_decode(path))  # rotation and colour tags are properties of decoded frames
    width, height = frame.width, frame.height
    if _turns(frame) % 2:
        width, height, aspect = height, width, 1 / aspect
    warnings = timing_warning(steps, tick), _aspect_warning(aspect), _colour_warning(frame)
    return VideoInfo(
        width,
        height,
        fps,
        "; ".join(filter(None, warnings)) or None,
        codec=codec,
        pixel_format=frame.format.name,
        colour=_colour(frame),
        pixel_aspect=aspect,
        bits_per_pixel=8 * frame_bytes / (width * height),
    )


def frames(path: Path) -> Iterator[Pixels]:
    """Each frame is converted on a second thread while the next one is decoded."""
    with _open(path) as (container, stream):
        _scan(path, container, stream)
    reformatter = VideoReformatter()  # one for all frames: setting it up costs more than using it
    with naming(path, av.FFmpegError), ThreadPoolExecutor(1) as thread:
        converting = (thread.submit(_to_rgb, frame, reformatter) for frame in _decode(path))
        current = next(converting)
        for following in converting:
            yield current.result()
            current = following
        yield current.result()


def _to_rgb(frame: VideoFrame, reformatter: VideoReformatter) -> Pixels:
    # Converting to BGR with this filter is what OpenCV does; "rgb24" differs on 10-bit and odd-sized video.
    bgr = reformatter.reformat(frame, format="bgr24", interpolation="BICUBIC", threads=1).to_ndarray()
    return np.ascontiguousarray(np.rot90(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), _turns(frame)), dtype=np.uint8)


def _turns(frame: VideoFrame) -> int:
    return round(frame.rotation / 90)


def _colour(frame: VideoFrame) -> str | None:
    codes = {
        "matrix": (frame.colorspace, _MATRICES),
        "primaries": (frame.color_primaries, _PRIMARIES),
        "transfer": (frame.color_trc, _TRANSFERS),
    }
    tags = [f"{kind} {names.get(code, code)}" for kind, (code, names) in codes.items() if code != _UNTAGGED]
    if frame.color_range in _RANGES and (tags or _RANGES[frame.color_range] == "full"):  # limited is the default
        tags.append(f"range {_RANGES[frame.color_range]}")
    return ", ".join(tags) or None


def _colour_warning(frame: VideoFrame) -> str | None:
    kinds = {
        "HDR": frame.color_trc in (16, 18),
        "BT.2020": frame.color_primaries == 9 or frame.colorspace in (9, 10),
        "P3": frame.color_primaries in (11, 12),
    }
    kind = " ".join(name for name, holds in kinds.items() if holds)
    return f"{kind} colour is not converted, so the pixels and scores may differ from OpenCV's" if kind else None


def _aspect_warning(aspect: float) -> str | None:
    if abs(aspect - 1) < 0.01:  # scalers leave such a trace when they round a side
        return None
    return f"pixels are not square ({aspect:.3g} times as wide as high); scored as stored"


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
            raise VideoError(
                f"{path}: is not an MP4, MOV, WebM, MKV, AVI, GIF, WebP or PNG video, or is cut short"
            ) from error
    with naming(path, av.FFmpegError), container:
        stream = next((s for s in container.streams.video if not s.disposition & Disposition.attached_pic), None)
        if stream is None:
            raise VideoError(f"{path}: holds no video")
        if stream.codec_context is None:
            raise VideoError(f"{path}: its video codec is unknown")
        check_size(path, stream.width, stream.height)
        check_length(path, _declared_length(stream))
        yield container, stream


def _declared_length(stream: VideoStream) -> int:
    return 0 if stream.frames == _UNKNOWN_AVI_LENGTH else stream.frames


def _scan(path: Path, container: InputContainer, stream: VideoStream) -> tuple[np.ndarray, float]:
    """Seconds from each frame to the next, and mean bytes a frame. Refuses a cut file: decoders end it silently."""
    tick = float(stream.time_base or 0)
    starts, packets, size, end, last = array("d"), 0, 0, 0.0, 0.0
    for packet in container.demux(stream):
        if packet.size == 0:
            continue
        if packet.is_corrupt:
            raise VideoError(f"{path}: is cut short or damaged at frame {packets}")
        packets, size = packets + 1, size + packet.size
        check_length(path, packets)
        time = packet.dts if container.format.name == "avi" else packet.pts  # AVI stores no presentation times
        if time is not None and not packet.is_discard:
            starts.append(time * tick)
            last = (packet.duration or 0) * tick
            end = max(end, time * tick + last)
    steps = np.diff(np.sort(starts))

    # AVI's header counts clock ticks, with or without a frame. An edit list hides frames but not their index entries.
    if container.format.name == "avi":
        declared = _declared_length(stream) * tick
    else:
        declared = _tagged_duration(stream)
        if stream.frames and packets < len(stream.index_entries):
            raise VideoError(f"{path}: is cut short: it holds {packets} of {stream.frames} frames")
    if not declared and container.format.name.startswith("matroska") and len(container.streams) == 1:
        declared = (container.duration or 0) / av.time_base
    step = float(np.median(steps)) if len(steps) else declared
    if declared - end > max(step - last, 0) + step / 2:
        raise VideoError(f"{path}: is cut short: it holds {end:.3g} of {declared:.3g} s")
    return steps, size / max(packets, 1)


def _tagged_duration(stream: VideoStream) -> float:
    """The seconds that a Matroska or WebM stream declares, or 0. The container's duration would count audio too."""
    match = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))
    return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3]) if match else 0.0


def _decode(path: Path) -> Iterator[VideoFrame]:
    count = 0
    with _open(path) as (container, stream):
        # The default, slice threading, stays: frame threading swallows decoding errors.
        for count, frame in enumerate(container.decode(stream), 1):
            if frame.is_corrupt:
                raise VideoError(f"{path}: is damaged at frame {count - 1}")
            yield frame
    if count == 0:
        raise VideoError(f"{path}: holds no frames")
