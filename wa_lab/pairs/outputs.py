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
from wa_lab.display.host import is_reporting
from wa_lab.display.html import tag
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike, absolute, real_path
from wa_lab.pairs.api import GapPairs, gap_pairs, load_gap_pairs, review_folder
from wa_lab.pairs.manifest import FILE_NAME, our_name
from wa_lab.pairs.publishing import publish_review, replaces, tell_author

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
    if not is_reporting():
        saves_to_default = out and absolute(out) == default
        return found if saves_to_default else []
    if not found:
        tell_author(f"No review was found in {default}. To publish one that is saved elsewhere, add -p review FOLDER.")
    return found


def saved_review(
    review: PathLike, metric: str | None = None, show_names: bool = True, out: PathLike | None = None
) -> GapPairs:
    """A review exactly as it was last saved. It needs neither its run nor its videos.

    Args:
        review: The review's folder, which is only read.
        metric: The metric to show, by default the one that was saved last.
        show_names: False hides the models' names. Those that the review hides stay hidden.
        out: The folder for a copy, and for further decisions. A report replaces what is there.

    >>> from wa_lab import notebook
    >>> saved = wa.gap_pairs(run, shortlist=False, min_motion=0).save("results/finished")
    >>> notebook.saved_review(saved, out="results/copy").table.review.tolist()
    ['proposed', 'proposed', 'proposed', 'candidate']
    """
    if isinstance(review, list):
        raise WaLabError("Without runs, review is one folder. To merge several reviews, name their runs too.")
    loaded = load_gap_pairs(review, metric or _last_searched(review))
    if metric and not loaded.review.metrics <= load_gap_pairs(review).review.metrics:
        raise WaLabError(f"The review in {review} has no {metric} pairs. Leave metric out, or name runs to search.")
    pairs = GapPairs(loaded.review, loaded.show_names and show_names)

    source = pairs.review.folder
    folder = review_folder(out) if out else None
    if folder is None or (source and real_path(folder) == real_path(source)):
        return pairs
    if replaces(folder, has_review=True):
        publish_review(pairs.review, folder, pairs.show_names)
    else:
        pairs.save(folder)
    return pairs


def _last_searched(review: PathLike) -> str | None:
    """The metric that was saved last, or None for a review that stores no search."""
    metrics = list(load_gap_pairs(review).review.searches)
    return our_name(metrics[-1]) if metrics else None


def publish_command(runs: PathLike | list[PathLike] | None = None, **parameters: Any) -> html.Html:
    """The command that makes the ``gap_pairs`` page. It names this Python, so it works in any terminal.

    Args:
        runs: The runs to search again. Without any, the page is the ``review`` as it is saved.
        **parameters: Those of the notebook. Any that is at its default is left out.

    >>> from wa_lab import notebook
    >>> notebook.publish_command(review="mine")  # doctest: +ELLIPSIS
    cd ... && ... -m wa_lab report gap_pairs --out reports/pairs -p review mine
    """
    defaults = {name: argument.default for name, argument in inspect.signature(gap_pairs).parameters.items()}
    named = runs if isinstance(runs, list | tuple) else [runs]
    folders = [str(run) for run in named if run]
    words = [sys.executable, "-m", "wa_lab", "report", "gap_pairs", *folders, "--out", "reports/pairs"]
    for name, value in parameters.items():
        if value not in (defaults.get(name), None, [], {}):
            words += ["-p", name, _as_typed(value)]
    command = f"cd {shlex.quote(os.getcwd())} && {shlex.join(words)}"
    return html.Html(html.for_author(tag("pre", command)))


def _as_typed(value: Any) -> str:
    """A parameter's value as the command line takes it: text and paths as they are, and all else as JSON."""
    return str(value) if isinstance(value, str | Path) else json.dumps(value, ensure_ascii=False)
