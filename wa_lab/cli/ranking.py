"""``wa-lab leaderboard``."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Option

import wa_lab as wa
from wa_lab.cli.options import BoundsFile, Ids, ManifestFile, Names, Root, Runs, app, load

if TYPE_CHECKING:
    import pandas as pd

    from wa_lab.runs.run import Run

TableFormat = StrEnum("TableFormat", ["table", "csv", "json", "markdown", "latex"])


@app.command()
def leaderboard(
    runs: Runs,
    format: Annotated[TableFormat, Option(help="How to print the leaderboard.")] = TableFormat.table,
    by: Annotated[str | None, Option(help="Split by style, motion_category or any other label.")] = None,
    min_motion: Annotated[
        float | None, Option(help="Keep only cases where every model moves at least this many pixels a frame.")
    ] = None,
    shared: Annotated[bool, Option("--shared", help="Keep only cases that all of a suite's models have.")] = False,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
    ids: Ids = None,
) -> None:
    """Say who leads, if anyone does. Mean scores and ranks follow, for each suite and model."""
    from wa_lab.ranking.api import board_for_export

    run = load(runs, bounds, manifest, root, names, ids)
    if format == TableFormat.table:
        print_leaderboard(run, by=by, min_motion=min_motion, shared=shared)
    elif format == TableFormat.latex:
        print(wa.latex(run, by=by, min_motion=min_motion, shared=shared))
    else:
        print(_as_format(board_for_export(run, by=by, min_motion=min_motion, shared=shared), format))


def print_leaderboard(
    run: Run, *, by: str | None = None, min_motion: float | None = None, shared: bool = False
) -> None:
    """Print the headline, and the leaderboard under it."""
    from wa_lab.ranking.text import leaderboard_text
    from wa_lab.ranking.text.headline import headline

    board = wa.leaderboard(run, by=by, min_motion=min_motion, shared=shared, quiet=True)
    if board.empty:
        print("No videos to rank.")
        return
    print(*headline(run, min_motion=min_motion, shared=shared), sep="\n")
    print()
    print(leaderboard_text(board))
    print("Run wa-lab audit to see every reason to distrust this ranking, and what to do about each.")


def _as_format(board: pd.DataFrame, format: TableFormat) -> str:
    from wa_lab.ranking.text import leaderboard_markdown
    from wa_lab.runs.csv_output import to_csv

    if format == TableFormat.csv:
        return to_csv(board).rstrip("\n")
    if format == TableFormat.json:
        return board.to_json(orient="records", indent=2, double_precision=15)
    return leaderboard_markdown(board)
