"""Warnings about what was loaded: runs that are unfinished, out of date or unlike, and one thing under two names."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from decimal import Decimal
from itertools import combinations

import pandas as pd

from wa_lab.errors import warn
from wa_lab.metrics import METRICS
from wa_lab.names import KEY, Key, counted, listing, renaming, together
from wa_lab.protocol import MEASURED, Protocol
from wa_lab.store.folder import shards_due
from wa_lab.store.records import STORED_KEY
from wa_lab.table import video_names
from wa_lab.video.source import exists

#: A name that a spreadsheet would take for a number.
_NUMBER = re.compile(r"[0-9]+([.,][0-9]+)?([eE][+-]?[0-9]{1,3})?")


def warn_of_loose_ends(folders: dict[str, pd.DataFrame]) -> None:
    """Warn of videos that our run folders, given with their rows, have yet to score or should no longer hold."""
    if folders:
        _warn_of_unscored(folders)
    for folder, videos in folders.items():
        _warn_of_stale(folder, videos)


def _warn_of_unscored(folders: dict[str, pd.DataFrame]) -> None:
    """The folders are judged together, since each may hold a shard of one corpus."""
    rows = pd.concat(folders.values())
    statuses = rows[[f"{metric}_status" for metric in METRICS]]
    untried = (statuses == "not_run").all(axis=1)
    untried_everywhere = untried.groupby([rows[part] for part in KEY]).transform("all")
    waiting = rows[untried_everywhere].drop_duplicates(KEY)
    shards = shards_due(folders, map(Key._make, waiting[STORED_KEY].to_numpy()))

    lacks = []
    if shards:
        lacks.append(f"no results from shard {listing(shards, 20)}")
    if len(waiting):
        lacks.append(f"{counted(len(waiting), 'video')} still to score ({video_names(waiting, 3)})")
    if lacks:
        warn(f"The run is incomplete: {' for '.join(lacks)}. Run wa-lab score again to finish it.")


def _warn_of_stale(folder: str, videos: pd.DataFrame) -> None:
    gone = videos[[not exists(path) for path in videos.path]]
    if len(gone) == len(videos):  # the run was only taken elsewhere
        return
    repeated = videos[videos.path.duplicated(keep=False)]
    for stale, state in ((gone, "whose file was moved, renamed or deleted"), (repeated, "that share a file")):
        if len(stale):
            warn(
                f"{folder} holds results for {counted(len(stale), 'video')} {state}: {video_names(stale, 4)}. They "
                "still count in every mean. To remove them, score the folder again with --prune."
            )


def warn_of_other_pixels(table: pd.DataFrame) -> None:
    """Warn of videos whose metrics were measured on different frames or pixels, since a row has one length and size."""
    for metrics in combinations(METRICS, 2):
        are_measured = table[[f"{metric}_status" for metric in metrics]].isin(MEASURED).all(axis=1)
        columns = [f"{metric}_protocol" for metric in metrics]
        videos = table.loc[are_measured & table.frame_count.notna(), [*KEY, "width", "height", *columns]]
        for protocols, own in videos.groupby(columns):
            first, second = (Protocol.parse(str(protocol)) for protocol in protocols)
            unlike = _on_other_pixels(own, first, second)
            if len(unlike):
                titles = together(METRICS[metric].title for metric in metrics)
                warn(
                    f"{titles} were measured on different frames or pixels of {counted(len(unlike), 'video')} "
                    f"({video_names(unlike, 3)}): as {first} and as {second}. The values are right, but frame_count "
                    "and the measured size and rate describe only one of them, and the audit reads those. Load the "
                    "sources separately, or score both with the same --frames, --fps, --crop and --max-side."
                )


def _on_other_pixels(videos: pd.DataFrame, first: Protocol, second: Protocol) -> pd.DataFrame:
    """Those of ``videos`` that two protocols measure differently. A size cap changes only the videos that exceed it."""
    if first.choice != second.choice:
        return videos
    if first.max_side == second.max_side:
        return videos.head(0)
    longer_side = videos[["width", "height"]].max(axis=1)
    return videos[longer_side > min(first.max_side, second.max_side)]


def warn_of_rewritten_names(table: pd.DataFrame, sources: pd.Series) -> None:
    """Warn of names that spell one number in two ways, as 0001 and 1 do. ``sources`` names each row's source.

    Spellings that always stand in the same sources are meant to differ, as versions 1.1 and 1.10 are.
    """
    for part in KEY:
        groups = _spellings_of_one_number(table[part])
        if not groups:
            continue
        places = pd.DataFrame({"name": table[part], "source": sources}).drop_duplicates()
        sources_of = places.groupby("name").source.agg(frozenset).to_dict()
        rewritten = [names for names in groups if len({sources_of[name] for name in names}) > 1]
        if rewritten:
            examples = [f"{name!r} in {listing(sorted(sources_of[name]), 2)}" for name in rewritten[0]]
            warn(
                f"The sources spell {counted(len(rewritten), part)} in more than one way, so the same videos count as "
                f"different ones: {together(examples)}. A spreadsheet or pandas has probably taken the names for "
                f"numbers. Open the original again with the column {part!r} as text."
            )


def _spellings_of_one_number(names: pd.Series) -> list[list[str]]:
    groups = defaultdict(list)
    for name in names.unique():
        if _NUMBER.fullmatch(name):
            groups[Decimal(name.replace(",", "."))].append(name)
    return [spellings for spellings in groups.values() if len(spellings) > 1]


def warn_of_aliases(table: pd.DataFrame) -> None:
    """Warn of models that may be one. A model often has several names, in retry folders or by a slip of the hand."""
    groups = _models_by_spelling(table) + _models_by_folder(table)
    for models in sorted({tuple(models) for models in groups if len(models) > 1}):
        kept = models[0]
        alias = models[1]
        warn(
            f"{listing(models)} may be one model: their names or video folders match. To merge them, pass "
            f"names={{{alias!r}: {kept!r}}} or {renaming(alias, kept)}."
        )


def _models_by_spelling(table: pd.DataFrame) -> list[list[str]]:
    """The models, grouped by their names but for case, width of characters, separators and a final dot."""
    groups = defaultdict(list)
    for model in table.model.unique():
        folded = unicodedata.normalize("NFKC", model).casefold()
        groups[re.sub(r"[\s_-]|\.$", "", folded)].append(model)
    return list(groups.values())


def _models_by_folder(table: pd.DataFrame) -> list[list[str]]:
    """The models that have videos in each folder."""
    # A pattern may well find several models in one folder, so only imported rows, which have no hash, are asked.
    imported = table.loc[table.sha256.isna(), ["model", "path"]]
    imported["folder"] = imported.path.str.replace(r"[^/\\]*$", "", regex=True)
    in_folders = imported[imported.folder.str.len() > 0].drop_duplicates(["model", "folder"])
    return in_folders.groupby("folder").model.agg(list).tolist()
