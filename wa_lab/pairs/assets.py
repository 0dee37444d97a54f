"""The web copies of a pair's input image, videos and worst frames, which outlive the originals."""

from __future__ import annotations

import hashlib
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal

import imageio.v3 as iio

from wa_lab.errors import WaLabError
from wa_lab.files import replacing
from wa_lab.pairs.manifest import Pair, Side
from wa_lab.protocol import Protocol
from wa_lab.video.choice import Choice
from wa_lab.video.chosen import chosen_frames
from wa_lab.video.decode import probe, read_frames
from wa_lab.video.match import web_picture
from wa_lab.video.preview import web_copy
from wa_lab.video.shrink import fit

Part = Literal["input", "high", "low", "high_frame", "low_frame"]
_SUFFIXES: dict[Part, str] = {"input": "jpg", "high": "mp4", "low": "mp4", "high_frame": "jpg", "low_frame": "jpg"}
_FRAME_SIZE = (640, 480)
#: Of the case in a file's name. File systems allow a name 255 bytes.
_MAX_CHARACTERS = 70
_MAX_BYTES = 205


class Assets:
    """The copies of one review. Each is made only once."""

    def __init__(self) -> None:
        #: The folders of the manifests that were read or written.
        self.folders: list[Path] = []
        self._made: dict[tuple[str, Part], bytes] = {}

    def get(self, pair: Pair, part: Part) -> bytes | None:
        """A copy as it was saved before, or else as made from the original; None if neither can be read."""
        saved = self._read_saved(getattr(*_field(pair, part)))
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
            setattr(*_field(pair, part), name)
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


def asset_names(pairs: list[Pair]) -> set[str]:
    """The names of all the copies that ``pairs`` have."""
    names = {getattr(*_field(pair, part)) for pair in pairs for part in _SUFFIXES}
    return names - {None}


def _side_of(pair: Pair, part: Part) -> Side:
    return pair.high if part.startswith("high") else pair.low


def _field(pair: Pair, part: Part) -> tuple[Pair | Side, str]:
    """The record that names a copy's file, and its field."""
    if part.endswith("_frame"):
        return _side_of(pair, part), "frame_asset"
    return pair, f"{part}_asset"


def _make_copy(pair: Pair, part: Part) -> bytes | None:
    try:
        if part == "input":
            image = pair.image()
            return web_picture(image) if image else None
        side = _side_of(pair, part)
        video = side.video()
        if video is None:
            return None
        return _worst_frame(side, video) if part.endswith("_frame") else web_copy(video)
    except WaLabError:
        return None


def _worst_frame(side: Side, video: Path) -> bytes | None:
    """A side's worst frame as JPEG. Its number counts among the frames that were measured."""
    if side.worst_frame is None or "protocol" not in side.details:
        return None
    choice = Choice.of_protocol(Protocol.parse(side.details["protocol"]))
    measured = chosen_frames(choice, read_frames(video), probe(video).fps)
    frame = next(islice(measured, side.worst_frame, None), None)
    if frame is None:
        return None
    return iio.imwrite("<bytes>", fit(frame, *_FRAME_SIZE), plugin="pillow", extension=".jpg", quality=85)


def _safe_name(case: str) -> str:
    """As much of ``case`` as fits a file's name, with underscores for spaces and signs."""
    name = re.sub(r"[^\w-]", "_", case)[:_MAX_CHARACTERS]
    shortened = name.encode()[:_MAX_BYTES]
    return shortened.decode(errors="ignore")  # the cut may fall inside a character
