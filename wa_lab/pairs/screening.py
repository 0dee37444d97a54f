"""The checks of a pair's videos: they are two files, the higher moves, and both start from the input image."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from wa_lab.errors import WaLabError
from wa_lab.pairs.contenders import Contender
from wa_lab.pairs.manifest import PairObjection, Role
from wa_lab.pairs.matchups import Matchup
from wa_lab.pairs.recognition import scored_video
from wa_lab.video.match import MIN_INLIERS, first_frame_inliers
from wa_lab.video.source import exists

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".PNG", ".JPG", ".JPEG", ".WEBP")


class Screening:
    """The checks of one search. Each first frame is matched only once.

    Args:
        min_motion: The pixels a frame that the higher side must move. 0 turns that check off.
        inputs: A folder of input images, named by case.
    """

    def __init__(self, min_motion: float, inputs: Path | None) -> None:
        self.min_motion = min_motion
        self.inputs = inputs
        self._images: dict[str, Path | None] = {}
        self._inliers: dict[int, int | None] = {}

    def objections(self, matchup: Matchup) -> Iterator[PairObjection]:
        """What speaks against a pair. The cheap checks come first, so that a caller can stop before the others."""
        high, low = matchup
        if high.path is not None and high.path == low.path:
            yield PairObjection(kind="same_file")
        if high.magnitude is not None and high.magnitude < self.min_motion:
            yield PairObjection(kind="still", side="high", value=high.magnitude, limit=self.min_motion)
        yield from self._objections_to_start(high, "high")
        yield from self._objections_to_start(low, "low")

    def image(self, video: Contender) -> Path | None:
        """The input image: ``<case>.png`` or the like in ``inputs``, else the file that the run names, there or not."""
        if video.case not in self._images:
            self._images[video.case] = self._find_in_inputs(video)
        named = Path(video.image) if video.image else None
        return self._images[video.case] or named

    def present_image(self, video: Contender) -> Path | None:
        """The input image, if it is there."""
        image = self.image(video)
        return image if image and os.path.isfile(image) else None

    def can_check(self, video: Contender) -> bool:
        """Whether both the video and its input image are there."""
        return video.path is not None and self.present_image(video) is not None and exists(video.path)

    def inliers(self, video: Contender) -> int | None:
        """How well a video's first frame matches its input image; None without either. Raises if one is unreadable."""
        if video.row not in self._inliers:
            self._inliers[video.row] = self._count_inliers(video)
        return self._inliers[video.row]

    def _count_inliers(self, video: Contender) -> int | None:
        image = self.present_image(video)
        if image is None:
            return None
        file = scored_video(video.path, video.sha256)
        if file is None:
            return None
        return first_frame_inliers(image, file)

    def _objections_to_start(self, video: Contender, side: Role) -> list[PairObjection]:
        try:
            inliers = self.inliers(video)
        except WaLabError as error:
            return [PairObjection(kind="unreadable", side=side, detail=_without_path(str(error), str(video.path)))]
        if inliers is not None and inliers < MIN_INLIERS:
            return [PairObjection(kind="other_start", side=side, value=inliers, limit=MIN_INLIERS)]
        return []

    def _find_in_inputs(self, video: Contender) -> Path | None:
        if self.inputs is None:
            return None
        names = [video.case, unicodedata.normalize("NFD", video.case)]  # macOS stores accents apart from their letters
        if video.sample_id:
            names.append(video.sample_id)
        for name in dict.fromkeys(names):
            for suffix in _IMAGE_SUFFIXES:
                file = self.inputs / f"{name}{suffix}"
                if os.path.isfile(file):
                    return file
        return None


def _without_path(message: str, path: str) -> str:
    """An error's ``message`` without the video's ``path`` and folder, which would give the model's name away."""
    folder = os.path.dirname(path) + os.sep
    return message.replace(path, "its video").replace(folder, "")
