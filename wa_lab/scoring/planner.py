"""Deciding what is left to do in a run, and that doing it will lose nothing."""

from __future__ import annotations

import json
import unicodedata
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from wa_lab.errors import VideoError, WaLabError, warn
from wa_lab.names import Key, counted, listing
from wa_lab.scoring.discover.find import Video
from wa_lab.scoring.jobs import Job
from wa_lab.store.folder import Holdings, RunFolder
from wa_lab.store.records import Record
from wa_lab.store.shards import Shard, begun_shards
from wa_lab.video.source import exists, video_hash, video_stamp

_AT_ONCE = 1000


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    kept: int = 0  # videos that have every value already
    #: Records to write first: of videos that are new, moved, changed or pruned, and of those new to other shards.
    own: list[Record] = field(default_factory=list)
    others: list[Record] = field(default_factory=list)


class Planner:
    """Sets found videos beside what a run holds, which it reads from ``stored``, the run's joined tables."""

    def __init__(self, folder: Path, stored: Holdings, say: Callable[[str], None]) -> None:
        self._folder, self._stored, self._say = folder, stored, say
        # Version 1 stored names as the file system spelt them. They keep that spelling.
        keys = stored.keys()
        self._spelling = {tidy: key for key in keys if (tidy := _composed(key)) != key}

    @property
    def newest(self) -> int:
        return self._stored.last_written()

    def record(self, job: Job) -> Record:
        video = job.video
        path = str(video.path).removeprefix(f"{self._folder}/")  # relative inside the run, so that it can move
        labels = json.dumps(dict(video.labels), sort_keys=True, ensure_ascii=False) if video.labels else None
        return Record(self._spelling.get(video.key, video.key), video.suite, labels, path, job.stamp, job.sha256)

    def plan(self, videos: list[Video], metrics: tuple[str, ...], shard: Shard, *, replace: bool, prune: bool) -> Plan:
        plan, clashes, changed = Plan(), [], []
        retries: list[Job] = []
        own = (video for video in videos if shard.of == 1 or Shard.holding(video.key, shard.of) == shard)
        for job, old in self._identified(own, metrics):
            if (record := self.record(job)) != old:
                plan.own.append(record)
            if old and old.path and (job.sha256 != old.sha256 or not old.sha256):
                if old.path != record.path and not replace and self._is_another(old, job):
                    clashes.append((job.video, self._folder / old.path))
                elif old.sha256:
                    changed.append(job.video.key)
            tried = self._stored.outcomes(record)
            if due := tuple(metric for metric in metrics if not tried.get(metric)):
                # Failures come last, so that videos which end their workers cannot keep the rest from being scored.
                (retries if tried.keys() >= set(due) else plan.jobs).append(Job(job.video, due, job.stamp, job.sha256))
            else:
                plan.kept += 1
        if clashes:
            raise WaLabError(self._clash(clashes))
        if changed:
            warn(f"New content replaces the stored results of {counted(len(changed), 'video')}: {listing(changed, 3)}.")
        plan.jobs += retries
        plan.own += self._pruned(videos) if prune else []
        plan.others = self._new_to_others(videos, shard) if shard.of > 1 else []
        return plan

    def _old(self, key: Key) -> Record | None:
        return self._stored.record(self._spelling.get(key, key))

    def _identified(self, videos: Iterator[Video], metrics: tuple[str, ...]) -> Iterator[tuple[Job, Record | None]]:
        """Each video's stamp and, if it was hashed before, its hash now; beside its old record."""
        hashing, announced = ThreadPoolExecutor(4), False
        try:
            while batch := list(islice(videos, _AT_ONCE)):
                olds = [self._old(video.key) for video in batch]
                jobs = [
                    Job(video, metrics, _or_nothing(video_stamp, video.path), old.sha256 if old else "")
                    for video, old in zip(batch, olds, strict=True)
                ]
                touched = [i for i, old in enumerate(olds) if old and old.sha256 and jobs[i].stamp != old.stamp]
                if touched and not announced:
                    self._say("Checking by hash the videos that were moved or touched.")
                    announced = True
                for i, job in zip(touched, hashing.map(_rehashed, [jobs[i] for i in touched]), strict=True):
                    jobs[i] = job
                yield from zip(jobs, olds, strict=True)
        finally:
            hashing.shutdown(wait=False, cancel_futures=True)

    def _is_another(self, old: Record, job: Job) -> bool:
        """Whether the file that was stored under this name is still there, and is not the same video."""
        before = self._folder / str(old.path)
        return exists(before) and _or_nothing(video_hash, before) != _or_nothing(video_hash, job.video.path)

    def _clash(self, clashes: list[tuple[Video, Path]]) -> str:
        (video, before), more = clashes[0], f" (likewise {len(clashes) - 1:,} more)" if clashes[1:] else ""
        return (
            f"{self._folder} holds {video.key} from {before}, and {video.path} is another video{more}. To keep both, "
            "name them apart with --model or --pattern; to drop the stored results, add --replace."
        )

    def _pruned(self, videos: list[Video]) -> list[Record]:
        """Stored videos that were not found now, and whose file is gone or goes by another name."""
        keys, paths = {video.key for video in videos}, {str(video.path) for video in videos}
        absent = [
            (old, self._folder / str(old.path)) for old in self._stored.records() if _composed(old.key) not in keys
        ]
        pruned = [old._replace(path=None) for old, path in absent if str(path) in paths or not exists(path)]
        if pruned:
            self._say(f"Pruned {counted(len(pruned), 'video')}: {listing(old.key for old in pruned)}.")
        return pruned

    def _new_to_others(self, videos: list[Video], shard: Shard) -> list[Record]:
        """Videos that were added after their shard, or this one, last began. Otherwise the run would look whole."""
        begun, new = begun_shards(RunFolder(self._folder).provenance()), {}
        for video in videos:
            holder, known = Shard.holding(video.key, shard.of), begun.get(video.key.model, set())
            if holder != shard and known & {holder, shard} and not self._old(video.key):
                new[video.key] = holder, self.record(Job(video, (), "", ""))
        if new:
            shards = listing(sorted({holder for holder, _ in new.values()}), 20)
            self._say(f"Shard {shards} has {counted(len(new), 'video')} left to score.")
        return [record for _, record in new.values()]


def _composed(key: Key) -> Key:
    return Key(*(unicodedata.normalize("NFC", part) for part in key))


def _rehashed(job: Job) -> Job:
    """What cannot be read just now keeps its results, and with no stamp it is checked again next time."""
    sha256 = _or_nothing(video_hash, job.video.path)
    return replace(job, sha256=sha256) if sha256 else replace(job, stamp="")


def _or_nothing(read: Callable[[Path], str], path: Path) -> str:
    try:
        return read(path)
    except VideoError:  # the worker will state it
        return ""
