"""Writing a run folder. Every change is one transaction, so a kill or a full disk loses no finished result."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from wa_lab.errors import WaLabError
from wa_lab.files import replacing, write_text
from wa_lab.protocol import RAW_VALUES
from wa_lab.runs import store
from wa_lab.runs.jobs import Job, Result
from wa_lab.runs.store_rows import TABLES, ResultRow, Row, SeriesRow, VideoRow, create_statement


def check_destination(folder: Path) -> None:
    """Refuse a path that holds anything but a run that this release can read."""
    with writing(folder):
        if folder.exists() and not folder.is_dir():
            raise WaLabError(f"{folder} is a file; a run needs a folder.")
        # Listed before the header is looked for: another shard may be creating the run, header first.
        other = next((path.name for path in folder.glob("[!.]*")), None)
    if store.is_run(folder):
        store.read_protocols(folder)
    elif other:
        raise WaLabError(f"{folder} is not a wa_lab run, and holds {other}: choose a new or empty folder.")


@contextmanager
def open_writer(folder: Path, protocols: dict[str, str], shard: tuple[int, int], models: list[str]) -> Iterator[Writer]:
    """Create or join a run, as the only writer of one shard's file."""
    index, count = shard
    file = folder / ("results.sqlite" if count == 1 else f"results-{index}-of-{count}.sqlite")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / f".{file.stem}.lock").acquire(blocking=False)
        except Timeout:
            raise WaLabError(
                f"Another process is writing {file}. Wait for it, or share the work with --shard I/N."
            ) from None
    with lock:
        with writing(folder):
            _declare(folder, protocols)
            if not file.exists():
                _create(file)
            database = sqlite3.connect(file, timeout=store.BUSY_SECONDS)
        with closing(database):
            start = {"started": datetime.now(UTC).isoformat(), "models": models, "shard": index, "shards": count}
            yield Writer(file, database, protocols, start)


class Writer:
    def __init__(
        self, file: Path, database: sqlite3.Connection, protocols: dict[str, str], start: dict[str, Any]
    ) -> None:
        self._file, self._database, self._protocols, self._start = file, database, protocols, start
        self._provenance_ids: dict[str, int | None] = {}
        self._clock = 0

    def known(self) -> tuple[dict[tuple[str, str], VideoRow], set[tuple[str, str, str]]]:
        """The run's videos by model and case, and the model, case and metric of every value it holds."""
        contents = store.read_contents(self._file.parent)
        self._clock = max((video.written for video in contents.videos.values()), default=0)
        return contents.videos, {key for key, result in contents.results.items() if result.error is None}

    def stored_path(self, path: Path) -> str:
        """Relative for a video inside the run folder, so that the folder can move."""
        return str(path).removeprefix(f"{self._file.parent}/")

    def begin(self, provenance: dict[str, Any], found: Iterable[Job]) -> None:
        """Record this start, and the videos that are new, moved or changed."""
        with writing(self._file), self._database:
            self._provenance_id(provenance)
            for job in found:
                self._put(self._video_row(job, job.sha256))

    def write(self, job: Job, results: list[Result]) -> None:
        video = self._video_row(job, next((result.sha256 for result in results if result.sha256), job.sha256))
        with writing(self._file), self._database:
            self._put(video)
            for result in results:
                self._put(self._result_row(video, result))
                self._put(SeriesRow(video.model, video.case, result.metric, _pack(result)))

    def _video_row(self, job: Job, sha256: str) -> VideoRow:
        self._clock = max(self._clock + 1, time.time_ns())  # later than all it has seen, whatever other clocks said
        video = job.video
        return VideoRow(
            video.model, video.case, video.suite, self.stored_path(video.path), job.stamp, sha256, self._clock
        )

    def _result_row(self, video: VideoRow, result: Result) -> ResultRow:
        facts: dict[str, Any] = {name: float(values.mean()) for name, values in result.values.items()}
        return ResultRow(
            video.model,
            video.case,
            result.metric,
            video.sha256,
            video.written,
            self._protocols[result.metric],
            self._provenance_id(result.provenance),
            result.error,
            frame_count=result.frame_count,
            repeated_share=result.repeated_share,
            **facts | (asdict(result.info) if result.info else {}),
        )

    def _provenance_id(self, provenance: dict[str, Any]) -> int | None:
        record = json.dumps({**self._start, **provenance})
        if record not in self._provenance_ids:
            cursor = self._database.execute("INSERT INTO provenance (record) VALUES (?)", [record])
            self._provenance_ids[record] = cursor.lastrowid
        return self._provenance_ids[record]

    def _put(self, row: Row) -> None:
        self._database.execute(f"INSERT OR REPLACE INTO {TABLES[type(row)]} VALUES ({', '.join('?' * len(row))})", row)


def _pack(result: Result) -> bytes | None:
    if result.error is not None:
        return None
    absent = np.full_like(next(iter(result.values.values())), np.nan)
    return np.array([result.values.get(name, absent) for name in RAW_VALUES[result.metric]], "<f8").tobytes()


def _declare(folder: Path, protocols: dict[str, str]) -> None:
    with FileLock(folder / ".run.lock", timeout=store.BUSY_SECONDS):
        held = store.read_protocols(folder) if store.is_run(folder) else {}
        for metric, protocol in protocols.items():
            if held.get(metric, protocol) != protocol:
                raise WaLabError(
                    f"{folder} holds {metric} measured as {held[metric]}, and this would be {protocol} "
                    "(backend/weights/size cap/precision/version). Use the same options, or another folder."
                )
        if not protocols.keys() <= held.keys():
            header = store.Header.model_validate({"version": store.VERSION, "protocols": held | protocols})
            write_text(folder / store.HEADER, header.model_dump_json(indent=2) + "\n")


def _create(file: Path) -> None:
    """The file appears whole, so an empty one is known to be damaged."""
    with replacing(file) as scratch, closing(sqlite3.connect(scratch)) as database:
        database.execute("PRAGMA journal_mode = OFF")
        for row in TABLES:
            database.execute(create_statement(row))
        database.execute("CREATE TABLE provenance (id INTEGER PRIMARY KEY, record TEXT)")
        database.execute(f"PRAGMA user_version = {store.VERSION}")
        # The journal of a file that was deleted after a kill would be rolled back into this one.
        file.with_name(f"{file.name}-journal").unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise WaLabError(
            f"{path} cannot be written: {getattr(error, 'strerror', None) or error}. "
            "Finished results are kept: mend the cause, and run the same command again to go on."
        ) from error
