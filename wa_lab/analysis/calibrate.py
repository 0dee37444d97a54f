"""``wa.calibrate``: a new bound from stored raw values, with the evidence to defend it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from wa_lab.analysis import bootstrap
from wa_lab.analysis.leaderboard import labelled, tabulate
from wa_lab.analysis.rules import RULES, Corpus, needed_column
from wa_lab.analysis.snippets import write_snippets
from wa_lab.bounds import WRAPPED_MSE_BOUND, Bounds, Origin, Range
from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike
from wa_lab.metrics import METRIC_OF
from wa_lab.names import KEY, listing, pick
from wa_lab.protocol import MEASURED
from wa_lab.runs.run import Run
from wa_lab.table import metric_scores, pooled, video_names

#: The corpus size at which the tests show the default interval to cover as it should.
ENOUGH_CASES = 200
_QUANTILES = np.arange(50, 100) / 100


class MixedCorpusError(WaLabError):
    """Rows of different protocols were offered for one bound. ``videos`` lists all that need rescoring."""

    def __init__(self, message: str, videos: pd.DataFrame) -> None:
        super().__init__(message)
        self.videos = videos


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """A bound, how sure it is, and what it changes."""

    component: str
    rule: str
    q: float | None
    bound: float
    #: 95 % bootstrap interval over cases; None for an extreme value or a single case.
    interval: tuple[float, float] | None
    status: str
    #: The run's bounds with this one replaced.
    bounds: Bounds
    #: The quantile rule's ``bound``, interval and ``clipped`` share at each ``q``.
    sensitivity: pd.DataFrame
    #: The ``bound`` with each ``model`` left out, and its relative ``change``.
    leave_one_out: pd.DataFrame
    warnings: list[str]
    _run: Run
    _videos: pd.DataFrame

    @property
    def metric(self) -> str:
        return METRIC_OF[self.component]

    @property
    def old_bound(self) -> float:
        return self._run.bounds.range_of(self.component).worst

    @cached_property
    def clipped(self) -> pd.DataFrame:
        """The share of videos beyond the bound ``before`` and ``after``: in all, by model and by category.

        ``wrapped`` is the share that the benchmark's MSE bound clipped before the fix, where that is known.
        """
        videos, values = self._videos, self._videos[self.component]
        before, after = (bounds.range_of(self.component).clips(values) for bounds in (self._run.bounds, self.bounds))
        wrapped = (videos.mse_wrapped > WRAPPED_MSE_BOUND).astype(float).where(videos.mse_wrapped.notna())
        flags = pd.DataFrame(
            {"wrapped": wrapped if self.component == "mse" else np.nan, "before": before, "after": after}
        )
        parts = []
        for by in ("all", "model", "style", "category"):
            groups = flags.groupby(videos[by].to_numpy() if by != "all" else np.full(len(flags), "all"))
            parts.append(groups.mean().assign(by=by, videos=groups.size()).reset_index(names="name"))
        return pd.concat(parts, ignore_index=True)[["by", "name", "videos", "wrapped", "before", "after"]]

    @cached_property
    def old_leaderboard(self) -> pd.DataFrame:
        return tabulate(self._run, self._run.videos)

    @cached_property
    def new_leaderboard(self) -> pd.DataFrame:
        run = self._run.under(self.bounds)
        return tabulate(run, run.videos)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Each model's ``old`` and ``new`` score and rank in its suite. A positive ``move`` is a rise."""
        return self.ranks_at(self.bound)

    @property
    def kendall_tau(self) -> dict[str, float]:
        """Agreement of the old and new order in each suite (τ-b): 1 for the same order, NaN where there is none."""
        return kendall_tau(self.ranks)

    def ranks_at(self, bound: float) -> pd.DataFrame:
        """``ranks`` as they would be under another value of the bound."""
        bounds = _with_bound(self._run.bounds, self.component, bound)
        table = pd.DataFrame({"old": self._old_means, "new": self._means(bounds)}).dropna()
        for age in ("old", "new"):
            table[f"{age}_rank"] = table[age].round(9).groupby("suite").rank(ascending=False, method="min").astype(int)
        table = table.assign(move=table.old_rank - table.new_rank, status=self.status)
        return table.reset_index().sort_values(["suite", "new_rank"], ignore_index=True)

    def save(self, path: PathLike) -> list[Path]:
        """Write the bounds file and, for official values, the snippets for the benchmark's two settings files."""
        self.bounds.save(path)
        snippets = write_snippets(self.bounds, self.metric, Path(path)) if self.status == "official" else []
        return [Path(path), *snippets]

    @cached_property
    def _old_means(self) -> pd.Series:
        return self._means(self._run.bounds)

    def _means(self, bounds: Bounds) -> pd.Series:
        videos = self._videos
        return 100 * metric_scores(videos, self.metric, bounds).groupby([videos.suite, videos.model]).mean()

    def __repr__(self) -> str:
        interval = "no interval" if self.interval is None else "95 % interval {:.6g} to {:.6g}".format(*self.interval)
        rule = f"{self.rule} {self.q:g}" if self.q else self.rule
        return f"{self.component} bound {self.bound:.6g} ({interval}; {rule}; {self.status}), was {self.old_bound:.6g}"


