"""Deciding what is left to do in a run, and that doing it will lose nothing."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from wa_lab.errors import VideoError, WaLabError, warn
from wa_lab.names import Key, composed, counted, listing
from wa_lab.scoring.discover.find import Video
from wa_lab.scoring.discover.gather import Gathered
from wa_lab.scoring.jobs import Job
from wa_lab.store.folder import Holdings, RunFolder
from wa_lab.store.records import Record
from wa_lab.store.shards import Coverage, Shard
from wa_lab.video.source import exists, video_hash, video_stamp

#: Videos are looked up this many at a time, so that memory does not grow with the run.
_BATCH = 1000
_HASHING_THREADS = 4


class Recorder:
    """Makes the records under which one run stores videos."""

    def __init__(self, folder: Path, stored_keys: Iterable[Key]) -> None:
        self._inside = f"{folder}{os.sep}"
        # Version 1 stored names as the file system spelt them. They keep that spelling.
        self._spellings: dict[Key, Key] = {}
        for stored in stored_keys:
            key = _composed_key(stored)
            if key != stored:
                self._spellings[key] = stored

    def stored_key(self, video: Video) -> Key:
        return self._spellings.get(video.key, video.key)

    def record(self, video: Video, stamp: str, sha256: str) -> Record:
        path = str(video.path).removeprefix(self._inside)  # relative inside the run, so that the run can move
        return Record(self.stored_key(video), video.suite, _as_json(video.labels), path, stamp, sha256)


@dataclass
class Backlog:
    """What one shard has to do: records to write first, and then jobs to measure."""

    recorder: Recorder
    #: The time of the run's newest record.
    last_written: int
    jobs: list[Job] = field(default_factory=list)
    #: How many videos have every value already.
    kept: int = 0
    #: Records of this shard's videos that are new, moved, changed or pruned.
    own: list[Record] = field(default_factory=list)
    #: Records of videos that are new to other shards.
    others: list[Record] = field(default_factory=list)


class _Sighting(NamedTuple):
    """A video that was found, with its record as it is now and as the run has it."""

    video: Video
    new: Record
    old: Record | None

    @property
    def is_touched(self) -> bool:
        """Whether the video was hashed before, and that hash may no longer hold."""
        return self.old is not None and bool(self.old.sha256) and self.new.stamp != self.old.stamp


class _Clash(NamedTuple):
    """A video that would take the name of another, which was scored at ``stored_path``."""

    video: Video
    stored_path: Path


class Planner:
    """Sets the videos that were found beside a run's ``holdings``. It reports on its way through ``say``."""

    def __init__(self, folder: RunFolder, holdings: Holdings, say: Callable[[str], None]) -> None:
        self._folder = folder
        self._holdings = holdings
        self._say = say
        self._recorder = Recorder(folder.path, holdings.keys())

    def plan(
        self, gathered: Gathered, metrics: tuple[str, ...], shard: Shard, *, replace: bool, prune: bool
    ) -> Backlog:
        """Return what ``shard`` has to do. ``replace`` and ``prune`` are as for ``wa.score``."""
        videos = gathered.videos
        backlog = Backlog(self._recorder, self._holdings.last_written())
        retries: list[Job] = []
        clashes: list[_Clash] = []
        changed: list[Key] = []
        for video, new, old in self._sightings(video for video in videos if shard.holds(video.key)):
            if new != old:
                backlog.own.append(new)

            if old and _may_have_changed(old, new):
                if not replace and self._is_another_file(old, new):
                    clashes.append(_Clash(video, self._path_of(old)))
                elif old.sha256:
                    changed.append(video.key)

            has_value = self._holdings.outcomes(new)
            due = tuple(metric for metric in metrics if not has_value.get(metric))
            if not due:
                backlog.kept += 1
            elif all(metric in has_value for metric in due):
                retries.append(Job(video, due, new.stamp, new.sha256))
            else:
                backlog.jobs.append(Job(video, due, new.stamp, new.sha256))

        if clashes:
            raise WaLabError(_clash_message(self._folder.path, clashes))
        if changed:
            tell = self._say if replace else warn
            tell(
                f"The files of {counted(len(changed), 'video')} have changed, so new results replace the stored ones: "
                f"{listing(changed, 3)}."
            )
        # Failures come last, so that videos which end their workers cannot keep the rest from being scored.
        backlog.jobs += retries
        if prune and (stale := self.stale(gathered)):
            backlog.own += [record._replace(path=None) for record in stale]
            self._say(f"Pruned {counted(len(stale), 'video')}: {listing(record.key for record in stale)}.")
        if shard.of > 1:
            backlog.others = self._new_to_others(videos, metrics, shard)
        return backlog

    def stale(self, gathered: Gathered) -> list[Record]:
        """Return the records that pruning removes, with absolute paths.

        They are of videos that were not found now, and whose file either has another name now, or is gone from within
        what was searched. That is a given path, or a model's suite of which videos were found, wherever it is now.
        """
        found_keys = {video.key for video in gathered.videos}
        found_paths = {video.path for video in gathered.videos}
        given = set(gathered.paths)
        # A video that was named by itself says nothing of its model's others.
        searched = {(video.key.model, video.suite) for video in gathered.videos if video.path not in given}

        records = []
        for old in self._holdings.records():
            key = _composed_key(old.key)
            if key in found_keys:
                continue
            path = self._path_of(old)
            of_searched_model = (key.model, old.suite) in searched or (key.model, None) in searched
            was_searched = of_searched_model or not given.isdisjoint(path.parents)
            if path in found_paths or (was_searched and not exists(path)):
                records.append(old._replace(path=str(path)))
        return records

    def _sightings(self, videos: Iterator[Video]) -> Iterator[_Sighting]:
        """Yield each video's sighting. Only videos whose stamp has changed are hashed again."""
        hashing = ThreadPoolExecutor(_HASHING_THREADS)
        announced = False
        try:
            while batch := [self._sighting(video) for video in islice(videos, _BATCH)]:
                touched = [sighting for sighting in batch if sighting.is_touched]
                if touched and not announced:
                    self._say("Checking whether the videos that were moved or touched have changed.")
                    announced = True
                rehashed = hashing.map(_rehashed, touched)
                for sighting in batch:
                    yield self._with_stored_facts(next(rehashed) if sighting.is_touched else sighting)
        finally:
            hashing.shutdown(wait=False, cancel_futures=True)

    def _sighting(self, video: Video) -> _Sighting:
        """Return a video's sighting, with its present stamp and the hash that the run has for it."""
        old = self._stored_record(video)
        stamp = _or_empty(video_stamp, video.path)
        sha256 = old.sha256 if old else ""
        return _Sighting(video, self._recorder.record(video, stamp, sha256), old)

    def _with_stored_facts(self, sighting: _Sighting) -> _Sighting:
        """Return a sighting with the suite and the labels that the run has for its video, where none is given now."""
        video, new, old = sighting
        if old is None or (old.suite, old.labels) == (new.suite, new.labels):
            return sighting
        if old.path is None and old.sha256 != new.sha256:  # another video has taken a pruned one's name
            return sighting
        labels = {**self._holdings.labels(old), **video.labels}
        video = dataclasses.replace(video, suite=video.suite or old.suite, labels=labels)
        return _Sighting(video, new._replace(suite=video.suite, labels=_as_json(labels)), old)

    def _stored_record(self, video: Video) -> Record | None:
        return self._holdings.record(self._recorder.stored_key(video))

    def _path_of(self, record: Record) -> Path:
        return self._folder.path / str(record.path)

    def _is_another_file(self, old: Record, new: Record) -> bool:
        """Return whether a video whose content may have changed is another file, and not the stored one rewritten."""
        if old.path == new.path:
            return False
        if not exists(self._path_of(old)):
            return bool(old.sha256)  # one that was never read has no results to lose
        return _or_empty(video_hash, self._path_of(old)) != _or_empty(video_hash, self._path_of(new))

    def _new_to_others(self, videos: list[Video], metrics: tuple[str, ...], shard: Shard) -> list[Record]:
        """Return records of other shards' videos that were added since they, this one or the whole run last began.

        Without these records the run would look whole.
        """
        coverage = Coverage(self._folder.provenance())

        @cache
        def is_late(model: str, holder: Shard) -> bool:
            either_began = any(coverage.has_begun(model, *pair) for pair in product(metrics, [holder, shard]))
            return either_began or any(coverage.is_whole(model, metric) for metric in metrics)

        records = []
        holders = set()
        for video in videos:
            holder = Shard.holding(video.key, shard.of)
            if holder != shard and is_late(video.key.model, holder) and self._stored_record(video) is None:
                records.append(self._recorder.record(video, stamp="", sha256=""))
                holders.add(holder)
        if records:
            self._say(f"Shard {listing(sorted(holders), 20)} has {counted(len(records), 'video')} left to score.")
        return records


