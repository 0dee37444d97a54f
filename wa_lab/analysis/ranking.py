"""The leaderboard: mean values per suite and model, with intervals, ranks, counts and the motion behind them."""

from typing import Any

import numpy as np
import pandas as pd

from wa_lab.analysis.audit import TERMS, examined
from wa_lab.analysis.intervals import moments
from wa_lab.analysis.standings import Contest, Field, fields
from wa_lab.analysis.verdicts import briefs, in_suite
from wa_lab.errors import LackingDataError, warn
from wa_lab.metrics import METRICS
from wa_lab.runs.cases import UNLABELLED, moving
from wa_lab.runs.run import Run
from wa_lab.words import marks

_MOST_DOUBTS = 4


def leaderboard(
    run: Run,
    *,
    by: str | None = None,
    min_motion: float | None = None,
    shared: bool = False,
    quiet: bool = False,
    value: str | None = None,
) -> pd.DataFrame:
    """A row per suite and model: mean scores (0 to 100) and ranks with 95 % intervals, counts, and motion.

    Each video is clipped to its bounds, samples are averaged within their case, and then cases are averaged. Failures
    are counted, not averaged. Ranks rest on paired differences. docs/reference/ranking.md explains the columns.

    Args:
        run: What ``wa.load`` returned.
        by: Split the rows by one of ``run.labels``.
        min_motion: Keep only the cases in which every model moves this many pixels a frame.
        shared: Average only the cases that all of a suite's models have.
        quiet: Do not warn of unequal cases or conditions that could overturn a verdict.
        value: Rank this raw value or numeric label, with no bound, in place of the scores. Lower is better, but for
            "ssim". The columns take its name.

    >>> wa.leaderboard(run, shared=True, quiet=True).aepe_cases.tolist()
    [4, 4, 4]
    """
    try:
        chosen = moving(run, min_motion)
    except LackingDataError as lack:
        warn(str(lack))
        return tabulate(fields(run, by, value)).head(0)
    suites = examined(fields(chosen, None, value, shared))
    for row in (row for field in suites for row in field.findings):
        if row["matters"] and row["check"] in TERMS and not quiet:
            warn(row["message"])
    for contest in (contest for field in suites for contest in field.contests):
        if np.isfinite(contest.values).any() and not contest.counts.any():
            warn(f"{contest.title} has no means where no case is shared by all models.")
    return tabulate(fields(chosen, by, value, shared) if by else suites)


def scores_by_category(
    run: Run, by: str | None = None, *, shared: bool = False, value: str | None = None
) -> pd.DataFrame:
    """The table behind ``wa.plot.categories``: a leaderboard for each value of its column ``category``.

    Args:
        run: What ``wa.load`` returned.
        by: One of ``run.labels``. By default the styles and the categories follow one another.
        shared: As for ``wa.leaderboard``.
        value: As for ``wa.leaderboard``.

    >>> scores_by_category(run).columns[:3].tolist()
    ['suite', 'category', 'model']
    """
    labels = [by] if by else ["style", "category"]
    board = pd.concat(tabulate(fields(run, name, value, shared)).rename(columns={name: "category"}) for name in labels)
    return board[board.category != UNLABELLED].reset_index(drop=True)


def tabulate(parts: list[Field]) -> pd.DataFrame:
    """The leaderboard of some fields, with doubts if they were examined. In each, smoothness sets the order."""
    boards = []
    for field in parts:
        columns = field.key | {"model": field.models}
        for contest in field.contests:
            doubts = briefs(contest.doubts())
            columns |= _value_columns(contest) | {
                f"{contest.name}_doubts": [doubts.get(name, "") for name in field.models]
            }
        columns["provisional"] = np.any([contest.provisional() for contest in field.contests], axis=0)
        columns["equal_terms"] = field.equal_terms
        columns |= {name: values for name, values in _motion_columns(field).items() if name not in columns}

        deciding_last = sorted(field.contests, key=lambda contest: contest.name == "smoothness")
        order = np.lexsort([key for own in deciding_last for key in (-own.sign * own.means, own.ranks["rank"])])
        boards.append(pd.DataFrame(columns).take(order))
    return pd.concat(boards, ignore_index=True)


