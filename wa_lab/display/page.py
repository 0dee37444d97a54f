"""An executed notebook as one HTML page that needs no network: prose and outputs, with the code folded away."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from markupsafe import escape
from nbconvert.filters import markdown2html_mistune

from wa_lab import __version__
from wa_lab.display.html import NOTE, Html, style, tag, web_file
from wa_lab.display.player import PLOTLY_MIME, VIEW_MIME
from wa_lab.display.scripts import packed_plotly, script

# The page may load nothing from anywhere else.
_POLICY = "default-src data: blob: 'unsafe-inline' 'unsafe-eval'"
#: By this a page is known as ours, and may be written over.
SIGNATURE = "<footer>Made with wa_lab"


def document(title: str, body: str, scripts: str = "") -> str:
    return (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>\n'
        '<meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f'<link rel="icon" href="data:,">{style()}<style>{web_file("report.css")}</style></head>\n'
        f"<body><main>{body}\n{SIGNATURE} {__version__}. The metrics are those of the WorldAtlas "
        f"benchmark, after WorldScore.</footer></main>{scripts}</body></html>\n"
    )


def notebook_page(notebook: Any, name: str) -> str:
    headings = (
        line[2:]
        for cell in notebook.cells
        if cell.cell_type == "markdown"
        for line in cell.source.splitlines()
        if line.startswith("# ")
    )
    scripts = (
        f'<script type="text/plain" id="plotly">{packed_plotly()}</script>\n<script>{script("report.js")}</script>'
    )
    return document(next(headings, name), "\n".join(_blocks(notebook)), scripts)


def _blocks(notebook: Any) -> Iterator[str]:
    notes: list[str] = []  # warnings come before the result that they qualify, but read better after it
    code: list[str] = []  # cells that show nothing are folded with the next one that does
    for cell in notebook.cells:
        tags = set(cell.metadata.get("tags", []))
        if "notebook-only" in tags:
            continue
        if cell.cell_type == "markdown":
            if cell.source.startswith("#"):  # a warning stays in its section
                yield from dict.fromkeys(notes)
                notes = []
            yield f'<div class="prose">{markdown2html_mistune(cell.source)}</div>'
        elif cell.cell_type == "code" and not tags & {"parameters", "injected-parameters"}:  # which hold local paths
            code.append(cell.source)
        for output in cell.get("outputs", []):
            if output.get("metadata", {}).get(NOTE):
                notes.append(_output(output))
            elif block := _output(output):
                yield from (_folded(code), block, *dict.fromkeys(notes))
                notes, code = [], []
    yield from (*dict.fromkeys(notes), _folded(code))


def _folded(code: list[str]) -> str:
    text = "\n\n".join(code).strip()
    return text and tag("details", tag("summary", "code"), tag("pre", text), cls="code")


def _output(output: Any) -> str:
    if output.output_type == "stream":  # standard error carries progress
        return _preformatted(output.text) if output.name == "stdout" else ""
    data = output.get("data", {})
    for mime, kind in ((VIEW_MIME, "view"), (PLOTLY_MIME, "figure")):
        if mime in data:
            text = json.dumps(data[mime], separators=(",", ":")).replace("<", "\\u003c")  # no text can end the script
            return f'<script type="application/json" data-show="{kind}">{text}</script>'
    if "application/vnd.jupyter.widget-view+json" in data:  # a progress bar
        return ""
    if "text/html" in data:
        empty = data["text/html"] == Html()._repr_html_()  # the style sheet that notebook.setup shows
        return "" if empty else f'<div class="wa">{data["text/html"].replace(style(), "")}</div>'
    if "text/markdown" in data:
        return markdown2html_mistune(data["text/markdown"])
    for mime in ("image/png", "image/jpeg"):
        if mime in data:
            return f'<img src="data:{mime};base64,{escape(data[mime])}" alt="">'
    return _preformatted(data["text/plain"]) if "text/plain" in data else ""


def _preformatted(text: str) -> str:
    return f'<div class="wa"><pre>{escape(text)}</pre></div>'
