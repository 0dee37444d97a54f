"""Writing a pattern that would take a video which was left out."""

from __future__ import annotations

from wa_lab.protocol import SUITES
from wa_lab.scoring.discover.candidate import Candidate, is_generic, without_sound
from wa_lab.scoring.discover.pattern import escape
from wa_lab.video.series import NUMBER


def pattern_for(candidate: Candidate, *, with_model: bool) -> str:
    """A pattern that takes ``candidate`` and its like. Each folder that could vary is named, to keep them apart."""
    folders = [escape(name) for name in candidate.folder]
    varying = [place for place, name in enumerate(candidate.folder) if not is_generic(name)]
    named_series = _named_series(candidate)

    # The one folder of a series without a name of its own must give the case, and cannot give the model too.
    has_own_name = candidate.is_file or named_series is not None
    if with_model and folders and (has_own_name or len(folders) > 1):
        folders[0] = "{model}"
        varying = [place for place in varying if place != 0]

    last = escape(candidate.name)
    if named_series:
        last = named_series
    elif candidate.is_file and not (varying and is_generic(candidate.stem)):
        ending = candidate.name.removeprefix(without_sound(candidate.stem))
        last = "{case}" + escape(ending)
    elif varying:
        folders[varying.pop()] = "{case}"

    for number, place in enumerate(varying, start=1):
        is_suite = number == 1 and candidate.folder[place] in SUITES
        field = "suite" if is_suite else f"folder{number}"
        folders[place] = "{" + field + "}"
    return "/".join([*folders, last])


def _named_series(candidate: Candidate) -> str | None:
    """``{case}_*.png`` for frames such as ``cat_1.png`` that share their folder with others; otherwise None."""
    if candidate.is_file or candidate.fills_folder or len(candidate.folder) > 1:
        return None
    prefix, _, ending = candidate.name.partition(NUMBER)
    if len(prefix) < 2:
        return None
    separator = prefix[-1]
    if separator.isalnum():
        return None
    return "{case}" + escape(separator + NUMBER + ending)
