"""What the ``recalibrate`` notebook uses beside ``wa`` and the slider."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from wa_lab.calibration.api import Calibration, MixedCorpusError, corpora_of
from wa_lab.calibration.rules import RULES, BoundRule
from wa_lab.calibration.text import RULE_MEANINGS, BoundSummary, not_for_the_benchmark, rank_cells, rank_legend
from wa_lab.display import html
from wa_lab.display.html import Html, tag
from wa_lab.display.style import model_colours
from wa_lab.display.words import TITLES, metric_marks
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike, user_path
from wa_lab.ranking.text import leaderboard_cells
from wa_lab.runs.csv_output import write_csv_files
from wa_lab.runs.run import Run
from wa_lab.worldatlas.snippets import MIGRATION_NOTE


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
    parts = [html.table(rank_cells(result, result.marks), colours, model_columns=["Model"])]
    parts.append(html.small(rank_legend(result)))
    for age, board in (("old", result.old_leaderboard), ("new", result.new_leaderboard)):
        title = tag("summary", f"The {age} leaderboard, with intervals")
        table = html.table(leaderboard_cells(board), colours, model_columns=["Model"], marks=metric_marks(board))
        parts.append(tag("details", title, table))
    return Html(*parts)


def save_calibration(result: Calibration, out: PathLike) -> Html:
    """Write ``bounds.json``, its snippets and the tables of ``result`` into the folder ``out``, and say what they hold.

    >>> from wa_lab import notebook
    >>> "bounds.json" in repr(notebook.save_calibration(wa.calibrate(run), "results/recalibrate"))
    True
    """
    folder = user_path(out)
    bounds_file, *snippets = result.save(folder / "bounds.json")
    tables = _write_tables(result.within(bounds_file), folder)

    parts = []
    for component, part in result.parts.items():
        bound = tag("b", BoundSummary(part).bound)
        parts.append(tag("p", f"Saved the {TITLES[component]} bound ", bound, f" ({result.label})."))
    parts.append(html.files_written([bounds_file, *snippets, *tables]))
    if result.status != "official":
        parts.append(tag("p", not_for_the_benchmark(result.status)))
    if snippets:
        parts.append(html.note(MIGRATION_NOTE))
    for path in snippets:
        parts += [html.small(path.name), tag("pre", path.read_text(encoding="utf-8"))]
    return Html(*parts)


def _write_tables(result: Calibration, folder: Path) -> list[Path]:
    """Write each table of ``result``, with its status, as a CSV file. Returns the files."""
    tables = {
        "sensitivity.csv": result.sensitivity.assign(status=result.status),
        "leave_one_out.csv": result.leave_one_out.assign(status=result.status),
        "clipped.csv": result.clipped.assign(status=result.status),
        "components.csv": result.components.assign(status=result.status),
        "ranks.csv": result.ranks,
        "old_leaderboard.csv": result.old_leaderboard,
        "new_leaderboard.csv": result.new_leaderboard,
    }
    by_file = {folder / name: table for name, table in tables.items()}
    write_csv_files(by_file, "a calibration's table", result.corpus.run.sources)
    return list(by_file)
