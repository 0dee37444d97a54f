"""What the ``recalibrate`` notebook uses beside ``wa``: the slider, two tables, and saving."""

import ipywidgets
import numpy as np
import pandas as pd
from IPython.display import display

from wa_lab.calibration.corpus import choose_corpus
from wa_lab.calibration.fit import Calibration
from wa_lab.calibration.rules import RULES
from wa_lab.calibration.save import holdings, saving
from wa_lab.display.outputs import as_output, receipt
from wa_lab.display.tables import leaderboard_cells
from wa_lab.files import PathLike, user_path
from wa_lab.host import is_reporting
from wa_lab.ownership import Purpose
from wa_lab.plot.calibration import distribution, ranks
from wa_lab.runs.csv import write_csv_files
from wa_lab.runs.run import Run
from wa_lab.words import NOTE, Html, as_html

_CHANGE_NOTE = Purpose("a change note")
#: The attributes of a calibration that are saved as tables.
_TABLES = ("sensitivity", "leave_one_out", "clipped", "components", "ranks")
_FOLDED = Html("<details><summary>{}</summary>{}</details>")


def videos_to_fit(run: Run, component: str, out: PathLike) -> pd.DataFrame:
    """The table that a rule reads: a row per video, all of one protocol.

    Args:
        run: The corpus.
        component: mse, ssim, lpips, aepe or all.
        out: If the run's rows cannot be pooled, the error explains why, and ``rescore.csv`` is written here.

    >>> from wa_lab import notebook
    >>> len(notebook.videos_to_fit(run, "mse", "results"))
    12
    """
    return choose_corpus(run, component, user_path(out) / "rescore.csv").videos


def other_rules(result: Calibration) -> Html:
    """A table of what each rule gives on the corpus of ``result``. One that lacks its raw value is left out.

    >>> from wa_lab import notebook
    >>> "baseline" in repr(notebook.other_rules(wa.calibrate(run)))
    True
    """
    rows = []
    for label, other in result.by_rule.items():
        low, high = other.interval or (np.nan, np.nan)
        rows.append([label, other.bound, low, high, f"{other.clipped.after[0]:.1%}", other.status])
    table = pd.DataFrame(rows, columns=["rule", f"{result.component} bound", "low", "high", "clipped", "status"])
    meanings = " ".join(f"{rule} is {meaning}." for rule, meaning in RULES.items())
    return as_html(table, Html("<small>{}</small>").format(meanings))


def both_leaderboards(result: Calibration) -> Html:
    """The published, old and new scores and the ranks of ``result``, with each whole leaderboard folded away.

    >>> from wa_lab import notebook
    >>> "new rank" in repr(notebook.both_leaderboards(wa.calibrate(run)))
    True
    """
    boards = {"The old leaderboard": result.old_leaderboard, "The new leaderboard": result.new_leaderboard}
    folded = [_FOLDED.format(title, as_html(leaderboard_cells(board), rows=None)) for title, board in boards.items()]
    return as_html(result.rank_cells, *folded, rows=None)


def save_calibration(result: Calibration, out: PathLike) -> Html:
    """Write ``bounds.json``, its snippets, the tables and the change note, and say all that the bounds file holds.

    Args:
        result: What ``wa.calibrate`` returned.
        out: The folder. If any file there may not be replaced, none is written.

    >>> from wa_lab import notebook
    >>> "bounds.json" in repr(notebook.save_calibration(wa.calibrate(run), "results/recalibrate"))
    True
    """
    folder = user_path(out)
    bounds_file = folder / "bounds.json"
    note_file = folder / "change_note.txt"
    sources = result.corpus.run.sources
    with saving(result.bounds, bounds_file, sources) as written:
        result = result.within(bounds_file)
        note = f"{result.change_note}\n"
        _CHANGE_NOTE.check(note_file, sources, note)
        marked = {name: getattr(result, name).assign(status=result.status) for name in _TABLES}
        boards = {"old_leaderboard": result.old_leaderboard, "new_leaderboard": result.new_leaderboard}
        tables = {folder / f"{name}.csv": table for name, table in (marked | boards).items()}
        write_csv_files(tables, "a calibration's table", sources)
        _CHANGE_NOTE.write({note_file: note})
    preformatted = Html("<pre>{}</pre>")
    snippets = [_FOLDED.format(path.name, preformatted.format(path.read_text("utf-8"))) for path in written[1:]]
    return as_html(holdings(result.bounds), *snippets, receipt([*written, note_file, *tables], sources))


class QuantileSlider:
    """A slider over the quantile, which shows each bound with its effects and warnings. No other output follows it.

    A report, which has no kernel, shows the figures of ``result`` in its place.

    Args:
        result: Where it starts. A rule other than ``quantile`` has the last stop.
        out: With a folder, it has a Save button. That writes what ``save_calibration`` does into a folder in ``out``
            that is named after the bound on show, such as ``mse-quantile-0.8``.

    >>> from wa_lab import notebook
    >>> notebook.QuantileSlider(wa.calibrate(run, q=0.9), "results/recalibrate").result.q
    0.9
    """

    def __init__(self, result: Calibration, out: PathLike | None = None) -> None:
        #: The calibration at the stop where the slider stands.
        self.result = result
        self._out = out

    def _ipython_display_(self) -> None:
        first = self.result
        if is_reporting():
            display(distribution(first), ranks(first))
            return

        curve = first.sensitivity
        usable = curve.q[curve.bound != first.old_range.best]
        stops = {stop.label: stop for stop in (*map(first.at, usable), first)}
        slider = ipywidgets.SelectionSlider(
            options=stops, value=first, continuous_update=False, layout={"width": "95%"}
        )
        button = ipywidgets.Button(layout={"width": "auto"})
        shown = ipywidgets.Output()
        saved = ipywidgets.Output()

        def show(_: object = None) -> None:
            self.result = result = slider.value
            saved.outputs = ()  # that receipt is of another bound
            button.description = f"Save {result.bound:.6g}"
            notes = map(NOTE.format, result.warnings)
            shown.outputs = list(map(as_output, [result, distribution(result), ranks(result), as_html(*notes)]))

        @saved.capture(clear_output=True)
        def save(_: object) -> None:
            result = self.result
            name = f"{'all' if len(result.parts) > 1 else result.component} {result.label}".replace(" ", "-")
            display(save_calibration(result, user_path(self._out or "") / name))

        slider.observe(show, "value")
        button.on_click(save)
        controls = [slider, button, saved] if self._out else [slider]
        show()
        display(ipywidgets.VBox([*controls, shown]))