def calibrate(
    run: Run,
    component: str = "mse",
    rule: str = "quantile",
    q: float = 0.95,
    *,
    resamples: int = bootstrap.RESAMPLES,
    seed: int = 0,
) -> Calibration:
    """Fit the bound of ``component`` (mse, ssim, lpips or aepe) to a run's per-video values.

    ``rule`` is quantile (at ``q``), matched, baseline or max; docs/calibration.md explains each.
    """
    component, rule = pick(component, METRIC_OF, "component"), pick(rule, RULES, "rule")
    if not 0 < q < 1:
        raise WaLabError(f"q must lie between 0 and 1, such as 0.95, not {q}; for the worst video use the rule max.")
    if resamples < 2 or seed < 0:
        raise WaLabError("The bootstrap needs at least 2 resamples and a seed that is not negative.")
    metric = METRIC_OF[component]
    videos = _corpus(run, component, rule)
    old = run.bounds.range_of(component)
    corpus = Corpus.of(videos, component, old)
    bound = corpus.bound(corpus.once_each, rule, q)
    _with_bound(run.bounds, component, bound)  # refuses a degenerate bound before the slow part

    quantiles = np.unique([*_QUANTILES, q])
    resampled = [
        [corpus.bound(weights, rule, q), *corpus.quantile(weights, quantiles)]
        for weights in bootstrap.video_weights(corpus.case, resamples=resamples, seed=seed)
    ]
    cases = videos.case.nunique()
    low, high = bootstrap.interval(resampled) if cases > 1 else np.full((2, len(quantiles) + 1), np.nan)
    clipped_none = rule == "matched" and not corpus.clipped_before.any()
    interval = None if rule == "max" or clipped_none or cases == 1 else (float(low[0]), float(high[0]))
    sensitivity = pd.DataFrame({"q": quantiles, "bound": corpus.quantile(corpus.once_each, quantiles)})
    beyond = np.less if old.higher_is_better else np.greater
    clipped = [beyond(corpus.values, value).mean() for value in sensitivity.bound]
    sensitivity = sensitivity.assign(low=low[1:], high=high[1:], clipped=clipped)

    models = sorted(videos.model.unique())
    without = [corpus.bound((corpus.model != i).astype(np.int64), rule, q) for i in range(len(models)) if models[1:]]
    leave_one_out = pd.DataFrame({"model": models if without else [], "bound": np.array(without, dtype=float)})
    best = old.upper if old.higher_is_better else old.lower
    leave_one_out["change"] = (leave_one_out.bound - best) / (bound - best) - 1

    status, protocol = videos.iloc[0][[f"{metric}_status", f"{metric}_protocol"]]
    origin = Origin(
        rule=rule,
        q=q if rule == "quantile" else None,
        interval=interval,
        resamples=resamples,
        seed=seed,
        status=status,
        videos=len(videos),
        cases=cases,
        models=models,
        fingerprint=_fingerprint(videos, [component, needed_column(rule, component)]),
    )
    naming = {"name": f"{component}-{rule}-{status}-{origin.fingerprint[:8]}"}
    bounds = _with_bound(run.bounds, component, bound, origin)
    bounds = bounds.model_copy(update=naming | {"protocols": run.bounds.protocols | {metric: protocol}})
    notes = _warnings(videos, leave_one_out, clipped_none)
    for note in notes:
        warn(note)
    return Calibration(
        component, rule, origin.q, bound, interval, status, bounds, sensitivity, leave_one_out, notes, run, videos
    )


