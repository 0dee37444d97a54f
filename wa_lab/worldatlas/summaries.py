"""The summary files of a WorldAtlas report, and keeping them true when its rows change."""

from __future__ import annotations

import csv
import io
import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from copy import deepcopy
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import RootModel

from wa_lab.errors import WaLabError, warn
from wa_lab.schema import open_text, read_json
from wa_lab.table import LABELS
from wa_lab.worldatlas.reports import MANIFEST_FILE, SUMMARY_FILE, MetricResult

DIMENSIONS_FILE = "per_dimension_summary.json"
BREAKDOWN_FILE = "domain_breakdown.json"
FAILURES_FILE = "metric_failures.json"
BOARD_FILE = "leaderboard.csv"
#: The benchmark's word for a part of an id that is missing.
UNKNOWN = "unknown"

_DIMENSIONS = {"optical_flow_aepe": "consistency_3d_4d", "motion_magnitude": "physics", "motion_smoothness": "physics"}
_LISTED = {"reported_metrics": SUMMARY_FILE, "reported_dimensions": DIMENSIONS_FILE, "reported_failures": FAILURES_FILE}
_SHAPES: dict[str, type[RootModel[Any]]] = {
    SUMMARY_FILE: RootModel[dict[str, dict[str, int | float | None]]],
    DIMENSIONS_FILE: RootModel[dict[str, dict[str, int | float | None]]],
    BREAKDOWN_FILE: RootModel[dict[str, dict[str, dict[str, dict[str, Any]]]]],
    FAILURES_FILE: RootModel[dict[str, dict[str, Any]]],
    MANIFEST_FILE: RootModel[dict[str, Any]],
}
_MOST_OTHERS = 12  # among more metrics, some set fits any mean

#: Each file's content by its name; the leaderboard's is its one row.
Files = dict[str, dict[str, Any]]
Rows = list[dict[str, Any]]


def blank(model: str) -> Files:
    """The summaries of a report with no rows."""
    breakdown: dict[str, Any] = {label: {} for label in LABELS}
    return {SUMMARY_FILE: {}, DIMENSIONS_FILE: {}, BREAKDOWN_FILE: breakdown, BOARD_FILE: {"model_name": model}}


def read(folder: Path) -> Files:
    """Those that the report has."""
    present = [name for name in _SHAPES if (folder / name).is_file()]
    files = {name: read_json(folder / name, _SHAPES[name], "a WorldAtlas summary").root for name in present}
    if (folder / BOARD_FILE).is_file():
        with open_text(folder / BOARD_FILE, csv.field_size_limit()) as file:
            rows = list(filter(None, csv.reader(file)))
        if len(rows) != 2 or len(rows[0]) != len(rows[1]):
            raise WaLabError(f"{folder / BOARD_FILE} is not a WorldAtlas leaderboard, which has a header and one row.")
        files[BOARD_FILE] = dict(zip(*rows, strict=True))
    return files


def as_text(name: str, content: dict[str, Any]) -> str:
    if name != BOARD_FILE:
        return json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    csv.writer(text := io.StringIO()).writerows([content, content.values()])
    return text.getvalue()


def updated(stored: Files, before: Rows, after: Rows, folder: Path) -> Files:
    """``stored`` summarised the rows ``before``. Only the entries that differ for the rows ``after`` are changed."""
    files: Files = {FAILURES_FILE: {}} | deepcopy(stored)
    old, new = (_entries(rows, stored.get(BREAKDOWN_FILE, {})) for rows in (before, after))
    changed = [place for place in sorted(old | new) if old.get(place) != new.get(place)]
    for name, *keys in changed:
        if name in files:
            _put(files[name], keys, new.get((name, *keys)))
    means = [place[1:] for place in changed if place[0] == SUMMARY_FILE]
    touched = {(suite, _DIMENSIONS[metric]) for suite, metric in means}
    for suite, dimension in sorted(touched) if DIMENSIONS_FILE in files else ():
        places = [(SUMMARY_FILE, suite, metric) for metric, home in _DIMENSIONS.items() if home == dimension]
        was, now = ([entries[place] for place in places if place in entries] for entries in (old, new))
        files[DIMENSIONS_FILE].setdefault(suite, {})[dimension] = _dimension(stored, suite, dimension, was, now, folder)
    if means and BOARD_FILE in files:
        files[BOARD_FILE] = _board(files[BOARD_FILE], stored[BOARD_FILE], {suite for suite, _ in means}, folder)
    _update_manifest(files, stored, before, after)
    if not files[FAILURES_FILE] and stored.get(FAILURES_FILE) != {}:  # the benchmark writes it only if there are any
        del files[FAILURES_FILE]
    return files


