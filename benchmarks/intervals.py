"""How often the 95 % intervals and the cases needed are right, on synthetic values with a known truth.

    python -m benchmarks.intervals [--trials 10000]

Simulations that are slower take a share of the trials.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.harness import parser_of
from tests.analysis.coverage import ERRORS, SCORES, Draw, coverage, ratio_coverage, settled_as_advised
from wa_lab.analysis.intervals import ALPHA, duels, mean_intervals

#: Beyond what the intervals promise: a few cases of a sample cannot show an outcome that none of them had.
RARE: dict[str, Draw] = {"one in ten scores 0": lambda rng, shape: rng.beta(40, 4, shape) * (rng.random(shape) > 0.1)}
SIZES = (3, 4, 6, 12, 30, 100)
SKEWED = SCORES["beta(8, 1)"]


def rank_coverage(models: int, cases: int, trials: int) -> float:
    """Return how often a model's range holds every rank when all models are equal, which is the hardest case."""
    rng = np.random.default_rng(0)
    holds_every_rank = []
    for _ in range(trials):
        settled = duels(SKEWED(rng, (cases, models)))["settled"]
        holds_every_rank.extend(~settled.any(axis=1))
    return float(np.mean(holds_every_rank))


def false_categories(categories: int, cases: int, among: int, trials: int) -> float:
    """Return how often some category stands out between two equal models."""
    a, b = SKEWED(np.random.default_rng(0), (2, cases, trials * categories))
    tests = mean_intervals(pd.DataFrame(a - b), among=among)
    stands_out = tests.p.to_numpy().reshape(trials, categories) < ALPHA
    return float(stands_out.any(axis=1).mean())


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--trials", type=int, default=10_000, help="At least 50.")
    trials = parser.parse_args().trials

    for name, draw in (SCORES | RARE).items():
        skew = stats.skew(draw(np.random.default_rng(0), (200_000,)))
        shares = [f"{cases} cases {coverage(draw, cases, trials):.1%}" for cases in SIZES]
        print(f"{name} (skew {skew:.1f}):", "; ".join(shares))

    print(f"Ranks of 10 equal models on 30 cases: {rank_coverage(10, 30, trials // 50):.1%} hold every rank.")
    plain = false_categories(30, 20, among=1, trials=trials // 5)
    corrected = false_categories(30, 20, among=30, trials=trials // 5)
    print(f"Some of 30 categories of 20 cases stands out: {plain:.1%} uncorrected, {corrected:.1%} corrected.")

    for errors in ERRORS:
        shares = [f"{cases} cases {ratio_coverage(cases, *errors, trials * 2 // 5):.1%}" for cases in SIZES]
        print(f"Ratios {errors}:", "; ".join(shares))

    for effect, pilot in ((0.5, 6), (0.3, 30), (0.1, 30)):
        seen = settled_as_advised(effect, pilot, as_seen=True, trials=trials // 10)
        true = settled_as_advised(effect, pilot, as_seen=False, trials=trials // 10)
        print(f"cases_needed from {pilot} cases at {effect} σ settles {seen:.0%} as seen, and {true:.0%} in truth.")


if __name__ == "__main__":
    main()
