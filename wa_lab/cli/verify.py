"""``wa-lab verify``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import wa_lab as wa
from wa_lab.cli.options import BoundsFile, Device, ManifestFile, Names, Root, Runs, Weights, app, load
from wa_lab.names import KEY, Key, counted, listing
from wa_lab.protocol import NO_WEIGHTS, PUBLISHED

if TYPE_CHECKING:
    import pandas as pd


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
    from wa_lab.calibration.verify.api import tolerance_of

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
