"""``wa.calibrate``: a new bound from stored raw values, with the evidence to defend it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from wa_lab.bounds import WRAPPED_MSE_BOUND, Bounds, Origin, Range
from wa_lab.calibration import bootstrap
from wa_lab.calibration.corpus import Corpus
from wa_lab.calibration.corpus import MixedCorpusError as MixedCorpusError
from wa_lab.calibration.plan import plan as plan
from wa_lab.calibration.rules import RULES, Fit, Rule, intervals, more_to_halve, needed_column, why_no_interval
from wa_lab.calibration.saving import save_bounds
from wa_lab.display.html import result_html
from wa_lab.display.words import TITLES, interval_in_words, marks
from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike
from wa_lab.metrics import METRIC_OF, METRICS
from wa_lab.names import counted, listing, natural, pick
from wa_lab.ranking.leaderboard import tabulate
from wa_lab.runs.run import Run
from wa_lab.table import metric_scores, video_names

#: Under this many cases, the default bound rests on fewer than ten.
ENOUGH_CASES = 200
_QUANTILES = np.arange(50, 100) / 100


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """A bound, how sure it is, and what it changes."""

    corpus: Corpus
    bound: float
    #: The 95 % interval; None where it would cover too seldom, and then ``warnings`` says why.
    interval: tuple[float, float] | None
    #: The quantile rule's ``bound``, interval and ``clipped`` share at each ``q``.
    sensitivity: pd.DataFrame
    resamples: int
    seed: int
    _rule: Rule
    _q: float
    _fit: Fit

    @property
    def component(self) -> str:
        return self.corpus.component

    @property
    def metric(self) -> str:
        return self.corpus.metric

    @property
    def status(self) -> str:
        return self.corpus.status

    @property
    def rule(self) -> str:
        """The rule's name. That of your own function begins with ``custom``."""
        if not callable(self._rule):
            return self._rule
        return f"custom {name}" if (name := getattr(self._rule, "__name__", "")).isidentifier() else "custom"

    @property
    def label(self) -> str:
        """The rule with any quantile: ``quantile 0.95``."""
        return f"{self.rule} {self.q:g}" if self.q else self.rule

    @property
    def q(self) -> float | None:
        return self._q if self.rule == "quantile" else None

    @property
    def old_bound(self) -> float:
        return self._fit.old.worst

    @property
    def estimate(self) -> str:
        """``estimated from 1,600 of 32,560 videos`` for a sample; otherwise empty."""
        corpus = self.corpus
        return f"estimated from {len(corpus.videos):,} of {corpus.total:,} videos" if corpus.is_sample else ""

    @property
    def marks(self) -> tuple[str, str]:
        """The status and any provisional mark of the scores under the old and the new bound."""
        corrected = METRICS[self.metric].has_legacy and self.status != "legacy"
        old, new = (
            marks(self.status, corrected and each.provisional) for each in (self.corpus.run.bounds, self.bounds)
        )
        return old, new

    @cached_property
    def bounds(self) -> Bounds:
        """The run's bounds with this one replaced."""
        corpus, videos = self.corpus, self.corpus.videos
        origin = Origin(
            rule=", ".join(filter(None, [self.rule, self.estimate])),
            q=self.q,
            interval=self.interval,
            resamples=self.resamples,
            seed=self.seed,
            status=self.status,
            videos=len(videos),
            cases=videos.case.nunique(),
            models=sorted(videos.model.unique()),
            fingerprint=corpus.fingerprint([self.component, needed_column(self._rule, self.component)]),
        )
        name = [self.component, self.rule.split()[0], self.status, origin.fingerprint[:8]] + [
            "estimate"
        ] * corpus.is_sample
        protocols = corpus.run.bounds.protocols | {self.metric: corpus.protocol}
        bounds = _with_bound(corpus.run.bounds, self.component, self.bound, origin)
        return bounds.model_copy(update={"name": "-".join(name), "protocols": protocols})

    @cached_property
    def leave_one_out(self) -> pd.DataFrame:
        """The ``bound`` with each ``model`` left out, and its relative ``change``."""
        model, names = pd.factorize(self._fit.rows.model)
        models = sorted(names, key=natural) if len(names) > 1 else []
        without = [
            self._fit.refit((model != names.get_loc(name)).astype(np.int64), self._rule, self._q) for name in models
        ]
        bounds, best = np.array(without, dtype=float), self._fit.old.best
        return pd.DataFrame({"model": models, "bound": bounds, "change": (bounds - best) / (self.bound - best) - 1})

    @cached_property
    def warnings(self) -> list[str]:
        videos, notes = self.corpus.videos, []
        if self.corpus.is_sample:
            notes.append(self.sample_note)
        if self.rule == "matched" and not self._fit.clipped_before.any():
            notes.append("The old bound clipped none of these videos, so matched gives the worst value.")
        if (cases := videos.case.nunique()) < ENOUGH_CASES:
            notes.append(
                f"The corpus is too small: with {counted(cases, 'case')} (under {ENOUGH_CASES}), few decide the bound."
            )
        shares = videos.model.value_counts(normalize=True)
        if shares.iloc[0] > 0.6:
            notes.append(f"One model dominates the corpus: {shares.index[0]} made {shares.iloc[0]:.0%} of the videos.")
        if (decisive := self.leave_one_out[self.leave_one_out.change.abs() > 0.25]).size:
            moves = listing(f"{row.model} ({row.change:+.0%})" for row in decisive.itertuples())
            notes.append(f"One model dominates the bound: it moves by over a quarter without {moves}.")
        if self.interval is None:
            cause = why_no_interval(self.corpus, self._fit, self._rule, self._q)
            notes.append(f"There is no interval: {cause or 'resamples do not fall on both sides of the bound'}.")
        return notes + self.corpus.caveats()

    @property
    def sample_note(self) -> str:
        """What an estimate rests on, and what more rescoring would give."""
        drawn, total = len(self.corpus.videos), self.corpus.total
        due = int((self.corpus.run.videos[f"{self.metric}_status"] == "legacy").sum())
        more = more_to_halve(drawn, total, due) if self.interval else None
        gain = f"About {more:,} more would halve the interval, and rescoring" if more else "Rescoring"
        return (
            f"The bound is an estimate from {drawn:,} of {total:,} videos, and shares and ranks are of that sample. "
            f"{gain} the {due:,} that are still legacy gives the corpus's own bound."
        )

    @property
    def clipped_share(self) -> float:
        return float(self._new.clips(self.corpus.videos[self.component]).mean())

    @cached_property
    def clipped(self) -> pd.DataFrame:
        """The share of videos beyond the bound ``before`` and ``after``: in all, by model and by category.

        ``wrapped`` is the share that the benchmark's MSE bound clipped before the fix, where that is known.
        """
        videos, values = self.corpus.videos, self.corpus.videos[self.component]
        before, after = self._fit.old.clips(values), self._new.clips(values)
        wrapped = (videos.mse_wrapped > WRAPPED_MSE_BOUND).astype(float).where(videos.mse_wrapped.notna())
        flags = pd.DataFrame(
            {"wrapped": wrapped if self.component == "mse" else np.nan, "before": before, "after": after}
        )
        parts = []
        for by in ("all", "model", "style", "category"):
            groups = flags.groupby(videos[by].to_numpy() if by != "all" else np.full(len(flags), "all"), sort=False)
            parts.append(groups.mean().assign(by=by, videos=groups.size()).reset_index(names="name"))
        return pd.concat(parts, ignore_index=True)[["by", "name", "videos", "wrapped", "before", "after"]]

    @cached_property
    def old_leaderboard(self) -> pd.DataFrame:
        return tabulate(self.corpus.run, self.corpus.run.videos)

    @cached_property
    def new_leaderboard(self) -> pd.DataFrame:
        run = self.corpus.run.under(self.bounds)
        return tabulate(run, run.videos)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Each model's ``old`` and ``new`` score and rank in its suite. A positive ``move`` is a rise."""
        return self.ranks_at(self.bound)

    @property
    def kendall_tau(self) -> dict[str, float]:
        """Agreement of the old and new order in each suite (τ-b): 1 for the same order, NaN where there is none."""
        suites = self.ranks.groupby("suite")
        return {suite: rows.old_rank.corr(rows.new_rank, "kendall", min_periods=2) for suite, rows in suites}

    def ranks_at(self, bound: float) -> pd.DataFrame:
        """``ranks`` as they would be under another value of the bound."""
        bounds = _with_bound(self.corpus.run.bounds, self.component, bound)
        table = pd.DataFrame({"old": self._old_means, "new": self._means(bounds)}).dropna()
        for age in ("old", "new"):
            table[f"{age}_rank"] = table[age].round(9).groupby("suite").rank(ascending=False, method="min").astype(int)
        table = table.assign(move=table.old_rank - table.new_rank, status=self.status)
        return table.reset_index().sort_values(["suite", "new_rank"], ignore_index=True)

    def at(self, q: float) -> Calibration:
        """The quantile rule's result at one of the values of ``sensitivity.q``, from the same resamples."""
        if (rows := self.sensitivity[np.isclose(self.sensitivity.q, q, rtol=1e-12, atol=0)]).empty:
            raise WaLabError(f"There is no result at q = {q}: call wa.calibrate with it.")
        q, bound, low, high = rows[["q", "bound", "low", "high"]].iloc[0].tolist()
        _with_bound(self.corpus.run.bounds, self.component, bound)
        return replace(self, bound=bound, interval=None if np.isnan(low) else (low, high), _rule="quantile", _q=q)

    def save(self, path: PathLike) -> list[Path]:
        """Write the bounds file and, for official values, the snippets for the benchmark's settings.

        Other fitted bounds in the file stay, and one that is replaced is kept in a copy. Returns the files written.
        """
        saved = save_bounds(self.bounds, path, self.corpus.run.sources)
        return [saved.path, *saved.snippets]

    @property
    def _new(self) -> Range:
        return _with_bound(self.corpus.run.bounds, self.component, self.bound).range_of(self.component)

    @cached_property
    def _old_means(self) -> pd.Series:
        return self._means(self.corpus.run.bounds)

    def _means(self, bounds: Bounds) -> pd.Series:
        return 100 * self.corpus.model_means(metric_scores(self.corpus.videos, self.metric, bounds))

    def __repr__(self) -> str:
        interval = "no interval" if self.interval is None else "95 % interval {:.6g} to {:.6g}".format(*self.interval)
        facts = filter(None, [interval, self.label, self.status, self.estimate])
        return f"{self.component} bound {self.bound:.6g} ({'; '.join(facts)}), was {self.old_bound:.6g}"

    def _repr_html_(self) -> str:
        facts = "; ".join(filter(None, [interval_in_words(self.interval), self.label, self.status, self.estimate]))
        table = {
            "": ["old", "new"],
            "bound": [self.old_bound, self.bound],
            "clipped": [f"{share:.1%}" for share in (self.clipped.before[0], self.clipped_share)],
            "scores": self.marks,
        }
        return result_html(
            f"The {TITLES[self.component]} bound is {self.bound:.4g} ({facts}). "
            f"Rank changes: {(self.ranks.move != 0).sum()} of {len(self.ranks)}.",
            pd.DataFrame(table),
        )


