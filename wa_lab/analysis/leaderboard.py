"""Mean scores per suite and model, with intervals, counts and the motion behind them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from wa_lab.analysis.bootstrap import mean_interval
from wa_lab.errors import warn
from wa_lab.metrics import METRICS
from wa_lab.names import listing, pick
from wa_lab.protocol import MEASURED
from wa_lab.runs.run import Run
from wa_lab.table import LABELS, NO_SUITE, pooled

UNLABELLED = "unlabelled"
_COUNTS = ("scored", "failed", "missing", "excluded")
_PARTS = ("low", "high", "status", *_COUNTS, "protocol")
_COLUMNS = [
    *(column for metric in METRICS for column in (metric, *(f"{metric}_{part}" for part in _PARTS))),
    *("provisional", "magnitude", "magnitude_score", "magnitude_status", "still", "repeating", "aepe_error_ref"),
]


def leaderboard(run: Run, *, by: str | None = None, min_motion: float | None = None) -> pd.DataFrame:
    """A row per suite and model: mean scores (0 to 100) with 95 % intervals, counts, and motion in pixels a frame.

    Each video is clipped to its bounds and then averaged; failures are counted, not averaged. ``by`` splits the
    rows by a label such as ``"style"`` or ``"motion_category"``. ``min_motion`` keeps only the cases in which every
    model moves at least that much.
    """
    videos = run.videos if min_motion is None else where_all_move(run.videos, min_motion)
    board = tabulate(run, videos, by=by and pick(by, LABELS, "label"), whole=min_motion is None)
    for caveat in caveats(videos, board):
        warn(caveat)
    return board


def labelled(videos: pd.DataFrame) -> pd.DataFrame:
    """With no label missing, and ``category``: the benchmark's class, which is the scene where there is no motion."""
    videos = videos.assign(category=videos.motion_category.fillna(videos.scene))
    return videos.fillna({"suite": NO_SUITE} | dict.fromkeys([*LABELS, "category"], UNLABELLED))


def where_all_move(videos: pd.DataFrame, min_motion: float) -> pd.DataFrame:
    """The cases in which every model of the suite has a video that moves at least ``min_motion`` pixels a frame."""
    suite = videos.suite.fillna(NO_SUITE)
    moving = (videos.magnitude >= min_motion).groupby([suite, videos.case]).transform("sum")
    return videos[moving == videos.model.groupby(suite).transform("nunique")]


def tabulate(run: Run, videos: pd.DataFrame, *, by: str | None = None, whole: bool = True) -> pd.DataFrame:
    """The leaderboard of ``videos``. ``whole`` says that they are all the run has, not a selection."""
    videos = labelled(videos)
    strata = ["suite", by] if by else ["suite"]
    keys = [*strata, "model"]
    expected = labelled(run.expected) if whole and run.expected is not None else videos.head(0)
    board = videos.groupby(keys)[["still", "repeating"]].sum(min_count=1)
    for metric in METRICS:
        board = board.join(_metric_columns(videos, metric, keys, expected))
    motion = videos[pooled(videos, "magnitude", ["suite", "model"])].groupby(keys)
    board = board.join([100 * motion.magnitude_score.mean(), motion.magnitude.mean(), motion.magnitude_status.first()])
    board = board.reindex(columns=_COLUMNS)
    if whole and not by:
        board = _with_published(board, run.published)
    counts = [f"{metric}_{count}" for metric in METRICS for count in _COUNTS]
    statuses = [f"{name}_status" for name in (*METRICS, "magnitude")]
    board[counts] = board[counts].astype(float).fillna(0).astype(int)
    board = board.astype(dict.fromkeys([*statuses, *(f"{metric}_protocol" for metric in METRICS)], "str"))
    board[statuses] = board[statuses].fillna("not_run")
    board["provisional"] = board.provisional.astype("boolean").fillna(False).astype(bool)
    order = [*strata, "smoothness", "aepe", "model"]
    return board.reset_index().sort_values(order, ascending=[name in keys for name in order], ignore_index=True)


