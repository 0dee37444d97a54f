"""Simulate how well a planned sample estimates the bound, and how often the bound's interval covers the truth.

    python benchmarks/calibration.py [sample|cases] [TRIALS]

All values are invented, and log-normal. The figures in docs/calibration.md come from here.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import stats

import wa_lab as wa
from wa_lab.bounds import Bounds
from wa_lab.calibration.plan import in_even_order, unevenness
from wa_lab.calibration.rules import Fit, fewest_cases, more_to_halve

CATEGORIES = ("articulated", "deformable", "fluid", "rigid", "multi_motion")
#: Standard deviations of the log MSE.
MODEL, CATEGORY, CASE, VIDEO = 0.5, 0.3, 0.9, 0.45
RESAMPLES = 400


def interval(units, statistic, generator, share=None):
    """The product's interval, for ``units`` × values, with all resamples drawn at once for speed."""
    drawn = units[generator.integers(len(units), size=(RESAMPLES, len(units)))].reshape(RESAMPLES, -1)
    return FIT.interval(statistic(units.reshape(1, -1)), statistic(drawn)[:, None], share)[:, 0]


def quantile(q):
    return lambda values: np.quantile(values, q, axis=1)


def sample(trials, models=20, cases=1628):
    """Each trial has a new corpus. Ten of them share a plan, since drawing one is the slow part."""
    generator = np.random.default_rng(0)
    model, case = np.divmod(np.arange(models * cases), cases)
    category = generator.choice(5, cases, p=[0.3, 0.25, 0.2, 0.15, 0.1])
    ids = np.array([f"image_dynamic_stylized_{CATEGORIES[kind]}_{i:04d}" for i, kind in enumerate(category)])
    table = pd.DataFrame({"model": model.astype(str), "case": ids[case], "mse_wrapped": 1.0, "status": "legacy"})
    videos = wa.load(table.assign(row=table.index)).videos
    sizes, rows = (40, 400, 1600, 1600 + more_to_halve(1600, len(videos), len(videos) - 1600), 30_000), []
    for trial in range(trials):
        if trial % 10 == 0:
            order = in_even_order(videos, trial)
            assert unevenness(videos, videos.row.isin(order.row[:1600])) is None
        spreads = zip((MODEL, CATEGORY, CASE, VIDEO), (model, category[case], case, table.index), strict=True)
        mse = np.exp(3 + sum(generator.normal(0, spread, of.max() + 1)[of] for spread, of in spreads))
        truth = np.quantile(mse, 0.95)
        rows.append(("one whole model", np.quantile(mse[model == 0], 0.95) / truth - 1, np.nan, np.nan))
        for size in sizes if trial % 4 == 0 else sizes[:-1]:
            values = mse[order.row[:size].to_numpy(int)]
            low, high = interval(values, quantile(0.95), generator, size / len(mse))
            rows.append((size, np.quantile(values, 0.95) / truth - 1, low <= truth <= high, (high - low) / truth))
    groups = pd.DataFrame(rows, columns=["videos", "error", "covered", "width"]).astype({"covered": float})
    groups = groups.groupby("videos", sort=False)
    summary = groups[["covered", "width"]].mean().assign(rms=groups.error.agg(lambda e: np.sqrt(np.mean(e**2))))
    print((100 * summary).round(1).assign(trials=groups.size()))


def cases(trials):
    """Coverage at the fewest cases that get an interval, at half as many, and at 200."""
    generator, spread = np.random.default_rng(0), np.hypot(CASE, VIDEO)
    rules = {q: (quantile(q), np.exp(spread * stats.norm.ppf(q))) for q in (0.5, 0.8, 0.9, 0.95, 0.99)}
    rules[None] = (lambda values: values.mean(axis=1), np.exp(spread**2 / 2))
    for q, (statistic, truth) in rules.items():
        for count in sorted({fewest_cases(q) // 2, fewest_cases(q), *([200] * (q == 0.95))}):
            covered = {1: 0, 5: 0}
            for models in [*covered] * trials:
                values = np.exp(generator.normal(0, CASE, (count, 1)) + generator.normal(0, VIDEO, (count, models)))
                low, high = interval(values, statistic, generator)
                covered[models] += low <= truth <= high
            shares = ", ".join(f"{100 * n / trials:.1f} % with {models}" for models, n in covered.items())
            print(
                f"{q or 'mean'}, {count} cases{' (refused)' * (count < fewest_cases(q))}: {shares} models", flush=True
            )


FIT = Fit.of(pd.DataFrame({"mse": [], "mse_wrapped": []}), "mse", Bounds.read().mse)

if __name__ == "__main__":
    warnings.simplefilter("ignore", wa.WaLabWarning)
    for name in sys.argv[1:2] or ("sample", "cases"):
        {"sample": sample, "cases": cases}[name](
            int(sys.argv[2]) if sys.argv[2:] else {"sample": 400, "cases": 1000}[name]
        )
