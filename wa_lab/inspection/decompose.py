"""Finding a rhythm, spikes and drift in the errors of several cases.

``logs`` is always cases × places: the logarithm of each case's errors in order of time, and NaN after its end. A
*place* is a position in that series, which the metric turns into a frame.

There are two steps. First the mean curve is described with the fewest terms, so that the patterns compete and each
rise is explained once. Then that description is fitted to every case alone, and a pattern stands only if the cases
agree on it. The second step assumes nothing about the steps within a video, which are correlated.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from wa_lab.runs.intervals import ALPHA, MIN_CASES, Floats, mean_intervals

#: A pattern that changes the error by less than this factor is not reported, however sure it is.
LEAST_RATIO = 1.1
#: Fewer places than this show no pattern.
FEWEST_PLACES = 4
#: A rhythm's worst place must come round this often.
_FEWEST_BEATS = 3
_LONGEST_PERIOD = 100
#: What lasts fewer places than this is a spike, and no change of level.
_SHORTEST_STRETCH = 4
#: A term must lower the squared misfit, in standard errors, by this much. A rhythm costs half a term more.
_TERM_COST = 10.0
_MOST_TERMS = 24
_MOST_CORRELATION = 0.95
#: The three kinds of pattern share the chance of a false finding.
_KINDS = 3


class TimePattern(NamedTuple):
    """One pattern, in places. ``ratio`` is its size, with the 95 % interval ``low`` to ``high`` over ``cases``."""

    kind: Literal["rhythm", "spike", "drift"]
    period: int | None
    #: The spike's, or a rhythm's first worst.
    place: int | None
    ratio: float
    low: float
    high: float
    cases: int


class _Description(NamedTuple):
    """The terms that describe the mean curve, beyond a straight line."""

    cost: float
    #: 1 where there is no rhythm.
    period: int
    #: The places that stand out alone or in twos, upward or downward.
    spikes: list[int]
    #: Places × terms: lasting changes of level or slope.
    bends: Floats


def aligned(logs: Floats) -> Floats:
    """Return ``logs`` less each row's own level.

    A level is taken against the common curve, so that the mean does not jump where a short video ends.
    """
    changes = np.nanmean(np.diff(logs, axis=1), axis=0)
    common = np.concatenate([[0], np.cumsum(changes)])
    common -= common.mean()
    return logs - np.nanmean(logs - common, axis=1, keepdims=True)


def testable(logs: Floats) -> Floats:
    """Return ``logs`` as far as enough cases reach."""
    return logs[:, np.isfinite(logs).sum(axis=0) >= MIN_CASES]


def find_patterns(logs: Floats) -> list[TimePattern]:
    """Return the patterns on which the cases agree, given ``aligned`` logs."""
    logs = testable(logs)
    if logs.shape[1] < FEWEST_PLACES:
        return []
    residuals = logs - np.nanmean(logs, axis=0)
    correlation = _neighbour_correlation(residuals)
    description = _describe(logs, _noise(residuals, correlation), correlation)

    period = description.period
    length = logs.shape[1]
    phases = np.eye(period)[np.arange(length) % period]
    spikes = np.eye(length)[:, description.spikes]
    sizes = _fit_each_case(logs, np.hstack([phases, spikes, description.bends]), correlation)
    phase_sizes = sizes[:, :period]
    spike_sizes = sizes[:, period : period + len(description.spikes)]
    # Without the bends, the line carries every lasting change.
    rises = _fit_each_case(logs, np.hstack([phases, spikes]), correlation)[:, -1]
    return [*_rhythm(phase_sizes), *_spikes(spike_sizes, description.spikes), *_drift(rises)]


# The noise


def _neighbour_correlation(residuals: Floats) -> float:
    """Return the correlation of neighbouring places within a case."""
    variance = np.nanmean(residuals**2)
    if variance == 0:
        return 0.0
    covariance = np.nanmean(residuals[:, 1:] * residuals[:, :-1])
    return float(np.clip(covariance / variance, 0, _MOST_CORRELATION))


def _whitened(series: Floats, correlation: float) -> Floats:
    """Return each column less what its previous place predicts, which leaves independent noise (Prais–Winsten)."""
    first = np.sqrt(1 - correlation**2) * series[:1]
    return np.concatenate([first, series[1:] - correlation * series[:-1]])


def _noise(residuals: Floats, correlation: float) -> Floats:
    """Return the standard error of the whitened mean curve at each place.

    It has a floor, or thousands of cases would have every ripple described.
    """
    cases = np.isfinite(residuals).sum(axis=0)
    variance = np.nansum(_whitened(residuals.T, correlation) ** 2) / (cases - 1).sum()
    floor = np.log(LEAST_RATIO) / np.sqrt(_TERM_COST)
    return np.maximum(np.sqrt(variance / cases), floor)


# Describing the mean curve


def _periods(length: int) -> range:
    """Return the periods that a series of this length can show."""
    longest = (length - 1) // (_FEWEST_BEATS - 1)
    return range(2, min(longest, _LONGEST_PERIOD) + 1)


def _describe(logs: Floats, noise: Floats, correlation: float) -> _Description:
    """Return the cheapest description. A multiple of the true period needs more terms, and so loses."""

    def standardized(columns: Floats) -> Floats:
        return _whitened(columns, correlation) / noise[:, None]

    length = logs.shape[1]
    line, _ = np.linalg.qr(standardized(np.column_stack([np.ones(length), np.arange(length)])))

    def beyond_a_line(columns: Floats) -> Floats:
        columns = standardized(columns)
        return columns - line @ (line.T @ columns)

    curve = beyond_a_line(np.nanmean(logs, axis=0)[:, None])[:, 0]
    spikes = _spike_terms(length)
    bends = _bend_terms(length)
    without_rhythm = beyond_a_line(np.hstack([spikes, bends]))
    descriptions = []
    for period in (1, *_periods(length)):
        beats = beyond_a_line(_beat_terms(length, period))
        chosen, cost = _choose(curve, np.hstack([without_rhythm, beats]))
        if period > 1:
            cost += _TERM_COST / 2
        chosen_spikes, chosen_bends, _ = np.split(chosen, [spikes.shape[1], without_rhythm.shape[1]])
        places = np.flatnonzero(spikes[:, chosen_spikes].any(axis=1))
        descriptions.append(_Description(cost, period, places.tolist(), bends[:, chosen_bends]))
    return min(descriptions, key=lambda description: description.cost)


def _spike_terms(length: int) -> Floats:
    """Return places × terms: each place alone, and each two neighbours, since one bad frame spoils two steps."""
    singles = np.eye(length)
    return np.hstack([singles, singles[:, 1:] + singles[:, :-1]])


def _bend_terms(length: int) -> Floats:
    """Return places × terms: a change of level, and one of slope, from each place on."""
    starts = np.arange(_SHORTEST_STRETCH, length - _SHORTEST_STRETCH + 1)
    since = np.arange(length)[:, None] - starts
    return np.hstack([since >= 0, np.maximum(since[:, 1:], 0)], dtype=float)


def _beat_terms(length: int, period: int) -> Floats:
    """Return places × terms: each phase that comes round often enough, alone and with the next, and a ramp from it.

    The ramp is the error of a chunk, which grows until the next one begins.
    """
    phases = np.arange(min(period, length - (_FEWEST_BEATS - 1) * period))
    since = (np.arange(length)[:, None] - phases) % period
    return np.hstack([since == 0, since <= 1, since], dtype=float)


def _choose(curve: Floats, terms: Floats) -> tuple[np.ndarray, float]:
    """Take the term that explains most of ``curve``, as long as that pays. Return which are taken, and the cost."""
    chosen = np.zeros(terms.shape[1], dtype=bool)
    basis = np.empty((len(curve), 0))
    # Each term's squared length, without the part that the chosen ones explain.
    squares = np.einsum("ij,ij->j", terms, terms)
    for _ in range(_MOST_TERMS):
        gains = np.divide((curve @ terms) ** 2, squares, out=np.zeros_like(squares), where=squares > 1e-3)
        best = gains.argmax()
        if gains[best] < _TERM_COST:
            break
        chosen[best] = True
        new_part = terms[:, best] - basis @ (terms[:, best] @ basis)
        direction = new_part / np.linalg.norm(new_part)
        basis = np.column_stack([basis, direction])
        curve = curve - direction * (direction @ curve)
        squares = squares - (direction @ terms) ** 2
    return chosen, float(curve @ curve + _TERM_COST * chosen.sum())


# Asking the cases


def _fit_each_case(logs: Floats, shapes: Floats, correlation: float) -> Floats:
    """Return cases × terms: the size of each shape, and last the rise of a line from the case's start to its end.

    A size is NaN where the case is too short to tell it.
    """
    lengths = np.isfinite(logs).sum(axis=1)
    sizes = np.full((len(logs), shapes.shape[1] + 1), np.nan)
    for length in np.unique(lengths[lengths >= FEWEST_PLACES]):
        cases = lengths == length
        design = _whitened(np.column_stack([shapes[:length], np.linspace(0, 1, length)]), correlation)
        solver = np.linalg.pinv(design, rtol=1e-10)
        fitted = solver @ _whitened(logs[cases, :length].T, correlation)
        is_determined = np.isclose(np.diag(solver @ design), 1)
        sizes[cases] = np.where(is_determined, fitted.T, np.nan)
    return sizes


class _Size(NamedTuple):
    """The last fields of a ``TimePattern``."""

    ratio: float
    low: float
    high: float
    cases: int


def _agreed(sizes: Floats, tails: int) -> _Size | None:
    """Return the mean of the cases' ``sizes``, if it matters and is sure.

    ``tails`` counts the one-sided tests that could have given this finding.
    """
    found = mean_intervals(pd.DataFrame(sizes)).iloc[0]
    is_sure = found.p / 2 * tails * _KINDS < ALPHA
    if not is_sure or abs(found["mean"]) < np.log(LEAST_RATIO):
        return None
    ratio, low, high = np.exp(found[["mean", "low", "high"]]).tolist()
    return _Size(ratio, low, high, int(found.cases))


def _rhythm(phases: Floats) -> Iterator[TimePattern]:
    """Yield the rhythm, if there is one. Its size is the worst phase over the others."""
    period = phases.shape[1]
    phases = phases[np.isfinite(phases).all(axis=1)]
    if period == 1 or len(phases) < MIN_CASES:
        return
    worst = int(phases.mean(axis=0).argmax())
    others = np.delete(phases, worst, axis=1).mean(axis=1)
    if size := _agreed(phases[:, worst] - others, tails=period):
        yield TimePattern("rhythm", period, worst, *size)


def _spikes(sizes: Floats, places: list[int]) -> Iterator[TimePattern]:
    """Yield the spikes, each at the highest of its neighbouring places. The cost of a term has paid for the search."""
    rises = {}
    for place, own in zip(places, sizes.T, strict=True):
        size = _agreed(own, tails=1)
        if size and size.ratio > 1:
            rises[place] = size
    while rises:
        first = last = min(rises)
        while last + 1 in rises:
            last += 1
        stretch = {place: rises.pop(place) for place in range(first, last + 1)}
        peak = max(stretch, key=lambda place: stretch[place].ratio)
        yield TimePattern("spike", None, peak, *stretch[peak])


def _drift(rises: Floats) -> Iterator[TimePattern]:
    """Yield the drift, upward or downward, if there is one."""
    if size := _agreed(rises, tails=2):
        yield TimePattern("drift", None, None, *size)
