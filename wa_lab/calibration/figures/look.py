"""What the figures of a calibration share: lines, colours, axes and marks."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from wa_lab.calibration.api import Calibration
from wa_lab.calibration.text import published_mark
from wa_lab.display.style import BLUE, GREY, MAX_LEGEND, RED, finish, marked, model_colours, short_names
from wa_lab.display.words import with_unit
from wa_lab.runs.run import Run

BAND = {"fillcolor": "rgba(59, 130, 196, 0.18)", "line_width": 0}
OLD_LINE = {"color": GREY, "dash": "dash", "width": 1.5}
NEW_LINE = {"color": RED, "width": 2}
THIN_LINE = {"color": GREY, "width": 1}
#: The pixels beside a panel of scores, where the ranks are written.
_ROOM_FOR_RANKS = 76


class _Coloured(NamedTuple):
    """Videos that share a colour, and their name in the legend."""

    name: str
    colour: str
    videos: pd.DataFrame


def coloured_by_model(videos: pd.DataFrame, run: Run) -> list[_Coloured]:
    """The videos of each model, or all together where so many colours could not be told apart."""
    count = videos.model.nunique()
    if count > MAX_LEGEND:
        return [_Coloured(f"videos of {count} models", BLUE, videos)]
    names = short_names(run.models)
    colours = model_colours(run.loaded_models)
    groups = videos.sort_index().groupby("model", sort=False)
    return [_Coloured(names[model], colours[model], rows) for model, rows in groups]


def colours_of(result: Calibration, models: pd.Series) -> list[str]:
    """The colour of each of ``models``."""
    return models.map(model_colours(result.corpus.run.loaded_models)).tolist()


def bound_title(result: Calibration) -> str:
    return f"Bound on {with_unit(result.component)}"


def log_ticks(decades: float) -> dict[str, list[Any]]:
    """Ticks that name raw values on an axis of their logarithms, which spans ``decades``."""
    steps = [1] if decades > 3.5 else [1, 3]
    ticks = [step * 10.0**power for power in range(-6, 6) for step in steps]
    return {"tickvals": np.log10(ticks).tolist(), "ticktext": [f"{tick:g}" for tick in ticks]}


def range_around(values: ArrayLike) -> list[float]:
    """The range of an axis that shows ``values``, with a little room at each end."""
    low, high = np.nanmin(values), np.nanmax(values)
    room = 0.06 * (high - low or abs(high) or 1)
    return [low - room, high + room]


def finished(figure: go.Figure, result: Calibration, *, has_scores: bool = False, legend: bool = False) -> go.Figure:
    """A stacked figure with our look and the result's marks. Beside scores, there is room for the ranks."""
    figure = finish(figure, figure.layout.height, legend=legend)
    models = result.corpus.run.models
    if not has_scores:
        return marked(figure, [result.status, result.estimate], models)

    old, new = result.marks
    figure.layout.margin.r += _ROOM_FOR_RANKS
    published = f"published: {published_mark(result)}" if result.ranks.published.notna().any() else ""
    figure = marked(figure, [published, f"old scores: {old}", f"new scores: {new}", result.estimate], models)
    return figure.update_annotations(selector={"name": "marks"}, xshift=_ROOM_FOR_RANKS)
