"""Finding the cases in which two models differ most, by the benchmark's rule."""

from __future__ import annotations

import hashlib
import heapq
import os
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.metrics import METRICS, RAW
from wa_lab.names import Key, counted
from wa_lab.pairs.manifest import Decision, Pair, Refusal, Side, Verification, Video, scored_video
from wa_lab.ranking.audit.api import contrasts, flags
from wa_lab.runs.cases import pooled
from wa_lab.runs.run import Run
from wa_lab.table import LABELS, key_of
from wa_lab.video.match import MIN_INLIERS, first_frame_inliers
from wa_lab.video.source import exists, video_hash
from wa_lab.worldatlas.reports import NAMES

SHORTLIST_LENGTH = 12
_NEAR_MISSES = 5
#: Later refusals give their first reason only: checking a first frame means encoding the video.
_FULLY_EXPLAINED = 20
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")

Quantiles = dict[str, float]
Row = Any  # of ``Search.scored``, as a named tuple


def distribution(scores: pd.Series) -> Quantiles:
    return {f"q{percent}": float(np.percentile(scores, percent)) for percent in (10, 20, 35, 65, 80, 90)}


def _spread(q: Quantiles) -> float:
    return max(q["q90"] - q["q10"], 1e-6)


def rank_score(high: float, low: float, q: Quantiles) -> float:
    """Rewards a wide gap between typical scores, and penalizes scores stuck at 0 or 1."""
    atypical = abs(high - q["q80"]) + abs(low - q["q20"])
    return (high - low - 0.35 * atypical) / _spread(q) - 0.35 * (high >= 0.9999) - 0.35 * (low <= 0.0001)


def failed_gates(high: float, low: float, q: Quantiles | None) -> list[str]:
    """Why a pair is not shortlisted. Without quantiles, any gap will do."""
    if q is None:
        return [] if high > low else ["the scores are equal"]
    least = 0.45 * _spread(q)
    gates = {
        f"the higher score {100 * high:.1f} is under the 65th percentile, {100 * q['q65']:.1f}": high < q["q65"],
        f"the lower score {100 * low:.1f} is over the 35th percentile, {100 * q['q35']:.1f}": low > q["q35"],
        f"the gap {100 * (high - low):.1f} is under 0.45 of the spread, {100 * least:.1f}": high - low < least,
    }
    return [gate for gate, failed in gates.items() if failed]


def manifest_name(metric: str) -> str:
    return NAMES[metric][0] if metric in NAMES else metric


