"""The figures of the ``recalibrate`` notebook."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from wa_lab.analysis.calibrate import Calibration
from wa_lab.bounds import WRAPPED_MSE_BOUND
from wa_lab.plot.style import BLUE, GREY, MAX_LEGEND, RED, finish, plain, row_labels, some_of
from wa_lab.words import with_unit

_BAND = "rgba(59, 130, 196, 0.18)"
_DASHED = {"color": GREY, "dash": "dash", "width": 1.5}
#: The mean of d² mod 256 over all differences d: where wrapped MSE ends up for unrelated frames.
_SATURATION = float(np.mean(np.arange(256) ** 2 % 256))


def wrapped_against_corrected(videos: pd.DataFrame, colours: dict[str, str]) -> go.Figure:
    figure = go.Figure()
    for model, rows in some_of(videos).groupby("model"):
        figure.add_scatter(
            x=rows.mse,
            y=rows.mse_wrapped,
            name=plain(model),
            mode="markers",
            marker={"color": colours[model], "size": 7, "opacity": 0.8},
            text=[f"{plain(model)}<br>{plain(case)}" for case in rows.case],
            hovertemplate="%{text}<br>corrected %{x:.1f}, wrapped %{y:.1f}<extra></extra>",
        )
    equal = np.geomspace(min(1, max(videos.mse.min(), 0.01)), 115, 60)
    figure.add_scatter(
        x=equal, y=equal, mode="lines", line={"color": GREY, "width": 1}, name="no wrap-around", hoverinfo="skip"
    )
    for level, label in ((WRAPPED_MSE_BOUND, "old bound"), (_SATURATION, "unrelated frames")):
        figure.add_hline(level, line=_DASHED, annotation_text=f"{label}, {level:.1f}", annotation_position="top left")
    figure.update_xaxes(type="log", dtick=1, title_text=f"Corrected {with_unit('mse')}")
    figure.update_yaxes(range=[-3, 118], title_text=f"Wrapped {with_unit('mse')}")
    return finish(figure, 380, legend=len(colours) <= MAX_LEGEND)


class BoundFigure:
    """A histogram with the bound, beside one suite's ranks. ``update`` moves both to another bound."""

    def __init__(self, result: Calibration, suite: str, colours: dict[str, str]) -> None:
        self._result, self._suite, self._colours = result, suite, colours
        values = result.corpus.videos[result.component]
        self._log = result.component != "ssim"
        self._floor = max(values[values > 0].min(), values.quantile(0.99) / 1e4) if self._log else 0
        self._ranked = result.ranks[result.ranks.suite == suite].sort_values("old", ascending=False).model.tolist()

    def _x(self, values: Any) -> Any:
        """Errors span decades, and plotly cannot draw even bars on its own log axis."""
        return np.log10(np.maximum(values, self._floor)) if self._log else values

    def figure(self) -> go.Figure:
        result, videos = self._result, self._result.corpus.videos
        figure = make_subplots(1, 2, column_widths=[0.56, 0.44], horizontal_spacing=0.06)
        for place, model in enumerate(self._ranked):  # first, so that ``update`` can count them
            style = {
                "mode": "lines+markers+text",
                "textposition": "middle right",
                "cliponaxis": False,
                "hoverinfo": "skip",
            }
            figure.add_scatter(
                x=[0, 1], y=[place, place], line_color=self._colours[model], showlegend=False, **style, row=1, col=2
            )
        edges = np.histogram_bin_edges(
            self._x(videos[result.component]), bins=min(60, max(12, round(2.5 * len(videos) ** 0.5)))
        )
        for model, values in videos.groupby("model")[result.component]:
            counts = np.histogram(self._x(values), edges)[0]
            bars = {
                "marker": {"color": self._colours[model], "line_width": 0},
                "hoverinfo": "y+name",
                "width": 0.94 * (edges[1] - edges[0]),
            }
            figure.add_bar(x=(edges[1:] + edges[:-1]) / 2, y=counts, name=plain(model), **bars, row=1, col=1)
        old, span = float(self._x(result.old_bound)), {"y0": 0, "y1": 1, "yref": "y domain", "xref": "x"}
        figure.add_shape(type="rect", x0=old, x1=old, fillcolor=_BAND, line_width=0, layer="below", **span)
        figure.add_shape(type="line", x0=old, x1=old, line={"color": RED, "width": 2}, **span)
        figure.add_shape(type="line", x0=old, x1=old, line=_DASHED, **span)
        for text, height in (("", 1.07), (f"old {result.old_bound:.4g}", 0.97)):
            figure.add_annotation(
                x=old,
                y=height,
                xref="x",
                yref="y domain",
                text=text,
                showarrow=False,
                xanchor="right" if text else "center",
            )
        if self._log:
            ticks = [m * 10.0**e for e in range(-6, 6) for m in (1, 3)]
            figure.update_xaxes(tickvals=np.log10(ticks).tolist(), ticktext=[f"{tick:g}" for tick in ticks], col=1)
        figure.update_xaxes(title_text=f"{with_unit(result.component)} per video", col=1).update_yaxes(
            title_text="Videos", col=1
        )
        figure.update_xaxes(
            tickvals=[0, 1], ticktext=["old", "new"], range=[-0.1, 4], title_text="Rank and score", col=2
        )
        figure.update_yaxes(**row_labels(range(1, len(self._ranked) + 1)), showgrid=False, col=2)
        tallest = np.histogram(self._x(videos[result.component]), edges)[0].max()
        figure.update_yaxes(range=[0, 1.12 * tallest], col=1)  # leaves room for the old bound's label
        height = max(380, 100 + 16 * len(self._ranked))
        return finish(figure, height, legend=len(self._colours) <= MAX_LEGEND, barmode="stack", margin_t=56)

    def update(
        self, bound: float, low: float, high: float, ranks: pd.DataFrame
    ) -> tuple[dict[str, Any], dict[str, Any], list[int]]:
        own = ranks[ranks.suite == self._suite].sort_values("new", ascending=False).reset_index(drop=True)
        rows = own.reset_index(names="place").set_index("model").loc[self._ranked]
        traces = {
            "y": [[old, int(new)] for old, new in enumerate(rows.place)],
            "text": [["", f" {plain(row.Index)}: {row.old:.1f} → {row.new:.1f}"] for row in rows.itertuples()],
        }
        x, x0, x1 = (float(self._x(bound if np.isnan(value) else value)) for value in (bound, low, high))
        layout = {"shapes[0].x0": x0, "shapes[0].x1": x1, "shapes[1].x0": x, "shapes[1].x1": x}
        return (
            traces,
            layout | {"annotations[0].x": x, "annotations[0].text": f"<b>new {bound:.4g}</b>"},
            list(range(len(rows))),
        )


