"""What a model has clearly less of than the other models have on the same cases."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from wa_lab.ranking.audit import remedies
from wa_lab.ranking.audit.finding import Doubt, Finding, Less, NotMade
from wa_lab.ranking.audit.single import tripped
from wa_lab.ranking.audit.suite import AuditedSuite, numbered, passed_over
from wa_lab.runs.intervals import ALPHA, MIN_CASES

_LOSSLESS = ["png", "apng", "gif", "bmp", "tiff", "ffv1", "rawvideo"]  # their bits say nothing of what was lost
_WIDEST_RATIO = 4  # or one frozen video would widen the interval until it hid the rest


@dataclass(frozen=True)
class Quantity:
    """Something of which less raises the scores."""

    column: str
    #: The ratio to the others at which less begins to matter.
    limit: float
    #: Smaller values are noise, and count as this much.
    floor: float
    #: The flaws of single videos that explain a low value, and so take a video out of the comparison.
    explained_by: tuple[str, ...]
    #: Whether it is a setting rather than a trait of the model, so that one case shows it.
    is_setting: bool = False


QUANTITIES = {
    "motion": Quantity("magnitude", limit=0.85, floor=0.01, explained_by=("blank", "cut")),
    "sharpness": Quantity("sharpness", limit=0.85, floor=0.01, explained_by=("blank",)),
    "contrast": Quantity("contrast", limit=0.85, floor=1.0, explained_by=("blank", "border")),
    "bits": Quantity("bits_per_pixel", limit=0.4, floor=0.0001, explained_by=("blank", "repeating"), is_setting=True),
}
#: Shake and flicker count as motion, but hardly as travel. So less motion is found only beside less of this.
_TRAVEL = Quantity("travel", limit=0.9, floor=0.00005, explained_by=("blank", "cut"))


def findings(suite: AuditedSuite) -> Iterator[Finding]:
    """A finding for each quantity and each model that has clearly less of it than the median of the others."""
    videos = suite.measured
    trips = tripped(videos)
    for kind, logs, table in _comparisons(videos, trips):
        quantity = QUANTITIES[kind]
        if not quantity.is_setting:
            known = videos[quantity.column].notna() | trips.blank
            yield from passed_over(kind, videos, known)
            yield from _too_few_cases(kind, videos.model[known], table)
            table = table[table.cases >= MIN_CASES]
        if not table.clear.any():
            continue
        has_no_edge = _mean_gaps(logs) > np.log(quantity.limit)
        for model in table.index[table.clear]:
            have_as_little = has_no_edge.loc[model]
            doubt = Doubt("flatters", suite.whole(have_as_little))
            have_more = have_as_little.index[~have_as_little]
            remedy = None if quantity.is_setting else remedies.equal_terms(suite, model, have_more)
            yield replace(_less(kind, model, table), remedy=remedy, doubts=doubt.on_every_metric())


def differences(videos: pd.DataFrame, model: str) -> Iterator[Less]:
    """What ``model`` has clearly less of than the one other model among ``videos``."""
    for kind, _, table in _comparisons(videos, tripped(videos)):
        if kind == "bits":
            # Between two single videos, bits tell noise from plainness far more often than one encoder from another.
            table = table[table.cases >= MIN_CASES]
        if table.clear.get(model, False):
            yield _less(kind, model, table)


def _less(kind: str, model: str, table: pd.DataFrame) -> Less:
    row = table.loc[model]
    less = Less(kind=kind, model=model, own=float(row.own), others=float(row.others), cases=int(row.shared))
    return replace(less, may_be_shake=bool(row.get("may_be_shake", False)))


def _too_few_cases(check: str, models: pd.Series, table: pd.DataFrame) -> Iterator[NotMade]:
    """One record of those ``models`` that share too few cases with the others, if there are any."""
    compared = table.index[table.shared >= MIN_CASES]
    left_out = sorted(set(models.unique()) - set(compared))
    if left_out:
        yield NotMade(kind=check, reason="few_cases", models=tuple(left_out))


def _comparisons(videos: pd.DataFrame, trips: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Each quantity, its logarithms by case and model, and each model's row against the others."""
    logs_of = _Logs(videos, trips)
    for kind, quantity in QUANTITIES.items():
        logs = logs_of(quantity)
        table = _against_others(logs, quantity)
        if kind == "motion" and table.clear.any():
            table = _allowing_for_shake(table, _against_others(logs_of(_TRAVEL), _TRAVEL))
        yield kind, logs, table


