"""``wa.load``: our run folders, WorldAtlas reports, CSV files and published summaries, merged into one run."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path, PureWindowsPath

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike
from wa_lab.protocol import METRICS
from wa_lab.runs import cases, store, worldatlas
from wa_lab.runs.merge import merge
from wa_lab.runs.run import Run, pick
from wa_lab.runs.spreadsheet import read_csv
from wa_lab.runs.table import KEY, MEASUREMENTS, VIDEO_NUMBERS, conform, listing

_SEARCH_DEPTH = 3  # artifacts/benchmark/reports/<model>


def load(
    *sources: PathLike | Iterable[PathLike],
    bounds: PathLike | Bounds | None = None,
    manifest: PathLike | None = None,
    root: PathLike | None = None,
    names: Mapping[str, str] | None = None,
) -> Run:
    """Load and merge stored raw values, and score them.

    Each source is a run folder, a WorldAtlas report folder, a folder of those, a CSV file of per-video values, or
    the benchmark site's leaderboard (JSON). ``bounds`` replaces the benchmark's bounds, ``manifest`` adds prompts,
    labels and input images, ``root`` is where moved videos and images are now, and ``names`` renames models.
    """
    given = [path for source in sources for path in ([source] if isinstance(source, str) else _listed(source))]
    if not given:
        raise WaLabError("Name at least one run, report folder or CSV file to load.")
    bounds = bounds if isinstance(bounds, Bounds) else Bounds.read(bounds)
    expected = cases.read_manifest(Path(manifest)) if manifest else None
    paths = list(dict.fromkeys(found for path in given for found in _find(Path(path).expanduser())))
    ours = [path for path in paths if store.is_run(path)]
    if absent := store.missing_shards(ours):
        warn(f"The run is incomplete: no results from shard {listing(absent, 20)}.")

    tables = {str(path): table for path in paths if (table := _read_videos(path)) is not None}
    summaries = [_read_published(path) for path in paths if str(path) not in tables]
    table = pd.concat([conform(pd.DataFrame()), *tables.values()], ignore_index=True)
    published = pd.concat(summaries) if summaries else pd.DataFrame(columns=worldatlas.PUBLISHED_COLUMNS)
    stored_names = sorted({*table.model.unique(), *published.model})
    renamed = {name: name for name in stored_names}
    renamed |= {pick(old, stored_names, "model"): new for old, new in (names or {}).items()}
    folders = {str(path): {name: renamed[name] for name in tables[str(path)].model.unique()} for path in ours}
    tables.clear()
    table["model"] = table.model.map(renamed).astype("str")
    published = published.assign(model=published.model.map(renamed))
    published = published.drop_duplicates(["suite", "model", "measure"], keep="last")

    table, replaced = merge(cases.identify(table, expected))
    table = cases.describe(table, expected).sort_values(KEY, ignore_index=True)
    _warn_of_aliases(table)
    if root:
        table = _relocate(table, Path(root).expanduser().absolute())
    if expected is not None:
        expected = expected.assign(case=cases.current_ids(expected))
    return Run(table, bounds, published, replaced, folders, expected)


def _listed(source: PathLike | Iterable[PathLike]) -> Iterable[PathLike]:
    return source if isinstance(source, Iterable) else [source]


def _find(path: Path) -> list[Path]:
    if not path.exists():
        raise WaLabError(f"{path} does not exist.")
    if path.name in (worldatlas.ROWS_FILE, worldatlas.SUMMARY_FILE, "run.json"):
        path = path.parent
    found = [path.resolve()] if path.is_file() else _search(path.resolve(), _SEARCH_DEPTH)
    if not found:
        raise WaLabError(f"{path} holds no run and no WorldAtlas report. To score videos, use wa-lab score.")
    if len(found) == 1:
        return found
    return sorted(found, key=lambda folder: worldatlas.read_run_manifest(folder).generated_at or "~")  # retries last


def _search(folder: Path, depth: int) -> list[Path]:
    """Runs and reports at or below ``folder``, never inside one another: shards repeat their parent's rows."""
    if store.is_run(folder) or worldatlas.is_report(folder):
        return [folder]
    children = sorted(child for child in folder.iterdir() if child.is_dir() and not child.name.startswith("."))
    return [found for child in children for found in _search(child, depth - 1)] if depth else []


def _read_videos(path: Path) -> pd.DataFrame | None:
    """A source's per-video table, or None if it holds published means only."""
    if path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt"):
        table = read_csv(path)
    elif store.is_run(path):
        table = _side_by_side(store.read_results(path))
    elif worldatlas.has_rows(path):
        table = worldatlas.read_report(path)
    else:
        return None
    return table.assign(**{f"{name}_source": str(path) for name in MEASUREMENTS})


def _read_published(path: Path) -> pd.DataFrame:
    if path.is_dir():
        return worldatlas.read_summary(path)
    if path.suffix.lower() == ".json":
        return worldatlas.read_site_leaderboard(path)
    raise WaLabError(f"{path} is not a run folder, a WorldAtlas report folder, a CSV file or a leaderboard in JSON.")


def _side_by_side(results: pd.DataFrame) -> pd.DataFrame:
    """From the run folder's row per metric to a row per video."""
    table = results.groupby(KEY)[["suite", "path", "sha256", "warning", *VIDEO_NUMBERS]].last()
    for name, values in MEASUREMENTS.items():
        rows = results[results.metric == (name if name in METRICS else "aepe")].set_index(KEY)
        table = table.join([rows[values], rows[["status", "error", "protocol"]].add_prefix(f"{name}_")])
    return conform(table.reset_index())


def _warn_of_aliases(table: pd.DataFrame) -> None:
    """One model often goes by several names, in retry folders or by a slip of the keyboard."""
    spellings = defaultdict(list)
    for model in table.model.unique():
        spellings[re.sub(r"[\s_-]|\.$", "", unicodedata.normalize("NFKC", model).casefold())].append(model)
    folders = table[["model"]].assign(folder=table.path.str.replace(r"[^/\\]*$", "", regex=True))
    sharing = folders[folders.folder.str.len() > 0].drop_duplicates().groupby("folder").model.agg(list)
    for group in sorted({tuple(group) for group in (*spellings.values(), *sharing) if len(group) > 1}):
        warn(
            f"{listing(group)} may be one model: their names or video folders match. To merge them, "
            f"pass names={{{group[1]!r}: {group[0]!r}}} or --name '{group[1]}={group[0]}'."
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
            if (found := next((path for path in candidates(stored) if path.exists()), None))
        }
        # Models share file names, so a file claimed by several stored paths belongs to none that we can tell.
        claims = pd.Series(moved, dtype="str")
        claims = claims if column == "image" else claims.drop_duplicates(keep=False)
        if column == "path" and claims.empty and table.path.notna().any():
            warn(f"No stored video was found under {root}, for example {table.path.dropna().iloc[0]}.")
        table[column] = table[column].map(claims).astype("str").fillna(table[column])
    return table
