"""``wa-lab leaderboard``."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import wa_lab as wa
from wa_lab.cli.options import BoundsFile, ManifestFile, Names, Root, Runs, app, load
from wa_lab.errors import warn

if TYPE_CHECKING:
    from wa_lab.runs.run import Run

TableFormat = StrEnum("TableFormat", ["table", "csv", "json", "markdown", "latex"])


@app.command()
def leaderboard(
    runs: Runs,
    format: TableFormat = TableFormat.table,
    by: Annotated[str | None, Option(help="Split by style, motion_category or any other label.")] = None,
    min_motion: Annotated[float | None, Option(help="Only cases where every model moves this many px a frame.")] = None,
    shared: Annotated[bool, Option("--shared", help="Only cases that all of a suite's models have.")] = False,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
) -> None:
    """Print who leads, if anyone does, and mean scores and ranks per suite and model."""
    from wa_lab.ranking.text import leaderboard_latex, leaderboard_markdown
    from wa_lab.runs.cases import moving
    from wa_lab.runs.cells import to_csv

    run = load(runs, bounds, manifest, root, names)
    if format == TableFormat.table:
        return print_leaderboard(run, by=by, min_motion=min_motion, shared=shared)
    writers = {
        "csv": lambda board: to_csv(board).rstrip("\n"),
        "json": lambda board: board.to_json(orient="records", indent=2, double_precision=15),
        "markdown": leaderboard_markdown,
        "latex": leaderboard_latex,
    }
    print(writers[format](wa.leaderboard(run, by=by, min_motion=min_motion, shared=shared, quiet=True)))
    if chosen := moving(run, min_motion):
        for message in wa.audit(chosen).query("made").message:
            warn(message)


def print_leaderboard(run: Run, *, by: str | None = None, **cases: Any) -> None:
    from wa_lab.ranking.headline import headline
    from wa_lab.ranking.text import leaderboard_text

    if len(board := wa.leaderboard(run, by=by, quiet=True, **cases)):
        print(*headline(run, **cases), "", leaderboard_text(board), sep="\n")
        print("wa-lab audit gives each finding's figures and remedy, and names the checks that could not be made.")
    else:
        print("No videos to rank.")
