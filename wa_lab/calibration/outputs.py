"""What the ``recalibrate`` notebook uses beside ``wa`` and the slider."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from wa_lab.calibration.api import Calibration, MixedCorpusError, corpora_of
from wa_lab.calibration.rules import RULES, BoundRule
from wa_lab.calibration.saving import SavedBounds, check_bounds, save_bounds
from wa_lab.calibration.text import (
    RULE_MEANINGS,
    BoundSummary,
    bold,
    not_for_the_benchmark,
    rank_cells,
    rank_legend,
    saving_warnings,
)
from wa_lab.display import html
from wa_lab.display.html import Html, tag
from wa_lab.display.style import model_colours
from wa_lab.display.words import TITLES, metric_marks
from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike, user_path
from wa_lab.ownership import Purpose
from wa_lab.ranking.text import leaderboard_cells
from wa_lab.runs.csv_output import write_csv_files
from wa_lab.runs.run import Run
from wa_lab.worldatlas.snippets import MIGRATION_NOTE

_CHANGE_NOTE = Purpose("a change note")


def videos_to_fit(run: Run, component: str, out: PathLike) -> pd.DataFrame:
    """The table that a rule reads: a row per model and case, all of one protocol.

    Args:
        run: The corpus.
        component: mse, ssim, lpips, aepe or all.
        out: If the run's rows cannot be pooled, the error explains why, and ``rescore.csv`` is written here.

    >>> from wa_lab import notebook
    >>> len(notebook.videos_to_fit(run, "mse", "results"))
    12
    """
    try:
        return corpora_of(run, component)[0].means
    except MixedCorpusError as error:
        raise error.listed_in(user_path(out) / "rescore.csv", run.sources) from None


def other_rules(result: Calibration) -> Html:
    """A table of what each of our rules gives on the corpus of ``result``, and why any gives nothing.

    >>> from wa_lab import notebook
    >>> "baseline" in repr(notebook.other_rules(wa.calibrate(run)))
    True
    """
    rows = []
    remarks = []
    for rule in RULES:
        try:
            other = result if rule == result.rule else result.by_rule(BoundRule.of(rule))
        except WaLabError as error:
            remarks.append(html.small(tag("b", rule), f" gives no bound here. {error}"))
            continue
        summary = BoundSummary(other)
        rows.append([other.label, summary.bound, summary.interval, summary.clipped])
        remarks.append(html.small(tag("b", rule), f" is {RULE_MEANINGS[rule]}."))
    cells = pd.DataFrame(
        rows, columns=["Rule", f"{TITLES[result.component]} bound ({result.status})", "Certainty", "Clipped"]
    )
    return Html(html.table(cells), *remarks)


def both_leaderboards(result: Calibration) -> Html:
    """The published, old and new scores and the ranks of ``result``, with each whole leaderboard folded away.

    >>> from wa_lab import notebook
    >>> "New rank" in repr(notebook.both_leaderboards(wa.calibrate(run)))
    True
    """
    colours = model_colours(result.corpus.run.loaded_models)
    cells = rank_cells(result, result.marks)
    for header in ("Old rank", "New rank"):
        unbroken = [tag("span", rank, style="white-space: nowrap") for rank in cells[header]]
        cells[header] = pd.Series(unbroken, dtype=object)  # as text they would cease to be markup
    parts = [html.table(cells, colours, model_columns=["Model"])]
    parts.append(html.small(rank_legend(result)))
    for age, board in (("old", result.old_leaderboard), ("new", result.new_leaderboard)):
        title = tag("summary", f"The {age} leaderboard, with intervals")
        table = html.table(leaderboard_cells(board), colours, model_columns=["Model"], marks=metric_marks(board))
        parts.append(tag("details", title, table))
    return Html(*parts)


def save_calibration(result: Calibration, out: PathLike) -> Html:
    """Write ``bounds.json``, its snippets, the tables and the change note, and say which bound they hold.

    Args:
        result: What ``wa.calibrate`` returned.
        out: The folder. If any file there may not be replaced, none is written.

    >>> from wa_lab import notebook
    >>> "bounds.json" in repr(notebook.save_calibration(wa.calibrate(run), "results/recalibrate"))
    True
    """
    saved, receipt = write_folder(result, user_path(out))
    for sentence in saving_warnings(saved):
        warn(sentence)
    parts = [receipt]
    if saved.snippets:
        parts.append(tag("p", MIGRATION_NOTE))
    for path in saved.snippets:
        parts += [html.small(path.name), tag("pre", path.read_text(encoding="utf-8"))]
    return Html(*parts)


def write_folder(result: Calibration, folder: Path) -> tuple[SavedBounds, str]:
    """Write the files of ``save_calibration``. Returns what became of the bounds, and markup that names the files.

    Everything is worked out and checked before the first write, and the bounds file is written after its evidence.
    """
    bounds_file = folder / "bounds.json"
    note_file = folder / "change_note.txt"
    inputs = result.corpus.run.sources
    check_bounds(result.bounds, bounds_file, inputs)
    as_saved = result.within(bounds_file)
    note = f"{as_saved.change_note}\n"
    _CHANGE_NOTE.check(note_file, inputs, note)
    tables = {folder / name: table for name, table in _tables(as_saved).items()}

    write_csv_files(tables, "a calibration's table", inputs)  # it refuses before it writes
    _CHANGE_NOTE.write({note_file: note})
    saved = save_bounds(result.bounds, bounds_file, inputs)
    return saved, _receipt(result, [bounds_file, *saved.snippets, note_file, *tables])


def _receipt(result: Calibration, files: list[Path]) -> str:
    parts = []
    for component, part in result.parts.items():
        bound = bold(BoundSummary(part).bound)
        parts.append(tag("p", f"Saved the {TITLES[component]} bound ", bound, f" ({result.label})."))
    parts.append(html.files_written(files))
    if result.status != "official":
        parts.append(tag("p", not_for_the_benchmark(result.status)))
    return html.join(parts)


def _tables(result: Calibration) -> dict[str, pd.DataFrame]:
    """Each table of ``result``, with its status, by the name of its file."""
    return {
        "sensitivity.csv": result.sensitivity.assign(status=result.status),
        "leave_one_out.csv": result.leave_one_out.assign(status=result.status),
        "clipped.csv": result.clipped.assign(status=result.status),
        "components.csv": result.components.assign(status=result.status),
        "ranks.csv": result.ranks,
        "old_leaderboard.csv": result.old_leaderboard,
        "new_leaderboard.csv": result.new_leaderboard,
    }