def _may_have_changed(old: Record, new: Record) -> bool:
    """Return whether the run holds a video that has other content now, or whose content it never learnt."""
    if not old.path:  # it was pruned
        return False
    return not old.sha256 or new.sha256 != old.sha256


def _rehashed(sighting: _Sighting) -> _Sighting:
    """Return a sighting with the hash that its video has now.

    A video that cannot be read just now keeps its hash and its results, and the path at which it had them. It loses its
    stamp, so it is checked next time.
    """
    video, new, old = sighting
    if sha256 := _or_empty(video_hash, video.path):
        return _Sighting(video, new._replace(sha256=sha256), old)
    stored_path = old.path if old else None
    return _Sighting(video, new._replace(path=stored_path or new.path, stamp=""), old)


def _or_empty(read: Callable[[Path], str], path: Path) -> str:
    """Return a video's stamp or hash, or "" if it cannot be read. The worker will state the cause."""
    try:
        return read(path)
    except VideoError:
        return ""


def _as_json(labels: Mapping[str, str]) -> str | None:
    return json.dumps(dict(labels), sort_keys=True, ensure_ascii=False) if labels else None


def _composed_key(key: Key) -> Key:
    return Key(composed(key.model), composed(key.case), composed(key.sample))


def _clash_message(folder: Path, clashes: list[_Clash]) -> str:
    first, *rest = clashes
    more = (f" The same goes for {counted(len(rest), 'other video')}.") if rest else ""
    return (
        f"{first.video.path} would replace the results of {first.video.key} in {folder}, which are of another video, "
        f"{first.stored_path}.{more} To keep both, name them apart with --model or --pattern. To drop the stored "
        "results, add --replace (replace=True in Python)."
    )
