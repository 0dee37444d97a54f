"""The checks of a pair's videos: they are two files, the higher moves, and both start from the input image."""

from __future__ import annotations

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from wa_lab.errors import WaLabError
from wa_lab.pairs.contenders import Contender
from wa_lab.pairs.manifest import PairObjection, Role, StartCheck
from wa_lab.pairs.matchups import Matchup
from wa_lab.pairs.recognition import Fingerprint, scored_video
from wa_lab.video.match import MIN_INLIERS, first_frame_inliers
from wa_lab.video.source import exists, video_hash

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".PNG", ".JPG", ".JPEG", ".WEBP")


class Screening:
    """The checks of one search. Each first frame is matched only once.

    Args:
        min_motion: The pixels a frame that the higher side must move. 0 turns that check off.
        inputs: A folder of input images, named by case.
        earlier: The checks that reviews have stored, the newest last. They serve where the files are gone.
    """

    def __init__(self, min_motion: float, inputs: Path | None, earlier: Iterable[StartCheck] = ()) -> None:
        self.min_motion = min_motion
        self.inputs = inputs
        #: The checks that this search made itself.
        self.made: list[StartCheck] = []
        self._earlier: dict[str, list[StartCheck]] = defaultdict(list)
        for check in earlier:
            self._earlier[check.case].append(check)
        self._images: dict[str, Path | None] = {}
        self._checks: dict[int, StartCheck | None] = {}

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

    def image_hash(self, video: Contender) -> str | None:
        """The hash of the input image, if it is there and can be read."""
        image = self.present_image(video)
        try:
            return video_hash(image) if image else None
        except WaLabError:
            return None

    def may_check_case(self, video: Contender) -> bool:
        """Whether any video of this one's case may have a check. It is quicker than asking of each."""
        return video.case in self._earlier or self.present_image(video) is not None

    def can_check(self, video: Contender) -> bool:
        """Whether both the video and its input image are there, or were when a review checked them."""
        is_there = video.path is not None and self.present_image(video) is not None and exists(video.path)
        return is_there or self._earlier_check(video) is not None

    def check(self, video: Contender) -> StartCheck | None:
        """How well a video's first frame matches its input image: today, or else when both were last there."""
        if video.row not in self._checks:
            self._checks[video.row] = self._new_check(video) or self._earlier_check(video)
        return self._checks[video.row]

    def _new_check(self, video: Contender) -> StartCheck | None:
        image = self.present_image(video)
        if image is None:
            return None
        file = scored_video(video.path, video.sha256)
        if file is None:
            return None
        check = StartCheck(case=video.case, model=video.model, sample=video.sample, sha256=video.sha256)
        check.image_sha256 = self.image_hash(video)
        try:
            check.inliers = first_frame_inliers(image, file)
        except WaLabError as error:
            check.error = _without_paths(str(error), file, image)
        self.made.append(check)
        return check

    def _earlier_check(self, video: Contender) -> StartCheck | None:
        """The newest stored check of a video, unless that was against another image than today's."""
        today = Fingerprint(video.model, video.sha256, video.sample)
        for check in reversed(self._earlier.get(video.case, [])):
            if check.fingerprint.is_now(today, models=[]):
                images = {check.image_sha256, self.image_hash(video)} - {None}
                return check if len(images) < 2 else None
        return None

    def _objections_to_start(self, video: Contender, side: Role) -> list[PairObjection]:
        check = self.check(video)
        if check is None:
            return []
        if check.inliers is None:
            return [PairObjection(kind="unreadable", side=side, detail=check.error)]
        if check.inliers < MIN_INLIERS:
            return [PairObjection(kind="other_start", side=side, value=check.inliers, limit=MIN_INLIERS)]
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


def _without_paths(message: str, video: Path, image: Path) -> str:
    """An error's ``message`` as a page may show it. The video's folder would also give the model's name away."""
    message = message.replace(str(video), "its video")
    message = message.replace(str(image), "the input image")
    return message.replace(f"{video.parent}{os.sep}", "")
