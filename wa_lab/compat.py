"""What only the notebooks of earlier releases call. Users hold copies of those, so all of this keeps working."""

from __future__ import annotations

import json

import plotly.graph_objects as go

from wa_lab.calibration.api import Calibration
from wa_lab.calibration.figures import evidence
from wa_lab.calibration.outputs import both_leaderboards, other_rules, save_calibration
from wa_lab.calibration.slider import QuantileSlider
from wa_lab.display import html
from wa_lab.display.html import Html, tag
from wa_lab.display.outputs import setup
from wa_lab.display.player import Screen, View
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.names import pick
from wa_lab.ranking import figures as plot
from wa_lab.ranking.api import compare, leaderboard
from wa_lab.ranking.compare import rivals
from wa_lab.ranking.leaderboard import by_category
from wa_lab.ranking.outputs import save, scores
from wa_lab.ranking.text.headline import headline
from wa_lab.runs.run import Run
from wa_lab.table import MIN_MOTION

show_warnings_as_notes = setup


class LeaderboardPage:
    """For the notebooks of release 1.0. Each method shows what a cell of today's ``leaderboard`` notebook does."""

    def __init__(self, run: Run, min_motion: float = MIN_MOTION) -> None:
        self._run = run
        self._min_motion = min_motion
        self._board = leaderboard(run, quiet=True)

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
        named = [pick(model, self._run.models, "model") for model in (model_a, model_b) if model]
        models = rivals(self._run, *named)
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
        self._run = run
        self._models = models
        self._key = json.dumps(models[:2])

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
        cases = html.data_table(comparison.cases.groupby(["suite", "metric"]).head(5))
        text = [*(tag("p", sentence) for sentence in comparison.sentences), html.small("The cases that make the gap:")]
        return Screen(html.join([menus, *text, cases]), plot.difference(comparison))


class CalibrationPage:
    """The ``recalibrate`` notebook of release 1.0. Each method gives a snapshot of the slider's bound."""

    def __init__(self, result: Calibration) -> None:
        self._slider = QuantileSlider(result)

    def finding(self) -> Html:
        return self._slider.headline()

    def wrap_around(self) -> go.Figure:
        return evidence.wrap_around(self._slider.result.corpus.run)

    def slider(self) -> QuantileSlider:
        return self._slider

    def sensitivity(self) -> go.Figure:
        return evidence.sensitivity(self._slider.result)

    def clipped(self) -> go.Figure:
        return evidence.clipped(self._slider.result)

    def rules(self) -> Html:
        return other_rules(self._slider.result)

    def leaderboards(self) -> Html:
        return both_leaderboards(self._slider.result)

    def save(self, out: PathLike) -> Html:
        return save_calibration(self._slider.result, out)
