"""Mean scores per suite and model, with intervals, ranks, counts and the motion behind them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from wa_lab.metrics import METRICS
from wa_lab.names import natural, pick
from wa_lab.protocol import MEASURED
from wa_lab.runs.cases import UNLABELLED, CaseTable, case_table, labelled, ranks
from wa_lab.runs.intervals import mean_intervals
from wa_lab.runs.run import Run

_RANKS = {"rank": "rank", "low": "rank_low", "high": "rank_high"}
_COUNTS = ("scored", "cases", "failed", "missing", "excluded", "clipped")
#: What follows a metric's name in its columns.
_PARTS = ("low", "high", *_RANKS.values(), "status", *_COUNTS, "protocol")
_MOTION = ("magnitude", "magnitude_scaled", "magnitude_score", "magnitude_status", "still", "repeating")
#: The metrics in the order in which they sort the rows.
_SORTED_BY = list(dict.fromkeys(["smoothness", *METRICS]))


def tabulate(
    run: Run,
    videos: pd.DataFrame,
    *,
    by: str | None = None,
    whole: bool = True,
    shared: bool = False,
    ranked: bool = True,
) -> pd.DataFrame:
    """The leaderboard of ``videos``, as ``wa.leaderboard`` describes it.

    Args:
        run: The run that they are of.
        videos: Rows of ``run.videos``.
        by: A label that splits each suite.
        whole: Whether they are all that the run has, so that its manifest and published means go with them.
        shared: Whether to average only the cases that all of a suite's models have.
        ranked: False leaves the ranks empty, which is quicker under a label of many values.
    """
    if videos is run.videos and whole and not by:
        tables = {name: case_table(run, name, shared=shared) for name in METRICS}
    else:
        expected = run.expected if whole else None
        videos = labelled(videos, by)
        tables = {name: CaseTable.of(videos, name, by=by, shared=shared, expected=expected) for name in METRICS}
    videos = tables["aepe"].videos
    motion = CaseTable.of(videos, "magnitude", by=by, shared=shared)

    board = _motion_columns(motion, list(tables.values()), shared)
    board = board.join([_metric_columns(table) for table in tables.values()])
    board["aepe_error_ref"] = 100 * tables["aepe"].model_means(videos.aepe_error_ref)
    board["provisional"] = _provisional(list(tables.values()))
    has_published = whole and not by and not shared and len(run.published) > 0
    if has_published:
        board = _with_published(board, run.published)
    if ranked:
        for name, table in tables.items():
            places = ranks(board[name], table.duels) if has_published else table.ranks
            board = board.join(_rank_columns(places, name))
    board = _in_order(_completed(board), motion.field)
    board.attrs["loaded_models"] = run.loaded_models
    return board


def loaded_models(board: pd.DataFrame) -> list[str]:
    """The models of a leaderboard, and the others that its run was loaded with."""
    return [*board.attrs.get("loaded_models", []), *board.model]


def ranked_models(run: Run) -> list[str]:
    """The models that have a score, in the order in which the leaderboard first lists them."""
    columns: dict[str, pd.Series] = {}
    for metric in METRICS:
        places = case_table(run, metric).ranks
        columns |= {metric: places["mean"], f"{metric}_rank": places["rank"]}
    board = pd.DataFrame(columns).reset_index()
    return _in_order(board, ["suite"]).model.unique().tolist()


def by_category(run: Run, by: str | None = None, *, shared: bool = False, ranked: bool = True) -> pd.DataFrame:
    """The leaderboard for each ``category``: the values of the label ``by``, or else the styles and categories."""
    boards = []
    for label in [label_of(run, by)] if by else ["style", "category"]:
        board = tabulate(run, run.videos, by=label, shared=shared, ranked=ranked)
        boards.append(board.rename(columns={label: "category"}))
    board = pd.concat(boards)
    return board[board.category != UNLABELLED].reset_index(drop=True)


def label_of(run: Run, name: str) -> str:
    """``name``, if it is a label that the run's videos can be grouped by."""
    return pick(name, [*run.labels, "category"], "label")


def scaled_motion(videos: pd.DataFrame) -> pd.Series:
    """Each video's motion at the size of its case's smallest video; all NaN where no case has two sizes.

    ``magnitude`` is in a video's own pixels, whatever size it was measured at, so a larger video seems to move more.
    """
    side = np.maximum(videos.width, videos.height)
    scale = (side.groupby(videos.case).transform("min") / side).fillna(1)
    return videos.magnitude * (scale if (scale < 1).any() else np.nan)


def _by_entrant(table: CaseTable, values: pd.Series | pd.DataFrame) -> pd.api.typing.DataFrameGroupBy:
    """``values``, which have the index of the table's videos, grouped by field and model."""
    return values.groupby([table.videos[column] for column in table.entrant])


