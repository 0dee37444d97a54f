"""Simulate how well a planned sample estimates the bound, and how often the bound's interval covers the truth.

    python -m benchmarks.calibration [--parts sample cases] [--trials N]

All values are invented, and log-normal. The figures in docs/methods.md come from here.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import wa_lab as wa
from benchmarks.harness import parser_of
from wa_lab.bounds import Bounds
from wa_lab.calibration.evenness import unevenness
from wa_lab.calibration.plan import in_even_order
from wa_lab.calibration.uncertainty import fewest_cases, mirrored_interval, more_to_halve

#: Each category's share of the cases.
CATEGORIES = {"articulated": 0.3, "deformable": 0.25, "fluid": 0.2, "rigid": 0.15, "multi_motion": 0.1}
#: The standard deviation of the log MSE between models, categories, cases and videos.
SPREADS = {"model": 0.5, "category": 0.3, "case": 0.9, "video": 0.45}
RESAMPLES = 400
PLANNED = 1600
Q = 0.95
MSE = Bounds.read().mse


def interval(units, statistic, generator, share=None):
    """The product's interval for ``units`` × values, with all resamples drawn at once for speed."""
    drawn = generator.integers(len(units), size=(RESAMPLES, len(units)))
    resampled = statistic(units[drawn].reshape(RESAMPLES, -1), axis=1)
    return mirrored_interval(MSE, statistic(units), resampled, share)


def invented_corpus(generator, models=20, cases=1628):
    """Each video's numbers under the names of ``SPREADS``, and the same videos as rows of a legacy run."""
    video = np.arange(models * cases)
    model, case = np.divmod(video, cases)
    category = generator.choice(len(CATEGORIES), cases, p=list(CATEGORIES.values()))
    numbers = pd.DataFrame({"model": model, "category": category[case], "case": case, "video": video})

    names = list(CATEGORIES)
    ids = np.array([f"image_dynamic_stylized_{names[kind]}_{i:04d}" for i, kind in enumerate(category)])
    table = pd.DataFrame({"model": model.astype(str), "case": ids[case], "mse_wrapped": 1.0, "row": video})
    return numbers, wa.load(table.assign(status="legacy")).videos


def invented_mse(numbers, generator):
    """An MSE for each video, from a random effect of its model, its category, its case and itself."""
    log_mse = 3
    for name, spread in SPREADS.items():
        effects = generator.normal(0, spread, numbers[name].max() + 1)
        log_mse += effects[numbers[name]]
    return np.exp(log_mse)


def sample(trials=400):
    """Print the error, coverage and width of estimates from plans of several sizes, in per cent.

    Each trial has new values. Ten trials share a plan, since drawing one is the slow part.
    """
    generator = np.random.default_rng(0)
    numbers, videos = invented_corpus(generator)
    advised = PLANNED + more_to_halve(PLANNED, len(videos), len(videos) - PLANNED)
    quantile = partial(np.quantile, q=Q)
    rows = []
    for trial in range(trials):
        if trial % 10 == 0:
            order = in_even_order(videos, trial).row.to_numpy(int)
            assert unevenness(videos, videos.row.isin(order[:PLANNED])) is None
        mse = invented_mse(numbers, generator)
        truth = quantile(mse)
        rows.append({"videos": "one whole model", "error": quantile(mse[numbers.model == 0]) / truth - 1})

        sizes = [40, 400, PLANNED, advised]
        if trial % 4 == 0:
            sizes.append(30_000)
        for size in sizes:
            values = mse[order[:size]]
            low, high = interval(values, quantile, generator, share=size / len(mse))
            error = quantile(values) / truth - 1
            covered = float(low <= truth <= high)
            rows.append({"videos": size, "error": error, "covered": covered, "width": (high - low) / truth})

    groups = pd.DataFrame(rows).groupby("videos", sort=False)
    summary = groups[["covered", "width"]].mean()
    summary["rms"] = groups.error.agg(lambda errors: np.sqrt(np.mean(errors**2)))
    print((100 * summary).round(1).assign(trials=groups.size()))


def coverage(statistic, truth, count, trials, generator):
    """The share of corpora of ``count`` cases whose interval covers ``truth``, by their number of models."""
    covered = {1: 0, 5: 0}
    for _ in range(trials):
        for models in covered:
            of_case = generator.normal(0, SPREADS["case"], (count, 1))
            of_video = generator.normal(0, SPREADS["video"], (count, models))
            low, high = interval(np.exp(of_case + of_video), statistic, generator)
            covered[models] += low <= truth <= high
    return {models: times / trials for models, times in covered.items()}


def cases(trials=1000):
    """Print the coverage at the fewest cases that get an interval, at half as many, and at 200."""
    generator = np.random.default_rng(0)
    spread = np.hypot(SPREADS["case"], SPREADS["video"])
    for q in (0.5, 0.8, 0.9, 0.95, 0.99, None):
        if q is None:
            statistic = np.mean
            truth = np.exp(spread**2 / 2)
        else:
            statistic = partial(np.quantile, q=q)
            truth = np.exp(spread * stats.norm.ppf(q))
        fewest = fewest_cases(q)
        counts = [fewest // 2, fewest, 200] if q == Q else [fewest // 2, fewest]
        for count in counts:
            shares = coverage(statistic, truth, count, trials, generator)
            found = ", ".join(f"{100 * share:.1f} % with {models}" for models, share in shares.items())
            refused = " (refused)" if count < fewest else ""
            print(f"{q or 'mean'}, {count} cases{refused}: {found} models", flush=True)


def main():
    simulations = {"sample": sample, "cases": cases}
    parser = parser_of(__doc__, simulations)
    parser.add_argument("--trials", type=int, help="By default 400 for sample, and 1,000 for cases.")
    options = parser.parse_args()

    warnings.simplefilter("ignore", wa.WaLabWarning)
    trials = {"trials": options.trials} if options.trials else {}
    for part in options.parts:
        simulations[part](**trials)


if __name__ == "__main__":
    main()
