"""A leaderboard as a table of text: for the terminal, a page or a paper."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from wa_lab.display.words import TITLES, aligned, glossary, is_synthetic, mark_of, metric_marks, number, standing
from wa_lab.metrics import METRICS
from wa_lab.names import counted
from wa_lab.ranking.text.typeset import Cell, brackets, latex_table, markdown_table
from wa_lab.ranking.verdict import MOSTLY, MetricVerdict
from wa_lab.table import NO_SUITE

SCALED_MOTION = "Videos differ in size, so motion is also given as scaled to the smallest video of each case."
PAPER_SCALE = "Scores run from 0 to 100, and higher is better. Brackets are 95 % intervals."
_SCALE = "Scores run from 0 to 100, and higher is better. Brackets and ranges of ranks are 95 % intervals."
_ON_ERROR_REF = "On the scale of error_ref, which does not compare with the other."
_MOTION_SCORE = "The published motion score, in place of pixels."
_GAPS = "Some videos failed, are missing or were measured otherwise, and are not in the mean."
_MOSTLY_CLIPPED = "Most scores are clipped to 0."


def leaderboard_cells(board: pd.DataFrame) -> pd.DataFrame:
    """A leaderboard as text, leaving out what no row has."""
    rows = [row for _, row in board.iterrows()]
    cells = {"Suite": board.suite}
    for label in _labels(board):
        cells[label.replace("_", " ").capitalize()] = board[label].astype(str)
    cells["Model"] = board.model
    for metric in _metrics_run(board):
        cells[f"{TITLES[metric]} score"] = [_score(row, metric) for row in rows]
        if f"{metric}_rank_low" in board and board.model.nunique() > 1:
            cells[f"{TITLES[metric]} rank"] = [_ranks(row, metric) for row in rows]
        cells[f"{TITLES[metric]} status"] = [_standing(row, metric) for row in rows]
    cells["Motion (px)"] = [_motion(row) for row in rows]
    return pd.DataFrame(cells)


def leaderboard_text(board: pd.DataFrame) -> str:
    """A leaderboard for the terminal: a table for each suite, and the notes."""
    suites = leaderboard_cells(board).groupby("Suite", sort=False)
    tables = [f"{suite}\n{aligned(rows.drop(columns='Suite'))}\n" for suite, rows in suites]
    return "\n".join([*tables, *_notes(board)])


def leaderboard_markdown(board: pd.DataFrame) -> str:
    """A leaderboard as a Markdown table, with the notes under it."""
    cells = leaderboard_cells(board)
    if (board.suite == NO_SUITE).all():
        cells = cells.drop(columns="Suite")
    return markdown_table([list(cells.columns), *cells.to_numpy(str).tolist()], _notes(board))


def leaderboard_latex(board: pd.DataFrame, verdicts: Iterable[MetricVerdict]) -> str:
    """A leaderboard as a LaTeX table for a paper, with the leaders of ``verdicts`` in bold."""
    leaders = {(found.suite, found.metric): found.verdict.models[0] for found in verdicts if found.leads}
    metrics = _metrics_run(board)
    has_motion = bool(board[["magnitude", "magnitude_score"]].notna().any(axis=None))

    header = ["Model"]
    for metric in metrics:
        header += ["", TITLES[metric]]
    header += ["Motion", "Cases"] if has_motion else ["Cases"]

    sections = defaultdict(list)
    for _, row in board.iterrows():
        cells = [Cell(row.model)]
        for metric in metrics:
            leads = leaders.get((row.suite, metric)) == row.model
            cells += [_score_cell(row, metric, leads), Cell(_interval(row, metric))]
        if has_motion:
            cells.append(_motion_cell(row))
        cells.append(_cases_cell(row, metrics))
        sections[_section(row, _labels(board))].append(cells)

    notes = [PAPER_SCALE]
    if has_motion:
        notes.append("Motion is in pixels a frame.")
    if leaders:
        notes.append("A score in bold is ahead of every other on the cases they share.")
    return latex_table(header, sections, [*notes, *synthetic_note(board.model)])


def has_scaled_motion(board: pd.DataFrame) -> bool:
    return "magnitude_scaled" in board and bool(board.magnitude_scaled.notna().any())


def synthetic_note(models: Iterable[str]) -> list[str]:
    return ["The demo's videos are synthetic."] if is_synthetic(models) else []


def _labels(board: pd.DataFrame) -> pd.Index:
    """The label that splits the board, if one does."""
    return board.columns[board.columns.get_loc("suite") + 1 : board.columns.get_loc("model")]


def _metrics_run(board: pd.DataFrame) -> list[str]:
    return [metric for metric in METRICS if (board[f"{metric}_status"] != "not_run").any()]


def _notes(board: pd.DataFrame) -> list[str]:
    notes = [_SCALE, *glossary(*metric_marks(board).values())]
    if has_scaled_motion(board):
        notes.append(SCALED_MOTION)
    return notes + synthetic_note(board.model)


def _section(row: pd.Series, labels: pd.Index) -> str:
    parts = [] if row.suite == NO_SUITE else [row.suite]
    parts += [f"{label}: {row[label]}" for label in labels]
    return ", ".join(parts)


def _score_cell(row: pd.Series, metric: str, leads: bool) -> Cell:
    remarks = []
    score = row[metric]
    if _has_only_error_ref(row, metric):
        score = row.aepe_error_ref
        remarks.append(_ON_ERROR_REF)
    if pd.notna(score):
        remarks += glossary([mark_of(row, metric)])
    if any(row[f"{metric}_{kind}"] for kind in ("failed", "missing", "excluded")):
        remarks.append(_GAPS)
    if row[f"{metric}_clipped"] > MOSTLY * row[f"{metric}_scored"]:
        remarks.append(_MOSTLY_CLIPPED)
    return Cell(number(score, ".2f"), tuple(remarks), bold=leads)


def _motion_cell(row: pd.Series) -> Cell:
    if row.magnitude_status == "published":
        return Cell(number(row.magnitude_score, ".2f"), (_MOTION_SCORE,))
    if _scaling_shows(row):
        return Cell(number(row.magnitude_scaled, ".2f"), ("Scaled to the smallest video of each case.",))
    return Cell(number(row.magnitude, ".2f"))


def _cases_cell(row: pd.Series, metrics: list[str]) -> Cell:
    """The number of cases in the row's means, or in the smallest of them."""
    counts = {row[f"{metric}_cases"] for metric in metrics} - {0}
    if not counts:
        return Cell("–")
    remarks = ("Another of the row's means is over more cases.",) if len(counts) > 1 else ()
    return Cell(f"{min(counts):,}", remarks)


