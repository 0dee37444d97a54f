"""What a search did not take, counted by kind."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from wa_lab.scoring.discover.candidate import Candidate
from wa_lab.scoring.discover.suggest import pattern_for

#: Kinds that a pattern would take.
_WANT_A_PATTERN = ("outside_layout", "outside_pattern", "loose_pictures", "sound_copy", "same_name")


@dataclass(frozen=True)
class LeftOut:
    """All that was left out for one reason. ``text.py`` lists the kinds, each with its reason."""

    kind: str
    count: int
    example: Path
    pattern: str | None = None  # one that takes the example, where any would
    cause: str | None = None  # the system's, for a folder that cannot be read
    kept: Path | None = None  # the video that has the name which the example would get


class Leftovers:
    """Collects what is left out during a search."""

    def __init__(self) -> None:
        #: For each folder that was searched, whether a pattern for it should name the model.
        self.with_model: dict[Path, bool] = {}
        self._candidates: dict[str, list[Candidate]] = defaultdict(list)
        self._kept: dict[Candidate, Path] = {}
        self._folders: dict[tuple[str, str | None], list[Path]] = defaultdict(list)

    def add(self, kind: str, candidate: Candidate, in_favour_of: Candidate | None = None) -> None:
        self._candidates[kind].append(candidate)
        if in_favour_of:
            self._kept[candidate] = in_favour_of.path

    def add_folder(self, kind: str, folder: Path, cause: str | None = None) -> None:
        self._folders[kind, cause].append(folder)

    def records(self, taken: Iterable[Path]) -> list[LeftOut]:
        """A record for each kind, videos first. What one given path left out and another has ``taken`` is not in it."""
        records = []
        if self._candidates:
            records += self._video_records({path.parts for path in taken})
        for (kind, cause), folders in self._folders.items():
            records.append(LeftOut(kind, len(folders), folders[0], cause=cause))
        return records

    def _video_records(self, taken: set[tuple[str, ...]]) -> list[LeftOut]:
        records = []
        for kind, candidates in self._candidates.items():
            by_path = {candidate.path: candidate for candidate in candidates}
            left = [candidate for path, candidate in by_path.items() if path.parts not in taken]
            if not left:
                continue
            example = left[0]
            pattern = None
            if kind in _WANT_A_PATTERN:
                pattern = pattern_for(example, with_model=self.with_model.get(example.root, False))
            records.append(LeftOut(kind, len(left), example.path, pattern, kept=self._kept.get(example)))
        return records
