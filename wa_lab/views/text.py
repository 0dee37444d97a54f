"""Results in words and plain tables: for the terminal, and as the cells of the pages' tables."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from wa_lab.protocol import METRICS
from wa_lab.runs.table import LABELS

if TYPE_CHECKING:
    from wa_lab.analysis.calibrate import Calibration

TITLES = {
    "aepe": "AEPE",
    "smoothness": "Smoothness",
    "magnitude": "Motion",
    "mse": "MSE",
    "ssim": "SSIM",
    "lpips": "LPIPS",
}
UNITS = {
    "aepe": "px",
    "magnitude": "px/frame",
    "mse": "8-bit levels²",
    "ssim": "1 = identical",
    "lpips": "0 = identical",
}
MEANINGS = {
    "proxy": "not the benchmark's networks or procedure, so not comparable with its numbers",
    "provisional": "corrected MSE under the bound that was fitted to wrapped MSE; recalibrate to clear the mark",
    "legacy": "from MSE that wrapped modulo 256; rescore the videos",
    "published": "a mean as published, with no per-video values behind it",
}


def with_unit(raw: str) -> str:
    return f"{TITLES[raw]} ({UNITS[raw]})"


def number(value: Any, form: str = ".1f") -> str:
    return "–" if pd.isna(value) else format(value, form)


def marks(status: str, provisional: bool = False) -> str:
    return f"{status}, provisional" if provisional else status


def glossary(cells: pd.DataFrame) -> list[str]:
    """What the marks in a table's status columns mean."""
    used = " ".join(cells.filter(like="tatus").to_numpy(str).ravel())
    return [f"{mark}: {meaning}." for mark, meaning in MEANINGS.items() if mark in used]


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
    return marks(getattr(row, f"{metric}_status"), metric == "smoothness" and row.provisional) + (
        listed and f"; {listed}"
    )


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
    tables = [f"{suite}\n{_aligned(rows.drop(columns='Suite'))}\n" for suite, rows in cells.groupby("Suite")]
    return "\n".join([*tables, "Scores run from 0 to 100, higher is better, with 95 % intervals.", *glossary(cells)])


def _aligned(cells: pd.DataFrame) -> str:
    lines = [list(cells.columns), *cells.to_numpy(str).tolist()]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def rule_in_words(result: Calibration) -> str:
    from wa_lab.analysis.rules import RULES

    return f"{result.rule}{f' at {result.q:g}' if result.q else ''}: {RULES[result.rule]}"


def interval_in_words(interval: tuple[float, float] | None) -> str:
    return "95 % interval {:.4g} to {:.4g}".format(*interval) if interval and pd.notna(interval[0]) else "no interval"


def rank_cells(result: Calibration, ranks: pd.DataFrame) -> pd.DataFrame:
    smoothness = result.metric == "smoothness" and result.status != "legacy"
    old, new = (
        marks(result.status, smoothness and bounds.provisional) for bounds in (result._run.bounds, result.bounds)
    )
    return pd.DataFrame(
        {
            "Suite": ranks.suite,
            "Model": ranks.model,
            f"Old score ({old})": ranks.old.map("{:.2f}".format),
            f"New score ({new})": ranks.new.map("{:.2f}".format),
            "Old rank": ranks.old_rank,
            "New rank": ranks.new_rank,
            "Move": ranks.move.map(lambda move: f"{move:+}" if move else ""),
        }
    )


def agreement_in_words(taus: dict[str, float]) -> str:
    return (
        "; ".join(number(tau, ".2f") + (f" in {suite}" if len(taus) > 1 else "") for suite, tau in taus.items()) or "–"
    )


def calibration_text(result: Calibration, written: list[Path]) -> str:
    from wa_lab.analysis.snippets import MIGRATION_NOTE

    clipped = result.clipped.iloc[0]
    return "\n".join(
        [
            f"New {TITLES[result.component]} bound: {result.bound:.6g} ({interval_in_words(result.interval)}; "
            f"{result.status}). It was {result.old_bound:.6g}.",
            f"Our rule, {rule_in_words(result)}.",
            f"Clipped: {clipped.before:.1%} of {clipped.videos:,} videos before, {clipped.after:.1%} after.",
            "",
            _aligned(rank_cells(result, result.ranks)),
            f"Kendall's tau: {agreement_in_words(result.kendall_tau)}",
            "",
            *(f"Wrote {path}" for path in written),
            MIGRATION_NOTE if result.status == "official" else f"A {result.status} bound cannot go into the benchmark.",
        ]
    )
