"""Finding the cases in which two models differ most, by the benchmark's rule."""

from __future__ import annotations

import hashlib
import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wa_lab.analysis.pair_manifest import Pair, Refusal, Side, Verification
from wa_lab.errors import WaLabError
from wa_lab.formats.worldatlas import NAMES
from wa_lab.runs.run import Run
from wa_lab.table import LABELS
from wa_lab.video.decode import video_hash
from wa_lab.video.match import MIN_INLIERS, first_frame_inliers

SHORTLIST_LENGTH = 12
_NEAR_MISSES = 5
#: Later refusals give their first reason only: checking a first frame means encoding the video.
_FULLY_EXPLAINED = 20
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")

Quantiles = dict[str, float]
Row = Any  # of run.videos, as a named tuple, with its ``score``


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


@dataclass
class Search:
    """One search among ``videos``, which hold one protocol and a ``score`` column."""

    run: Run
    videos: pd.DataFrame
    metric: str
    shortlist: bool
    min_motion: float  # 0 turns the screen off
    inputs: Path | None
    refused: list[Refusal] = field(default_factory=list)
    near_misses: list[Refusal] = field(default_factory=list)
    _inliers: dict[tuple[str, str], int | None] = field(default_factory=dict)

    def candidates(self) -> list[Pair]:
        return [pair for _, videos in self.videos.groupby("suite", dropna=False) for pair in self._in_suite(videos)]

    def rebuild(self, old: Pair) -> Pair | None:
        """An earlier pair with today's scores, if both videos are among those searched."""
        rows = self.videos[
            (self.videos.case == old.sample_id) & self.videos.model.isin([old.high.model, old.low.model])
        ]
        if len(rows) != 2:
            return None
        high, low = rows.sort_values("score", ascending=False).itertuples()
        return self._pair(high, low)

    def _in_suite(self, videos: pd.DataFrame) -> list[Pair]:
        """Take the best pair of any case; when it is refused, that case's next pair joins the queue."""
        q = distribution(videos.score) if self.shortlist else None
        by_case = videos.groupby("case")
        extremes = by_case.score.agg(["max", "min", "size"]).query("size > 1")

        def order(high: float, low: float) -> tuple[float, float]:
            return -(rank_score(high, low, q) if q else high - low), low - high

        ranked = sorted((order(high, low), case, high, low) for case, high, low, _ in extremes.itertuples())
        misses = [(case, gates) for _, case, high, low in ranked if (gates := failed_gates(high, low, q))]
        for case, gates in misses[:_NEAR_MISSES]:
            self.near_misses.append(self._refusal(*_pairs(by_case.get_group(case))[0], "; ".join(gates)))

        queue = [(key, case) for key, case, high, low in ranked if not failed_gates(high, low, q)]
        remaining: dict[str, list[tuple[Row, Row]]] = {}
        found: list[Pair] = []
        while queue and len(found) < SHORTLIST_LENGTH:
            _, case = heapq.heappop(queue)
            alternate = case in remaining
            if not alternate:
                pairs = _pairs(by_case.get_group(case))
                remaining[case] = [(high, low) for high, low in pairs if not failed_gates(high.score, low.score, q)]
            high, low = remaining[case].pop(0)
            most = None if len(self.refused) < _FULLY_EXPLAINED else 1
            if objections := list(islice(self._objections(high, low), most)):
                self.refused.append(self._refusal(high, low, "; ".join(reason for reason, _, _ in objections)))
                closed = [(place, model) for _, places, model in objections for place in places]
                remaining[case] = [pair for pair in remaining[case] if all(pair[i].model != m for i, m in closed)]
                if remaining[case]:
                    heapq.heappush(queue, (order(*(row.score for row in remaining[case][0])), case))
            else:
                ranking = {"rank_score": round(rank_score(high.score, low.score, q), 8), "distribution": q} if q else {}
                found.append(self._pair(high, low, alternate=alternate, **ranking))
        found.sort(key=lambda pair: (order(pair.high.normalized, pair.low.normalized), pair.sample_id))
        return [pair.model_copy(update={"selection_rank": rank}) for rank, pair in enumerate(found, start=1)]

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
                cause = str(error).replace(str(row.path), "its video")
                yield f"the {name} side cannot be checked: {cause}", (0, 1), row.model
            else:
                if inliers is not None and inliers < MIN_INLIERS:
                    count = f"{inliers} inliers, under {MIN_INLIERS}"
                    yield f"the {name} side does not start from the input image: {count}", (0, 1), row.model

    def _first_frame_inliers(self, row: Row) -> int | None:
        if (key := (row.model, row.case)) not in self._inliers:
            image = self._image(row)
            video = Side(normalized=0, prediction_path=_known(row.path), prediction_sha256=_known(row.sha256)).video()
            self._inliers[key] = first_frame_inliers(image, video) if image and image.is_file() and video else None
        return self._inliers[key]

    def _image(self, row: Row) -> Path | None:
        """``<case>.png`` or the like in the inputs folder, else the image that the manifest or report names."""
        named = Path(row.image) if pd.notna(row.image) else None
        if self.inputs is None:
            return named
        endings = (*_IMAGE_SUFFIXES, *(suffix.upper() for suffix in _IMAGE_SUFFIXES))
        files = (self.inputs / f"{name}{ending}" for name in (row.case, row.sample_id) for ending in endings)
        return next((file for file in files if file.is_file()), named)

    def _refusal(self, high: Row, low: Row, reason: str) -> Refusal:
        case = {"metric": NAMES[self.metric][0], "suite": _known(high.suite), "case": high.case}
        return Refusal(**case, high=high.model, low=low.model, gap=high.score - low.score, reason=reason)

    def _pair(self, high: Row, low: Row, **selection: Any) -> Pair:
        image, prompt = self._image(high), _known(high.prompt)
        case: dict[str, Any] = {name: _known(getattr(high, name)) for name in ("suite", *LABELS)}
        case |= {"metric": NAMES[self.metric][0], "sample_id": high.case, "source_path": image and str(image)}
        verification = Verification(
            high_inliers=self._first_frame_inliers(high),
            low_inliers=self._first_frame_inliers(low),
            source_sha256=video_hash(image) if image and image.is_file() else None,
            prompt_sha256=prompt and hashlib.sha256(prompt.encode()).hexdigest(),
        )
        return Pair(
            **case,
            **selection,
            prompt=prompt,
            prompt_source=_known(high.prompt_source),
            gap=round(high.score - low.score, 8),
            high=self._side(high, case),
            low=self._side(low, case),
            input_verification=verification,
            selection_source="proposed",
            review_status="proposed",
            motion_screen="off"
            if not self.min_motion
            else "passed"
            if high.magnitude >= self.min_motion
            else "unscreened",
        )

    def _side(self, row: Row, case: dict[str, Any]) -> Side:
        status, protocol, source = (getattr(row, f"{self.metric}_{fact}") for fact in ("status", "protocol", "source"))
        components = {"mse": row.mse_wrapped if status == "legacy" else row.mse, "ssim": row.ssim, "lpips": row.lpips}
        curve = self.run.frames_of(row.model, row.case).set_index("frame")["aepe" if self.metric == "aepe" else "mse"]
        own = self.videos[self.videos.model == row.model]
        return Side(
            **case,
            model=row.model,
            normalized=row.score,
            raw=row.aepe if self.metric == "aepe" else {name: _known(value) for name, value in components.items()},
            details={"frame_count": _known(row.frame_count) and int(row.frame_count), "protocol": protocol},
            backend=NAMES[self.metric][1] if protocol.startswith("official/") else protocol.split("/")[0],
            prediction_path=_known(row.path),
            report_dir=source,
            model_aggregate_score=own.score[own.suite.fillna("") == (_known(row.suite) or "")].mean(),
            status=status,
            provisional=self.metric == "smoothness" and row.provisional,
            magnitude=_known(row.magnitude),
            prediction_sha256=_known(row.sha256),
            per_frame=curve.dropna().to_dict(),
        )


def _pairs(videos: pd.DataFrame) -> list[tuple[Row, Row]]:
    """Every (higher, lower) pair of one case's videos, the widest gap first."""
    rows = videos.sort_values(["score", "model"], ascending=[False, True]).itertuples()
    return sorted(combinations(rows, 2), key=lambda pair: pair[1].score - pair[0].score)


def _known(value: Any) -> Any:
    return None if pd.isna(value) else value
