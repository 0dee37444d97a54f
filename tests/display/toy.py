"""A view that uses all that the player offers, and costs nothing to compute."""

import os
import time
from pathlib import Path

import plotly.graph_objects as go

from wa_lab import WaLabError
from wa_lab.display import html
from wa_lab.display.html import tag
from wa_lab.display.player import Scene, Screen, View


class Toy(View):
    """What the browser asks of it goes to ``log`` and ``previews``. Scene 3 waits until the file ``go`` exists.

    Saving waits for as long as the file ``slow`` exists.
    """

    _key = "first"

    def __init__(self, folder):
        self._folder = Path(folder)
        self._shown = None
        self._saved = []

    def _log(self, line, name="log"):
        with (self._folder / name).open("a") as log:
            print(line, file=log)

    def _screen(self, key, static):
        cards = [
            html.bar(
                tag("input", type="text", name="note", data_draft=name, aria_label=name),
                tag("button", f"Save {name}", data_act="save"),
            )
            for name in "ab"
        ]
        header = [
            tag("p", f"The {key} screen. Saved: {self._saved}"),
            html.bar(html.choices({"first": "First", "second": "Second", "broken": "Broken"}, key)),
            tag("div", style="height: 1200px") if key == "second" else "",
            html.bar(*(tag("button", name, data_act=name) for name in ("refuse", "divide", "die"))),
        ]
        if key == "broken":
            raise KeyError("no such screen")
        figure = go.Figure(go.Scatter(y=[1, 3, 2], mode="markers"), {"height": 200})
        return Screen(html.join(header + cards), figure, "Stop", {i: str(i) for i in range(6)}, ranked=[0, 3])

    def _preview(self, key, index):
        self._log(f"{key} {index}", "previews")
        return Scene(f"Preview {index}")

    def _scene(self, key, index, static):
        self._log(f"scene {key} {index}")
        while index == 3 and not static and not (self._folder / "go").exists():
            time.sleep(0.05)
        if index == 5 and not static:
            raise RuntimeError("<b>out of memory</b>")
        return Scene(f"Scene {index}", ahead=[1, "second"] if index == 0 else [])

    def _moved(self, key, index):
        self._shown = index

    def _act(self, name, fields):
        if name == "refuse":
            raise WaLabError("That cannot be done.")
        if name == "die":
            os._exit(1)
        if name == "divide":
            raise ZeroDivisionError
        while (self._folder / "slow").exists():
            time.sleep(0.05)
        self._saved.append(f"{fields['note']} at {self._shown}")
