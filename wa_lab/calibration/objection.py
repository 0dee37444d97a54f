"""The record in which calibration's statistics say what is wrong. ``text.objection_in_words`` words it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

#: Why a bound deserves less trust: see ``caveats.py``.
CaveatKind = Literal[
    "estimate", "nothing_clipped", "small_corpus", "one_model", "decisive_models", "left_out", "sizes", "frame_rates"
]
#: Why a bound has no interval: see ``uncertainty.py``.
NoIntervalKind = Literal["extreme_value", "too_few", "rule_raised", "rule_not_finite", "one_sided"]
#: Why rescored videos are no even sample: see ``evenness.py``.
UnevenKind = Literal["models_untouched", "group_share", "few_cases_touched", "chosen_by_error"]


@dataclass(frozen=True)
class Objection:
    """Something that speaks against a bound, an interval or a sample, with the figures that show it."""

    kind: CaveatKind | NoIntervalKind | UnevenKind
    figures: Mapping[str, Any] = field(default_factory=dict)
