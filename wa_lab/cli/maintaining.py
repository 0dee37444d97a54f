"""``wa-lab verify`` and ``wa-lab export``."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import wa_lab as wa
from wa_lab.cli.options import BoundsFile, Device, ManifestFile, Names, Root, Runs, Weights, app, load, renames
from wa_lab.errors import WaLabError
from wa_lab.files import user_path
from wa_lab.names import KEY, Key, counted, listing
from wa_lab.protocol import NO_WEIGHTS, PUBLISHED

if TYPE_CHECKING:
    import pandas as pd

ExportFormat = StrEnum("ExportFormat", ["csv", "worldatlas"])


@app.command()
def verify(
    runs: Runs,
    videos: Annotated[int, Option(help="How many videos to measure again, spread over the models.")] = 20,
    seed: Annotated[int, Option(help="Of the sample.")] = 0,
    weights: Weights = None,
    device: Device = None,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
) -> None:
    """Measure a sample of stored videos again, and compare. Exits 1 on a mismatch."""
    table = wa.verify(load(runs, bounds, manifest, root, names), videos, seed=seed, weights=weights, device=device)
    print(_side_by_side(table), "", *_verdict(table), sep="\n")
    raise typer.Exit(0 if table.matches.all() else 1)


def _side_by_side(table: pd.DataFrame) -> str:
    from wa_lab.display.words import aligned, number

    forms = {"stored": ".6g", "ours": ".6g", "difference": "+.2g", "tolerance": ".2g"}
    numbers = {name: [number(value, form) for value in table[name]] for name, form in forms.items()}
    cells = table.assign(**numbers, result=table.matches.map({True: "ok", False: "MISMATCH"}))
    return aligned(cells[[*(KEY if table["sample"].any() else KEY[:2]), "value", *forms, "result"]])


def _verdict(table: pd.DataFrame) -> list[str]:
    from wa_lab.calibration.verify import tolerance_of

    tolerances = {value: tolerance_of(value) for value in table.value}
    limits = [
        f"{value} {f'{100 * share:g} % + ' * bool(share)}{amount:.5f}".rstrip("0")
        for value, (share, amount) in tolerances.items()
    ]
    lines = [f"Tolerances: {', '.join(limits)}. They allow for float16 flow, and for values stored to four decimals."]
    own = "" if table.weights.isin([PUBLISHED, NO_WEIGHTS]).all() else " These are not the published weights."
    lines.append(f"Measured on {listing(table.device.unique())}; weights: {listing(table.weights.unique())}.{own}")
    videos, wrong = counted(len(table.drop_duplicates(KEY)), "video"), table[~table.matches]
    if wrong.empty:
        return [*lines, f"All {counted(len(table), 'value')} of {videos} match."]
    lines.append(f"Mismatch in {len(wrong.drop_duplicates(KEY)):,} of {videos}.")
    for cause, rows in wrong.groupby("cause", sort=False):
        keys = map(Key._make, rows[KEY].drop_duplicates().to_numpy())
        lines.append(f"Likely cause for {listing(rows.value.unique(), 8)} of {listing(keys, 3)}: {cause}.")
    return lines


@app.command()
def export(
    runs: Runs,
    out: Annotated[Path, Option(help="The CSV file; the folder for each model's report; or, with --onto, the copy.")],
    format: Annotated[ExportFormat | None, Option(help="By default csv; with --onto, worldatlas.")] = None,
    onto: Annotated[
        Path | None, Option(metavar="REPORT", help="Copy this WorldAtlas report, changing only what was rescored.")
    ] = None,
    metrics: Annotated[
        str | None,
        Option(help="With --onto: some of aepe, magnitude and smoothness. By default all that were rescored."),
    ] = None,
    write_failures: Annotated[
        bool, Option("--write-failures", help="With --onto: a failed rescoring replaces a wrapped value.")
    ] = False,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
) -> None:
    """Write per-video values as CSV, as WorldAtlas reports, or onto a copy of a report."""
    from wa_lab.runs.export import export_csv, export_worldatlas

    if (onto and format == ExportFormat.csv) or (not onto and (metrics or write_failures)):
        raise WaLabError("--onto goes with --format worldatlas, and --metrics and --write-failures with --onto.")
    if onto:
        chosen = [name.strip() for name in metrics.split(",")] if metrics else None
        options = {"bounds": bounds, "manifest": manifest, "root": root, "names": renames(names)}
        _write_back(runs, onto, out, metrics=chosen, failures=write_failures, **options)
    elif format == ExportFormat.worldatlas:
        print(*export_worldatlas(load(runs, bounds, manifest, root, names), out), sep="\n")
    else:
        export_csv(load(runs, bounds, manifest, root, names), out)
        print(user_path(out))


def _write_back(runs: list[Path], onto: Path, out: Path, **options: Any) -> None:
    from wa_lab.calibration.plan import to_score
    from wa_lab.calibration.write_back import StillDueError, write_back
    from wa_lab.runs.cells import to_csv

    try:
        changed = write_back(runs, onto, out, **options)
    except StillDueError as error:
        print(to_csv(to_score(error.videos)), end="")
        raise WaLabError(f"{error} Standard output lists them all, as a CSV file that wa-lab score takes.") from None
    counts = (f"{name} in {counted(rows, 'row')}" for name, rows in changed.items() if rows)
    print(f"{user_path(out)}: new {listing(counts)}.")