def _has_only_error_ref(row: pd.Series, metric: str) -> bool:
    return metric == "aepe" and pd.isna(row.aepe) and pd.notna(row.aepe_error_ref)


def _interval(row: pd.Series, metric: str) -> str:
    return brackets(row[f"{metric}_low"], row[f"{metric}_high"], "{:.1f}".format)


def _score(row: pd.Series, metric: str) -> str:
    if _has_only_error_ref(row, metric):
        return f"– ({row.aepe_error_ref:.2f} on the error_ref scale)"
    return f"{number(row[metric], '.2f')} {_interval(row, metric)}".rstrip()


def _ranks(row: pd.Series, metric: str) -> str:
    best = number(row[f"{metric}_rank_low"], ".0f")
    worst = number(row[f"{metric}_rank_high"], ".0f")
    return best if best == worst else f"{best}–{worst}"


def _standing(row: pd.Series, metric: str) -> str:
    """The marks of a mean, and the counts behind it: "official; 395 scored, 5 missing"."""
    counts = []
    for kind in ("scored", "clipped", "failed", "missing", "excluded"):
        count = row.get(f"{metric}_{kind}")
        if count:
            counts.append(f"{count:,} {kind}")
    cases = row[f"{metric}_cases"]
    if 0 < cases < row[f"{metric}_scored"]:
        counts[0] += f" in {counted(cases, 'case')}"
    marks = standing(row, metric)
    return f"{marks}; {', '.join(counts)}" if counts else marks


def _motion(row: pd.Series) -> str:
    if row.magnitude_status == "published":
        return f"– (score {row.magnitude_score:.2f})"
    motion = number(row.magnitude, ".2f")
    return f"{motion} ({row.magnitude_scaled:.2f} scaled)" if _scaling_shows(row) else motion


def _scaling_shows(row: pd.Series) -> bool:
    """Whether the row's scaled motion differs from its own in the digits that are given."""
    scaled = row.get("magnitude_scaled")
    return pd.notna(scaled) and f"{scaled:.2f}" != f"{row.magnitude:.2f}"