def _motion_columns(motion: CaseTable, metrics: list[CaseTable], shared: bool) -> pd.DataFrame:
    """The columns of ``_MOTION``, with a row for every field and model."""
    videos = motion.videos
    flags = videos[["still", "repeating"]]
    if shared:
        counts_anywhere = pd.concat([table.counts for table in (motion, *metrics)], axis=1).any(axis=1)
        flags = flags.where(counts_anywhere, axis=0)
    columns = _by_entrant(motion, flags).sum(min_count=1)
    columns["magnitude"] = motion.model_means(videos.magnitude)
    columns["magnitude_scaled"] = motion.model_means(scaled_motion(videos))
    columns["magnitude_score"] = 100 * motion.model_means(videos.magnitude_score)
    columns["magnitude_status"] = _by_entrant(motion, videos.magnitude_status.where(motion.counts)).first()
    return columns


def _metric_columns(table: CaseTable) -> pd.DataFrame:
    """One metric's mean, interval, counts, status and protocol."""
    metric = table.measurement
    means = mean_intervals(table.points.groupby(table.entrant))
    columns = table.tally.join([means.cases, means[["low", "high"]].clip(0, 100)])
    columns["clipped"] = _by_entrant(table, table.counts & (table.videos[f"{metric}_score"] == 0)).sum()
    columns["protocol"] = _by_entrant(table, table.videos[f"{metric}_protocol"].where(table.counts)).first()
    columns["status"] = _status(table)
    return columns.add_prefix(f"{metric}_").assign(**{metric: means["mean"]})


def _status(table: CaseTable) -> pd.Series:
    """The status of each model's mean; without a mean, that of its values; and without those, why it has none."""
    status = table.videos[f"{table.measurement}_status"]
    of_mean = _by_entrant(table, status.where(table.counts)).first()
    of_values = _by_entrant(table, status.where(status.isin(MEASURED))).first()
    reason = np.select([table.tally.failed > 0, table.tally.missing > 0], ["failed", "missing"], "not_run")
    return of_mean.fillna(of_values).fillna(pd.Series(reason, table.tally.index, dtype="str"))


def _provisional(tables: list[CaseTable]) -> pd.Series:
    """Whether a provisional score is in each model's mean of a metric that can have one."""
    counts = pd.concat([table.counts for table in tables if METRICS[table.measurement].has_legacy], axis=1)
    return _by_entrant(tables[0], tables[0].videos.provisional & counts.any(axis=1)).any()


def _rank_columns(places: pd.DataFrame, metric: str) -> pd.DataFrame:
    columns = {f"{metric}_{part}": places[name] for name, part in _RANKS.items()}
    return pd.DataFrame(columns, dtype=float)


def _with_published(board: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """``board`` with its gaps filled by published means. No raw value can be recovered from those."""
    entrants = pd.MultiIndex.from_frame(published[["suite", "model"]]).unique()
    board = board.reindex(board.index.union(entrants))
    for suite, model, measure, value, count in published.itertuples(index=False):
        measurement = measure.removesuffix("_error_ref")
        if board.loc[(suite, model), f"{measurement}_status"] in MEASURED:
            continue
        board.loc[(suite, model), "magnitude_score" if measure == "magnitude" else measure] = 100 * value
        board.loc[(suite, model), f"{measurement}_status"] = "published"
        board.loc[(suite, model), f"{measurement}_scored"] = count
    return board


def _completed(board: pd.DataFrame) -> pd.DataFrame:
    """``board`` with every column in its place and of its type, and no gap in a count or a status."""
    columns = []
    for metric in METRICS:
        columns += [metric, *(f"{metric}_{part}" for part in _PARTS)]
    board = board.reindex(columns=[*columns, "provisional", *_MOTION, "aepe_error_ref"])

    counts = [f"{metric}_{count}" for metric in METRICS for count in _COUNTS]
    statuses = [f"{name}_status" for name in (*METRICS, "magnitude")]
    board[counts] = board[counts].astype(float).fillna(0).astype(int)
    board[statuses] = board[statuses].astype("str").fillna("not_run")
    board["provisional"] = board.provisional.astype("boolean").fillna(False).astype(bool)
    return board.reset_index()


def _in_order(board: pd.DataFrame, field: list[str]) -> pd.DataFrame:
    """``board`` by field, then by rank and mean, and then by name."""
    ascending = dict.fromkeys(field, True)
    for metric in _SORTED_BY:
        ascending |= {f"{metric}_rank": True, metric: False}
    ascending["model"] = True
    return board.sort_values(list(ascending), ascending=list(ascending.values()), key=_naturally, ignore_index=True)


def _naturally(column: pd.Series) -> pd.Series:
    """A sort key under which step_500 comes before step_1000."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    return column.astype(str).map(lambda name: natural(name)[0])
