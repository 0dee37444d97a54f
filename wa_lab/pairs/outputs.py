"""What the notebook calls to get from a review in JupyterLab to the published page."""

from __future__ import annotations

import inspect
import json
import os
import shlex
import sys
from pathlib import Path
from typing import Any

from wa_lab.display import html
from wa_lab.display.html import tag
from wa_lab.display.player import REPORT_VARIABLE
from wa_lab.files import PathLike, absolute
from wa_lab.pairs.api import gap_pairs
from wa_lab.pairs.manifest import FILE_NAME

#: The notebook's default ``out``, from the folder that JupyterLab runs in and from the one above it.
_USUAL = ("results/gap_pairs", "notebooks/results/gap_pairs")


def usual_reviews(out: PathLike | None) -> list[Path]:
    """The reviews in the usual folders. In JupyterLab, another ``out`` than the default begins without them.

    >>> from wa_lab import notebook
    >>> notebook.usual_reviews("results/second_opinion")
    []
    """
    found = [absolute(folder) for folder in _USUAL if Path(folder, FILE_NAME).exists()]
    default = absolute(_USUAL[0])
    if not os.environ.get(REPORT_VARIABLE):
        saves_to_default = out and absolute(out) == default
        return found if saves_to_default else []
    if not found:  # to the terminal: this is for whoever runs the command, not for the page's readers
        advice = "To publish one that is saved elsewhere, add -p review FOLDER."
        print(f"No review was found in {default}. {advice}", file=sys.__stderr__, flush=True)
    return found


def publish_command(runs: PathLike | list[PathLike], **parameters: Any) -> html.Html:
    """The command that makes the ``gap_pairs`` page of ``runs`` with these notebook ``parameters``.

    >>> from wa_lab import notebook
    >>> notebook.publish_command("runs/first", review="mine", shortlist=False)  # doctest: +ELLIPSIS
    cd ... && wa-lab report gap_pairs runs/first --out reports/pairs -p review mine -p shortlist false
    """
    defaults = {name: argument.default for name, argument in inspect.signature(gap_pairs).parameters.items()}
    folders = runs if isinstance(runs, list | tuple) else [runs]
    words = ["wa-lab", "report", "gap_pairs", *map(str, folders), "--out", "reports/pairs"]
    for name, value in parameters.items():
        if value not in (defaults.get(name), None, [], {}):
            words += ["-p", name, _as_typed(value)]
    command = f"cd {shlex.quote(os.getcwd())} && {shlex.join(words)}"
    return html.Html(tag("pre", command))


def _as_typed(value: Any) -> str:
    """A parameter's value as the command line takes it: text and paths as they are, and all else as JSON."""
    return str(value) if isinstance(value, str | Path) else json.dumps(value, ensure_ascii=False)
