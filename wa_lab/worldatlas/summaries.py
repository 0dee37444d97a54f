"""The summary files of a WorldAtlas report, and keeping them true when its rows change.

A report summarises many metrics that wa_lab does not know. So a summary is never made anew from the rows: the entries
that our metrics put into it are worked out for the rows before and after, and those that differ are changed.
"""

from __future__ import annotations

import csv
import io
import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from pydantic import RootModel

from wa_lab.errors import WaLabError, warn
from wa_lab.schema import open_text, read_json
from wa_lab.table import LABELS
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
    MetricResult,
    RunManifest,
)

#: The JSON files, and how deeply each is nested.
_SHAPES: dict[str, type[RootModel[Any]]] = {
    SUMMARY_FILE: RootModel[dict[str, dict[str, int | float | None]]],  # suite, metric
    DIMENSIONS_FILE: RootModel[dict[str, dict[str, int | float | None]]],  # suite, dimension
    BREAKDOWN_FILE: RootModel[dict[str, dict[str, dict[str, dict[str, Any]]]]],  # label, its value, suite, metric
    FAILURES_FILE: RootModel[dict[str, dict[str, Any]]],  # suite, metric
    MANIFEST_FILE: RootModel[dict[str, Any]],
}
#: The manifest's keys that list what another file holds.
_LISTED = {"reported_metrics": SUMMARY_FILE, "reported_dimensions": DIMENSIONS_FILE, "reported_failures": FAILURES_FILE}
#: How far rounding can put a stored mean from the mean of its stored members.
_ROUNDING = 1.01e-4
#: How many ids the benchmark names for a metric that failed.
_FAILURES_NAMED = 5

#: Each file's content by its name; the leaderboard's is its one row.
Files = dict[str, dict[str, Any]]
#: A report's rows as JSON holds them.
Rows = list[dict[str, Any]]


def blank(model: str) -> Files:
    """The summaries of a report with no rows."""
    breakdown: dict[str, Any] = {label: {} for label in LABELS}
    return {SUMMARY_FILE: {}, DIMENSIONS_FILE: {}, BREAKDOWN_FILE: breakdown, BOARD_FILE: {"model_name": model}}


def read(folder: Path) -> Files:
    """The summaries that a report has, and its manifest."""
    files = {}
    for name, shape in _SHAPES.items():
        if (folder / name).is_file():
            files[name] = read_json(folder / name, shape, "a WorldAtlas summary").root
    if (folder / BOARD_FILE).is_file():
        files[BOARD_FILE] = _read_board(folder / BOARD_FILE)
    return files


def _read_board(path: Path) -> dict[str, Any]:
    with open_text(path, csv.field_size_limit()) as file:
        lines = [cells for cells in csv.reader(file) if cells]
    if len(lines) != 2 or len(lines[0]) != len(lines[1]):
        raise WaLabError(f"{path} is not a WorldAtlas leaderboard, which has a header and one row.")
    header, row = lines
    return dict(zip(header, row, strict=True))


def as_text(name: str, content: dict[str, Any]) -> str:
    """The content of the file ``name`` as the benchmark writes it."""
    if name != BOARD_FILE:
        return json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    text = io.StringIO()
    csv.writer(text).writerows([content.keys(), content.values()])
    return text.getvalue()


