"""What happens within single videos: per-frame curves, and the effect of controlled defects."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from wa_lab.bounds import Bounds
from wa_lab.display.style import (
    GREY,
    finish,
    marked,
    marks_of,
    model_colours,
    plain,
    row_labels,
    short_names,
)
from wa_lab.display.words import TITLES, UNITS
from wa_lab.errors import WaLabError
from wa_lab.inspection.maps import Beside, partner, worst_frames
from wa_lab.inspection.sweep import CLEAN, errors_of, is_still
from wa_lab.metrics import METRIC_OF, RAW
from wa_lab.names import Key
from wa_lab.runs.run import Run
from wa_lab.table import key_of
from wa_lab.video.defects import DEFECTS

_RATIO_COLOURS = {
    "colorscale": [[0, "#5b9bd5"], [0.5, "#f1f1f1"], [1, "#e4717f"]],
    "cmin": -4,
    "cmax": 4,
    "showscale": False,
}


def timeline(run: Run, model: str, case: str, sample: str | None = None, *, beside: Beside = None) -> go.Figure:
    """One video's raw values frame by frame, with the bounds, and the worst frames marked.

    Args:
        run: A run that wa_lab measured; imported reports have no per-frame values.
        model: The video's model.
        case: Its case.
        sample: Its sample, by default the first.
        beside: A second model to draw on the same case, or a model and its sample.

    >>> figure = wa.plot.timeline(run, "model_a", "boat", beside="model_b")
    >>> [trace.name for trace in figure.data if trace.showlegend]
    ['model_a', 'model_b']
    """
    key = key_of(run.video(model, case, sample))
    keys = filter(None, [key, partner(run, key, beside)])
    videos = [(run.video(*own), run.frames_of(*own).set_index("frame")) for own in keys]
    if videos[0][1].empty:
        raise WaLabError(f"{key} has no per-frame values: only videos that wa_lab measured have them.")
    return curves(videos, model_colours(run.models), run.bounds, f"Frame of {short_names([key.case], 32)[key.case]}")


def curves(
    videos: Sequence[tuple[pd.Series, pd.DataFrame]], colours: dict[str, str], bounds: Bounds, axis: str = "Frame"
) -> go.Figure:
    """The timeline of rows of ``run.videos``, each with its per-frame values indexed by frame."""
    drawn = (name for name, value in RAW.items() if value.scored or value.apart)
    names = [name for name in drawn if any(values[name].notna().any() for _, values in videos)]
    figure = make_subplots(len(names), 1, shared_xaxes=True, vertical_spacing=0.07)
    keys = [key_of(video) for video, _ in videos]
    legend = short_names(map(maker, keys), 36)
    for place, (key, (_, values)) in enumerate(zip(keys, videos, strict=True)):
        line = {
            "color": colours[key.model],
            "width": 1.5,
            "dash": "dot" if place and key.model == keys[0].model else None,
        }
        for count, (name, column) in enumerate(values[names].dropna(axis=1, how="all").items()):
            curve = column.dropna()
            worst = curve.index == (worst_frames(curve, bounds)[0] if name in METRIC_OF else -1)
            figure.add_scatter(
                x=curve.index.tolist(),
                y=curve.tolist(),
                name=legend[maker(key)],
                legendgroup=str(place),
                showlegend=count == 0,
                mode="lines+markers",
                line=line,
                marker={
                    "size": (5 + 7 * worst).tolist(),
                    "symbol": (2 * worst).tolist(),
                    "opacity": 1,
                    "line_width": 0,
                },
                hovertemplate=f"frame %{{x}}: {TITLES[name]} %{{y:.4g}} ({UNITS[name]})<extra></extra>",
                row=names.index(name) + 1,
                col=1,
            )
    for row, name in enumerate(names, start=1):
        _axis(figure, row, name, bounds)
    figure.update_xaxes(title_text=f"{axis} (◆ worst)", row=len(names))
    finish(figure, 90 + 70 * len(names), legend=True, margin={"l": 60, "r": 48, "t": 52, "b": 42})
    return marked(figure, marks_of(pd.DataFrame([video for video, _ in videos])), (key.model for key in keys))


def maker(key: Key) -> str:
    """What tells a video from the others of its case."""
    return f"{key.model} (sample {key.sample})" if key.sample else key.model


def _axis(figure: go.Figure, row: int, name: str, bounds: Bounds) -> None:
    span = bounds.range_of(name) if name in METRIC_OF else None
    if span:
        place = {"xref": "paper", "yref": f"y{row}"}
        line = {"color": GREY, "dash": "dash", "width": 1}
        figure.add_shape(type="line", x0=0, x1=1, y0=span.worst, y1=span.worst, line=line, **place)
        figure.add_annotation(
            x=1, y=span.worst, text=f"bound<br>{span.worst:.4g}", xanchor="left", showarrow=False, **place
        )
    unit = "" if "=" in UNITS[name] else "<br>" + UNITS[name].split()[-1]
    mode = "normal" if span and span.higher_is_better else "tozero"
    figure.update_yaxes(title_text=TITLES[name] + unit, nticks=3, rangemode=mode, fixedrange=True, row=row)


def sweep(table: pd.DataFrame) -> go.Figure:
    """Each error under each defect, as a multiple of the clean clip's. Red is caught, and blue is fooled.

    Args:
        table: What ``wa.explore(clip).sweep()`` returns, or some of its rows and columns, with the clean clip's row.

    Where the clean clip has no error to compare with, cells give the error itself.

    >>> table = wa.explore("videos/model_a/boat.mp4", frames=3, max_side=64).sweep()
    >>> len(wa.plot.sweep(table.drop(columns="ssim")).data)
    2
    """
    if "defect" not in table or (table.defect == CLEAN[0]).sum() != 1 or len(table) < 2:
        raise WaLabError(
            "This figure takes the sweep of one clip: a row for the defect 'none', and some of the others."
        )
    table = table.sort_values("defect", key=lambda defects: defects != CLEAN[0], kind="stable", ignore_index=True)
    (errors, ratios), clean, tried = errors_of(table), table.iloc[0], table.iloc[1:]
    titles = ["1 − SSIM" if name == "ssim" else TITLES[name] for name in errors]
    figure = make_subplots(1, len(titles), shared_yaxes=True, horizontal_spacing=0.015, subplot_titles=titles)
    rows, defects = pd.factorize(tried.defect)
    for column, name in enumerate(errors, start=1):
        ratio, error = ratios[name][1:], errors[name][1:]
        figure.add_heatmap(
            x=tried.strength.tolist(),
            y=rows.tolist(),
            z=np.log2(ratio).tolist(),
            text=list(map(_cell, error, ratio if errors[name][0] else [None] * len(ratio))),
            hovertext=[
                f"{plain(amount)}<br>{TITLES[name]} {value:.4g}" for amount, value in tried[["amount", name]].values
            ],
            texttemplate="%{text}",
            textfont={"color": "#1f2430"},
            hoverinfo="text",
            coloraxis="coloraxis",
            xgap=2,
            ygap=2,
            row=1,
            col=column,
        )
    figure.update_xaxes(title_text="Strength", tickvals=tried.strength.unique(), showgrid=False)
    figure.update_yaxes(**row_labels(DEFECTS[defect].label for defect in defects), showgrid=False)
    still = ["the clip is nearly still"] if {"magnitude", "mse_blend"} <= set(table) and is_still(clean) else []
    parts = ["red: caught; blue: fooled", f"{clean.backend} backend", *marks_of(table), *still]
    marked(finish(figure, 100 + 30 * len(defects), coloraxis=_RATIO_COLOURS), parts, clean["clip"].split("/"))
    return figure.update_annotations({"x": 0, "xanchor": "left", "align": "left"}, {"name": "marks"})  # seen on a phone


def _cell(error: float, ratio: float | None) -> str:
    if not error > 0:
        return "none" if error == 0 else "failed"
    if ratio is None:
        return f"{error:.2g}" if error < 10 else f"{error:.0f}"
    factor = max(ratio, 1 / ratio)
    return ("×" if ratio > 1 / 1.05 else "÷") + (f"{factor:.1f}" if factor < 10 else f"{factor:.0f}")
