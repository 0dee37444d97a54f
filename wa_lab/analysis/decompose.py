"""Finding a rhythm, spikes and drift in the errors of several cases.

``logs`` is always cases × places: the logarithm of each case's errors in order of time, and NaN after its end. A
*place* is a position in that series, which the metric turns into a frame.

There are two steps. First the mean curve is described with the fewest terms, so that the patterns compete and each
rise is explained once. Then that description is fitted to every case alone, and a pattern stands only if the cases
agree on it. The second step assumes nothing about the steps within a video, which are correlated.
"""

from typing import Any

import numpy as np
import pandas as pd

from wa_lab.analysis.intervals import ALPHA, MIN_CASES, Floats, mean_intervals

#: A pattern that changes the error by less than this factor is not reported, however sure it is.
LEAST_RATIO = 1.1
#: Fewer places than this show no pattern.
FEWEST_PLACES = 4
#: A rhythm's worst place must come round this often.
_FEWEST_BEATS = 3
_LONGEST_PERIOD = 100
#: Only so many periods and places are tried, the likeliest, so that the work grows in step with a video's length.
_MOST_PERIODS = 24
_MOST_KNOTS = 48
#: A term must lower the squared misfit, in standard errors, by this much. A rhythm costs half a term more.
_TERM_COST = 10.0
#: That cost suits this many places. More of them give chance more tries, and so raise it.
_USUAL_PLACES = 48
#: A spike of more than two places costs this much more, since there are many to choose from.
_WIDTH_COST = 4.0
_MOST_TERMS = 24
_MOST_CORRELATION = 0.95
#: The three kinds of pattern share the chance of a false finding.
_KINDS = 3

Pattern = dict[str, Any]


def aligned(logs: Floats) -> Floats:
    """Return ``logs`` less each row's own level.

    A level is taken against the common curve, so that the mean does not jump where a short video ends.
    """
    changes = np.nanmean(np.diff(logs, axis=1), axis=0)
    common = np.concatenate([[0], np.cumsum(changes)])
    common -= common.mean()
    return logs - np.nanmean(logs - common, axis=1, keepdims=True)


def find_patterns(logs: Floats) -> list[Pattern]:
    """Return the patterns on which the cases agree, given ``aligned`` logs that enough cases reach the end of.

    Each has a ``kind``, a slice of the ``places`` that it names, and a ``ratio`` with its interval ``low`` to ``high``
    over ``cases``. A rhythm names its worst places, and drift names none.
    """
    residuals = logs - np.nanmean(logs, axis=0)
    correlation = _neighbour_correlation(residuals)
    period, places, bends = _describe(logs, _noise(residuals, correlation), correlation)

    length = logs.shape[1]
    phases = np.eye(period)[np.arange(length) % period]
    spikes = np.arange(length)[:, None] == places
    sizes = _fit_each_case(logs, np.hstack([phases, spikes, bends]), correlation)
    phase_sizes, spike_sizes, _ = np.hsplit(sizes, [period, period + len(places)])
    # Without the bends, the line carries every lasting change.
    rises = _fit_each_case(logs, np.hstack([phases, spikes]), correlation)[:, -1]
    return _rhythm(phase_sizes) + _spikes(spike_sizes, places) + _if_agreed("drift", slice(0), rises, tails=2)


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


def _describe(logs: Floats, noise: Floats, correlation: float) -> tuple[int, np.ndarray, Floats]:
    """Return the cheapest description beyond a line. A multiple of the true period needs more terms, and so loses.

    It has a period, which is 1 for no rhythm; the places that stand out for a short while, upward or downward; and the
    lasting changes of level or slope, as places × terms.
    """

    def standardized(columns: Floats) -> Floats:
        return _whitened(columns, correlation) / noise[:, None]

    length = logs.shape[1]
    line, _ = np.linalg.qr(standardized(np.column_stack([np.ones(length), np.arange(length)])))

    def beyond_a_line(columns: Floats) -> Floats:
        columns = standardized(columns)
        return columns - line @ (line.T @ columns)

    mean = np.nanmean(logs, axis=0)
    curve = beyond_a_line(mean[:, None])[:, 0]
    changes = np.diff(mean)
    term_cost = _TERM_COST + 2 * np.log(max(1, length / _USUAL_PLACES))
    descriptions = []
    for period in (1, *_likely_periods(changes)):
        spikes, bends = _terms_between(_knots(changes, period), length)
        terms = beyond_a_line(np.hstack([spikes, bends, _beat_terms(length, period)]))
        costs = np.full(terms.shape[1], term_cost)
        costs[np.flatnonzero(np.count_nonzero(spikes, axis=0) > 2)] += _WIDTH_COST
        chosen, cost = _choose(curve, terms, costs)
        if period > 1:
            cost += _TERM_COST / 2
        chosen_spikes, chosen_bends, _ = np.split(chosen, np.cumsum([spikes.shape[1], bends.shape[1]]))
        places = np.flatnonzero(spikes[:, chosen_spikes].any(axis=1))
        descriptions.append((cost, period, places, bends[:, chosen_bends]))
    return min(descriptions)[1:]


def _phase_means(changes: Floats, period: int) -> Floats:
    """Return, at each place, the mean of the changes that are a whole number of periods away."""
    phases = np.arange(len(changes)) % period
    return (np.bincount(phases, changes) / np.bincount(phases))[phases]