def _metric_columns(videos: pd.DataFrame, metric: str, keys: list[str], expected: pd.DataFrame) -> pd.DataFrame:
    status = videos[f"{metric}_status"]
    counted = pooled(videos, metric, ["suite", "model"])
    kinds = {"scored": counted, "failed": status == "failed", "excluded": status.isin(MEASURED) & ~counted}
    groups = [videos[key] for key in keys]
    table = pd.DataFrame(kinds | {"tried": status != "not_run"}).groupby(groups).sum()
    # A case is due from every model once any model has tried it, has yet to reach it, or the manifest lists it.
    tried_by_model = (status != "not_run").groupby([videos.suite, videos.model]).transform("any")
    due = pd.concat([videos.loc[tried_by_model, [*keys[:-1], "case"]], expected[[*keys[:-1], "case"]]])
    cases = due.groupby(keys[:-1]).case.nunique().reindex(table.index.droplevel("model"), fill_value=0).to_numpy()
    table["missing"] = (cases - table[list(kinds)].sum(axis=1)).where(tried_by_model.groupby(groups).any(), 0)

    scores = videos[counted].groupby(keys)
    ends = {key: mean_interval(100 * group) for key, group in scores[f"{metric}_score"]}
    table[["low", "high"]] = np.array([ends.get(key, (np.nan, np.nan)) for key in table.index]).reshape(-1, 2)
    table["protocol"] = scores[f"{metric}_protocol"].first()
    unscored = np.select([table.failed > 0, table.missing > 0], ["failed", "missing"], "not_run")
    table["status"] = scores[f"{metric}_status"].first()
    table["status"] = table.status.fillna(status.where(status.isin(MEASURED)).groupby(groups).first())
    table["status"] = table.status.fillna(pd.Series(unscored, table.index, dtype="str"))
    table = table[list(_PARTS)].add_prefix(f"{metric}_")
    table[metric] = 100 * scores[f"{metric}_score"].mean()
    if metric == "aepe":
        return table.assign(aepe_error_ref=100 * scores.aepe_error_ref.mean())
    return table.assign(provisional=scores.provisional.any()) if METRICS[metric].has_legacy else table


def _with_published(board: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Fill gaps with published means, as they are: no raw value can be recovered from a mean of clipped scores."""
    if published.empty:
        return board
    rows = board.to_dict("index")
    for suite, model, measure, value, count in published.itertuples(index=False):
        row = rows.setdefault((suite, model), {})
        name = measure.removesuffix("_error_ref")
        if row.get(f"{name}_status") not in MEASURED:
            row["magnitude_score" if measure == "magnitude" else measure] = 100 * value
            row[f"{name}_status"], row[f"{name}_scored"] = "published", count
    index = pd.MultiIndex.from_tuples(rows, names=["suite", "model"])
    numbers = board.select_dtypes(float).columns
    table = pd.DataFrame(rows.values(), index=index).reindex(columns=_COLUMNS)
    return table.astype(dict.fromkeys(numbers, float) | {"still": "Int64", "repeating": "Int64"})


def caveats(videos: pd.DataFrame, board: pd.DataFrame) -> list[str]:
    """Reasons why the rows of a leaderboard may not be comparable."""
    notes = []
    for metric in METRICS:
        if (excluded := board[board[f"{metric}_excluded"] > 0]).size:
            reasons = videos[f"{metric}_error"][videos[f"{metric}_status"].isin(MEASURED)].dropna()
            reason = reasons.iloc[0] if reasons.size else "a mean never mixes statuses or protocols"
            notes.append(
                f"{excluded[f'{metric}_excluded'].sum():,} {metric} values of {listing(excluded.model.unique())} "
                f"are left out of the means ({reason})."
            )
        for suite, rows in board.dropna(subset=metric).groupby("suite"):
            if (ways := rows[f"{metric}_protocol"].fillna("as published").unique()).size > 1:
                notes.append(
                    f"In {suite}, {metric} was measured in different ways, which do not compare: {listing(ways)}."
                )
    for suite, rows in videos.groupby(videos.suite.fillna(NO_SUITE)):
        subject = "The models" if suite == NO_SUITE else f"In {suite}, the models"
        scored = [rows.loc[rows[f"{metric}_score"].notna(), ["model", "case"]] for metric in METRICS]
        if any(len(part) != part.model.nunique() * part.case.nunique() for part in scored):
            notes.append(f"{subject} were scored on different cases; wa.compare uses only the shared ones.")
        notes += format_differences(rows, subject)
    return notes


def format_differences(videos: pd.DataFrame, subject: str) -> list[str]:
    """Size and frame rate change the scores without any model being better."""
    notes = []
    for what, columns, text in (("size", ["width", "height"], "{:.0f}×{:.0f}"), ("frame rate", ["fps"], "{:.0f} fps")):
        found = videos[["model", *columns]].dropna().round().drop_duplicates().set_index("model")
        kinds = pd.Series([text.format(*row) for row in found.to_numpy()], found.index, dtype=object)
        if kinds.groupby("model").agg(frozenset).nunique() > 1:
            notes.append(f"{subject} differ in {what} ({listing(kinds.unique())}), and both metrics depend on it.")
    return notes
