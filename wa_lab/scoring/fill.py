"""Scoring videos into a run folder. Doing it again does only what is missing, failed or changed."""

from __future__ import annotations

import atexit
import dataclasses
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.errors import warn
from wa_lab.files import PathLike, absolute
from wa_lab.metrics.settings import Settings
from wa_lab.names import Key, counted, listing, natural
from wa_lab.runs.load import load
from wa_lab.runs.run import Run
from wa_lab.scoring.discover.find import Video
from wa_lab.scoring.discover.gather import Gathered, gather
from wa_lab.scoring.jobs import Job, Ready
from wa_lab.scoring.planner import Backlog, Planner
from wa_lab.scoring.progress import Progress
from wa_lab.scoring.workers.pool import Pool
from wa_lab.scoring.workers.start import open_pool
from wa_lab.store.folder import RunFolder, Writer
from wa_lab.store.records import Result
from wa_lab.store.shards import Shard

_FAILURES_KEPT = 10
_MODELS_NAMED = 12


@dataclass
class VideoCounts:
    """How many videos one call scored, kept and failed on. A video that fails on any metric counts as failed."""

    scored: int = 0
    kept: int = 0  # had every value already
    failed: int = 0
    #: The reasons of the first few failures.
    failures: dict[Key, str] = field(default_factory=dict)

    def add(self, key: Key, results: list[Result]) -> None:
        """Count a video that has just been measured."""
        reasons = dict.fromkeys(result.error for result in results if result.error is not None)
        if not reasons:
            self.scored += 1
            return
        self.failed += 1
        if len(self.failures) < _FAILURES_KEPT:
            self.failures[key] = "; ".join(reasons)

    def failure_report(self) -> str:
        """Return how many videos failed, with a line for the cause of each of the first few."""
        total = self.scored + self.kept + self.failed
        lines = [f"Scoring failed on {self.failed:,} of {counted(total, 'video')}:"]
        lines += [f"{key}: {reason}" for key, reason in self.failures.items()]
        if self.failed > len(self.failures):
            lines.append("The error columns of run.videos hold every cause.")
        return "\n".join(lines)


