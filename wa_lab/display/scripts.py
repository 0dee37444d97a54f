"""The JavaScript that draws views and figures, put together for JupyterLab or for a report."""

from __future__ import annotations

import gzip
import json
from functools import cache

from plotly.offline import get_plotlyjs

from wa_lab.display.html import data_url, web_file
from wa_lab.display.style import TOOLBAR

#: The files of web/ that every host needs. They share one scope, and each may use those before it.
_SHARED = ("basics.js", "colours.js", "scenes.js", "panels.js", "figures.js", "videos.js", "player.js")


def script(host: str) -> str:
    """The code that shows views. It ends with the file ``host``, which runs it in JupyterLab or in a report."""
    options = f"const PLOT_OPTIONS = {json.dumps(TOOLBAR)};"
    files = [web_file(name) for name in (*_SHARED, host)]
    return "\n".join([options, *files])


@cache
def packed_plotly() -> str:
    """plotly.js as a data URL of under half its size, for ``unpackPlotly`` in web/figures.js."""
    packed = gzip.compress(get_plotlyjs().encode(), compresslevel=6, mtime=0)
    return data_url("application/gzip", packed)
