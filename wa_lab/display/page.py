"""An executed notebook as one HTML page that needs no network: prose and outputs, with the code folded away."""

import json
import re
from pathlib import Path

import jinja2
from markupsafe import Markup
from nbconvert.filters import markdown2html_mistune
from nbformat import NotebookNode
from plotly.offline import get_plotlyjs

from wa_lab import __version__
from wa_lab.ownership import Purpose
from wa_lab.plot.style import THEME_CSS, TOOLBAR

PAGE = Purpose("a report", lambda file: b"<footer>Made with wa_lab" in file.read_bytes())
_TEMPLATE = Path(__file__).parent / "web" / "report.html"
#: The code of these cells is left out, since it holds local paths.
_PARAMETER_TAGS = {"parameters", "injected-parameters"}
_WIDGET = "application/vnd.jupyter.widget-view+json"
_FIGURE = "application/vnd.plotly.v1+json"
_CODE = Markup('<details class="code"><summary>code</summary><pre>{}</pre></details>')
_TEXT = Markup("<pre>{}</pre>")


def page(title: str, body: str, *, plotly: bool = False) -> str:
    """A whole page around the markup ``body``, with ``plotly`` inlined for any figures."""
    template = jinja2.Template(_TEMPLATE.read_text(encoding="utf-8"), autoescape=True)
    library = get_plotlyjs() if plotly else ""
    return template.render(
        title=title, body=body, library=library, toolbar=TOOLBAR, theme=THEME_CSS, version=__version__
    )


def notebook_page(notebook: NotebookNode, name: str) -> str:
    """The page of an executed notebook. Its title is the notebook's first heading, or else ``name``."""
    blocks = []
    headings = []
    code = []  # that of cells which show nothing is folded with the next cell's
    for cell in notebook.cells:
        tags = set(cell.metadata.get("tags", []))
        if "notebook-only" in tags:
            continue
        if cell.cell_type == "markdown":
            headings += re.findall("^# (.*)", cell.source, re.MULTILINE)
            blocks.append(markdown2html_mistune(cell.source))
        elif cell.cell_type == "code":
            if tags.isdisjoint(_PARAMETER_TAGS):
                code.append(cell.source)
            if outputs := "".join(map(_output, cell.outputs)):
                blocks += [_CODE.format("\n\n".join(code)), outputs]
                code = []
    return page(headings[0] if headings else name, "\n".join(blocks), plotly=True)


def _output(output: NotebookNode) -> str:
    """The richest form of an output that a page can show. Widgets and standard error are left out."""
    if output.get("name") == "stdout":
        return _TEXT.format(output.text)
    data = output.get("data", {})
    if not data or _WIDGET in data:
        return ""
    if _FIGURE in data:
        return Markup('<div class="figure" data-figure="{}"></div>').format(json.dumps(data[_FIGURE]))
    for kind in ("text/html", "image/svg+xml"):
        if kind in data:
            return f'<div class="output">{data[kind]}</div>'
    if "text/markdown" in data:
        return markdown2html_mistune(data["text/markdown"])
    for kind in ("image/png", "image/jpeg"):
        if kind in data:
            return Markup('<img src="data:{};base64,{}" alt="">').format(kind, data[kind])
    return _TEXT.format(data.get("text/plain", ""))
