"""``wa-lab verify``."""

from __future__ import annotations

from typing import Annotated

import typer
from typer import Option

from wa_lab.cli.options import BoundsFile, Device, Ids, ManifestFile, Names, Root, Runs, Weights, app, load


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
    """Check stored values by measuring a sample again. The exit status is 1 if any differ."""
    from wa_lab.calibration.verify.api import recheck_sample
    from wa_lab.calibration.verify.text import report

    run = load(runs, bounds, manifest, root, names, ids)
    rechecks = recheck_sample(run, videos, seed=seed, weights=weights, device=device)
    print(report(rechecks))
    all_match = all(recheck.matches for recheck in rechecks)
    raise typer.Exit(0 if all_match else 1)