class Scoring:
    """The steps of ``wa.score`` and ``wa-lab score``, whose arguments it takes.

    Making one checks the options and finds the videos. Only ``fill`` measures and writes.
    """

    def __init__(
        self,
        videos: Any,
        out: PathLike | None = None,
        *,
        model: str | None = None,
        case: str | None = None,
        sample: str | int | None = None,
        pattern: str | None = None,
        layout: str | None = None,
        value_range: Sequence[float] | None = None,
        progress: bool = True,
        **options: Any,
    ) -> None:
        self._settings = Settings.of(**options)
        self._progress = Progress(shown=progress)
        self._folder = RunFolder(temporary_folder() if out is None else absolute(out))
        self._gathered = gather(
            videos,
            self._folder.path,
            model=model,
            case=case,
            sample=sample,
            pattern=pattern,
            layout=layout,
            value_range=value_range,
        )
        self._videos_per_model = Counter(video.key.model for video in self._gathered.videos)
        self._models = sorted(self._videos_per_model, key=natural)

    def dry_run(self, *, shard: str | None = None, prune: bool = False) -> pd.DataFrame:
        """Return a row for each video that would be scored. With ``prune``, rows follow for those that would go."""
        share = Shard.parse(shard)
        self._announce_videos()
        videos = [video for video in self._gathered.videos if share.holds(video.key)]
        self._announce_share(share, len(videos))
        if not prune:
            return Gathered(videos).table()

        stale = self._stale_videos()
        if stale:
            self._progress.say(f"Would prune {counted(len(stale), 'video')}, marked in the column would_prune.")
        else:
            self._progress.say("There is nothing to prune.")
        table = Gathered(videos + stale).table()
        return table.assign(would_prune=table.index >= len(videos))

    def fill(
        self,
        *,
        shard: str | None = None,
        ray: str | None = None,
        replace: bool = False,
        prune: bool = False,
        treatment: str = "",
    ) -> VideoCounts:
        """Measure and store what the run lacks. Nothing is created in its folder until a worker has its weights.

        ``treatment`` names what was done to the videos beforehand, and goes into the protocols.
        """
        share = Shard.parse(shard)
        self._folder.check_destination()
        self._announce_videos()
        try:
            with open_pool(self._settings, ray) as pool:
                ready = pool.start()
                self._announce_devices(ready)
                with self._folder.writer(self._protocols(ready, treatment), share, self._models) as writer:
                    self._gathered.keep_frames()
                    backlog = self._plan(share, replace=replace, prune=prune)
                    writer.begin(ready.provenance, backlog.last_written, backlog.own, backlog.others)
                    self._announce_backlog(backlog, share)
                    return self._work_off(backlog, pool, writer)
        except KeyboardInterrupt:
            advice = f"Finished videos are kept in {self._folder.path}: run the same command again to resume."
            print(f"Stopped. {advice}", file=sys.stderr, flush=True)
            raise

    def load(self) -> Run:
        """Return the run as the folder holds it. It carries a user's own backend, which no folder can store."""
        backend = self._settings.backend
        return dataclasses.replace(load(self._folder.path), backend=None if backend.is_built_in else backend)

    def _protocols(self, ready: Ready, treatment: str) -> dict[str, str]:
        protocols = {metric: self._settings.protocol(metric, weights) for metric, weights in ready.weights.items()}
        return {metric: str(protocol.treated(treatment)) for metric, protocol in protocols.items()}

    def _plan(self, shard: Shard, *, replace: bool, prune: bool) -> Backlog:
        with self._folder.holdings() as holdings:
            planner = Planner(self._folder, holdings, self._progress.say)
            return planner.plan(self._gathered, self._settings.metrics, shard, replace=replace, prune=prune)

    def _stale_videos(self) -> list[Video]:
        if not self._folder.is_run():
            return []
        with self._folder.holdings() as holdings:
            records = Planner(self._folder, holdings, self._progress.say).stale(self._gathered)
        return [Video(record.key, record.suite, Path(str(record.path))) for record in records]

    def _work_off(self, backlog: Backlog, pool: Pool, writer: Writer) -> VideoCounts:
        """Have the pool measure every job, and store each video as it finishes."""
        counts = VideoCounts(kept=backlog.kept)
        with self._progress.bar(len(backlog.jobs)) as bar:
            for job, results in pool.measure(backlog.jobs):
                record = backlog.recorder.record(job.video, job.stamp, _measured_hash(job, results))
                writer.write(record, results)
                counts.add(job.video.key, results)
                bar.set_postfix_str(f"{counts.failed} failed", refresh=False)
                bar.update()
        return counts

    def _announce_videos(self) -> None:
        """Say what was found, and warn of what was left out."""
        counts = self._videos_per_model
        models = listing((f"{model} ({counts[model]:,})" for model in self._models), _MODELS_NAMED)
        self._progress.say(f"Found {counted(counts.total(), 'video')} of {counted(len(counts), 'model')}: {models}.")
        for sentence in self._gathered.left_out:
            warn(sentence)

    def _announce_devices(self, ready: Ready) -> None:
        devices = dict.fromkeys(meter["device"] for meter in ready.provenance["meters"].values())
        self._progress.say(f"Measuring on {listing(devices)}.")

    def _announce_share(self, shard: Shard, count: int) -> None:
        if shard.of > 1:
            self._progress.say(f"Shard {shard} takes {count:,} of them.")

    def _announce_backlog(self, backlog: Backlog, shard: Shard) -> None:
        to_do = len(backlog.jobs)
        self._announce_share(shard, backlog.kept + to_do)
        if backlog.kept:
            self._progress.say(f"{backlog.kept:,} already scored, {to_do:,} to do.")


def temporary_folder() -> Path:
    """Return a new folder that lasts until Python exits."""
    folder = tempfile.mkdtemp(prefix="wa_lab-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return absolute(folder)


def _measured_hash(job: Job, results: list[Result]) -> str:
    """Return the hash of what the worker read, or the planner's if the worker could not read the video."""
    for result in results:
        if result.facts:
            return result.facts["sha256"]
    return job.sha256
