"""What a new bound changes: which videos are clipped, and how the models rank."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from wa_lab.bounds import WRAPPED_MSE_BOUND, Bounds, Range
from wa_lab.calibration.as_published import published_scores, published_standings
from wa_lab.calibration.corpus import Corpus
from wa_lab.metrics import METRICS
from wa_lab.runs.cases import CaseTable, Standings, leads, moves
from wa_lab.table import metric_scores, scored_value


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


def component_shares(corpus: Corpus, bounds: Bounds) -> pd.DataFrame:
    """A row per measured ``component`` of the metric, with the share that is clipped ``before`` and ``after``."""
    rows = []
    for component in METRICS[corpus.metric].components:
        values = scored_value(corpus.scorable, component).dropna()
        if len(values):
            old = corpus.run.bounds.range_of(component)
            new = bounds.range_of(component)
            rows.append((component, old.worst, new.worst, old.clips(values).mean(), new.clips(values).mean()))
    return pd.DataFrame(rows, columns=["component", "old_bound", "bound", "before", "after"])


@dataclass(frozen=True, eq=False)
class Ranker:
    """Sets a corpus's models under any bounds beside the old and the published table, which it works out once."""

    corpus: Corpus

    def standings(self, bounds: Bounds) -> Standings:
        """How the leaderboard would rank the corpus under ``bounds``."""
        return self._table.standings(self._scores(bounds))

    def table(self, bounds: Bounds, new: Standings) -> pd.DataFrame:
        """``FittedBound.ranks``, given the ``new`` standings under ``bounds``."""
        old_ranks = self._old.ranks
        published = self._published.ranks["mean"]
        columns = {
            "published": published,
            "old": old_ranks["mean"],
            "new": new.ranks["mean"],
            "change": new.ranks["mean"] - published,
            "old_rank": self._carried_ranks(self._old),
            "new_rank": self._carried_ranks(new),
            "move": moves(self._old, new),
            "published_move": moves(self._published, new),
            "old_low": old_ranks.low,
            "old_high": old_ranks.high,
            "new_low": new.ranks.low,
            "new_high": new.ranks.high,
        }
        table = pd.DataFrame({name: column.reindex(new.ranks.index) for name, column in columns.items()})
        if self.corpus.is_sample:
            # The published score is of all videos, and the luck of the draw is no effect of the bound.
            table["change"] = 100 * self._table.model_means(self._scores(bounds) - self._published_scores)
            table["move"] = table.move.where(table.old_rank.notna() & table.new_rank.notna())
            table["published_move"] = table.published_move.where(table.new_rank.notna())
        return best_first(table.assign(status=self.corpus.status).reset_index(), "new")

    def agreement(self, new: Standings) -> dict[str, float]:
        """Kendall's τ-b of the old and the ``new`` order in each suite; NaN where there is no order."""
        before, after = leads(self._old, new)
        products = pd.DataFrame({"both": before * after, "before": before**2, "after": after**2})
        sums = products.groupby("suite").sum()
        tau = sums.both / np.sqrt(sums.before * sums.after)
        unranked = self._carried_ranks(self._old).isna() | self._carried_ranks(new).isna()
        return tau.mask(unranked.groupby("suite").any()).to_dict()

    def _carried_ranks(self, standings: Standings) -> pd.Series:
        """The ranks. In a sample two models share few cases or none, so it gives only the ranks that are settled."""
        ranks = standings.ranks
        return ranks["rank"].where(ranks.low == ranks.high) if self.corpus.is_sample else ranks["rank"]

    def _scores(self, bounds: Bounds) -> pd.Series:
        return metric_scores(self.corpus.scorable, self.corpus.metric, bounds)

    @cached_property
    def _table(self) -> CaseTable:
        return CaseTable.of(self.corpus.videos, self.corpus.metric)

    @cached_property
    def _old(self) -> Standings:
        return self._table.standings(self.corpus.videos[f"{self.corpus.metric}_score"])

    @cached_property
    def _published_scores(self) -> pd.Series:
        return published_scores(self.corpus.videos, self.corpus.metric)

    @cached_property
    def _published(self) -> Standings:
        if self.corpus.is_sample:
            return published_standings(self.corpus)
        return self._table.standings(self._published_scores)


def best_first(ranks: pd.DataFrame, age: str) -> pd.DataFrame:
    """Rows of ``Ranker.table`` by suite and "old" or "new" rank. If any lacks one, their ranges order them."""
    place = f"{age}_low" if ranks[f"{age}_rank"].hasnans else f"{age}_rank"
    return ranks.sort_values(["suite", place, age, "model"], ascending=[True, True, False, True], ignore_index=True)
