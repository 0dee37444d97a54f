"""A leaderboard as a table of text: for the terminal, a page or a paper."""

from __future__ import annotations

import re
from typing import Any

import pandas as pd

from wa_lab.display.words import TITLES, aligned, glossary, is_synthetic, metric_marks, number, standing
from wa_lab.metrics import METRICS
from wa_lab.names import counted
from wa_lab.table import NO_SUITE

_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*-"},  # they would join the end of the row before, or each other
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "–": "--", "\n": " ", "\r": " "},
}


def leaderboard_cells(board: pd.DataFrame) -> pd.DataFrame:
    """A leaderboard as text, leaving out what no row has."""
    rows = list(board.itertuples())
    cells = {"Suite": board.suite}
    for label in board.columns[1 : list(board).index("model")]:
        cells[label.replace("_", " ").capitalize()] = board[label].astype(str)
    cells["Model"] = board.model
    for metric in METRICS:
        if (board[f"{metric}_status"] != "not_run").any():
            cells[f"{TITLES[metric]} score"] = [_score(row, metric) for row in rows]
            if f"{metric}_rank_low" in board and board.model.nunique() > 1:
                cells[f"{TITLES[metric]} rank"] = [_ranks(row, metric) for row in rows]
            cells[f"{TITLES[metric]} status"] = [_standing(row, metric) for row in rows]
    cells["Motion (px)"] = [_motion(row) for row in rows]
    return pd.DataFrame(cells)


def leaderboard_text(board: pd.DataFrame) -> str:
    cells = leaderboard_cells(board)
    suites = cells.groupby("Suite", sort=False)
    return "\n".join([*(f"{suite}\n{aligned(rows.drop(columns='Suite'))}\n" for suite, rows in suites), *_notes(board)])


def leaderboard_markdown(board: pd.DataFrame) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_<>|&~$@:]|\](?=[(\[])", r"\\\g<0>", re.sub(r"[\r\n]", " ", text))

    head, *rows = _for_paper(leaderboard_cells(board))
    lines = [f"| {' | '.join(map(escaped, row))} |" for row in (head, ["---"] * len(head), *rows)]
    return "\n".join([*lines, "", " ".join(_notes(board))])


def leaderboard_latex(board: pd.DataFrame) -> str:
    """It needs no package."""

    def escaped(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    table = _for_paper(leaderboard_cells(board))
    head, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in table)
    body = [rf"\begin{{tabular}}{{{'l' * len(table[0])}}}", r"\hline", head, r"\hline", *rows, r"\hline"]
    return "\n".join([*body, r"\end{tabular}", "", rf"{{\footnotesize {escaped(' '.join(_notes(board)))}\par}}"])


def _for_paper(cells: pd.DataFrame) -> list[list[str]]:
    cells = cells.drop(columns="Suite") if (cells.Suite == NO_SUITE).all() else cells
    return [list(cells.columns), *cells.to_numpy(str).tolist()]


def _notes(board: pd.DataFrame) -> list[str]:
    scale = "Scores run from 0 to 100, and higher is better. Brackets and ranges of ranks are 95 % intervals."
    return [
        scale,
        *glossary(*metric_marks(board).values()),
        *["The demo's videos are synthetic."] * is_synthetic(board.model),
    ]


def _score(row: Any, metric: str) -> str:
    score, low, high = (getattr(row, metric + end) for end in ("", "_low", "_high"))
    if pd.isna(score) and metric == "aepe" and pd.notna(row.aepe_error_ref):
        return f"– ({row.aepe_error_ref:.2f} on the error_ref scale)"
    return number(score, ".2f") + (f" [{low:.1f}, {high:.1f}]" if pd.notna(low) else "")


def _ranks(row: Any, metric: str) -> str:
    return "–".join(dict.fromkeys(number(getattr(row, f"{metric}_rank_{end}"), ".0f") for end in ("low", "high")))


def _standing(row: Any, metric: str) -> str:
    counts = {kind: getattr(row, f"{metric}_{kind}") for kind in ("scored", "failed", "missing", "excluded")}
    listed = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    if 0 < (cases := getattr(row, f"{metric}_cases")) < counts["scored"]:
        listed = listed.replace("scored", f"scored in {counted(cases, 'case')}")
    return standing(row, metric) + (listed and f"; {listed}")


def _motion(row: Any) -> str:
    if row.magnitude_status == "published":
        return f"– (score {row.magnitude_score:.2f})"
    return number(row.magnitude, ".2f")