@dataclass
class Search:
    """One search of a run, among ``models``."""

    run: Run
    metric: str
    models: list[str]
    shortlist: bool
    min_motion: float  # 0 turns the screen off
    inputs: Path | None
    refused: list[Refusal] = field(default_factory=list)
    near_misses: list[Refusal] = field(default_factory=list)
    _inliers: dict[Key, int | None] = field(default_factory=dict)
    _images: dict[str, Path | None] = field(default_factory=dict)

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The run's scored videos. ``score`` is the mean over a case's samples, and the nearest to it come first."""
        videos = self.run.videos.dropna(subset=f"{self.metric}_score").drop(columns=self.run.labels[len(LABELS) :])
        videos = videos.assign(own_score=videos[f"{self.metric}_score"], protocol=videos[f"{self.metric}_protocol"])
        samples = videos.groupby(["model", "case", "protocol"]).own_score
        videos = videos.assign(score=samples.transform("mean"), samples=samples.transform("size"))
        return videos.iloc[(videos.own_score - videos.score).abs().round(12).argsort(kind="stable")]

    def candidates(self) -> list[Pair]:
        videos = self.scored[self.scored.model.isin(self.models)].drop_duplicates(["model", "case", "protocol"])
        shared = videos[videos.duplicated(["case", "protocol"], keep=False)]
        alike = videos.protocol.isin(shared.protocol[pooled(shared, self.metric, [])])
        if not alike.any():
            warn(f"No case has {self.metric} scores of one protocol from two models.")
        elif left_out := videos.samples[~alike].sum():
            warn(f"Left out {counted(left_out, 'video')} whose {self.metric} was measured under another protocol.")
        return [pair for _, own in videos[alike].groupby("suite", dropna=False) for pair in self._in_suite(own)]

    def rebuild(self, decision: Decision) -> Pair | None:
        """The pair that ``decision`` is about, with today's scores and input check, if the run has both its videos."""
        rows, models = list(self.scored[self.scored.case == decision.subject[1]].itertuples()), self.run.models
        found = []
        for old in decision.videos:
            alike = [row for row in rows if old.is_now(self._known_by(row), models) and row not in found]
            found += sorted(alike, key=lambda row: (row.model, row.sample) != (old.model, old.sample))[:1]
        if len(found) < 2 or found[0].protocol != found[1].protocol:
            return None
        return self._pair(*sorted(found, key=lambda row: -row.score))

    def replaced(self, decision: Decision) -> bool:
        """Whether the run has another video under the name of one that ``decision`` is about."""
        rows = self.run.videos[self.run.videos.case == decision.subject[1]].dropna(subset="sha256")
        lost = [old for old in decision.videos if old.sha256 and old.sha256 not in set(rows.sha256)]
        return any(((rows.model == old.model) & (rows["sample"] == old.sample)).any() for old in lost)

    def audit(self, pair: Pair) -> None:
        """Put the audit's findings on a pair of this run. It takes a moment, so only pairs that are shown get them."""
        own = self.scored[self.scored.case == pair.sample_id]
        rows = [own[(own.model == side.model) & (own["sample"] == side.sample)] for side in (pair.high, pair.low)]
        if all(map(len, rows)):
            for side, row in zip((pair.high, pair.low), rows, strict=True):
                side.flags = flags(row.iloc[0]) or side.flags  # a table may lack the facts that an earlier run had
            pair.contrasts = contrasts(self.run, pair.high.model, pair.low.model, [pair.sample_id]) or pair.contrasts

    def _in_suite(self, videos: pd.DataFrame) -> list[Pair]:
        """Take the best pair of any case; when it is refused, that case's next pair joins the queue.

        Pairs whose input can be checked come before all others.
        """
        q = distribution(videos.score) if self.shortlist else None
        by_case = videos.groupby("case")
        extremes = by_case.score.agg(["max", "min", "size"]).query("size > 1")

        def order(high: float, low: float) -> tuple[float, float]:
            return -(rank_score(high, low, q) if q else high - low), low - high

        def unchecked(pair: tuple[Row, Row]) -> bool:
            return not all(row.Index in checkable.index for row in pair)

        ranked = sorted((order(high, low), case, high, low) for case, high, low, _ in extremes.itertuples())
        misses = [(case, gates) for _, case, high, low in ranked if (gates := failed_gates(high, low, q))]
        for case, gates in misses[:_NEAR_MISSES]:
            self.near_misses.append(self._refusal(*_pairs(by_case.get_group(case))[0], "; ".join(gates)))

        passing = {case: key for key, case, high, low in ranked if not failed_gates(high, low, q)}
        checkable = self._checkable(videos[videos.case.isin(passing)])
        hopeful = set(checkable[checkable.duplicated()])
        queue = sorted((case not in hopeful, key, case) for case, key in passing.items())
        remaining: dict[str, list[tuple[Row, Row]]] = {}
        found: list[Pair] = []
        while queue and len(found) < SHORTLIST_LENGTH:
            *_, case = heapq.heappop(queue)
            if case not in remaining:  # its place was a guess from its extremes
                pairs = _pairs(by_case.get_group(case))
                remaining[case] = sorted(
                    (p for p in pairs if not failed_gates(p[0].score, p[1].score, q)), key=unchecked
                )
            else:
                high, low = remaining[case].pop(0)
                most = None if len(self.refused) < _FULLY_EXPLAINED else 1
                if not (objections := list(islice(self._objections(high, low), most))):
                    rank = round(rank_score(high.score, low.score, q), 8) if q else None
                    found.append(self._pair(high, low, rank_score=rank, distribution=q))
                    continue
                self.refused.append(self._refusal(high, low, "; ".join(reason for reason, _, _ in objections)))
                closed = [(place, model) for _, places, model in objections for place in places]
                remaining[case] = [pair for pair in remaining[case] if all(pair[i].model != m for i, m in closed)]
            for pair in remaining[case][:1]:
                heapq.heappush(queue, (unchecked(pair), order(pair[0].score, pair[1].score), case))
        found.sort(
            key=lambda p: (not p.input_verification.verified, order(p.high.normalized, p.low.normalized), p.subject)
        )
        return [pair.model_copy(update={"selection_rank": rank}) for rank, pair in enumerate(found, start=1)]

    def _checkable(self, videos: pd.DataFrame) -> pd.Series:
        """The case of each video that is there with its input image."""
        rows = videos[["case", "sample_id", "image", "path"]].dropna(subset="path").itertuples()
        present = [
            row.Index for row in rows if (image := self._image(row)) and os.path.isfile(image) and exists(row.path)
        ]
        return videos.case[present]

    def _objections(self, high: Row, low: Row) -> Iterator[tuple[str, tuple[int, ...], str]]:
        """Each is a reason, the places in a pair that it closes (0 higher, 1 lower), and to which model.

        Cheap checks come first.
        """
        if high.path == low.path and pd.notna(high.path):
            yield "both sides are the same file", (), high.model
        if high.magnitude < self.min_motion:
            motion = f"{high.magnitude:.2f} px a frame, under {self.min_motion:g}"
            yield f"the higher side barely moves: {motion}", (0,), high.model
        for name, row in (("higher", high), ("lower", low)):
            try:
                inliers = self._first_frame_inliers(row)
            except WaLabError as error:
                cause = str(error).replace(row.path, "its video").replace(os.path.dirname(row.path) + os.sep, "")
                yield f"the {name} side cannot be checked: {cause}", (0, 1), row.model
            else:
                if inliers is not None and inliers < MIN_INLIERS:
                    count = f"{inliers} inliers, under {MIN_INLIERS}"
                    yield f"the {name} side does not start from the input image: {count}", (0, 1), row.model

    def _first_frame_inliers(self, row: Row) -> int | None:
        if (key := key_of(row)) not in self._inliers:
            image = self._image(row)
            video = image and os.path.isfile(image) and scored_video(_known(row.path), _known(row.sha256))
            self._inliers[key] = first_frame_inliers(image, video) if image and video else None
        return self._inliers[key]

    def _image(self, row: Row) -> Path | None:
        """``<case>.png`` or the like in the inputs folder, else the image that the manifest or report names."""
        if self.inputs and row.case not in self._images:
            names = dict.fromkeys([row.case, unicodedata.normalize("NFD", row.case), row.sample_id])
            endings = (*_IMAGE_SUFFIXES, *(suffix.upper() for suffix in _IMAGE_SUFFIXES))
            files = (self.inputs / f"{name}{ending}" for name in names if _known(name) for ending in endings)
            self._images[row.case] = next(filter(os.path.isfile, files), None)
        return self._images.get(row.case) or (Path(row.image) if pd.notna(row.image) else None)

    def _refusal(self, high: Row, low: Row, reason: str) -> Refusal:
        case = {"metric": manifest_name(self.metric), "suite": _known(high.suite), "case": high.case}
        return Refusal(**case, high=high.model, low=low.model, gap=high.score - low.score, reason=reason)

    def _pair(self, high: Row, low: Row, **selection: Any) -> Pair:
        image, prompt = self._image(high), _known(high.prompt)
        case: dict[str, Any] = {name: _known(getattr(high, name)) for name in ("suite", *LABELS)}
        case |= {"metric": manifest_name(self.metric), "sample_id": high.case, "source_path": image and str(image)}
        check = Verification(prompt_sha256=prompt and hashlib.sha256(prompt.encode()).hexdigest())
        with suppress(WaLabError):  # what cannot be read stays unverified
            check.source_sha256 = video_hash(image) if image and os.path.isfile(image) else None
            check.high_inliers = self._first_frame_inliers(high)
            check.low_inliers = self._first_frame_inliers(low)
        peers = self.scored.loc[self.scored.case == high.case, ["model", "protocol", "score"]]
        scores = peers.score[peers.model.isin(self.models) & (peers.protocol == high.protocol)]
        return Pair(
            **case,
            **selection,
            prompt=prompt,
            prompt_source=_known(high.prompt_source),
            gap=round(high.score - low.score, 8),
            high=self._side(high, case),
            low=self._side(low, case),
            input_verification=check,
            selection_source="proposed",
            review_status="proposed",
            motion_screen=("passed" if high.magnitude >= self.min_motion else "unscreened")
            if self.min_motion
            else "off",
            alternate=(high.score, low.score) != (scores.max(), scores.min()),
        )

    def _side(self, row: Row, case: dict[str, Any]) -> Side:
        metric, backend, curve = METRICS[self.metric], row.protocol.split("/")[0], {}
        with suppress(WaLabError):  # the run's folder may have changed during a review
            frames = self.run.frames_of(*key_of(row)).set_index("frame")
            curve = frames[metric.components[0]].replace(np.inf, np.nan).dropna().to_dict()
        own = self.scored.loc[self.scored.model == row.model, ["case", "suite", "protocol", "score"]]
        own = own[(own.protocol == row.protocol) & (own.suite.fillna("") == (_known(row.suite) or ""))]
        return Side(
            **case,
            model=row.model,
            normalized=row.score,
            raw=self._raw(row),
            details={"frame_count": _known(row.frame_count) and int(row.frame_count), "protocol": row.protocol},
            backend=NAMES[self.metric][1] if backend == "official" and self.metric in NAMES else backend,
            prediction_path=_known(row.path),
            report_dir=getattr(row, f"{self.metric}_source"),
            model_aggregate_score=own.drop_duplicates("case").score.mean(),
            status=getattr(row, f"{self.metric}_status"),
            provisional=metric.has_legacy and row.provisional,
            magnitude=_known(row.magnitude),
            prediction_sha256=_known(row.sha256),
            per_frame=curve,
            sample=row.sample,
            samples=row.samples,
            sample_score=row.own_score,
        )

    def _raw(self, row: Row) -> Any:
        """The values that enter the score: a number, or several by name."""
        legacy = getattr(row, f"{self.metric}_status") == "legacy"
        names = METRICS[self.metric].components
        values = {name: _known(getattr(row, (legacy and RAW[name].legacy) or name)) for name in names}
        return values if len(names) > 1 else values[names[0]]

    def _known_by(self, row: Row) -> Video:
        return Video(row.model, _known(row.sha256), row.sample, self._raw(row))


def _pairs(videos: pd.DataFrame) -> list[tuple[Row, Row]]:
    """Every (higher, lower) pair of one case's videos, the widest gap first."""
    rows = videos.sort_values(["score", "model"], ascending=[False, True]).itertuples()
    return sorted(combinations(rows, 2), key=lambda pair: pair[1].score - pair[0].score)


def _known(value: Any) -> Any:
    return None if pd.isna(value) else value
