"""Building blocks of the pages. Everything goes through ``Markup``, so users' text stays text."""

from __future__ import annotations

import base64
import gzip
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs

from wa_lab.display.style import TOOLBAR
from wa_lab.display.words import MEANINGS, glossary

#: Marks an output as a warning, which a report places after the result that it qualifies.
NOTE = "wa_lab_note"
#: For every figure, in views and outside them.
PLOT_OPTIONS = TOOLBAR | {"responsive": True, "showSendToCloud": False}


@cache
def web_file(name: str) -> str:
    return (Path(__file__).parent / "web" / name).read_text(encoding="utf-8")


def style() -> str:
    return f"<style>{web_file('style.css')}</style>"


def script(host: str) -> str:
    """The code that shows views, ending with the file that runs it in JupyterLab or in a report."""
    files = map(web_file, ("panels.js", "figures.js", "player.js", host))
    return "\n".join([f"const PLOT_OPTIONS = {json.dumps(PLOT_OPTIONS)};", *files])


@cache
def packed_plotly() -> str:
    """plotly.js at under half its size, for ``unpackPlotly`` in web/figures.js."""
    return data_url("application/gzip", gzip.compress(get_plotlyjs().encode(), 6, mtime=0))


class Html:
    """A notebook output."""

    def __init__(self, *parts: str) -> None:
        self.markup = join(parts)

    def _repr_html_(self) -> str:
        return f'{style()}<div class="wa mathjax_ignore">{self.markup}</div>'  # or JupyterLab typesets $…$

    def __repr__(self) -> str:
        return self.markup.striptags()


def join(parts: Iterable[str], between: str = "") -> Markup:
    return escape(between).join(parts)


def tag(name: str, /, *children: object, cls: str | None = None, **attributes: object) -> Markup:
    """An element. Attributes that are None or False are left out, and ``data_x`` becomes ``data-x``."""
    given = {"class": cls, **attributes}
    listed = join(
        Markup(' {}="{}"').format(key.replace("_", "-"), "" if value is True else value)
        for key, value in given.items()
        if value is not None and value is not False
    )
    closing = Markup("" if name in ("img", "input") else f"</{name}>")
    return Markup("<{}{}>{}{}").format(name, listed, join(map(escape, children)), closing)


def lead(*children: object) -> Markup:
    return tag("p", *children, cls="wa-lead")


def small(*children: object) -> Markup:
    return tag("p", *children, cls="wa-small")


def note(text: object) -> Markup:
    return tag("div", text, cls="wa-note")


def bar(*children: object, live: bool = False) -> Markup:
    """A row of controls. A ``live`` one needs the kernel, and is left out of reports."""
    return tag("div", *children, cls="wa-bar", data_live=live)


def badge(text: str, tone: str = "", title: str | None = None) -> Markup:
    return tag("span", text, cls=f"wa-badge {tone}", title=title)


def status_badges(status: str, provisional: bool = False) -> Markup:
    words = [status, "provisional"] if provisional else [status]
    return Markup(" ").join(badge(word, "good" if word == "official" else "care", MEANINGS.get(word)) for word in words)


def model_name(name: str, colour: str) -> Markup:
    return tag("span", tag("span", cls="wa-dot", style=f"background:{colour}"), name, cls="wa-name")


def tiles(*items: tuple[object, object, object]) -> Markup:
    """Headline figures, each a label, a value and a remark."""
    each = (
        tag(
            "div",
            tag("span", label, cls="wa-small"),
            tag("b", value),
            tag("span", remark, cls="wa-small"),
            cls="wa-tile",
        )
        for label, value, remark in items
    )
    return tag("div", *each, cls="wa-tiles")


def table(
    cells: pd.DataFrame,
    colours: Mapping[str, str] | None = None,
    *,
    opens: Sequence[str] | None = None,
    chosen: str | None = None,
    short: bool = False,
) -> Markup:
    """A table of ready-made text. Clicking row i opens the screen ``opens[i]``."""

    def cell(column: str, value: Any) -> Markup:
        if colours and column in ("Model", "Higher", "Lower") and value in colours:
            return tag("td", model_name(value, colours[value]))
        meaning = "; ".join(text for mark, text in MEANINGS.items() if mark in value) if "tatus" in column else None
        return tag("td", value, title=meaning or None)

    rows = []
    for i, row in enumerate(cells.itertuples(index=False)):
        key = opens[i] if opens else None
        mark = "chosen" if key is not None and key == chosen else None
        rows.append(tag("tr", *map(cell, cells.columns, row), cls=mark, data_open=key, tabindex=key and 0))
    head = tag("thead", tag("tr", *(tag("th", column) for column in cells.columns)))
    box = tag("div", tag("table", head, tag("tbody", *rows)), cls="wa-scroll short" if short else "wa-scroll")
    return box + (small(" ".join(glossary(cells))) if glossary(cells) and not short else "")


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Any table as ready-made text."""

    def text(value: Any) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return "–"
        if pd.api.types.is_float(value):
            return format(value, ".0f" if 9999 < abs(value) < 1e9 else ".4g")
        return value if isinstance(value, str) else str(value)

    named = any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index)
    cells = (frame.reset_index(allow_duplicates=True) if named else frame).astype(object).map(text)
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in cells.columns]
    return cells.set_axis(names, axis=1)


def choices(options: Mapping[str, str], chosen: str) -> Markup:
    """A button for each screen, given as key and label."""
    return join(
        tag("button", label, data_open=key, cls="chosen" if key == chosen else None) for key, label in options.items()
    )


def menu(options: Mapping[str, str], chosen: str) -> Markup:
    """Like ``choices``, for long lists."""
    return tag(
        "select",
        *(tag("option", label, value=key, selected=key == chosen) for key, label in options.items()),
        data_opens=True,
    )


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def synthetic_note(models: Iterable[str]) -> Markup:
    demo = any(model.startswith("synthetic-") for model in models)
    return small("The demo's videos are synthetic, and its generators imaginary.") if demo else Markup()


def files_written(paths: Iterable[Path]) -> Markup:
    return tag("p", "Written: ", Markup(", ").join(tag("code", path.name, title=path) for path in paths), ".")
