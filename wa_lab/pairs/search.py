"""The search of a run: the shortlist's pairs, checked against their videos and written up as the manifest has them."""

import hashlib
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from wa_lab.analysis.audit import contrasts, flags
from wa_lab.errors import WaLabError
from wa_lab.metrics import METRICS
from wa_lab.names import KEY, composed
from wa_lab.pairs.copies import present_hash, scored_file
from wa_lab.pairs.manifest import THEIRS, Found, InputCheck, Manifest, Objection, Pair, Refusal, Side
from wa_lab.pairs.shortlist import CASE, GATES, QUANTILES, comparable, contenders, rated, widest
from wa_lab.protocol import BENCHMARK_BACKEND, Protocol
from wa_lab.runs.run import Run
from wa_lab.video.match import MIN_INLIERS, first_frame_inliers
from wa_lab.video.source import exists
from wa_lab.worldatlas.spec import NAMES

SHORTLIST_LENGTH = 12
_NEAR_MISSES = 5
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
#: The wording of each kind of objection, over ``it`` and the row of its ``pair``.
_REASONS = GATES | {
    "same_file": "both sides are the same file",
    "still": "the higher side barely moves: {it.value:.2f} px a frame, under {it.limit:g}",
    "other_start": "the {it.side}er side does not start from the input image: {it.value} inliers, under {it.limit}",
    "unreadable": "the {it.side}er side cannot be checked, since its video or the input image cannot be read",
}


