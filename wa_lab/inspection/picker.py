"""Choosing the video to inspect: the table of the worst, the second video, and where a moved one is."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup

from wa_lab.display import html
from wa_lab.display.html import tag
from wa_lab.display.words import TITLES, metric_marks, number, standing, with_unit
from wa_lab.inspection.order import keys_of, metrics_from
from wa_lab.inspection.text import maker
from wa_lab.metrics import METRICS
from wa_lab.names import Key
from wa_lab.ranking.audit.single import tripped
from wa_lab.table import key_of


class Pick(NamedTuple):
    """What an inspector shows. As text it is the key of a screen."""

    video: Key
    beside: Key | None
    metric: str

    @classmethod
    def parse(cls, text: str) -> Pick:
        video, beside, metric = json.loads(text)
        return cls(Key(*video), Key(*beside) if beside else None, metric)

    @property
    def videos(self) -> list[Key]:
        """The video, and the one beside it if there is one."""
        return [self.video, self.beside] if self.beside else [self.video]

    def text(self, **changes: Any) -> str:
        """Return the key of its screen, or of the screen that differs from it by ``changes``."""
        return json.dumps(self._replace(**changes))

    def alone(self, video: Key) -> str:
        """Return the key of the screen that shows only ``video``, under the same metric."""
        return self.text(video=video, beside=None)


def video_list(videos: pd.DataFrame, pick: Pick, search: str, colours: dict[str, str], most: int) -> Markup:
    """Return a table of the first ``most`` of ``videos`` whose names hold ``search``, under its controls."""
    shown = _matching(videos, search).head(most)
    table = html.table(
        _cells(shown, pick.metric),
        colours,
        model_columns=["Model"],
        marks=metric_marks(shown),
        opens=[pick.alone(key) for key in keys_of(shown)],
        chosen=pick.alone(pick.video),
        short=True,
    )
    orders = {pick.text(metric=name): TITLES[name] for name in METRICS}
    controls = html.bar(
        "Worst first by",
        html.choices(orders, pick.text()),
        tag("input", type="text", name="text", value=search, placeholder="Part of a model or case", data_enter=True),
        tag("button", "Filter", data_act="filter"),
        tag("span", f"{len(shown):,} of {len(videos):,} videos", cls="wa-small"),
        live=True,
    )
    return controls + table


def _matching(videos: pd.DataFrame, search: str) -> pd.DataFrame:
    if not search:
        return videos
    names = videos.model + " " + videos.case + " " + videos["sample"]
    return videos[names.str.contains(search, case=False, regex=False)]


def _cells(videos: pd.DataFrame, first_metric: str) -> pd.DataFrame:
    """Return the text of the table, under its headers."""
    cells = {"Model": videos.model, "Case": videos.case}
    if any(videos["sample"]):
        cells["Sample"] = videos["sample"]
    for metric in metrics_from(first_metric):
        cells[f"{TITLES[metric]} score"] = [number(100 * score) for score in videos[f"{metric}_score"]]
        cells[f"{TITLES[metric]} status"] = [standing(row, metric) for row in videos.itertuples()]
    cells[with_unit("magnitude")] = [number(value, ".2f") for value in videos.magnitude]
    flags = tripped(videos)
    cells["Flags"] = [", ".join(flags.columns[row]) for row in flags.to_numpy(bool)]
    return pd.DataFrame(cells)


def title(pick: Pick, rivals: list[Key], colours: dict[str, str]) -> Markup:
    """Return the video's name, and a menu of ``rivals`` to show beside it."""
    dot = html.model_name("", colours[pick.video.model])
    name = tag("h4", dot, maker(pick.video), " · ", pick.video.case)
    if not rivals:
        return html.bar(name)
    options = {pick.alone(pick.video): "no other video"}
    for rival in rivals:
        options[pick.text(beside=rival)] = maker(rival)
    return html.bar(name, "beside", html.menu(options, pick.text()))


def location(row: pd.Series, backends: list[str]) -> Markup:
    """Return the field for where the video of ``row`` is now. The first of ``backends`` is chosen."""
    key = key_of(row)
    whose = tag("input", type="hidden", name="video", value=json.dumps(key))
    options = [tag("option", name) for name in backends]
    field = tag(
        "input",
        type="text",
        name="path",
        value=row.path if pd.notna(row.path) else "",
        data_draft=f"location of {key}",
        data_enter=True,
        placeholder="The video's location",
    )
    button = tag("button", "Compute per-frame values", data_act="compute")
    backend = tag("select", *options, name="backend", aria_label="Backend")
    return html.bar(f"Location of {key}", whose, field, button, "with the backend", backend, live=True)
