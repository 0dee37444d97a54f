"""A page goes to other people, so a path in it is cut down to the name of its file or folder."""

from __future__ import annotations

import html
import os
import re

#: The root of an absolute path, where a word may begin. That leaves out "and/or", URLs, closing tags and base64.
_ROOT = re.compile(r"""(?:(?<![^\s"'>(\[`])|(?<=&#34;)|(?<=&#39;))(?:~?/|[A-Z]:\\)(?=[^\s/])""")
#: A folder's name and the slash after it, in text or in HTML.
_FOLDER = re.compile(r"""[^\s/\\<>"]+[/\\]""")
_FOLDER_WITH_SPACES = re.compile(r"""[^\n/\\<>"]{1,255}[/\\]""")


def without_folders(text: str) -> str:
    """Text or HTML with only the last name left of each absolute path in it."""
    kept = []
    position = 0
    while root := _ROOT.search(text, position):
        name = _start_of_last_name(text, root)
        has_folders = name > root.end()
        kept.append(text[position : root.start() if has_folders else name])
        position = name
    return "".join(kept) + text[position:]


def _start_of_last_name(text: str, root: re.Match[str]) -> int:
    """Where the folders end of the path at ``root``. A space ends a path, except in a folder that exists."""
    position = root.end()
    while True:
        folder = _FOLDER.match(text, position) or _existing_folder(text, root.start(), position)
        if not folder:
            return position
        position = folder.end()


def _existing_folder(text: str, start: int, position: int) -> re.Match[str] | None:
    folder = _FOLDER_WITH_SPACES.match(text, position)
    if folder is None:
        return None
    path = html.unescape(text[start : folder.end()])
    return folder if os.path.isdir(os.path.expanduser(path)) else None
