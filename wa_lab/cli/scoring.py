"""``wa-lab score``."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from wa_lab.cli.options import Backend, Device, Weights, app
from wa_lab.cli.ranking import print_leaderboard
from wa_lab.errors import WaLabError
from wa_lab.protocol import BENCHMARK_MAX_SIDE

if TYPE_CHECKING:
    from wa_lab.scoring.fill import VideoCounts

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
    from wa_lab.metrics import RAW
    from wa_lab.runs.csv_output import to_csv
    from wa_lab.scoring.fill import Scoring

    if out is None and (prune or not dry_run):
        raise WaLabError("No run folder was given. Name one with --out.")
    scoring = Scoring(
        paths,
        out,
        model=model,
        pattern=pattern,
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
    if dry_run:
        print(to_csv(scoring.dry_run(shard=shard, prune=prune)), end="")
        return

    counts = scoring.fill(shard=shard, ray=ray, replace=replace, prune=prune)
    _print_failures(counts)
    if shard is not None:  # a shard's share makes no leaderboard
        raise typer.Exit(_SOME_FAILED if counts.failed else 0)
    run = scoring.load()
    print_leaderboard(run)
    if counts.failed:
        has_values = run.videos[list(RAW)].notna().any(axis=None)
        raise typer.Exit(_SOME_FAILED if has_values else _NOTHING_DONE)


def _print_failures(counts: VideoCounts) -> None:
    for key, reason in counts.failures.items():
        print(f"Failed: {key}: {reason}", file=sys.stderr)
    if counts.failed > len(counts.failures):
        print(
            f"{counts.failed:,} videos failed in all. wa-lab export writes a table with every reason.", file=sys.stderr
        )
