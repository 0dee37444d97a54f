"""What happens where two candidates would get one name, or are one video twice."""

from __future__ import annotations

from collections.abc import Collection
from itertools import product

from wa_lab.names import Key, composed
from wa_lab.scoring.discover.candidate import Candidate, preference, without_sound
from wa_lab.scoring.discover.left_out import Leftovers
from wa_lab.scoring.discover.spelling import Named


def without_sound_copies(videos: list[Named], leftovers: Leftovers) -> list[Named]:
    """``videos`` without each ``x-audio.mp4`` that lies beside an ``x.mp4``."""
    places = {(video.candidate.folder, video.candidate.stem) for video in videos}
    kept = []
    for video in videos:
        stem = video.candidate.stem
        silent_stem = without_sound(stem)
        if silent_stem != stem and (video.candidate.folder, silent_stem) in places:
            leftovers.add("sound_copy", video.candidate)
        else:
            kept.append(video)
    return kept


def lengthen_cases(videos: list[Named], known_cases: Collection[str]) -> set[str]:
    """Put the suite or the labels before the name of each case in which only they tell two videos apart.

    That is done for all models alike, so that their cases still pair. A case also keeps a longer name that it has
    among ``known_cases``, although the videos that made it necessary are not in this search.

    Returns the labels in which such videos differ.
    """
    need_suite = set()
    need_labels = set()
    telling_labels: set[str] = set()
    first_by_key: dict[Key, Named] = {}
    for video in videos:
        first = first_by_key.setdefault(video.key, video)
        if first.suite != video.suite:
            need_suite.add(video.key.case)
        if first.labels != video.labels:
            need_labels.add(video.key.case)
            telling_labels.update(name for name, value in video.labels.items() if value != first.labels[name])

    for video in videos:
        with_suite = video.key.case in need_suite
        with_labels = video.key.case in need_labels
        if known_cases or with_suite or with_labels:
            case = _case_name(video, with_suite, with_labels, known_cases)
            video.key = Key(video.key.model, case, video.key.sample)
    return telling_labels


def one_for_each_key(videos: list[Named], leftovers: Leftovers) -> list[Named]:
    """The preferred video for each key under each given path. Those of two paths both stay, to be refused together."""
    preferred: dict[Key, Candidate] = {}
    kept = []
    for video in sorted(videos, key=lambda video: preference(video.candidate)):
        candidate = video.candidate
        first = preferred.setdefault(video.key, candidate)
        if first is candidate or first.root != candidate.root:
            kept.append(video)
        elif first.path != candidate.path:
            look_alike = composed(str(first.path)) == composed(str(candidate.path))
            leftovers.add("same_spelling" if look_alike else "same_name", candidate, in_favour_of=first)
    return kept


def _case_name(video: Named, needs_suite: bool, needs_labels: bool, known_cases: Collection[str]) -> str:
    """The longest known name that has the parts which the case needs, or else the name with just those parts."""
    for with_suite, with_labels in product((True, needs_suite), (True, needs_labels)):
        name = _joined(video, with_suite, with_labels)
        if name in known_cases:
            return name
    return _joined(video, needs_suite, needs_labels)


def _joined(video: Named, with_suite: bool, with_labels: bool) -> str:
    parts = []
    if with_suite:
        parts.append(video.suite)
    if with_labels:
        parts += video.labels.values()  # all of them, needed or not, so that further videos do not change the name
    parts.append(video.key.case)
    return "_".join(filter(None, parts))
