"""One suite of a run, as the checks read it."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from wa_lab.metrics import METRICS
from wa_lab.names import KEY, Key
from wa_lab.protocol import MEASURED, Protocol
from wa_lab.ranking.audit.finding import NotMade
from wa_lab.runs.cases import CaseTable, case_table
from wa_lab.runs.run import Run
from wa_lab.table import MEASUREMENTS

_EXAMPLES = 2


class AuditedSuite:
    """A suite's videos, the cases that its manifest lists, and its published means.

    A *grid* is a table with a row for each of ``cases`` and a column for each of ``models``.
    """

    def __init__(self, run: Run, name: str, videos: pd.DataFrame, expected: pd.DataFrame) -> None:
        """``videos`` and ``expected`` are the suite's labelled rows of ``run``."""
        published = run.published[run.published.suite == name]
        self._run = run
        self._expected = expected
        self.name = name
        self.videos = videos
        self.published = published
        self.cases = pd.Index(pd.concat([videos.case, expected.case]).unique())
        self.models = pd.Index(pd.concat([videos.model, published.model]).unique())
        #: Which values count, by metric.
        self.tables = {metric: self.table(metric) for metric in METRICS}
        self._size = len(self.cases) * len(self.models)
        self._cell_of_video = pd.Series(self._cells(videos), videos.index)

    def table(self, metric: str, *, shared: bool = False) -> CaseTable:
        """The suite's case table. If it has all the run's videos, that is the one which the verdicts have filled."""
        if len(self.videos) == len(self._run.videos):
            return case_table(self._run, metric, shared=shared)
        return CaseTable.of(self.videos, metric, shared=shared, expected=self._expected)

    @cached_property
    def measured(self) -> pd.DataFrame:
        """The videos that hold any value."""
        return self.videos[has_values(self.videos)]

    @cached_property
    def totals(self) -> pd.Series:
        """How many of ``measured`` each model has."""
        return self.measured.model.value_counts()

    @cached_property
    def means(self) -> dict[Hashable, float]:
        """Each model's mean score over its videos and the metrics, to tell a strong rival from a weak one."""
        scores = self.videos[[f"{metric}_score" for metric in METRICS]]
        return scores.groupby(self.videos.model).mean().mean(axis=1).to_dict()

    @cached_property
    def remeasurable(self) -> pd.DataFrame:
        """For each two models, the number of cases in which both have a file that can be measured as it was."""
        videos = self.videos
        is_current = pd.Series(False, videos.index)
        for metric in METRICS.values():
            protocols = videos[f"{metric.name}_protocol"]
            current = [text for text in protocols.dropna().unique() if Protocol.parse(text).is_of(metric.version)]
            is_current |= self.tables[metric.name].counts & protocols.isin(current)
        has_file = (self.count(is_current & videos.path.notna()) > 0).astype(float)
        return has_file.T @ has_file

    def count(self, chosen: pd.Series) -> pd.DataFrame:
        """The grid of how many videos are ``chosen``, which has a Boolean for all or some of ``videos``."""
        cells = self._cell_of_video.reindex(chosen.index).to_numpy()
        return self._tally(cells[chosen.to_numpy(bool)])

    def share(self, chosen: pd.Series) -> pd.DataFrame:
        """The grid of the share of ``measured`` that is ``chosen``, with 0 where there is no video."""
        return self.count(chosen) / np.maximum(self._measured_count.to_numpy(), 1)

    def spread(self, values: pd.Series) -> pd.DataFrame:
        """The grid of ``values``, which are of some of ``videos``. One sample stands for its case, and NaN for none."""
        flat = np.full(self._size, np.nan)
        flat[self._cell_of_video[values.index].to_numpy()] = values.to_numpy(float)
        return self._grid(flat)

    def marks(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The grid that is True for the ``model`` and ``case`` of each of ``rows``."""
        return self._tally(self._cells(rows)) > 0

    def whole(self, chosen: pd.Series) -> pd.DataFrame:
        """The grid that is 1 throughout for the models that are ``chosen``, and 0 for the others."""
        row = chosen.reindex(self.models, fill_value=False).to_numpy(float)
        repeated = np.broadcast_to(row, (len(self.cases), len(row)))
        return pd.DataFrame(repeated, self.cases, self.models, copy=False)

    @cached_property
    def _measured_count(self) -> pd.DataFrame:
        return self.count(pd.Series(True, self.measured.index))

    def _cells(self, rows: pd.DataFrame) -> np.ndarray:
        """Each row's place in a flattened grid."""
        row = self.cases.get_indexer(pd.Index(rows.case))
        column = self.models.get_indexer(pd.Index(rows.model))
        return row * len(self.models) + column

    def _tally(self, cells: np.ndarray) -> pd.DataFrame:
        return self._grid(np.bincount(cells, minlength=self._size))

    def _grid(self, flat: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(flat.reshape(len(self.cases), len(self.models)), self.cases, self.models, copy=False)


def has_values(videos: pd.DataFrame) -> pd.Series:
    """Which rows hold any value."""
    statuses = videos[[f"{name}_status" for name in MEASUREMENTS]]
    return statuses.isin(MEASURED).any(axis=1)


def by_model(videos: pd.DataFrame, chosen: pd.Series, *columns: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each model that has ``chosen`` videos, with their keys and ``columns``."""
    if not chosen.any():
        return
    for model, rows in videos.loc[chosen, [*KEY, *columns]].groupby("model"):
        yield str(model), rows


def numbered(videos: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """These columns of text with a number for each value, which is much faster to group by."""
    return pd.DataFrame({column: videos[column].factorize()[0] for column in columns}, videos.index)


def first_keys(videos: pd.DataFrame) -> tuple[Key, ...]:
    """The first few of ``videos``, as a finding's examples."""
    models, cases, samples = (videos[part].array[:_EXAMPLES] for part in KEY)
    return tuple(map(Key, models, cases, samples))


def first_cases(model: str, cases: pd.Index) -> tuple[Key, ...]:
    """The first few of a model's ``cases``, as a finding's examples."""
    return tuple(Key(model, case) for case in cases[:_EXAMPLES])


def passed_over(check: str, videos: pd.DataFrame, known: pd.Series) -> Iterator[NotMade]:
    """One record of the videos for which a check's value is not ``known``, if there are any."""
    models = videos.model[~known]
    if len(models):
        yield NotMade(kind=check, reason="unknown", models=tuple(models.unique()), videos=len(models))
