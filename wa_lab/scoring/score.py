"""``wa.score``: measuring videos into a run folder. Doing it again does only what is missing, failed or changed."""

import atexit
import dataclasses
import hashlib
import re
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from wa_lab import host
from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike, absolute, replacing
from wa_lab.metrics.settings import Settings
from wa_lab.names import KEY, composed, counted, listing
from wa_lab.runs.load import load
from wa_lab.runs.run import Run
from wa_lab.runs.store import MAX_SHARDS, RunFolder, label_columns, shard_of
from wa_lab.runs.store_writer import Writer, open_writer
from wa_lab.scoring import plan
from wa_lab.scoring.clip import reasons_of
from wa_lab.scoring.discover import as_table, discover
from wa_lab.scoring.workers import Description, Pool, local_pool
from wa_lab.table import key_of, video_names
from wa_lab.video.arrays import as_frames, is_clip

_FAILURES_NAMED = 10


class Scoring:
    """The steps of ``wa.score`` and ``wa-lab score``. ``videos`` may be uint8 frames, T×H×W×3.

    Making one finds the videos, and sets them beside those that the run holds. Only ``fill`` measures and writes.
    """

    def __init__(
        self,
        videos: Any,
        out: PathLike | None,
        pattern: str | None = None,
        shard: str | None = None,
        prune: bool = False,
        progress: bool = True,
        **names: object,
    ) -> None:
        self._folder = folder = RunFolder(temporary_folder() if out is None else absolute(out))
        self._shard = number, count = _parsed_shard(shard)
        self._prune = prune
        self._progress = progress
        chosen = {part: composed(str(name)) for part, name in names.items() if name is not None}
        if not all(map(str.strip, chosen.values())):
            raise WaLabError("The name of a model, case or sample cannot be empty.")

        self._frames = {}
        if is_clip(videos):  # they become a video inside the run, in a folder that is named after its content
            digest = hashlib.sha256(str(videos.shape).encode())
            digest.update(videos.data)
            path = folder.path / "frames" / f"clip_{digest.hexdigest()[:12]}"
            found = as_table([{"model": "frames", "case": path.name, "path": str(path)} | chosen])
            searched = [path]
            self._frames = {path / f"{place:06d}.png": frame for place, frame in enumerate(videos)}
        else:
            found, searched = discover(videos, pattern, chosen)

        self._stored = stored = folder.records()
        found = plan.named_as_stored(found, stored, prune)
        self._counts = counts = found.model.value_counts(sort=False).to_dict()
        models = listing((f"{model} ({total:,})" for model, total in counts.items()), 12)
        self._say(f"Found {counted(len(found), 'video')} of {counted(len(counts), 'model')}: {models}.")
        self._stale = stored.head(0)
        if prune:
            self._stale = plan.stale(found, stored, searched)
            self._say(f"To be pruned: {video_names(self._stale) or 'nothing'}.")
        if count > 1:
            found = found[[shard_of(key, count) == number for key in found[KEY].to_numpy()]].reset_index(drop=True)
            self._say(f"Shard {shard} takes {len(found):,} of them.")
        self._own = found

    def dry_run(self) -> pd.DataFrame:
        """Return a row for each video that would be scored. With ``prune``, rows follow for those that would go."""
        videos = pd.concat([self._own, self._stale], ignore_index=True)
        table = videos[[*KEY, "suite", "path"]].join(label_columns(videos.labels))
        return table.assign(would_prune=table.index >= len(self._own)) if self._prune else table

    def fill(self, settings: Settings, ray: str | None = None, replace: bool = False) -> pd.DataFrame:
        """Measure and store what the run lacks. Nothing is created in its folder until a worker has its weights.

        Returns a row for each video, which says whether it was ``scored``, ``kept`` or ``failed``, and any ``error``.
        """
        path = self._folder.path
        other = next(path.glob("[!.]*"), None)  # listed first, since another shard may be creating the run
        if path.is_file() or (other and not self._folder.is_run()):
            raise WaLabError(f"{path} is not a wa_lab run, and holds something else. Name a new or empty folder.")
        try:
            with _pool(settings, ray) as pool:
                first = pool.open()
                devices = first["cards"] or {meter["device"] for meter in first["meters"].values()}
                self._say(f"Measuring on {listing(devices, 16)}.")
                with open_writer(self._folder, first["protocols"], *self._shard) as writer:
                    return self._work_off(pool, first, writer, replace)
        except KeyboardInterrupt:
            self._say(f"Stopped. Finished videos are kept in {path}: run the same command again to resume.")
            raise

    def run(self, settings: Settings, ray: str | None = None, replace: bool = False) -> Run:
        """Fill the run and return it, with a warning of any failures. It carries a user's own backend."""
        if report := failure_report(self.fill(settings, ray, replace)):
            warn(report)
        backend = None if settings.backend.is_built_in else settings.backend
        return dataclasses.replace(load(self._folder.path), backend=backend)

    def _work_off(self, pool: Pool, first: Description, writer: Writer, replace: bool) -> pd.DataFrame:
        """Store the videos that are new, moved, changed or pruned, and then each video's results as they come."""
        for file, frame in self._frames.items():  # as PNG, which loses nothing, to be inspected later
            if not file.exists():
                with replacing(file) as scratch:
                    Image.fromarray(frame).save(scratch, compress_level=1)

        shard, shards = self._shard
        start = {"started": datetime.now(UTC).isoformat(), "shard": shard, "shards": shards}
        start |= {"models": list(self._counts), "found": self._counts}
        videos = plan.current(self._own, self._stored, replace, self._progress)
        writer.clock = int(self._stored.written.to_numpy().max(initial=0))
        for news in (videos[videos.is_news], self._stale.assign(path=None)):
            writer.write((row._asdict() for row in news.itertuples()), start | first)

        protocols = first["protocols"]
        jobs = plan.jobs(videos, self._folder.results(videos, {}), protocols)
        if len(jobs) < len(videos):
            self._say(f"{len(videos) - len(jobs):,} already scored, {len(jobs):,} to do.")
        errors = {}
        with host.progress(pool.measure(jobs), "Scoring", total=len(jobs), disable=not self._progress) as finishing:
            for video, results, worker in finishing:
                record = videos.loc[video].to_dict()
                for result in results:  # what the worker read is what the values are of
                    record |= {name: result[name] for name in ("sha256", "stamp") if name in result}
                rows = [result | record | {"protocol": protocols[result["metric"]]} for result in results]
                writer.write([record], start | worker, rows)
                if reasons := reasons_of(results):
                    errors[video] = reasons
                    finishing.set_postfix(failed=len(errors), refresh=False)

        failed = videos.index.isin(errors)
        was_due = videos.index.isin([job.video for job in jobs])
        return videos[KEY].assign(scored=was_due & ~failed, kept=~was_due, failed=failed, error=pd.Series(errors))

    def _say(self, message: str) -> None:
        if self._progress:
            host.say(message)


