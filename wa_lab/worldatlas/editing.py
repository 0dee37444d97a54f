"""Copying WorldAtlas reports with some results changed, and nothing else in them."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab import __version__
from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError
from wa_lab.files import naming_errors, real_path
from wa_lab.worldatlas import held_bounds, reports, summaries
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


@dataclass(frozen=True)
class ReportCopy:
    """A report, and what is different in its copy."""

    report: Path
    #: The changes in each folder of ``read_stored``.
    changes: dict[Path, list[ReportChange]]
    #: The bounds that give the copy's scores.
    bounds: Bounds

    def counts(self) -> dict[str, int]:
        """How many rows change, for each measurement in which some do."""
        return {change.name: len(change) for change in self.changes[self.report] if len(change)}


# What a report holds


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


def check_out(out: Path, originals: Iterable[Path]) -> None:
    """Refuse to copy anywhere but into a new or empty folder outside the ``originals``."""
    for folder in originals:
        if out.is_relative_to(real_path(folder)):
            raise WaLabError(
                f"Writing to {out} would change {folder}, which is to be copied. Name a new folder beside it."
            )
    if out.is_file() or (out.is_dir() and any(out.iterdir())):
        raise WaLabError(f"{out} already exists. Name a new folder for the copy.")


def write_copies(copies: Iterable[ReportCopy], onto: Path, out: Path) -> None:
    """Write all ``copies`` or none. Each lies in ``out`` as its report lies in ``onto``, which may be that report."""
    with naming_errors(out, "written"):
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=out.parent) as scratch:
            draft = Path(scratch, "copy")
            for copy in copies:
                within = copy.report.relative_to(onto)
                _TreeCopier(copy.report, out / within, _contents_of(copy)).copy(copy.report, draft / within)
            draft.replace(out)


def _contents_of(copy: ReportCopy) -> _Contents:
    """The files that change in a report and its shards."""
    bounds_text = held_bounds.as_text(copy.bounds)
    contents: _Contents = {}
    for folder, changes in copy.changes.items():
        contents |= _new_contents(folder, _edits_of(changes, copy.bounds))
        if copy.bounds != held_bounds.read(folder):
            contents[folder / held_bounds.BOUNDS_FILE] = bounds_text.encode() if bounds_text else None
    return contents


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


@dataclass(frozen=True)
class _TreeCopier:
    """Copies a report's files, with new contents for some."""

    report: Path
    #: Where the copy will lie in the end.
    destination: Path
    contents: _Contents

    def copy(self, folder: Path, target: Path) -> None:
        """Copy a folder of the report. New files come last, so that no shard is newer than the merged file."""
        target.mkdir(parents=True)
        for entry in folder.iterdir():
            if entry not in self.contents:
                with naming_errors(entry, "copied"):
                    self._copy_entry(entry, target / entry.name)
        for file, content in self.contents.items():
            if file.parent == folder and content is not None:
                (target / file.name).write_bytes(content)

    def _copy_entry(self, entry: Path, target: Path) -> None:
        """A link stays a link, unless something behind it changes: the original is never written to."""
        holds_a_change = any(file.is_relative_to(entry) for file in self.contents)
        if entry.is_symlink() and not holds_a_change:
            target.symlink_to(self._link_text(entry))
        elif entry.is_dir():
            self.copy(entry, target)
        elif entry.is_file():
            shutil.copy2(entry, target)

    def _link_text(self, link: Path) -> str:
        """What a link's copy says: it leads to the same place, or to the copy of that if it lies in the report."""
        written = link.readlink()
        whole = link.parent / written
        place = Path(os.path.normpath(real_path(whole.parent) / whole.name))
        report = real_path(self.report)
        if place.is_relative_to(report):
            place = self.destination / place.relative_to(report)
        elif written.is_absolute():
            return str(written)
        return os.path.relpath(place, self.destination / link.parent.relative_to(self.report))
