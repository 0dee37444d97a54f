"""``wa-lab export``."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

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
    pass

ExportFormat = StrEnum("ExportFormat", ["csv", "worldatlas"])


@app.command()
def export(
    runs: Runs,
    out: Annotated[Path, Option(help="The CSV file, or the folder that gets a report for each model.")],
    format: ExportFormat = ExportFormat.csv,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
) -> None:
    """Write per-video values as CSV or as WorldAtlas reports."""
    from wa_lab.runs.export import export_csv, export_worldatlas

    run = load(runs, bounds, manifest, root, names)
    if format == ExportFormat.csv:
        export_csv(run, out)
        print(out)
    else:
        print(*export_worldatlas(run, out), sep="\n")
