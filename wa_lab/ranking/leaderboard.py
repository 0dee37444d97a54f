"""Mean scores per suite and model, with intervals, ranks, counts and the motion behind them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from wa_lab.errors import warn
from wa_lab.metrics import METRICS
from wa_lab.names import counted, natural, pick
from wa_lab.protocol import MEASURED
from wa_lab.ranking.audit.api import audit
from wa_lab.runs.cases import UNLABELLED, labelled, moving, pooled
from wa_lab.runs.intervals import duels, mean_intervals
from wa_lab.runs.run import Run

#: The audit's checks of whether means compare at all.
_TERMS = ("failed", "missing", "protocol", "duplicate", "size", "fps", "length", "encoding")
_COUNTS = ("scored", "cases", "failed", "missing", "excluded")
_PARTS = ("low", "high", "status", *_COUNTS, "protocol")
_COLUMNS = [
    *(column for metric in METRICS for column in (metric, *(f"{metric}_{part}" for part in _PARTS))),
    *("provisional", "magnitude", "magnitude_score", "magnitude_status", "still", "repeating", "aepe_error_ref"),
]


def leaderboard(
    run: Run, *, by: str | None = None, min_motion: float | None = None, shared: bool = False, quiet: bool = False
) -> pd.DataFrame:
    """A row per suite and model: mean scores (0 to 100) and ranks with 95 % intervals, counts, and motion.

    Each video is clipped to its bounds, samples are averaged within their case, and then cases are averaged. Failures
    are counted, not averaged. Ranks rest on paired differences. docs/ranking.md explains the columns.

    Args:
        run: What ``wa.load`` returned.
        by: Split the rows by one of ``run.labels``.
        min_motion: Keep only the cases in which every model moves this many pixels a frame.
        shared: Average only the cases that all of a suite's models have.
        quiet: Do not warn of the audit's findings that make the means unfit to compare.

    >>> wa.leaderboard(run, shared=True).aepe_cases.tolist()
    [4, 4, 4]
    """
    by = by and pick(by, [*run.labels, "category"], "label")
    if (chosen := moving(run, min_motion)) is None:
        warn(none_move(min_motion))
    videos = labelled(run.videos.head(0) if chosen is None else chosen.videos, by)
    board = tabulate(chosen or run, videos, by=by, whole=chosen is not None, shared=shared)
    strata = ["suite", by] if by else ["suite"]
    for metric in METRICS:
        ranks = _ranks(board, case_scores(videos, metric, strata, shared=shared), metric, strata)
        measured = board[board[f"{metric}_status"].isin(MEASURED)].groupby("suite")[f"{metric}_scored"].sum()
        if shared and (empty := int((measured == 0).sum())):
            warn(f"{METRICS[metric].title} has no means in {counted(empty, 'suite')}: no case is shared by all models.")
        for end in ("low", "high"):
            board.insert(list(board).index(f"{metric}_status"), f"{metric}_rank_{end}", ranks[end])
    if chosen and not quiet:
        findings = audit(chosen)
        for message in findings.message[findings.made & findings.check.isin(_TERMS)].unique():
            warn(message)
    return board


def none_move(min_motion: float | None) -> str:
    return f"No case is left: in none does every model move {min_motion:g} px a frame or more."


def tabulate(
    run: Run, videos: pd.DataFrame, *, by: str | None = None, whole: bool = True, shared: bool = False
) -> pd.DataFrame:
    """The leaderboard of ``videos``, without ranks. ``whole`` says that they are all the run has, not a selection."""
    videos = labelled(videos, by)
    strata = ["suite", by] if by else ["suite"]
    keys = [*strata, "model"]
    expected = videos.head(0) if run.expected is None or not whole else labelled(run.expected)
    entering = {name: _entering(videos, name, shared) for name in (*METRICS, "magnitude")}
    flags = videos[["still", "repeating"]].where(pd.DataFrame(entering).any(axis=1) | (not shared), axis=0)
    board = flags.groupby([videos[key] for key in keys]).sum(min_count=1)
    for metric in METRICS:
        board = board.join(_metric_columns(videos, metric, keys, entering[metric], expected))
    for name, column, scale in (
        ("magnitude", "magnitude", 1),
        ("magnitude", "magnitude_score", 100),
        ("aepe", "aepe_error_ref", 100),
    ):
        board[column] = scale * _case_means(videos, entering[name], column, keys).groupby(keys).mean()
    motion = videos.loc[entering["magnitude"], [*keys, "magnitude_status"]]
    board = board.join(motion.groupby(keys).first()).reindex(columns=_COLUMNS)
    if whole and not by and not shared:
        board = _with_published(board, run.published)
    counts = [f"{metric}_{count}" for metric in METRICS for count in _COUNTS]
    statuses = [f"{name}_status" for name in (*METRICS, "magnitude")]
    board[counts] = board[counts].astype(float).fillna(0).astype(int)
    board = board.astype(dict.fromkeys([*statuses, *(f"{metric}_protocol" for metric in METRICS)], "str"))
    board[statuses] = board[statuses].fillna("not_run")
    board["provisional"] = board.provisional.astype("boolean").fillna(False).astype(bool)
    order = [*strata, *dict.fromkeys(["smoothness", *METRICS]), "model"]
    ascending = [name in keys for name in order]
    return board.reset_index().sort_values(order, ascending=ascending, key=_naturally, ignore_index=True)


def by_category(run: Run, by: str | None = None) -> pd.DataFrame:
    """The leaderboard for each ``category``: the values of the label ``by``, or else the styles and categories."""
    labels = [pick(by, [*run.labels, "category"], "label")] if by else ["style", "category"]
    boards = (tabulate(run, run.videos, by=label).rename(columns={label: "category"}) for label in labels)
    return (
        pd.concat(boards).query("category != @UNLABELLED", local_dict={"UNLABELLED": UNLABELLED}).reset_index(drop=True)
    )


def case_scores(videos: pd.DataFrame, metric: str, strata: list[str], *, shared: bool = False) -> pd.Series:
    """The points that enter each mean of labelled ``videos``, by ``strata``, protocol, model and case."""
    keys = [*strata, f"{metric}_protocol", "model"]
    return 100 * _case_means(videos, _entering(videos, metric, shared), f"{metric}_score", keys)


def all_duels(scores: pd.Series, *, among: int = 1) -> pd.DataFrame:
    """``duels`` between the models of each stratum of ``case_scores`` that were measured under one protocol."""
    fields = list(scores.index.names[:-2])
    tables = {
        key: duels(own.droplevel(fields).unstack("model"), among=among) for key, own in scores.groupby(level=fields)
    }
    return pd.concat(tables, names=fields)


def _ranks(board: pd.DataFrame, scores: pd.Series, metric: str, strata: list[str]) -> dict[str, pd.Series]:
    """Each model is behind all that are clearly ahead of it, and ahead of all that are clearly behind."""
    keys = [*strata, "model"]
    field = board[metric].groupby([board[name] for name in strata]).transform("count").where(board[metric].notna())
    outcomes = pd.DataFrame({"wins": 0, "losses": 0}, board.index)
    if len(scores):
        categories = len(board.drop_duplicates(strata)) if len(strata) > 1 else 1
        outcome = all_duels(scores, among=categories).outcome
        counts = pd.DataFrame({"wins": outcome > 0, "losses": outcome < 0}).groupby(keys).sum()
        outcomes = counts.reindex(pd.MultiIndex.from_frame(board[keys]), fill_value=0).set_axis(board.index)
    return {"low": (1.0 + outcomes.losses).where(field.notna()), "high": field - outcomes.wins}


def _naturally(column: pd.Series) -> pd.Series:
    return column if pd.api.types.is_numeric_dtype(column) else column.astype(str).map(lambda name: natural(name)[0])


def _entering(videos: pd.DataFrame, measurement: str, shared: bool) -> pd.Series:
    """Which rows enter a mean. A model with no such value at all does not empty the shared cases."""
    entering = pooled(videos, measurement, ["suite", "model"])
    if shared:
        models = videos.model.where(entering)
        having = models.groupby([videos.suite, videos.case]).transform("nunique")
        entering &= having == models.groupby(videos.suite).transform("nunique")
    return entering


def _case_means(videos: pd.DataFrame, rows: pd.Series, column: str, keys: list[str]) -> pd.Series:
    return videos.loc[rows, [*keys, "case", column]].groupby([*keys, "case"], sort=False)[column].mean()


def _metric_columns(
    videos: pd.DataFrame, metric: str, keys: list[str], entering: pd.Series, expected: pd.DataFrame
) -> pd.DataFrame:
    status, groups = videos[f"{metric}_status"], [videos[key] for key in keys]
    excluded = status.isin(MEASURED) & ~pooled(videos, metric, ["suite", "model"])
    table = pd.DataFrame({"scored": entering, "failed": status == "failed", "excluded": excluded}).groupby(groups).sum()
    # A case is due from every model once any model has tried it, has yet to reach it, or the manifest lists it.
    tried_by_model = (status != "not_run").groupby([videos.suite, videos.model]).transform("any")
    columns = [*keys[:-1], "case"]
    due = pd.concat([videos.loc[tried_by_model, columns], *([expected[columns]] if keys[-2] in expected else [])])
    cases = due.groupby(keys[:-1]).case.nunique().reindex(table.index.droplevel("model"), fill_value=0).to_numpy()
    done = videos.case.where(status.isin([*MEASURED, "failed"])).groupby(groups).nunique()
    table["missing"] = (cases - done).where(tried_by_model.groupby(groups).any(), 0)

    means = mean_intervals((100 * _case_means(videos, entering, f"{metric}_score", keys)).groupby(keys))
    table = table.join([means.cases, means[["low", "high"]].clip(0, 100)])
    scores = videos.loc[entering, [*keys, f"{metric}_protocol", f"{metric}_status", "provisional"]].groupby(keys)
    table["protocol"] = scores[f"{metric}_protocol"].first()
    unscored = np.select([table.failed > 0, table.missing > 0], ["failed", "missing"], "not_run")
    table["status"] = scores[f"{metric}_status"].first()
    table["status"] = table.status.fillna(status.where(status.isin(MEASURED)).groupby(groups).first())
    table["status"] = table.status.fillna(pd.Series(unscored, table.index, dtype="str"))
    table = table[list(_PARTS)].add_prefix(f"{metric}_")
    table[metric] = means["mean"]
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
