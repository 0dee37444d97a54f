"""The bounds file in a report that wa_lab wrote under other bounds than the benchmark's.

With it, the report reads back with the scores that it shows.
"""

import shlex
from collections.abc import Sequence
from pathlib import Path

from wa_lab.bounds import Bounds
from wa_lab.errors import warn

#: The one file in a report that is not the benchmark's.
BOUNDS_FILE = "wa_lab_bounds.json"


def read(report: Path) -> Bounds:
    """The bounds in a report's file, or else the benchmark's."""
    file = report / BOUNDS_FILE
    return Bounds.read(file if file.is_file() else None)


def write(report: Path, bounds: Bounds) -> None:
    """Give the draft of a report its bounds. Under the benchmark's, it needs no file."""
    file = report / BOUNDS_FILE
    file.unlink(missing_ok=True)
    if bounds != Bounds.read():
        file.write_bytes(bounds.as_text().encode())


def agreed(sources: Sequence[object]) -> Bounds:
    """The bounds for sources of rows where the user names none: those that all hold, or else the benchmark's."""
    holders = [path for path in sources if isinstance(path, Path) and (path / BOUNDS_FILE).is_file()]
    if holders:
        held = read(holders[0])
        if len(holders) == len(sources) and all(read(report) == held for report in holders):
            return held
        file = str(holders[0] / BOUNDS_FILE)
        warn(
            f"{holders[0]} holds scores under bounds that not all sources share, so the benchmark's are used. "
            f"For the scores that it holds, pass --bounds {shlex.quote(file)} or bounds={file!r}."
        )
    return Bounds.read()
