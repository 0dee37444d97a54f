"""Figures of one video: its values frame by frame, the maps of one frame, and what defects do to it."""

import math
from typing import Any

import cv2
import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots
from plotly.utils import image_array_to_data_uri

from wa_lab.analysis.maps import MAPS, SCALES, Beside, VideoMaps, held, maker, with_partner
from wa_lab.analysis.sweep import errors_and_ratios, is_still
from wa_lab.analysis.timing import error_title
from wa_lab.bounds import Bounds
from wa_lab.errors import LackingDataError, WaLabError
from wa_lab.files import PathLike
from wa_lab.metrics import METRIC_OF, RAW
from wa_lab.metrics.backend import Backend
from wa_lab.plot.style import GREY, finish, model_colours, plain
from wa_lab.runs.run import Run
from wa_lab.table import key_of
from wa_lab.video.defects import DEFECTS
from wa_lab.video.read import fit
from wa_lab.video.source import to_pixels
from wa_lab.words import TITLES, marks_of, with_unit

#: The raw values that are worth a curve. The others only serve comparisons.
SHOWN = [name for name, value in RAW.items() if value.scored or value.apart]
#: The label of a bound stands to the right of its line.
_BOUND = {"xanchor": "left", "yanchor": "middle", "font_size": 11}
#: The colours of log₂ of an error's multiple.
_RATIO_COLOURS = {"colorscale": ["#5b9bd5", "#f1f1f1", "#e4717f"], "cmin": -4, "cmax": 4, "showscale": False}

# A sheet of maps is black on white, and its letters measure 7 to 8 pt across a line of 345 pt.
_SHEET = {
    "width": 720,
    "font": {"size": 15, "color": "black"},
    "title": {"font_size": 15, "pad": {"t": 22}},
    "paper_bgcolor": "white",
}
_IN_ITS_CELL = {"xref": "x domain", "yref": "y domain", "x": 0.5, "y": 1, "sizex": 1, "sizey": 1, "xanchor": "center"}
_COLUMNS = 3
_TILE_WIDTH = 228
#: The room under a tile for its colour bar, and above the next for its title, in pixels.
_TILE_GAP = 90
#: The longest side of a tile's picture: 400 pixels to the inch.
_SIDE = 640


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
    videos = [VideoMaps(run, each) for each in with_partner(run, key, beside)]
    if not videos[0].curves:
        raise LackingDataError(f"{key} has no per-frame values: imported reports store none. Score it with wa.score.")
    return timeline_of(run, videos)


def timeline_of(run: Run, videos: list[VideoMaps]) -> go.Figure:
    """Return the timeline of one video or two."""
    colours = model_colours(run.loaded_models)
    tracks = [(maker(video.key), colours[plain(video.key.model)], video.values) for video in videos]
    marks = marks_of(pd.DataFrame([video.row for video in videos]))
    return curves(tracks, [videos[0].key.case, *marks, "◆ worst frame"], run.bounds)


def curves(tracks: list[tuple[str, str, pd.DataFrame]], caption: list[str], bounds: Bounds | None = None) -> go.Figure:
    """Return a panel for each raw value, with a curve for each track: its name, its colour and its values by frame."""
    names = [name for name in SHOWN if any(values[name].count() for _, _, values in tracks)]
    figure = make_subplots(len(names), shared_xaxes=True, vertical_spacing=0.07)
    for row, name in enumerate(names, start=1):
        span = bounds.range_of(name) if bounds and name in METRIC_OF else None
        for place, (label, colour, values) in enumerate(tracks):
            curve = values[name].dropna()
            is_worst = (curve == (curve.min() if span.higher_is_better else curve.max())) if span else curve.isna()
            marker = {"size": np.where(is_worst, 12, 5), "symbol": np.where(is_worst, "diamond", "circle")}
            figure.add_scatter(
                x=curve.index,
                y=curve,
                name=plain(label),
                legendgroup=label,
                showlegend=row == 1,
                mode="lines+markers",
                line={"color": colour, "width": 1.5, "dash": "dot" if place else None},
                marker={**marker, "opacity": 1, "line_width": 0},
                hovertemplate=f"frame %{{x}}: {with_unit(name)} %{{y:.4g}}<extra></extra>",
                row=row,
                col=1,
            )
        if span:
            dashes = {"color": GREY, "dash": "dash", "width": 1}
            figure.add_hline(
                span.worst, row, 1, line=dashes, annotation=_BOUND | {"text": f"bound<br>{span.worst:.4g}"}
            )
        unit = "" if "=" in RAW[name].unit else RAW[name].unit.split()[-1]  # "1 = identical" is no unit
        from_zero = "normal" if name == "ssim" else "tozero"
        figure.update_yaxes(title_text=f"{TITLES[name]}<br>{unit}", rangemode=from_zero, row=row)
    figure.update_yaxes(nticks=3, fixedrange=True, title_font_size=12)
    figure.update_xaxes(title_text="Frame", row=len(names))
    return finish(figure, 100 + 72 * len(names), caption).update_layout(showlegend=True, margin_r=48)


