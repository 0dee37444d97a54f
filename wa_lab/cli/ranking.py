"""``wa-lab leaderboard``."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import wa_lab as wa
from wa_lab.cli.options import (
    BoundsFile,
    ManifestFile,
    Names,
    Root,
    Runs,
    app,
    load,
)

if TYPE_CHECKING:
    from wa_lab.runs.run import Run

TableFormat = StrEnum("TableFormat", ["table", "csv", "json"])


@app.command()
def leaderboard(
    runs: Runs,
    format: TableFormat = TableFormat.table,
    by: Annotated[str | None, Option(help="Split by style, motion_category, scene or environment.")] = None,
    min_motion: Annotated[float | None, Option(help="Only cases where every model moves this many px a frame.")] = None,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
) -> None:
    """Print mean scores per suite and model."""
    run = load(runs, bounds, manifest, root, names)
    if format == TableFormat.table:
        return print_leaderboard(run, by=by, min_motion=min_motion)
    from wa_lab.formats.cells import to_csv

    board = wa.leaderboard(run, by=by, min_motion=min_motion)
    as_json = format == TableFormat.json
    print(board.to_json(orient="records", indent=2, double_precision=15) if as_json else to_csv(board).rstrip("\n"))


def print_leaderboard(run: Run, **options: Any) -> None:
    from wa_lab.views.leaderboard_text import leaderboard_text

    print(leaderboard_text(wa.leaderboard(run, **options)))
