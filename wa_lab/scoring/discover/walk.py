"""Visiting every folder under a root, through links too, and listing the candidates in them."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wa_lab.scoring.discover.candidate import Candidate, Parts
from wa_lab.scoring.discover.contents import Folder, candidates_in
from wa_lab.scoring.discover.left_out import Leftovers
from wa_lab.scoring.discover.pattern import Pattern

_MOST_VISITS = 100  # folders that all link to each other have more paths than could ever be walked


class _Visit(NamedTuple):
    """A folder that is yet to be read."""

    parts: Parts  # below the root
    trail: tuple[str, ...]  # the real path of each folder that led here, and lastly its own
    stems_beside: set[str]  # of the video files in the folder above


def walk(root: Path, pattern: Pattern | None, leftovers: Leftovers) -> Iterator[Candidate]:
    """The candidates under ``root``, depth first and by name. Folders that are not entered go to ``leftovers``."""
    link_visits: Counter[tuple[str, str]] = Counter()
    waiting = [_Visit((), (os.path.realpath(root),), set())]
    while waiting:
        visit = waiting.pop()
        here = visit.trail[-1]
        try:
            files, subfolders = _entries(here)
        except OSError as error:
            leftovers.add_folder("unreadable_folder", root.joinpath(*visit.parts), error.strerror)
            continue

        candidates = candidates_in(Folder(root, visit.parts, Path(here), files, visit.stems_beside), pattern)
        yield from candidates

        stems = {candidate.stem for candidate in candidates if candidate.is_file}
        for entry in reversed(subfolders):  # the last to be added is the first to be visited
            parts = (*visit.parts, entry.name)
            real_path = entry.path
            if entry.is_symlink():
                real_path = os.path.realpath(entry.path)
                if _leads_back(real_path, visit.trail):
                    continue
                link_visits[here, entry.name] += 1
                if link_visits[here, entry.name] > _MOST_VISITS:
                    leftovers.add_folder("endless_links", root.joinpath(*parts))
                    continue
            waiting.append(_Visit(parts, (*visit.trail, real_path), stems))


def _entries(folder: str) -> tuple[list[str], list[os.DirEntry[str]]]:
    """The names of a folder's files, and its subfolders. Both are sorted, and neither has what is hidden."""
    files = []
    subfolders = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name == "__MACOSX":
                continue
            if _is_folder(entry):
                subfolders.append(entry)
            else:
                files.append(entry.name)
    return sorted(files), sorted(subfolders, key=lambda entry: entry.name)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    if entry.is_symlink():
        return os.path.isdir(entry)  # entry.is_dir() raises for a link to itself
    return entry.is_dir()


def _leads_back(target: str, trail: tuple[str, ...]) -> bool:
    """Whether a link's target is, or holds, one of the folders that led to the link."""
    return any(Path(folder).is_relative_to(target) for folder in trail)