def kendall_tau(ranks: pd.DataFrame) -> dict[str, float]:
    return {
        suite: rows.old_rank.corr(rows.new_rank, "kendall", min_periods=2) for suite, rows in ranks.groupby("suite")
    }


def _corpus(run: Run, component: str, rule: str) -> pd.DataFrame:
    """The rows to calibrate on, all of one protocol."""
    metric = METRIC_OF[component]
    videos = run.videos[run.videos[f"{metric}_status"].isin(MEASURED)]
    if videos.empty:
        raise WaLabError(f"There are no per-video {metric} values to calibrate on (a published mean has none).")
    protocols = videos[f"{metric}_protocol"]
    kept = pooled(videos.assign(**{f"{metric}_score": 0}), metric, [])
    wrapped = videos[f"{metric}_status"] == "legacy"
    stale = videos[~kept | (wrapped & (component == "mse"))]
    if len(stale):
        cause = (
            "their MSE is wrapped, and no conversion to the corrected MSE exists"
            if wrapped[stale.index].all()
            else f"protocols are never pooled, and they are not {protocols[kept].iloc[0]}"
        )
        message = f"Rescore {len(stale):,} videos before calibrating; {cause}: {video_names(stale, 20)}."
        raise MixedCorpusError(message, stale[[*KEY, "path", f"{metric}_status", f"{metric}_protocol"]])
    if (required := run.bounds.protocol_of(metric)) not in (None, protocols.iloc[0]):
        raise WaLabError(f"The bounds '{run.bounds.name}' are for protocol {required}, not {protocols.iloc[0]}.")
    if rule == "baseline" and component != "mse":
        raise WaLabError("The rule baseline is for mse only: the plain blend's other errors are not stored.")
    for column in (component, needed_column(rule, component)):
        if (lacking := videos[videos[column].isna()]).size:
            raise WaLabError(
                f"Calibrating {component} by the rule {rule} needs the column {column}, which {len(lacking):,} videos "
                f"lack ({video_names(lacking, 3)}); imported reports have no mse_wrapped or mse_blend beside the "
                "corrected MSE, and the classical backend has no lpips."
            )
    return labelled(videos).reset_index(drop=True)


def _with_bound(bounds: Bounds, component: str, bound: float, origin: Origin | None = None) -> Bounds:
    old = bounds.range_of(component)
    lower, upper = (bound, old.upper) if old.higher_is_better else (old.lower, bound)
    if upper <= lower:
        raise WaLabError(f"The {component} bound would be {bound:g}, a perfect value: too many videos have no error.")
    new = Range(lower=lower, upper=upper, higher_is_better=old.higher_is_better, calibration=origin)
    return bounds.model_copy(update={component: new})


def _fingerprint(videos: pd.DataFrame, columns: list[str]) -> str:
    """SHA-256 of the model, case and raw values used, whatever files and order they came in."""
    ordered = videos.sort_values(KEY)
    names = "\n".join(ordered.model + "\t" + ordered.case).encode()
    return hashlib.sha256(names + ordered[columns].to_numpy("<f8").tobytes()).hexdigest()


def _warnings(videos: pd.DataFrame, leave_one_out: pd.DataFrame, clipped_none: bool) -> list[str]:
    notes = []
    if clipped_none:
        notes.append("The old bound clipped none of these videos, so matched gives the worst value, with no interval.")
    if (cases := videos.case.nunique()) < ENOUGH_CASES:
        notes.append(
            f"The corpus is too small: with {cases} cases (under {ENOUGH_CASES}) the interval may be too narrow."
        )
    shares = videos.model.value_counts(normalize=True)
    if shares.iloc[0] > 0.6:
        notes.append(f"One model dominates the corpus: {shares.index[0]} made {shares.iloc[0]:.0%} of the videos.")
    if (decisive := leave_one_out[leave_one_out.change.abs() > 0.25]).size:
        moves = listing(f"{row.model} ({row.change:+.0%})" for row in decisive.itertuples())
        notes.append(f"One model dominates the bound: it moves by over a quarter without {moves}.")
    return notes
