"""``wa-lab calibrate``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
from wa_lab.errors import WaLabError

if TYPE_CHECKING:
    pass


@app.command()
def calibrate(
    runs: Runs,
    out: Annotated[Path, Option(help="The bounds file to write.")],
    component: Annotated[str, Option(help="mse, ssim, lpips or aepe.")] = "mse",
    rule: Annotated[str, Option(help="quantile, matched, baseline or max.")] = "quantile",
    q: Annotated[float, Option(help="The share of videos that the quantile rule leaves unclipped.")] = 0.95,
    seed: Annotated[int, Option(help="Of the bootstrap.")] = 0,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
) -> None:
    """Fit a new bound to stored raw values."""
    from wa_lab.analysis.calibrate import MixedCorpusError
    from wa_lab.formats.cells import write_csv
    from wa_lab.views.calibration_text import calibration_text

    try:
        result = wa.calibrate(load(runs, bounds, manifest, root, names), component, rule, q, seed=seed)
    except MixedCorpusError as error:
        write_csv(error.videos, listing := out.with_suffix(".rescore.csv"))
        raise WaLabError(f"{error} All are listed in {listing}.") from None
    print(calibration_text(result, result.save(out)))
