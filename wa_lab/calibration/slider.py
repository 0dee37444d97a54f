"""The quantile slider, with the headline, the warnings and the Save button of the bound that it shows."""

from __future__ import annotations

from pathlib import Path

from wa_lab.calibration.api import Calibration
from wa_lab.calibration.figures.histogram import BoundFigure
from wa_lab.calibration.outputs import write_folder
from wa_lab.calibration.text import BoundSummary, bold, saving_warnings
from wa_lab.display import html
from wa_lab.display.html import Html, tag
from wa_lab.display.player import Scene, Screen, View
from wa_lab.files import PathLike, user_path
from wa_lab.table import NO_SUITE


class QuantileSlider(View):
    """A slider over the quantile, which shows each bound with its effects and warnings. No other output follows it.

    Args:
        result: Where it starts. A rule other than ``quantile`` has the last stop.
        out: With a folder, it has a Save button in JupyterLab. That writes what ``save_calibration`` does into a
            folder in ``out`` that is named after the bound on show, such as ``mse-quantile-0.8``.

    >>> from wa_lab import notebook
    >>> notebook.QuantileSlider(wa.calibrate(run, q=0.9), "results/recalibrate").result.q
    0.9
    """

    def __init__(self, result: Calibration, out: PathLike | None = None) -> None:
        self._first = result
        self._out = None if out is None else user_path(out)
        self._quantiles: list[float] = result.sensitivity.q.tolist()
        self._stops = {index: f"q = {q:g}" for index, q in enumerate(self._quantiles)}
        if result.q is None:
            self._index = len(self._quantiles)
            self._stops[self._index] = result.rule
        else:
            self._index = self._quantiles.index(result.q)
        #: The calibration at each stop that has been asked for.
        self._results = {self._index: result}
        #: What the Save button has to say at each stop where it has been pressed.
        self._receipts: dict[int, str] = {}

        # Each suite has a screen, whose key is its name.
        suites = result.ranks.suite.unique().tolist() or [NO_SUITE]
        self._figures = {suite: BoundFigure(result, suite) for suite in suites}
        self._key = suites[0]

    @property
    def result(self) -> Calibration:
        """The calibration at the stop where the slider stands."""
        return self._at(self._index)

    def headline(self) -> Html:
        """The bound where the slider stands now, and what it changes. The output does not follow the slider."""
        return self.result.headline

    def _at(self, index: int) -> Calibration:
        if index not in self._results:
            self._results[index] = self._first.at(self._quantiles[index])
        return self._results[index]

    def _moved(self, key: str, index: int) -> None:
        self._index = index

    def _static_keys(self) -> list[str]:
        return list(self._figures)

    def _screen(self, key: str, static: bool) -> Screen:
        suites = {suite: suite for suite in self._figures}
        choice = html.bar("Ranks in", html.choices(suites, key)) if len(suites) > 1 else ""
        return Screen(choice, self._figures[key].figure(), "Quantile", self._stops, self._index)

    def _scene(self, key: str, index: int, static: bool) -> Scene:
        result = self._at(index)
        summary = BoundSummary(result, suite=key)
        parts: list[str] = [html.lead(*summary.statement(bold)), tag("p", summary.effects)]
        parts += [html.note(sentence) for sentence in result.warnings]
        if static:
            first = f"{BoundSummary(self._first).bound} ({self._first.label})"
            parts.append(html.small(f"The rest of this page, and its files, are for the bound {first}."))
        elif self._out is not None:
            parts += [self._save_button(index), self._receipts.get(index, "")]
        return Scene(html.join(parts), update=self._figures[key].update(result))

    def _save_button(self, index: int) -> str:
        """The button carries its stop, so it saves the bound that it names wherever else the slider has been moved."""
        bound = BoundSummary(self._at(index)).bound
        stop = tag("input", type="hidden", name="stop", value=index)
        button = tag("button", f"Save {bound}", data_act="save")
        return html.bar(stop, button, tag("span", "into ", tag("code", self._folder(index)), cls="wa-small"))

    def _folder(self, index: int) -> Path:
        assert self._out is not None
        result = self._at(index)
        return self._out / f"{result.fitted_name}-{result.label.replace(' ', '-')}"

    def _act(self, name: str, fields: dict[str, str]) -> None:
        index = int(fields["stop"])
        self._receipts.pop(index, None)
        saved, receipt = write_folder(self._at(index), self._folder(index))
        notes = [html.note(sentence) for sentence in saving_warnings(saved)]
        self._receipts[index] = html.join([receipt, *notes])
