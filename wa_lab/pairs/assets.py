"""The web copies of a pair's input image and videos, which outlive the originals."""

from __future__ import annotations

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from wa_lab.errors import WaLabError
from wa_lab.files import replacing
from wa_lab.pairs.manifest import Pair
from wa_lab.video.match import web_picture
from wa_lab.video.preview import web_copy

_SUFFIXES = {"input": "jpg", "high": "mp4", "low": "mp4"}


class Assets:
    def __init__(self) -> None:
        self.folders: list[Path] = []  # of the manifests that were read or written
        self._made: dict[tuple[str, str], bytes] = {}

    def get(self, pair: Pair, role: str) -> bytes | None:
        """The copy of "input", "high" or "low": as saved before, or made from the original if that can be read."""
        for folder in self.folders if (stored := getattr(pair, f"{role}_asset")) else ():
            with suppress(OSError, ValueError):
                if (file := (folder / stored).resolve()).is_relative_to(folder.resolve()):
                    return file.read_bytes()
        if (key := (pair.key, role)) not in self._made:
            with suppress(WaLabError):
                if original := pair.image() if role == "input" else getattr(pair, role).video():
                    self._made[key] = (web_picture if role == "input" else web_copy)(original)
        return self._made.get(key)

    def save(self, pair: Pair, folder: Path) -> None:
        """Write the copies under ``folder``, and name them in ``pair``."""
        case = re.sub(r"[^\w-]", "_", pair.sample_id)[:70].encode()[:210].decode(errors="ignore")
        for role, suffix in _SUFFIXES.items():
            if content := self.get(pair, role):
                digest = hashlib.sha256(content).hexdigest()
                setattr(pair, f"{role}_asset", name := f"assets/{digest[:12]}__{case}__{role}.{suffix}")
                if role == "input":
                    pair.input_verification.published_input_sha256 = digest
                if not (folder / name).exists():
                    with replacing(folder / name) as scratch:
                        scratch.write_bytes(content)
