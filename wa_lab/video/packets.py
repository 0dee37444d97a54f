"""Reading a video file's packets without decoding them: for its timing, and to notice that it is cut short."""

from __future__ import annotations

import re
from array import array
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from wa_lab.errors import VideoError
from wa_lab.video.source import check_length

# The length that FFmpeg leaves in an AVI's header when it writes to a pipe, and cannot go back to correct it.
_UNKNOWN_AVI_LENGTH = 1 << 30
_DURATION_TAG = re.compile(r"(?P<hours>\d+):(?P<minutes>\d+):(?P<seconds>\d+\.?\d*)")


class Packets(NamedTuple):
    """What a stream's packets show. Times are in seconds."""

    total: int
    mean_bytes: float
    steps: np.ndarray  # from each frame to the next
    last_duration: float  # of the last packet; 0 if the file does not say
    end: float  # when the last frame is over


def scan(path: Path, container: InputContainer, stream: VideoStream) -> Packets:
    """All the packets of a stream, summed up. Refuses a file that is cut short, since decoders end it silently."""
    packets = _read(path, container, stream)

    # An edit list hides frames but not their index entries. In an AVI, only the duration tells.
    if not _is_avi(container) and stream.frames and packets.total < len(stream.index_entries):
        raise VideoError(f"{path} is cut short: it holds {packets.total} of {stream.frames} frames")

    declared = _declared_seconds(container, stream)
    usual_step = float(np.median(packets.steps)) if len(packets.steps) else declared
    unstated = max(usual_step - packets.last_duration, 0)  # of the last frame's time
    if declared - packets.end > unstated + usual_step / 2:
        raise VideoError(f"{path} is cut short: it holds {packets.end:.3g} of {declared:.3g} s")
    return packets


def declared_frames(stream: VideoStream) -> int:
    """The number of frames that the header declares, or 0."""
    return 0 if stream.frames == _UNKNOWN_AVI_LENGTH else stream.frames


def tick_of(stream: VideoStream) -> float:
    """The seconds that one tick of the stream's clock lasts, or 0 if it has none."""
    return float(stream.time_base or 0)


def _read(path: Path, container: InputContainer, stream: VideoStream) -> Packets:
    tick = tick_of(stream)
    is_avi = _is_avi(container)
    starts = array("d")  # a quarter of a list's memory
    count = 0
    size = 0
    duration = 0.0
    end = 0.0
    for packet in container.demux(stream):
        if packet.size == 0:
            continue
        if packet.is_corrupt:
            raise VideoError(f"{path} is cut short or damaged at frame {count}")
        count += 1
        size += packet.size
        check_length(path, count)
        ticks = packet.dts if is_avi else packet.pts  # AVI stores no presentation times
        if ticks is None or packet.is_discard:
            continue
        start = ticks * tick
        starts.append(start)
        duration = (packet.duration or 0) * tick
        end = max(end, start + duration)
    return Packets(count, size / max(count, 1), np.diff(np.sort(starts)), duration, end)


def _declared_seconds(container: InputContainer, stream: VideoStream) -> float:
    """How long the header of an AVI, Matroska or WebM file says that the stream lasts, or 0."""
    if _is_avi(container):
        return declared_frames(stream) * tick_of(stream)  # its header counts clock ticks, with or without a frame
    tagged = _tagged_seconds(stream)
    if tagged:
        return tagged
    is_alone = len(container.streams) == 1  # the container's duration would count audio too
    if is_alone and container.format.name.startswith("matroska"):
        return (container.duration or 0) / av.time_base
    return 0.0


def _tagged_seconds(stream: VideoStream) -> float:
    tag = _DURATION_TAG.fullmatch(stream.metadata.get("DURATION", ""))
    if tag is None:
        return 0.0
    return 3600 * int(tag["hours"]) + 60 * int(tag["minutes"]) + float(tag["seconds"])


def _is_avi(container: InputContainer) -> bool:
    return container.format.name == "avi"
