"""Copying a WorldAtlas report with some results changed, and nothing else in it."""

import json
import os
import shutil
import stat
from pathlib import Path

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.files import real_path
from wa_lab.names import composed
from wa_lab.worldatlas import held_bounds, summaries
from wa_lab.worldatlas.reports import read_report, row_folders, shards_of
from wa_lab.worldatlas.spec import NAMES, ROWS_FILE
from wa_lab.worldatlas.summaries import Json

#: Details that describe the measurement replaced, and that ours do not restate.
_OUTDATED = ("native_score", "native_components", "evaluation_resolution", "flow_pixel_scale", "resolution_policy")

#: By a row's folder and id, and then by the benchmark's name of a metric, the fields of a result that change.
Edits = dict[tuple[Path, str], Json]


def read_stored(report: Path) -> pd.DataFrame:
    """The raw values of a report, and then of each of its shards, with the ``report`` and the ``folder`` of each row.

    For each measurement, ``<name>_held`` says whether a row has a result, and ``<name>_stored`` is its score there.
    """
    tables = []
    for folder in reversed(_folders(report)):
        table = read_report(folder).assign(report=report, folder=folder)
        results_of_id = {composed(row["sample_id"]): row["metrics"] for row in _rows(folder)}
        for name, theirs in NAMES.items():
            results = [results_of_id[case].get(theirs.metric) for case in table.case]
            table[f"{name}_held"] = [result is not None for result in results]
            table[f"{name}_stored"] = pd.array([(result or {}).get("normalized") for result in results], float)
        tables.append(table)
    return pd.concat(tables).assign(model=tables[0].model.iloc[0])


def write_copy(report: Path, draft: Path, edits: Edits, bounds: Bounds) -> None:
    """Copy ``report`` into the folder ``draft``, with ``edits`` made and the ``bounds`` that its scores are under."""
    _copy_folder(report, draft)
    for folder in _folders(report):
        target = draft / folder.relative_to(report)
        before = _rows(folder)
        after = [_edited(row, edits.get((folder, composed(row["sample_id"])), {})) for row in before]
        if after != before and (folder / ROWS_FILE).is_file():
            _replace_rows(target / ROWS_FILE, before, after)
        summaries.update(folder, target, before, after)
        if bounds != held_bounds.read(folder):
            held_bounds.write(target, bounds)


def _folders(report: Path) -> list[Path]:
    """The shards that have rows, and then the report. In this order, no shard is written after the merged file."""
    shards = [shard for shard in shards_of(report).values() if (shard / ROWS_FILE).stat().st_size]
    return [*shards, report]


def _rows(folder: Path) -> list[Json]:
    """The rows of a folder that ``read_report`` has accepted, as JSON holds them."""
    rows = []
    for place in row_folders(folder):
        lines = (place / ROWS_FILE).read_bytes().splitlines()
        rows += [json.loads(text) for text in map(_text_of, lines) if text]
    return rows


def _text_of(line: bytes) -> str:
    return line.decode("utf-8-sig").strip()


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


def _replace_rows(file: Path, before: list[Json], after: list[Json]) -> None:
    """Write the rows that have changed. Other rows, blank lines and line endings keep their bytes."""
    lines = file.read_bytes().splitlines(keepends=True)
    places = [place for place, line in enumerate(lines) if _text_of(line)]
    for place, old, new in zip(places, before, after, strict=True):
        if new != old:
            text = _text_of(lines[place])
            new_text = json.dumps(new, ensure_ascii=text.isascii())
            lines[place] = lines[place].replace(text.encode(), new_text.encode())
    file.unlink()  # it may be a link to an original
    file.write_bytes(b"".join(lines))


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
        if original in shards_of(folder).values():
            _copy_folder(place, copy)
        elif place.is_relative_to(real_path(folder)):
            copy.symlink_to(os.path.relpath(place, real_path(original.parent)))
        else:
            copy.symlink_to(place)
