"""The summary files of a WorldAtlas report, and keeping them true when its rows change.

A report summarises many metrics that wa_lab does not know. So a summary is never made anew from the rows: the entries
that our metrics put into it are worked out for the rows before and after, and those that differ are changed.
"""

import csv
import json
from collections import Counter, defaultdict
from copy import deepcopy
from pathlib import Path
from statistics import fmean
from typing import Any

from wa_lab.errors import WaLabError, warn
from wa_lab.files import open_text, read_json, spreadsheet_text
from wa_lab.table import LABELS
from wa_lab.worldatlas.reports import read_run_manifest
from wa_lab.worldatlas.spec import (
    BOARD_FILE,
    BREAKDOWN_FILE,
    CURRENT_MEMBERS,
    DECIMALS,
    DIMENSION_OF,
    DIMENSIONS_FILE,
    FAILURES_FILE,
    LEGACY_MEMBERS,
    MANIFEST_FILE,
    SUMMARY_FILE,
    UNKNOWN,
)

#: A JSON object, such as a row of a report or the content of a summary. The leaderboard's is its one row.
Json = dict[str, Any]

_BY_SUITE = dict[str, dict[str, int | float | None]]
#: The JSON files, and how deeply each is nested.
_SHAPES: dict[str, Any] = {
    SUMMARY_FILE: _BY_SUITE,
    DIMENSIONS_FILE: _BY_SUITE,
    BREAKDOWN_FILE: dict[str, dict[str, dict[str, Json]]],  # label, its value, suite, metric
    FAILURES_FILE: dict[str, Json],  # suite, metric
    MANIFEST_FILE: Json,
}
#: The manifest's keys that list what another file holds.
_LISTED = {"reported_metrics": SUMMARY_FILE, "reported_dimensions": DIMENSIONS_FILE, "reported_failures": FAILURES_FILE}
#: How far rounding can put a stored mean from the mean of its stored members.
_ROUNDING = 1.01e-4
#: How many ids the benchmark names for a metric that failed.
_FAILURES_NAMED = 5


def write_new(folder: Path, model: str, rows: list[Json], manifest: Json) -> None:
    """Write the summaries and the manifest of a new report into the draft ``folder``."""
    _write(folder / MANIFEST_FILE, manifest)
    _write(folder / SUMMARY_FILE, {})
    _write(folder / DIMENSIONS_FILE, {})
    _write(folder / BREAKDOWN_FILE, {label: {} for label in LABELS})
    _write(folder / BOARD_FILE, {"model_name": spreadsheet_text(model)})
    update(folder, folder, [], rows)


def update(report: Path, draft: Path, before: list[Json], after: list[Json]) -> None:
    """Change the summaries in the ``draft`` of a copy of ``report``, whose rows ``before`` have become ``after``."""
    stored = _read(report)
    labels = list(stored.get(BREAKDOWN_FILE, {}))
    old = _entries(before, labels)
    new = _entries(after, labels)
    changed = [place for place in sorted(old | new) if old.get(place) != new.get(place)]

    files = deepcopy(stored)
    for name, *keys in changed:
        if name in files:
            _put(files[name], keys, new.get((name, *keys)))
    means = [keys for name, *keys in changed if name == SUMMARY_FILE]
    if DIMENSIONS_FILE in files:
        for suite, dimension in sorted({(suite, DIMENSION_OF[metric]) for suite, metric in means}):
            _put(files[DIMENSIONS_FILE], [suite, dimension], _dimension(report, stored, old, new, suite, dimension))
    if BOARD_FILE in files and means:
        files[BOARD_FILE] = _board(report, stored[BOARD_FILE], files[BOARD_FILE], [suite for suite, _ in means])
    _update_manifest(files, stored, before, after)

    for name, content in files.items():
        if json.dumps(content) != json.dumps(stored[name]):  # as text, NaN equals itself
            (draft / name).unlink(missing_ok=True)  # it may be a link to an original
            if content or name != FAILURES_FILE:  # the benchmark writes that only if there are failures
                _write(draft / name, content)


def _read(report: Path) -> dict[str, Json]:
    """The content of each summary that a report has, and of its manifest."""
    files: dict[str, Json] = {FAILURES_FILE: {}}
    for name, shape in _SHAPES.items():
        if (report / name).is_file():
            files[name] = read_json(report / name, shape, "a WorldAtlas summary")
    board = report / BOARD_FILE
    if board.is_file():
        with open_text(board, csv.field_size_limit()) as file:
            lines = list(filter(None, csv.reader(file)))
        if len(lines) != 2 or len(lines[0]) != len(lines[1]):
            raise WaLabError(f"{board} is not a WorldAtlas leaderboard, which has a header and one row.")
        files[BOARD_FILE] = dict(zip(*lines, strict=True))
    return files


