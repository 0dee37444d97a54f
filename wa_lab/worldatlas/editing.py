"""Copying a WorldAtlas report with some results changed, and nothing else in it."""

import json
import os
import shutil
import stat
from pathlib import Path

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.files import real_path
from wa_lab.worldatlas import held_bounds, summaries
from wa_lab.worldatlas.reports import read_report, read_rows, row_folders, shards_of
from wa_lab.worldatlas.spec import NAMES, ROWS_FILE
from wa_lab.worldatlas.summaries import Json

#: Details that describe the measurement replaced, and that ours do not restate.
_OUTDATED = ("native_score", "native_components", "evaluation_resolution", "flow_pixel_scale", "resolution_policy")

#: The fields of results that change, by a row's folder and place, and then by the benchmark's name of a metric.
Edits = dict[tuple[Path, int], Json]


def read_stored(report: Path) -> pd.DataFrame:
    """The raw values of a report, and then of each of its shards, with each row's ``report``, ``folder`` and ``place``.

    For each measurement, ``<name>_held`` says whether a row has a result, and ``<name>_stored`` is its score there.
    """
    tables = []
    for folder in reversed(_folders(report)):
        table = read_report(folder).assign(report=report, folder=folder)
        rows = read_rows(folder)
        for name in NAMES:
            results = [row.result(name) for row in rows]
            table[f"{name}_held"] = list(map(bool, results))
            table[f"{name}_stored"] = pd.array([result and result.normalized for result in results], float)
        tables.append(table)
    return pd.concat(tables).reset_index(names="place").assign(model=tables[0].model.iloc[0])


def write_copy(report: Path, draft: Path, edits: Edits, bounds: Bounds) -> None:
    """Copy ``report`` into the folder ``draft``, with ``edits`` made and the ``bounds`` that its scores are under."""
    _copy_folder(report, draft)
    for folder in _folders(report):
        target = draft / folder.relative_to(report)
        files = [place / ROWS_FILE for place in row_folders(folder)]
        lines = [line for file in files for line in file.read_bytes().splitlines(keepends=True)]
        before: list[Json] = []
        after = []
        for number, line in enumerate(lines):
            if text := line.decode("utf-8-sig").strip():
                old = json.loads(text)
                new = _edited(old, edits.get((folder, len(before)), {}))
                before.append(old)
                after.append(new)
                if new != old:  # other rows, blank lines and line endings keep their bytes
                    lines[number] = line.replace(text.encode(), json.dumps(new, ensure_ascii=text.isascii()).encode())
        if after != before and (folder / ROWS_FILE).is_file():
            (target / ROWS_FILE).unlink()  # it may be a link to an original
            (target / ROWS_FILE).write_bytes(b"".join(lines))
        summaries.update(folder, target, before, after)
        if bounds != held_bounds.read(folder):
            held_bounds.write(target, bounds)


def _folders(report: Path) -> list[Path]:
    """The shards that have rows, and then the report. In this order, no shard is written after the merged file."""
    shards = [shard for shard in shards_of(report) if (shard / ROWS_FILE).stat().st_size]
    return [*shards, report]


def _edited(row: Json, edits: Json) -> Json:
    """A row with new fields in some results. Their other details stay, unless those describe another measurement."""
    results = dict(row["metrics"])
    for metric, fields in edits.items():
        details = results[metric].get("details") or {}
        has_other_size = details.get("frame_max_side") != fields["details"].get("frame_max_side")
        if "raw" in fields and (fields["error"] or has_other_size):
            details = {key: value for key, value in details.items() if key not in _OUTDATED}
        results[metric] = results[metric] | fields | {"details": details | fields["details"]}
    return row | {"metrics": results}


def _copy_folder(folder: Path, draft: Path) -> None:
    """Copy a folder. A link leads where it did, or to the copy of that. A linked shard is copied, to be changed."""
    shutil.copytree(folder, draft, symlinks=True, dirs_exist_ok=True)
    for copy in [draft, *draft.rglob("*")]:
        original = folder / copy.relative_to(draft)
        if not copy.is_symlink():
            copy.chmod(copy.stat().st_mode | stat.S_IWUSR)  # the original may be write-protected
            continue
        copy.unlink()
        place = real_path(original)
        if original in shards_of(folder):
            _copy_folder(place, copy)
        elif place.is_relative_to(real_path(folder)):
            copy.symlink_to(os.path.relpath(place, real_path(original.parent)))
        else:
            copy.symlink_to(place)
