"""The web copies of a pair's input image and videos, which outlive the originals."""

from __future__ import annotations

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from wa_lab.errors import WaLabError
from wa_lab.files import replacing
from wa_lab.pairs.manifest import Pair
from wa_lab.video.match import web_picture
from wa_lab.video.preview import web_copy

#: A pair names each of these in a field such as ``input_asset``.
Part = Literal["input", "high", "low"]
_SUFFIXES: dict[Part, str] = {"input": "jpg", "high": "mp4", "low": "mp4"}
#: Of the case in a file's name. File systems allow a name 255 bytes.
_MAX_CHARACTERS = 70
_MAX_BYTES = 210


class Assets:
    """The copies of one review. Each is made only once."""

    def __init__(self) -> None:
        #: The folders of the manifests that were read or written.
        self.folders: list[Path] = []
        self._made: dict[tuple[str, Part], bytes] = {}

    def get(self, pair: Pair, part: Part) -> bytes | None:
        """A copy as it was saved before, or else as made from the original; None if neither can be read."""
        saved = self._read_saved(getattr(pair, f"{part}_asset"))
        if saved is not None:
            return saved
        key = (pair.key, part)
        if key not in self._made and (made := _make_copy(pair, part)):
            self._made[key] = made
        return self._made.get(key)

    def save(self, pair: Pair, folder: Path) -> None:
        """Write the copies under ``folder``, and name them in ``pair``."""
        for part, suffix in _SUFFIXES.items():
            content = self.get(pair, part)
            if not content:
                continue
            digest = hashlib.sha256(content).hexdigest()
            name = f"assets/{digest[:12]}__{_safe_name(pair.sample_id)}__{part}.{suffix}"
            setattr(pair, f"{part}_asset", name)
            if part == "input":
                pair.input_verification.published_input_sha256 = digest
            if not (folder / name).exists():
                with replacing(folder / name) as scratch:
                    scratch.write_bytes(content)

    def _read_saved(self, name: str | None) -> bytes | None:
        """The file ``name`` from the first of ``folders`` that has it. A name that leads outside is not followed."""
        if not name:
            return None
        for folder in self.folders:
            with suppress(OSError, ValueError):
                file = (folder / name).resolve()
                if file.is_relative_to(folder.resolve()):
                    return file.read_bytes()
        return None


def _make_copy(pair: Pair, part: Part) -> bytes | None:
    try:
        if part == "input":
            image = pair.image()
            return web_picture(image) if image else None
        video = pair.sides[part].video()
        return web_copy(video) if video else None
    except WaLabError:
        return None


def _safe_name(case: str) -> str:
    """As much of ``case`` as fits a file's name, with underscores for spaces and signs."""
    name = re.sub(r"[^\w-]", "_", case)[:_MAX_CHARACTERS]
    shortened = name.encode()[:_MAX_BYTES]
    return shortened.decode(errors="ignore")  # the cut may fall inside a character
