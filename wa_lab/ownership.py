"""What a command may replace: only what wa_lab wrote for the same purpose, unchanged since, and never an input.

A table's header cannot tell ours from one that a user typed. So each file that is written for a user is listed, with
its purpose and its hash, in a hidden note in its folder.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wa_lab.errors import WaLabError
from wa_lab.files import file_hash, naming_errors, real_path, write_text

#: The note has a line for each write. Lines are only ever added, so commands that share a folder need no lock.
NOTE = ".wa-lab-written"

_KEPT = "It was left as it is."
_MAKE_ROOM = "Move or delete it and try again, or write elsewhere."
_MAY_BE_OLDER = (
    "Releases up to 1.1 kept no such record, so their files cannot be told from your own. If it is an old result, "
    "delete it and try again; the new file will be replaced from then on. Otherwise write elsewhere."
)


class _Obstacle(NamedTuple):
    """Why a file may not be written, and what to do about it."""

    finding: str
    advice: str


@dataclass(frozen=True)
class Purpose:
    """What a file is written for. It decides which files may be replaced, and writes them."""

    #: As messages name it: "a bounds file". Notes hold these words, so they stay the same in every release.
    name: str
    #: Says whether a file that no note lists, such as an earlier release's, shows by its content that it is ours.
    is_signed: Callable[[Path], bool] | None = None

    def owns(self, path: Path) -> bool:
        """Whether ``path`` is a file that was written for this purpose, and has not been changed since."""
        if not path.is_file():
            return False
        with naming_errors(path, "read"):
            if hashes := self._noted_hashes(path):
                return file_hash(path) in hashes
            return self.is_signed is not None and self.is_signed(path)

    def check(self, path: Path, inputs: Iterable[Path] = (), text: str = "") -> None:
        """Refuse a ``path`` at which writing would lose something. It loses nothing of a file that holds ``text``."""
        self._check_all({path: text}, list(inputs))

    def write(self, texts: Mapping[Path, str], inputs: Iterable[Path] = ()) -> None:
        """Write each text to its file. If any are refused, the error names them all, and none is written."""
        self._check_all(texts, list(inputs))
        for path, text in texts.items():
            self._note(path, text)  # first, so that the file is known as ours wherever this is stopped
            write_text(path, text)

    def _check_all(self, texts: Mapping[Path, str], inputs: list[Path]) -> None:
        """Refuse with a line for each file that is in the way. Advice that several share is given once, at the end."""
        obstacles = []
        for path, text in texts.items():
            if obstacle := self._obstacle(path, text, inputs):
                obstacles.append(obstacle)
        if obstacles:
            findings = "\n".join(obstacle.finding for obstacle in obstacles)
            advice = dict.fromkeys(obstacle.advice for obstacle in obstacles)
            raise WaLabError(" ".join([findings, *advice]))

    def _obstacle(self, path: Path, text: str, inputs: list[Path]) -> _Obstacle | None:
        """Why ``text`` may not be written to ``path``, or None if it may."""
        if not path.exists():
            return None
        if not path.is_file():
            kind = "a folder" if path.is_dir() else "not a regular file"
            return _Obstacle(f"{path} is {kind}.", "Name a file to write.")
        if any(source.exists() and path.samefile(source) for source in inputs):
            return _Obstacle(f"{path} is one of the inputs, and would be lost.", "Name another file to write.")
        if self.owns(path) or _holds(path, "") or _holds(path, text):
            return None
        if self._noted_hashes(path):
            return _Obstacle(f"{path} has been changed since wa-lab wrote it. {_KEPT}", _MAKE_ROOM)
        if self.is_signed:
            return _Obstacle(f"{path} already exists and is not {self.name}. {_KEPT}", _MAKE_ROOM)
        finding = f"{path} already exists, and wa-lab has no record of writing it as {self.name}. {_KEPT}"
        return _Obstacle(finding, _MAY_BE_OLDER)

    def _note(self, path: Path, text: str) -> None:
        """Add ``text`` to what the note lists for ``path``."""
        digest = hashlib.sha256(text.encode()).hexdigest()
        note = _note_of(path)
        with naming_errors(path, "written"):
            if digest in self._noted_hashes(path):
                return
            note.parent.mkdir(parents=True, exist_ok=True)
            with note.open("a", encoding="ascii") as file:
                file.write(f"{digest} {self._entry(path)}\n")

    def _noted_hashes(self, path: Path) -> set[str]:
        """The hash of everything that has been written to ``path`` for this purpose."""
        note = _note_of(path)
        if not note.is_file():
            return set()
        wanted = self._entry(path)
        hashes = set()
        for line in note.read_text("ascii", errors="replace").splitlines():
            digest, _, entry = line.partition(" ")
            if entry == wanted:
                hashes.add(digest)
        return hashes

    def _entry(self, path: Path) -> str:
        """What follows the hash in a line of the note. As JSON, any name fits on one line."""
        return json.dumps([real_path(path).name, self.name])


def _note_of(path: Path) -> Path:
    return real_path(path).parent / NOTE


def _holds(path: Path, text: str) -> bool:
    content = text.encode()
    with naming_errors(path, "read"):
        return path.stat().st_size == len(content) and path.read_bytes() == content
