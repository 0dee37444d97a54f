"""A calibration in words and plain tables."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from wa_lab.calibration.api import Calibration
from wa_lab.calibration.rules import RULES
from wa_lab.display.words import TITLES, aligned, interval_in_words, number
from wa_lab.worldatlas.snippets import MIGRATION_NOTE


def rule_in_words(result: Calibration) -> str:
    if result.rule not in RULES:
        return f"Your own rule ({result.rule})."
    return f"Our rule, {result.rule}{f' at {result.q:g}' if result.q else ''}: {RULES[result.rule]}."


def rank_cells(result: Calibration) -> pd.DataFrame:
    ranks, (old, new) = result.ranks, result.marks
    cells = pd.DataFrame(
        {
            "Suite": ranks.suite,
            "Model": ranks.model,
            f"Old score ({old})": ranks.old.map("{:.2f}".format),
            f"New score ({new})": ranks.new.map("{:.2f}".format),
            "Old rank": ranks.old_rank,
            "New rank": ranks.new_rank,
            "Move": ranks.move.map(lambda move: f"{move:+}" if move else "0"),
        }
    )
    return cells if ranks.suite.nunique() > 1 else cells.drop(columns="Suite")


def agreement_in_words(taus: Mapping[str, float | None]) -> str:
    return (
        "; ".join(number(tau, ".2f") + (f" in {suite}" if len(taus) > 1 else "") for suite, tau in taus.items()) or "–"
    )


def calibration_text(result: Calibration, written: list[Path]) -> str:
    clipped = result.clipped.iloc[0]
    return "\n".join(
        [
            f"New {TITLES[result.component]} bound: {result.bound:.6g} ({interval_in_words(result.interval)}; "
            f"{result.status}). It was {result.old_bound:.6g}.",
            *([result.sample_note] if result.estimate else []),
            rule_in_words(result),
            f"Clipped: {clipped.before:.1%} of {clipped.videos:,} videos before, {clipped.after:.1%} after.",
            "",
            aligned(rank_cells(result)),
            f"Kendall's tau: {agreement_in_words(result.kendall_tau)}",
            "",
            *(f"Wrote {path}" for path in written),
            MIGRATION_NOTE if result.status == "official" else f"A {result.status} bound cannot go into the benchmark.",
        ]
    )
