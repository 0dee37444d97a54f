"""Writing rescored values onto a copy of a WorldAtlas report, and changing nothing else in it."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product, starmap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wa_lab import __version__
from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError, require, warn
from wa_lab.files import PathLike, user_path
from wa_lab.metrics import METRICS
from wa_lab.names import counted, listing
from wa_lab.runs.export import records, refuse_samples, result_of
from wa_lab.runs.load import load
from wa_lab.runs.sources import find_sources
from wa_lab.table import MEASUREMENTS, scored
from wa_lab.worldatlas import reports as worldatlas
from wa_lab.worldatlas import summaries
from wa_lab.worldatlas.reports import NAMES, ROWS_FILE

_ID = "id in the report"
_ROUNDING = 1e-3  # of a score that is recomputed from four decimals
#: Details that describe the measurement replaced, and that ours do not restate.
_OUTDATED = ("native_score", "native_components", "evaluation_resolution", "flow_pixel_scale", "resolution_policy")

#: By sample id and the benchmark's metric name, the fields of a result that change.
Edits = dict[str, dict[str, dict[str, Any]]]


class StillDueError(WaLabError):
    """The copy would mix two kinds of value. ``videos`` has the rows of ``run.videos`` to rescore."""

    def __init__(self, message: str, videos: pd.DataFrame) -> None:
        super().__init__(message)
        self.videos = videos


def write_back(
    sources: Iterable[PathLike],
    report: PathLike,
    out: PathLike,
    *,
    metrics: Sequence[str] | None = None,
    failures: bool = False,
    **options: Any,
) -> dict[str, int]:
    """Copy ``report`` to ``out`` with the values of ``sources``, and count the rows changed for each measurement.

    ``failures`` lets a failed rescoring replace a value that could not stay. ``options`` are those of ``wa.load``.
    """
    report, out = user_path(report).resolve(), user_path(out).resolve()
    if not worldatlas.has_rows(report):
        raise WaLabError(f"{report} is not a WorldAtlas report folder with {ROWS_FILE}; --onto takes one model's.")
    if out.is_relative_to(report) or out.is_file() or (out.is_dir() and any(out.iterdir())):
        raise WaLabError(f"{out} already exists or lies in the report; write the copy to a new folder beside it.")
    for name in metrics or ():
        require("metric", name, NAMES)
    worldatlas.check_shards(report)
    folders = [report, *worldatlas.shards_of(report).values()]
    tables = {folder: _stored(folder) for folder in folders if folder == report or (folder / ROWS_FILE).stat().st_size}
    every_row = pd.concat(tables.values()).loc[lambda table: ~table.index.duplicated()]
    new, bounds, others = _rescored(every_row, sources, report, **options)

    old, model = tables[report], tables[report].model.iloc[0]
    names = [name for name in metrics or NAMES if _fresh(old, new, name).any() or _has_new_bound(name, bounds)]
    scales = {name: _scale(old, name, bounds, report) for name in names}
    edits = {folder: _edits(table, new, scales, bounds, failures) for folder, table in tables.items()}
    if not edits[report]:
        renaming = [f" To use {name}'s, pass --name {shlex.quote(f'{name}={model}')}." for name in others[:3]]
        raise WaLabError(f"The sources hold no new values for the videos of {model} in {report}.{''.join(renaming)}")
    _copy(report, out, {file: text for folder in tables for file, text in _new_files(folder, edits[folder]).items()})
    if "smoothness" in names and bounds.provisional:
        warn("The smoothness scores are provisional: their MSE bound was fitted to wrapped MSE. Pass --bounds.")
    return {name: sum(NAMES[name][0] in row for row in edits[report].values()) for name in names}


def _stored(folder: Path) -> pd.DataFrame:
    """A report's raw values by sample id, with the scores that it gives them."""
    rows = worldatlas.read_rows(folder)
    scores = {f"{name}_stored": [getattr(row.result(name), "normalized", None) for row in rows] for name in NAMES}
    held = {f"{name}_held": [row.result(name) is not None for row in rows] for name in NAMES}
    table = worldatlas.table_of(rows, folder).join([pd.DataFrame(scores, dtype=float), pd.DataFrame(held)])
    return table.set_axis([row.sample_id for row in rows])


