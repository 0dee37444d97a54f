"""Interactive views. One description serves the live widget and its static form in reports.

A view shows one *screen* at a time: a header, a figure and a slider. Each stop of the slider has a *scene*. In
JupyterLab the browser asks the kernel for screens and scenes; a report embeds those that the view picks for it.
web/player.js shows them in both.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import plotly.graph_objects as go
from IPython.display import display
from markupsafe import escape

from wa_lab.display.host import is_reporting
from wa_lab.display.html import Html, note, tag
from wa_lab.display.panels import Panel
from wa_lab.display.style import as_json
from wa_lab.errors import WaLabError

if TYPE_CHECKING:
    from wa_lab.display.widget import PlayerWidget

VIEW_MIME = "application/vnd.wa-lab.view+json"
PLOTLY_MIME = "application/vnd.plotly.v1+json"
#: It stands under a live view, and style.css hides it for as long as the view shows.
_NEEDS_KERNEL = "This view needs the kernel that made it. If it does not show, choose Run > Run All Cells."

Json = dict[str, Any]


@dataclass(frozen=True)
class Screen:
    """What a view shows until another screen is opened.

    Attributes:
        html: The header.
        figure: The figure, if there is one.
        label: The name of the slider.
        stops: For each stop of the slider, the index of its scene and its label.
        start: The index of the scene that shows first.
        timeline: Whether the figure's x axis is the index of the scene. There is a play button then.
        ranked: The indices that a "Next worst" button goes through.
    """

    html: str
    figure: go.Figure | None = None
    label: str = ""
    stops: dict[int, str] = field(default_factory=dict)
    start: int = 0
    timeline: bool = False
    ranked: Sequence[int] = ()

    def as_json(self) -> Json:
        return {
            "html": _as_markup(self.html),
            "figure": None if self.figure is None else as_json(self.figure),
            "label": self.label,
            "stops": list(self.stops.items()),
            "start": self.start,
            "timeline": self.timeline,
            "ranked": self.ranked,
        }


@dataclass(frozen=True)
class Scene:
    """What a view shows at one stop of its slider.

    Attributes:
        html: The text above the panels.
        rows: For each row, a caption and its panels.
        update: The arguments of ``Plotly.update`` that bring the screen's figure to this stop.
        ahead: What to work out while the user looks: indices of this screen's scenes, and keys of other screens.
    """

    html: str = ""
    rows: Sequence[tuple[str, list[Panel]]] = ()
    update: tuple[Json, Json, list[int]] | None = None
    ahead: Sequence[int | str] = ()

    def as_json(self) -> Json:
        return {
            "html": _as_markup(self.html),
            "rows": [{"html": _as_markup(caption), "panels": panels} for caption, panels in self.rows],
            "update": self.update,
            "ahead": self.ahead,
        }


class View(ABC):
    """Something interactive to display in a notebook. The methods are private because users hold these objects.

    A subclass gives ``_screen``, and whichever of the methods after it that it needs. Their argument ``static`` says
    that the result is for a report.
    """

    #: The key of the screen on show.
    _key: str = ""
    #: The key of the screen and the index of the stop at which the user left the slider.
    _position: tuple[str, int] | None = None
    #: The widget, once the view has been displayed in JupyterLab.
    _live: PlayerWidget | None = None

    # What subclasses give

    @abstractmethod
    def _screen(self, key: str, static: bool) -> Screen:
        """The screen that has this key."""

    def _scene(self, key: str, index: int, static: bool) -> Scene:
        """The scene at one stop of a screen. Only a screen with stops is asked for it."""
        raise KeyError(index)

    def _preview(self, key: str, index: int) -> Scene | None:
        """What can be shown at once of a scene that is slow to work out, or None to wait for the scene."""
        return None

    def _moved(self, key: str, index: int) -> None:  # noqa: B027
        """Learn which stop the browser now shows. Any later ``_act`` comes after this."""

    def _act(self, name: str, fields: dict[str, str]) -> None:
        """Answer a button that has ``data-act``, given the named fields beside it."""
        raise KeyError(name)

    def _static_keys(self) -> list[str]:
        """The keys of the screens that a report holds beside the one on show."""
        return []

    # In either host

    def _ipython_display_(self) -> None:
        if is_reporting():
            display(self._report_bundle(), raw=True)
        else:
            display(self._widget, Html(tag("p", _NEEDS_KERNEL, cls="wa-small wa-needs-kernel")))

    def _report_bundle(self) -> Json:
        static = self._static()
        bundle = {VIEW_MIME: static, "text/plain": "An interactive view: see the HTML page."}
        figure = static["screens"][self._key]["figure"]
        if figure:
            bundle[PLOTLY_MIME] = figure  # for whoever opens the executed notebook
        return bundle

    def _screen_json(self, key: str, static: bool, held: int | None = None) -> Json:
        """A screen as the browser takes it.

        For a report it comes with all its scenes. Otherwise it comes with the first, unless the browser already has
        that one: ``held`` is the index of the scene that it has.
        """
        screen = self._screen(key, static)
        start = self._first_stop(key, screen)
        scenes = {}
        for index in screen.stops:
            if static or (index == start and index != held):
                scenes[str(index)] = self._scene_json(key, index, static, quick=not static)
        return screen.as_json() | {"key": key, "start": start, "scenes": scenes}

    def _first_stop(self, key: str, screen: Screen) -> int:
        """The index at which a screen opens: where the user left its slider, or else its own start."""
        if self._position:
            left_key, left_index = self._position
            if left_key == key and left_index in screen.stops:
                return left_index
        return screen.start

    def _scene_json(self, key: str, index: int, static: bool, quick: bool = False) -> Json:
        """A scene as the browser takes it: its preview if it is wanted ``quick``, or a note of why there is none."""
        try:
            preview = self._preview(key, index) if quick else None
            if preview:
                return preview.as_json() | {"partial": True}
            return self._scene(key, index, static).as_json()
        except WaLabError as error:
            return Scene(note(str(error))).as_json() | {"failed": True}

    # In a report

    def _static(self) -> Json:
        """All that a report holds of this view, for ``mountView`` in web/report.js."""
        keys = dict.fromkeys([self._key, *self._static_keys()])
        screens = {key: self._screen_json(key, static=True) for key in keys}
        assets = _take_out_assets(screens.values())
        return {"first": self._key, "screens": screens, "assets": assets}

    # In JupyterLab

    @property
    def _widget(self) -> PlayerWidget:
        """The widget that shows this view, which is made on first use."""
        from wa_lab.display.widget import PlayerWidget

        if self._live is None:
            self._live = PlayerWidget(self._screen_json(self._key, static=False), self._answer)
        return self._live

    def _answer(self, request: Json) -> Json | None:
        """Do what the browser asks. Returns the scene, if it asks for one."""
        match request:
            case {"scene": index, "key": key}:
                return self._scene_json(key, index, static=False, quick=request.get("quick", False))
            case {"prepare": key}:
                return self._first_scene_json(key)
            case {"moved": index, "key": key}:
                self._position = (key, index)
                self._moved(key, index)
            case {"open": key}:
                self._open_screen(key, request.get("held"))
            case {"act": name, "fields": fields}:
                try:
                    self._act(name, fields)
                finally:  # an action that fails may have done a part of its work
                    self._refresh()
            case {"refresh": True}:
                self._refresh()
        return None

    def _first_scene_json(self, key: str) -> Json | None:
        """The whole first scene of a screen, with its index, or None if the screen has no scenes."""
        screen = self._screen(key, False)
        if not screen.stops:
            return None
        return self._scene_json(key, screen.start, static=False) | {"index": screen.start}

    def _open_screen(self, key: str, held: int | None) -> None:
        screen = self._screen_json(key, static=False, held=held)  # first, so that a failure leaves the view as it is
        self._key = key
        self._widget.show(screen)

    def _refresh(self) -> None:
        """Draw the screen on show anew, if the view has been displayed."""
        if self._live is not None:
            self._live.show(self._screen_json(self._key, static=False))


def _as_markup(text: str) -> str:
    """``text`` as HTML in a plain string. It is escaped unless it is ``Markup``."""
    return str(escape(text))


def _take_out_assets(screens: Iterable[Json]) -> list[str]:
    """The distinct ``data`` of the panels in ``screens``, each of which is changed to its place in that list.

    Neighbouring scenes share pictures, which a page then holds once.
    """
    places: dict[str, int] = {}
    scenes = [scene for screen in screens for scene in screen["scenes"].values()]
    for scene in scenes:
        for row in scene["rows"]:
            panels = []
            for panel in row["panels"]:
                place = places.setdefault(panel["data"], len(places))
                panels.append(panel | {"data": place})
            row["panels"] = panels
    return list(places)
