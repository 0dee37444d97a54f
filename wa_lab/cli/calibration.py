"""``wa-lab plan`` and ``wa-lab calibrate``."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

import wa_lab as wa
from wa_lab.cli.options import BoundsFile, Ids, ManifestFile, Names, Root, Runs, app, load
from wa_lab.files import user_path
from wa_lab.names import counted, listing


@app.command()
def plan(
    runs: Runs,
    out: Annotated[Path, Option(help="The CSV file to write, which wa-lab score takes.")],
    videos: Annotated[int, Option(help="How many videos to choose.")] = 1600,
    seed: Annotated[int, Option(help="The seed of the draw. With one seed, a larger plan contains a smaller.")] = 0,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
    ids: Ids = None,
) -> None:
    """Choose an even sample of videos to rescore. The bound can then be estimated from it."""
    from wa_lab.runs.csv import write_csv

    run = load(runs, bounds, manifest, root, names, ids)
    chosen = wa.plan(run, videos, seed)
    write_csv(chosen, out, "a plan", run.sources)
    print(f"Wrote {out}: {counted(len(chosen), 'video')} of {counted(chosen.model.nunique(), 'model')}.")
    print(f"Next: wa-lab score {shlex.quote(str(out))} --out runs/rescored --metrics smoothness")
    print("Then run wa-lab calibrate on the same sources, followed by runs/rescored.")


@app.command()
def calibrate(
    runs: Runs,
    out: Annotated[Path, Option(help="The bounds file to write.")],
    component: Annotated[
        str, Option(help="The bound to fit: mse, ssim, lpips or aepe. 'all' fits the first three.")
    ] = "mse",
    rule: Annotated[str, Option(help="How to place the bound: quantile, matched, baseline or max.")] = "quantile",
    q: Annotated[float, Option(help="The share of videos that the quantile rule leaves unclipped.")] = 0.95,
    seed: Annotated[int, Option(help="The seed of the bootstrap.")] = 0,
    note: Annotated[bool, Option("--note", help="Also print a note on the change, ready to paste.")] = False,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
    ids: Ids = None,
) -> None:
    """Fit a new bound to stored raw values."""
    from wa_lab.calibration.corpus import choose_corpus
    from wa_lab.calibration.save import beside, holdings, saving

    out = user_path(out)
    run = load(runs, bounds, manifest, root, names, ids)
    choose_corpus(run, component, to_rescore=beside(out, ".rescore.csv"))
    result = wa.calibrate(run, component, rule, q, seed=seed)
    with saving(result.bounds, out, run.sources) as written:
        result = result.within(out)
    table = result.rank_cells.to_string(index=False, na_rep="–", float_format="{:g}".format)
    print(result, result.effect, table, f"Wrote {listing(written)}. {holdings(result.bounds)}", sep="\n\n")
    if note:
        print(f"\n{result.change_note}")
