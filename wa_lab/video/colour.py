"""The colour tags of a decoded frame, which FFmpeg gives as the codes of ITU-T H.273."""

from __future__ import annotations

from av.video.frame import VideoFrame

from wa_lab.video.oddity import Oddity

_UNTAGGED = 2
_SHARED = {1: "bt709", 5: "bt470bg", 6: "smpte170m"}  # the three kinds of tag share their commonest codes
_MATRICES = _SHARED | {0: "rgb", 9: "bt2020", 10: "bt2020c"}
_PRIMARIES = _SHARED | {9: "bt2020", 11: "dci-p3", 12: "display-p3"}
_TRANSFERS = _SHARED | {8: "linear", 13: "srgb", 14: "bt2020-10", 15: "bt2020-12", 16: "pq", 18: "hlg"}
_RANGES = {1: "limited", 2: "full"}


def colour_tags(frame: VideoFrame) -> str | None:
    """The tags as text, such as ``matrix bt709, range limited``, or None if there are none."""
    tags = []
    for kind, code, names in (
        ("matrix", frame.colorspace, _MATRICES),
        ("primaries", frame.color_primaries, _PRIMARIES),
        ("transfer", frame.color_trc, _TRANSFERS),
    ):
        if code != _UNTAGGED:
            tags.append(f"{kind} {names.get(code, code)}")
    colour_range = _RANGES.get(frame.color_range)
    if colour_range == "full" or (colour_range and tags):  # limited is the default, so alone it says nothing
        tags.append(f"range {colour_range}")
    return ", ".join(tags) or None


def wide_colour(frame: VideoFrame) -> Oddity | None:
    """An oddity if the frame has HDR, BT.2020 or P3 colour, which decoding does not convert."""
    matrix = _MATRICES.get(frame.colorspace)
    primaries = _PRIMARIES.get(frame.color_primaries)
    transfer = _TRANSFERS.get(frame.color_trc)
    kinds = []
    if transfer in ("pq", "hlg"):
        kinds.append("HDR")
    if primaries == "bt2020" or matrix in ("bt2020", "bt2020c"):
        kinds.append("BT.2020")
    if primaries in ("dci-p3", "display-p3"):
        kinds.append("P3")
    return Oddity.of("wide_colour", colour=" ".join(kinds)) if kinds else None
