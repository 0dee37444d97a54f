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
_MOST_TERMS = 12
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


class _Terms(NamedTuple):
    """Shapes that can describe a part of a curve."""

    #: Places × terms.
    shapes: Floats
    #: Of each term: "spike", "bend" or "beat".
    kinds: np.ndarray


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
    return [*_rhythm(phase_sizes, length), *_spikes(spike_sizes, description.spikes), *_drift(rises)]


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
    line, _ = np.linalg.qr(standardized(np.vander(np.arange(length), 2)))

    def beyond_a_line(columns: Floats) -> Floats:
        columns = standardized(columns)
        return columns - line @ (line.T @ columns)

    curve = beyond_a_line(np.nanmean(logs, axis=0)[:, None])[:, 0]
    descriptions = []
    for period in (1, *_periods(length)):
        terms = _terms(length, period)
        chosen, cost = _choose(curve, beyond_a_line(terms.shapes), _MOST_TERMS + period)
        if period > 1:
            cost += _TERM_COST / 2
        spikes = terms.shapes[:, chosen & (terms.kinds == "spike")].any(axis=1)
        bends = terms.shapes[:, chosen & (terms.kinds == "bend")]
        descriptions.append(_Description(cost, period, np.flatnonzero(spikes).tolist(), bends))
    return min(descriptions, key=lambda description: description.cost)


def _terms(length: int, period: int) -> _Terms:
    """Return the terms to choose from. Spikes and beats also come in twos, since one bad frame spoils two steps."""
    places = np.arange(length)[:, None]
    singles = np.eye(length)
    since = places - np.arange(_SHORTEST_STRETCH, length - _SHORTEST_STRETCH + 1)
    beats = places % period == np.arange(period)
    beats_in_twos = beats | np.roll(beats, -1, axis=1)
    comes_round = beats.sum(axis=0) >= _FEWEST_BEATS
    shapes = {
        "spike": np.hstack([singles, singles[:, 1:] + singles[:, :-1]]),
        "bend": np.hstack([since >= 0, np.maximum(since[:, 1:], 0)]),
        "beat": np.hstack([beats[:, comes_round], beats_in_twos[:, comes_round]]),
    }
    kinds = np.repeat(list(shapes), [each.shape[1] for each in shapes.values()])
    return _Terms(np.hstack(list(shapes.values())), kinds)


def _choose(curve: Floats, shapes: Floats, most: int) -> tuple[np.ndarray, float]:
    """Take the shape that explains most of ``curve``, as long as that pays. Return which are taken, and the cost."""
    chosen = np.zeros(shapes.shape[1], dtype=bool)
    for _ in range(most):
        squares = np.einsum("ij,ij->j", shapes, shapes)
        is_new = squares > 1e-6  # and not the sum of some that are taken
        gains = np.divide((curve @ shapes) ** 2, squares, out=np.zeros_like(squares), where=is_new)
        best = gains.argmax()
        if gains[best] < _TERM_COST:
            break
        chosen[best] = True
        direction = shapes[:, best] / np.sqrt(squares[best])
        curve = curve - direction * (direction @ curve)
        shapes = shapes - np.outer(direction, direction @ shapes)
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


def _agreed(sizes: Floats, among: int) -> _Size | None:
    """Return the mean of the cases' ``sizes``, if it matters and is sure as the best of ``among`` tries."""
    found = mean_intervals(pd.DataFrame(sizes)).iloc[0]
    is_sure = found.p * among * _KINDS < ALPHA
    if not is_sure or abs(found["mean"]) < np.log(LEAST_RATIO):
        return None
    ratio, low, high = np.exp(found[["mean", "low", "high"]]).tolist()
    return _Size(ratio, low, high, int(found.cases))


def _rhythm(phases: Floats, length: int) -> Iterator[TimePattern]:
    """Yield the rhythm, if there is one. Its size is the worst phase over the others."""
    period = phases.shape[1]
    phases = phases[np.isfinite(phases).all(axis=1)]
    if period == 1 or len(phases) < MIN_CASES:
        return
    worst = int(phases.mean(axis=0).argmax())
    others = np.delete(phases, worst, axis=1).mean(axis=1)
    # Any phase of any period might have been chosen; but the test has two sides, and only a rise is ever tried.
    tries = sum(_periods(length)) // 2
    if size := _agreed(phases[:, worst] - others, tries):
        yield TimePattern("rhythm", period, worst, *size)


def _spikes(sizes: Floats, places: list[int]) -> Iterator[TimePattern]:
    """Yield the spikes, each at the highest of its neighbouring places. The cost of a term has paid for the search."""
    rises = {}
    for place, own in zip(places, sizes.T, strict=True):
        size = _agreed(own, among=1)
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
    if size := _agreed(rises, among=1):
        yield TimePattern("drift", None, None, *size)
