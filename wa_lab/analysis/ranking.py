"""The leaderboard: mean values per suite and model, with intervals, ranks, counts and the motion behind them."""

from typing import Any

import numpy as np
import pandas as pd

from wa_lab.analysis.audit import BETWEEN_DOUBTS, TERMS, examined, findings
from wa_lab.analysis.intervals import moments
from wa_lab.analysis.standings import Contest, Field, fields
from wa_lab.analysis.verdicts import in_suite
from wa_lab.errors import LackingDataError, warn
from wa_lab.metrics import METRICS
from wa_lab.names import together
from wa_lab.runs.cases import UNLABELLED, moving
from wa_lab.runs.run import Run
from wa_lab.words import TITLES, marks

_MOST_DOUBTS = 6
#: The endings of the columns that count videos.
COUNTS = ["scored", "clipped", "failed", "missing", "excluded"]
#: The endings of the columns that go with each mean.
_PARTS = ["low", "high", "rank", "rank_low", "rank_high", "status", "doubts", *COUNTS]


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
    for row in findings(suites):
        if row["matters"] and row["check"] in TERMS and not quiet:
            warn(row["message"])
    if any(np.isfinite(own.values).any() and not own.counts.any() for field in suites for own in field.contests):
        warn("There are no means where no case is shared by all models.")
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
        for own in field.contests:
            columns |= {own.name: own.means} | {f"{own.name}_{part}": values for part, values in own.columns.items()}
        columns["provisional"] = np.any([own.provisional for own in field.contests], axis=0)
        columns["equal_terms"] = field.equal_terms
        columns |= {name: values for name, values in _motion_columns(field).items() if name not in columns}

        deciding_last = sorted(field.contests, key=lambda own: own.name == "smoothness")
        order = np.lexsort([key for own in deciding_last for key in (-own.sign * own.means, own.columns["rank"])])
        boards.append(pd.DataFrame(columns).take(order))
    return pd.concat(boards, ignore_index=True)


def _motion_columns(field: Field) -> dict[str, Any]:
    """The mean motion in three forms, the videos that carry each flag, and AEPE on the benchmark's other scale."""
    videos = field.videos
    motion = Contest(field, "magnitude", "magnitude")
    scale = field.scale()

    def mean(values: pd.Series, chosen: Any = motion.counts) -> Any:
        return moments(field.mean(values, chosen))[1]

    counts = np.any([own.counts for own in (motion, *field.contests)], axis=0)
    in_a_mean = field.total(counts).any(axis=1)[field.case_of]
    flags = videos.loc[in_a_mean, ["still", "repeating"]].groupby(field.model_of[in_a_mean]).sum(min_count=1)
    columns = {
        "magnitude": mean(videos.magnitude),
        "magnitude_scaled": mean(videos.magnitude * (scale if (scale < 1).any() else np.nan)),
        "magnitude_score": motion.means,
        "magnitude_status": motion.columns["status"],
        **flags.reindex(range(len(field.models))),
    }
    if "aepe_counts" in videos:
        measured = 100 * mean(videos.aepe_error_ref, videos.aepe_counts.to_numpy())
        columns["aepe_error_ref"] = np.where(np.isnan(measured), field.published("aepe_error_ref")[0], measured)
    return columns


def entries(board: pd.DataFrame) -> pd.DataFrame:
    """A leaderboard's rows, once for each value that was run, with that value's columns under their bare endings.

    ``metric`` names the value, ``title`` heads its ``mean``, and ``status`` also has the provisional mark.
    """
    names = board.filter(regex="_rank_high$").columns.str.removesuffix("_rank_high")
    tables = []
    for name in names:
        is_score = len(names) > 1
        title = TITLES.get(name, name) + (" score" if is_score else "")
        parts = {part: board[f"{name}_{part}"] for part in _PARTS}
        is_provisional = board.provisional & (is_score and METRICS[name].has_legacy)
        parts["status"] = parts["status"].combine(is_provisional, marks)
        rows = board.assign(metric=name, title=title, is_score=is_score, mean=board[name], **parts)
        tables.append(rows if (rows.status != "not_run").any() else rows.head(0))
    return pd.concat(tables)


def doubts_on(board: pd.DataFrame) -> list[str]:
    """A sentence for each of the highest models whose findings could overturn a verdict."""
    rows = entries(board).query("doubts != ''").sort_index(kind="stable")
    sentences = []
    for (suite, model), doubts in rows.groupby(["suite", "model"], sort=False).doubts:
        briefs = doubts.str.split(BETWEEN_DOUBTS).explode().unique()
        sentences.append(f"In doubt{in_suite(suite, board.suite.nunique())}: {model} {together(briefs)}.")
    if rest := sentences[_MOST_DOUBTS:]:
        return [*sentences[:_MOST_DOUBTS], f"The audit has doubts on {len(rest)} more."]
    return sentences


def remarks_on(board: pd.DataFrame) -> list[str]:
    """The sentences that must go with a leaderboard wherever it is shown: its terms and its doubts."""
    terms = ["These values are on equal terms."] if board.equal_terms.any() else []
    return terms + doubts_on(board)
