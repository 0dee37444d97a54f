"""Setting the videos that were found beside those that a run holds: what is due, moved, changed, stale or clashing."""

import json
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from wa_lab import host
from wa_lab.errors import VideoError, WaLabError, warn
from wa_lab.names import KEY, counted
from wa_lab.scoring.discover import distinct, labels_text
from wa_lab.scoring.workers import Job
from wa_lab.table import key_of, video_names
from wa_lab.video.source import exists, video_hash, video_stamp

_RECORDED = ["suite", "labels", "path", "stamp", "sha256"]


def named_as_stored(found: pd.DataFrame, stored: pd.DataFrame, prune: bool) -> pd.DataFrame:
    """Return each found video once. One whose name was read off its path keeps the name that the run has for it.

    Release 1.2 put labels before a case's name only where they were needed, and its runs go on with those names.
    Only ``prune`` lets a stored file take another.
    """
    held = stored.dropna(subset="path")
    bare = found.assign(case=found._bare)
    was_bare = _is_among(bare, held, ["case", "suite", "labels"]) & ~_is_among(found, held, KEY)
    found = found.mask(was_bare, bare, axis=0)
    if not prune:
        place = ["model", "path"]
        by_path = found[place].merge(held.drop_duplicates(place), how="left")
        keeps_its_name = found._bare.notna() & by_path.case.notna() & ~_is_among(found, held, KEY)
        found.loc[keeps_its_name, KEY] = by_path[KEY]
        if keeps_its_name.any():
            names = video_names(found[keeps_its_name], 3)
            warn(f"Stored files keep their names: {names}. To score them again under new names, add --prune.")
    return distinct(found)


def stale(found: pd.DataFrame, stored: pd.DataFrame, searched: list[Path]) -> pd.DataFrame:
    """Return the records that pruning removes.

    They are of videos that were not found, and whose file either has another name now, or is gone from within what was
    searched. That is a given path, or a model's suite of which videos were found, wherever it is now.
    """
    missed = stored[stored.path.notna() & ~_is_among(stored, found, KEY)]
    in_folders = found[~found.path.isin(map(str, searched))]  # a video that was given itself says nothing of others
    of_searched_model = _is_among(missed, in_folders, ["model", "suite"])
    of_searched_model |= missed.model.isin(in_folders.model[in_folders.suite.isna()])
    in_searched_path = missed.path.map(lambda path: not set(searched).isdisjoint(Path(path).parents)).astype(bool)
    is_gone = ~missed.path.map(exists).astype(bool)
    return missed[missed.path.isin(found.path) | (is_gone & (of_searched_model | in_searched_path))]


def current(found: pd.DataFrame, stored: pd.DataFrame, replace: bool, progress: bool) -> pd.DataFrame:
    """Return each found video's record as it is now, and whether that ``is_news`` to the run.

    Only videos whose stamp has changed are hashed again. A new one has an empty hash until a worker has read it.
    """
    old = found[KEY].merge(stored, how="left")
    new = found.assign(stamp=[_or_empty(video_stamp, path) for path in found.path], sha256=old.sha256.fillna(""))

    is_touched = (new.sha256 != "") & (new.stamp != old.stamp)
    with ThreadPoolExecutor(4) as threads:
        hashes = threads.map(lambda path: _or_empty(video_hash, path), new.path[is_touched])
        new.loc[is_touched, "sha256"] = list(host.progress(hashes, "Checking moved videos", disable=not progress))
    # A video that cannot be read just now keeps its results and its path. It is checked again next time.
    is_unreadable = is_touched & (new.sha256 == "")
    new = new.mask(is_unreadable, new.assign(sha256=old.sha256, path=old.path.fillna(new.path), stamp=""), axis=0)

    is_other = is_touched & (new.sha256 != old.sha256)
    changed = new[is_other & old.path.notna()]
    clashes = changed[changed.path != old.path[changed.index]]
    if len(clashes) and not replace:
        first = clashes.iloc[0]
        raise WaLabError(
            f"{first.path} would replace the results of {key_of(first)}, which are of another video, "
            f"{old.path[first.name]} ({counted(len(clashes), 'such video')} in all). To keep both, name them apart "
            "with --model or --pattern. To drop the stored results, add --replace (replace=True in Python)."
        )
    if len(changed) and not replace:
        warn(f"These videos have changed, so new results replace the stored ones: {video_names(changed, 3)}.")

    # A video keeps its suite and labels until it is given others, unless it has only taken a pruned one's name.
    heirs = old[~(is_other & old.path.isna())].reindex(old.index)
    labels = zip(heirs.labels.fillna("{}"), new.labels.fillna("{}"), strict=True)
    new["labels"] = pd.array([labels_text(json.loads(held) | json.loads(given)) for held, given in labels], "str")
    new["suite"] = new.suite.fillna(heirs.suite)
    return new.assign(is_news=(new[_RECORDED].fillna("") != old[_RECORDED].fillna("")).any(axis=1))


def jobs(videos: pd.DataFrame, results: pd.DataFrame, metrics: Iterable[str]) -> list[Job]:
    """Return a job for each video that lacks a value.

    Earlier failures come last, so that videos which end their workers cannot keep the rest from being scored.
    """
    valued = set(results.metric[results.error.isna()].items())
    failed = set(results.error.dropna().index)
    found = []
    for video, path in enumerate(videos.path):
        if due := [metric for metric in metrics if (video, metric) not in valued]:
            found.append(Job(video, path, due))
    return sorted(found, key=lambda job: job.video in failed)


def _is_among(videos: pd.DataFrame, others: pd.DataFrame, columns: list[str]) -> pd.Series:
    """Return for each of ``videos`` whether one of ``others`` agrees with it in ``columns``."""
    joined = videos[columns].merge(others[columns].drop_duplicates(), how="left", indicator=True)
    return (joined._merge == "both").set_axis(videos.index)


def _or_empty(read: Callable[[Path], str], path: str) -> str:
    """Return a video's stamp or hash, or "" if it cannot be read. The worker will state the cause."""
    try:
        return read(Path(path))
    except VideoError:
        return ""
