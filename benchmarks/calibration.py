"""Simulate how well a planned sample estimates the bound, and how often the bound's interval covers the truth.

    python -m benchmarks.calibration [--parts sample cases] [--trials N]

All values are invented, and log-normal. The figures in docs/methods.md come from here.
"""

import warnings

import numpy as np
import pandas as pd
from scipy import optimize, stats

import wa_lab as wa
from benchmarks.harness import parser_of
from wa_lab.bounds import Bounds
from wa_lab.calibration.rules import estimator, fewest_cases, mirrored_interval, resampled_cases
from wa_lab.calibration.sample import even_order, lopsidedness
from wa_lab.runs.cases import labelled

#: Each category's share of the cases.
CATEGORIES = {"articulated": 0.3, "deformable": 0.25, "fluid": 0.2, "rigid": 0.15, "multi_motion": 0.1}
#: The standard deviation of the log MSE between models, categories, cases and videos.
SPREADS = {"model": 0.5, "category": 0.3, "case": 0.9, "video": 0.45}
RESAMPLES = 400
Q = 0.95
MSE = Bounds.read().mse


def fitted(values, cases, seed, rule="quantile", q=Q):
    """The bound and the interval that ``wa.calibrate`` gives, without the cost of loading a run."""
    numbers, distinct = pd.factorize(cases)
    videos = pd.DataFrame({"mse": values, "mse_wrapped": values, "mse_blend": values})
    by_case = estimator(videos, numbers, "mse", MSE, rule, q)
    bound = by_case(np.ones(len(distinct), int))
    resampled = list(map(by_case, resampled_cases(len(distinct), RESAMPLES, seed)))
    return bound, *mirrored_interval(MSE, bound, resampled)


def invented_corpus(generator, models=20, cases=1628):
    """Each video's numbers under the names of ``SPREADS``, and the same videos as rows of a legacy run."""
    video = np.arange(models * cases)
    model, case = np.divmod(video, cases)
    category = generator.choice(len(CATEGORIES), cases, p=list(CATEGORIES.values()))
    numbers = pd.DataFrame({"model": model, "category": category[case], "case": case, "video": video})

    names = list(CATEGORIES)
    ids = np.array([f"image_dynamic_stylized_{names[kind]}_{i:04d}" for i, kind in enumerate(category)])
    table = pd.DataFrame({"model": model.astype(str), "case": ids[case], "mse_wrapped": 1.0, "row": video})
    return numbers, labelled(wa.load(table.assign(status="legacy")).videos)


def invented_mse(numbers, generator):
    """An MSE for each video, and the quantile that the same models and categories would have over endless cases."""
    effects = {}
    for name, spread in SPREADS.items():
        effects[name] = generator.normal(0, spread, numbers[name].max() + 1)[numbers[name]]
    levels, counts = np.unique(effects["model"] + effects["category"], return_counts=True)
    spread = np.hypot(SPREADS["case"], SPREADS["video"])
    endless = optimize.brentq(lambda x: np.average(stats.norm.cdf(x, levels, spread), weights=counts) - Q, -20, 20)
    return np.exp(sum(effects.values())), np.exp(endless)


def sample(trials=400):
    """Print the error, coverage and width of estimates from plans of several sizes, in per cent.

    The error is from the whole corpus's bound. The interval is meant to cover the quantile over endless cases. Each
    trial has new values, and ten share a plan.
    """
    generator = np.random.default_rng(0)
    numbers, videos = invented_corpus(generator)
    cases = numbers.case.to_numpy()
    rows = []
    for trial in range(trials):
        if trial % 10 == 0:
            order = videos.row[even_order(videos, trial)].to_numpy(int)
            assert not lopsidedness(videos, videos.row.isin(order[:1600]))
        mse, endless = invented_mse(numbers, generator)
        own = np.quantile(mse, Q)
        rows.append({"videos": "one whole model", "error": np.quantile(mse[numbers.model == 0], Q) / own - 1})
        for size in (400, 1600, 6400, len(mse)):
            bound, low, high = fitted(mse[order[:size]], cases[order[:size]], trial)
            covers = {"covers endless": float(low <= endless <= high), "covers corpus": float(low <= own <= high)}
            rows.append({"videos": size, "error": bound / own - 1, "width": (high - low) / own} | covers)

    groups = pd.DataFrame(rows).groupby("videos", sort=False)
    summary = groups[["covers endless", "covers corpus", "width"]].mean()
    summary["rms"] = groups.error.agg(lambda errors: np.sqrt(np.mean(errors**2)))
    print((100 * summary).round(1))


def coverage(rule, q, truth, count, models, trials):
    """The share of the corpora of ``count`` cases by ``models`` models whose interval covers ``truth``."""
    generator = np.random.default_rng(0)
    cases = np.arange(count).repeat(models)
    covered = 0
    for trial in range(trials):
        of_case = generator.normal(0, SPREADS["case"], count)
        of_video = generator.normal(0, SPREADS["video"], len(cases))
        _, low, high = fitted(np.exp(of_case[cases] + of_video), cases, trial, rule, q)
        covered += low <= truth <= high
    return covered / trials


def cases(trials=500):
    """Print the coverage at the fewest cases that get an interval, and for the default rule at 200."""
    spread = np.hypot(SPREADS["case"], SPREADS["video"])
    settings = [("quantile", q, fewest_cases(q)) for q in (0.8, 0.9, Q, 0.99)]
    for rule, q, count in [*settings, ("quantile", Q, 200), ("baseline", None, 40)]:
        truth = np.exp(spread * stats.norm.ppf(q) if q else spread**2 / 2)
        shares = [f"{coverage(rule, q, truth, count, models, trials):.1%} with {models}" for models in (1, 5)]
        print(f"{rule} {q or ''}, {count} cases: {', '.join(shares)} models", flush=True)


def main():
    simulations = {"sample": sample, "cases": cases}
    parser = parser_of(__doc__, simulations)
    parser.add_argument("--trials", type=int, help="By default 400 for sample, and 500 for cases.")
    options = parser.parse_args()

    warnings.simplefilter("ignore", wa.WaLabWarning)
    trials = {"trials": options.trials} if options.trials else {}
    for part in options.parts:
        simulations[part](**trials)


if __name__ == "__main__":
    main()
