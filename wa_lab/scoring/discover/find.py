"""Finding videos and giving each its key. Whatever is not taken is counted, with a way to take it."""

from __future__ import annotations

import os
import shlex
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike, absolute
from wa_lab.names import Key, counted, listing, natural
from wa_lab.protocol import SUITES
from wa_lab.scoring.discover import layout
from wa_lab.scoring.discover.pattern import Pattern
from wa_lab.scoring.discover.walk import Candidate, walk
from wa_lab.video.series import NUMBER, frame_files, is_series
from wa_lab.video.source import VIDEO_SUFFIXES

_NOT_UTF8 = "with a name that is not valid UTF-8", "rename it"
_SAME_SPELLING = "with another's name in a different Unicode form", "rename it"


@dataclass(frozen=True, slots=True)
class Video:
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
    videos: list[Video]
    left_out: list[str]  # a sentence for each reason, with a count, an example, and what would take it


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
    search = _Search(model, None if pattern is None else Pattern(pattern))
    given = [absolute(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    taken = [pair for path in given for pair in search.take(path)]
    videos = distinct(search.settle(taken, set(known_cases)))
    left_out = search.sentences(videos)
    if given and not videos:
        expected = (
            f" that fit {pattern!r}"
            if pattern
            else ": expected <case>.mp4, <model>/<case>.mp4 or folders of numbered frames "
            f"(also {' '.join(VIDEO_SUFFIXES[1:])} and animated .png)"
        )
        raise WaLabError(" ".join([f"{listing(map(_shown, given), 3)} holds no videos{expected}.", *left_out]))
    return Found(videos, left_out)


def distinct(videos: Iterable[Video]) -> list[Video]:
    """``videos`` in natural order, each once. Refuses two files for one key, and names that cannot be stored."""
    by_key: dict[Key, Video] = {}
    for video in videos:
        other = by_key.setdefault(video.key, video)
        if other is not video and other.path != video.path:
            raise WaLabError(
                f"{other.path} and {video.path} are both case {video.case!r} of model {video.model!r}: "
                "tell them apart with --pattern, or score them one at a time with --model."
            )
        if not _is_utf8("".join((*video.key, *video.path.parts))):
            raise WaLabError(f"{_shown(video.path)}: the name is not valid UTF-8; rename it")
    place = {name: index for index, name in enumerate(sorted({name for key in by_key for name in key}, key=natural))}
    return [by_key[key] for key in sorted(by_key, key=lambda key: tuple(map(place.__getitem__, key)))]


class _Search:
    """The state of one search: how names were spelt, and what has been left out."""

    def __init__(self, model: str | None, pattern: Pattern | None) -> None:
        self._model, self._pattern = model, pattern
        self._names: dict[str, str] = {}  # as spelt on disk, to NFC; equal names share one string
        self._labels: dict[tuple[str, ...], Mapping[str, str]] = {}
        self._with_model: dict[Path, bool] = {}
        self._left_out: dict[tuple[str, str], list[Candidate]] = defaultdict(list)
        self._skipped: dict[str, list[Path]] = defaultdict(list)

    def take(self, path: Path) -> list[tuple[Candidate, Video]]:
        """The videos at one path, with names that may not yet tell them apart."""
        clips = []
        for clip in self._clips(path):
            if problem := clip.problem if _is_utf8("".join((str(path), *clip.folder, clip.name))) else _NOT_UTF8:
                self._left_out[problem].append(clip)
            else:
                clips.append(clip)
        taken = [(clip, self._video(clip, fields)) for clip, fields in self._read_names(path, clips)]
        self._leave_the_rest(clips, {id(clip) for clip, _ in taken})
        if self._model is not None:
            if len(models := sorted({video.model for _, video in taken}, key=natural)) > 1:
                raise WaLabError(
                    f"{path} holds several models ({listing(models)}), so it cannot be named {self._model!r}"
                )
            model = unicodedata.normalize("NFC", self._model)
            taken = [(clip, replace(video, key=video.key._replace(model=model))) for clip, video in taken]
        return self._without_sound_twins(taken)

    def settle(self, taken: list[tuple[Candidate, Video]], known_cases: set[str]) -> Iterator[Video]:
        """Lengthen the names of cases that only a suite or labels tell apart, then keep one video for each key."""
        first: dict[Key, Video] = {}
        by_suite, by_labels = set(), set()  # of cases, so that all models are named alike
        for _, video in taken:
            other = first.setdefault(video.key, video)
            if other.suite != video.suite:
                by_suite.add(video.case)
            if other.labels != video.labels:
                by_labels.add(video.case)
        first.clear()
        kept: dict[Key, Candidate] = {}
        for clip, video in sorted(taken, key=lambda pair: layout.preference(pair[0])):
            if known_cases or video.case in by_suite or video.case in by_labels:
                video = _lengthened(video, video.case in by_suite, video.case in by_labels, known_cases)
            main = kept.setdefault(video.key, clip)
            if main is clip or main.root != clip.root:  # two paths that were given are refused together
                yield video
            elif main.path != clip.path:
                alike = len({unicodedata.normalize("NFC", str(each.path)) for each in (main, clip)}) == 1
                self._left_out[_SAME_SPELLING if alike else ("that would get another's name", "")].append(clip)
        self._warn_of_spellings()

    def sentences(self, videos: list[Video]) -> list[str]:
        sentences = []
        found = {video.path.parts for video in videos} if self._left_out else set()  # given paths may overlap
        for (reason, advice), clips in self._left_out.items():
            if left := list({clip.path: clip for clip in clips if clip.path.parts not in found}.values()):
                pattern = layout.suggest(left[0], with_model=self._with_model.get(left[0].root, False))
                advice = advice or f"--pattern {shlex.quote(pattern)} would take it"
                noun = "set" if reason.startswith("of numbered") else "video"
                sentences.append(
                    f"Left out {counted(len(left), noun)} {reason}, such as {_shown(left[0].path)}: {advice}."
                )
        for reason, folders in self._skipped.items():
            sentences.append(f"Left out {counted(len(folders), 'folder')} {reason}, such as {_shown(folders[0])}.")
        return sentences

    def _clips(self, path: Path) -> Iterable[Candidate]:
        try:
            if is_series(path) and (frames := frame_files(path)):
                return [Candidate(path.parent, (), path.name.replace("*", NUMBER), len(frames))]
            path.stat()
        except OSError as error:
            raise WaLabError(f"{_shown(path)}: {error.strerror}") from error
        if not path.is_dir():
            return [Candidate(path.parent, (), path.name)]
        wanted = self._pattern.match if self._pattern else bool
        return walk(path, wanted, lambda folder, reason: self._skipped[reason].append(folder))

    def _read_names(self, path: Path, clips: list[Candidate]) -> Iterable[tuple[Candidate, layout.Fields]]:
        if pattern := self._pattern:
            self._with_model[path] = "model" in pattern.fields
            read = ((clip, layout.by_pattern(pattern, clip, alone=_is_alone(clip, path))) for clip in clips)
            return ((clip, fields) for clip, fields in read if fields is not None)
        if path.is_dir():
            clips, holds_models = layout.usual(path, clips)
            self._with_model[path] = holds_models and self._model is None
        return layout.named_in_place(clips)

    def _video(self, clip: Candidate, fields: layout.Fields) -> Video:
        key = Key(*(self._name(fields.get(part, "")) for part in Key._fields))
        suite = self._name(fields["suite"]) or next((name for name in SUITES if key.case.startswith(f"{name}_")), None)
        names = self._pattern.labels if self._pattern else []
        values = tuple(self._name(fields[name]) for name in names)
        return Video(key, suite, clip.path, self._labels.setdefault(values, dict(zip(names, values, strict=True))))

    def _name(self, spelt: str) -> str:
        return self._names.setdefault(spelt, unicodedata.normalize("NFC", spelt))

    def _leave_the_rest(self, clips: list[Candidate], taken: set[int]) -> None:
        where = "that the pattern does not fit" if self._pattern else "outside the usual layout"
        for clip in clips:
            if id(clip) not in taken and clip.frames != 1:
                unsure = clip.frames and not clip.is_main
                self._left_out["of numbered pictures (inputs, or several series)" if unsure else where, ""].append(clip)

    def _without_sound_twins(self, taken: list[tuple[Candidate, Video]]) -> list[tuple[Candidate, Video]]:
        sounding = {
            (clip.folder, layout.SOUND.sub("", clip.stem)) for clip, _ in taken if layout.SOUND.search(clip.stem)
        }
        silent = sounding.intersection((clip.folder, clip.stem) for clip, _ in taken)
        kept = []
        for clip, video in taken:
            if silent and layout.SOUND.search(clip.stem) and (clip.folder, layout.SOUND.sub("", clip.stem)) in silent:
                self._left_out["named as another's copy with sound", ""].append(clip)
            else:
                kept.append((clip, video))
        return kept

    def _warn_of_spellings(self) -> None:
        names = self._names
        accented = [name for spelt, name in names.items() if not spelt.isascii()]
        if merged := {name for name, count in Counter(accented).items() if count > 1}:
            warn(f"Names that are spelt in two Unicode forms are taken as one: {listing(sorted(merged))}.")
        if spaced := {name for name in names.values() if name != name.strip() and name.strip() in names}:
            warn(f"Names that differ only by a space at the end are kept apart: {listing(map(repr, sorted(spaced)))}.")


def _is_alone(clip: Candidate, given: Path) -> bool:
    """Whether the path that was given is this very video."""
    return clip.root != given or (clip.is_main and not clip.folder)


def _lengthened(video: Video, by_suite: bool, by_labels: bool, known_cases: set[str]) -> Video:
    """With all its labels, needed or not, so that further videos do not change the name again."""

    def name(suite: bool, labels: bool) -> str:
        parts = [video.suite if suite else None, *(video.labels.values() if labels else ()), video.case]
        return "_".join(filter(None, parts))

    longer = (name(suite, labels) for suite in (True, by_suite) for labels in (True, by_labels))
    case = next((case for case in longer if case in known_cases), name(by_suite, by_labels))
    return replace(video, key=video.key._replace(case=case))


def _is_utf8(text: str) -> bool:
    return text.isascii() or text == text.encode(errors="replace").decode()


def _shown(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