def updated(stored: Files, before: Rows, after: Rows, folder: Path) -> Files:
    """The summaries of the rows ``after``, from those ``stored`` for the rows ``before``. Warnings name ``folder``."""
    labels = list(stored.get(BREAKDOWN_FILE, {}))
    old = _entries(before, labels)
    new = _entries(after, labels)
    changed = [place for place in sorted(old | new) if old.get(place) != new.get(place)]

    files = deepcopy(stored)
    files.setdefault(FAILURES_FILE, {})
    for place in changed:
        if place.file in files:
            _put(files[place.file], place.keys, new.get(place))

    changed_means = [place.keys for place in changed if place.file == SUMMARY_FILE]
    if DIMENSIONS_FILE in files:
        for suite, dimension in sorted({(suite, DIMENSION_OF[metric]) for suite, metric in changed_means}):
            mean = _dimension_mean(stored, suite, dimension, _means(old, suite), _means(new, suite), folder)
            _put(files[DIMENSIONS_FILE], (suite, dimension), mean)
    if BOARD_FILE in files and changed_means:
        suites = {suite for suite, _ in changed_means}
        files[BOARD_FILE] = _finished_board(files[BOARD_FILE], stored[BOARD_FILE], suites, folder)
    if MANIFEST_FILE in files:
        _update_lists(files, stored)
        _update_coverage(files[MANIFEST_FILE], before, after)

    was_stored_empty = stored.get(FAILURES_FILE) == {}
    if not files[FAILURES_FILE] and not was_stored_empty:  # the benchmark writes it only if there are failures
        del files[FAILURES_FILE]
    return files


# What rows put into the summaries


class _Place(NamedTuple):
    """Where an entry stands: its file, and the keys that lead to it there."""

    file: str
    keys: tuple[str, ...]


def _entries(rows: Rows, labels: list[str]) -> dict[_Place, Any]:
    """The means and the records of failures that our metrics in ``rows`` put into the summaries."""
    scores: dict[_Place, list[float]] = defaultdict(list)
    failures = defaultdict(list)
    for row in rows:
        suite = row.get("suite") or UNKNOWN
        for metric in DIMENSION_OF:
            if not row["metrics"].get(metric):
                continue
            result = MetricResult.model_validate(row["metrics"][metric])
            score = result.normalized
            if result.error:
                failures[_Place(FAILURES_FILE, (suite, metric))].append((row["sample_id"], result))
            elif result.eligibility == "official" and score is not None and 0 <= score <= 1:
                for place in _places_of_score(row, suite, metric, labels):
                    scores[place].append(score)
    means = {place: round(fmean(values), DECIMALS) for place, values in scores.items()}
    records = {place: _record_of_failures(failed) for place, failed in failures.items()}
    return {**means, **records}


def _places_of_score(row: dict[str, Any], suite: str, metric: str, labels: Iterable[str]) -> list[_Place]:
    """The means that one row's score of a metric enters."""
    places = [_Place(SUMMARY_FILE, (suite, metric)), _Place(BOARD_FILE, (f"{suite}__{metric}",))]
    for label in labels:
        if row.get(label):
            places.append(_Place(BREAKDOWN_FILE, (label, str(row[label]), suite, metric)))
    return places


def _record_of_failures(failed: list[tuple[str, MetricResult]]) -> dict[str, Any]:
    """The entry of ``FAILURES_FILE`` for one suite and metric, from each failure's sample id and result."""
    ids = [sample_id for sample_id, _ in failed]
    results = [result for _, result in failed]
    errors = Counter(sorted(result.error or "" for result in results))  # equal counts stay in the messages' order
    return {
        "failed_samples": len(failed),
        "eligibility_statuses": sorted({result.eligibility for result in results}),
        "sample_ids": ids[:_FAILURES_NAMED],
        "errors": [{"message": message, "count": count} for message, count in errors.most_common()],
    }


def _put(tree: dict[str, Any], keys: tuple[str, ...], value: Any) -> None:
    """Set an entry of nested dictionaries. None removes it, and any branch but a label's that this leaves empty."""
    key = keys[0]
    if len(keys) > 1:
        branch = tree.setdefault(key, {})
        _put(branch, keys[1:], value)
        if not branch and key not in LABELS:
            del tree[key]
    elif value is None:
        tree.pop(key, None)
    else:
        tree[key] = value


# What follows from those entries


def _means(entries: dict[_Place, Any], suite: str) -> dict[str, float]:
    """The mean of each of our metrics in a suite."""
    places = {metric: _Place(SUMMARY_FILE, (suite, metric)) for metric in DIMENSION_OF}
    return {metric: entries[place] for metric, place in places.items() if place in entries}


