"""Rules that turn raw values into a bound. All four are ours: the benchmark publishes none."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wa_lab.bounds import WRAPPED_MSE_BOUND, Range
from wa_lab.calibration.bootstrap import Integers, weighted_quantile
from wa_lab.errors import WaLabError
from wa_lab.names import natural, pick
from wa_lab.runs.intervals import Floats

RULES = ("quantile", "matched", "baseline", "max")
DEFAULT_Q = 0.95
#: What a sound rule of the user's may raise on a part of the corpus, which can lack a row or repeat one.
ERRORS_ON_A_PART = (LookupError, ValueError, ArithmeticError)

#: A function from a table of videos to the bound.
OwnRule = Callable[[pd.DataFrame], float]


@dataclass(frozen=True)
class BoundRule:
    """One of ``RULES``, or a user's function, whose ``kind`` is "custom"."""

    kind: str
    #: Only the quantile rule has one.
    q: float | None = None
    function: OwnRule | None = field(default=None, hash=False)

    @classmethod
    def of(cls, rule: str | OwnRule, q: float = DEFAULT_Q) -> BoundRule:
        """The rule that the arguments of ``wa.calibrate`` name."""
        if callable(rule):
            return cls("custom", function=rule)
        kind = pick(rule, RULES, "rule")
        return cls(kind, q=q if kind == "quantile" else None)

    @property
    def name(self) -> str:
        """The kind, followed by the name of a user's function if that has one."""
        function_name = getattr(self.function, "__name__", "")
        return f"{self.kind} {function_name}" if function_name.isidentifier() else self.kind

    def column(self, component: str) -> str:
        """The raw value that the rule reads beside ``component``; the component itself if it reads no other."""
        if component == "mse" and self.kind == "matched":
            return "mse_wrapped"
        if component == "mse" and self.kind == "baseline":
            return "mse_blend"
        return component


@dataclass(frozen=True, eq=False)
class Fit:
    """The rows that rules read, in ascending order of the component. ``weights`` count how often each row is taken."""

    rows: pd.DataFrame
    values: Floats
    #: 1 where the old bound clipped the value that it was made for, and otherwise 0.
    clipped_before: Floats
    old: Range

    @classmethod
    def of(cls, rows: pd.DataFrame, component: str, old: Range) -> Fit:
        rows = rows.sort_values(component, kind="stable")
        values = rows[component].to_numpy()
        clipped = rows.mse_wrapped > WRAPPED_MSE_BOUND if component == "mse" else old.clips(values)
        return cls(rows, values, np.asarray(clipped, float), old)

    @property
    def each_once(self) -> Integers:
        """The weights of the corpus itself."""
        return np.ones(len(self.rows), np.int64)

    @cached_property
    def models_to_leave_out(self) -> list[str]:
        """The models in natural order; none if there is only one."""
        models = self.rows.model.unique()
        return sorted(models, key=natural) if len(models) > 1 else []

    def without_each_model(self) -> Iterator[Integers]:
        """The weights of the corpus without each of ``models_to_leave_out`` in turn."""
        model_of_row, names = pd.factorize(self.rows.model)
        for model in self.models_to_leave_out:
            yield (model_of_row != names.get_loc(model)).astype(np.int64)

    def bound(self, rule: BoundRule) -> float:
        """The bound of all the rows. A user's function gets them in the corpus's order."""
        if rule.function is None:
            return self.refit(self.each_once, rule)
        answer = rule.function(self.rows.sort_index())
        if not isinstance(answer, Real):
            raise WaLabError(f"A rule must return one finite number, and yours returned {type(answer).__name__}.")
        if not math.isfinite(answer):
            raise WaLabError(f"A rule must return one finite number, and yours returned {answer}.")
        return float(answer)

    def refit(self, weights: Integers, rule: BoundRule) -> float:
        """The bound of a resample or a part of the rows."""
        if rule.function is not None:
            drawn = np.repeat(np.arange(len(weights)), weights)
            return float(rule.function(self.rows.take(drawn).reset_index(drop=True)))
        q = self.quantile_taken(weights, rule)
        if q is None:
            return float(np.average(self.rows.mse_blend, weights=weights))
        return float(self.quantile(weights, q))

    def quantile_taken(self, weights: Integers, rule: BoundRule) -> float | None:
        """The quantile that a rule comes down to; None for the baseline and for a user's function."""
        if rule.kind == "matched":
            return 1 - np.average(self.clipped_before, weights=weights)
        if rule.kind == "max":
            return 1
        return rule.q

    def quantile(self, weights: Integers, q: ArrayLike) -> Floats:
        """The value that a share ``q`` of the rows is no worse than."""
        share = np.asarray(q, dtype=float)
        return weighted_quantile(self.values, weights, 1 - share if self.old.higher_is_better else share)
