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

from wa_lab.display.html import note
from wa_lab.display.panels import Panel
from wa_lab.display.style import as_json
from wa_lab.errors import WaLabError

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
    ranked: Sequence[int] = ()  # the stops that a "Next worst" button goes through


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
    #: The screen and the stop at which the user left the slider.
    _position: tuple[str, int] | None = None

    @abstractmethod
    def _screen(self, key: str, static: bool) -> Screen: ...

    def _scene(self, key: str, index: int, static: bool) -> Scene:
        raise KeyError(index)  # only screens with stops are asked for scenes

    def _preview(self, key: str, index: int) -> Scene | None:
        """What can be shown at once of a scene that is slow to work out."""
        return None

    def _moved(self, key: str, index: int) -> None:  # noqa: B027
        """Learn which stop the browser now shows. Any later ``_act`` comes after this."""

    def _act(self, name: str, fields: dict[str, str]) -> None:
        """Answer a button that has ``data-act``, given the named fields beside it."""
        raise KeyError(name)

    def _static_keys(self) -> list[str]:
        """The screens that a report holds beside the one on show."""
        return []

    def _scene_json(self, key: str, index: int, static: bool, quick: bool = False) -> dict[str, Any]:
        try:
            if quick and (preview := self._preview(key, index)):
                return preview.as_json() | {"partial": True}
            return self._scene(key, index, static).as_json()
        except WaLabError as error:
            return Scene(note(str(error))).as_json() | {"failed": True}

    def _screen_json(self, key: str, static: bool, held: int | None = None) -> dict[str, Any]:
        """A screen with its first scene, unless the browser has that one ``held``, or for a report with all scenes."""
        screen = self._screen(key, static)
        start = next((index for index in screen.stops if (key, index) == self._position), screen.start)
        wanted = (index for index in screen.stops if static or index == start != held)
        return vars(screen) | {
            "key": key,
            "html": str(escape(screen.html)),
            "figure": screen.figure and as_json(screen.figure),
            "stops": list(screen.stops.items()),
            "start": start,
            "scenes": {str(index): self._scene_json(key, index, static, quick=not static) for index in wanted},
        }

    def _static(self) -> dict[str, Any]:
        screens = {key: self._screen_json(key, True) for key in dict.fromkeys([self._key, *self._static_keys()])}
        assets: dict[str, int] = {}  # neighbouring scenes share pictures
        for row in (row for screen in screens.values() for scene in screen["scenes"].values() for row in scene["rows"]):
            row["panels"] = [panel | {"data": assets.setdefault(panel["data"], len(assets))} for panel in row["panels"]]
        return {"first": self._key, "screens": screens, "assets": list(assets)}

    def _answer(self, request: dict[str, Any]) -> dict[str, Any] | None:
        """Do what the browser asks."""
        match request:
            case {"scene": index, "key": key}:
                return self._scene_json(key, index, False, request.get("quick", False))
            case {"prepare": key}:
                if (screen := self._screen(key, False)).stops:
                    return self._scene_json(key, screen.start, False) | {"index": screen.start}
            case {"moved": index, "key": key}:
                self._position = key, index
                self._moved(key, index)
            case {"open": key}:
                screen_json = self._screen_json(key, False, request.get("held"))  # a failure leaves the view as it is
                self._key = key
                self._widget.show(screen_json)
            case {"act": name, "fields": fields}:
                try:
                    self._act(name, fields)
                finally:  # an action that fails may have done a part of its work
                    self._refresh()
            case {"refresh": True}:
                self._refresh()
        return None

    @cached_property
    def _widget(self) -> Any:
        from wa_lab.display.widget import PlayerWidget

        return PlayerWidget(self._screen_json(self._key, False), self._answer)

    def _refresh(self) -> None:
        if "_widget" in vars(self):
            self._widget.show(self._screen_json(self._key, False))

    def _repr_mimebundle_(self, **options: Any) -> Any:
        if not os.environ.get(REPORT_VARIABLE):
            return self._widget._repr_mimebundle_(**options)
        static = self._static()
        figure = static["screens"][self._key]["figure"]  # for whoever opens the executed notebook
        return {VIEW_MIME: static, "text/plain": "An interactive view: see the HTML page."} | (
            {PLOTLY_MIME: figure} if figure else {}
        )
