"""``wa-lab verify``."""

from __future__ import annotations

from typing import Annotated

import typer
from typer import Option

import wa_lab as wa
from wa_lab.cli.options import BoundsFile, Device, Ids, ManifestFile, Names, Root, Runs, Weights, app, load
from wa_lab.names import KEY, counted, listing


@app.command()
def verify(
    runs: Runs,
    videos: Annotated[int, Option(help="How many videos to measure again, spread over the models.")] = 20,
    seed: Annotated[int, Option(help="The seed of the sample.")] = 0,
    weights: Weights = None,
    device: Device = None,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
    ids: Ids = None,
) -> None:
    """Check stored values by measuring a sample again. The exit status is 1 if any differ, or cannot be measured."""
    from wa_lab.table import video_names

    run = load(runs, bounds, manifest, root, names, ids)
    table = wa.verify(run, videos, seed=seed, weights=weights, device=device)
    table["result"] = table.matches.map({True: "ok", False: "MISMATCH"}).mask(table.ours.isna(), "not measured")
    shown = table[[*KEY, "value", "stored", "ours", "difference", "tolerance", "result"]]
    print(shown.to_string(index=False, na_rep="", float_format="{:.6g}".format))
    print(f"\nMeasured on {listing(table.device.unique())}; weights: {listing(table.weights.unique())}.")
    print(f"{table.matches.sum()} of {counted(len(table), 'value')} match.")
    for cause, rows in table.groupby("cause"):
        print(f"{listing(rows.value.unique(), 8)} of {video_names(rows.drop_duplicates(KEY), 3)}: {cause}.")
    raise typer.Exit(0 if table.matches.all() else 1)
