"""The quantile slider, and the headline that follows it."""

from __future__ import annotations

from typing import Any

from IPython.display import DisplayHandle, display

from wa_lab.calibration.api import Calibration
from wa_lab.calibration.figures import BoundFigure
from wa_lab.calibration.text import BoundSummary, rule_in_words
from wa_lab.display import html
from wa_lab.display.html import Html, tag
from wa_lab.display.player import Scene, Screen, View
from wa_lab.display.words import with_unit
from wa_lab.errors import WaLabError
from wa_lab.table import NO_SUITE


class QuantileSlider(View):
    """A slider over the quantile. ``result`` is the calibration that it shows, and ``headline()`` follows it.

    Args:
        result: Where it starts. A rule other than ``quantile`` has the last stop.

    >>> from wa_lab import notebook
    >>> notebook.QuantileSlider(wa.calibrate(run, q=0.9)).result.q
    0.9
    """

    def __init__(self, result: Calibration) -> None:
        self._first = result
        self._quantiles: list[float] = result.sensitivity.q.tolist()
        self._stops = {index: f"q = {q:g}" for index, q in enumerate(self._quantiles)}
        if result.q is None:
            self._index = len(self._quantiles)
            self._stops[self._index] = result.rule
        else:
            self._index = self._quantiles.index(result.q)
        #: The calibration at each stop that has been asked for.
        self._results = {self._index: result}

        # Each suite has a screen, whose key is its name.
        suites = result.ranks.suite.unique().tolist() or [NO_SUITE]
        self._figures = {suite: BoundFigure(result, suite) for suite in suites}
        self._key = suites[0]
        self._headlines: list[DisplayHandle] = []

    @property
    def result(self) -> Calibration:
        """The calibration at the stop where the slider stands."""
        return self._at(self._index)

    def headline(self) -> Html:
        """The bound and what it changes, as a cell's last line."""
        return _Following(_headline(self.result), self._headlines)

    def _at(self, index: int) -> Calibration:
        if index not in self._results:
            self._results[index] = self._first.at(self._quantiles[index])
        return self._results[index]

    def _moved(self, key: str, index: int) -> None:
        self._index = index
        try:
            markup = _headline(self.result)
        except WaLabError as error:  # a low quantile can give a bound that is no worse than a perfect value
            markup = html.note(str(error))
        for handle in self._headlines:
            handle.update(Html(markup))

    def _static_keys(self) -> list[str]:
        return list(self._figures)

    def _screen(self, key: str, static: bool) -> Screen:
        suites = {suite: suite for suite in self._figures}
        choice = html.bar("Ranks in", html.choices(suites, key)) if len(suites) > 1 else ""
        return Screen(choice, self._figures[key].figure(), "Quantile", self._stops, self._index)

    def _scene(self, key: str, index: int, static: bool) -> Scene:
        result = self._at(index)
        summary = BoundSummary(result, suite=key)
        markup = tag("p", *summary.statement(_bold), " ", summary.effects)
        if static:
            saved = BoundSummary(self._first).bound
            markup += html.small(f"The rest of this page, and its files, are for the bound {saved}.")
        return Scene(markup, update=self._figures[key].update(result))


class _Following(Html):
    """An output that leaves a handle in ``handles``, through which it can be replaced."""

    def __init__(self, markup: str, handles: list[DisplayHandle]) -> None:
        super().__init__(markup)
        self._handles = handles

    def _ipython_display_(self, **_: Any) -> None:
        self._handles.append(display(Html(self.markup), display_id=True))


def _bold(text: str) -> str:
    return tag("b", text)


def _headline(result: Calibration) -> str:
    """The summary as a lead sentence and three tiles, above what it takes to reproduce the bound."""
    summary = BoundSummary(result)
    lead = html.lead(*summary.statement(_bold), " ", html.status_badges(result.status))
    tiles = html.tiles(
        (f"Bound on {with_unit(result.component)}", f"{summary.old_bound} → {summary.bound}", summary.interval),
        ("Videos clipped", f"{summary.old_clipped} → {summary.clipped}", f"of {summary.videos}"),
        ("Models that change rank", summary.rank_changes, summary.agreement),
    )
    effects = tag("p", summary.change_from_published, " ", summary.other_bounds)
    method = html.small(
        f"{rule_in_words(result.method)} Protocol {result.corpus.protocol}; corpus {result.fingerprint[:12]}; "
        f"{result.resamples:,} resamples, seed {result.seed}."
    )
    return html.join([lead, tiles, effects, method, html.synthetic_note(result.origin.models)])
