"""Interactive views. One description serves the live widget and its static form in reports.

A view shows one *screen* at a time: a header, a figure and a slider. Each stop of the slider has a *scene*. In
JupyterLab the browser asks the kernel for screens and scenes; a report embeds those that the view picks for it.
"""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import plotly.graph_objects as go
from markupsafe import escape

from wa_lab.errors import WaLabError
from wa_lab.plot.style import as_json
from wa_lab.views.html import note
from wa_lab.views.panels import Panel

VIEW_MIME = "application/vnd.wa-lab.view+json"
PLOTLY_MIME = "application/vnd.plotly.v1+json"
#: Set in the kernel that runs a report.
REPORT_VARIABLE = "WA_LAB_REPORT"


@dataclass(frozen=True)
class Screen:
    html: str
    figure: go.Figure | None = None
    label: str = ""
    stops: dict[int, str] = field(default_factory=dict)  # scene index and its label on the slider
    start: int = 0
    timeline: bool = False  # the figure's x axis is the scene index, and there is a play button


@dataclass(frozen=True)
class Scene:
    html: str = ""
    rows: Sequence[tuple[str, list[Panel]]] = ()  # a caption and its panels
    update: tuple[dict[str, Any], dict[str, Any], list[int]] | None = None  # the arguments of Plotly.update
    fills: Mapping[str, str] = field(default_factory=dict)  # new contents for the header's ``data-fill`` elements
    #: What to work out while the user looks: stops of this screen, and the first scene of other screens by their keys.
    ahead: Sequence[int | str] = ()

    def as_json(self) -> dict[str, Any]:
        rows = [{"html": str(escape(caption)), "panels": panels} for caption, panels in self.rows]
        fills = {name: str(escape(text)) for name, text in self.fills.items()}
        return vars(self) | {"html": str(escape(self.html)), "rows": rows, "fills": fills}


class View(ABC):
    """Something to display in a notebook."""

    #: The screen on show.
    _key: str = ""

    @abstractmethod
    def _screen(self, key: str, static: bool) -> Screen: ...

    def _scene(self, key: str, index: int, static: bool) -> Scene:
        raise KeyError(index)  # only screens with stops are asked for scenes

    def _preview(self, key: str, index: int) -> Scene | None:
        """What can be shown at once of a scene that is slow to work out."""
        return None

    def _moved(self, key: str, index: int) -> None:  # noqa: B027
        """Learn that the user has moved the slider. Any later ``_act`` comes after this."""

    def _act(self, name: str, fields: dict[str, str]) -> None:
        """Answer a button that has ``data-act``, given the named fields beside it."""
        raise KeyError(name)

    def _static_keys(self) -> list[str]:
        """The screens that a report holds beside the one on show."""
        return []

    def _scene_json(self, key: str, index: int, static: bool) -> dict[str, Any]:
        try:
            return self._scene(key, index, static).as_json()
        except WaLabError as error:
            return Scene(note(str(error))).as_json() | {"failed": True}

    def _screen_json(self, key: str, static: bool) -> dict[str, Any]:
        """A screen with its first scene, or for a report with all of them."""
        screen = self._screen(key, static)
        scenes = {
            str(index): self._scene_json(key, index, static)
            for index in screen.stops
            if static or index == screen.start
        }
        parts = {"html": str(escape(screen.html)), "figure": screen.figure and as_json(screen.figure), "scenes": scenes}
        return vars(screen) | parts | {"key": key, "stops": list(screen.stops.items())}

    def _static(self) -> dict[str, Any]:
        screens = {key: self._screen_json(key, True) for key in dict.fromkeys([self._key, *self._static_keys()])}
        assets: dict[str, int] = {}  # neighbouring scenes share pictures
        for row in (row for screen in screens.values() for scene in screen["scenes"].values() for row in scene["rows"]):
            row["panels"] = [panel | {"data": assets.setdefault(panel["data"], len(assets))} for panel in row["panels"]]
        return {"first": self._key, "screens": screens, "assets": list(assets)}

    @cached_property
    def _widget(self) -> Any:
        from wa_lab.views.widget import PlayerWidget

        return PlayerWidget(self)

    def _refresh(self) -> None:
        if "_widget" in vars(self):
            self._widget.refresh()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        if not os.environ.get(REPORT_VARIABLE):
            return self._widget._repr_mimebundle_(**options)
        static = self._static()
        figure = static["screens"][self._key]["figure"]  # for whoever opens the executed notebook
        return {VIEW_MIME: static, "text/plain": "An interactive view: see the HTML page."} | (
            {PLOTLY_MIME: figure} if figure else {}
        )
