"""What the ``recalibrate`` notebook uses beside ``wa`` and the slider."""

from __future__ import annotations

import warnings

import pandas as pd

from wa_lab.calibration.api import Calibration, calibrate
from wa_lab.calibration.corpus import Corpus, MixedCorpusError
from wa_lab.calibration.rules import RULES
from wa_lab.calibration.text import rank_cells
from wa_lab.display import html
from wa_lab.display.html import Html, tag
from wa_lab.display.style import model_colours
from wa_lab.display.words import TITLES, interval_in_words, metric_marks
from wa_lab.errors import WaLabError, WaLabWarning
from wa_lab.files import PathLike, user_path
from wa_lab.metrics import METRIC_OF
from wa_lab.names import pick
from wa_lab.ranking.text import leaderboard_cells
from wa_lab.runs.cells import write_csv
from wa_lab.runs.run import Run
from wa_lab.worldatlas.snippets import MIGRATION_NOTE

_TABLES = ("sensitivity", "leave_one_out", "clipped", "ranks", "old_leaderboard", "new_leaderboard")


def videos_to_fit(run: Run, component: str, out: PathLike) -> pd.DataFrame:
    """The table that a rule reads: a row per model and case, all of one protocol.

    Args:
        run: The corpus.
        component: mse, ssim, lpips or aepe.
        out: If the run's rows cannot be pooled, the error explains why, and ``rescore.csv`` is written here.

    >>> from wa_lab import notebook
    >>> len(notebook.videos_to_fit(run, "mse", "results"))
    12
    """
    try:
        return Corpus.of(run, pick(component, METRIC_OF, "component")).means
    except MixedCorpusError as error:
        raise error.listed_in(user_path(out) / "rescore.csv", run.sources) from None


def other_rules(result: Calibration) -> Html:
    """What each of our rules gives on the corpus of ``result``, or why it gives nothing.

    >>> from wa_lab import notebook
    >>> "baseline" in repr(notebook.other_rules(wa.calibrate(run)))
    True
    """
    rows, remarks, options = [], [], {"resamples": result.resamples, "seed": result.seed}
    for rule, meaning in RULES.items():
        try:
            with warnings.catch_warnings(action="ignore", category=WaLabWarning):
                same = rule == result.rule
                other = result if same else calibrate(result.corpus.run, result.component, rule, **options)
        except WaLabError as error:
            remarks.append(html.small(tag("b", rule), f" gives no bound here. {error}"))
        else:
            rows.append((other.label, f"{other.bound:.4g}", interval_in_words(other.interval), other.clipped_share))
            remarks.append(html.small(tag("b", rule), f" is {meaning}."))
    cells = pd.DataFrame(rows, columns=["Rule", f"Bound ({result.status})", "Certainty", "Clipped"])
    return Html(html.table(cells.assign(Clipped=cells.Clipped.map("{:.1%}".format))), *remarks)


def both_leaderboards(result: Calibration) -> Html:
    """The ranks under the old and the new bound of ``result``, with each whole leaderboard folded away.

    >>> from wa_lab import notebook
    >>> "New rank" in repr(notebook.both_leaderboards(wa.calibrate(run)))
    True
    """
    colours, folded = model_colours(result.corpus.run.models), []
    for age, board in (("old", result.old_leaderboard), ("new", result.new_leaderboard)):
        summary = tag("summary", f"The {age} leaderboard, with intervals")
        table = html.table(leaderboard_cells(board), colours, model_columns=["Model"], marks=metric_marks(board))
        folded.append(tag("details", summary, table))
    return Html(html.table(rank_cells(result), colours, model_columns=["Model"]), *folded)


def save_calibration(result: Calibration, out: PathLike) -> Html:
    """Write ``bounds.json``, its snippets and the tables of ``result`` into the folder ``out``, and say what they hold.

    >>> from wa_lab import notebook
    >>> "bounds.json" in repr(notebook.save_calibration(wa.calibrate(run), "results/recalibrate"))
    True
    """
    bounds, *snippets = result.save(user_path(out) / "bounds.json")
    tables = {bounds.with_name(f"{name}.csv"): getattr(result, name) for name in _TABLES}
    for path, table in tables.items():
        marked = table if "leaderboard" in path.name else table.assign(status=result.status)
        write_csv(marked, path, result.corpus.run.sources)
    saved = f"Saved the {TITLES[result.component]} bound ", tag("b", f"{result.bound:.4g}"), f" ({result.label})."
    parts = [tag("p", *saved), html.files_written([bounds, *snippets, *tables])]
    if result.status != "official":
        limit = f"This {result.status} bound is only for values measured the same way, not for the benchmark."
        parts.append(tag("p", limit))
    shown = [html.small(path.name) + tag("pre", path.read_text(encoding="utf-8")) for path in snippets]
    return Html(*parts, html.note(MIGRATION_NOTE) if snippets else "", *shown)
