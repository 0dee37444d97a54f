"""The search of a run: the shortlist's pairs, checked against their videos and written up as the manifest has them."""

import hashlib
import os
import unicodedata
from contextlib import suppress
from functools import cache
from itertools import product, starmap
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from wa_lab.analysis.audit import contrasts, flags
from wa_lab.errors import WaLabError
from wa_lab.metrics import METRICS
from wa_lab.names import KEY
from wa_lab.pairs.copies import present_hash, scored_file
from wa_lab.pairs.manifest import (
    THEIRS,
    Found,
    Manifest,
    Pair,
    Refusal,
    Side,
    checked_video,
    input_check,
    objection,
)
from wa_lab.pairs.shortlist import CASE, GATES, QUANTILES, comparable, contenders, rated, widest
from wa_lab.protocol import BENCHMARK_BACKEND, Protocol
from wa_lab.runs.run import Run
from wa_lab.video.match import MIN_INLIERS, first_frame_inliers
from wa_lab.video.source import exists
from wa_lab.worldatlas.spec import NAMES

SHORTLIST_LENGTH = 12
_NEAR_MISSES = 5
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".PNG", ".JPG", ".JPEG", ".WEBP")
#: The wording of each kind of objection, over its fields and those of its pair.
_REASONS = GATES | {
    "same_file": "both sides are the same file",
    "still": "the higher side barely moves: {value:.2f} px a frame, under {limit:g}",
    "other_start": "the {side}er side does not start from the input image: {value} inliers, under {limit}",
    "unreadable": "the {side}er side cannot be checked, since its video or the input image cannot be read",
}


