"""Video files, read through PyAV to the same pixels as OpenCV's ``VideoCapture``, which the benchmark uses."""

import re
from array import array
from collections.abc import Iterator, MutableSequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import av
import cv2
import numpy as np
from av import Packet, VideoFrame, VideoStream
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from wa_lab.errors import VideoError
from wa_lab.video.source import Pixels, VideoInfo, check_limits, naming, uneven_times

# FFmpeg goes by content, not by suffix: unrestricted, it would follow a playlist that is named like a video.
_FORMATS = "mov,matroska,avi"
# The length that FFmpeg leaves in an AVI's header when it writes to a pipe, and cannot go back to correct it.
_UNKNOWN_AVI_LENGTH = 1 << 30
_ROUNDING = 0.01  # of a rate or of a pixel's aspect

# FFmpeg gives colour tags as the codes of ITU-T H.273.
_UNTAGGED = 2
_SHARED = {1: "bt709", 5: "bt470bg", 6: "smpte170m"}
_MATRICES = _SHARED | {0: "rgb", 9: "bt2020", 10: "bt2020c"}
_PRIMARIES = _SHARED | {9: "bt2020", 11: "dci-p3", 12: "display-p3"}
_TRANSFERS = _SHARED | {8: "linear", 13: "srgb", 14: "bt2020-10", 15: "bt2020-12", 16: "pq", 18: "hlg"}
_RANGES = {1: "limited", 2: "full"}


def probe(path: Path) -> VideoInfo:
    """What a video file's header, packets and first frame say about it."""
    starts = array("d")
    sizes = array("q")
    decoded: list[VideoFrame] = []
    with _open(path) as (container, stream):
        for packet in _packets(path, container, stream, starts):
            decoded = decoded or packet.decode()  # rotation and colour tags are properties of decoded frames
            if packet.size:
                sizes.append(packet.size)
        steps = np.diff(np.sort(starts))
        warnings = [uneven_times(steps, float(stream.time_base or 0))]
        fps = _frame_rate(stream, steps)
        codec = stream.codec_context.codec.canonical_name
        aspect = float(stream.sample_aspect_ratio or 1)
    if not decoded:
        raise VideoError(f"{path} holds no frames")

    frame = decoded[0]
    width, height = frame.width, frame.height
    if round(frame.rotation / 90) % 2:
        width, height = height, width
        aspect = 1 / aspect
    if abs(aspect - 1) >= _ROUNDING:
        warnings.append(f"pixels are not square ({aspect:.3g} times as wide as high); scored as stored")
    warnings.append(_wide_colour(frame))
    warning = "; ".join(filter(None, warnings)) or None
    bits_per_pixel = 8 * sum(sizes) / len(sizes) / (width * height)
    return VideoInfo(width, height, fps, warning, codec, frame.format.name, _colour_tags(frame), aspect, bits_per_pixel)


def frames(path: Path) -> Iterator[Pixels]:
    """A video file's frames. Each is converted on a second thread while the next one is decoded."""
    reformatter = VideoReformatter()  # one for all frames: setting it up costs more than using it
    pending = []
    with _open(path) as (container, stream), ThreadPoolExecutor(1) as thread:
        # The default, slice threading, stays: frame threading swallows decoding errors.
        decoded = (frame for packet in _packets(path, container, stream, array("d")) for frame in packet.decode())
        for index, frame in enumerate(decoded):
            if frame.is_corrupt:
                raise VideoError(f"{path} is damaged at frame {index}")
            pending.append(thread.submit(_to_rgb, frame, reformatter))
            if index:
                yield pending.pop(0).result()
        if not pending:
            raise VideoError(f"{path} holds no frames")
        yield pending[0].result()


def _to_rgb(frame: VideoFrame, reformatter: VideoReformatter) -> Pixels:
    # Converting to BGR with this filter is what OpenCV does; "rgb24" differs on 10-bit and odd-sized video.
    bgr = reformatter.reformat(frame, format="bgr24", interpolation="BICUBIC", threads=1).to_ndarray()
    upright = np.rot90(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), round(frame.rotation / 90))
    return np.ascontiguousarray(upright, np.uint8)


