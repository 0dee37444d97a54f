"""``wa.calibrate``: a new bound from stored raw values, how sure it is, and what it changes."""

import hashlib
import textwrap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from msgspec import structs

from wa_lab.analysis.ranking import leaderboard
from wa_lab.bounds import WRAPPED_MSE_BOUND, Bounds, Origin, Range
from wa_lab.calibration import effects
from wa_lab.calibration.corpus import ALL, Corpus, choose_corpus
from wa_lab.calibration.rules import (
    RULES,
    Rule,
    clipped_before,
    estimator,
    fewest_cases,
    mirrored_interval,
    resampled_cases,
)
from wa_lab.calibration.save import described, fit_together, holdings, joined, saving
from wa_lab.errors import WaLabError, quoted, require_whole, warn
from wa_lab.files import PathLike, user_path
from wa_lab.metrics import METRICS
from wa_lab.names import KEY, counted, listing, pick, together
from wa_lab.runs.run import Run
from wa_lab.table import scored_value
from wa_lab.words import TITLES, as_html, marks, number

#: The quantiles of ``sensitivity``, beside the one that was asked for.
_QUANTILES = np.arange(50, 100) / 100
#: What a sound rule of the user's may raise on a part of the corpus, which can lack a row or repeat one.
_ERRORS_ON_A_PART = (LookupError, ValueError, ArithmeticError)
#: The raw value that a rule for MSE reads beside it.
_ALSO_READ = {("mse", "matched"): "mse_wrapped", ("mse", "baseline"): "mse_blend"}
#: The relative change of the bound without a model, above which that model dominates the bound.
_DECISIVE_CHANGE = 0.25
#: The cases that a rule which is no quantile needs for an interval.
_FEWEST_CASES = 40
_NOTE_LINES = textwrap.TextWrapper(72, break_long_words=False, break_on_hyphens=False)
#: The columns of ``rank_cells``.
_SHOWN = [
    "suite",
    "model",
    "published",
    "old",
    "new",
    "change",
    "new_rank",
    "new_low",
    "new_high",
    "move",
    "settled_move",
    "published_move",
]


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """What ``wa.calibrate`` returns. Where several bounds were fitted together, its scores are under them all."""

    corpus: Corpus
    component: str
    rule: Rule
    q: float
    resamples: int
    seed: int
    #: The bounds that the new ones are put into: the run's, or those of a file that holds an earlier fit.
    base: Bounds

    def at(self, q: float) -> Self:
        """The quantile rule's result at ``q``, from the same resamples."""
        if not isinstance(q, float | np.floating) or not 0 < q < 1:
            raise WaLabError(
                f"q must lie between 0 and 1, such as 0.95, not {quoted(q)}; for the worst video use the rule max."
            )
        return replace(self, rule="quantile", q=round(float(q), 12))

    def within(self, path: PathLike) -> Self:
        """This result with the scores that a bounds file would give after ``save``, which keeps its other bounds."""
        return replace(self, base=joined(self.bounds, user_path(path)))

    def save(self, path: PathLike) -> list[Path]:
        """Write the bounds file and, for official values, the snippets for the benchmark's settings.

        Other bounds in the file stay if they are of the same backend, and any that is replaced is kept in a copy.
        Returns the files written.
        """
        with saving(self.bounds, user_path(path), self.corpus.run.sources) as written:
            whole = joined(self.bounds, written[0])
        if whole != self.bounds:
            warn(f"{holdings(whole)} This result's scores use only its own.")
        return written

    # The bound

    @property
    def metric(self) -> str:
        return self.corpus.metric

    @property
    def status(self) -> str:
        return self.corpus.status

    @property
    def label(self) -> str:
        """The rule's name, with any quantile: ``quantile 0.95``. That of your own function begins with ``custom``."""
        return f"quantile {self.q:g}" if self.rule == "quantile" else self._rule_name

    @property
    def _rule_name(self) -> str:
        return self.rule if isinstance(self.rule, str) else f"custom {getattr(self.rule, '__name__', 'rule')}"

    @cached_property
    def parts(self) -> dict[str, Self]:
        """The result for each component that was fitted."""
        return {name: replace(self, component=name) for name in self.corpus.components} | {self.component: self}

    @property
    def old_range(self) -> Range:
        return self.corpus.run.bounds.range_of(self.component)

    @property
    def old_bound(self) -> float:
        return self.old_range.worst

    @cached_property
    def bound(self) -> float:
        """The new raw value at which the score reaches 0."""
        videos = self.corpus.videos
        if self.rule == "baseline" and self.component != "mse":
            raise WaLabError("The rule baseline is for mse only: the plain blend's other errors are not stored.")
        for column in self._columns:
            if videos[column].hasnans:
                raise WaLabError(
                    f"Calibrating {self.component} by {self.label} needs the column {column}, which is absent for "
                    f"{counted(videos[column].isna().sum(), 'video')}. Imported reports have no mse_wrapped or "
                    "mse_blend beside the corrected MSE, and the classical backend has no lpips."
                )
        bound = self._by_case(np.ones(self.corpus.cases, int))
        if not pd.api.types.is_number(bound) or not np.isfinite(bound):
            raise WaLabError(f"A rule must return one finite number, and yours returned {quoted(bound):.60}.")
        if self.old_range.worse * (bound - self.old_range.best) <= 0:
            raise WaLabError(
                f"The {self.component} bound would be {bound:g}, no worse than a perfect value: too many videos have "
                "no error, or the rule does not suit this component. Choose a higher q, or another rule."
            )
        return float(bound)

    @property
    def _columns(self) -> list[str]:
        return [self.component, _ALSO_READ.get((self.component, self._rule_name), self.component)]

    def _estimator(self, groups: np.ndarray, rule: Rule, q: Any) -> Callable[[np.ndarray], Any]:
        return estimator(self.corpus.videos, groups, self.component, self.old_range, rule, q)

    @cached_property
    def _by_case(self) -> Callable[[np.ndarray], Any]:
        return self._estimator(self.corpus.case_numbers, self.rule, self.q)

    def _resampled(self, by_case: Callable[[np.ndarray], Any]) -> np.ndarray:
        return np.array(list(map(by_case, resampled_cases(self.corpus.cases, self.resamples, self.seed))), float)

    def range_at(self, bound: float, origin: Origin | None = None) -> Range:
        """The component's range, with ``bound`` as the end that scores 0."""
        old = self.old_range
        lower, upper = sorted([old.best, float(bound)])
        return Range(lower, upper, old.higher_is_better, origin)

    @cached_property
    def bounds(self) -> Bounds:
        """``base`` with the fitted bounds put in. They score this metric under the corpus's protocol only."""
        ranges = {name: part.range_at(part.bound, part._origin) for name, part in self.parts.items()}
        name = f"{self.component}-{self._rule_name}-{self.status}-{self._origin.fingerprint[:8]}"
        protocols = self.base.protocols | {self.metric: self.corpus.protocol}
        return structs.replace(self.base, name=name, protocols=protocols, **ranges)

    @cached_property
    def _origin(self) -> Origin:
        corpus = self.corpus
        videos = corpus.videos[[*KEY, *dict.fromkeys(self._columns)]].sort_values(KEY)
        keys = (videos.model + "\t" + videos.case + "\t" + videos["sample"]).str.removesuffix("\t")
        hashed = "\n".join(keys.tolist()).encode() + videos[self._columns].to_numpy("<f8").tobytes()
        estimate = f", estimated from {len(videos):,} of {len(corpus.measured):,} videos" if corpus.is_sample else ""
        return Origin(
            rule=self._rule_name + estimate,
            q=self.q if self.rule == "quantile" else None,
            interval=self.interval,
            resamples=self.resamples,
            seed=self.seed,
            status=self.status,
            videos=len(videos),
            cases=corpus.cases,
            models=videos.model.unique().tolist(),
            fingerprint=hashlib.sha256(hashed).hexdigest(),
        )

    # How sure it is

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95 % interval; None where it would cover too seldom, and then ``warnings`` says why."""
        return None if isinstance(self._interval, str) else self._interval

    @cached_property
    def _interval(self) -> tuple[float, float] | str:
        """The interval, or the reason why there is none."""
        cases = self.corpus.cases
        q = 1 if self.rule == "max" else self.q
        if self.rule == "matched":
            q = 1 - clipped_before(self.corpus.videos, self.component, self.old_range).mean()
        if q in (0, 1):
            return f"under the rule {self.rule}, the bound is an extreme value here, which no resample can exceed"
        needed = fewest_cases(q) if self.rule in ("quantile", "matched") else _FEWEST_CASES
        if cases < needed:
            return f"this rule needs {needed:,} cases for one that can be trusted, and the corpus has {cases:,}"
        try:
            resampled = self._resampled(self._by_case)
        except _ERRORS_ON_A_PART as error:
            return f"on a resample, the rule raised {type(error).__name__}: {error}"
        if callable(self.rule) and not resampled.min() < self.bound < resampled.max():  # NaN fails this too
            return "resamples do not give numbers on both sides of the bound"
        return tuple(mirrored_interval(self.old_range, self.bound, resampled).tolist())

    @cached_property
    def sensitivity(self) -> pd.DataFrame:
        """The quantile rule's ``bound``, its interval from ``low`` to ``high``, and the share ``clipped``, by ``q``."""
        corpus = self.corpus
        old = self.old_range
        q = np.union1d(_QUANTILES, self.q)
        by_case = self._estimator(corpus.case_numbers, "quantile", q)
        bounds = by_case(np.ones(corpus.cases, int))
        low, high = mirrored_interval(old, bounds, self._resampled(by_case))
        clipped = np.greater.outer(old.worse * corpus.videos[self.component].to_numpy(), old.worse * bounds).mean(0)
        table = pd.DataFrame({"q": q, "bound": bounds, "low": low, "high": high, "clipped": clipped})
        table.loc[table.q.map(fewest_cases) > corpus.cases, ["low", "high"]] = np.nan
        return table

    @cached_property
    def leave_one_out(self) -> pd.DataFrame:
        """The ``bound`` with each ``model`` left out, and its relative ``change``. A lone model has no row."""
        numbers, models = pd.factorize(self.corpus.videos.model)
        bounds = np.full(len(models), np.nan)
        by_model = self._estimator(numbers, self.rule, self.q)
        for place, counts in enumerate(1 - np.eye(len(models), dtype=int)):
            with suppress(*_ERRORS_ON_A_PART):
                bounds[place] = by_model(counts)
        change = (bounds - self.bound) / (self.bound - self.old_range.best)
        table = pd.DataFrame({"model": models, "bound": bounds, "change": change})
        return table if len(models) > 1 else table.head(0)

    @cached_property
    def warnings(self) -> list[str]:
        """What should be known before the bound is trusted. ``wa.calibrate`` warns with these sentences."""
        found = list(self.corpus.caveats)
        for name, part in self.parts.items():
            decisive = part.leave_one_out[part.leave_one_out.change.abs() > _DECISIVE_CHANGE]
            if models := listing(f"{row.model} ({row.change:+.0%})" for row in decisive.itertuples()):
                found.append(f"The {TITLES[name]} bound depends on the choice of models: it moves without {models}.")
            if part.interval is None:
                found.append(f"There is no interval: {part._interval}.")
        return list(dict.fromkeys(found))

    # What it changes

    @cached_property
    def clipped(self) -> pd.DataFrame:
        """The share of videos beyond the bound ``before`` and ``after``: in all, by model, style and category.

        ``wrapped`` is the share that the benchmark's MSE bound clipped before the fix, where that is known.
        """
        videos = self.corpus.videos.assign(all="all")
        values = videos[self.component]
        flags = pd.DataFrame({"before": self.old_range.clips(values), "after": self.range_at(self.bound).clips(values)})
        wrapped = videos.mse_wrapped.to_numpy() if self.component == "mse" else np.nan
        flags.insert(0, "wrapped", np.heaviside(wrapped - WRAPPED_MSE_BOUND, 0))
        tables = {}
        for by in ("all", "model", "style", "category"):
            groups = flags.groupby(videos[by].array, sort=False)
            tables[by] = groups.size().to_frame("videos").join(groups.mean())
        return pd.concat(tables, names=["by", "name"]).reset_index()

    @cached_property
    def components(self) -> pd.DataFrame:
        """Each ``component``'s ``old_bound`` and ``bound``, and the share that they clip, ``before`` and ``after``."""
        rows = []
        for name in METRICS[self.metric].components:
            values = scored_value(self.corpus.videos, name).dropna()
            old = self.corpus.run.bounds.range_of(name)
            new = self.bounds.range_of(name)
            if len(values):
                rows.append((name, old.worst, new.worst, old.clips(values).mean(), new.clips(values).mean()))
        return pd.DataFrame(rows, columns=["component", "old_bound", "bound", "before", "after"])

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Each model's ``published``, ``old`` and ``new`` score and rank in its suite: see ``effects.ranks``."""
        return effects.ranks(self.corpus, self.bounds)

    @property
    def kendall_tau(self) -> dict[str, float]:
        """Kendall's τ-b of the old and the new ranks in each suite; NaN where any is unknown, or all are equal."""
        return {suite: effects.tau(own.old_rank, own.new_rank) for suite, own in self.ranks.groupby("suite")}

    @cached_property
    def by_rule(self) -> dict[str, Self]:
        """The result of this rule and of each of ours that gives a bound on this corpus, by its ``label``."""
        results = {}
        for rule in RULES:
            other = replace(self, rule=rule)
            with suppress(WaLabError):  # it lacks a raw value, or does not suit the component
                _ = other.bound
                results[other.label] = other
        return results | {self.label: self}

    @cached_property
    def robustness(self) -> pd.DataFrame:
        """The ranks under other values of this bound, and whether the order ``holds``: see ``effects.robustness``."""
        marked = [self.old_bound, *(other.bound for other in self.by_rule.values())]
        tried = {
            bound: structs.replace(self.bounds, **{self.component: self.range_at(bound)})
            for bound in effects.bounds_around(marked, self.old_range)
        }
        return effects.robustness(self.corpus, tried, self.bound)

    @property
    def old_leaderboard(self) -> pd.DataFrame:
        """The whole run's leaderboard under its own bounds."""
        return leaderboard(self.corpus.run)

    @cached_property
    def new_leaderboard(self) -> pd.DataFrame:
        """The whole run's leaderboard under ``bounds``."""
        return leaderboard(self.corpus.run.under(self.bounds))

    # In words

    def marks(self, bounds: Bounds) -> str:
        """The status and any provisional mark of the corpus's scores under ``bounds``."""
        return marks(self.status, METRICS[self.metric].has_legacy and self.status != "legacy" and bounds.provisional)

    @property
    def rank_cells(self) -> pd.DataFrame:
        """``ranks`` as a reader wants them, with the marks in the headings."""
        titles = {"old": f"old ({self.marks(self.corpus.run.bounds)})", "new": f"new ({self.marks(self.bounds)})"}
        cells = self.ranks[_SHOWN].round(2).replace(-0.0, 0.0)
        cells = cells.dropna(axis=1, how="all").rename(columns=lambda name: titles.get(name, name.replace("_", " ")))
        return cells if cells.suite.nunique() > 1 else cells.drop(columns="suite")

    @property
    def robustness_note(self) -> str:
        """The sentences that say over what range of bounds the settled order holds."""
        return effects.robustness_note(self.robustness, TITLES[self.component], self.bound, self.old_bound)

    @property
    def effect(self) -> str:
        """The sentences on the share of the videos that each bound clips, and on the ranks."""
        rows = self.components.itertuples()
        shares = together(f"{row.after:.1%} on {TITLES[row.component]} (was {row.before:.1%})" for row in rows)
        taus = " and ".join(number(tau, ".2f") for tau in self.kendall_tau.values())
        moves = self.ranks.move
        changed = f"{moves.abs().gt(0).sum()} of {moves.count()} (Kendall's tau {taus})" if moves.count() else "unknown"
        return f"The share of videos clipped is {shares}. Ranks that the bound changes: {changed}."

    @property
    def change_note(self) -> str:
        """Plain text to paste: what was wrong, the rule, the corpus, the bound with its interval, and the effect."""
        paragraphs = [f"Recalibrate {TITLES[self.metric]}"]
        if self.corpus.run.bounds.provisional and not self.bounds.provisional:
            paragraphs.append(
                "What was wrong: MSE was computed in 8 bits, so each squared difference wrapped modulo 256 and large "
                "errors counted as small. Its bound was fitted to those values, and cannot be converted."
            )
        change = self.ranks.change
        published = f"From the published ones, they differ by {change.min():+.2f} to {change.max():+.2f} points. "
        paragraphs += [
            f"{holdings(self.bounds)} The old {TITLES[self.component]} bound was {self.old_bound:.6g}.",
            f"The rule gives {RULES.get(self._rule_name, 'the value of a function of the videos')}. The corpus has "
            f"{counted(self.corpus.cases, 'case')}, the protocol {self.corpus.protocol} and the fingerprint "
            f"{self._origin.fingerprint[:12]}.",
            f"The new scores are {self.marks(self.bounds)}. {published if change.count() else ''}{self.effect}",
            self.robustness_note,
        ]
        return "\n\n".join(map(_NOTE_LINES.fill, paragraphs))

    def __repr__(self) -> str:
        return " ".join(
            f"The new {TITLES[name]} bound is {described(self.bounds, name)}, in place of {part.old_bound:.6g}."
            for name, part in self.parts.items()
        )

    def _repr_html_(self) -> str:
        return as_html(repr(self), self.effect)._repr_html_()


