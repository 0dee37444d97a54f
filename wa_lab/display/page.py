"""An executed notebook as one HTML page that needs no network: prose and outputs, with the code folded away."""

from __future__ import annotations

import json
import re
from typing import Any

from markupsafe import escape
from nbconvert.filters import markdown2html_mistune
from nbformat import NotebookNode

from wa_lab import __version__
from wa_lab.display.html import NOTE, Html, style, tag, web_file
from wa_lab.display.local_paths import without_folders
from wa_lab.display.player import PLOTLY_MIME, VIEW_MIME
from wa_lab.display.scripts import packed_plotly, script
from wa_lab.ownership import Purpose

#: The text by which a page is known as ours, so that it may be written over.
SIGNATURE = "<footer>Made with wa_lab"
PAGE = Purpose("a report", lambda file: SIGNATURE.encode() in file.read_bytes())
#: The content security policy, under which a page can load nothing from anywhere else.
_POLICY = "default-src data: blob: 'unsafe-inline' 'unsafe-eval'"
#: The tags of cells whose code a page leaves out, since it holds local paths.
_PARAMETER_TAGS = {"parameters", "injected-parameters"}
#: What ``html.for_author`` makes.
_FOR_AUTHOR = re.compile('<aside class="wa-author">.*?</aside>', re.DOTALL)
_WIDGET_MIME = "application/vnd.jupyter.widget-view+json"


def document(title: str, body: str, scripts: str = "") -> str:
    """A whole page around the HTML ``body``, with our styles and our footer."""
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,">{style()}<style>{web_file("report.css")}</style></head>
<body><main>{body}
{SIGNATURE} {__version__}. The metrics are those of the WorldAtlas benchmark, after WorldScore.</footer>
</main>{scripts}</body></html>
"""


def notebook_page(notebook: NotebookNode, name: str) -> str:
    """The page of an executed notebook. Its title is the notebook's first heading, or else ``name``."""
    body = _Body()
    for cell in notebook.cells:
        body.add_cell(cell)
    plotly = f'<script type="text/plain" id="plotly">{packed_plotly()}</script>'
    player = f"<script>{script('report.js')}</script>"
    return document(_first_heading(notebook) or name, body.finished(), f"{plotly}\n{player}")


def _first_heading(notebook: NotebookNode) -> str | None:
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            for line in cell.source.splitlines():
                if line.startswith("# "):
                    return line.removeprefix("# ")
    return None


class _Body:
    """The blocks of a page, in the order in which they read best.

    A warning comes before the result that it qualifies, so it is held back until after that result. The code of
    cells that show nothing is held back too, and folded with that of the next cell that shows something.
    """

    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._held_warnings: list[str] = []
        self._held_code: list[str] = []

    def add_cell(self, cell: NotebookNode) -> None:
        tags = set(cell.metadata.get("tags", []))
        if "notebook-only" in tags:
            return
        if cell.cell_type == "markdown":
            self._add_prose(cell.source)
        elif cell.cell_type == "code" and tags.isdisjoint(_PARAMETER_TAGS):
            self._held_code.append(_for_readers(cell.source))
        for output in cell.get("outputs", []):
            self._add_output(output)

    def finished(self) -> str:
        """The HTML of all that was added."""
        self._place_warnings()
        self._place_code()
        return "\n".join(self._blocks)

    def _add_prose(self, markdown: str) -> None:
        if markdown.startswith("#"):  # a warning stays in its section
            self._place_warnings()
        self._blocks.append(f'<div class="prose">{markdown2html_mistune(markdown)}</div>')

    def _add_output(self, output: NotebookNode) -> None:
        block = _output_html(output)
        is_warning = output.get("metadata", {}).get(NOTE)
        if is_warning:
            self._held_warnings.append(block)
        elif block:
            self._place_code()
            self._blocks.append(block)
            self._place_warnings()

    def _place_warnings(self) -> None:
        distinct = dict.fromkeys(self._held_warnings)
        self._blocks.extend(distinct)
        self._held_warnings.clear()

    def _place_code(self) -> None:
        code = "\n\n".join(self._held_code).strip()
        if code:
            self._blocks.append(tag("details", tag("summary", "code"), tag("pre", code), cls="code"))
        self._held_code.clear()


def _output_html(output: NotebookNode) -> str:
    """The richest form of a cell's output that a page can show. It is empty for one that a page leaves out."""
    if output.output_type == "stream":
        is_progress = output.name == "stderr"
        return "" if is_progress else _preformatted(_for_readers(output.text))
    data = output.get("data", {})
    data = {mime: value if mime.startswith("image/") else _for_readers(value) for mime, value in data.items()}
    if VIEW_MIME in data:
        return _embedded("view", data[VIEW_MIME])
    if PLOTLY_MIME in data:
        return _embedded("figure", data[PLOTLY_MIME])
    if _WIDGET_MIME in data:  # such as a progress bar
        return ""
    if "text/html" in data:
        return _without_style_sheet(data["text/html"])
    if "text/markdown" in data:
        return markdown2html_mistune(data["text/markdown"])
    for mime in ("image/png", "image/jpeg"):
        if mime in data:
            return f'<img src="data:{mime};base64,{escape(data[mime])}" alt="">'
    if "text/plain" in data:
        return _preformatted(data["text/plain"])
    return ""


def _for_readers(content: Any) -> Any:
    """Text, HTML or parsed JSON without what is the author's own: local paths, and ``html.for_author``."""
    if isinstance(content, dict):
        return {key: value if key == "bdata" else _for_readers(value) for key, value in content.items()}  # base64
    if isinstance(content, list):
        return [_for_readers(value) for value in content]
    if isinstance(content, str):
        return without_folders(_FOR_AUTHOR.sub("", content))
    return content


def _embedded(kind: str, content: Any) -> str:
    """An element that holds a view or a figure, for web/report.js to draw."""
    text = json.dumps(content, separators=(",", ":"))
    text = text.replace("<", "\\u003c")  # so that no user's text can end the element
    return f'<script type="application/json" data-show="{kind}">{text}</script>'


def _without_style_sheet(markup: str) -> str:
    """An HTML output without our style sheet, which the page holds once."""
    if markup == Html()._repr_html_():  # as from notebook.setup, or after a note for the author
        return ""
    return f'<div class="wa">{markup.replace(style(), "")}</div>'


def _preformatted(text: str) -> str:
    return f'<div class="wa"><pre>{escape(text)}</pre></div>'
