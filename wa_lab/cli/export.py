"""``wa-lab export``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from wa_lab.cli.options import BoundsFile, Ids, ManifestFile, Names, Root, Runs, app, load, renames
from wa_lab.errors import WaLabError
from wa_lab.files import user_path


@app.command()
def export(
    runs: Runs,
    out: Annotated[Path, Option(help="The CSV file to write, or the new folder for the reports.")],
    format: Annotated[
        Literal["csv", "worldatlas"] | None, Option(help="What to write: csv by default, and worldatlas with --onto.")
    ] = None,
    onto: Annotated[
        Path | None,
        Option(metavar="REPORTS", help="Copy a WorldAtlas report, or a folder of them, changing what was rescored."),
    ] = None,
    metrics: Annotated[
        str | None,
        Option(help="With --onto: what may change, as in aepe,magnitude,smoothness. By default all that was rescored."),
    ] = None,
    write_failures: Annotated[
        bool,
        Option(
            "--write-failures",
            help="With --onto: where rescoring failed, record the failure in place of the old value.",
        ),
    ] = False,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
    ids: Ids = None,
) -> None:
    """Write per-video values as CSV or as WorldAtlas reports. With --onto, correct copies of existing reports."""
    from wa_lab.runs.export import export_csv, export_worldatlas

    if onto and format == "csv":
        raise WaLabError("--onto writes a WorldAtlas report, not CSV. Leave out --format csv.")
    if not onto and (metrics or write_failures):
        raise WaLabError("--metrics and --write-failures work only with --onto. Add --onto, or leave them out.")
    if onto:
        from wa_lab.calibration.write_back import write_back

        chosen = [name.strip() for name in metrics.split(",")] if metrics else None
        write_back(
            runs, onto, out, chosen, write_failures, bounds, manifest=manifest, root=root, names=renames(names), ids=ids
        )
        return
    run = load(runs, bounds, manifest, root, names, ids)
    if format == "worldatlas":
        print(*export_worldatlas(run, out), sep="\n")
    else:
        export_csv(run, out)
        print(user_path(out))
