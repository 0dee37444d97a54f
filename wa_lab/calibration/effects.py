"""What a new bound changes: which videos are clipped, and how the models rank."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from wa_lab.bounds import WRAPPED_MSE_BOUND, Bounds, Range
from wa_lab.calibration.corpus import Corpus
from wa_lab.runs.cases import CaseTable, ranks
from wa_lab.table import metric_scores

#: The place of a case that a model lacks.
_ABSENT = -1


def clipped_shares(corpus: Corpus, old: Range, new: Range) -> pd.DataFrame:
    """The share of videos beyond the bound ``before`` and ``after``: in all, by model, by style and by category.

    ``wrapped`` is the share that the benchmark's MSE bound clipped before the fix, where that is known.
    """
    videos = corpus.videos
    values = videos[corpus.component]
    clipped = pd.DataFrame({"wrapped": np.nan, "before": old.clips(values), "after": new.clips(values)})
    if corpus.component == "mse":
        beyond = videos.mse_wrapped > WRAPPED_MSE_BOUND
        clipped["wrapped"] = beyond.astype(float).where(videos.mse_wrapped.notna())

    labels = videos[["model", "style", "category"]].assign(all="all")
    tables = []
    for by in ("all", "model", "style", "category"):
        groups = clipped.groupby(labels[by].to_numpy(), sort=False)
        shares = groups.mean().assign(by=by, videos=groups.size())
        tables.append(shares.reset_index(names="name"))
    return pd.concat(tables, ignore_index=True)[["by", "name", "videos", "wrapped", "before", "after"]]


@dataclass(frozen=True, eq=False)
class Ranker:
    """Ranks a corpus's models under any bounds, as the leaderboard does. What no bound changes is worked out once."""

    corpus: Corpus

    def moves(self, bounds: Bounds) -> pd.DataFrame:
        """Each model's ``old`` score and rank, under the run's bounds, and its ``new`` ones under ``bounds``."""
        old = self._old_ranks
        new = self._ranks(bounds)
        table = pd.DataFrame(
            {
                "old": old["mean"],
                "new": new["mean"],
                "old_rank": old["rank"],
                "new_rank": new["rank"],
                "move": old["rank"] - new["rank"],
                "status": self.corpus.status,
            }
        )
        return table.reset_index().sort_values(["suite", "new_rank"], ignore_index=True)

    def _ranks(self, bounds: Bounds) -> pd.DataFrame:
        """The ``mean`` and ``rank`` that ``CaseTable.ranks`` would give under ``bounds``."""
        table = self._table
        if not self._places:  # no video has a score
            return table.ranks
        scores = metric_scores(table.videos, self.corpus.metric, bounds)
        points = 100 * table.case_means(scores).to_numpy()

        means = {}
        duels = {}
        for suite, places in self._places.items():
            arranged = np.where(places == _ABSENT, np.nan, points[places.to_numpy()])
            by_case = pd.DataFrame(arranged, columns=places.columns)
            means[suite] = by_case.mean()
            duels[suite] = _mean_differences(by_case)
        return ranks(pd.concat(means, names=["suite"]), pd.concat(duels, names=["suite"]))

    @cached_property
    def _old_ranks(self) -> pd.DataFrame:
        return self._ranks(self.corpus.run.bounds)

    @cached_property
    def _table(self) -> CaseTable:
        return CaseTable.of(self.corpus.videos, self.corpus.metric)

    @cached_property
    def _places(self) -> dict[str, pd.DataFrame]:
        """For each suite, where each case (row) of each model (column) stands among the table's case means."""
        cases = self._table.samples.index.droplevel("protocol")
        places = pd.Series(np.arange(len(cases)), cases)
        return {suite: own.unstack("model", fill_value=_ABSENT) for suite, own in places.groupby("suite")}


def _mean_differences(points: pd.DataFrame) -> pd.DataFrame:
    """The ``mean`` and ``cases`` of ``intervals.duels``, given a row per case and a column per model.

    A rank needs no more. The intervals take twenty times as long, which a slider would pay at every stop, so no
    ``outcome`` is settled here.
    """
    present = points.notna().to_numpy(float)
    shared = present.T @ present
    totals = points.fillna(0).to_numpy().T @ present  # each model's, over the cases that each rival has
    mean = (totals - totals.T) / np.maximum(shared, 1)
    pairs = pd.MultiIndex.from_product([points.columns, points.columns], names=["model", "rival"])
    return pd.DataFrame({"mean": mean.ravel(), "cases": shared.ravel(), "outcome": 0}, pairs)


def rank_agreement(moves: pd.DataFrame) -> dict[str, float]:
    """Kendall's τ-b of the old and the new ranks in each suite of ``Ranker.moves``; NaN where there is no order."""
    suites = moves.groupby("suite")
    return {suite: rows.old_rank.corr(rows.new_rank, "kendall", min_periods=2) for suite, rows in suites}
