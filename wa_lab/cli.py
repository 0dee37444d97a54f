"""The ``wa-lab`` command. Each command imports what it needs, so that ``--help`` answers at once."""

from __future__ import annotations

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import wa_lab as wa
from wa_lab.errors import WaLabError, print_warnings_plainly
from wa_lab.protocol import BENCHMARK_MAX_SIDE

if TYPE_CHECKING:
    from wa_lab.runs.run import Run

app = typer.Typer(
    help="Optical Flow AEPE and Motion Smoothness of generated video, as the WorldAtlas benchmark measures them.",
    epilog="Exit status: 0, all done; 1, finished, but some videos failed; 2, nothing could be done.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

TableFormat = StrEnum("TableFormat", ["table", "csv", "json"])
ExportFormat = StrEnum("ExportFormat", ["csv", "worldatlas"])

_RUNS_HELP = "Run folders, WorldAtlas report folders, or CSV files of raw values."
Runs = Annotated[list[Path], Argument(metavar="RUN...", help=_RUNS_HELP)]
BoundsFile = Annotated[Path | None, Option("--bounds", help="A bounds file to use in place of the benchmark's.")]
ManifestFile = Annotated[Path | None, Option("--manifest", help="The benchmark manifest: prompts, labels, images.")]
Root = Annotated[Path | None, Option("--root", help="Where moved videos and images are now.")]
Names = Annotated[list[str] | None, Option("--name", metavar="OLD=NEW", help="Rename a model. May be repeated.")]
Backend = Annotated[str, Option(help="official (the benchmark's networks) or classical (no weights; proxy values).")]
Weights = Annotated[Path | None, Option(help="A folder of weights (or WA_LAB_WEIGHTS). What it lacks is downloaded.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1 and so on. By default a GPU if there is one.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"wa-lab {wa.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    out: Annotated[Path, Option(help="Where the corpus, run and reports go.")] = Path("data/demo"),
    backend: Backend = "classical",
) -> None:
    """Draw and score a synthetic corpus, and write every report."""
    from wa_lab.demo import score_demo, write_reports

    run = score_demo(out, backend)
    print("Synthetic videos by imaginary generators:")
    _print_leaderboard(run)
    print(f"\nReports: {write_reports(out, backend)}")


@app.command()
def score(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Videos, or folders of frames, videos or models.")],
    out: Annotated[Path, Option(help="The run folder. What it already holds is kept.")],
    model: Annotated[str | None, Option(help="The model's name. By default its folder's.")] = None,
    metrics: Annotated[str, Option(help="Motion magnitude comes with aepe.")] = "aepe,smoothness",
    backend: Backend = "official",
    weights: Weights = None,
    device: Device = None,
    precision: Annotated[str, Option(help="reference, or fast (half precision; proxy values).")] = "reference",
    max_side: Annotated[
        int, Option(help="Shrink larger frames. Any other cap gives proxy values.")
    ] = BENCHMARK_MAX_SIDE,
    shard: Annotated[str | None, Option(metavar="I/N", help="Score only share I of N, counting from 0.")] = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the work: local, or a Ray cluster's address.")
    ] = None,
) -> None:
    """Score videos into a run folder. Run it again to resume."""
    from wa_lab.runs.scoring import score_into

    summary = score_into(
        paths,
        out,
        model=model,
        metrics=metrics,
        backend=backend,
        weights=weights,
        device=device,
        precision=precision,
        max_side=max_side,
        shard=shard,
        ray=ray,
    )
    for failure in summary.failures:
        print(f"Failed: {failure}", file=sys.stderr)
    if summary.failed > len(summary.failures):
        print(f"{summary.failed:,} videos failed in all; wa-lab export lists every reason.", file=sys.stderr)
    if shard is not None:  # a shard's share makes no leaderboard
        raise typer.Exit(1 if summary.failed else 0)
    _print_leaderboard(run := wa.load(out))
    if summary.failed:
        raise typer.Exit(1 if run.videos[["aepe", "mse"]].notna().any(axis=None) else 2)


@app.command()
def leaderboard(
    runs: Runs,
    format: TableFormat = TableFormat.table,
    by: Annotated[str | None, Option(help="Split by style, motion_category, scene or environment.")] = None,
    min_motion: Annotated[float | None, Option(help="Only cases where every model moves this many px a frame.")] = None,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
) -> None:
    """Print mean scores per suite and model."""
    run = _load(runs, bounds, manifest, root, names)
    if format == TableFormat.table:
        return _print_leaderboard(run, by=by, min_motion=min_motion)
    from wa_lab.runs.spreadsheet import to_csv

    board = wa.leaderboard(run, by=by, min_motion=min_motion)
    as_json = format == TableFormat.json
    print(board.to_json(orient="records", indent=2, double_precision=15) if as_json else to_csv(board).rstrip("\n"))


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
    from wa_lab.runs.export import write_csv
    from wa_lab.views.text import calibration_text

    try:
        result = wa.calibrate(_load(runs, bounds, manifest, root, names), component, rule, q, seed=seed)
    except MixedCorpusError as error:
        write_csv(error.videos, listing := out.with_suffix(".rescore.csv"))
        raise WaLabError(f"{error} All are listed in {listing}.") from None
    print(calibration_text(result, result.save(out)))


@app.command(context_settings={"ignore_unknown_options": True})
def report(
    notebook: Annotated[str, Argument(help="recalibrate, leaderboard, inspect_frames, gap_pairs, explore, or a file.")],
    out: Annotated[Path, Option(help="The folder for the page, the executed notebook and its result files.")],
    words: Annotated[
        list[str] | None,
        Argument(metavar="[RUN]... [-p NAME VALUE]...", help=f"{_RUNS_HELP} Each -p sets a notebook parameter."),
    ] = None,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
) -> None:
    """Run a notebook and write one self-contained HTML page."""
    from wa_lab.views.report import write_report

    runs, typed = _split_parameters(words or [])
    given = {"runs": runs, "bounds": bounds, "manifest": manifest, "root": root, "names": _renames(names)}
    parameters = {name: str(value) if isinstance(value, Path) else value for name, value in given.items() if value}
    print(write_report(notebook, out, parameters | typed))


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

    run = _load(runs, bounds, manifest, root, names)
    if format == ExportFormat.csv:
        export_csv(run, out)
        print(out)
    else:
        print(*export_worldatlas(run, out), sep="\n")


@app.command()
def weights(weights: Weights = None, backend: Backend = "official", device: Device = None) -> None:
    """Fetch the weights and run a known-answer check."""
    from wa_lab.metrics.check import check_backend, fetch_weights

    for file in fetch_weights(weights) if backend == "official" else []:
        standing = "published" if file.published else "not the published weights"
        print(f"{file.name}: {standing}\n  file    {file.path}\n  origin  {file.origin}\n  sha256  {file.sha256}")
    checks = check_backend(backend, weights, device)
    for check in checks:
        print(f"{'passed' if check.passed else 'FAILED'}  {check.name}: {check.detail}")
    raise typer.Exit(0 if all(check.passed for check in checks) else 1)


@app.command()
def notebooks(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Copy the notebooks into a folder. Files already there are kept."""
    from wa_lab.files import shipped, write_text

    for notebook in sorted(shipped("notebooks").glob("*.ipynb")):
        if (copy := folder / notebook.name).exists():
            print(f"Kept {copy}: it already exists.", file=sys.stderr)
        else:
            write_text(copy, notebook.read_text(encoding="utf-8"))
            print(copy)


def _load(
    runs: list[Path], bounds: Path | None, manifest: Path | None, root: Path | None, names: list[str] | None
) -> Run:
    return wa.load(*runs, bounds=bounds, manifest=manifest, root=root, names=_renames(names))


def _renames(names: list[str] | None) -> dict[str, str]:
    pairs = [name.rpartition("=")[::2] for name in names or []]
    if not all(old and new for old, new in pairs):
        raise WaLabError("Write --name as OLD=NEW.")
    return dict(pairs)


def _split_parameters(words: list[str]) -> tuple[list[str], dict[str, str]]:
    """Typer has no repeatable option of two values, so ``-p NAME VALUE`` arrives among the arguments."""
    runs, parameters, rest = [], {}, list(words)
    while rest:
        if (word := rest.pop(0)) == "-p":
            if len(rest) < 2:
                raise WaLabError("Write -p as -p NAME VALUE.")
            parameters[rest[0]], rest = rest[1], rest[2:]
        elif word.startswith("-"):
            raise WaLabError(f"There is no option {word}; a notebook's parameter is set with -p NAME VALUE.")
        else:
            runs.append(word)
    return runs, parameters


def _print_leaderboard(run: Run, **options: Any) -> None:
    from wa_lab.views.text import leaderboard_text

    print(leaderboard_text(wa.leaderboard(run, **options)))


def main() -> None:
    print_warnings_plainly()
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    try:
        app(prog_name="wa-lab")
    except (WaLabError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
