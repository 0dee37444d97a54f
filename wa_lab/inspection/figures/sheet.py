"""A frame, its rebuilt twin and the error maps, as one figure for a paper."""

from __future__ import annotations

import math
from collections.abc import Iterator
from numbers import Integral
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
import plotly.graph_objects as go

from wa_lab.display import style
from wa_lab.display.panels import ColourScale, picture_url
from wa_lab.errors import LackingDataError, WaLabError
from wa_lab.files import PathLike
from wa_lab.inspection import text
from wa_lab.inspection.maps import VideoMaps
from wa_lab.inspection.moments import SCALES, frame_title
from wa_lab.inspection.run_maps import RunMaps
from wa_lab.metrics.backends import Backend
from wa_lab.runs.run import Run
from wa_lab.table import key_of
from wa_lab.video.shrink import fit
from wa_lab.video.source import Pixels, to_pixels

#: The longest side of a picture, in pixels: 300 to the inch, where three stand across a page.
_SIDE = 640
_COLUMNS = 3
# The layout, in pixels.
_WIDTH = 900
_TALLEST = 340
_GAP = 14
_TOOLBAR = 22
_ABOVE = 26  # for a panel's title
_BELOW = 40  # for its colour bar
#: The ticks of a colour bar, as shares of its length.
_TICKS = (0, 0.5, 1)


class _Tile(NamedTuple):
    """One panel. A map has the scale by which it was coloured."""

    title: str
    pixels: Pixels
    scale: ColourScale | None = None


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
            from it to the next. Only odd frames are rebuilt, so an even one shows its neighbour's twin.
        sample: Its sample, by default the first.
        backend: The ``wa.Backend`` that a loaded run was scored with. Any other measures the video anew.
        weights: The run's weights folder, if it has moved.
        device: Where the official networks run, such as "cuda:1".

    >>> figure = wa.plot.maps(run, "model_a", "boat", frame=1)
    >>> [note.text for note in figure.layout.annotations[:2]]
    ['Frame 1', 'Rebuilt from frames 0 and 2']
    """
    key = key_of(run.video(model, case, sample))
    video = RunMaps(run, backend, weights, device)[key]
    if video.problem:
        raise LackingDataError(f"There are no maps of {key}. {text.cause(video.problem)}")
    if frame is None:
        frame = video.worst_steps("smoothness", run.bounds)[0]
    if not isinstance(frame, Integral) or frame not in video.steps:
        raise WaLabError(text.no_such_frame(video, frame))

    figure = _laid_out(list(_tiles(video, int(frame))))
    marks = [f"{text.maker(key)} on {key.case}", *style.marks_of(pd.DataFrame([video.row]))]
    return style.marked(figure, marks, [key.model])


def _tiles(video: VideoMaps, index: int) -> Iterator[_Tile]:
    """Yield the panels at frame ``index``: the frame and the maps of each metric that the video has."""
    flow, number, errors = video.moment(index)
    if errors is None or number is None:
        for place in (index, index + 1):
            yield _frame_tile(video, place, video.metrics[0])
    else:
        yield _frame_tile(video, number, "smoothness")
        yield _Tile(f"Rebuilt from frames {number - 1} and {number + 1}", errors.rebuilt)
        for name in ("squared_error", "ssim", "lpips"):
            values = getattr(errors, name)
            if values is not None:
                yield _map_tile(values, SCALES[name])
    if flow is not None:
        step = f" {index} → {index + 1}"
        yield _map_tile(flow.error, SCALES["error"], step, margin=flow.crop)
        if errors is None or errors.lpips is None:  # there is room for the motion itself
            yield _map_tile(np.linalg.norm(flow.flow, axis=2), SCALES["flow"], step)


def _frame_tile(video: VideoMaps, number: int, metric: str) -> _Tile:
    frame = video.frame(number, metric)
    return _Tile(frame_title("Frame", number, frame), frame.pixels)


def _map_tile(values: np.ndarray, scale: ColourScale, step: str = "", margin: int = 0) -> _Tile:
    """Return a map in colours that follow the square root. A ``margin`` that was not measured is white."""
    badness = (values - scale["best"]) / (scale["worst"] - scale["best"])
    levels = to_pixels(255 * np.sqrt(badness.clip(0, 1)))
    colours = cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    framed = np.pad(colours.astype(np.uint8), ((margin, margin), (margin, margin), (0, 0)), constant_values=255)
    title = f"{scale['title']}{step}: mean {values.mean(dtype=float):.4g}"
    if scale["unit"] != scale["title"]:
        title += f" {scale['unit']}"
    return _Tile(title, framed, scale)


def _laid_out(tiles: list[_Tile]) -> go.Figure:
    """Return the tiles in rows, each under its title and over its colour bar."""
    columns = 2 if len(tiles) == 4 else min(len(tiles), _COLUMNS)
    rows = math.ceil(len(tiles) / columns)
    frame_height, frame_width = tiles[0].pixels.shape[:2]
    width = min(_WIDTH / columns - _GAP, _TALLEST * frame_width / frame_height)
    height = width * frame_height / frame_width
    cell_width = _WIDTH / columns
    cell_height = _ABOVE + height + _BELOW
    total_height = rows * cell_height

    figure = go.Figure()
    for place, tile in enumerate(tiles):
        row, column = divmod(place, columns)
        middle = (column + 0.5) * cell_width / _WIDTH
        top = 1 - (row * cell_height + _ABOVE) / total_height
        size = {"sizex": width / _WIDTH, "sizey": height / total_height}
        anchor = {"x": middle, "y": top, "xref": "paper", "yref": "paper", "xanchor": "center"}
        source = picture_url(fit(tile.pixels, _SIDE, _SIDE), lossy=True)
        figure.add_layout_image(source=source, yanchor="top", **size, **anchor)
        figure.add_annotation(text=style.plain(tile.title), yanchor="bottom", showarrow=False, **anchor)
        if tile.scale:
            figure.add_trace(_colour_bar(tile.scale, middle, top - size["sizey"], size["sizex"]))
    style.finish(figure, round(total_height) + _TOOLBAR, width=_WIDTH, margin={"l": 0, "r": 0, "t": _TOOLBAR, "b": 0})
    return figure.update_xaxes(visible=False).update_yaxes(visible=False)


def _colour_bar(scale: ColourScale, middle: float, top: float, length: float) -> go.Scatter:
    """Return a trace that draws nothing but a map's colour bar. Places are shares of the figure."""
    values = [scale["best"] + (scale["worst"] - scale["best"]) * tick**2 for tick in _TICKS]
    labels = [f"{value:g}" for value in values]
    place = {"x": middle, "y": top, "xanchor": "center", "yanchor": "top", "len": 0.8 * length, "xpad": 0, "ypad": 4}
    bar = {"orientation": "h", "thickness": 8, "outlinewidth": 0, "tickvals": _TICKS, "ticktext": labels, **place}
    marker = {"color": [0], "cmin": 0, "cmax": 1, "colorscale": "Inferno", "colorbar": bar}
    return go.Scatter(x=[None], y=[None], mode="markers", marker=marker, name=scale["title"], hoverinfo="skip")
