"""Choosing the video to inspect: the table of the worst, the second video, and where a moved one is."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup

from wa_lab.display import html
from wa_lab.display.html import tag
from wa_lab.display.words import metric_marks, number, standing, with_unit
from wa_lab.inspection.figures import maker
from wa_lab.metrics import METRICS
from wa_lab.names import KEY, Key
from wa_lab.ranking.audit.single import tripped
from wa_lab.runs.run import Run
from wa_lab.table import key_of

_WHERE = "The video's location"


class Pick(NamedTuple):
    """What an inspector shows. As text it is the key of a screen."""

    video: Key
    beside: Key | None
    metric: str

    @classmethod
    def parse(cls, text: str) -> Pick:
        video, beside, metric = json.loads(text)
        return cls(Key(*video), beside and Key(*beside), metric)

    def text(self, **changes: Any) -> str:
        return json.dumps(self._replace(**changes))


def worst_first(run: Run, metric: str) -> pd.DataFrame:
    """Equal scores go by the metric's first raw value, then by the other scores, and then stay in natural order."""
    raw, others = METRICS[metric].components[0], [f"{name}_score" for name in METRICS if name != metric]
    ascending = [True, run.bounds.range_of(raw).higher_is_better, *[True] * len(others)]
    return run.videos.sort_values([f"{metric}_score", raw, *others], ascending=ascending)


def keys_of(videos: pd.DataFrame) -> list[Key]:
    return list(map(Key._make, videos[KEY].itertuples(index=False)))


def picker(videos: pd.DataFrame, pick: Pick, search: str, colours: dict[str, str], most: int) -> Markup:
    """The first ``most`` of ``videos`` whose names hold ``search``."""
    total = len(videos)
    if search:
        names = videos.model + " " + videos.case + " " + videos["sample"]
        videos = videos[names.str.contains(search, case=False, regex=False)]
    shown = videos.head(most)
    cells = {"Model": shown.model, "Case": shown.case} | ({"Sample": shown["sample"]} if any(shown["sample"]) else {})
    for name in sorted(METRICS, key=lambda name: name != pick.metric):
        cells[f"{METRICS[name].title} score"] = (100 * shown[f"{name}_score"]).map(number)
        cells[f"{METRICS[name].title} status"] = [standing(row, name) for row in shown.itertuples()]
    cells[with_unit("magnitude")] = [number(value, ".2f") for value in shown.magnitude]
    flags = tripped(shown)
    cells["Flags"] = [", ".join(flags.columns[row]) for row in flags.to_numpy(bool)]
    controls = html.bar(
        "Worst first by",
        html.choices({pick.text(metric=name): metric.title for name, metric in METRICS.items()}, pick.text()),
        tag("input", type="text", name="text", value=search, placeholder="Part of a model or case", data_enter=True),
        tag("button", "Filter", data_act="filter"),
        tag("span", f"{len(shown):,} of {total:,} videos", cls="wa-small"),
        live=True,
    )
    opens = [pick.text(video=key, beside=None) for key in keys_of(shown)]
    return controls + html.table(
        pd.DataFrame(cells),
        colours,
        model_columns=["Model"],
        marks=metric_marks(shown),
        opens=opens,
        chosen=pick.text(beside=None),
        short=True,
    )


def title(pick: Pick, rivals: list[Key], colours: dict[str, str]) -> Markup:
    """The video's name, and a menu of ``rivals`` to show beside it."""
    name = tag("h4", html.model_name("", colours[pick.video.model]), maker(pick.video), " · ", pick.video.case)
    options = {pick.text(beside=None): "no other video"} | {pick.text(beside=key): maker(key) for key in rivals}
    return html.bar(name, *(("beside", html.menu(options, pick.text())) if rivals else ()))


def location(video: pd.Series, backends: list[str]) -> Markup:
    """The field for where a video is now. The first of ``backends`` is chosen."""
    path, draft = video.path if pd.notna(video.path) else "", f"location of {key_of(video)}"
    return html.bar(
        "backend",
        tag("select", *(tag("option", name) for name in backends), name="backend"),
        tag("input", type="text", name="path", value=path, data_draft=draft, data_enter=True, placeholder=_WHERE),
        tag("button", "Compute per-frame values", data_act="compute"),
        live=True,
    )
