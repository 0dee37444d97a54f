"""What a command may replace: only what wa_lab wrote for the same purpose, unchanged since, and never an input.

A table's header cannot tell ours from one that a user typed. So each file that is written for a user is listed, with
its purpose and its hash, in a hidden note in its folder.
"""

import hashlib
import json
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from wa_lab.errors import WaLabError
from wa_lab.files import file_hash, naming_errors, real_path, replacing

#: The note has a line for each write. Lines are only ever added, so commands that share a folder need no lock.
NOTE = ".wa-lab-written"


@dataclass(frozen=True)
class Purpose:
    """What a file is written for. It decides which files may be replaced, and writes them."""

    #: As messages name it: "a bounds file". Notes hold these words, so they stay the same in every release.
    name: str
    #: Says whether a file that no note lists, such as one that was copied here, shows by its content that it is ours.
    is_signed: Callable[[Path], bool] = lambda path: False

    def owns(self, path: Path) -> bool:
        """Whether ``path`` is a file that was written for this purpose, and has not been changed since."""
        if not path.is_file():
            return False
        note = real_path(path).with_name(NOTE)
        entry = self._entry(path)
        with naming_errors(path, "read"):
            written = note.read_text("ascii", errors="replace") if note.is_file() else ""
            return file_hash(path) + entry in written if entry in written else self.is_signed(path)

    def check(self, path: Path, inputs: Collection[Path] = (), text: str = "") -> None:
        """Refuse a ``path`` at which writing would lose something. It loses nothing of a file that holds ``text``."""
        if not path.exists():
            return
        if not path.is_file():
            raise WaLabError(f"{path} is a folder or a device. Name a file to write.")
        if any(source.exists() and path.samefile(source) for source in inputs):
            raise WaLabError(f"{path} is one of the inputs, and would be lost. Name another file to write.")
        if not self.owns(path) and file_hash(path) not in (_text_hash(""), _text_hash(text)):
            raise WaLabError(
                f"{path} already exists, and is not {self.name} as wa-lab wrote it. It was left as it is. Move or "
                "delete it and try again, or write elsewhere."
            )

    def write(self, texts: Mapping[Path, str], inputs: Collection[Path] = ()) -> None:
        """Write each text to its file. If one is refused or cannot be written, none is."""
        for path, text in texts.items():
            self.check(path, inputs, text)
        with ExitStack() as drafts:
            for path, text in texts.items():
                draft = drafts.enter_context(replacing(real_path(path)))
                draft.write_text(text, encoding="utf-8", newline="")
                # Noted before it takes its place, so that the file is known as ours wherever this is stopped.
                with draft.with_name(NOTE).open("a", encoding="ascii") as note:
                    note.write(_text_hash(text) + self._entry(path))

    def _entry(self, path: Path) -> str:
        """What follows the hash in a line of the note. As JSON, any name fits on one line."""
        return f" {json.dumps([real_path(path).name, self.name])}\n"


def _text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
