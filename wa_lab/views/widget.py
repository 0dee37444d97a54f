"""A view's live form: the widget that lets web/player.js ask the kernel."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import anywidget
import traitlets
from plotly.offline import get_plotlyjs

from wa_lab.errors import WaLabError
from wa_lab.views.html import note, web_file

if TYPE_CHECKING:
    from wa_lab.views.player import View


class PlayerWidget(anywidget.AnyWidget):
    # Given a `module`, plotly's bundle exports itself there.
    _esm = (
        f"const module = {{ exports: {{}} }};\n{get_plotlyjs()}\n;const Plotly = module.exports;\n"
        f"{web_file('panels.js')}\n{web_file('player.js')}\nexport default {{ render: mountLive }};\n"
    )
    _css = web_file("style.css")
    screen = traitlets.Dict().tag(sync=True)

    def __init__(self, view: View) -> None:
        super().__init__(screen=view._screen_json(view._key, False))
        self._view = view
        self.on_msg(self._answer)

    def refresh(self, notice: str = "") -> None:
        screen = self._view._screen_json(self._view._key, False)
        # The revision makes an unchanged screen arrive too, which ends the browser's wait.
        self.screen = screen | {"html": notice + screen["html"], "revision": self.screen.get("revision", 0) + 1}

    def _answer(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        view = self._view
        if "index" in message:
            self.send(message | {"scene": view._scene_json(message["key"], message["index"], False)})
            return
        key = view._key
        try:
            if "open" in message:
                view._key = message["open"]
            else:
                view._act(message["act"], message["fields"])
            self.refresh()
        except (WaLabError, OSError) as error:
            view._key = key
            self.refresh(str(note(str(error))))

    def __repr__(self) -> str:
        return "An interactive view: run this cell in JupyterLab, or make a page with wa-lab report."