class Search:
    """The search of ``run`` in one ``metric``, under the ``options`` of ``wa.gap_pairs``.

    It fills ``manifest``, whose earlier input checks serve where the files are gone.
    """

    def __init__(self, run: Run, metric: str, options: dict[str, Any], manifest: Manifest) -> None:
        self._run = run
        self._metric = METRICS[metric]
        self._manifest = manifest
        self._gated = options["shortlist"] and len(options["models"]) != 2
        self._min_motion = options["min_motion"] if metric != "aepe" or options["screen_aepe"] else 0
        self._earlier_checks = {check.key: check for check in manifest.input_checks}
        self._check = cache(self._check_start)

        name = THEIRS.get(metric, metric)
        videos = contenders(run.videos, metric)
        self._videos = videos.assign(metric=name, source_path=_images(videos, options["inputs"]), sample_id=videos.case)
        searched = run.videos[run.videos.model.isin(options["models"] or run.models)]
        shown = self._shown = comparable(self._videos, searched, metric)
        scores = shown.groupby("section").normalized
        self._quantiles = pd.DataFrame({name: scores.quantile(share) for name, share in QUANTILES.items()})
        rivals = shown[shown.duplicated(CASE, keep=False)]
        #: Each case's widest pair, with how the shortlist's rule rates it.
        self.gaps = self._rated(rivals, rivals)

        self._found = manifest.searches[name] = Found(options, run.loaded_models)
        for _, of_section in rivals.groupby("section"):
            for rank, row in enumerate(self._shortlist(of_section), start=1):
                pair = self._write_up(row.row, row.row_low)
                pair.selection_rank = rank
                if self._gated:
                    pair.rank_score = round(row.rank_score, 8)
                    pair.distribution = self._quantiles.loc[row.section].to_dict()
                self._found.candidates.append(pair)
        if self._found.candidates:
            self._describe(self._found.candidates)
        for miss in self.gaps[~self.gaps.passes].groupby("section").head(_NEAR_MISSES).itertuples():
            self._found.near_misses.append(_refusal(miss, [Objection(gate) for gate in GATES if getattr(miss, gate)]))
        self.settle()

    def settle(self) -> None:
        """Mark each decision whose videos the run lacks, and make each other accepted pair a candidate.

        Such a pair takes the place of its case's undecided one, if this search could have chosen it.
        """
        pairs = self._found.candidates
        decided = {decision.key for decision in self._manifest.decisions if decision.in_force}
        for decision in self._manifest.decisions:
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
                self._describe([pair])
                pairs.insert(0, pair)
        pairs.sort(key=lambda pair: pair.input != "verified")

    def _rated(self, highs: pd.DataFrame, lows: pd.DataFrame) -> pd.DataFrame:
        return rated(widest(highs, lows).join(self._quantiles, on="section"), gated=self._gated)

    def _shortlist(self, videos: pd.DataFrame) -> list[Any]:
        """The best pairs of one suite, one a case. A refused video makes way, and its case's next pair is tried."""
        not_high: list[int] = []
        not_low: list[int] = []

        def passes(row: Any) -> bool:
            objections = self._objections(row)
            if objections:
                self._manifest.rejected.append(_refusal(row, objections))
            for objection in objections:
                video = row.row if objection.side == "high" else row.row_low
                not_high.append(video)
                if objection.kind != "still":  # only the higher side has to move
                    not_low.append(video)
            return not objections

        can_check = list(map(self._can_check, videos.case, videos.id, videos.source_path, videos.prediction_path))
        videos = videos.assign(checkable=can_check)
        while True:
            refused = len(not_high)
            highs = videos.drop(not_high)
            lows = videos.drop(not_low)
            # A pair that can be checked comes before any that cannot.
            pairs = pd.concat([self._rated(highs[highs.checkable], lows[lows.checkable]), self._rated(highs, lows)])
            best_first = pairs[pairs.passes].drop_duplicates("case").itertuples()
            passed = list(islice(filter(passes, best_first), SHORTLIST_LENGTH))
            if len(not_high) == refused:
                return passed

    def _objections(self, row: Any) -> list[Objection]:
        """What speaks against a pair. First frames come last, since checking one means encoding its video."""
        if row.prediction_path == row.prediction_path_low:
            return [Objection("same_file")]
        if row.magnitude < self._min_motion:
            return [Objection("still", "high", row.magnitude, self._min_motion)]
        objections = []
        for side, check in (("high", self._check(row.row)), ("low", self._check(row.row_low))):
            if check.error:
                objections.append(Objection("unreadable", side, detail=check.error))
            elif check.inliers is not None and check.inliers < MIN_INLIERS:
                objections.append(Objection("other_start", side, check.inliers, MIN_INLIERS))
        return objections

    def _can_check(self, case: str, video: str, *files: Any) -> bool:
        return (case, video) in self._earlier_checks or all(isinstance(file, str) and exists(file) for file in files)

    def _check_start(self, row: int) -> InputCheck:
        """A video's input check: today's, or else a stored one that was not against another image, or an empty one."""
        side = msgspec.convert(self._record(row), Side)
        check = side.input_check(present_hash(side.source_path))
        if not (check.image_sha256 and scored_file(side.prediction_path, side.prediction_sha256)):
            earlier = self._earlier_checks.get(check.key, check)
            return earlier if len({check.image_sha256, earlier.image_sha256} - {None}) < 2 else check
        try:
            check.inliers = first_frame_inliers(str(side.source_path), str(side.prediction_path))
        except WaLabError as error:
            check.error = str(error)
        self._manifest.input_checks.append(check)
        return check

    def _record(self, row: int) -> dict[str, Any]:
        """A video's columns, with None for what is missing."""
        video: Any = self._videos.loc[row]
        return video.where(video.notna(), None).to_dict()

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
            "high_inliers": self._check(high_row).inliers,
            "low_inliers": self._check(low_row).inliers,
            "source_sha256": self._check(high_row).image_sha256,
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

    def _describe(self, pairs: list[Pair]) -> None:
        """Give ``pairs`` the audit's contrasts and their per-frame values, which are quicker to read all at once."""
        part = self._run.select(cases=[pair.sample_id for pair in pairs])
        for pair in pairs:
            pair.contrasts = contrasts(part, pair.high.model, pair.low.model, [pair.sample_id])
        sides = {(side.model, side.sample_id, side.sample): side for pair in pairs for side in pair.sides.values()}
        with suppress(WaLabError):  # the run's folder may have changed during a review
            for video, values in part.frames.set_index("frame").groupby(KEY)[self._metric.components[0]]:
                if video in sides:
                    sides[video].per_frame = values.dropna().rename(str).to_dict()


def _refusal(row: Any, objections: list[Objection]) -> Refusal:
    reason = "; ".join(_REASONS[each.kind].format(it=each, pair=row) for each in objections)
    suite = None if pd.isna(row.suite) else row.suite
    return Refusal(row.metric, suite, row.case, row.model, row.model_low, row.gap, reason, objections)


def _images(videos: pd.DataFrame, inputs: str | None) -> pd.Series:
    """Each case's input image: ``<case>.png`` or the like in ``inputs``, else the file that the run names."""
    images = videos.image
    if inputs:
        files = sorted(file for file in Path(inputs).rglob("*") if file.suffix.lower() in _IMAGE_SUFFIXES)
        by_name = {composed(file.relative_to(inputs).with_suffix("").as_posix()): str(file) for file in files}
        for names in (videos.sample_id, videos.case):
            images = names.map(by_name).astype("str").fillna(images)
    return images.groupby([videos.section, videos.case]).transform("first")