def _rescored(
    old: pd.DataFrame, sources: Iterable[PathLike], report: Path, names: Mapping[str, str] | None = None, **options: Any
) -> tuple[pd.DataFrame, Bounds, list[str]]:
    """What the sources hold for each of the report's rows; their bounds; and their models, if none is the report's.

    The report takes part with its ids alone, so that rows meet as in ``wa.load`` and its values hide none of theirs.
    """
    paths = [path for source in sources for path in find_sources(user_path(source)) if not path.is_relative_to(report)]
    model = old.model.iloc[0]
    ids = old[["case", "image", "path"]].assign(model=model, aepe=np.nan, **{_ID: old.index})
    run = load(ids.reset_index(drop=True), paths, names=names, **options)
    own = run.videos[run.videos.model == (names or {}).get(model, model)]
    # Another legacy report among the sources hides a failed rescoring behind its value.
    hidden = own.rescoring_failed
    own = own.assign(smoothness_status=own.smoothness_status.mask(hidden, "failed"))
    tried = own[(own[[f"{name}_status" for name in NAMES]] != "not_run").any(axis=1)]
    refuse_samples(tried)
    listed = own.dropna(subset=_ID)
    if len(strangers := tried.case[~tried.case.isin(listed.case)]):
        warn(f"{report} has no row for {counted(len(strangers), 'rescored video')}, left out: {listing(strangers)}.")
    new = pd.concat([tried, listed]).drop_duplicates("case").set_index("case", drop=False).loc[listed.case]
    others = [] if len(tried) else [name for name in run.models if name not in set(own.model)]
    return new.set_axis(listed[_ID]).reindex(old.index), run.bounds, others


def _fresh(old: pd.DataFrame, new: pd.DataFrame, name: str) -> pd.Series:
    """The rows that report this measurement, and for which the sources hold another value."""
    new, status = new.reindex(old.index), f"{name}_status"
    values = METRICS[name].components if name in METRICS else MEASUREMENTS[name]
    same = (old[values] == new[values]).all(axis=1) & (old[f"{name}_protocol"] == new[f"{name}_protocol"])
    return old[f"{name}_held"] & (old[status] != "not_run") & new[status].isin(["official", "proxy"]) & ~same


def _has_new_bound(name: str, bounds: Bounds) -> bool:
    return name == "smoothness" and bounds.protocol_of(name) is not None


def _scale(old: pd.DataFrame, name: str, bounds: Bounds, report: Path) -> Callable[[pd.DataFrame], pd.Series]:
    """From a table to its scores. Smoothness takes the bounds given; the others keep the scale that the report has."""

    def scale(bounds: Bounds, column: str) -> Callable[[pd.DataFrame], pd.Series]:
        return lambda table: scored(table, bounds)[column]

    if name == "smoothness":
        return scale(bounds, "smoothness_score")
    columns = ["aepe_score", "aepe_error_ref"] if name == "aepe" else [f"{name}_score"]
    columns = columns[::-1] if worldatlas.read_run_manifest(report).is_current else columns
    for candidate in starmap(scale, product((Bounds.read(), bounds), columns)):
        if not ((candidate(old) - old[f"{name}_stored"]).abs() > _ROUNDING).any():
            return candidate
    raise WaLabError(f"The {name} scores of {report} are on no known scale; leave {name} as it is with --metrics.")


def _edits(
    old: pd.DataFrame,
    new: pd.DataFrame,
    scales: dict[str, Callable[[pd.DataFrame], pd.Series]],
    bounds: Bounds,
    failures: bool,
) -> Edits:
    new, edits = new.reindex(old.index), Edits()
    stamp = {"rescored_with": {"wa_lab": __version__, "bounds": bounds.name}}
    for name, scale in scales.items():
        fresh = _fresh(old, new, name)
        results = _new_results(old, new, name, fresh, scale(new[fresh]), failures)
        kept = old[(old[f"{name}_status"] == "official") & ~fresh]
        if (scores := scale(kept)).isna().any():
            raise WaLabError(f"The bounds '{bounds.name}' are not for the benchmark's {name} values.")
        if ((scores - kept[f"{name}_stored"]).abs() > _ROUNDING).any():  # one report, one bound
            mark = {"provisional": bounds.provisional}
            results |= {id: {"normalized": score, "details": mark} for id, score in scores.items()}
        for id, result in results.items():
            edits.setdefault(id, {})[NAMES[name][0]] = result | {"details": result["details"] | stamp}
    return edits


