"""Finding the videos under some paths and giving each its key. Whatever is not taken is counted."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike, absolute, naming_errors
from wa_lab.names import Key, composed, listing, natural
from wa_lab.scoring.discover import clashes, layout, text
from wa_lab.scoring.discover.candidate import Candidate, Fields
from wa_lab.scoring.discover.left_out import LeftOut, Leftovers
from wa_lab.scoring.discover.pattern import Pattern
from wa_lab.scoring.discover.spelling import Named, Speller, is_utf8
from wa_lab.scoring.discover.walk import walk
from wa_lab.video.series import NUMBER, frame_files, is_series


@dataclass(frozen=True, slots=True)
class Video:
    """A video to score."""

    key: Key
    suite: str | None
    path: Path
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)  # shared between videos

    @property
    def model(self) -> str:
        return self.key.model

    @property
    def case(self) -> str:
        return self.key.case


class Found(NamedTuple):
    """The outcome of a search."""

    videos: list[Video]
    left_out: list[LeftOut]


def find_videos(
    paths: PathLike | Iterable[PathLike],
    model: str | None = None,
    pattern: str | None = None,
    *,
    known_cases: Collection[str] = (),
) -> Found:
    """The videos under ``paths``, in natural order and with absolute paths, and those that were left out.

    Without a ``pattern``, each path is a video, a folder of numbered frames, a model's folder (``<case>.mp4``,
    ``<suite>/<case>.mp4`` or ``<case>/<frames>``), or a folder of models' folders. ``model`` replaces the model's name.
    A case keeps its labels in its name if that name is among ``known_cases``.

    >>> found = find_videos("videos", pattern="model_{model}/{case}.mp4")
    >>> found.videos[0].key
    Key(model='a', case='bloom', sample='')
    """
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    given = [absolute(path) for path in paths]

    compiled = None if pattern is None else Pattern(pattern)
    search = _Search(model, compiled)
    named = []
    for path in given:
        named += search.take(path)
    telling_labels = clashes.lengthen_cases(named, set(known_cases))
    if compiled and "sample" not in compiled.fields:
        _warn_of_seeds(telling_labels)
    named = clashes.one_for_each_key(named, search.leftovers)
    _warn_of_spellings(search.speller)

    videos = distinct(Video(each.key, each.suite, each.candidate.path, each.labels) for each in named)
    left_out = search.leftovers.records(taken=(video.path for video in videos))
    if given and not videos:
        raise WaLabError(text.no_videos(given, pattern, left_out))
    return Found(videos, left_out)


def distinct(videos: Iterable[Video]) -> list[Video]:
    """``videos`` in natural order, each once. Refuses two files for one key, and names that cannot be stored.

    A video that is named twice, as by a folder and by a list, has the labels of both.
    """
    by_key: dict[Key, Video] = {}
    for video in videos:
        first = by_key.setdefault(video.key, video)
        if first is not video and first.path != video.path:
            raise WaLabError(
                f"{first.path} and {video.path} are both case {video.case!r} of model {video.model!r}: "
                "tell them apart with --pattern, or score them one at a time with --model."
            )
        if first is not video:
            by_key[video.key] = _combined(first, video)
        if not is_utf8("".join((*video.key, *video.path.parts))):
            raise WaLabError(f"The name of {text.shown(video.path)} is not valid UTF-8. Rename the file.")

    # Far fewer names than keys: each is put in its place once.
    names = sorted({name for key in by_key for name in key}, key=natural)
    place = {name: index for index, name in enumerate(names)}
    keys = sorted(by_key, key=lambda key: (place[key.model], place[key.case], place[key.sample]))
    return [by_key[key] for key in keys]


def _combined(first: Video, later: Video) -> Video:
    """One video with all that two mentions of it say. Where they differ, the later one counts."""
    return Video(first.key, later.suite or first.suite, first.path, {**first.labels, **later.labels})


class _Search:
    """One search through several paths, with how names were spelt and what has been left out so far."""

    def __init__(self, model: str | None, pattern: Pattern | None) -> None:
        self._model = model
        self._pattern = pattern
        self.speller = Speller(pattern.labels if pattern else [])
        self.leftovers = Leftovers()

    def take(self, path: Path) -> list[Named]:
        """The videos at one given path."""
        candidates = self._usable(path)
        if self._pattern:
            names = self._names_by_pattern(self._pattern, path, candidates)
        else:
            names = self._names_by_layout(path, candidates)
        for candidate in candidates:
            if candidate not in names:
                self._leave_out(candidate)

        videos = [self.speller.named(candidate, fields) for candidate, fields in names.items()]
        if self._model is not None:
            _rename_model(videos, self._model, path)
        return clashes.without_sound_copies(videos, self.leftovers)

    def _usable(self, path: Path) -> list[Candidate]:
        """The candidates at a path, without those that no pattern could take."""
        usable = []
        for candidate in self._candidates(path):
            whole_name = "".join((str(path), *candidate.folder, candidate.name))
            if not is_utf8(whole_name):
                self.leftovers.add("not_utf8", candidate)
            elif candidate.problem:
                self.leftovers.add(candidate.problem, candidate)
            else:
                usable.append(candidate)
        return usable

    def _candidates(self, path: Path) -> Iterable[Candidate]:
        with naming_errors(Path(text.shown(path)), "read"):
            frames = frame_files(path) if is_series(path) else []
            if frames:
                return [Candidate(path.parent, (), path.name.replace("*", NUMBER), len(frames))]
            path.stat()  # raises if nothing is there
        if path.is_dir():
            return walk(path, self._pattern, self.leftovers)
        return [Candidate(path.parent, (), path.name)]

    def _names_by_pattern(self, pattern: Pattern, path: Path, candidates: list[Candidate]) -> dict[Candidate, Fields]:
        self.leftovers.with_model[path] = "model" in pattern.fields
        names = {}
        for candidate in candidates:
            fields = pattern.read(candidate, given_itself=_is_at(candidate, path))
            if fields is not None:
                names[candidate] = fields
        return names

    def _names_by_layout(self, path: Path, candidates: list[Candidate]) -> dict[Candidate, Fields]:
        if not path.is_dir():
            return layout.read_names(candidates)
        placed = layout.placed(path, candidates)
        self.leftovers.with_model[path] = placed.root_holds_models and self._model is None
        return layout.read_names(placed.candidates)

    def _leave_out(self, candidate: Candidate) -> None:
        """Count a candidate that got no name, unless it is a lone picture."""
        if candidate.frames == 1:
            return
        if not candidate.is_file and not candidate.owns_folder:
            self.leftovers.add("loose_pictures", candidate)
        elif self._pattern:
            self.leftovers.add("outside_pattern", candidate)
        else:
            self.leftovers.add("outside_layout", candidate)


def _is_at(candidate: Candidate, given: Path) -> bool:
    """Whether the path that was given is this very video, and not a folder above it."""
    was_walked = candidate.root == given
    return not was_walked or (candidate.owns_folder and not candidate.folder)


def _rename_model(videos: list[Named], model: str, path: Path) -> None:
    """Give the videos at ``path`` the model's name that the user chose. They must be of one model."""
    models = sorted({video.key.model for video in videos}, key=natural)
    if len(models) > 1:
        raise WaLabError(
            f"{path} holds several models ({listing(models)}), so it cannot be named {model!r}. Leave out --model "
            "(model= in Python), or name one model's folder."
        )
    name = composed(model)
    for video in videos:
        video.key = Key(name, video.key.case, video.key.sample)


def _warn_of_seeds(telling_labels: set[str]) -> None:
    """Warn if a seed became part of the cases' names. Other labels, such as a style, are meant to."""
    for label in sorted(telling_labels):
        if "seed" in label.lower().split("_"):
            warn(text.seed_is_a_label(label))


def _warn_of_spellings(speller: Speller) -> None:
    if merged := speller.merged():
        warn(text.spellings_merged(merged))
    if spaced := speller.spaced():
        warn(text.spaces_kept(spaced))