def _parsed_shard(text: str | None) -> tuple[int, int]:
    match = re.fullmatch("([0-9]+)/([0-9]+)", "0/1" if text is None else str(text))
    if not match or not int(match[1]) < int(match[2]) <= MAX_SHARDS:
        raise WaLabError(f"{text!r} is not a shard. Write I/N, with I from 0 to N − 1 and N up to {MAX_SHARDS:,}.")
    return int(match[1]), int(match[2])


def _pool(settings: Settings, ray: str | None) -> AbstractContextManager[Pool]:
    if ray is None:
        return closing(local_pool(settings))
    from wa_lab.scoring.cluster import ray_pool

    return ray_pool(settings, ray)


def failure_report(outcomes: pd.DataFrame) -> str:
    """Return how many videos failed, with a line for the cause of each of the first few; or "" if none did."""
    failed = outcomes[outcomes.failed]
    lines = [f"Scoring failed on {len(failed):,} of {counted(len(outcomes), 'video')}:"]
    lines += [f"{key_of(row)}: {row.error}" for row in failed.head(_FAILURES_NAMED).itertuples()]
    if len(failed) > _FAILURES_NAMED:
        lines.append("The error columns of run.videos, which wa-lab export writes, hold every cause.")
    return "\n".join(lines) if len(failed) else ""


def temporary_folder() -> Path:
    """Return a new folder that lasts until Python exits."""
    folder = tempfile.mkdtemp(prefix="wa_lab-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return absolute(folder)


def score_table(videos: pd.DataFrame, out: PathLike, settings: Settings, progress: bool = True) -> Run:
    """Score a table of model, case, sample, path and labels into ``out``. Its videos replace stored ones."""
    return Scoring(videos, out, progress=progress).run(settings, replace=True)


def score(
    videos: Any,
    out: PathLike | None = None,
    *,
    model: str | None = None,
    case: str | None = None,
    sample: str | int | None = None,
    pattern: str | None = None,
    layout: str | None = None,
    value_range: Sequence[float] | None = None,
    shard: str | None = None,
    ray: str | None = None,
    replace: bool = False,
    prune: bool = False,
    dry_run: bool = False,
    progress: bool = True,
    **options: Any,
) -> Any:
    """Score videos into a run folder, and return the ``Run``. Results that the folder already holds are kept.

    Args:
        videos: A video, a folder, a CSV file or DataFrame with the columns ``model``, ``case`` and ``path``, or a
            list of those; or one clip in any form that ``wa.measure`` takes, with its ``layout`` and ``value_range``.
        out: The run folder. Without it the run lasts until Python exits.
        model: The model's name, by default its folder's.
        case: The case's name, for one video or clip.
        sample: The sample's name, such as a seed.
        pattern: Names the parts of each path, as in ``"{model}/*/{case}-{sample}.mp4"``.
        shard: "I/N" scores only share I of N, counting from 0.
        ray: "local", "auto" or a cluster's address spreads the work.
        replace: Let a video take the place of other content that the run holds under its name, from another path.
        prune: Remove the run's videos that were deleted or renamed, of the folders and models that ``videos`` holds.
        dry_run: Score nothing, and return a DataFrame of what would be scored, as what. With ``prune`` it also
            has the videos that would be removed, marked in the column ``would_prune``.
        progress: False hides the progress, but not the warnings.
        options: How to measure. ``backend`` is "official", "classical" or a ``wa.Backend``; ``metrics`` names some
            of "aepe" and "smoothness"; ``weights`` is a folder; ``device`` is such as "cuda:1"; ``precision`` is
            "reference" or "fast". ``max_side``, ``frames="A:B"``, ``fps`` and ``crop="W:H:X:Y"`` choose the frames
            and pixels. Anything but the defaults gives ``proxy`` values, ``metrics`` and ``device`` aside.

    A video that cannot be measured is ``failed``, with a warning that gives the cause.

    >>> wa.score("videos/model_a", out="runs/short", backend="classical", frames="0:3").videos.frame_count.tolist()
    [3.0, 3.0, 3.0, 3.0]
    """
    settings = Settings.of(**options)
    if is_clip(videos):
        videos = as_frames(videos, layout, value_range)
    scoring = Scoring(videos, out, pattern, shard, prune, progress, model=model, case=case, sample=sample)
    return scoring.dry_run() if dry_run else scoring.run(settings, ray, replace)
