"""``RunFolder``: the one way into a run folder, for reading and for writing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.metrics import RAW
from wa_lab.names import KEY, Key
from wa_lab.store import read, rows, tables
from wa_lab.store.holdings import Holdings
from wa_lab.store.join import joined
from wa_lab.store.prepare import opened_for_writing, writing
from wa_lab.store.records import STORED_KEY, Series
from wa_lab.store.rows import frame_table, video_row
from wa_lab.store.shards import Shard, unfinished_shards
from wa_lab.store.write import Writer
from wa_lab.table import conform

__all__ = ["Holdings", "RunFolder", "Writer", "frame_table", "shards_due", "video_row"]


class RunFolder:
    """A run folder at ``path``, which need not exist yet. Every method reads it anew, and only a writer changes it."""

    #: The name of the file that marks a folder as a run.
    HEADER = tables.HEADER

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)

    def is_run(self) -> bool:
        return tables.is_run(self.path)

    def videos(self) -> pd.DataFrame:
        """Return a row for each video, as ``table.conform`` gives it, with its stored key in ``STORED_KEY``."""
        videos = rows.by_video(self.results())
        for stored, part in zip(STORED_KEY, KEY, strict=True):
            videos[stored] = videos[part]
        return conform(videos)

    def results(self) -> pd.DataFrame:
        """Return a row for each video and metric, with its facts, raw means and status.

        A metric that has not been reached yet is ``not_run``. ``labels`` holds a dictionary. A column that no result
        has is absent.
        """
        return rows.with_status(read.read_results(self.path))

    def series(self, key: Key | None = None) -> Iterator[Series]:
        """Yield each metric's per-frame values of every measured video, or of the one that is stored as ``key``."""
        return read.read_series(self.path, key)

    def frames(self, keys: Iterable[tuple[str, str, str]] | None = None) -> pd.DataFrame:
        """Return a row for each frame of the videos that are stored under ``keys``, or of all."""
        wanted = None if keys is None else set(keys)
        series = [one for one in self.series() if wanted is None or one.key in wanted]
        return frame_table(series, list(RAW))

    def provenance(self) -> list[dict[str, Any]]:
        """Return the weights, devices and versions for each time that the run was written to, oldest first."""
        return read.read_provenance(self.path)

    def cases(self) -> set[str]:
        """Return the cases of the run's videos. A folder that is no run yet has none."""
        if not self.is_run():
            return set()
        with joined(self.path, results=False) as database:
            return Holdings(self.path, database).cases()

    @contextmanager
    def holdings(self) -> Iterator[Holdings]:
        """Open what the run holds now, for looking up one video at a time."""
        with joined(self.path) as database:
            yield Holdings(self.path, database)

    def check_destination(self) -> None:
        """Refuse a path that holds anything but a run that this release can read."""
        with writing(self.path):
            if self.path.exists() and not self.path.is_dir():
                raise WaLabError(f"{self.path} is a file, and a run needs a folder. Name a new or empty folder.")
            # Listed before the header is looked for: another shard may be creating the run, header first.
            other = next(self.path.glob("[!.]*"), None)
        if self.is_run():
            tables.read_header(self.path)
            self.provenance()  # opens every file
        elif other:
            raise WaLabError(
                f"{self.path} is not a wa_lab run, and already holds other files, such as {other.name!r}. Name a new "
                "or empty folder."
            )

    @contextmanager
    def writer(self, protocols: dict[str, str], shard: Shard, models: list[str]) -> Iterator[Writer]:
        """Create or join the run, as the only writer of one shard of ``models``. ``protocols`` holds each metric's."""
        file = tables.results_file(self.path, shard)
        with opened_for_writing(file, protocols) as database:
            yield Writer(file, database, protocols, shard, models)


def shards_due(folders: Iterable[PathLike], waiting: Iterable[Key] = ()) -> list[str]:
    """Return the shards, like "2/4", that have begun in none of ``folders``, or hold a video that is ``waiting``.

    The shards of one corpus may have written to a folder each, so the folders are judged together.
    """
    provenances = [RunFolder(folder).provenance() for folder in folders]
    return [str(shard) for shard in unfinished_shards(provenances, waiting)]
