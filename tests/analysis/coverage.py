"""How often the 95 % intervals and the cases needed are right, on synthetic values with a known truth."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from wa_lab.analysis.intervals import ALPHA, cases_needed, mean_intervals, ratio_interval

Draw = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]

SCORES: dict[str, Draw] = {
    "beta(5, 5)": lambda rng, shape: rng.beta(5, 5, shape),
    "beta(5, 2)": lambda rng, shape: rng.beta(5, 2, shape),
    "beta(8, 1)": lambda rng, shape: rng.beta(8, 1, shape),
    "beta(2, 0.5)": lambda rng, shape: rng.beta(2, 0.5, shape),
    "lognormal errors, 0.6": lambda rng, shape: np.clip(1 - rng.lognormal(-1.7, 0.6, shape), 0, 1),
    "lognormal errors, 0.9": lambda rng, shape: np.clip(1 - rng.lognormal(-1.7, 0.9, shape), 0, 1),
}
#: Lognormal raw errors: σ of a case's hardness, σ of each model's own luck, and the share of cases without any error.
ERRORS = [(0.7, 0.3, 0.0), (1.2, 0.5, 0.0), (1.5, 1.0, 0.0), (1.0, 0.5, 0.3)]


def coverage(draw: Draw, cases: int, trials: int = 10_000) -> float:
    """How often the interval of a mean holds the truth, where there is one."""
    rng = np.random.default_rng(cases)
    truth = draw(rng, (200_000,)).mean()
    table = mean_intervals(pd.DataFrame(draw(rng, (cases, trials)))).dropna()
    return float(((table.low <= truth) & (truth <= table.high)).mean())


def ratio_coverage(cases: int, hardness: float, own: float, zeros: float, trials: int = 4000) -> float:
    """How often a ratio's interval holds the true 0.5, where there is one. The arguments are a row of ``ERRORS``."""
    rng = np.random.default_rng(cases)
    level = rng.lognormal(0, hardness, (trials, cases)) * (rng.random((trials, cases)) >= zeros)
    a, b = level * rng.lognormal(0, own, (2, trials, cases))
    _, low, high = np.array([ratio_interval(0.5 * x, y) for x, y in zip(a, b, strict=True)]).T
    return float(((low <= 0.5) & (high >= 0.5))[np.isfinite(low)].mean())


def settled_as_advised(effect: float, pilot: int, *, as_seen: bool, trials: int = 1000) -> float:
    """How often a new sample of ``cases_needed`` settles a difference that ``pilot`` cases left open.

    ``effect`` is the true difference in standard deviations. With ``as_seen``, the new sample has the pilot's own.
    """
    rng = np.random.default_rng(pilot)
    settled = []
    while len(settled) < trials:
        first = pd.Series(rng.normal(effect, 1, pilot))
        needed = cases_needed(first)
        if np.isfinite(needed):
            truth = first.mean() / first.std() if as_seen else effect
            second = pd.DataFrame(rng.normal(truth, 1, int(needed)))
            settled.append(mean_intervals(second).p[0] < ALPHA)
    return float(np.mean(settled))