def maps(
    run: Run,
    model: str,
    case: str,
    frame: int | None = None,
    *,
    sample: str | None = None,
    backend: str | Backend | None = None,
    weights: PathLike | None = None,
    device: str | None = None,
) -> go.Figure:
    """A frame, its rebuilt twin and the error maps, on the inspector's fixed scales.

    Args:
        run: A run that wa_lab measured, whose videos are still there.
        model: The video's model.
        case: Its case.
        frame: A frame as ``run.frames`` numbers it, by default the one with the largest MSE. The flow is of the step
            from it to the next. Only odd frames are rebuilt, so an even one comes with its neighbour's twin.
        sample: Its sample, by default the first.
        backend: The ``wa.Backend`` that a loaded run was scored with. Any other measures the video anew.
        weights: The run's weights folder, if it has moved.
        device: Where the official networks run, such as "cuda:1".

    >>> figure = wa.plot.maps(run, "model_a", "boat", frame=1)
    >>> [note.text for note in figure.layout.annotations[:2]]
    ['Frame 1', 'Frame 1, rebuilt<br>from 0 and 2']
    """
    video = VideoMaps(run, key_of(run.video(model, case, sample)), backend=backend, weights=weights, device=device)
    video.check()
    if frame is None:
        frame = video.worst_frames("smoothness")[0]
    flow, odd, rebuild = video.moment(frame)

    metric, *_ = video.curves
    tiles = [(*video.picture(metric, frame), "")]
    if odd:
        tiles.append((f"Frame {odd}, rebuilt<br>from {odd - 1} and {odd + 1}", rebuild.rebuilt, ""))
    else:
        tiles.append((*video.picture(metric, frame + 1), ""))
    tiles += [_tile(rebuild, name, odd) for name in held(rebuild, MAPS["smoothness"])]
    tiles += [_tile(flow, name, f"{frame} → {frame + 1}") for name in held(flow, ("error", "flow"))]
    return _sheet(tiles[: 2 * _COLUMNS], [str(video.key), *marks_of(pd.DataFrame([video.row]))])


def _tile(step: Any, name: str, when: object) -> tuple[str, np.ndarray, str]:
    """Return a map's title, its picture and its name. Colours follow the square root, and a cropped margin is white."""
    title, best, worst, unit = SCALES[name]
    values = np.linalg.norm(step.flow, axis=2) if name == "flow" else getattr(step, name)
    badness = np.clip((values - best) / (worst - best), 0, 1)
    colours = cv2.applyColorMap(to_pixels(255 * np.sqrt(badness)), cv2.COLORMAP_INFERNO)[..., ::-1]
    margin = step.crop if name == "error" else 0
    picture = np.pad(colours, [(margin, margin), (margin, margin), (0, 0)], constant_values=255)
    return f"{title}, {when}<br>mean {values.mean(dtype=float):.4g} {unit}", picture, name