def _write(path: Path, content: Json) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.name == BOARD_FILE:
            csv.writer(file).writerows([content, content.values()])
        else:
            file.write(json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def _entries(rows: list[Json], labels: list[str]) -> Any:
    """The means and the records of failures that our metrics put into the summaries, by their file and keys."""
    scores = defaultdict(list)
    failures = defaultdict(list)
    for row in rows:
        suite = row.get("suite") or UNKNOWN
        for metric in DIMENSION_OF:
            result = row["metrics"].get(metric) or {}
            score = result.get("normalized")
            eligibility = result.get("eligibility_status") or "official"
            if result.get("error"):
                failures[FAILURES_FILE, suite, metric].append((row["sample_id"], eligibility, result["error"]))
            elif eligibility == "official" and score is not None and 0 <= score <= 1:
                places: list[Any] = [
                    (SUMMARY_FILE, suite, metric),
                    (BOARD_FILE, spreadsheet_text(f"{suite}__{metric}")),
                ]
                places += [(BREAKDOWN_FILE, name, str(row[name]), suite, metric) for name in labels if row.get(name)]
                for place in places:
                    scores[place].append(score)

    entries: Any = {place: round(fmean(values), DECIMALS) for place, values in scores.items()}
    for place, failed in failures.items():
        ids, eligibilities, errors = zip(*failed, strict=True)
        commonest_first = Counter(sorted(errors)).most_common()
        entries[place] = {
            "failed_samples": len(ids),
            "eligibility_statuses": sorted(set(eligibilities)),
            "sample_ids": ids[:_FAILURES_NAMED],
            "errors": [{"message": message, "count": count} for message, count in commonest_first],
        }
    return entries


def _put(tree: Json, keys: list[str], value: object) -> None:
    """Set an entry of nested dictionaries. None removes it, and any branch but a label's that this leaves empty."""
    key, *deeper = keys
    if deeper:
        _put(tree.setdefault(key, {}), deeper, value)
        if not tree[key] and key not in LABELS:
            del tree[key]
    elif value is None:
        tree.pop(key, None)
    else:
        tree[key] = value


def _dimension(report: Path, stored: Json, old: Any, new: Any, suite: str, dimension: str) -> float | None:
    """A dimension's mean under the ``new`` entries. A list of its members is used only if it gives the stored mean."""

    def mean_of(members: tuple[str, ...], entries: Any) -> float | None:
        ours = {metric: entries.get((SUMMARY_FILE, suite, metric)) for metric in DIMENSION_OF}
        means = stored.get(SUMMARY_FILE, {}).get(suite, {}) | ours
        present = [means[metric] for metric in members if means.get(metric) is not None]
        return round(fmean(present), DECIMALS) if present else None

    stored_mean = stored[DIMENSIONS_FILE].get(suite, {}).get(dimension)
    catalogs = [LEGACY_MEMBERS, CURRENT_MEMBERS]  # the benchmark's code changed step by step, so either may hold
    if read_run_manifest(report).is_current:
        catalogs.reverse()
    for catalog in catalogs:
        was = mean_of(catalog[dimension], old)
        if stored_mean is None or (was is not None and abs(was - stored_mean) < _ROUNDING):
            return mean_of(catalog[dimension], new)
    warn(
        f"{report}: {dimension} of {suite} is not the mean of the metrics that wa-lab knows to be in it, so the copy "
        f"leaves it out of {DIMENSIONS_FILE}. Take the mean of its members in the copy's {SUMMARY_FILE}."
    )
    return None


def _board(report: Path, stored: Json, row: Json, suites: list[str]) -> Json:
    """The leaderboard's ``row`` with any new column in its place, and no weighted score of the changed ``suites``."""
    for suite in (*suites, "worldarena"):
        column = f"S_{suite}"
        if row.get(column):
            row[column] = ""
            warn(
                f"The weights behind {column} in {report} are unknown, so the copy's {BOARD_FILE} leaves that empty. "
                "Compute it again with the benchmark."
            )
    if row.keys() <= stored.keys():
        return row
    return {column: row[column] for column in sorted(row, key=lambda column: column if "__" in column else "")}


def _update_manifest(files: Json, stored: Json, before: list[Json], after: list[Json]) -> None:
    """Renew the manifest's lists of what the other files hold, and its counts of each metric's values."""

    def listed(content: Json) -> Json:
        return {suite: sorted(entries) for suite, entries in content.items()}

    def failed(rows: list[Json], metric: str) -> int:
        results = [row["metrics"].get(metric) for row in rows]
        return sum(1 for result in results if result and result.get("error"))

    manifest = files.get(MANIFEST_FILE, {})
    for key, name in _LISTED.items():
        now = listed(files.get(name, {}))
        if key in manifest and now != listed(stored.get(name, {})):
            manifest[key] = now
    for metric, coverage in (manifest.get("metric_coverage") or {}).items():
        if gained := failed(before, metric) - failed(after, metric):
            coverage["nonnull"] += gained
