"""A bound that was fitted to a corpus, and the tables of evidence for it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from wa_lab.bounds import Bounds, Range
from wa_lab.calibration.corpus import Corpus
from wa_lab.calibration.effects import Ranker, clipped_shares, component_shares
from wa_lab.calibration.objection import Objection
from wa_lab.calibration.robustness import Robustness, sweep_bound
from wa_lab.calibration.rules import DEFAULT_Q, ERRORS_ON_A_PART, RULES, BoundRule, Fit
from wa_lab.calibration.uncertainty import Resampling
from wa_lab.errors import WaLabError
from wa_lab.runs.cases import Standings
from wa_lab.table import video_names

#: The quantiles of ``sensitivity``, beside the one that was asked for.
_QUANTILES = np.arange(50, 100) / 100


@dataclass(frozen=True, eq=False, repr=False)
class FittedBound:
    """A bound, how sure it is, and what it changes, in numbers. ``api.Calibration`` adds the words.

    Where several bounds were fitted together, it is one of them, and its scores and ranks are under them all.
    """

    corpus: Corpus
    method: BoundRule
    bound: float
    #: The 95 % interval, or the reason why there is none.
    certainty: tuple[float, float] | Objection
    #: The bounds that the new ones are put into: the run's, or those of a file that holds an earlier fit.
    base: Bounds
    # The results of other rules and quantiles share these two, and so whatever they have worked out.
    _resampling: Resampling
    _ranker: Ranker
    #: The bounds of other components that were fitted with this one.
    _others: tuple[Self, ...] = ()

    @classmethod
    def of(cls, corpora: Sequence[Corpus], method: BoundRule, *, q: float, resamples: int, seed: int) -> Self:
        """Fit a bound to each of ``corpora``, which differ only in their component. The first is the result's own.

        ``q`` is among the quantiles of ``sensitivity``, whatever the rule.
        """
        for corpus in corpora:
            _require_columns(corpus, method)
        ranker = Ranker(corpora[0])
        fitted = []
        for corpus in corpora:
            fit = Fit.of(corpus.means, corpus.component, corpus.run.bounds.range_of(corpus.component))
            share = len(corpus.videos) / corpus.total if corpus.is_sample else None
            resampling = Resampling(fit, share, np.union1d(_QUANTILES, q), resamples, seed)
            bound = _checked_bound(corpus, fit, method)
            certainty = resampling.interval(method, bound)
            fitted.append(cls(corpus, method, bound, certainty, corpus.run.bounds, resampling, ranker))
        first, *others = fitted
        return replace(first, _others=tuple(others))

    def by_rule(self, method: BoundRule) -> Self:
        """The result of another rule, from the same corpus and resamples."""
        others = tuple(other.by_rule(method) for other in self._others)
        bound = _checked_bound(self.corpus, self.fit, method)
        certainty = self._resampling.interval(method, bound)
        return replace(self, method=method, bound=bound, certainty=certainty, _others=others)

    def at(self, q: float) -> Self:
        """The quantile rule's result at one of the values of ``sensitivity.q``, from the same resamples."""
        for known in self._resampling.quantiles.tolist():
            if math.isclose(known, q, rel_tol=1e-12):
                return self.by_rule(BoundRule("quantile", known))
        raise WaLabError(f"There is no result at q = {q}: call wa.calibrate with it.")

    @cached_property
    def parts(self) -> dict[str, Self]:
        """The result for each component that was fitted, beginning with this one. All have the same ``ranks``."""
        alone = (replace(self, _others=()), *self._others)
        parts = {self.component: self}
        for part in self._others:
            others = tuple(other for other in alone if other is not part)
            parts[part.component] = replace(part, base=self.base, _others=others)
        return parts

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
        return self.method.name

    @property
    def q(self) -> float | None:
        """The quantile rule's quantile; None under any other rule."""
        return self.method.q

    @property
    def resamples(self) -> int:
        return self._resampling.resamples

    @property
    def seed(self) -> int:
        return self._resampling.seed

    @property
    def fit(self) -> Fit:
        return self._resampling.fit

    @cached_property
    def fingerprint(self) -> str:
        """The SHA-256 of the keys and the raw values that the rule read."""
        return self.corpus.fingerprint([self.component, self.method.column(self.component)])

    @property
    def old_bound(self) -> float:
        return self.fit.old.worst

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95 % interval; None where it would cover too seldom, and then ``warnings`` says why."""
        return None if isinstance(self.certainty, Objection) else self.certainty

    @property
    def new_range(self) -> Range:
        """The component's range with the new bound, and as yet no origin."""
        return _range_ending_at(self.bound, self.corpus)

    @cached_property
    def sensitivity(self) -> pd.DataFrame:
        """The quantile rule's ``bound``, its interval from ``low`` to ``high``, and the share ``clipped``, by ``q``."""
        curve = self._resampling.curve
        values = self.corpus.videos[self.component].to_numpy()
        beyond = np.less if self.fit.old.higher_is_better else np.greater
        return curve.assign(clipped=[beyond(values, bound).mean() for bound in curve.bound])

    @cached_property
    def leave_one_out(self) -> pd.DataFrame:
        """The ``bound`` with each ``model`` left out, and its relative ``change``. A lone model has no row."""
        if self.q is None:
            bounds = np.array([self._bound_of_part(weights) for weights in self.fit.without_each_model()], float)
        else:
            bounds = self._resampling.quantiles_without_each_model[self.q].to_numpy(float)
        best = self.fit.old.best
        change = (bounds - best) / (self.bound - best) - 1
        return pd.DataFrame({"model": self.fit.models_to_leave_out, "bound": bounds, "change": change})

    def _bound_of_part(self, weights: np.ndarray) -> float:
        """The bound of a part of the fit's rows; NaN where a user's rule misses a row or a group that it names."""
        try:
            return self.fit.refit(weights, self.method)
        except ERRORS_ON_A_PART:
            return math.nan

    @property
    def clipped_share(self) -> float:
        """The share of all videos beyond the new bound."""
        return self._share_clipped_by(self.new_range)

    @property
    def old_clipped_share(self) -> float:
        """The share of all videos beyond the old bound."""
        return self._share_clipped_by(self.fit.old)

    def _share_clipped_by(self, limits: Range) -> float:
        return float(limits.clips(self.corpus.videos[self.component]).mean())

    @cached_property
    def clipped(self) -> pd.DataFrame:
        """The share of videos beyond the bound ``before`` and ``after``: in all, by model, style and category."""
        return clipped_shares(self.corpus, self.fit.old, self.new_range)

    @cached_property
    def components(self) -> pd.DataFrame:
        """Each ``component``'s ``old_bound`` and ``bound``, and the share that they clip, ``before`` and ``after``."""
        return component_shares(self.corpus, self._bounds_at(self.bound))

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Each model's ``published``, ``old`` and ``new`` score in its suite, and its ``change`` from the published.

        ``old_rank`` and ``new_rank`` have ranges, such as ``new_low`` to ``new_high``. ``move`` is the rise from the
        old order and ``published_move`` that from the published one; a swap between tied models is none. A sample
        leaves empty the ranks and moves that it does not settle.
        """
        return self._ranker.table(self._bounds_at(self.bound), self._standings)

    def ranks_at(self, bound: float) -> pd.DataFrame:
        """``ranks`` as they would be under another value of the bound."""
        return self._ranker.table(self._bounds_at(bound), self._standings_at(bound))

    @cached_property
    def kendall_tau(self) -> dict[str, float]:
        """Agreement of the old and new order in each suite (τ-b): 1 if only tied models swap, NaN without an order."""
        return self._ranker.agreement(self._standings)

    @cached_property
    def robustness(self) -> Robustness:
        """The ranks under other values of this bound, and the range of those over which the settled order holds."""
        rules = {self.method: self.bound}
        for name in RULES:
            rule = BoundRule.of(name, self.q or DEFAULT_Q)
            with suppress(WaLabError):  # it lacks a raw value, or does not suit the component
                rules[rule] = _checked_bound(self.corpus, self.fit, rule)
        return sweep_bound(self._standings_at, self.bound, rules, self.fit.old)

    @cached_property
    def _standings(self) -> Standings:
        return self._standings_at(self.bound)

    def _standings_at(self, bound: float) -> Standings:
        return self._ranker.standings(self._bounds_at(bound))

    def _bounds_at(self, bound: float) -> Bounds:
        """``base`` with the new ranges, of which this component's ends at ``bound``."""
        ranges = {other.component: other.new_range for other in self._others}
        ranges[self.component] = _range_ending_at(bound, self.corpus)
        return self.base.model_copy(update=ranges)