def _new_results(
    old: pd.DataFrame, new: pd.DataFrame, name: str, fresh: pd.Series, scores: pd.Series, failures: bool
) -> dict[str, dict[str, Any]]:
    """By sample id. Every value that is not official must give way to one that is, or to a failure."""
    _check(old, new, name, fresh, scores)
    due = old[f"{name}_status"].isin(["legacy", "proxy"]) & ~fresh
    failed = due & (new[f"{name}_status"] == "failed")
    if (due := due & ~(failed & failures)).any():
        raise _still_due(old[f"{name}_status"][due], new[due], 0 if failures else int(failed.sum()))
    if failed.any():
        warn(f"A failed rescoring replaces the {name} value of {listing(old.index[failed])}.")
    videos = zip(new.index[fresh | failed], records(new[fresh | failed]), strict=True)
    return {id: result_of(video, name) | {"normalized": scores.get(id)} for id, video in videos}


def _check(old: pd.DataFrame, new: pd.DataFrame, name: str, fresh: pd.Series, scores: pd.Series) -> None:
    if len(proxy := new[fresh & (new[f"{name}_status"] == "proxy")]):
        raise WaLabError(
            f"{proxy[f'{name}_source'].iloc[0]} has proxy {name} values ({proxy[f'{name}_protocol'].iloc[0]}), and a "
            "WorldAtlas report would call them official. Rescore with the published weights and the default options."
        )
    if scores.isna().any():
        raise WaLabError(f"{scores.isna().idxmax()} has {new[f'{name}_error'][scores.isna().idxmax()]}.")
    if len(other := old.index[fresh & ((old.frame_count - new.frame_count).abs() > 0)]):
        warn(f"These rescored videos have another frame count than in the report: {listing(other)}.")
    unread = old[f"{name}_status"].isin(["failed", "missing"]) & ~old[f"{name}_held"]
    if len(left := old.index[unread & (new[f"{name}_status"] == "official")]):
        warn(f"The report could not read {counted(len(left), 'rescored video')}, whose rows stay so: {listing(left)}.")


def _still_due(statuses: pd.Series, due: pd.DataFrame, failed: int) -> StillDueError:
    mix = "wrapped and corrected MSE" if (statuses == "legacy").any() else "values measured at different size caps"
    advice = f" Rescoring failed for {failed:,}; --write-failures records that in their rows." if failed else ""
    return StillDueError(
        f"The report would mix {mix}, so nothing was written. {counted(len(due), 'video')} still due: "
        f"{listing(due.index, 20)}.{advice}",
        due,
    )


def _new_files(folder: Path, edits: Edits) -> dict[Path, bytes | None]:
    """The files of a report or a shard that change; None for one that goes."""
    files: dict[Path, bytes | None] = {}
    before, after = [], []
    for place in worldatlas.row_folders(folder):
        lines = (place / ROWS_FILE).read_bytes().splitlines(keepends=True)
        for number, line in enumerate(lines):
            if text := line.decode("utf-8-sig").strip():
                before.append(row := json.loads(text))
                changes = edits.get(row["sample_id"], {})
                results = {metric: _edited(row["metrics"][metric], changes[metric]) for metric in changes}
                after.append(row | {"metrics": row["metrics"] | results})
                if changes:
                    written = json.dumps(after[-1], ensure_ascii=text.isascii())
                    lines[number] = line.replace(text.encode(), written.encode())
        if edits and place == folder:
            files[folder / ROWS_FILE] = b"".join(lines)
    stored = summaries.read(folder)
    new = summaries.updated(stored, before, after, folder)
    for name in stored | new:
        if json.dumps(stored.get(name)) != json.dumps(new.get(name)):  # as text, NaN equals itself
            files[folder / name] = summaries.as_text(name, new[name]).encode() if name in new else None
    return files


def _edited(result: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    details = result.get("details") or {}
    if "raw" in changes and (changes["error"] or details.get("frame_max_side") != changes["details"]["frame_max_side"]):
        details = {key: value for key, value in details.items() if key not in _OUTDATED}
    return result | changes | {"details": details | changes["details"]}


def _copy(report: Path, out: Path, changed: dict[Path, bytes | None]) -> None:
    """All or nothing. Shards come first, so that none is newer than the merged file."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=out.parent) as scratch:
        for folder, _, names in list(os.walk(report, topdown=False, followlinks=True)):
            (target := Path(scratch, "copy", os.path.relpath(folder, report))).mkdir(parents=True, exist_ok=True)
            added = {file.name for file in changed if file.parent == Path(folder)}
            for file in (Path(folder, name) for name in added.union(names)):
                if file not in changed and file.is_file():
                    shutil.copy2(file, target)
                elif content := changed.get(file):
                    (target / file.name).write_bytes(content)
        Path(scratch, "copy").replace(out)
