"""``wa.load``: our run folders, WorldAtlas reports, tables and published summaries, merged into one run."""

from __future__ import annotations

import os
import re
import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import TypeAlias

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike, absolute, user_path
from wa_lab.metrics import METRICS
from wa_lab.names import KEY, Key, counted, listing, pick
from wa_lab.runs.merge import merge
from wa_lab.runs.run import Run
from wa_lab.runs.sources import find_sources
from wa_lab.runs.spreadsheet import read_csv
from wa_lab.store.folder import shards_due
from wa_lab.store.records import STORED_KEY
from wa_lab.table import MEASUREMENTS, conform, in_order, video_names
from wa_lab.video.source import exists
from wa_lab.worldatlas import case_ids as cases
from wa_lab.worldatlas.reports import PUBLISHED_COLUMNS

Source: TypeAlias = PathLike | pd.DataFrame


def load(
    *sources: Source | Iterable[Source],
    bounds: PathLike | Bounds | None = None,
    manifest: PathLike | None = None,
    root: PathLike | None = None,
    names: Mapping[str, str] | None = None,
) -> Run:
    """Load and merge stored raw values, and score them.

    Args:
        sources: Run folders, WorldAtlas report folders, folders of those, CSV files or DataFrames of per-video
            values, or the benchmark site's leaderboard (JSON). A table's own columns are kept, as labels.
        bounds: A bounds file, or ``Bounds``, in place of the benchmark's.
        manifest: The benchmark manifest, which adds prompts, labels and input images.
        root: Where moved videos and images are now.
        names: Old and new names of models.

    >>> import pandas as pd
    >>> table = pd.DataFrame({"model": "mine", "case": ["a", "b"], "aepe": [0.1, 0.3], "lens": ["wide", "long"]})
    >>> wa.load(table.assign(status="proxy")).videos.groupby("lens").aepe_score.mean().round(2).to_dict()
    {'long': 0.75, 'wide': 0.92}
    """
    if names and not isinstance(names, Mapping):
        raise WaLabError(f"names maps old names to new ones, as in {{'old': 'new'}}; not {names!r}.")
    bounds = Bounds.of(bounds)
    expected = cases.read_manifest(user_path(manifest)) if manifest else None
    paths, tables, summaries = _read(sources)
    folders = [name for name, table in tables.items() if STORED_KEY[0] in table]
    table = pd.concat([conform(pd.DataFrame(columns=STORED_KEY)), *tables.values()], ignore_index=True)
    tables.clear()
    published = pd.concat(summaries) if summaries else pd.DataFrame(columns=PUBLISHED_COLUMNS)
    stored_names = sorted({*table.model.unique(), *published.model})
    renamed = {name: name for name in stored_names}
    renamed |= {pick(old, stored_names, "model"): new for old, new in (names or {}).items()}
    table["model"] = table.model.map(renamed).astype("str")
    published = published.assign(model=published.model.map(renamed))
    published = published.drop_duplicates(["suite", "model", "measure"], keep="last")

    table = cases.identify(table, expected)
    if root:
        table = _relocate(table, absolute(root))
    ours = {folder: table[table.aepe_source == folder] for folder in folders}
    _warn_of_loose_ends(ours)
    stored = {folder: rows[[*KEY, *STORED_KEY]] for folder, rows in ours.items()}
    table, replaced = merge(table.drop(columns=STORED_KEY))
    table = in_order(cases.describe(table, expected))
    _warn_of_aliases(table)
    if expected is not None:
        expected = expected.assign(case=cases.current_ids(expected))
    return Run(table, bounds, published, replaced, tuple(paths), expected, _folders=stored)


def _read(sources: Iterable[object]) -> tuple[list[Path], dict[str, pd.DataFrame], list[pd.DataFrame]]:
    """The paths that were read, each source's videos by its name, and the published means."""
    single = str | os.PathLike | pd.DataFrame
    given = [one for s in sources for one in (s if isinstance(s, Iterable) and not isinstance(s, single) else [s])]
    if not given:
        raise WaLabError("Name at least one run, report folder or CSV file to load.")
    paths, tables, summaries = [], {}, []
    for number, source in enumerate(given, start=1):
        if isinstance(source, pd.DataFrame):
            tables[f"DataFrame {number}"] = read_csv(source)
            continue
        if not isinstance(source, str | os.PathLike):
            raise WaLabError(f"A source to load is a path or a DataFrame, not {type(source).__name__}.")
        for path, format in find_sources(user_path(source)).items():
            if path not in paths:
                paths.append(path)
                if format.means:
                    summaries.append(format.read(path))
                else:
                    tables[str(path)] = format.read(path)
    for name, table in tables.items():
        table[[f"{measurement}_source" for measurement in MEASUREMENTS]] = name
    return paths, tables, summaries