def _allowing_for_shake(motion: pd.DataFrame, travel: pd.DataFrame) -> pd.DataFrame:
    """The table of ``motion``, in which a model whose ``travel`` is known has less only if it clearly travels less."""
    is_unknown = travel.shared < motion.shared.clip(upper=MIN_CASES)
    return motion.assign(clear=motion.clear & (travel.clear | is_unknown), may_be_shake=is_unknown)


class _Logs:
    """Gives a quantity's logarithm with a row per case and a column per model. Bits have a row per codec too."""

    def __init__(self, videos: pd.DataFrame, trips: pd.DataFrame) -> None:
        self._videos = videos
        self._trips = trips
        self._numbers = numbered(videos, "case", "codec")
        self._model_numbers, self._models = videos.model.factorize()

    def __call__(self, quantity: Quantity) -> pd.DataFrame:
        videos = self._videos
        explained = np.any([self._trips[check] for check in quantity.explained_by], axis=0)
        values = videos[quantity.column].mask(explained)
        rows = self._numbers.case
        if quantity is QUANTITIES["motion"]:  # taken as if all frames had the usual size
            side = np.maximum(videos.width, videos.height)
            values = values * (side.dropna().median() / side).fillna(1)
        if quantity is QUANTITIES["bits"]:
            values = values.mask(videos.codec.isna() | videos.codec.isin(_LOSSLESS))
            rows = self._numbers.groupby(["case", "codec"]).ngroup()
        means = _cell_means(values.to_numpy(float), rows.to_numpy(), self._model_numbers, len(self._models))
        return pd.DataFrame(np.log(means.clip(min=quantity.floor)), columns=self._models)


def _cell_means(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, width: int) -> np.ndarray:
    """A table of the mean of the known ``values`` in each row and column, down to the last row that has any."""
    known = np.isfinite(values)
    cells = rows[known] * width + columns[known]
    height = rows[known].max(initial=-1) + 1
    sums = np.bincount(cells, values[known], minlength=height * width)
    counts = np.bincount(cells, minlength=height * width)
    return (sums / np.where(counts > 0, counts, np.nan)).reshape(height, width)


def _against_others(logs: pd.DataFrame, quantity: Quantity) -> pd.DataFrame:
    """A row per model: the means of its values and of the others' medians, and whether it has clearly less.

    The means are plain ones, as in the leaderboard, and decide nothing. Clearly less takes a geometric mean ratio
    under the quantity's limit, and a 95 % t interval of the log ratios below 0. Where there are too few cases for an
    interval, every one must be under the limit.
    """
    others = _median_of_others(logs)
    above_noise = np.maximum(logs, others) >= np.log(10 * quantity.floor)  # or their ratio says nothing
    gaps = (logs - others).where(above_noise)
    count = gaps.count()
    limit = np.log(quantity.limit)

    widest = np.log(_WIDEST_RATIO)
    tamed = pd.DataFrame(np.clip(gaps.to_numpy(), -widest, widest), columns=gaps.columns)
    upper = tamed.mean() + special.stdtrit(count - 1, 1 - ALPHA / 2) * tamed.sem()
    supported = np.where(count >= MIN_CASES, upper < 0, gaps.max() <= limit)
    columns = {
        "shared": others.count(),
        "cases": count,
        "own": np.exp(logs.where(others.notna())).mean(),
        "others": np.exp(others).mean(),
        "clear": (gaps.mean() <= limit) & supported,
    }
    return pd.DataFrame(columns)


def _mean_gaps(logs: pd.DataFrame) -> pd.DataFrame:
    """The mean of each model (a row) less each other (a column), over the cases that both have."""
    is_known = logs.notna().astype(float)
    sums = logs.fillna(0).T @ is_known
    return (sums - sums.T) / (is_known.T @ is_known)


def _median_of_others(table: pd.DataFrame) -> pd.DataFrame:
    """For each cell that has a value, the median of the rest of its row."""
    values = table.to_numpy(float)
    ordered = np.sort(values)  # NaN sorts last
    ordered = np.pad(ordered, ((0, 0), (0, 1)), constant_values=np.nan)  # for a value that has no others
    own_place = values.argsort().argsort()
    rest = np.isfinite(values).sum(axis=1, keepdims=True) - 1

    def of_the_rest(place: np.ndarray) -> np.ndarray:
        """The value at ``place`` in the sorted row, once each cell's own value is taken out."""
        return np.take_along_axis(ordered, np.where(own_place <= place, place + 1, place), axis=1)

    medians = (of_the_rest((rest - 1) // 2) + of_the_rest(rest // 2)) / 2
    return pd.DataFrame(medians, table.index, table.columns).where(table.notna())