def calibrate(
    run: Run,
    component: str = "mse",
    rule: Rule = "quantile",
    q: float = 0.95,
    *,
    resamples: int = bootstrap.RESAMPLES,
    seed: int = 0,
) -> Calibration:
    """Fit a bound to a run's raw values. Beside legacy rows, an even sample of rescored videos gives an estimate.

    Args:
        run: The corpus. A model's samples of one case are averaged first.
        component: mse, ssim, lpips or aepe.
        rule: quantile, matched, baseline or max (docs/calibration.md explains each), or your own function from a
            table, with a row per model and case, to the bound. It is called again for every resample.
        q: The share of the videos that the quantile rule leaves unclipped.
        resamples: Of the bootstrap.
        seed: Likewise.

    >>> result = wa.calibrate(run, rule=lambda videos: 3 * videos.mse.median(), resamples=50)
    >>> result.bound == 3 * float(run.videos.mse.median()), result.status
    (True, 'proxy')
    """
    component, rule = pick(component, METRIC_OF, "component"), rule if callable(rule) else pick(rule, RULES, "rule")
    if not isinstance(q, float | np.floating) or not 0 < q < 1:
        raise WaLabError(f"q must lie between 0 and 1, such as 0.95, not {q!r}; for the worst video use the rule max.")
    if not all(isinstance(number, int | np.integer) for number in (resamples, seed)) or resamples < 2 or seed < 0:
        raise WaLabError("The bootstrap needs at least 2 resamples and a whole seed that is not negative.")
    corpus = Corpus.of(run, component)
    _require_columns(corpus.videos, component, rule)
    fit = Fit.of(corpus.means, component, run.bounds.range_of(component))
    bound = fit.bound(rule, q)
    _with_bound(run.bounds, component, bound)  # refuses a degenerate bound before the slow part

    quantiles = np.unique([*_QUANTILES, q])
    curve = fit.quantile(np.ones(len(fit.rows), np.int64), quantiles)
    low, high = intervals(corpus, fit, rule, q, quantiles, np.array([bound, *curve]), resamples, seed)
    beyond = np.less if fit.old.higher_is_better else np.greater
    clipped = [beyond(corpus.videos[component].to_numpy(), value).mean() for value in curve]
    sensitivity = pd.DataFrame({"q": quantiles, "bound": curve, "low": low[1:], "high": high[1:], "clipped": clipped})
    interval = None if np.isnan(low[0]) else (float(low[0]), float(high[0]))
    result = Calibration(corpus, bound, interval, sensitivity, resamples, seed, rule, q, fit)
    for note in result.warnings:
        warn(note)
    return result


def _require_columns(videos: pd.DataFrame, component: str, rule: Rule) -> None:
    if rule == "baseline" and component != "mse":
        raise WaLabError("The rule baseline is for mse only: the plain blend's other errors are not stored.")
    for column in (component, needed_column(rule, component)):
        if (lacking := videos[videos[column].isna()]).size:
            raise WaLabError(
                f"Calibrating {component} by {'your rule' if callable(rule) else f'the rule {rule}'} needs the column "
                f"{column}, which {len(lacking):,} videos lack ({video_names(lacking, 3)}); imported reports have no "
                "mse_wrapped or mse_blend beside the corrected MSE, and the classical backend has no lpips."
            )


def _with_bound(bounds: Bounds, component: str, bound: float, origin: Origin | None = None) -> Bounds:
    old = bounds.range_of(component)
    lower, upper = (bound, old.upper) if old.higher_is_better else (old.lower, bound)
    if upper <= lower:
        raise WaLabError(
            f"The {component} bound would be {bound:g}, no worse than a perfect value: too many videos have no error, "
            "or the rule does not suit this component."
        )
    new = Range(lower=lower, upper=upper, higher_is_better=old.higher_is_better, calibration=origin)
    return bounds.model_copy(update={component: new})
