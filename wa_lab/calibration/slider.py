"""The quantile slider, and the headline that follows it."""

from __future__ import annotations

from functools import cache
from typing import Any

from IPython.display import DisplayHandle, display

from wa_lab.calibration.api import Calibration
from wa_lab.calibration.figures import BoundFigure
from wa_lab.calibration.text import agreement_in_words, rule_in_words
from wa_lab.display import html
from wa_lab.display.html import Html, tag
from wa_lab.display.player import Scene, Screen, View
from wa_lab.display.words import TITLES, interval_in_words, with_unit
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
        quantiles = result.sensitivity.q.tolist()
        self._stops = dict(enumerate([f"q = {q:g}" for q in quantiles] + ([] if result.q else [result.rule])))
        self._index = self._start = quantiles.index(result.q) if result.q else len(quantiles)
        self._at = cache(lambda index: result if index == self._start else result.at(quantiles[index]))
        self._figures = {
            suite: BoundFigure(result, [suite]) for suite in result.ranks.suite.unique().tolist() or [NO_SUITE]
        }
        self._key = next(iter(self._figures))
        self._headlines: list[DisplayHandle] = []

    @property
    def result(self) -> Calibration:
        return self._at(self._index)

    def headline(self) -> Html:
        """The bound and what it changes, as a cell's last line."""
        return _Following(headline(self.result), self._headlines)

    def _moved(self, key: str, index: int) -> None:
        self._index = index
        try:
            shown = Html(headline(self.result))
        except WaLabError as error:
            shown = Html(html.note(str(error)))
        for handle in self._headlines:
            handle.update(shown)

    def _static_keys(self) -> list[str]:
        return list(self._figures)

    def _screen(self, key: str, static: bool) -> Screen:
        suites = {suite: suite for suite in self._figures}
        choice = html.bar("Ranks in", html.choices(suites, key)) if len(suites) > 1 else ""
        return Screen(choice, self._figures[key].figure(), "Quantile", self._stops, self._index)

    def _scene(self, key: str, index: int, static: bool) -> Scene:
        result, first = self._at(index), self._at(self._start)
        moves, tau = result.ranks.move[result.ranks.suite == key], result.kendall_tau.get(key)
        summary = f" ({interval_in_words(result.interval)}) clips {result.clipped_share:.1%} of the videos. "
        summary += f"Rank changes: {(moves != 0).sum()}; Kendall's τ {agreement_in_words({key: tau})}. "
        sentence = tag("p", "Bound ", tag("b", f"{result.bound:.4g}"), summary, html.status_badges(result.status))
        if static:
            sentence += html.small(f"The rest of this page, and its files, are for the bound {first.bound:.4g}.")
        return Scene(sentence, update=self._figures[key].update(result))


class _Following(Html):
    """An output that leaves a handle, through which it can be replaced."""

    def __init__(self, markup: str, handles: list[DisplayHandle]) -> None:
        super().__init__(markup)
        self._handles = handles

    def _ipython_display_(self, **_: Any) -> None:
        self._handles.append(display(Html(self.markup), display_id=True))


def headline(result: Calibration) -> str:
    videos, interval = result.corpus.videos, interval_in_words(result.interval)
    origin = result.bounds.range_of(result.component).calibration
    assert origin is not None
    lead = html.lead(
        f"On this corpus the {TITLES[result.component]} bound should be ",
        tag("b", f"{result.bound:.4g}"),
        f" ({'; '.join(filter(None, [interval, result.estimate]))}), in place of {result.old_bound:g}. ",
        html.status_badges(result.status),
    )
    tiles = html.tiles(
        (f"Bound on {with_unit(result.component)}", f"{result.old_bound:.4g} → {result.bound:.4g}", interval),
        (
            "Videos clipped",
            f"{result.clipped.before[0]:.1%} → {result.clipped_share:.1%}",
            f"of {len(videos):,} videos in {origin.cases:,} cases",
        ),
        (
            "Models that change rank",
            f"{(result.ranks.move != 0).sum()} of {len(result.ranks)}",
            f"Kendall's τ {agreement_in_words(result.kendall_tau)}",
        ),
    )
    method = html.small(
        f"{rule_in_words(result)} Protocol {result.corpus.protocol}; corpus {origin.fingerprint[:12]}; "
        f"{result.resamples:,} resamples, seed {result.seed}."
    )
    return html.join([lead, tiles, method, html.synthetic_note(origin.models)])
