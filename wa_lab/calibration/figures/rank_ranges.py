"""Each model's range of ranks against the bound."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from wa_lab.calibration.api import Calibration
from wa_lab.calibration.effects import best_first
from wa_lab.calibration.figures.lanes import height_of, names_stand_above, row_axis
from wa_lab.calibration.figures.look import BAND, THIN_LINE, bound_title, log_ticks
from wa_lab.calibration.text import rank_range, rounded, rule_label
from wa_lab.display.style import GREY, INK, RED, finish, marked, plain, stacked

#: From the first rank to the last.
_RANK_SHADES = {"colorscale": ["rgba(46, 157, 107, 0.5)", "rgba(230, 134, 46, 0.5)"], "line": THIN_LINE}


def robustness(result: Calibration) -> go.Figure:
    """Each model's range of ranks against the bound, under the bounds that the rules give.

    The band marks the bounds over which the settled order holds. Any other bounds stay as ``result`` has them.

    Args:
        result: What ``wa.calibrate`` returned.

    >>> list(wa.plot.robustness(wa.calibrate(run)).layout.yaxis.ticktext)
    ['old bound', 'quantile 0.95', 'matched', 'baseline', 'max']
    """
    found = result.robustness
    marks = {"old bound": result.old_bound} | {rule_label(rule): bound for rule, bound in found.rules.items()}
    suites = best_first(result.ranks, "new").groupby("suite")
    heights = [height_of(marks), *(height_of(rows.model) for _, rows in suites)]
    figure = stacked(heights, shared_x=True)
    axis = _BoundAxis(found.ranks.bound.tolist() or list(marks.values()), result.new_range.higher_is_better)

    colours = [RED if name == result.label else GREY for name in marks]
    figure.add_scatter(
        x=axis.x(list(marks.values())),
        y=list(range(len(marks))),
        text=[rounded(bound) for bound in marks.values()],
        mode="markers+text",
        textposition="middle right",
        marker={"color": colours, "size": 9},
        hoverinfo="text",
        cliponaxis=False,
    )
    figure.update_yaxes(**row_axis(marks), row=1)
    if found.kind != "unsettled":
        figure.add_vrect(*axis.x([found.low, found.high]), layer="below", **BAND, row=1, col=1)

    for panel, (suite, rows) in enumerate(suites, start=2):
        _add_rank_ranges(figure, panel, found.ranks[found.ranks.suite == suite], rows.model, axis)
        if len(suites) > 1:
            figure.update_yaxes(title_text=plain(suite), row=panel)
    for x, colour in zip(axis.x(list(marks.values())), colours, strict=True):
        line = {"color": colour, "dash": "dot", "width": 1.5}
        figure.add_shape(type="line", x0=x, x1=x, y0=0, y1=1, xref="x", yref="paper", line=line, opacity=0.6)
    figure.update_xaxes(**axis.layout())
    figure.update_xaxes(title_text=bound_title(result), row=len(heights))
    # A bar that is too short for its ranks hides them. So would every bar, if the least size were too high for a row.
    figure.update_layout(barmode="overlay", uniformtext={"minsize": 9, "mode": "hide"})
    _, new_marks = result.marks
    return marked(finish(figure, figure.layout.height), [new_marks, result.estimate], result.corpus.run.models)


class _BoundAxis:
    """An axis on which each of the bounds tried has a cell. It is of their logarithms, unless higher is better."""

    def __init__(self, bounds: list[float], higher_is_better: bool) -> None:
        self._is_log = not higher_is_better
        tried = sorted(set(bounds))
        places = self.x(tried)
        middles = (places[:-1] + places[1:]) / 2
        self.left = pd.Series([places[0], *middles], tried)
        self.right = pd.Series([*middles, places[-1]], tried)

    def x(self, bounds: list[float]) -> np.ndarray:
        return np.log10(bounds) if self._is_log else np.array(bounds)

    def layout(self) -> dict[str, Any]:
        low, high = self.left.min(), self.right.max()
        ticks = log_ticks(decades=high - low) if self._is_log else {}
        return {"range": [low, high], **ticks}


def _add_rank_ranges(figure: go.Figure, panel: int, ranks: pd.DataFrame, models: pd.Series, axis: _BoundAxis) -> None:
    """Draw a row for each model, with a bar for each stretch of bounds over which its range of ranks stays the same."""
    ranges = ranks[["low", "high"]]
    begins = ranges.ne(ranges.groupby(ranks.model).shift()).any(axis=1)
    stretch = begins.groupby(ranks.model).cumsum().rename("stretch")
    bars = ranks.groupby(["model", stretch, "low", "high"]).bound.agg(least="min", most="max").reset_index()
    left = bars.least.map(axis.left)
    texts = [rank_range(bar.low, bar.high) for bar in bars.itertuples()]
    hovers = [
        f"{plain(bar.model)}: rank {text}, from {rounded(bar.least)} to {rounded(bar.most)}"
        for bar, text in zip(bars.itertuples(), texts, strict=True)
    ]
    figure.add_bar(
        base=left,
        x=bars.most.map(axis.right) - left,
        y=pd.Index(models).get_indexer(bars.model),
        width=0.48 if names_stand_above(models) else 0.95,
        orientation="h",
        text=texts,
        textposition="inside",
        insidetextanchor="middle",
        textangle=0,
        textfont_color=INK,
        hovertext=hovers,
        hoverinfo="text",
        marker={"color": (bars.low + bars.high) / 2, "cmin": 1, "cmax": max(len(models), 2), **_RANK_SHADES},
        row=panel,
        col=1,
    )
    figure.update_yaxes(**row_axis(models), showgrid=False, row=panel)
