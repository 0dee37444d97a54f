"""FORWARDER: the code of these names is moving here."""


import pandas as pd

from wa_lab.analysis.standings import standings as standings
from wa_lab.ranking.api import leaderboard as leaderboard
from wa_lab.runs.cases import case_table
from wa_lab.runs.run import Run


def pairwise(run: Run, metric: str, scores: pd.Series | None = None) -> pd.DataFrame:
    """A row per ``suite``, ``model`` and ``rival`` that were measured alike, and share a case."""
    table = case_table(run, metric)
    scores = run.videos[f"{metric}_score"] if scores is None else pd.Series(scores, run.videos.index)
    duels = table._grids.duels(100 * table.case_means(scores).to_numpy())
    duels = duels.assign(difference=duels["mean"], settled=duels.outcome != 0)[duels.cases > 0]
    return duels[["difference", "low", "high", "cases", "settled"]].reset_index()
