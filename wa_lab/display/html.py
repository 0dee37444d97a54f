"""The building blocks of pages. Everything goes through ``Markup``, so users' text stays text.

A run shows itself with these, so this module imports neither plotly nor IPython.
"""

from __future__ import annotations

import base64
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup, escape

from wa_lab.display.words import MEANINGS, Mark, glossary, is_synthetic, meanings

#: The key in an output's metadata that says it is a warning, which a report places after the result it qualifies.
NOTE = "wa_lab_note"
#: The elements of ours that have no closing tag.
_VOID = ("img", "input")
#: The most rows that a result shows of one table.
_RESULT_ROWS = 60
#: A table of up to this many rows stands whole. A longer one scrolls, and says so.
_WHOLE_ROWS = 100


# Outputs


class Html:
    """A notebook output that brings our style sheet. Its ``repr`` is its text."""

    def __init__(self, *parts: str) -> None:
        self.markup = join(parts)

    def _repr_html_(self) -> str:
        return style() + _framed(self.markup)

    def __repr__(self) -> str:
        return self.markup.striptags()


def result_html(*parts: str | pd.DataFrame) -> str:
    """The ``_repr_html_`` of a result: a paragraph for each sentence, and the first rows of each table."""
    blocks = []
    for part in parts:
        if isinstance(part, str):
            blocks.append(tag("p", part))
            continue
        blocks.append(data_table(part.head(_RESULT_ROWS).reset_index(drop=True)))
        if len(part) > _RESULT_ROWS:
            blocks.append(small(f"These are the first {_RESULT_ROWS} of {len(part):,} rows."))
    return _framed(join(blocks))


def _framed(markup: Markup) -> str:
    """``markup`` in the element that our styles apply to. The second class keeps JupyterLab from typesetting $…$."""
    return f'<div class="wa mathjax_ignore">{markup}</div>'


@cache
def web_file(name: str) -> str:
    """The text of a script or a style sheet in web/."""
    return (Path(__file__).parent / "web" / name).read_text(encoding="utf-8")


def style() -> str:
    """Our style sheet, as an element."""
    return f"<style>{web_file('style.css')}</style>"


def data_url(kind: str, content: bytes) -> str:
    """A URL that holds ``content``, whose media type is ``kind``."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


# Elements


def join(parts: Iterable[str], between: str = "") -> Markup:
    """``parts`` as one piece of markup. Those that are plain text are escaped."""
    return escape(between).join(parts)


def tag(name: str, /, *children: object, cls: str | None = None, **attributes: object) -> Markup:
    """An element. Attributes that are None or False are left out, and ``data_x`` becomes ``data-x``."""
    opening = name
    for key, value in {"class": cls, **attributes}.items():
        if value is None or value is False:
            continue
        text = "" if value is True else escape(value)
        opening += f' {key.replace("_", "-")}="{text}"'
    content = "".join(escape(child) for child in children)
    closing = "" if name in _VOID else f"</{name}>"
    return Markup(f"<{opening}>{content}{closing}")


def lead(*children: object) -> Markup:
    """A paragraph that states a conclusion."""
    return tag("p", *children, cls="wa-lead")


def small(*children: object) -> Markup:
    """A paragraph of small print."""
    return tag("p", *children, cls="wa-small")


def note(text: object) -> Markup:
    """A box that holds a caveat."""
    return tag("div", text, cls="wa-note")


def for_author(*children: object) -> Markup:
    """What only the person who runs the notebook can use, such as a command. Reports leave it out."""
    return tag("aside", *children, cls="wa-author")


def badge(text: str, tone: str = "", title: str | None = None) -> Markup:
    """A word in a frame. ``tone`` is "good", "care" or none, and ``title`` shows on hovering."""
    return tag("span", text, cls=f"wa-badge {tone}", title=title)


def status_badges(status: str, provisional: bool = False) -> Markup:
    """A badge for each word of a mark."""
    badges = []
    for word in Mark(status, provisional).words:
        tone = "good" if word == "official" else "care"
        badges.append(badge(word, tone, MEANINGS.get(word)))
    return join(badges, " ")


def model_name(name: str, colour: str) -> Markup:
    """A model's name after a dot of its colour."""
    dot = tag("span", cls="wa-dot", style=f"background:{colour}")
    return tag("span", dot, name, cls="wa-name")


def tiles(*items: tuple[object, object, object]) -> Markup:
    """A row of headline figures, each given as a label, a value and a remark."""
    return tag("div", *(_tile(*item) for item in items), cls="wa-tiles")


def _tile(label: object, value: object, remark: object) -> Markup:
    above = tag("span", label, cls="wa-small")
    below = tag("span", remark, cls="wa-small")
    return tag("div", above, tag("b", value), below, cls="wa-tile")


def video(mp4: bytes, leads: bool) -> Markup:
    """A video element. In a card, the one that ``leads`` has the controls, and the others follow it."""
    source = data_url("video/mp4", mp4)
    return tag(
        "video", src=source, preload="auto", muted=True, loop=True, playsinline=True, controls=leads, autoplay=leads
    )


def absent(why: str) -> Markup:
    """What stands in the place of a picture or a video."""
    return tag("div", why, cls="wa-absent")