class Search:
    """The search of ``run`` in one ``metric``, under the ``options`` of ``wa.gap_pairs``.

    It fills ``manifest``, whose earlier input checks serve where the files are gone.
    """

    def __init__(self, run: Run, metric: str, options: dict[str, Any], manifest: Manifest) -> None:
        self._run = run
        self._metric = METRICS[metric]
        self._name = THEIRS.get(metric, metric)
        self._gated = options["shortlist"] and len(options["models"]) != 2
        self._min_motion = float(options["min_motion"]) if metric != "aepe" or options["screen_aepe"] else 0
        self._checks = {checked_video(check): check for check in manifest.input_checks}
        self._check = cache(self._check_start)
        self._refused = manifest.rejected

        videos = self._videos = contenders(run.videos, metric)
        videos["source_path"] = _images(videos, options["inputs"])

        searched = run.videos[run.videos.model.isin(options["models"] or run.models)]
        shown = self._shown = comparable(videos, searched, metric)
        scores = shown.groupby("section").normalized
        self._quantiles = pd.DataFrame({name: scores.quantile(share) for name, share in QUANTILES.items()})
        rivals = shown[shown.duplicated(CASE, keep=False)]
        #: Each case's widest pair, with how the shortlist's rule rates it.
        self.gaps = self._rated(rivals, rivals)

        self._found = manifest.searches[self._name] = Found(options, run.loaded_models)
        for _, of_section in rivals.groupby("section"):
            self._found.candidates += self._described(self._shortlist(of_section))
        for miss in self.gaps[~self.gaps.passes].groupby("section").head(_NEAR_MISSES).itertuples():
            gates = [objection(gate) for gate in GATES if getattr(miss, gate)]
            self._found.near_misses.append(self._refusal(miss, gates))
        self.settle(manifest)

    def settle(self, manifest: Manifest) -> None:
        """Mark each decision whose videos the run lacks, and make each other accepted pair a candidate.

        Such a pair takes the place of its case's undecided one, if this search could have chosen it.
        """
        pairs = self._found.candidates
        decided = {decision.key for decision in manifest.decisions if decision.in_force}
        for decision in manifest.decisions:
            _, case, ids = decision.key
            of_case = self._videos[self._videos.case == case]
            sides = of_case[of_case.id.isin(ids)].drop_duplicates("id").nlargest(2, "normalized")
            is_here = len(sides) == 2 and sides.protocol.nunique() == 1
            decision.lapsed = not is_here and decision.models <= set(of_case.dropna(subset="prediction_sha256").model)
            decision.elsewhere = not is_here and not decision.lapsed
            if is_here and decision.verdict == "accepted" and all(old.key != decision.key for old in pairs):
                pair = self._write_up(*sides.index)
                if pair.input != "failed" and sides.model.isin(self._shown.model).all():
                    pairs[:] = [old for old in pairs if old.sample_id != case or old.key in decided]
                pairs[:0] = self._described([pair])
        pairs.sort(key=lambda pair: pair.input != "verified")
        manifest.input_checks = list(self._checks.values())

    def _rated(self, highs: pd.DataFrame, lows: pd.DataFrame) -> pd.DataFrame:
        return rated(widest(highs, lows).join(self._quantiles, on="section"), gated=self._gated)

    def _shortlist(self, videos: pd.DataFrame) -> list[Pair]:
        """The best pairs of one suite, one a case. A refused video makes way, and its case's next pair is tried."""
        facts = videos[["case", "id", "source_path", "prediction_path"]].to_numpy()
        highs = lows = videos.assign(checkable=list(starmap(self._can_check, facts)))
        while True:
            # A pair that can be checked comes before any that cannot.
            pairs = pd.concat([self._rated(highs[highs.checkable], lows[lows.checkable]), self._rated(highs, lows)])
            passed, not_high, not_low = self._first_to_pass(pairs[pairs.passes].drop_duplicates("case"))
            if not not_high:
                return [self._ranked(row, rank) for rank, row in enumerate(passed, start=1)]
            highs = highs[~highs.row.isin(not_high)]
            lows = lows[~lows.row.isin(not_low)]

    def _first_to_pass(self, pairs: pd.DataFrame) -> tuple[list[Any], list[int], list[int]]:
        """The first ``pairs`` that pass the checks, and the videos that cannot be the higher and the lower side."""
        passed = []
        not_high = []
        not_low = []
        for row in pairs.itertuples():
            objections = self._objections(row)
            if objections:
                self._refused.append(self._refusal(row, objections))
            else:
                passed.append(row)
            for each in objections:
                video = row.row if each["side"] == "high" else row.row_low
                not_high.append(video)
                if each["kind"] != "still":  # only the higher side has to move
                    not_low.append(video)
            if len(passed) == SHORTLIST_LENGTH:
                break
        return passed, not_high, not_low

    def _objections(self, row: Any) -> list[dict]:
        """What speaks against a pair. First frames come last, since checking one means encoding its video."""
        if row.prediction_path == row.prediction_path_low:
            return [objection("same_file")]
        if row.magnitude < self._min_motion:
            return [objection("still", "high", row.magnitude, self._min_motion)]
        objections = []
        for side, check in (("high", self._check(row.row)), ("low", self._check(row.row_low))):
            inliers = check.get("inliers", MIN_INLIERS)
            if inliers is None:
                objections.append(objection("unreadable", side, detail=check["error"]))
            elif inliers < MIN_INLIERS:
                objections.append(objection("other_start", side, inliers, MIN_INLIERS))
        return objections

    def _refusal(self, row: Any, objections: list[dict]) -> Refusal:
        reason = "; ".join(_REASONS[each["kind"]].format_map(row._asdict() | each) for each in objections)
        suite = None if pd.isna(row.suite) else row.suite
        return Refusal(self._name, suite, row.case, row.model, row.model_low, row.gap, reason, objections)

    def _can_check(self, case: str, video: str, *files: Any) -> bool:
        return (case, video) in self._checks or all(isinstance(file, str) and exists(file) for file in files)

    def _check_start(self, row: int) -> dict:
        """A video's input check: today's, or else a stored one that was not against another image. It may be empty."""
        video = self._record(row)
        key = video["case"], video["id"]
        image = video["source_path"]
        image_hash = present_hash(image)
        if image_hash and scored_file(video["prediction_path"], video["prediction_sha256"]):
            check = self._checks[key] = input_check(msgspec.convert(video, Side), image_hash)
            try:
                check["inliers"] = first_frame_inliers(image, video["prediction_path"])
            except WaLabError as error:
                check["error"] = str(error)
        check = self._checks.get(key, {})
        images = {image_hash, check.get("image_sha256")} - {None}
        return check if len(images) < 2 else {}

    def _record(self, row: int) -> dict[str, Any]:
        """A video's columns, under the manifest's names, with None for what is missing."""
        video: Any = self._videos.loc[row]
        return video.where(video.notna(), None).to_dict() | {"metric": self._name, "sample_id": video.case}

    def _ranked(self, row: Any, rank: int) -> Pair:
        pair = self._write_up(row.row, row.row_low)
        pair.selection_rank = rank
        if self._gated:
            pair.rank_score = round(row.rank_score, 8)
            pair.distribution = self._quantiles.loc[row.section].to_dict()
        return pair

    def _write_up(self, high_row: int, low_row: int) -> Pair:
        """The record of two videos, as a proposal that has no rank yet."""
        high = self._side(high_row)
        low = self._side(low_row)
        gap = round(high.normalized - low.normalized, 8)
        pair = msgspec.convert(self._record(high_row) | {"gap": gap, "high": high, "low": low}, Pair)
        pair.selection_source = pair.review_status = "proposed"
        pair.input_verification = {
            "method": "SIFT first-frame matching with RANSAC homography",
            "minimum_required_inliers": MIN_INLIERS,
            "high_inliers": self._check(high_row).get("inliers"),
            "low_inliers": self._check(low_row).get("inliers"),
            "source_sha256": present_hash(pair.source_path) or self._check(high_row).get("image_sha256"),
            "published_input_sha256": None,
            "prompt_sha256": pair.prompt and hashlib.sha256(pair.prompt.encode()).hexdigest(),
        }
        if not self._min_motion:
            pair.motion_screen = "off"
        elif (high.magnitude or 0) >= self._min_motion:
            pair.motion_screen = "passed"
        scores = self._shown.normalized[self._shown.case == pair.sample_id]
        pair.alternate = (high.normalized, low.normalized) != (scores.max(), scores.min())
        return pair

    def _side(self, row: int) -> Side:
        record = self._record(row)
        side = msgspec.convert(record, Side)
        first, *others = components = self._metric.components
        side.raw = {name: record[name] for name in components} if others else record[first]
        count = record["frame_count"]
        side.details = {"frame_count": count and int(count), "protocol": record["protocol"]}
        side.backend = Protocol.parse(record["protocol"]).backend
        if side.backend == BENCHMARK_BACKEND and self._metric.name in NAMES:  # which it calls after its network
            side.backend = NAMES[self._metric.name].backend
        side.flags = flags(self._run.videos.loc[row])
        return side

    def _described(self, pairs: list[Pair]) -> list[Pair]:
        """``pairs`` with the audit's contrasts and their per-frame values, which are quicker to read all at once."""
        if not pairs:
            return pairs
        part = self._run.select(cases=[pair.sample_id for pair in pairs])
        for pair in pairs:
            pair.contrasts = contrasts(part, pair.high.model, pair.low.model, [pair.sample_id])
        sides = {(side.model, side.sample_id, side.sample): side for pair in pairs for side in pair.sides.values()}
        with suppress(WaLabError):  # the run's folder may have changed during a review
            frames = part.frames.astype({"frame": str}).set_index("frame")
            for video, values in frames.groupby(KEY)[self._metric.components[0]]:
                if video in sides:
                    sides[video].per_frame = values.dropna().to_dict()
        return pairs


def _images(videos: pd.DataFrame, inputs: str | None) -> pd.Series:
    """Each case's input image: ``<case>.png`` or the like in ``inputs``, else the file that the run names."""

    @cache
    def in_inputs(name: str) -> str | None:
        spellings = name, unicodedata.normalize("NFD", name)  # macOS stores accents apart from their letters
        files = (str(Path(inputs or "", stem + suffix)) for stem, suffix in product(spellings, _IMAGE_SUFFIXES))
        return next(filter(os.path.isfile, files), None)

    images = videos.image
    if inputs:
        for names in (videos.sample_id, videos.case):
            images = names.map(in_inputs, na_action="ignore").astype("str").fillna(images)
    return images.groupby([videos.section, videos.case]).transform("first")
