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
    """The widget of one view. It opens on ``screen``, and passes the browser's requests to ``answer``.

    Screens travel as messages, and not as its state. That must stay small, because a reloaded page has four seconds
    to fetch the state of every widget ever shown.
    """

    _esm = script("live.js")
    _css = web_file("style.css")
    #: The id of the widget's model, by which the browser reaches that model behind anywidget.
    identity = traitlets.Unicode().tag(sync=True)

    def __init__(self, screen: Message, answer: Callable[[Message], Message | None]) -> None:
        self._answer = answer
        self._opening_is_current = True
        identity = uuid.uuid4().hex
        # The first screen goes out with the first state only, so that it shows while later cells keep the kernel busy.
        self._opening = {"opening": screen}
        super().__init__(model_id=identity, identity=identity)
        self._opening = {}
        self.on_msg(self._reply)

    def get_state(self, *args: Any, **options: Any) -> Message:
        return super().get_state(*args, **options) | self._opening

    def show(self, screen: Message) -> None:
        """Send ``screen`` to the browser, in place of the one on show."""
        self._opening_is_current = False
        self.send({"screen": screen})

    def _reply(self, _widget: object, request: Message, _buffers: object) -> None:
        """Send a value or an error for ``request``, whatever happens, since the browser waits for one."""
        reply = {"id": request["id"]}
        try:
            self.send(reply | {"value": self._value_for(request)})
        except (WaLabError, OSError) as error:
            self.send(reply | {"error": str(error)})
        except KeyboardInterrupt:
            self.send(reply | {"error": "The kernel was interrupted."})
        except Exception as error:
            self.send(reply | {"error": f"The kernel met an unexpected {type(error).__name__}: {error}"})
            raise  # JupyterLab's log console gets the traceback

    def _value_for(self, request: Message) -> Message | str | None:
        if "plotly" in request:
            return packed_plotly()
        browser_is_up_to_date = request.get("opened") and self._opening_is_current
        self._opening_is_current = False
        return None if browser_is_up_to_date else self._answer(request)

    def __repr__(self) -> str:
        return "An interactive view: run this cell in JupyterLab, or make a page with wa-lab report."
