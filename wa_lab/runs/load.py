"""``wa.load``: our run folders, WorldAtlas reports, tables and published summaries, merged into one run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError, require
from wa_lab.files import PathLike, absolute, user_path
from wa_lab.names import KEY, pick
from wa_lab.runs.disagreement import refuse_disagreement
from wa_lab.runs.loose_ends import warn_of_aliases, warn_of_loose_ends, warn_of_other_pixels, warn_of_rewritten_names
from wa_lab.runs.merge import merge
from wa_lab.runs.per_frame import trace
from wa_lab.runs.relocate import relocated
from wa_lab.runs.run import Run
from wa_lab.runs.sources import read_sources
from wa_lab.store.records import STORED_KEY
from wa_lab.table import conform, in_order, mapped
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
        root: Where moved videos and images are now.
        names: Old and new names of models.
        ids: "legacy" or "current": the kind of WorldAtlas case id in sources that name no input images. It is
            needed where the two kinds differ, and neither the videos' paths nor the manifest rules one out.

    >>> import pandas as pd
    >>> table = pd.DataFrame({"model": "mine", "case": ["a", "b"], "aepe": [0.1, 0.3], "lens": ["wide", "long"]})
    >>> wa.load(table.assign(status="proxy")).videos.groupby("lens").aepe_score.mean().round(2).to_dict()
    {'long': 0.75, 'wide': 0.92}
    """
    if names and not isinstance(names, Mapping):
        raise WaLabError(f"names must be a dict of old and new names, such as {{'old': 'new'}}, not {names!r}.")
    if ids is not None:
        require("kind of id", ids, case_ids.ID_KINDS)
    given_bounds = Bounds.of(bounds) if bounds else None
    expected = case_ids.read_manifest(user_path(manifest)) if manifest else None
    contents = read_sources(sources)
    bounds = given_bounds or held_bounds.agreed(list(contents.paths))
    table = _joined_videos(contents.videos)
    source_of_row = contents.source_of_rows()
    contents.videos.clear()  # or a large corpus would be in memory twice
    published = pd.concat(contents.means) if contents.means else pd.DataFrame(columns=PUBLISHED_COLUMNS)

    new_names = _new_names({*table.model.unique(), *published.model}, names or {})
    table["model"] = mapped(table.model, new_names).astype("str")
    published["model"] = published.model.map(new_names)
    published = published.drop_duplicates(["suite", "model", "measure"], keep="last")
    by_image = case_ids.ids_by_image(table)  # before a new root shortens the images' paths
    if root:
        table = relocated(table, absolute(root))
    table = case_ids.identify(table, by_image, source_of_row, expected, ids)

    by_folder = {folder: table[source_of_row == folder] for folder in contents.run_folders}
    warn_of_loose_ends(by_folder)
    stored_keys = {folder: rows[[*KEY, *STORED_KEY]] for folder, rows in by_folder.items()}
    for folder in sorted(contents.cited_folders):
        traced = trace(table, source_of_row, folder)
        stored_keys[folder] = pd.concat([stored_keys.get(folder), traced])

    table = table.drop(columns=STORED_KEY)
    refuse_disagreement(table, source_of_row)
    warn_of_rewritten_names(table, source_of_row)
    table, replaced = merge(table)
    table = in_order(case_ids.describe(table, expected))
    warn_of_aliases(table)
    warn_of_other_pixels(table)
    if expected is not None:
        expected = expected.assign(case=case_ids.current_ids(expected))
    return Run(table, bounds, published, replaced, tuple(contents.paths), expected, _folders=stored_keys)


def _joined_videos(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """The sources' rows in one table, which has every column even if there are none."""
    no_videos = conform(pd.DataFrame(columns=STORED_KEY))
    return pd.concat([no_videos, *tables], ignore_index=True)


def _new_names(models: set[str], names: Mapping[str, str]) -> dict[str, str]:
    """What each of ``models`` is to be called. A key of ``names`` that is none of them is refused."""
    known = sorted(models)
    new_names = {model: model for model in known}
    for old, new in names.items():
        new_names[pick(old, known, "model")] = new
    return new_names
