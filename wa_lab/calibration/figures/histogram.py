"""The videos' values beside the old and the new bound, in a figure that a slider can move."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from wa_lab.calibration.api import Calibration
from wa_lab.calibration.effects import best_first
from wa_lab.calibration.figures.lanes import height_of, links
from wa_lab.calibration.figures.look import BAND, NEW_LINE, OLD_LINE, coloured_by_model, finished, log_ticks
from wa_lab.calibration.figures.score_changes import END_OF_SCORES, add_ranks, rank_texts
from wa_lab.calibration.text import rounded
from wa_lab.display.style import plain, stacked
from wa_lab.display.words import with_unit


def distribution(result: Calibration) -> go.Figure:
    """A histogram of the videos' values, with the old bound, the new one and its interval.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> wa.plot.distribution(wa.calibrate(run)).layout.yaxis.title.text
    'Videos'
    """
    return BoundFigure(result).figure()


class BoundFigure:
    """The histogram, above the ranks of a suite if one is named. ``update`` moves both to another bound."""

    def __init__(self, result: Calibration, suite: str | None = None) -> None:
        self._result = result
        self._suite = suite
        values = result.corpus.videos[result.component]
        # Errors span decades, and plotly cannot draw even bars on its own log axis, so we take the logarithms.
        self._is_log = not result.new_range.higher_is_better and values.max() > 0
        self._floor = max(values[values > 0].min(), values.quantile(0.99) / 1e4)

    def figure(self) -> go.Figure:
        """The whole figure, for the result that it was made with."""
        result = self._result
        rows = self._ranks_of(result)
        if len(rows):
            figure = stacked([240, height_of(rows.model)])
            add_ranks(figure, 2, result, rows)  # first, so that ``update`` knows their places
        else:
            figure = stacked([240])
        ranks_name_every_colour = len(rows) == result.corpus.videos.model.nunique()
        self._add_histogram(figure, in_legend=not ranks_name_every_colour)
        self._add_bounds(figure)
        figure = finished(figure, result, has_scores=len(rows) > 0, legend=True)
        return figure.update_layout(self._layout_at(result))

    def update(self, other: Calibration) -> tuple[dict[str, Any], dict[str, Any], list[int]]:
        """The arguments of plotly.js's ``update`` that show ``other``: new data, new layout, and the traces meant."""
        layout = self._layout_at(other)
        rows = self._ranks_of(other)
        if rows.empty:
            return {}, layout, []
        names = [plain(model) for model in rows.model]
        # An entry for each trace of ``add_ranks``: the texts, the links, the rings and the dots.
        data = {
            "x": [[END_OF_SCORES] * len(rows), links(rows), rows.old.tolist(), rows.new.tolist()],
            "text": [rank_texts(rows), None, names, names],
        }
        return data, layout, [0, 1, 2, 3]

    def _ranks_of(self, result: Calibration) -> pd.DataFrame:
        """The suite's rows of ``result.ranks``, as they are drawn; none without a suite."""
        if self._suite is None:
            return pd.DataFrame()
        return best_first(result.ranks[result.ranks.suite == self._suite], "old")

    def _x(self, values: Any) -> Any:
        """Where raw values lie on the histogram's axis."""
        return np.log10(np.maximum(values, self._floor)) if self._is_log else values

    def _add_histogram(self, figure: go.Figure, *, in_legend: bool) -> None:
        """Draw the bars, stacked by model, and their axes."""
        corpus = self._result.corpus
        bins = int(np.clip(round(2.5 * len(corpus.videos) ** 0.5), 12, 60))
        totals, edges = np.histogram(self._x(corpus.videos[corpus.component]), bins)
        width = edges[1] - edges[0]
        for group in coloured_by_model(corpus.videos, corpus.run):
            counts, _ = np.histogram(self._x(group.videos[corpus.component]), edges)
            figure.add_bar(
                x=edges[:-1] + width / 2,
                y=counts,
                width=0.94 * width,
                name=group.name,
                marker={"color": group.colour, "line_width": 0},
                hoverinfo="y+name",
                showlegend=in_legend,
                legendrank=1,
            )
        figure.update_layout(barmode="stack")
        if self._is_log:
            figure.update_xaxes(**log_ticks(decades=np.ptp(edges)), row=1)
        figure.update_xaxes(title_text=f"{with_unit(corpus.component)} per video", row=1)
        figure.update_yaxes(title_text="Videos", range=[0, 1.12 * totals.max()], row=1)  # room for the old label

    def _add_bounds(self, figure: go.Figure) -> None:
        """Draw the interval, both bounds and their labels, all at the old bound. ``_layout_at`` moves the new ones."""
        old_bound = self._result.old_bound
        x = float(self._x(old_bound))
        span = {"x0": x, "x1": x, "y0": 0, "y1": 1, "xref": "x", "yref": "y domain"}
        figure.add_shape(type="rect", layer="below", **BAND, **span)
        figure.add_shape(type="line", line=NEW_LINE, **span)
        figure.add_shape(type="line", line=OLD_LINE, **span)
        label = {"x": x, "y": 1, "xref": "x", "yref": "y domain", "showarrow": False}
        figure.add_annotation(yanchor="bottom", **label)
        figure.add_annotation(text=f"old {rounded(old_bound)}", xanchor="right", yanchor="top", **label)

    def _layout_at(self, result: Calibration) -> dict[str, Any]:
        """The changes to the layout that put the interval, the new bound and its label where ``result`` has them."""
        low, high = result.interval or (result.bound, result.bound)
        x = float(self._x(result.bound))
        return {
            "shapes[0].x0": float(self._x(low)),
            "shapes[0].x1": float(self._x(high)),
            "shapes[1].x0": x,
            "shapes[1].x1": x,
            "annotations[0].x": x,
            "annotations[0].text": f"<b>new {rounded(result.bound)}</b>",
        }
