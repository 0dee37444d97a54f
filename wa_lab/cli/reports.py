"""``wa-lab demo``, ``report`` and ``notebooks``."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wa_lab.cli.options import RUNS_HELP, Backend, BoundsFile, Ids, ManifestFile, Names, Root, app, renames
from wa_lab.cli.ranking import print_leaderboard
from wa_lab.errors import WaLabError
from wa_lab.files import absolute, shipped, user_path, write_text


@app.command()
def demo(
    out: Annotated[Path, Option(help="Where the corpus, run and reports go.")] = Path("data/demo"),
    backend: Backend = "classical",
) -> None:
    """Draw and score a synthetic corpus, and write every report."""
    from wa_lab.demo import score_demo, write_reports

    out = user_path(out)
    run = score_demo(out, backend)
    print("Synthetic videos by imaginary generators:")
    print_leaderboard(run)
    index = write_reports(out, backend)
    print(f"\nReports: {index}")


@app.command(context_settings={"ignore_unknown_options": True})
def report(
    notebook: Annotated[
        str,
        Argument(help="recalibrate, leaderboard, diagnose, inspect_frames, gap_pairs, explore, or a notebook file."),
    ],
    out: Annotated[Path, Option(help="The folder for the page, the executed notebook and its result files.")],
    words: Annotated[
        list[str] | None,
        Argument(metavar="RUN | -p NAME VALUE", help=f"{RUNS_HELP} Each -p sets a notebook parameter."),
    ] = None,
    bounds: BoundsFile = None,
    manifest: ManifestFile = None,
    root: Root = None,
    names: Names = None,
    ids: Ids = None,
) -> None:
    """Run a notebook and write one self-contained HTML page."""
    from wa_lab.display.report import write_report

    runs, typed = _split_parameters(words or [])
    parameters: dict[str, Any] = {}
    if runs:
        parameters["runs"] = [str(absolute(run)) for run in runs]
    for name, path in {"bounds": bounds, "manifest": manifest, "root": root}.items():
        if path:
            parameters[name] = str(absolute(path))
    if names:
        parameters["names"] = renames(names)
    if ids:
        parameters["ids"] = ids
    page = write_report(notebook, out, parameters | typed)
    print(page)


@app.command()
def notebooks(folder: Annotated[Path, Argument(metavar="DIR", help="The folder to copy them into.")]) -> None:
    """Copy the notebooks into a folder. Files already there are kept."""
    for notebook in sorted(shipped("notebooks").glob("*.ipynb")):
        copy = user_path(folder) / notebook.name
        if copy.exists():
            print(f"Kept {copy}: it already exists.", file=sys.stderr)
        else:
            write_text(copy, notebook.read_text(encoding="utf-8"))
            print(copy)


def _split_parameters(words: list[str]) -> tuple[list[str], dict[str, str]]:
    """The runs among ``words``, and the parameters.

    Typer has no repeatable option of two values, so ``-p NAME VALUE`` arrives among the arguments.
    """
    runs = []
    parameters = {}
    remaining = iter(words)
    for word in remaining:
        if word == "-p":
            name = next(remaining, None)
            value = next(remaining, None)
            if name is None or value is None:
                raise WaLabError("-p lacks its name or its value. Write -p NAME VALUE.")
            parameters[name] = value
        elif word.startswith("-"):
            raise WaLabError(f"There is no option {word}. Set a notebook's parameter with -p NAME VALUE.")
        else:
            runs.append(word)
    return runs, parameters
