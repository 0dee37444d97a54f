"""``wa-lab score``."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from wa_lab.cli.options import Backend, Device, Weights, app
from wa_lab.errors import WaLabError
from wa_lab.protocol import BENCHMARK_MAX_SIDE

_SOME_FAILED = 1
_NOTHING_DONE = 2


@app.command()
def score(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="PATH",
            help="Video files, folders of frames, of videos or of models, or CSV files that list videos.",
        ),
    ],
    out: Annotated[
        Path | None, Option(help="The run folder, needed except with --dry-run. What it already holds is kept.")
    ] = None,
    model: Annotated[str | None, Option(help="The model's name. By default the name of its folder.")] = None,
    pattern: Annotated[
        str | None, Option(help="Names the parts of each path, as in '{model}/*/{case}-{sample}.mp4'.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would be scored or pruned, as CSV.")] = False,
    replace: Annotated[
        bool, Option("--replace", help="Let a different video replace the stored results of the same name.")
    ] = False,
    prune: Annotated[
        bool, Option("--prune", help="Remove the results of videos under PATH that were deleted or renamed.")
    ] = False,
    metrics: Annotated[str | None, Option(help="Measure only aepe or only smoothness. Motion comes with aepe.")] = None,
    backend: Backend = "official",
    weights: Weights = None,
    device: Device = None,
    precision: Annotated[
        str, Option(help="reference or fast. Fast uses half precision, gives proxy values, and gains little on a CPU.")
    ] = "reference",
    max_side: Annotated[
        int, Option(help="Shrink frames to at most this many pixels a side. Changing it gives proxy values.")
    ] = BENCHMARK_MAX_SIDE,
    frames: Annotated[
        str | None, Option(metavar="A:B", help="Measure only frames A to B − 1. Gives proxy values.")
    ] = None,
    fps: Annotated[float | None, Option(metavar="N", help="Drop frames down to this rate. Gives proxy values.")] = None,
    crop: Annotated[
        str | None, Option(metavar="W:H:X:Y", help="Measure only this box of pixels. Gives proxy values.")
    ] = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Score only share I of N, counting from 0.")] = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the work with Ray: give local, or a cluster's address.")
    ] = None,
) -> None:
    """Score videos into a run folder. Run it again to resume."""
    from wa_lab.files import absolute
    from wa_lab.metrics import RAW
    from wa_lab.metrics.settings import Settings
    from wa_lab.runs.csv import to_csv
    from wa_lab.runs.store import RunFolder
    from wa_lab.scoring.score import Scoring, failure_report

    if out is None and (prune or not dry_run):
        raise WaLabError("No run folder was given. Name one with --out.")
    settings = Settings.of(
        metrics=metrics,
        backend=backend,
        weights=weights,
        device=device,
        precision=precision,
        max_side=max_side,
        frames=frames,
        fps=fps,
        crop=crop,
    )
    scoring = Scoring(paths, out, pattern, shard, prune, model=model)
    if dry_run:
        print(to_csv(scoring.dry_run()), end="")
        return

    outcomes = scoring.fill(settings, ray, replace)
    counts = outcomes.groupby("model", sort=False, as_index=False)[["scored", "kept", "failed"]].sum()
    print(counts.to_string(index=False))
    print(f"To see who leads: wa-lab leaderboard {shlex.quote(str(out))}")
    if report := failure_report(outcomes):
        print(report, file=sys.stderr)
        has_values = RunFolder(absolute(str(out))).videos()[list(RAW)].notna().any(axis=None)
        raise typer.Exit(_SOME_FAILED if has_values else _NOTHING_DONE)
