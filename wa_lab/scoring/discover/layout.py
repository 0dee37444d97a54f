"""The usual layout, which needs no pattern: ``<model>/<case>`` or ``<model>/<suite>/<case>``."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from wa_lab.errors import WaLabError, warn
from wa_lab.protocol import SUITES
from wa_lab.scoring.discover import text
from wa_lab.scoring.discover.candidate import Candidate, Fields, Parts, is_generic, model_folder, preference
from wa_lab.video.series import NUMBER

_FRAME_NUMBER = re.compile(f"[-_. ]*{NUMBER}[-_. ]*")
_DEEPEST_VIDEO = 2  # folders below the root, as in <model>/<suite>/<case>.mp4


class Placed(NamedTuple):
    """The candidates that lie where the usual layout has them."""

    candidates: list[Candidate]
    root_holds_models: bool  # otherwise the root is one model's folder, or one video's


def placed(root: Path, candidates: list[Candidate]) -> Placed:
    """Those of the candidates under ``root`` that the layout takes. Refuses a root that can be read in two ways."""
    frame_folders = _frame_folders(root, candidates)
    if () in frame_folders:
        return Placed([frame_folders[()]], root_holds_models=False)

    own = []  # videos if the root is a model's folder
    below = []  # videos if it is a folder of models
    for candidate in candidates:
        if _is_extra(candidate, frame_folders):
            continue
        home = _home(candidate)
        if _is_in_model_folder(home, root):
            own.append(candidate)
        elif _is_in_folder_of_models(home):
            below.append(candidate)

    if _has_file(below) and not _has_file(own):
        own = []  # figures or inputs beside the models' folders
    if own and below:
        raise WaLabError(text.two_readings(root, own[0], below[0]))
    return Placed(own or below, root_holds_models=not own)


def read_names(candidates: list[Candidate]) -> dict[Candidate, Fields]:
    """The names that each candidate has from its place.

    Of files that differ only in suffix, the preferred one is the case. The others keep their suffix, with a warning.
    """
    names = {}
    first_files: dict[tuple[Parts, str], Candidate] = {}
    twins = []
    for candidate in sorted(candidates, key=preference):
        names[candidate] = _names_of(candidate)
        if not candidate.is_file:
            continue
        first = first_files.setdefault((candidate.folder, candidate.stem), candidate)
        if first is not candidate:
            names[candidate]["case"] = candidate.name
            twins.append((candidate, first))
    if twins:
        twin, first = twins[0]
        warn(text.suffix_kept(twin, first, others=len(twins) - 1))
    return names


def _names_of(candidate: Candidate) -> Fields:
    folders = (*candidate.root.parts, *candidate.folder)
    if candidate.is_file:
        case = candidate.stem
    elif candidate.owns_folder:
        case = folders[-1]
        folders = folders[:-1]
    else:
        case = _FRAME_NUMBER.sub("_", candidate.stem).strip("_") or folders[-1]
    suite = folders[-1] if _ends_in_suite(folders) else ""
    return {"model": model_folder(folders), "case": case, "suite": suite}


def _frame_folders(root: Path, candidates: list[Candidate]) -> dict[Parts, Candidate]:
    """The folders that are videos, each with its series of frames.

    The root and the folders just below it could be models' folders instead. A series there loses ``owns_folder`` if
    the folder holds anything but its companions.
    """
    owners = {candidate.folder: candidate for candidate in candidates if candidate.owns_folder}
    for candidate in candidates:
        if len(candidate.folder) > _DEEPEST_VIDEO:
            continue
        top_folder = candidate.folder[:1]
        for folder in {(), top_folder}:
            owner = owners.get(folder)
            if owner and owner is not candidate and not _is_companion(candidate, owner, root):
                owner.owns_folder = False
    return {folder: owner for folder, owner in owners.items() if owner.owns_folder and not _ends_in_suite(folder)}


def _is_companion(candidate: Candidate, owner: Candidate, root: Path) -> bool:
    """Whether a candidate goes with the frames of ``owner``, as a preview beside them or ``depth/`` below them does."""
    if candidate.folder == owner.folder:
        folder_name = (owner.folder or root.parts)[-1]
        return not candidate.is_file or candidate.stem == folder_name or is_generic(candidate.stem)
    is_just_below = len(candidate.folder) == len(owner.folder) + 1
    return is_just_below and candidate.frames == owner.frames and owner.frames > 2


def _home(candidate: Candidate) -> Parts:
    """The folder in which a video lies. For frames, it is the one that holds their folder."""
    return candidate.folder if candidate.is_file else candidate.folder[:-1]


def _is_extra(candidate: Candidate, frame_folders: dict[Parts, Candidate]) -> bool:
    """Whether a candidate is a series whose folder is not its own, or lies within another video's folder."""
    if not candidate.is_file and frame_folders.get(candidate.folder) is not candidate:
        return True
    folder = _home(candidate)
    while folder:
        if folder in frame_folders:
            return True
        folder = folder[:-1]
    return False


def _is_in_model_folder(home: Parts, root: Path) -> bool:
    """Whether ``home`` is the root itself, or a suite's folder in it."""
    if not home:
        return True
    return len(home) == 1 and home[0] in SUITES and root.name not in SUITES


def _is_in_folder_of_models(home: Parts) -> bool:
    """Whether ``home`` is ``<model>`` or ``<model>/<suite>``."""
    if home[0] in SUITES:
        return False
    return len(home) == 1 or (len(home) == 2 and home[1] in SUITES)


def _ends_in_suite(folders: Parts) -> bool:
    return bool(folders) and folders[-1] in SUITES


def _has_file(candidates: list[Candidate]) -> bool:
    return any(candidate.is_file for candidate in candidates)