def _sheet(tiles: list[tuple[str, Any, str]], caption: list[str]) -> go.Figure:
    """Return the tiles in rows, each under its title and over its colour bar."""
    rows = math.ceil(len(tiles) / _COLUMNS)
    height, width = tiles[0][1].shape[:2]
    plot_height = rows * (_TILE_WIDTH * min(height / width, 1.5) + _TILE_GAP) - _TILE_GAP
    spacing = {"horizontal_spacing": 0.02, "vertical_spacing": _TILE_GAP / plot_height if rows > 1 else 0}
    figure = make_subplots(rows, _COLUMNS, subplot_titles=[title for title, _, _ in tiles], **spacing)
    for place, (_, picture, name) in enumerate(tiles):
        cell = {"row": place // _COLUMNS + 1, "col": place % _COLUMNS + 1}
        source = image_array_to_data_uri(fit(picture, _SIDE, _SIDE))
        marker = _key(name, figure.get_subplot(**cell)) if name else None
        figure.add_scatter(x=[None], mode="markers", marker=marker, **cell)
        figure.add_layout_image(_IN_ITS_CELL, source=source, **cell)
    figure.update_xaxes(visible=False).update_yaxes(visible=False).update_annotations(font_size=15)
    finish(figure.update_layout(showlegend=False), round(plot_height) + 125, caption)
    return figure.update_layout(_SHEET, margin={"l": 4, "r": 4, "t": figure.layout.margin.t + 40, "b": 45})


def _key(name: str, subplot: Any) -> dict[str, Any]:
    """Return a marker whose colour bar, under ``subplot``, explains the map ``name``."""
    _, best, worst, _ = SCALES[name]
    labels = [f"{value:g}" for value in (best, best + (worst - best) / 4, worst)]
    place = {"x": np.mean(subplot.xaxis.domain), "y": subplot.yaxis.domain[0], "yanchor": "top", "ypad": 4, "len": 0.28}
    bar = {"orientation": "h", "thickness": 8, "outlinewidth": 0, "tickvals": [0, 0.5, 1], "ticktext": labels, **place}
    return {"color": [0], "cmin": 0, "cmax": 1, "colorscale": "Inferno", "colorbar": bar}


def sweep(table: pd.DataFrame) -> go.Figure:
    """Each error under each defect, as a multiple of the clean clip's. Red is caught, and blue is fooled.

    Args:
        table: What ``wa.explore(clip).sweep()`` returns, or some of its rows and columns, with the clean clip's row.

    Where the clean clip has no error to compare with, cells give the error itself.

    >>> table = wa.explore("videos/model_a/boat.mp4", frames=3, max_side=64).sweep()
    >>> len(wa.plot.sweep(table.drop(columns="ssim")).data)
    2
    """
    if "defect" not in table or (table.defect == "none").sum() != 1 or len(table) < 2:
        raise WaLabError("This is not the sweep of one clip. Pass what wa.explore(clip).sweep() returns.")
    table = table.reset_index(drop=True)
    errors, ratios = errors_and_ratios(table)
    clean = table[table.defect == "none"].iloc[0]
    tried = table.drop(clean.name)

    titles = list(map(error_title, errors.columns))
    figure = make_subplots(1, len(titles), shared_yaxes=True, horizontal_spacing=0.015, subplot_titles=titles)
    for column, name in enumerate(errors.columns, start=1):
        figure.add_heatmap(
            x=tried.strength,
            y=[DEFECTS[defect].label for defect in tried.defect],
            z=np.log2(ratios[name][tried.index]),
            text=[_change(errors[name][row], ratios[name][row], errors[name][clean.name]) for row in tried.index],
            hovertext=tried.amount + tried[name].map(f"<br>{TITLES[name]} {{:.4g}}".format),
            hoverinfo="text",
            texttemplate="%{text}",
            textfont_color="#1f2430",
            coloraxis="coloraxis",
            xgap=2,
            ygap=2,
            row=1,
            col=column,
        )
    figure.update_xaxes(title_text="Strength", tickvals=tried.strength.unique(), showgrid=False)
    figure.update_yaxes(autorange="reversed", showgrid=False).update_annotations(font_size=13)
    still = "the clip is nearly still" if is_still(clean) else ""
    caption = ["red: caught; blue: fooled", f"{clean.backend} backend", *marks_of(table), still]
    return finish(figure, 100 + 30 * tried.defect.nunique(), caption).update_layout(coloraxis=_RATIO_COLOURS)


def _change(error: float, ratio: float, clean_error: float) -> str:
    """Return a cell of the sweep: the ``ratio`` to the clean clip's error, or the error itself if that has none."""
    if pd.isna(error):
        return "failed"
    if not error:
        return "none"
    sign = "×" if ratio > 1 / 1.05 else "÷"  # what rounds to 1.0 is never shown as a fall
    sign, shown = (sign, max(ratio, 1 / ratio)) if clean_error else ("", error)
    return f"{sign}{shown:#.2g}" if shown < 9.95 else f"{sign}{shown:.0f}"
