"""``wa.load``: our run folders, WorldAtlas reports, tables and published summaries, merged into one run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError, require, warn
from wa_lab.files import PathLike, absolute, user_path
from wa_lab.metrics import METRICS
from wa_lab.names import KEY, Key, counted, listing, pick
from wa_lab.runs.merge import merge
from wa_lab.runs.run import Run
from wa_lab.runs.sources import read_sources
from wa_lab.runs.store import RunFolder, shards_due
from wa_lab.table import SOURCES, conform, in_order
from wa_lab.worldatlas import case_ids, held_bounds
from wa_lab.worldatlas.published import PUBLISHED_COLUMNS

Source: TypeAlias = PathLike | pd.DataFrame


def load(
    *sources: Source | Iterable[Source],
    bounds: PathLike | Bounds | None = None,
    manifest: PathLike | None = None,
    root: PathLike | None = None,
    names: Mapping[str, str] | None = None,
    ids: str | None = None,
) -> Run:
    """Load and merge stored raw values, and score them.

    Args:
        sources: Run folders, WorldAtlas report folders, folders of those, CSV files or DataFrames of per-video
            values, or the benchmark site's leaderboard (JSON). A table's own columns are kept, as labels.
            A DataFrame made from ``run.videos`` keeps the per-frame values of those results that it did not change.
        bounds: A bounds file, or ``Bounds``, in place of the benchmark's or of those that corrected reports hold.
        manifest: The benchmark manifest, which adds prompts, labels and input images.
        root: Where moved videos and images are now. A video with a stored hash is checked against it.
        names: Old and new names of models.
        ids: "legacy" or "current": the kind of WorldAtlas case id in sources that name no input images. It is
            needed where the two kinds differ, and neither the videos' paths nor the manifest rules one out.

    >>> import pandas as pd
    >>> table = pd.DataFrame({"model": "mine", "case": ["a", "b"], "aepe": [0.1, 0.3], "lens": ["wide", "long"]})
    >>> wa.load(table.assign(status="proxy")).videos.groupby("lens").aepe_score.mean().round(2).to_dict()
    {'long': 0.75, 'wide': 0.92}
    """
    if ids is not None:
        require("kind of id", ids, case_ids.ID_KINDS)
    given_bounds = Bounds.of(bounds) if bounds else None
    expected = case_ids.read_manifest(user_path(manifest)) if manifest else None
    tables = read_sources(sources)
    paths = tuple(source for source in tables if isinstance(source, Path))
    means = [tables.pop(path) for path in paths if "case" not in tables[path]]
    published = pd.concat(means) if means else pd.DataFrame(columns=PUBLISHED_COLUMNS)
    bounds = given_bounds or held_bounds.agreed(list(tables))
    _warn_if_incomplete({path: tables[path] for path in paths if RunFolder(path).is_run()})
    # A DataFrame that was made from ``run.videos`` names the folders that hold its per-frame values.
    cited = {name for key in tables if key not in paths for name in tables[key][SOURCES].stack().dropna().unique()}
    folders = tuple(name for name in dict.fromkeys([*map(str, paths), *sorted(cited)]) if RunFolder(name).is_run())

    source_of_row = pd.Series(map(str, tables), dtype="category").repeat(list(map(len, tables.values())))
    source_of_row = source_of_row.reset_index(drop=True)
    parts = [_with_source(tables.pop(key), key) for key in list(tables)]
    table = pd.concat(parts or [conform(pd.DataFrame())], ignore_index=True)
    del parts  # or a large corpus would be in memory twice
    if names:
        _rename_models([table, published], names)
    by_image = case_ids.ids_by_image(table)  # before a new root shortens the images' paths
    if root:
        from wa_lab.runs.relocate import relocated  # with its progress bar, it is slow to import

        table = relocated(table, absolute(root))
    table = case_ids.identify(table, by_image, source_of_row, expected, ids)
    table, replaced = merge(table, source_of_row)
    table = case_ids.describe(in_order(table), expected)
    published = published.drop_duplicates(["suite", "model", "measure"], keep="last")
    return Run(table, bounds, published, replaced, paths, expected, _folders=folders)


def _with_source(videos: pd.DataFrame, source: Path | str) -> pd.DataFrame:
    """A source's table with its name in the columns ``…_source``. What a DataFrame says there is kept."""
    name = pd.Series(str(source), videos.index)
    columns = {column: name if isinstance(source, Path) else videos[column].fillna(name) for column in SOURCES}
    return videos.assign(**columns)


def _rename_models(tables: list[pd.DataFrame], names: Mapping[str, str]) -> None:
    """Give the models in ``tables`` their new names, in place. An old name that no model has is refused."""
    if not isinstance(names, Mapping):
        raise WaLabError(f"names must be a dict of old and new names, such as {{'old': 'new'}}, not {names!r}.")
    models = pd.concat(table.model for table in tables).unique()
    new_names = {pick(old, models, "model"): str(new) for old, new in names.items()}
    for table in tables:
        table["model"] = table.model.replace(new_names)


def _warn_if_incomplete(folders: dict[Path, pd.DataFrame]) -> None:
    """Warn of what our run folders have yet to score. They are judged together, since each may hold one shard."""
    if not folders:
        return
    rows = pd.concat(folders.values()).set_index(KEY)
    untried = (rows[[f"{metric}_status" for metric in METRICS]] == "not_run").all(axis=1)
    waiting = rows.index[untried].difference(rows.index[~untried])
    shards = shards_due(folders, waiting)
    lacks = []
    if shards:
        lacks.append(f"no results from shard {listing(shards, 20)}")
    if len(waiting):
        lacks.append(f"{counted(len(waiting), 'video')} still to score ({listing(map(Key._make, waiting), 3)})")
    if lacks:
        warn(f"The run is incomplete: {' for '.join(lacks)}. Run wa-lab score again to finish it.")
