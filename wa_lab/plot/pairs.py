"""The figure of a gap pair."""

import plotly.graph_objects as go

from wa_lab.metrics import METRICS
from wa_lab.pairs.manifest import OURS, Pair
from wa_lab.plot.style import BLUE, RED, finish
from wa_lab.words import marks, with_unit


def pair(pair: Pair, colours: tuple[str, str] = (BLUE, RED)) -> go.Figure:
    """The per-frame error of a gap pair's two videos. It names no model.

    Args:
        pair: One of the ``candidates`` that ``wa.gap_pairs`` found.
        colours: Those of the higher and of the lower side.

    >>> figure = wa.plot.pair(wa.gap_pairs(run.select(cases="boat"), shortlist=False).candidates[0])
    >>> [trace.name for trace in figure.data]
    ['Higher', 'Lower']
    """
    figure = go.Figure()
    for label, side, colour in zip(("Higher", "Lower"), (pair.high, pair.low), colours, strict=True):
        if values := side.per_frame:
            frames = list(map(int, values))
            figure.add_scatter(x=frames, y=list(values.values()), name=label, line_color=colour, mode="lines+markers")
    figure.update_xaxes(title_text="Frame")
    if metric := METRICS.get(OURS.get(pair.metric, pair.metric)):
        figure.update_yaxes(title_text=with_unit(metric.components[0]))
    return finish(figure, 230, [marks(pair.high.status, pair.high.provisional)])