def calibrate(
    run: Run, component: str = "mse", rule: Rule = "quantile", q: float = 0.95, *, resamples: int = 1000, seed: int = 0
) -> Calibration:
    """Fit a bound to a run's raw values. Beside legacy rows, an even sample of rescored videos gives an estimate.

    Args:
        run: The corpus. Every video counts once, since scores clip each video.
        component: mse, ssim, lpips or aepe; or all, for those of smoothness together. The result is then that of MSE,
            with scores under all the new bounds, and its ``parts`` hold each component's.
        rule: quantile, matched, baseline or max (see docs/reference/calibration.md), or your own function from a
            table, with a row per video, to the bound. It is called again for every resample.
        q: The share of the videos that the quantile rule leaves unclipped.
        resamples: How many resamples of the cases the bootstrap draws.
        seed: The seed of the bootstrap.

    >>> result = wa.calibrate(run, rule=lambda videos: 3 * videos.mse.median(), resamples=50)
    >>> result.bound == 3 * float(run.videos.mse.median()), result.status
    (True, 'proxy')
    """
    require_whole("resamples", resamples, least=2)
    require_whole("seed", seed, least=0)
    if not callable(rule):
        rule = pick(rule, RULES, "rule")
    elif component == ALL:
        raise WaLabError("Your rule gives one number, which cannot bound all the components: name one component.")
    corpus = choose_corpus(run, component)
    if not fit_together(run.bounds.protocols, {corpus.metric: corpus.protocol}):
        raise WaLabError(
            f"The bounds '{run.bounds.name}' are for values of another protocol than {corpus.protocol}. "
            "Leave out --bounds or bounds= to start from the benchmark's."
        )
    by_quantile = Calibration(corpus, corpus.components[0], rule, q, int(resamples), int(seed), run.bounds).at(q)
    result = replace(by_quantile, rule=rule)
    for sentence in result.warnings:
        warn(sentence)
    return result
