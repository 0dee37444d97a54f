"""Writing up two videos as the manifest's ``Pair``, with their case, their values and their input check."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.metrics import METRICS
from wa_lab.metrics.backends import BUILT_IN
from wa_lab.pairs.contenders import Contender, Contenders
from wa_lab.pairs.manifest import InputCheck, Pair, Side, manifest_name
from wa_lab.pairs.matchups import Matchup
from wa_lab.pairs.screening import Screening
from wa_lab.protocol import Protocol
from wa_lab.table import LABELS
from wa_lab.worldatlas.spec import NAMES

#: The benchmark rounds a gap and a rank score to this many decimals.
DECIMALS = 8


@dataclass(frozen=True)
class WriteUp:
    """The maker of pairs for a search among ``models``."""

    contenders: Contenders
    screening: Screening
    models: list[str]

    def pair(self, matchup: Matchup) -> Pair:
        """The record of a matchup, as a proposal that has no rank yet."""
        facts = self._facts(matchup.high)
        image = self.screening.image(matchup.high)
        case = {
            "metric": manifest_name(self.contenders.metric),
            "suite": matchup.high.suite,
            "sample_id": matchup.high.case,
            "source_path": str(image) if image else None,
            **{label: facts[label] for label in LABELS},
        }
        return Pair(
            **case,
            prompt=facts["prompt"],
            prompt_source=facts["prompt_source"],
            gap=round(matchup.gap, DECIMALS),
            high=self._side(matchup.high, case),
            low=self._side(matchup.low, case),
            input_verification=self._input_check(matchup, facts["prompt"]),
            selection_source="proposed",
            review_status="proposed",
            motion_screen=self._motion_screen(matchup.high),
            alternate=not self._spans_its_case(matchup),
        )

    def _side(self, video: Contender, case: dict[str, Any]) -> Side:
        metric = self.contenders.metric
        facts = self._facts(video)
        frame_count = None if facts["frame_count"] is None else int(facts["frame_count"])
        return Side(
            **case,
            model=video.model,
            normalized=video.score,
            raw=self.contenders.raw(video),
            details={"frame_count": frame_count, "protocol": video.protocol},
            backend=_backend_name(Protocol.parse(video.protocol), metric),
            prediction_path=video.path,
            report_dir=facts[f"{metric}_source"],
            model_aggregate_score=self.contenders.model_score(video),
            status=facts[f"{metric}_status"],
            provisional=METRICS[metric].has_legacy and facts["provisional"],
            magnitude=video.magnitude,
            prediction_sha256=video.sha256,
            per_frame=self._per_frame(video),
            sample=video.sample,
            samples=video.samples,
            sample_score=video.sample_score,
        )

    def _facts(self, video: Contender) -> dict[str, Any]:
        """A video's row of ``run.videos``, with None for what is missing."""
        row: pd.Series = self.contenders.run.videos.loc[video.row]
        return row.where(row.notna(), None).to_dict()

    def _per_frame(self, video: Contender) -> dict[int, float]:
        """The finite values of the metric's first component, by frame."""
        try:
            frames = self.contenders.run.frames_of(video.model, video.case, video.sample)
        except WaLabError:  # the run's folder may have changed during a review
            return {}
        component = METRICS[self.contenders.metric].components[0]
        values = frames.set_index("frame")[component]
        return values.replace(np.inf, np.nan).dropna().to_dict()

    def _input_check(self, matchup: Matchup, prompt: str | None) -> InputCheck:
        check = InputCheck()
        if prompt:
            check.prompt_sha256 = hashlib.sha256(prompt.encode()).hexdigest()
        check.source_sha256 = self.screening.image_hash(matchup.high)
        if high := self.screening.check(matchup.high):
            check.high_inliers = high.inliers
            check.source_sha256 = check.source_sha256 or high.image_sha256
        if low := self.screening.check(matchup.low):
            check.low_inliers = low.inliers
        return check

    def _motion_screen(self, high: Contender) -> Literal["passed", "unscreened", "off"]:
        if not self.screening.min_motion:
            return "off"
        if high.magnitude is not None and high.magnitude >= self.screening.min_motion:
            return "passed"
        return "unscreened"

    def _spans_its_case(self, matchup: Matchup) -> bool:
        """Whether the two sides have the highest and the lowest score among the searched models."""
        scores = [
            video.score
            for video in self.contenders.of_case(matchup.high.case)
            if video.model in self.models and video.protocol == matchup.high.protocol
        ]
        return bool(scores) and matchup.high.score == max(scores) and matchup.low.score == min(scores)


def _backend_name(protocol: Protocol, metric: str) -> str:
    """The name that a manifest gives a backend. The benchmark calls its own after the metric's network."""
    backend = BUILT_IN.get(protocol.backend)
    if backend and backend.is_benchmarks and metric in NAMES:
        return NAMES[metric].backend
    return protocol.backend