@contextmanager
def _open(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The open file, and its first video stream that is not cover art."""
    try:
        # An absolute path, or FFmpeg takes "take:1.mp4" for an address.
        container = av.open(path.absolute(), options={"format_whitelist": _FORMATS}, metadata_errors="replace")
    except av.FFmpegError as error:
        raise VideoError(
            f"{path} is not an MP4, MOV, WebM, MKV, AVI, GIF, WebP or PNG video, or is cut short"
        ) from error
    with naming(path, av.FFmpegError), container:
        streams = (stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic)
        stream = next(streams, None)
        if stream is None:
            raise VideoError(f"{path} holds no video")
        if stream.codec_context is None:
            raise VideoError(f"{path} has an unknown video codec; convert it to H.264")
        check_limits(path, stream.width, stream.height)
        yield container, stream


def _packets(
    path: Path, container: InputContainer, stream: VideoStream, starts: MutableSequence[float]
) -> Iterator[Packet]:
    """A stream's packets. The times at which their frames are shown, in seconds, are added to ``starts``.

    Decoders end a cut file silently, so after its last packet it is held against its header.
    """
    is_avi = container.format.name == "avi"
    tick = float(stream.time_base or 0)
    count = 0
    duration = end = 0.0
    for packet in container.demux(stream):
        if packet.is_corrupt:
            raise VideoError(f"{path} is cut short or damaged at frame {count}")
        count += packet.size > 0
        check_limits(path, frames=count)
        ticks = packet.dts if is_avi else packet.pts  # AVI stores no presentation times
        if packet.size and ticks is not None and not packet.is_discard:
            starts.append(ticks * tick)
            duration = (packet.duration or 0) * tick
            end = max(end, ticks * tick + duration)
        yield packet

    if is_avi:  # its header counts clock ticks, with or without a frame
        declared = 0 if stream.frames == _UNKNOWN_AVI_LENGTH else stream.frames * tick
    elif stream.frames and count < len(stream.index_entries):  # an edit list hides frames, but not their entries
        raise VideoError(f"{path} is cut short: it holds {count} of {stream.frames} frames")
    else:
        declared = _matroska_seconds(container, stream)
    usual_step = np.median(np.diff(np.sort(starts))) if len(starts) > 1 else declared
    unstated = max(usual_step - duration, 0)  # of the last frame's time
    if declared - end > unstated + usual_step / 2:
        raise VideoError(f"{path} is cut short: it holds {end:.3g} of {declared:.3g} s")


def _matroska_seconds(container: InputContainer, stream: VideoStream) -> float:
    """How long the header of a Matroska or WebM file says that the stream lasts, or 0."""
    tag = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))
    if tag:
        hours, minutes, seconds = map(float, tag.groups())
        return 3600 * hours + 60 * minutes + seconds
    is_alone = len(container.streams) == 1  # the container's duration would count audio too
    if is_alone and "matroska" in container.format.name:
        return (container.duration or 0) / av.time_base
    return 0


def _frame_rate(stream: VideoStream, steps: np.ndarray) -> float | None:
    """The header's rate if the timestamps bear it out, and otherwise their mean rate.

    The header's is exact where timestamps are rounded, but is only a guess for uneven timing.
    """
    header_rate = float(stream.guessed_rate or 0)
    if steps.any() and abs(1 - header_rate * steps.mean()) >= _ROUNDING:
        return float(1 / steps.mean())
    return header_rate or None


def _colour_tags(frame: VideoFrame) -> str | None:
    """The tags as text, such as ``matrix bt709, range limited``, or None if there are none."""
    kinds = (
        ("matrix", frame.colorspace, _MATRICES),
        ("primaries", frame.color_primaries, _PRIMARIES),
        ("transfer", frame.color_trc, _TRANSFERS),
    )
    tags = [f"{kind} {names.get(code, code)}" for kind, code, names in kinds if code != _UNTAGGED]
    colour_range = _RANGES.get(frame.color_range)
    if colour_range == "full" or (colour_range and tags):  # limited is the default, so alone it says nothing
        tags.append(f"range {colour_range}")
    return ", ".join(tags) or None


def _wide_colour(frame: VideoFrame) -> str | None:
    """A warning if the frame has HDR, BT.2020 or P3 colour, which decoding does not convert."""
    has = {
        "HDR": frame.color_trc in (16, 18),
        "BT.2020": frame.color_primaries == 9 or frame.colorspace in (9, 10),
        "P3": frame.color_primaries in (11, 12),
    }
    kinds = " ".join(filter(has.get, has))
    return f"{kinds} colour is not converted, so the pixels and scores may differ from OpenCV's" if kinds else None
