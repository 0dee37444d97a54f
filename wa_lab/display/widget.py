"""A view's live form: the widget through which web/live.js asks the kernel."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from typing import Any

import anywidget
import traitlets

from wa_lab.display.html import web_file
from wa_lab.display.scripts import packed_plotly, script
from wa_lab.errors import WaLabError

Message = dict[str, Any]


class PlayerWidget(anywidget.AnyWidget):
    """Its state stays small, because a reloaded page has four seconds to fetch that of every widget ever shown."""

    _esm = script("live.js")
    _css = web_file("style.css")
    identity = traitlets.Unicode().tag(sync=True)

    def __init__(self, screen: Message, answer: Callable[[Message], Message | None]) -> None:
        self._answer, self._untouched = answer, True
        self._opening = {"opening": screen}  # sent once, so that the view shows while later cells keep the kernel busy
        identity = uuid.uuid4().hex
        super().__init__(model_id=identity, identity=identity)
        self._opening = {}
        self.on_msg(self._reply)

    def get_state(self, *args: Any, **options: Any) -> Message:
        return super().get_state(*args, **options) | self._opening

    def show(self, screen: Message) -> None:
        self._untouched = False
        self.send({"screen": screen})

    def _reply(self, _widget: object, request: Message, _buffers: object) -> None:
        """Every request gets a reply, whatever happens, since the browser waits for it."""
        reply = {"id": request["id"]}
        try:
            if "plotly" in request:
                self.send(reply | {"value": packed_plotly()})
            else:
                up_to_date, self._untouched = request.get("opened") and self._untouched, False
                self.send(reply | {"value": None if up_to_date else self._answer(request)})
        except (WaLabError, OSError) as error:
            self.send(reply | {"error": str(error)})
        except KeyboardInterrupt:
            self.send(reply | {"error": "The kernel was interrupted."})
        except Exception as error:
            self.send(reply | {"error": f"The kernel met an unexpected {type(error).__name__}: {error}"})
            raise  # JupyterLab's log console gets the traceback

    def __repr__(self) -> str:
        return "An interactive view: run this cell in JupyterLab, or make a page with wa-lab report."
