"""Which videos and frames are worst, and which video stands beside another."""

from __future__ import annotations

from collections.abc import Mapping


from wa_lab.names import pick


def name_of(given: str, titles: Mapping[str, str], what: str) -> str:
    """Return the name that is ``given`` as itself, or as its title on a button or an axis. An error says ``what``."""
    names = {title: name for name, title in titles.items()}
    return pick(names.get(str(given), given), titles, what)
