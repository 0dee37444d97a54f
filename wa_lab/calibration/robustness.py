"""How the order of the models depends on a bound."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from wa_lab.bounds import Range
from wa_lab.calibration.rules import BoundRule
from wa_lab.runs.cases import Standings

#: How many bounds are tried at even steps, beside those of the rules.
_STEPS = 25
#: They reach this many times beyond the strictest and the mildest of the rules and the old bound.
_BEYOND = 2


class Reversal(NamedTuple):
    """A ``bound`` under which ``model`` is no longer ahead of ``rival``."""

    bound: float
    suite: str
    model: str
    rival: str


@dataclass(frozen=True, eq=False)
class Robustness:
    """The range of bounds, around the chosen one, over which the settled order holds.

    The *settled order* is that of the pairs of models whose duel is settled under the chosen bound. It holds under
    another if each of those pairs keeps its direction. Tied models may swap.
    """

    #: It holds under all the bounds tried, or under some; or no pair is settled, and there is no order to hold.
    kind: Literal["throughout", "limited", "unsettled"]
    #: The least and the greatest bound of that range.
    low: float
    high: float
    #: How many of all the ``pairs`` of models are settled.
    settled: int
    pairs: int
    #: What ends the range, on each side where something does.
    reversals: list[Reversal]
    #: The bound of each rule that gives one.
    rules: Mapping[BoundRule, float]
    #: A row per ``bound`` tried, ``suite`` and ``model``, with the range of ranks from ``low`` to ``high``.
    ranks: pd.DataFrame


def sweep_bound(
    standings_at: Callable[[float], Standings], chosen: float, rules: Mapping[BoundRule, float], old: Range
) -> Robustness:
    """Rank the models under many bounds. ``chosen`` is among those of the ``rules``."""
    bounds = _bounds_to_try([old.worst, *rules.values()], old)
    standings = {bound: standings_at(bound) for bound in bounds}
    order = standings[chosen].order
    settled = order.index[order.settled & (order.lead > 0)]

    place = bounds.index(chosen)
    low, below = _last_to_hold(bounds[place::-1], standings, settled)
    high, above = _last_to_hold(bounds[place:], standings, settled)
    reversals = [reversal for reversal in (below, above) if reversal]
    kind: Literal["throughout", "limited", "unsettled"] = "limited" if reversals else "throughout"
    if settled.empty:
        kind = "unsettled"

    pairs = (len(order) - len(standings[chosen].ranks)) // 2
    ranges = pd.concat({bound: each.ranks[["low", "high"]] for bound, each in standings.items()}, names=["bound"])
    return Robustness(kind, low, high, len(settled), pairs, reversals, rules, ranges.reset_index())


def _bounds_to_try(marked: Iterable[float], old: Range) -> list[float]:
    """In ascending order, the ``marked`` bounds and round ones around them, whose errors rise by equal ratios."""
    bounds = set(marked)
    errors = [abs(bound - old.best) for bound in bounds]
    worse = -1 if old.higher_is_better else 1
    for error in np.geomspace(min(errors) / _BEYOND, max(errors) * _BEYOND, _STEPS):
        bounds.add(old.best + worse * float(f"{error:.2g}"))
    return sorted(bounds)


def _last_to_hold(
    bounds: Sequence[float], standings: Mapping[float, Standings], settled: pd.Index
) -> tuple[float, Reversal | None]:
    """The last of ``bounds`` up to which the ``settled`` pairs all keep their direction, and what the next one does."""
    last = bounds[0]
    for bound in bounds[1:]:
        lost = settled[standings[bound].order.lead.reindex(settled) <= 0]
        if len(lost):
            return last, Reversal(bound, *lost[0])
        last = bound
    return last, None
