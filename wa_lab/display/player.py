"""The player, which shows the inspector and the explorer in JupyterLab and in reports. Its script is in web/.

A view shows one *screen* at a time, and each stop of that screen's slider has a *scene*. In JupyterLab the browser
asks the kernel for them. A report embeds a selection. Both are dicts, and may hold bytes anywhere.

    A screen
    html      its header. A click on ``data-open`` opens the screen of that key, as does a choice in a ``data-menu``.
    listed    the keys of the screens that the rows of the header's table open, of which one may be ``chosen``
    figure    a plotly figure, or None
    label     the name of the slider
    stops     the label of each stop
    order     the stops that matter most. It opens on the first, and a report holds as many as fit.
    ranked    the stops of "Next worst". With it, the figure is a timeline of the stops, and there is a Play button.

    A scene
    html      the text above its panels. A form in it goes to ``View._submit``, as one in a header does.
    rows      for each row, a caption and its panels, as panels.py makes them
    update    the arguments of ``Plotly.update`` that bring the figure to this stop
    passing   whether it must be asked for again next time
"""

from __future__ import annotations

import base64
import json
import uuid
from abc import ABC, abstractmethod
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from IPython.display import display
from plotly.offline import get_plotlyjs
from plotly.utils import PlotlyJSONEncoder

from wa_lab.errors import WaLabError
from wa_lab.host import is_reporting
from wa_lab.plot.style import THEME_CSS, TOOLBAR
from wa_lab.words import TITLES, Html, number, standing

Screen = dict[str, Any]
Scene = dict[str, Any]

_WEB = Path(__file__).with_name("web")
_STYLE = THEME_CSS + (_WEB / "style.css").read_text("utf-8")
_BUTTON = Html('<button type="button" data-open="{}">{}</button>')
_IN_REPORT = Html(
    '<style>{style}</style><div data-view="{view}"></div>'
    "<script>{{ {script}\nshowStored(document.currentScript.previousElementSibling); }}</script>"
)
#: It stands under a live view, and style.css hides it for as long as the view shows.
_NEEDS_KERNEL = Html(
    '<small class="wa-needs-kernel">This view needs the kernel that made it. If it does not show, choose '
    "Run &gt; Run All Cells.</small>"
)


def buttons(labels: dict[str, str]) -> Html:
    """Return a button for each screen's key, with its label."""
    return Html().join(starmap(_BUTTON.format, labels.items()))


def points(row: Any, metric: str) -> str:
    """Return the score of a row of ``run.videos``, out of 100, with its marks."""
    return f"{number(100 * getattr(row, f'{metric}_score'))} ({standing(row, metric)})"


def score(row: Any, metric: str) -> str:
    """Return ``points`` after the metric's title."""
    return f"{TITLES[metric]} score {points(row, metric)}"


def _script(*names: str) -> str:
    """Return the player's files and ``names`` as one script. Each may use those before it."""
    files = [(_WEB / f"{name}.js").read_text("utf-8") for name in ("maps", "panels", "player", *names)]
    return "\n".join([f"const TOOLBAR = {json.dumps(TOOLBAR)};", *files])


def _packed(value: object, assets: dict[bytes, int]) -> str:
    """Return ``value`` as JSON, with its bytes moved to ``assets``. Scenes share pictures, and each is kept once."""

    def encode(part: object) -> object:
        if isinstance(part, bytes):
            return {"asset": assets.setdefault(part, len(assets))}
        return PlotlyJSONEncoder().default(part)

    return PlotlyJSONEncoder(default=encode).encode(value)


class View(ABC):
    """Something interactive to display in a notebook. The methods are private because users hold these objects."""

    #: The key of the first screen.
    _key: str

    @abstractmethod
    def _screen(self, key: str) -> Screen:
        """Return a screen."""

    @abstractmethod
    def _scene(self, key: str, stop: int) -> Scene:
        """Return the scene at one stop of a screen."""

    @abstractmethod
    def _rooms(self) -> dict[str, float]:
        """Return the keys of a report's screens, each with the bytes after which it takes no more scenes."""

    def _preview(self, key: str, stop: int) -> Scene | None:
        """Return what can be shown at once of a scene that is slow to work out."""
        return None

    def _submit(self, fields: dict[str, str]) -> None:  # noqa: B027
        """Take the fields of a form. The browser then asks for its screen anew."""

    @cached_property
    def _player(self) -> Player:
        return Player(self)

    def _ipython_display_(self) -> None:
        if is_reporting():
            display(self._stored())
        else:
            display(self._player, _NEEDS_KERNEL)

    def _stored(self) -> Html:
        """Return the view as markup that needs no kernel."""
        assets: dict[bytes, int] = {}
        answers = {}
        for key, room in self._rooms().items():
            screen = self._screen(key)
            full = room + sum(map(len, assets))
            scenes = {}
            for stop in screen["order"]:
                scenes[stop] = _packed(self._scene(key, stop), assets)
                if sum(map(len, assets)) > full:
                    break
            answers[key] = {"screen": _packed(screen, assets), "scenes": scenes}
        encoded = [base64.b64encode(asset).decode() for asset in assets]
        view = json.dumps({"first": self._key, "answers": answers, "assets": encoded})
        return _IN_REPORT.format(style=Html(_STYLE), view=view, script=Html(_script("stored")))


class Player(anywidget.AnyWidget):
    """A view's widget, which answers the requests of web/live.js.

    Screens and scenes travel as messages. A widget's state must stay small, because a reloaded page has four seconds
    to fetch that of every widget ever shown.
    """

    _esm = _script("live")
    _css = _STYLE
    #: The id of the widget's model, by which the browser reaches that model behind anywidget.
    identity = traitlets.Unicode().tag(sync=True)
    #: The key of the screen and the stop on show, so that a reloaded page finds them again.
    place: Any = traitlets.List().tag(sync=True)

    def __init__(self, view: View) -> None:
        identity = uuid.uuid4().hex
        super().__init__(model_id=identity, identity=identity, place=[view._key])
        self._answers: dict[str, Any] = {
            "screen": view._screen,
            "scene": view._scene,
            "preview": view._preview,
            "submit": view._submit,
            "plotly": lambda: get_plotlyjs().encode(),
            "ping": dict,
        }
        self.on_msg(self._reply)

    def _reply(self, _widget: object, request: dict[str, Any], _buffers: object) -> None:
        """Send a value or an error, whatever happens, since the browser waits for one."""
        reply = {"id": request["id"]}
        assets: dict[bytes, int] = {}
        try:
            value = self._answers[request["name"]](*request["arguments"])
            reply["value"] = _packed(value, assets)
        except (WaLabError, OSError) as error:
            reply["error"] = str(error)
        except BaseException as error:
            reply["error"] = f"The kernel met {error!r}."
            raise  # JupyterLab's log console gets the traceback
        finally:
            self.send(reply, list(assets))

    def __repr__(self) -> str:
        return "An interactive view: run this cell in JupyterLab, or make a page with wa-lab report."
