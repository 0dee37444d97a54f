"""Reading names off the clips' paths, by a pattern or by the usual layout, and writing a pattern for any clip."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from wa_lab.errors import WaLabError, warn
from wa_lab.protocol import SUITES
from wa_lab.scoring.discover.pattern import Pattern, escape
from wa_lab.scoring.discover.walk import GENERIC_NAME, Candidate, Parts
from wa_lab.video.series import NUMBER
from wa_lab.video.source import VIDEO_SUFFIXES

#: How tools end the name of a video's copy with sound.
SOUND = re.compile(r"(?<=.)([-_ .]with)?[-_ .](audio|sound)\Z", re.IGNORECASE)

Fields = dict[str, str]


def by_pattern(pattern: Pattern, clip: Candidate, *, alone: bool) -> Fields | None:
    """A pattern may leave out a file's suffix. A clip that was given ``alone`` is matched by the end of its path."""
    names: list[Parts] = [(clip.name,)] if pattern.names_pictures or not clip.frames else []
    if not clip.frames and not pattern.names_pictures and not pattern.text.endswith(".*"):
        names.insert(0, (clip.stem,))
    if clip.is_main and not pattern.names_pictures:
        names.append(())
    above = clip.root.parts
    for start in range(len(above), 0 if alone else len(above) - 1, -1):
        for name in names:
            parts = (*above[start:], *clip.folder, *name)
            if parts and (fields := pattern.match(parts)) is not None:
                own = (clip.folder or above)[-1] if clip.frames else clip.stem
                suite = next((part for part in reversed((above[start - 1], *parts)) if part in SUITES), "")
                return {"model": _model(above[:start]), "case": own, "suite": suite} | fields
    return None


def by_place(clip: Candidate) -> Fields:
    """The names that the usual layout gives: ``<model>/<case>`` or ``<model>/<suite>/<case>``."""
    parts = (*clip.root.parts, *clip.folder)
    if clip.is_main:
        parts, case = parts[:-1], parts[-1]
    else:
        case = re.sub(f"[-_. ]*{NUMBER}[-_. ]*", "_", clip.stem).strip("_") or parts[-1] if clip.frames else clip.stem
    return {"model": _model(parts), "case": case, "suite": parts[-1] if parts and parts[-1] in SUITES else ""}


def usual(root: Path, clips: list[Candidate]) -> tuple[list[Candidate], bool]:
    """The clips that lie where the usual layout has them, and whether ``root`` is a folder of models."""
    frames = _frame_folders(root, clips)
    if () in frames:
        return [frames[()]], False
    own, below = [], []
    for clip in clips:
        if clip.frames and frames.get(clip.folder) is not clip:
            continue
        place = clip.folder[:-1] if clip.frames else clip.folder
        if any(place[:depth] in frames for depth in range(1, len(place) + 1)):
            continue
        if not place or (len(place) == 1 and place[0] in SUITES and root.name not in SUITES):
            own.append(clip)
        elif place[0] not in SUITES and (len(place) == 1 or (len(place) == 2 and place[1] in SUITES)):
            below.append(clip)
    if all(clip.frames for clip in own) and not all(clip.frames for clip in below):
        own = []  # figures or inputs beside the models' folders
    if own and below:
        raise WaLabError(
            f"{root} is both a model's folder (it holds {own[0].path.relative_to(root)}) and a folder of models "
            f"(it holds {below[0].path.relative_to(root)}): name the videos or the models' folders themselves, or give "
            f"--pattern '{suggest(own[0], with_model=False)}' or '{suggest(below[0], with_model=True)}'."
        )
    return own or below, not own


def named_in_place(clips: list[Candidate]) -> Iterator[tuple[Candidate, Fields]]:
    """Of files that differ only in suffix, the first in ``VIDEO_SUFFIXES`` is the case. The others keep the suffix."""
    first: dict[tuple[Parts, str], Candidate] = {}
    twins = []
    for clip in sorted(clips, key=preference):
        fields = by_place(clip)
        if not clip.frames and (main := first.setdefault((clip.folder, clip.stem), clip)) is not clip:
            fields["case"] = clip.name
            twins.append(f"{clip.path} has the same name as {main.name}, so it is scored as case {clip.name!r}")
        yield clip, fields
    if twins:
        warn(twins[0] + (f"; likewise {len(twins) - 1:,} more." if twins[1:] else "."))


def preference(clip: Candidate) -> tuple[bool, int, int]:
    """Among clips that would get one name, the least keeps it: a file, in the usual format, with the plainest name."""
    suffix = clip.name[len(clip.stem) :].lower()
    return bool(clip.frames), (*VIDEO_SUFFIXES, suffix).index(suffix), len(clip.name)


def suggest(clip: Candidate, *, with_model: bool) -> str:
    """A pattern that takes ``clip`` and its like. Each folder that could vary is named, to keep them apart."""
    segments = [*map(escape, clip.folder), escape(clip.name)]
    free = [place for place, name in enumerate(clip.folder) if not GENERIC_NAME.fullmatch(name)]
    before, _, after = clip.name.partition(NUMBER)
    by_series = clip.frames and not clip.is_all and len(clip.folder) < 2 and before[1:] and not before[-1].isalnum()
    if with_model and clip.folder and (len(clip.folder) > 1 or by_series or not clip.frames):
        segments[0], free = "{model}", [place for place in free if place]
    if by_series:
        segments[-1] = "{case}" + escape(before[-1] + NUMBER + after)
    elif not clip.frames and not (free and GENERIC_NAME.fullmatch(clip.stem)):
        segments[-1] = "{case}" + escape(clip.name[len(SOUND.sub("", clip.stem)) :])
    elif free:
        segments[free.pop()] = "{case}"
    for count, place in enumerate(free, 1):
        segments[place] = "{suite}" if clip.folder[place] in SUITES and count == 1 else f"{{folder{count}}}"
    return "/".join(segments)


def _model(parts: Parts) -> str:
    """The last folder's name, or that of the one before a suite's."""
    names = parts[1:-1] if parts and parts[-1] in SUITES else parts[1:]
    return names[-1] if names else "model"


def _frame_folders(root: Path, clips: list[Candidate]) -> dict[Parts, Candidate]:
    """The folders that are videos. One that could be a model's must hold only previews and companions of its frames."""
    frames = {clip.folder: clip for clip in clips if clip.is_main}
    for clip in clips:
        for folder in {(), clip.folder[:1]}:
            main = frames.get(folder, clip)
            if clip.folder == folder:
                fits = bool(clip.frames or clip.stem == (folder or root.parts)[-1] or GENERIC_NAME.fullmatch(clip.stem))
            else:
                fits = clip.frames == main.frames > 2 and len(clip.folder) == len(folder) + 1
            if main is not clip and not fits and len(clip.folder) < 3:  # nothing deeper could be a model's video
                main.is_main = False
    return {folder: clip for folder, clip in frames.items() if clip.is_main and not (folder and folder[-1] in SUITES)}
