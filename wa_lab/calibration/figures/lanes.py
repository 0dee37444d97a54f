"""Panels that give each model or category a row, so that a phone can show thirty."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from wa_lab.calibration.figures.look import THIN_LINE
from wa_lab.display.style import plain, row_labels, short_names

_MARKERS: dict[str, dict[str, Any]] = {
    "old": {"symbol": "circle-open", "size": 13, "line_width": 2},
    "new": {"size": 9},
    "published": {"symbol": "line-ns-open", "size": 14, "line_width": 2},
}
_MARKER_NAMES = {"old": "under the old bound", "new": "under the new bound", "published": "published"}
#: The letters of the longest name that stands beside its row, and of one that stands above it.
_MOST_BESIDE = 14
_MOST_ABOVE = 30
#: The pixels of a row, and of one that has its name above it.
_ROW = 20
_TALL_ROW = 40


def height_of(names: Collection[str]) -> int:
    """The height of a panel that gives each of ``names`` a row."""
    row = _TALL_ROW if names_stand_above(names) else _ROW
    return row * len(names) + 10


def names_stand_above(names: Collection[str]) -> bool:
    """Whether each name stands above its row, since beside it they would leave a phone no room for any panel."""
    return any(len(name) > _MOST_BESIDE for name in names)


def row_axis(names: Collection[str]) -> dict[str, Any]:
    """The y axis of such a panel. Its x axis needs a range, or plotly makes room for names that stand above."""
    axis = row_labels(names)
    if not names_stand_above(names):
        return axis
    short = short_names(names, _MOST_ABOVE)
    return axis | {
        "ticktext": [short[name] for name in names],
        "ticklabelposition": "inside",
        "ticklabelshift": 16,
        "ticklabeloverflow": "allow",
        "range": [len(names) - 0.6, -0.7],
    }


def add_moves(figure: go.Figure, panel: int, rows: pd.DataFrame, names: pd.Series, colour: str | list[str]) -> None:
    """Draw a row for each name: a line from a ring at ``old`` to a dot at ``new``, and a tick at any ``published``."""
    places = np.arange(len(rows))
    already_in_legend = any(trace.showlegend for trace in figure.data)
    figure.add_scatter(
        x=links(rows),
        y=places.repeat(3),
        mode="lines",
        line=THIN_LINE,
        hoverinfo="skip",
        showlegend=False,
        row=panel,
        col=1,
    )
    for age, marker in _MARKERS.items():
        if age not in rows or rows[age].isna().all():
            continue
        figure.add_scatter(
            x=rows[age],
            y=places,
            name=_MARKER_NAMES[age],
            mode="markers",
            marker={"color": colour, **marker},
            text=[plain(name) for name in names],
            hovertemplate=f"%{{text}}, {_MARKER_NAMES[age]}: %{{x}}<extra></extra>",
            showlegend=not already_in_legend,
            row=panel,
            col=1,
        )
    figure.update_yaxes(**row_axis(names), row=panel)


def links(rows: pd.DataFrame) -> list[float | None]:
    """The x of one line that joins ``old`` to ``new`` in every row. None breaks it between rows."""
    points: list[float | None] = []
    for old, new in zip(rows.old, rows.new, strict=True):
        points += [old, new, None]
    return points
