"""The benchmark's rule for which pairs of scores make its shortlist, and in which order.

Scores run from 0 to 1. The quantiles are of all models' scores in a suite; without them, pairs rank by their gap.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from wa_lab.pairs.manifest import PairObjection

#: The least gap, as a share of the spread.
MIN_GAP = 0.45
_PENALTY = 0.35
PERCENTILES = (10, 20, 35, 65, 80, 90)

Quantiles = dict[str, float]


def quantiles_of(scores: pd.Series) -> Quantiles:
    """The quantiles that the rule reads, from ``q10`` to ``q90``."""
    return {f"q{percent}": float(np.percentile(scores, percent)) for percent in PERCENTILES}


def failed_gates(high: float, low: float, quantiles: Quantiles | None) -> list[PairObjection]:
    """The gates that keep a pair of scores off the shortlist. Without quantiles, any gap will do."""
    if quantiles is None:
        return [] if high > low else [PairObjection(kind="equal_scores")]
    failed = []
    if high < quantiles["q65"]:
        failed.append(PairObjection(kind="high_too_low", side="high", value=high, limit=quantiles["q65"]))
    if low > quantiles["q35"]:
        failed.append(PairObjection(kind="low_too_high", side="low", value=low, limit=quantiles["q35"]))
    least_gap = MIN_GAP * _spread(quantiles)
    if high - low < least_gap:
        failed.append(PairObjection(kind="narrow_gap", value=high - low, limit=least_gap))
    return failed


def rank_score(high: float, low: float, quantiles: Quantiles) -> float:
    """The merit of a pair: a wide gap between typical scores, with a penalty for each score stuck at 0 or 1."""
    atypical = abs(high - quantiles["q80"]) + abs(low - quantiles["q20"])
    merit = (high - low - _PENALTY * atypical) / _spread(quantiles)
    if high >= 0.9999:
        merit -= _PENALTY
    if low <= 0.0001:
        merit -= _PENALTY
    return merit


def best_first(high: float, low: float, quantiles: Quantiles | None) -> tuple[float, float]:
    """A sort key that puts the best rank score first, and then the widest gap."""
    gap = high - low
    merit = rank_score(high, low, quantiles) if quantiles else gap
    return -merit, -gap


def _spread(quantiles: Quantiles) -> float:
    return max(quantiles["q90"] - quantiles["q10"], 1e-6)