def sensitivity(result: Calibration, colours: dict[str, str]) -> go.Figure:
    """The bound against the quantile, and with each model left out."""
    curve, without = result.sensitivity, result.leave_one_out
    titles = ["By quantile, with its 95 % interval", "With one model left out"]
    figure = make_subplots(1, 2, horizontal_spacing=0.2, subplot_titles=titles)
    band = {"x": [*curve.q, *curve.q[::-1]], "y": [*curve.low, *curve.high[::-1]], "mode": "none", "hoverinfo": "skip"}
    figure.add_scatter(**band, fill="toself", fillcolor=_BAND, row=1, col=1)
    figure.add_scatter(
        x=curve.q, y=curve.bound, line_color=BLUE, hovertemplate="q %{x}: %{y:.4g}<extra></extra>", row=1, col=1
    )
    figure.add_hline(
        result.bound,
        line={"color": RED, "width": 1.5},
        annotation_text="new bound",
        annotation_position="top left",
        row=1,
        col=1,
    )
    figure.add_scatter(
        x=without.bound,
        y=list(range(len(without))),
        mode="markers",
        marker={"color": [colours[model] for model in without.model], "size": 11},
        customdata=without.change,
        hovertemplate="%{x:.4g} (%{customdata:+.0%})<extra></extra>",
        row=1,
        col=2,
    )
    figure.add_vline(result.bound, line={"color": RED, "width": 1.5}, row=1, col=2)
    if result.interval:
        figure.add_vrect(*result.interval, fillcolor=_BAND, line_width=0, layer="below", row=1, col=2)
    title = f"Bound on {with_unit(result.component)}"
    figure.update_xaxes(title_text="Quantile", col=1).update_yaxes(title_text=title, col=1)
    figure.update_xaxes(title_text=title, col=2).update_yaxes(**row_labels(without.model), col=2)
    return finish(figure, max(340, 100 + 16 * len(without)))


def clipped_shares(clipped: pd.DataFrame, colours: dict[str, str]) -> go.Figure:
    """The share of videos beyond the old and the new bound, by model and by category."""
    labels = clipped[~clipped.by.isin(["all", "model"]) & (clipped.name != "unlabelled")]
    groups = {"By model": clipped[clipped.by == "model"], "By category": pd.concat([clipped.head(1), labels])}
    figure = make_subplots(1, 2, horizontal_spacing=0.16, subplot_titles=list(groups))
    for column, rows in enumerate(groups.values(), start=1):
        tints = [colours[name] for name in rows.name] if column == 1 else GREY
        places = list(range(len(rows)))
        links = {
            "x": [x for row in rows.itertuples() for x in (row.before, row.after, None)],
            "y": np.repeat(places, 3),
        }
        figure.add_scatter(
            **links,
            mode="lines",
            line={"color": GREY, "width": 1},
            hoverinfo="skip",
            showlegend=False,
            row=1,
            col=column,
        )
        for age, name, symbol in (("before", "old bound", "circle-open"), ("after", "new bound", "circle")):
            figure.add_scatter(
                x=rows[age],
                y=places,
                name=name,
                mode="markers",
                marker={
                    "color": tints,
                    "symbol": symbol,
                    "size": 13 if age == "before" else 9,
                    "line_width": 2 * (age == "before"),
                },
                customdata=rows.videos,
                hovertemplate=f"{name}: %{{x:.1%}} of %{{customdata}} videos<extra></extra>",
                showlegend=column == 2,
                row=1,
                col=column,
            )
        figure.update_yaxes(**row_labels(rows.name), col=column)
    figure.update_xaxes(tickformat=".0%", title_text="Share of videos clipped")
    return finish(figure, max(280, 120 + 20 * max(map(len, groups.values()))), legend=True, margin_t=56)
