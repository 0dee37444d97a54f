"""How a video is recognized when a review meets it again, perhaps under another name or in another place."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from wa_lab.errors import VideoError
from wa_lab.video.source import exists, video_hash

#: The values that enter a score: a number, or several by name.
RawValues = float | dict[str, float | None] | None


class Fingerprint(NamedTuple):
    """What a video is recognized by."""

    model: str
    sha256: str | None
    sample: str = ""
    raw: RawValues = None

    def is_now(self, other: Fingerprint, models: Collection[str]) -> bool:
        """Whether this video of an earlier review is the ``other`` one of today.

        The hashes decide where both have one. Otherwise the names do, or the raw values if the model seems to have
        been renamed: only the other's name is among today's ``models``.
        """
        if self.sha256 and other.sha256:
            return self.sha256 == other.sha256
        if self.sample != other.sample:
            return False
        if self.model == other.model:
            return True
        seems_renamed = other.model in models and self.model not in models
        return seems_renamed and self.raw is not None and self.raw == other.raw


def same_videos(old: list[Fingerprint], new: list[Fingerprint], models: Collection[str]) -> bool:
    """Whether two pairs hold the same videos, in either order: other bounds can turn the higher side into the lower."""
    first, second = old
    in_order = first.is_now(new[0], models) and second.is_now(new[1], models)
    swapped = first.is_now(new[1], models) and second.is_now(new[0], models)
    return in_order or swapped


def scored_video(path: str | None, sha256: str | None) -> Path | None:
    """The path of the video that was scored, or None if it is gone, unreadable or changed."""
    if not path or not exists(path):
        return None
    try:
        unchanged = sha256 is None or sha256 == video_hash(path)
    except VideoError:
        return None
    return Path(path) if unchanged else None