def _warn_of_loose_ends(folders: dict[str, pd.DataFrame]) -> None:
    """Videos that our runs have yet to score, and those that they should no longer hold."""
    if not folders:
        return
    rows = pd.concat(folders.values())
    untried = (rows[[f"{metric}_status" for metric in METRICS]] == "not_run").all(axis=1)
    waiting = rows[untried.groupby([rows[part] for part in KEY]).transform("all")].drop_duplicates(KEY)
    due = shards_due(folders, map(Key._make, waiting[STORED_KEY].to_numpy()))
    lacks = [f"no results from shard {listing(due, 20)}"] if due else []
    lacks += [f"{counted(len(waiting), 'video')} still to score ({video_names(waiting, 3)})"] if len(waiting) else []
    if lacks:
        warn(f"The run is incomplete: {' for '.join(lacks)}.")
    for folder, videos in folders.items():
        gone = videos[[not exists(path) for path in videos.path]]
        twice = videos[videos.path.duplicated(keep=False)]
        # With none of its videos in place, the run was only taken elsewhere.
        for stale, state in ((gone, "missing, deleted or renamed"), (twice, "one file under several names")):
            if len(stale) and len(gone) < len(videos):
                warn(
                    f"{folder} counts {counted(len(stale), 'video')} that may not belong, {state}: "
                    f"{video_names(stale, 4)}. Score the folder again with --prune to remove such videos."
                )


def _warn_of_aliases(table: pd.DataFrame) -> None:
    """One model often goes by several names, in retry folders or by a slip of the keyboard."""
    spellings = defaultdict(list)
    for model in table.model.unique():
        spellings[re.sub(r"[\s_-]|\.$", "", unicodedata.normalize("NFKC", model).casefold())].append(model)
    folders = table[["model"]].assign(folder=table.path.str.replace(r"[^/\\]*$", "", regex=True))
    # A pattern may well find several models in one folder, so only imported rows, which have no hash, are asked.
    folders = folders[(folders.folder.str.len() > 0) & table.sha256.isna()]
    sharing = folders.drop_duplicates().groupby("folder").model.agg(list)
    for group in sorted({tuple(group) for group in (*spellings.values(), *sharing) if len(group) > 1}):
        warn(
            f"{listing(group)} may be one model: their names or video folders match. To merge them, "
            f"pass names={{{group[1]!r}: {group[0]!r}}} or --name {shlex.quote(f'{group[1]}={group[0]}')}."
        )


def _relocate(table: pd.DataFrame, root: Path) -> pd.DataFrame:
    """Point each stored path at the longest tail of it that exists under ``root``."""
    if not root.is_dir():
        raise WaLabError(f"The root {root} is not a folder.")

    @cache
    def folders_for(parts: tuple[str, ...]) -> list[Path]:
        return [folder for i in range(len(parts) + 1) if (folder := root.joinpath(*parts[i:])).is_dir()]

    def candidates(stored: str) -> list[Path]:
        path = PureWindowsPath(stored)  # splits at either kind of slash
        return [folder / path.name for folder in folders_for(path.parts[bool(path.anchor) : -1])]

    table = table.copy()
    for column in ("path", "image"):
        moved = {
            stored: str(found)
            for stored in table[column].dropna().unique()
            if (found := next((path for path in candidates(stored) if exists(path)), None))
        }
        # Models share file names, so a file claimed by several stored paths belongs to none that we can tell.
        claims = pd.Series(moved, dtype="str")
        claims = claims if column == "image" else claims.drop_duplicates(keep=False)
        if column == "path" and claims.empty and table.path.notna().any():
            warn(f"No stored video was found under {root}, for example {table.path.dropna().iloc[0]}.")
        table[column] = table[column].map(claims).astype("str").fillna(table[column])
    return table
