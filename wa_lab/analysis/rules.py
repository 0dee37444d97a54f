"""Rules that turn a corpus of raw values into a bound. All four are ours: the benchmark publishes none."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wa_lab.analysis.bootstrap import Floats, Integers, weighted_quantile
from wa_lab.bounds import WRAPPED_MSE_BOUND, Range

RULES = {
    "quantile": "the value that a chosen share of the videos stay within",
    "matched": "the value that clips the same share of the videos as the old bound did",
    "baseline": "the mean error of blending the two neighbouring frames, with no interpolator at all",
    "max": "the worst video's value, so that none is clipped",
}


def needed_column(rule: str, component: str) -> str:
    """The raw value that a rule reads, beyond the component itself."""
    return {("matched", "mse"): "mse_wrapped", ("baseline", "mse"): "mse_blend"}.get((rule, component), component)


@dataclass(frozen=True)
class Corpus:
    """Per-video arrays in ascending order of the component. Each estimate takes a count for every video."""

    values: Floats
    case: Integers
    model: Integers
    blend: Floats
    clipped_before: Floats  # 1 where the old bound clipped the value that it was made for
    higher_is_better: bool

    @classmethod
    def of(cls, videos: pd.DataFrame, component: str, old: Range) -> Corpus:
        videos = videos.sort_values(component, kind="stable")
        before = videos.mse_wrapped > WRAPPED_MSE_BOUND if component == "mse" else old.clips(videos[component])
        case, model = (pd.factorize(videos[column], sort=True)[0] for column in ("case", "model"))
        blend = videos.mse_blend.to_numpy()
        return cls(videos[component].to_numpy(), case, model, blend, np.asarray(before, float), old.higher_is_better)

    @property
    def once_each(self) -> Integers:
        return np.ones(len(self.values), dtype=np.int64)

    def quantile(self, weights: Integers, q: ArrayLike) -> Floats:
        """The value that a share ``q`` of the videos is no worse than."""
        share = np.asarray(q, dtype=float)
        return weighted_quantile(self.values, weights, 1 - share if self.higher_is_better else share)

    def bound(self, weights: Integers, rule: str, q: float) -> float:
        if rule == "baseline":
            return float(np.average(self.blend, weights=weights))
        if rule == "matched":
            q = 1 - np.average(self.clipped_before, weights=weights)
        return float(self.quantile(weights, 1 if rule == "max" else q))