def _likely_periods(changes: Floats) -> list[int]:
    """Return the periods that a curve can show, of which those whose strongest beat stands out most."""
    periods = range(2, min(len(changes) // (_FEWEST_BEATS - 1), _LONGEST_PERIOD) + 1)
    limit = np.sort(np.abs(changes))[-_FEWEST_BEATS]  # so that one spike favours no period
    tamed = changes.clip(-limit, limit)
    by_strength = sorted(periods, key=lambda period: np.square(_phase_means(tamed, period)).max() / period)
    return sorted(by_strength[-_MOST_PERIODS:])


def _knots(changes: Floats, period: int) -> np.ndarray:
    """Return the places at which a spike or a bend may begin: where the curve changes most, beyond its rhythm."""
    surprise = np.abs(changes - _phase_means(changes, period))
    return 1 + np.argsort(surprise)[-_MOST_KNOTS:]


def _terms_between(knots: np.ndarray, length: int) -> tuple[Floats, Floats]:
    """Return two arrays of places × terms: the short stretches between knots, and the lasting changes from them on.

    A stretch is short up to a sixth of the video, but at least 3 places and at most 8. At either end of the video it
    may also be a ramp, as in a fade.
    """
    short = np.clip(length // 6, 3, 8)
    places = np.arange(length)[:, None]
    edges = np.union1d(knots, [0, length])
    widths = edges - edges[:, None]
    starts, stops = np.nonzero((widths > 0) & (widths <= short))
    stretches = (places >= edges[starts]) & (places < edges[stops])
    fade_in = np.maximum(np.arange(3, short + 1) - places, 0)
    spikes = np.hstack([stretches, fade_in, fade_in[::-1]], dtype=float)

    since = places - edges[(edges > short) & (edges < length - short)]
    return spikes, np.hstack([since >= 0, np.maximum(since, 0)], dtype=float)


def _beat_terms(length: int, period: int) -> Floats:
    """Return places × terms: each phase that comes round often enough, alone and with the next, and a ramp from it.

    The ramp is the error of a chunk, which grows until the next one begins.
    """
    phases = np.arange(min(period, length - (_FEWEST_BEATS - 1) * period))
    since = (np.arange(length)[:, None] - phases) % period
    return np.hstack([since == 0, since <= 1, since], dtype=float)


def _choose(curve: Floats, terms: Floats, costs: Floats) -> tuple[np.ndarray, float]:
    """Take the term that explains most of ``curve``, as long as that pays. Return which are taken, and the cost."""
    chosen = np.zeros(terms.shape[1], dtype=bool)
    basis = np.empty((len(curve), 0))
    # Each term's squared length, without the part that the chosen ones explain.
    squares = np.einsum("ij,ij->j", terms, terms)
    for _ in range(_MOST_TERMS):
        gains = np.divide((curve @ terms) ** 2, squares, out=np.zeros_like(squares), where=squares > 1e-3)
        best = (gains - costs).argmax()
        if gains[best] < costs[best]:
            break
        chosen[best] = True
        new_part = terms[:, best] - basis @ (terms[:, best] @ basis)
        direction = new_part / np.linalg.norm(new_part)
        basis = np.column_stack([basis, direction])
        curve = curve - direction * (direction @ curve)
        squares = squares - (direction @ terms) ** 2
    return chosen, float(curve @ curve + costs[chosen].sum())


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


def _if_agreed(kind: str, places: slice, sizes: Floats, tails: int) -> list[Pattern]:
    """Return a pattern with the mean of the cases' ``sizes``, if that matters and is sure, and otherwise nothing.

    ``tails`` counts the one-sided tests that could have given this finding.
    """
    found = mean_intervals(pd.DataFrame(sizes)).iloc[0]
    is_sure = found.p / 2 * tails * _KINDS < ALPHA
    if not is_sure or abs(found["mean"]) < np.log(LEAST_RATIO):
        return []
    ratio, low, high = np.exp(found[["mean", "low", "high"]])
    return [{"kind": kind, "places": places, "ratio": ratio, "low": low, "high": high, "cases": int(found.cases)}]


def _rhythm(phases: Floats) -> list[Pattern]:
    """Return the rhythm, if there is one. Its size is the worst phase over the others."""
    period = phases.shape[1]
    phases = phases[np.isfinite(phases).all(axis=1)]
    if period == 1 or len(phases) < MIN_CASES:
        return []
    worst = phases.mean(axis=0).argmax()
    others = np.delete(phases, worst, axis=1).mean(axis=1)
    return _if_agreed("rhythm", slice(worst, None, period), phases[:, worst] - others, tails=period)


def _spikes(sizes: Floats, places: np.ndarray) -> list[Pattern]:
    """Return a spike for each run of neighbouring places that rise. The cost of a term has paid for the search."""
    by_place = pd.DataFrame(sizes, columns=places)
    rising = places[by_place.mean() > np.log(LEAST_RATIO)]
    spikes = []
    for run in np.split(rising, 1 + np.flatnonzero(np.diff(rising) > 1)):
        if len(run):
            # The middle place, or one accident in each of a few cases would add up to a wide spike.
            own = by_place[run].quantile(0.5, axis=1, interpolation="lower").to_numpy()
            spikes += _if_agreed("spike", slice(run[0], run[-1] + 1), own, tails=1)
    return spikes
