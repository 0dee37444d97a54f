"""Per-frame raw values as stacked curves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from wa_lab.analysis.pair_manifest import Pair
from wa_lab.bounds import Bounds
from wa_lab.metrics import METRIC_OF, METRICS
from wa_lab.plot.style import BLUE, GREY, RED, finish, plain
from wa_lab.words import TITLES, UNITS, marks, with_unit

CURVES = ("aepe", "magnitude", "mse", "ssim", "lpips")
_SHORT_UNITS = {"aepe": "px", "magnitude": "px/frame", "mse": "levels²"}


def worst_frame(curve: pd.Series) -> int:
    return int(curve.idxmin() if curve.name == "ssim" else curve.idxmax())


def timeline(videos: dict[str, pd.DataFrame], colours: dict[str, str], bounds: Bounds) -> go.Figure:
    """``videos`` gives each model's per-frame values, indexed by frame. The first shape is the cursor."""
    names = [name for name in CURVES if any(values[name].notna().any() for values in videos.values())]
    figure = make_subplots(len(names), 1, shared_xaxes=True, vertical_spacing=0.04)
    figure.add_shape(
        type="rect", x0=0, x1=1, y0=0, y1=1, yref="paper", fillcolor=GREY, opacity=0.2, line_width=0, layer="below"
    )
    for row, name in enumerate(names, start=1):
        for model, values in videos.items():
            if (curve := values[name].dropna()).empty:
                continue
            worst = curve.index == (worst_frame(curve) if name in METRIC_OF else -1)
            figure.add_scatter(
                x=curve.index.tolist(),
                y=curve.tolist(),
                name=plain(model),
                mode="lines+markers",
                line={"color": colours[model], "width": 1.5},
                marker={
                    "size": (5 + 7 * worst).tolist(),
                    "symbol": ["diamond" if mark else "circle" for mark in worst],
                    "opacity": 1,
                    "line_width": 0,
                },
                hovertemplate=f"frame %{{x}}: {TITLES[name]} %{{y:.4g}} ({UNITS[name]})<extra></extra>",
                row=row,
                col=1,
            )
        if name in METRIC_OF:
            bound = bounds.range_of(name).worst
            figure.add_hline(bound, line={"color": GREY, "dash": "dash", "width": 1}, row=row, col=1)
            label = {"text": f"bound {bound:.4g}", "xanchor": "left", "showarrow": False}
            figure.add_annotation(x=1, xref="x domain", y=bound, **label, row=row, col=1)
        title = TITLES[name] + (f"<br>{_SHORT_UNITS[name]}" if name in _SHORT_UNITS else "")
        figure.update_yaxes(
            title_text=title, nticks=3, rangemode="normal" if name == "ssim" else "tozero", fixedrange=True, row=row
        )
    figure.update_xaxes(title_text="Frame (◆ marks the worst)", row=len(names))
    return finish(figure, 60 + 66 * len(names), margin={"l": 70, "r": 90, "t": 22, "b": 38})


def cursor_at(index: int) -> tuple[dict[str, Any], dict[str, Any], list[int]]:
    return {}, {"shapes[0].x0": index, "shapes[0].x1": index + 1}, []


def pair(pair: Pair, colours: Sequence[str] = (BLUE, RED)) -> go.Figure:
    """The per-frame error of a gap pair's two videos. It names no model."""
    figure = go.Figure()
    for label, side, colour in zip(("Higher", "Lower"), (pair.high, pair.low), colours, strict=True):
        if values := side.per_frame:
            figure.add_scatter(x=list(values), y=list(values.values()), name=label, line_color=colour)
    figure.update_traces(mode="lines+markers")
    figure.update_xaxes(title_text=f"Frame ({marks(pair.high.status, pair.high.provisional)})")
    if metric := METRICS.get(pair.our_metric):
        figure.update_yaxes(title_text=with_unit(metric.components[0]), rangemode="tozero")
    return finish(figure, 240, legend=True, margin={"l": 50, "r": 8, "t": 28, "b": 36})
