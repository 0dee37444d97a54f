"""The web copies of a pair's input image, videos and worst frames, which outlive the originals."""

import hashlib
import io
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from PIL import Image

from wa_lab.errors import WaLabError
from wa_lab.files import real_path, replacing
from wa_lab.pairs.manifest import Pair, Side
from wa_lab.protocol import Protocol
from wa_lab.scoring.clip import Clip
from wa_lab.video.choice import Choice
from wa_lab.video.encode import web_copy
from wa_lab.video.match import web_picture
from wa_lab.video.read import fit
from wa_lab.video.source import exists, video_hash

#: The content of each copy that was read or made, by what it shows.
Copies = dict[tuple, bytes]
_FRAME_SIZE = (640, 480)
#: Of the case in a file's name. File systems allow a name 255 bytes, and a character takes up to four.
_MAX_CHARACTERS = 50


def present_hash(path: str | None) -> str | None:
    """The hash of a video or an image, if it is there and can be read."""
    with suppress(WaLabError):
        if path and exists(path):
            return video_hash(path)
    return None


def scored_file(path: str | None, sha256: str | None) -> bool:
    """Whether the file that had this hash, where one is known, is still at ``path``."""
    found = present_hash(path)
    return found is not None and sha256 in (None, found)


def _places(pair: Pair) -> dict[str, tuple[Any, str, tuple]]:
    """For each part of a pair: the record and the field that name its copy, and what the copy shows."""
    places: dict[str, tuple] = {
        "input": (pair, "input_asset", (pair.sample_id, pair.input_verification.get("source_sha256")))
    }
    for role, side in pair.sides.items():
        video = pair.sample_id, side.id
        places[role] = pair, f"{role}_asset", video
        places[f"{role}_frame"] = side, "frame_asset", (*video, side.details.get("protocol"), side.worst_frame)
    return places


def read_copies(pairs: Iterable[Pair], folder: Path, copies: Copies) -> None:
    """Add to ``copies`` those that ``pairs`` name in ``folder``. A name that leads outside it is not followed."""
    for pair in pairs:
        for record, field, shown in _places(pair).values():
            name = getattr(record, field)
            with suppress(OSError, ValueError):
                if name and shown not in copies and real_path(folder / name).is_relative_to(real_path(folder)):
                    copies[shown] = (folder / name).read_bytes()


def copies_of(pair: Pair, copies: Copies) -> dict[str, bytes]:
    """The copy of each part of ``pair`` that has one. Those that ``copies`` lacks are made from the originals."""
    found = {}
    for part, (_, _, shown) in _places(pair).items():
        with suppress(WaLabError):
            if content := copies.get(shown) or _make(pair, part):
                found[part] = copies[shown] = content
    return found


def write_copies(pair: Pair, folder: Path, copies: Copies) -> None:
    """Write the copies of ``pair`` under ``folder``, and name them in it."""
    case = re.sub(r"[^\w-]", "_", pair.sample_id)[:_MAX_CHARACTERS]
    places = _places(pair)
    for part, content in copies_of(pair, copies).items():
        digest = hashlib.sha256(content).hexdigest()
        name = f"assets/{digest[:12]}__{case}__{part}.{'mp4' if part in pair.sides else 'jpg'}"
        record, field, _ = places[part]
        setattr(record, field, name)
        if part == "input":
            pair.input_verification["published_input_sha256"] = digest
        if not os.path.exists(folder / name):
            with replacing(folder / name) as draft:
                draft.write_bytes(content)


def _make(pair: Pair, part: str) -> bytes | None:
    if part == "input":
        is_there = scored_file(pair.source_path, pair.input_verification.get("source_sha256"))
        return web_picture(str(pair.source_path)) if is_there else None
    side = pair.sides[part.removesuffix("_frame")]
    if not scored_file(side.prediction_path, side.prediction_sha256):
        return None
    video = Path(str(side.prediction_path))
    return web_copy(video) if part in pair.sides else _worst_frame(side, video)


def _worst_frame(side: Side, video: Path) -> bytes | None:
    """A side's worst frame as JPEG. Its number counts among the frames that were measured."""
    if side.worst_frame is None:
        return None
    choice = Choice.of_protocol(Protocol.parse(side.details["protocol"]))
    frame = next(islice(Clip.of(video, choice).frames(), int(side.worst_frame), None))
    jpeg = io.BytesIO()
    Image.fromarray(fit(frame, *_FRAME_SIZE)).save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()
