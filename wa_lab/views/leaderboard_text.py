"""A leaderboard in words and plain tables: for the terminal, and as the cells of a page's tables."""

from __future__ import annotations

from typing import Any

import pandas as pd

from wa_lab.metrics import METRICS
from wa_lab.table import LABELS
from wa_lab.words import TITLES, aligned, glossary, number, standing


def leaderboard_cells(board: pd.DataFrame) -> pd.DataFrame:
    """A leaderboard as text, leaving out what no row has."""
    rows = list(board.itertuples())
    cells = {
        "Suite": board.suite,
        **{label.replace("_", " ").capitalize(): board[label] for label in LABELS if label in board},
    }
    cells["Model"] = board.model
    for metric in METRICS:
        if (board[f"{metric}_status"] != "not_run").any():
            cells[f"{TITLES[metric]} score"] = [_score(row, metric) for row in rows]
            cells[f"{TITLES[metric]} status"] = [_standing(row, metric) for row in rows]
    cells["Motion (px)"] = [_motion(row) for row in rows]
    return pd.DataFrame(cells)


def _score(row: Any, metric: str) -> str:
    score, low, high = (getattr(row, metric + end) for end in ("", "_low", "_high"))
    if pd.isna(score) and metric == "aepe" and pd.notna(row.aepe_error_ref):
        return f"– ({row.aepe_error_ref:.2f} on the error_ref scale)"
    return number(score, ".2f") + (f" [{low:.1f}, {high:.1f}]" if pd.notna(low) else "")


def _standing(row: Any, metric: str) -> str:
    counts = {kind: getattr(row, f"{metric}_{kind}") for kind in ("scored", "failed", "missing", "excluded")}
    listed = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return standing(row, metric) + (listed and f"; {listed}")


def _motion(row: Any) -> str:
    if row.magnitude_status == "published":
        return f"– (score {row.magnitude_score:.2f})"
    return number(row.magnitude, ".2f") + ((flags := flag_counts(row)) and f" ({flags})")


def flag_counts(row: Any) -> str:
    """A leaderboard row's flagged videos, as in "9 still, 6 repeating"."""
    counts = {"still": row.still, "repeating": row.repeating}
    return ", ".join(f"{count:,} {flag}" for flag, count in counts.items() if pd.notna(count) and count)


def leaderboard_text(board: pd.DataFrame) -> str:
    if board.empty:
        return "No videos to rank."
    cells = leaderboard_cells(board)
    tables = [f"{suite}\n{aligned(rows.drop(columns='Suite'))}\n" for suite, rows in cells.groupby("Suite")]
    return "\n".join([*tables, "Scores run from 0 to 100, higher is better, with 95 % intervals.", *glossary(cells)])