def captioned(caption: str, content: Markup, remark: str = "") -> Markup:
    """A picture or a video, with a caption above it and a remark below."""
    return tag("figure", tag("figcaption", caption), content, tag("div", remark, cls="wa-small"))


def synthetic_note(models: Iterable[str]) -> Markup:
    """The small print for a page that shows any of the demo's models, or else nothing."""
    if not is_synthetic(models):
        return Markup()
    return small("The demo's videos are synthetic, and its generators imaginary.")


def files_written(paths: Iterable[Path]) -> Markup:
    """A paragraph for the author that names the files at ``paths``."""
    names = [tag("code", path.name, title=path) for path in paths]
    return for_author(tag("p", "Written: ", join(names, ", "), "."))


# Controls of a view


def bar(*children: object, live: bool = False) -> Markup:
    """A row of controls. A ``live`` one needs the kernel, and is left out of reports."""
    return tag("div", *children, cls="wa-bar", data_live=live)


def choices(options: Mapping[str, str], chosen: str) -> Markup:
    """A button for each screen in ``options``, which gives the label of each key."""
    buttons = []
    for key, label in options.items():
        buttons.append(tag("button", label, data_open=key, cls="chosen" if key == chosen else None))
    return join(buttons)


def menu(options: Mapping[str, str], chosen: str) -> Markup:
    """A drop-down list of screens, for more ``options`` than ``choices`` has room for."""
    entries = [tag("option", label, value=key, selected=key == chosen) for key, label in options.items()]
    return tag("select", *entries, data_opens=True)


# Tables


def table(
    cells: pd.DataFrame,
    colours: Mapping[str, str] | None = None,
    *,
    model_columns: Collection[str] = (),
    marks: Mapping[str, Sequence[Mark]] | None = None,
    opens: Sequence[str] | None = None,
    chosen: str | None = None,
    short: bool = False,
) -> Markup:
    """A table of ready-made text.

    Args:
        cells: The text, under its headers.
        colours: The colour of each model.
        model_columns: The headers of the columns that name models. Each name gets a dot of its colour.
        marks: For each header of a column that shows marks, the mark of every row. They are explained on hovering,
            and under the table.
        opens: For each row, the key of the screen that a click on it opens.
        chosen: The key of the row to highlight.
        short: Whether the table is a short list to pick from, which scrolls and has nothing under it.
    """
    marks = {header: column for header, column in (marks or {}).items() if header in cells}
    columns = []
    for header, values in cells.items():
        if colours and header in model_columns:
            columns.append([_model_cell(value, colours) for value in values])
        elif header in marks:
            columns.append([_marked_cell(value, mark) for value, mark in zip(values, marks[str(header)], strict=True)])
        else:
            columns.append([tag("td", value) for value in values])

    rows = []
    for place, row in enumerate(zip(*columns, strict=True)):
        rows.append(_opening_row(row, opens[place], chosen) if opens else tag("tr", *row))
    headers = tag("tr", *(tag("th", header) for header in cells.columns))
    element = tag("table", tag("thead", headers), tag("tbody", *rows))
    if short:
        return tag("div", element, cls="wa-scroll short")
    is_long = len(rows) > _WHOLE_ROWS
    box = tag("div", element, cls="wa-scroll long" if is_long else "wa-scroll")
    remarks = [f"The table scrolls: it has {len(rows):,} rows."] if is_long else []
    remarks += glossary(*marks.values())
    return box + small(" ".join(remarks)) if remarks else box


def _model_cell(name: str, colours: Mapping[str, str]) -> Markup:
    return tag("td", model_name(name, colours[name]) if name in colours else name)


def _marked_cell(text: str, mark: Mark) -> Markup:
    meaning = "; ".join(meanings([mark]).values())
    return tag("td", text, title=meaning or None)


def _opening_row(cells: Sequence[Markup], key: str, chosen: str | None) -> Markup:
    return tag("tr", *cells, cls="chosen" if key == chosen else None, data_open=key, tabindex=0)


def data_table(frame: pd.DataFrame) -> Markup:
    """Any DataFrame as a table, with numbers to four digits. An index is kept unless it only numbers the rows.

    The values of the columns ``status``, ``*_status`` and ``provisional`` are explained as marks.
    """
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    headers = [_header(name) for name in frame.columns]
    values = frame.astype(object).set_axis(headers, axis=1)
    return table(values.map(_as_text), marks=_marks_by_column(values))


def _header(name: object) -> str:
    if isinstance(name, tuple):
        return " ".join(str(level) for level in name)
    return str(name)


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    if pd.api.types.is_float(value):
        has_more_than_four_digits = 9999 < abs(value) < 1e9
        return format(value, ".0f" if has_more_than_four_digits else ".4g")
    return str(value)


def _marks_by_column(values: pd.DataFrame) -> dict[str, list[Mark]]:
    marks = {}
    for name, column in values.items():
        header = str(name)
        if header == "status" or header.endswith("_status"):
            marks[header] = [Mark(str(value)) for value in column]
        elif header == "provisional":
            marks[header] = [Mark("", pd.api.types.is_bool(value) and bool(value)) for value in column]
    return marks
