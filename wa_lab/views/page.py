"""An executed notebook as one HTML page that needs no network: prose and outputs, without the code."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from markupsafe import escape
from nbconvert.filters import markdown2html_mistune
from plotly.offline import get_plotlyjs

from wa_lab import __version__
from wa_lab.views.html import NOTE, style, web_file
from wa_lab.views.player import PLOTLY_MIME, VIEW_MIME

# The page may load nothing from anywhere else.
_POLICY = "default-src data: blob: 'unsafe-inline' 'unsafe-eval'"
_START = """
for (const data of document.querySelectorAll("script[data-show]")) {
  const target = data.parentNode.insertBefore(document.createElement("div"), data);
  (data.dataset.show === "view" ? mountStatic : plot)(target, JSON.parse(data.textContent));
}"""


def document(title: str, body: str, script: str = "") -> str:
    return (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>\n'
        '<meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f'<link rel="icon" href="data:,">{style()}<style>{web_file("report.css")}</style></head>\n'
        f"<body><main>{body}\n<footer>Made with wa_lab {__version__}. The metrics are those of the WorldAtlas "
        f"benchmark, after WorldScore.</footer></main>{script}</body></html>\n"
    )


def notebook_page(notebook: Any, name: str) -> str:
    headings = (
        line[2:]
        for cell in notebook.cells
        if cell.cell_type == "markdown"
        for line in cell.source.splitlines()
        if line.startswith("# ")
    )
    ours = "\n".join([web_file("panels.js"), web_file("player.js"), _START])
    scripts = f"<script>{get_plotlyjs()}</script>\n<script>{ours}</script>"
    return document(next(headings, name), "\n".join(_blocks(notebook)), scripts)


def _blocks(notebook: Any) -> Iterator[str]:
    notes: list[str] = []  # warnings come before the result that they qualify, but read better after it
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and "notebook-only" not in cell.metadata.get("tags", []):
            yield f'<div class="prose">{markdown2html_mistune(cell.source)}</div>'
        for output in cell.get("outputs", []):
            if output.get("metadata", {}).get(NOTE):
                notes.append(_output(output))
            elif block := _output(output):
                yield from (block, *dict.fromkeys(notes))
                notes = []
    yield from notes


def _output(output: Any) -> str:
    if output.output_type == "stream":  # standard error carries progress
        return _preformatted(output.text) if output.name == "stdout" else ""
    data = output.get("data", {})
    for mime, kind in ((VIEW_MIME, "view"), (PLOTLY_MIME, "figure")):
        if mime in data:
            content = data[mime]
            if kind == "figure":
                content = content | {"layout": {"height": 450} | content.get("layout", {})}
            text = json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")  # no text can end the script
            return f'<script type="application/json" data-show="{kind}">{text}</script>'
    if "application/vnd.jupyter.widget-view+json" in data:  # a progress bar
        return ""
    if "text/html" in data:
        return data["text/html"].replace(style(), "")
    if "text/markdown" in data:
        return markdown2html_mistune(data["text/markdown"])
    for mime in ("image/png", "image/jpeg"):
        if mime in data:
            return f'<img src="data:{mime};base64,{escape(data[mime])}" alt="">'
    return _preformatted(data["text/plain"]) if "text/plain" in data else ""


def _preformatted(text: str) -> str:
    return f'<div class="wa"><pre>{escape(text)}</pre></div>'