def _entries(rows: Rows, labels: Iterable[str]) -> dict[tuple[str, ...], Any]:
    """What the rows put into the summaries, by file and keys."""
    scores, failed = defaultdict(list), defaultdict(list)
    for row in rows:
        suite = row.get("suite") or UNKNOWN
        for metric in filter(row["metrics"].get, _DIMENSIONS):
            result = MetricResult.model_validate(row["metrics"][metric])
            official = (result.eligibility_status or "official") == "official"
            if result.error:
                failed[FAILURES_FILE, suite, metric].append((row["sample_id"], result))
            elif official and result.normalized is not None and 0 <= result.normalized <= 1:
                places = [(BREAKDOWN_FILE, label, str(row[label]), suite, metric) for label in labels if row.get(label)]
                for place in [(SUMMARY_FILE, suite, metric), (BOARD_FILE, f"{suite}__{metric}"), *places]:
                    scores[place].append(result.normalized)
    means: dict[tuple[str, ...], Any] = {place: round(fmean(values), 4) for place, values in scores.items()}
    return means | {place: _failure(*zip(*results, strict=True)) for place, results in failed.items()}


def _failure(ids: tuple[str, ...], results: tuple[MetricResult, ...]) -> dict[str, Any]:
    errors = Counter(result.error for result in results).most_common()
    return {
        "failed_samples": len(ids),
        "eligibility_statuses": sorted({result.eligibility_status or "official" for result in results}),
        "sample_ids": list(ids[:5]),
        "errors": [{"message": message, "count": count} for message, count in errors],
    }


def _put(tree: dict[str, Any], keys: list[str], value: Any) -> None:
    """None removes the entry, and what that leaves empty."""
    if len(keys) > 1:
        _put(branch := tree.setdefault(keys[0], {}), keys[1:], value)
        value = branch if branch or keys[0] in LABELS else None
    if value is None:
        tree.pop(keys[0], None)
    else:
        tree[keys[0]] = value


def _dimension(stored: Files, suite: str, name: str, old: list[float], new: list[float], folder: Path) -> float | None:
    """The mean of its metrics' means. A report does not say which other metrics count, so the stored mean must."""
    mean = stored[DIMENSIONS_FILE].get(suite, {}).get(name)
    summary = stored.get(SUMMARY_FILE, {}).get(suite, {})
    others = [value for metric, value in summary.items() if metric not in _DIMENSIONS and value is not None]

    def fits(count: int) -> bool:
        return any(abs(fmean([*old, *some]) - mean) < 1.01e-4 for some in combinations(others, count) if old or some)

    if mean is None or not others or fits(0):
        return round(fmean(new), 4) if new else None
    counts = list(filter(fits, range(1, len(others) + 1))) if len(others) <= _MOST_OTHERS else []
    if len(counts) == 1:
        return round((mean * (len(old) + counts[0]) - sum(old) + sum(new)) / (len(new) + counts[0]), 4)
    warn(
        f"{folder}: {name} of {suite} also averages other metrics, and the report does not show which. It is null "
        f"in the new {DIMENSIONS_FILE}; take the mean of its metrics in {SUMMARY_FILE}."
    )
    return None


def _board(row: dict[str, Any], stored: dict[str, Any], suites: set[str], folder: Path) -> dict[str, Any]:
    if weighted := [column for column in row if column in {f"S_{suite}" for suite in (*suites, "worldarena")}]:
        warn(
            f"{folder}: the weights behind {' and '.join(weighted)} are unknown, so the new {BOARD_FILE} has no value."
        )
    order = list(row) if row.keys() <= stored.keys() else sorted(row, key=lambda name: name if "__" in name else "")
    return {column: "" if column in weighted else row[column] for column in order}


def _update_manifest(files: Files, stored: Files, before: Rows, after: Rows) -> None:
    """It lists what the other files hold, and in some legacy reports counts each metric's values."""
    manifest = files.get(MANIFEST_FILE, {})
    for key, name in _LISTED.items():
        was, now = ({suite: sorted(held) for suite, held in one.get(name, {}).items()} for one in (stored, files))
        if key in manifest and was != now:
            manifest[key] = now
    for metric in _DIMENSIONS.keys() & (manifest.get("metric_coverage") or {}):
        old, new = (
            sum(not (row["metrics"].get(metric) or {}).get("error") for row in rows) for rows in (before, after)
        )
        if new != old:
            manifest["metric_coverage"][metric]["nonnull"] += new - old
