"""The command itself, and the options that several of its subcommands share."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import wa_lab as wa
from wa_lab.errors import WaLabError

if TYPE_CHECKING:
    from wa_lab.runs.run import Run

app = typer.Typer(
    help="Optical Flow AEPE and Motion Smoothness of generated video, as the WorldAtlas benchmark measures them.",
    epilog="The exit status is 0 on success, 1 if some videos or checks failed, and 2 if nothing could be done.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_RENAMING = re.compile(r"(.+)(?<!\\)=(.+)")

RUNS_HELP = "Run folders, WorldAtlas report folders, or CSV files of raw values."
Runs = Annotated[list[Path], Argument(metavar="RUN", help=RUNS_HELP)]
BoundsFile = Annotated[Path | None, Option("--bounds", help="A bounds file to use in place of the benchmark's.")]
ManifestFile = Annotated[
    Path | None, Option("--manifest", help="The benchmark's manifest, which adds prompts, labels and input images.")
]
Root = Annotated[Path | None, Option("--root", help="The folder where videos and images are now, if they have moved.")]
_NAMES_HELP = r"Rename a model. May be repeated. Write an equals sign in NEW as \=."
Names = Annotated[list[str] | None, Option("--name", metavar="OLD=NEW", help=_NAMES_HELP)]
_IDS_HELP = "Whether sources that name no input images have legacy or current WorldAtlas case ids."
Ids = Annotated[str | None, Option("--ids", metavar="legacy|current", help=_IDS_HELP)]
Backend = Annotated[
    str, Option(help="Use official (the benchmark's networks) or classical (no weights; gives proxy values).")
]
Weights = Annotated[
    Path | None, Option(help="A folder of weights; by default $WA_LAB_WEIGHTS. Missing files are downloaded.")
]
Device = Annotated[
    str | None, Option(help="Where the networks run: cpu, cuda or cuda:N. By default a GPU if there is one.")
]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"wa-lab {wa.__version__}")
        raise typer.Exit


_Version = Annotated[bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")]


@app.callback()
def _options(version: _Version = False) -> None:
    """Declare the options that stand before any subcommand."""


def load(
    runs: list[Path],
    bounds: Path | None,
    manifest: Path | None,
    root: Path | None,
    names: list[str] | None,
    ids: str | None = None,
) -> Run:
    """The run that a subcommand's arguments and shared options name."""
    return wa.load(*runs, bounds=bounds, manifest=manifest, root=root, names=renames(names), ids=ids)


def renames(names: list[str] | None) -> dict[str, str]:
    """The new name for each old one, from the values of ``--name``.

    The last equals sign parts the two, so one in the new name has a backslash before it.
    """
    new_names = {}
    for text in names or []:
        parts = _RENAMING.fullmatch(text)
        if not parts:
            raise WaLabError(f"Write --name as OLD=NEW, not {text!r}.")
        old, new = (name.replace(r"\=", "=") for name in parts.groups())
        new_names[old] = new
    return new_names
