"""Copying a WorldAtlas report with some results changed, and nothing else in it."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab import __version__
from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError
from wa_lab.files import naming_errors
from wa_lab.worldatlas import reports, summaries
from wa_lab.worldatlas.spec import NAMES, ROWS_FILE
from wa_lab.worldatlas.writing import results_of

#: Details that describe the measurement replaced, and that ours do not restate.
_OUTDATED = ("native_score", "native_components", "evaluation_resolution", "flow_pixel_scale", "resolution_policy")

#: By sample id and then by the benchmark's metric name, the fields of a result that change.
_Edits = dict[str, dict[str, dict[str, Any]]]
#: The new content of each file that changes; None for one that goes.
_Contents = dict[Path, bytes | None]


@dataclass(frozen=True)
class ReportChange:
    """What changes in one measurement of a report. Every table is indexed by the report's sample ids."""

    #: Our name for the measurement.
    name: str
    #: Rows of ``run.videos`` whose values, or failures, take the place of the report's.
    videos: pd.DataFrame
    #: The scores of those of them that have values.
    scores: pd.Series
    #: New scores for results whose raw values stay.
    rescaled: pd.Series

    def __len__(self) -> int:
        """How many of the report's rows change."""
        return len(self.videos) + len(self.rescaled)


# What a report holds


def check_copy(report: Path, out: Path) -> None:
    """Refuse to copy anything but a report with rows, or to copy it anywhere but into a new or empty folder."""
    if not reports.has_rows(report):
        raise WaLabError(f"{report} is not a WorldAtlas report folder with {ROWS_FILE}; --onto takes one model's.")
    is_taken = out.is_file() or (out.is_dir() and any(out.iterdir()))
    if is_taken or out.is_relative_to(report):
        raise WaLabError(f"{out} already exists or lies in the report; write the copy to a new folder beside it.")


def read_stored(report: Path) -> dict[Path, pd.DataFrame]:
    """The raw values of a report, and of each of its shards that has rows, by folder and indexed by sample id.

    For each measurement, ``<name>_held`` says whether a row has a result, and ``<name>_stored`` is its score there.
    """
    reports.check_shards(report)
    shards = [shard for shard in reports.shards_of(report).values() if (shard / ROWS_FILE).stat().st_size]
    return {folder: _stored_table(folder) for folder in [report, *shards]}


def _stored_table(folder: Path) -> pd.DataFrame:
    rows = reports.read_rows(folder)
    added = {}
    for name in NAMES:
        results = [row.result(name) for row in rows]
        added[f"{name}_held"] = pd.Series([result is not None for result in results])
        added[f"{name}_stored"] = pd.Series([result.normalized if result else None for result in results], dtype=float)
    table = reports.table_of(rows, folder).assign(**added)
    return table.set_axis([row.sample_id for row in rows])


def possible_scales(report: Path, name: str) -> list[str]:
    """The columns of ``run.videos`` whose scale a report's scores of a measurement may have, the likeliest first."""
    if name != "aepe":
        return [f"{name}_score"]
    if reports.read_run_manifest(report).is_current:
        return ["aepe_error_ref", "aepe_score"]
    return ["aepe_score", "aepe_error_ref"]


# Its copy


def write_copy(report: Path, out: Path, changes: Mapping[Path, Iterable[ReportChange]], bounds: Bounds) -> None:
    """Copy ``report`` to ``out``, whole or not at all, with the ``changes`` to each folder of ``read_stored``."""
    contents: _Contents = {}
    for folder, own in changes.items():
        contents |= _new_contents(folder, _edits_of(own, bounds))
    with naming_errors(out, "written"):
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=out.parent) as scratch:
            copy = Path(scratch, "copy")
            _copy_tree(report, copy, contents)
            copy.replace(out)


def _edits_of(changes: Iterable[ReportChange], bounds: Bounds) -> _Edits:
    stamp = {"wa_lab": __version__, "bounds": bounds.name}
    edits: _Edits = defaultdict(dict)
    for change in changes:
        metric = NAMES[change.name].metric
        scores = change.scores.to_dict()
        for sample_id, result in zip(change.videos.index, results_of(change.videos, change.name), strict=True):
            result["normalized"] = scores.get(sample_id)
            result["details"]["rescored_with"] = stamp
            edits[sample_id][metric] = result
        for sample_id, score in change.rescaled.items():
            details = {"provisional": bounds.provisional, "rescored_with": stamp}
            edits[sample_id][metric] = {"normalized": score, "details": details}
    return dict(edits)


def _new_contents(folder: Path, edits: _Edits) -> _Contents:
    """The files that change in a report's own folder or in a shard's."""
    contents: _Contents = {}
    before: summaries.Rows = []
    after: summaries.Rows = []
    for place in reports.row_folders(folder):
        edited = _edit_rows(place / ROWS_FILE, edits)
        before += edited.before
        after += edited.after
        if edits and place == folder:  # the shards of an unmerged report are written in their own turn
            contents[folder / ROWS_FILE] = edited.content

    old = summaries.read(folder)
    new = summaries.updated(old, before, after, folder)
    for name in old | new:
        if name not in new:
            contents[folder / name] = None
        elif json.dumps(old.get(name)) != json.dumps(new[name]):  # as text, NaN equals itself
            contents[folder / name] = summaries.as_text(name, new[name]).encode()
    return contents


@dataclass(frozen=True)
class _EditedRows:
    before: summaries.Rows
    after: summaries.Rows
    content: bytes


def _edit_rows(file: Path, edits: _Edits) -> _EditedRows:
    """A file of rows with the edits made. Other rows, blank lines and line endings keep their bytes."""
    before = []
    after = []
    lines = []
    for line in file.read_bytes().splitlines(keepends=True):
        text = line.decode("utf-8-sig").strip()
        if text:
            row = json.loads(text)
            before.append(row)
            if row["sample_id"] in edits:
                row = _edited_row(row, edits[row["sample_id"]])
                new_text = json.dumps(row, ensure_ascii=text.isascii())
                line = line.replace(text.encode(), new_text.encode())
            after.append(row)
        lines.append(line)
    return _EditedRows(before, after, b"".join(lines))


def _edited_row(row: dict[str, Any], edits: dict[str, dict[str, Any]]) -> dict[str, Any]:
    results = dict(row["metrics"])
    for metric, fields in edits.items():
        results[metric] = _edited_result(results[metric], fields)
    return row | {"metrics": results}


def _edited_result(result: dict[str, Any], fields: dict[str, Any]) -> dict[str, Any]:
    """A result with new ``fields``. Its other details stay, unless it has failed or was measured at another size."""
    details = result.get("details") or {}
    if "raw" in fields:
        has_other_size = details.get("frame_max_side") != fields["details"].get("frame_max_side")
        if fields["error"] or has_other_size:
            details = {key: value for key, value in details.items() if key not in _OUTDATED}
    return result | fields | {"details": details | fields["details"]}


def _copy_tree(report: Path, copy: Path, contents: _Contents) -> None:
    """Copy a report with new contents for some files. Shards come first, so that none is newer than the merged file."""
    # Listed before anything is written, since a link in the report may lead to the copy's parent.
    listed = list(os.walk(report, topdown=False, followlinks=True))
    for place, _, names in listed:
        folder = Path(place)
        target = copy / folder.relative_to(report)
        target.mkdir(parents=True, exist_ok=True)
        for name in names:
            file = folder / name
            if file not in contents and file.is_file():
                with naming_errors(file, "copied"):
                    shutil.copy2(file, target)
        for file, content in contents.items():
            if file.parent == folder and content is not None:
                (target / file.name).write_bytes(content)
