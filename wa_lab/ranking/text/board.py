"""A leaderboard as a table of text: for the terminal, a page or a paper."""

from __future__ import annotations

import re

import pandas as pd

from wa_lab.display.words import TITLES, aligned, glossary, is_synthetic, metric_marks, number, standing
from wa_lab.metrics import METRICS
from wa_lab.names import counted
from wa_lab.table import NO_SUITE

SCALED_MOTION = "Videos differ in size, so motion is also given as scaled to the smallest video of each case."
_SCALE = "Scores run from 0 to 100, and higher is better. Brackets and ranges of ranks are 95 % intervals."
_MARKDOWN_SIGNS = re.compile(r"[\\`*_<>|&~$@:]|\](?=[(\[])")
_LATEX = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        **{sign: "{" + sign + "}" for sign in "[]*-"},  # they would join the end of the row before, or each other
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
        "\n": " ",
        "\r": " ",
    }
)


def leaderboard_cells(board: pd.DataFrame) -> pd.DataFrame:
    """A leaderboard as text, leaving out what no row has."""
    rows = [row for _, row in board.iterrows()]
    cells = {"Suite": board.suite}
    for label in board.loc[:, "suite":"model"].columns.drop(["suite", "model"]):
        cells[label.replace("_", " ").capitalize()] = board[label].astype(str)
    cells["Model"] = board.model
    for metric in METRICS:
        if (board[f"{metric}_status"] == "not_run").all():
            continue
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
    header, *rows = _for_paper(board)
    rule = ["---"] * len(header)
    lines = [f"| {' | '.join(map(_in_markdown, row))} |" for row in (header, rule, *rows)]
    return "\n".join([*lines, "", " ".join(_notes(board))])


def leaderboard_latex(board: pd.DataFrame) -> str:
    """A leaderboard as a LaTeX table that needs no package, with the notes under it."""
    table = _for_paper(board)
    header, *rows = [" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in table]
    alignment = "l" * len(table[0])
    notes = " ".join(_notes(board)).translate(_LATEX)
    lines = [r"\begin{tabular}{" + alignment + "}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return "\n".join([*lines, "", r"{\footnotesize " + notes + r"\par}"])


def has_scaled_motion(board: pd.DataFrame) -> bool:
    return "magnitude_scaled" in board and bool(board.magnitude_scaled.notna().any())


def _in_markdown(text: str) -> str:
    one_line = re.sub(r"[\r\n]", " ", text)
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", one_line)


def _for_paper(board: pd.DataFrame) -> list[list[str]]:
    """The header and the rows, without a column of suites where there are none."""
    cells = leaderboard_cells(board)
    if (board.suite == NO_SUITE).all():
        cells = cells.drop(columns="Suite")
    return [list(cells.columns), *cells.to_numpy(str).tolist()]


def _notes(board: pd.DataFrame) -> list[str]:
    notes = [_SCALE, *glossary(*metric_marks(board).values())]
    if has_scaled_motion(board):
        notes.append(SCALED_MOTION)
    if is_synthetic(board.model):
        notes.append("The demo's videos are synthetic.")
    return notes


def _score(row: pd.Series, metric: str) -> str:
    if metric == "aepe" and pd.isna(row.aepe) and pd.notna(row.aepe_error_ref):
        return f"– ({row.aepe_error_ref:.2f} on the error_ref scale)"
    score = number(row[metric], ".2f")
    if pd.isna(row[f"{metric}_low"]):
        return score
    return f"{score} [{row[f'{metric}_low']:.1f}, {row[f'{metric}_high']:.1f}]"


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
    scaled = row.get("magnitude_scaled")
    return motion if pd.isna(scaled) else f"{motion} ({scaled:.2f} scaled)"
