"""A leaderboard in a notebook: its table, its files, and the page that notebooks of release 1.0 call."""

from __future__ import annotations

import json

import pandas as pd

from wa_lab.analysis.compare import compare, rivals
from wa_lab.analysis.headline import headline
from wa_lab.analysis.leaderboard import by_category, leaderboard
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike, user_path
from wa_lab.formats.cells import write_csv
from wa_lab.names import pick
from wa_lab.plot import ranking as plot
from wa_lab.plot.style import model_colours
from wa_lab.runs.run import Run
from wa_lab.table import MIN_MOTION
from wa_lab.views import html
from wa_lab.views.html import Html, tag
from wa_lab.views.leaderboard_text import leaderboard_cells
from wa_lab.views.player import Screen, View


def scores(board: pd.DataFrame) -> Html:
    """``board``, which ``wa.leaderboard`` returned, as a compact table with its marks explained.

    >>> from wa_lab import notebook
    >>> table = notebook.scores(wa.leaderboard(run))
    """
    cells = leaderboard_cells(board).drop(columns=["Suite"] * (board.suite.nunique() < 2))
    for column in cells.filter(regex=" (score|status)$"):  # or a narrow screen gives each word a line
        cells[column] = cells[column].str.replace("(?<!;) ", "\N{NO-BREAK SPACE}", regex=True)
    return Html(html.table(cells, model_colours(board.model)) if len(cells) else "")


def save(out: PathLike, **tables: pd.DataFrame) -> Html:
    """Write each table into the folder ``out``, as a CSV file of its name in which no cell acts as a formula.

    >>> from wa_lab import notebook
    >>> notebook.save("results", scores=wa.leaderboard(run))
    Written: scores.csv.
    """
    paths = {user_path(out) / f"{name}.csv": table for name, table in tables.items()}
    for path, table in paths.items():
        write_csv(table, path)
    return Html(html.files_written(paths))


class LeaderboardPage:
    """Each method shows what a cell of today's ``leaderboard`` notebook does."""

    def __init__(self, run: Run, min_motion: float = MIN_MOTION) -> None:
        self._run, self._min_motion, self._board = run, min_motion, leaderboard(run, quiet=True)

    def finding(self) -> Html:
        return Html(*map(html.lead, headline(self._run)), html.synthetic_note(self._run.models))

    def scores(self) -> View:
        return Tabs({"": Screen(scores(self._board).markup, plot.leaderboard(self._board))})

    def categories(self) -> View:
        return Tabs({"": Screen("", plot.categories(self._run))})

    def motion(self) -> View:
        limits = {"All cases": None, "Only cases where every model moves": self._min_motion}
        return Tabs({name: Screen("", plot.motion(self._run, min_motion=limit)) for name, limit in limits.items()})

    def comparison(self, model_a: str | None = None, model_b: str | None = None) -> View:
        models = rivals(self._run, *(pick(model, self._run.models, "model") for model in (model_a, model_b) if model))
        return ComparisonView(self._run, models) if len(models) > 1 else Tabs({})

    def save(self, out: PathLike) -> Html:
        return save(out, leaderboard=self._board, leaderboard_by_category=by_category(self._run))


class Tabs(View):
    """Screens chosen by buttons."""

    def __init__(self, screens: dict[str, Screen]) -> None:
        self._screens = screens or {"": Screen(tag("p", "These sources hold nothing for this section."))}
        self._key = next(iter(self._screens))

    def _static_keys(self) -> list[str]:
        return list(self._screens)

    def _screen(self, key: str, static: bool) -> Screen:
        screen = self._screens[key]
        buttons = html.bar(html.choices({name: name for name in self._screens}, key)) if len(self._screens) > 1 else ""
        return Screen(html.join([buttons, screen.html]), screen.figure)


class ComparisonView(View):
    """A screen for each ordered pair of models. A report holds the first against the next few."""

    def __init__(self, run: Run, models: list[str]) -> None:
        self._run, self._models, self._key = run, models, json.dumps(models[:2])

    def _static_keys(self) -> list[str]:
        return [json.dumps([self._models[0], other]) for other in self._models[1:5]]

    def _screen(self, key: str, static: bool) -> Screen:
        a, b = json.loads(key)
        menus = html.bar(
            "A",
            html.menu({json.dumps([model, b]): model for model in self._models if model != b}, key),
            "B",
            html.menu({json.dumps([a, model]): model for model in self._models if model != a}, key),
        )
        try:
            comparison = compare(self._run, a, b)
        except WaLabError as error:
            return Screen(menus + html.note(str(error)))
        cases = html.table(html.as_text(comparison.cases.groupby(["suite", "metric"]).head(5)))
        text = [*(tag("p", sentence) for sentence in comparison.sentences), html.small("The cases that make the gap:")]
        return Screen(html.join([menus, *text, cases]), plot.difference(comparison))
