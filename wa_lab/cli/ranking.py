"""``wa-lab leaderboard``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

import wa_lab as wa
from wa_lab.cli.options import BoundsFile, Ids, ManifestFile, Names, Root, Runs, app, load

if TYPE_CHECKING:
    import pandas as pd

    from wa_lab.runs.run import Run

Format = Annotated[Literal["table", "csv", "json", "markdown", "latex"], Option(help="How to print the result.")]
MinMotion = Annotated[float | None, Option(help="Keep only cases where every model moves this many pixels a frame.")]
Shared = Annotated[bool, Option("--shared", help="Keep only cases that all of a suite's models have.")]
Value = Annotated[
    str | None,
    Option(help="A raw value or numeric label to use in place of the scores. Lower is better, but for ssim."),
]


@app.command()
def leaderboard(
    runs: Runs,
    format: Format = "table",
    by: Annotated[str | None, Option(help="Split by style, motion_category or any other label.")] = None,
    min_motion: MinMotion = None,
    shared: Shared = False,
    value: Value = None,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
    ids: Ids = None,
) -> None:
    """Say who leads, if anyone does. Mean scores and ranks follow, for each suite and model."""
    from wa_lab.analysis.ranking import remarks_on
    from wa_lab.display import tables
    from wa_lab.runs.cases import moving

    run = moving(load(runs, bounds, manifest, root, names, ids), min_motion)
    if format == "table":
        print_leaderboard(run, by, shared, value)
    elif format == "latex":
        print(wa.latex(run, by=by, shared=shared, value=value))
    else:
        board = wa.leaderboard(run, by=by, shared=shared, value=value)
        if format == "markdown":
            print(tables.markdown(tables.leaderboard_cells(board), tables.notes_on(board), *remarks_on(board)))
        else:
            print(as_data(board, format))


def print_leaderboard(run: Run, by: str | None = None, shared: bool = False, value: str | None = None) -> None:
    """Print the headline, and the leaderboard under it."""
    from wa_lab.analysis.audit import examined
    from wa_lab.analysis.compare import without_suite
    from wa_lab.analysis.ranking import tabulate
    from wa_lab.analysis.standings import fields
    from wa_lab.display import tables

    suites = examined(fields(run, None, value, shared))
    whole = tabulate(suites)
    board = tabulate(fields(run, by, value, shared)) if by else whole
    table = without_suite(tables.leaderboard_cells(board)).to_string(index=False)
    print(*tables.headline_of(suites, whole), "", table, "", tables.notes_on(board), sep="\n")
    print("Run wa-lab audit to see every reason to distrust this ranking, and what to do about each.")


def as_data(table: pd.DataFrame, format: str) -> str:
    """A table as CSV or JSON."""
    from wa_lab.runs.csv import to_csv

    return (
        to_csv(table).rstrip("\n")
        if format == "csv"
        else table.to_json(orient="records", indent=2, double_precision=15)
    )