def values_in(board: pd.DataFrame) -> list[str]:
    """The metrics that were run for any row of a leaderboard, or else the user's own value."""
    names = [column.removesuffix("_scored") for column in board if column.endswith("_scored")]
    return [name for name in names if (board[f"{name}_status"] != "not_run").any()]


def is_of_own_value(board: pd.DataFrame) -> bool:
    """Whether a leaderboard is of a ``value=``, and not of the scores."""
    return any(f"{name}_scored" not in board for name in METRICS)


def standing(board: pd.DataFrame, name: str) -> list[str]:
    """The marks of the value ``name`` in each row of a leaderboard, such as "proxy, provisional"."""
    is_provisional = board.provisional & (name in METRICS and METRICS[name].has_legacy)
    return list(map(marks, board[f"{name}_status"], is_provisional))


def remarks_on(board: pd.DataFrame) -> list[str]:
    """The sentences that must go with a leaderboard wherever it is shown: its terms and its doubts."""
    remarks = ["These values are on equal terms."] if board.equal_terms.any() else []
    doubts = [
        f"{model} {phrase}{in_suite(suite, board.suite.nunique() > 1)}"
        for name in values_in(board)
        for suite, model, phrase in zip(board.suite, board.model, board[f"{name}_doubts"], strict=True)
        if phrase
    ]
    return remarks + [f"In doubt: {doubt}." for doubt in dict.fromkeys(doubts)][:_MOST_DOUBTS]


def _value_columns(contest: Contest) -> dict[str, Any]:
    field = contest.field
    ends = (0, 100) if contest.is_score else (None, None)
    grids = {
        "failed": field.total(contest.is_failed),
        "missing": contest.due - contest.tried,
        "excluded": field.total(contest.is_excluded),
        "clipped": field.total(contest.counts & (contest.values == 0) & contest.is_score),
    }
    scored = np.where(contest.is_published, np.nan_to_num(contest.published_count), contest.scored.sum(axis=0))
    parts = {
        "low": contest.intervals["low"].clip(*ends),
        "high": contest.intervals["high"].clip(*ends),
        "rank": contest.ranks["rank"],
        "rank_low": contest.ranks["low"],
        "rank_high": contest.ranks["high"],
        "status": contest.marks(),
        "scored": scored.astype(int),
        "cases": contest.intervals["cases"],
        **{name: grid.sum(axis=0).astype(int) for name, grid in grids.items()},
        "protocol": pd.array(np.where(contest.has_points, contest.protocol, None), "str"),
    }
    return {contest.name: contest.means} | {f"{contest.name}_{part}": values for part, values in parts.items()}


def _motion_columns(field: Field) -> dict[str, Any]:
    """The mean motion in three forms, the videos that carry each flag, and AEPE on the benchmark's other scale."""
    videos = field.videos
    motion = Contest(field, "magnitude", "magnitude")
    scale = field.scale()

    def mean(values: pd.Series, chosen: Any = motion.counts) -> Any:
        return moments(field.mean(values, chosen))[1]

    columns = {
        "magnitude": mean(videos.magnitude),
        "magnitude_scaled": mean(videos.magnitude * (scale if (scale < 1).any() else np.nan)),
        "magnitude_score": motion.means,
        "magnitude_status": motion.status,
    }
    in_a_mean = np.any([own.scored for own in (motion, *field.contests)], axis=(0, 2))[field.case_of]
    flags = videos.loc[in_a_mean, ["still", "repeating"]].groupby(videos.model).sum(min_count=1)
    columns |= dict(flags.reindex(field.models).reset_index(drop=True))
    if "aepe_counts" in videos:
        measured = 100 * mean(videos.aepe_error_ref, videos.aepe_counts)
        columns["aepe_error_ref"] = np.where(np.isnan(measured), field.published("aepe_error_ref")[0], measured)
    return columns