def _dimension_mean(
    stored: Files, suite: str, dimension: str, was: dict[str, float], now: dict[str, float], folder: Path
) -> float | None:
    """A dimension's mean once the means of our metrics have changed from ``was`` to ``now``.

    A catalog's list of members is used only if it gives the mean that the report has stored.
    """
    stored_mean = stored[DIMENSIONS_FILE].get(suite, {}).get(dimension)
    stored_means = stored.get(SUMMARY_FILE, {}).get(suite, {})
    others = {metric: mean for metric, mean in stored_means.items() if metric not in DIMENSION_OF}
    for catalog in _catalogs(stored):
        members = catalog[dimension]
        if stored_mean is None or _is_rounding(_mean_of(members, others | was), stored_mean):
            return _mean_of(members, others | now)
    warn(
        f"{folder}: {dimension} of {suite} is not the mean of the metrics that wa-lab knows to be in it, so the copy "
        f"leaves it out of {DIMENSIONS_FILE}. Take the mean of its members in the copy's {SUMMARY_FILE}."
    )
    return None


def _catalogs(stored: Files) -> list[dict[str, tuple[str, ...]]]:
    """Both lists of members, that of the report's own era first. The benchmark's code changed step by step."""
    if RunManifest.model_validate(stored.get(MANIFEST_FILE, {})).is_current:
        return [CURRENT_MEMBERS, LEGACY_MEMBERS]
    return [LEGACY_MEMBERS, CURRENT_MEMBERS]


def _mean_of(members: Iterable[str], means: dict[str, Any]) -> float | None:
    """The mean of those ``members`` that have a mean, or None if none has."""
    present = [means[metric] for metric in members if means.get(metric) is not None]
    return round(fmean(present), DECIMALS) if present else None


def _is_rounding(mean: float | None, stored_mean: float) -> bool:
    return mean is not None and abs(mean - stored_mean) < _ROUNDING


def _finished_board(row: dict[str, Any], stored: dict[str, Any], suites: set[str], folder: Path) -> dict[str, Any]:
    """The leaderboard's row with any new column in its place, and no weighted score of the changed ``suites``."""
    outdated = {f"S_{suite}" for suite in suites} | {"S_worldarena"}
    weighted = [column for column in row if column in outdated]
    if weighted:
        names = " and ".join(weighted)
        warn(
            f"The weights behind {names} in {folder} are unknown, so the copy's {BOARD_FILE} leaves that empty. "
            "Compute it again with the benchmark."
        )
    columns = list(row)
    if any(column not in stored for column in columns):
        means = sorted(column for column in columns if "__" in column)
        columns = [column for column in columns if "__" not in column] + means
    return {column: "" if column in weighted else row[column] for column in columns}


def _update_lists(files: Files, stored: Files) -> None:
    """Renew the manifest's lists of what the other files hold, where that has changed."""

    def names_by_suite(content: dict[str, Any]) -> dict[str, list[str]]:
        return {suite: sorted(entries) for suite, entries in content.items()}

    manifest = files[MANIFEST_FILE]
    for key, name in _LISTED.items():
        was = names_by_suite(stored.get(name, {}))
        now = names_by_suite(files.get(name, {}))
        if key in manifest and was != now:
            manifest[key] = now


def _update_coverage(manifest: dict[str, Any], before: Rows, after: Rows) -> None:
    """Renew the count of each metric's values, which the manifests of some legacy reports hold."""
    coverage = manifest.get("metric_coverage") or {}
    for metric in DIMENSION_OF:
        if metric not in coverage:
            continue
        gained = _count_failures(before, metric) - _count_failures(after, metric)
        if gained:
            coverage[metric]["nonnull"] += gained


def _count_failures(rows: Rows, metric: str) -> int:
    results = [row["metrics"].get(metric) for row in rows]
    return sum(1 for result in results if result and result.get("error"))