def _checked_bound(corpus: Corpus, fit: Fit, method: BoundRule) -> float:
    """The rule's bound. One that is degenerate is refused here, before the slow resampling."""
    _require_columns(corpus, method)
    return _range_ending_at(fit.bound(method), corpus).worst


def _require_columns(corpus: Corpus, method: BoundRule) -> None:
    """Refuse a rule that reads a raw value which some videos lack."""
    component = corpus.component
    if method.kind == "baseline" and component != "mse":
        raise WaLabError("The rule baseline is for mse only: the plain blend's other errors are not stored.")
    for column in (component, method.column(component)):
        if not corpus.videos[column].hasnans:
            continue
        lacking = corpus.videos[corpus.videos[column].isna()]
        rule = "your rule" if method.function else f"the rule {method.kind}"
        raise WaLabError(
            f"Calibrating {component} by {rule} needs the column {column}, which {len(lacking):,} videos lack "
            f"({video_names(lacking, 3)}). Imported reports have no mse_wrapped or mse_blend beside the corrected "
            "MSE, and the classical backend has no lpips."
        )


def _range_ending_at(bound: float, corpus: Corpus) -> Range:
    """The range of the corpus's component, with ``bound`` as the end that scores 0."""
    old = corpus.run.bounds.range_of(corpus.component)
    lower = bound if old.higher_is_better else old.lower
    upper = old.upper if old.higher_is_better else bound
    if upper <= lower:
        raise WaLabError(
            f"The {corpus.component} bound would be {bound:g}, no worse than a perfect value: too many videos have "
            "no error, or the rule does not suit this component. Choose a higher q, or another rule."
        )
    return Range(lower=lower, upper=upper, higher_is_better=old.higher_is_better)
