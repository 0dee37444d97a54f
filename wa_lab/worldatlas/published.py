"""Reading means that come without per-video rows: a report's summary, and the site's leaderboard."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from msgspec import Struct

from wa_lab.files import read_json
from wa_lab.worldatlas.reports import model_of, read_run_manifest
from wa_lab.worldatlas.spec import NAMES, SUMMARY_FILE

#: The columns of a table of means. ``value`` is a score from 0 to 1, and ``count`` the number of videos, if known.
PUBLISHED_COLUMNS = ["suite", "model", "measure", "value", "count"]
#: The mean of each of the benchmark's metrics.
_Means = dict[str, float | None]


class _Listed(Struct):
    scores: _Means
    sample_count: int | None = None


class _SiteSuite(Struct):
    models: dict[str, _Listed]


class _Site(Struct):
    suites: dict[str, _SiteSuite]


def has_summary(folder: Path) -> bool:
    return (folder / SUMMARY_FILE).is_file()


def read_summary(folder: Path) -> pd.DataFrame:
    """The means of a report folder that has no per-video rows."""
    suites = read_json(folder / SUMMARY_FILE, dict[str, _Means], "a WorldAtlas summary")
    table = _table((suite, model_of(folder), _Listed(means)) for suite, means in suites.items())
    return table.replace({"measure": {"aepe": "aepe_error_ref"}}) if read_run_manifest(folder).is_current else table


def is_site_leaderboard(path: Path) -> bool:
    """Whether ``path`` is a JSON file. Reading it shows whether it is a leaderboard."""
    return path.is_file() and path.suffix.lower() == ".json"


def read_site_leaderboard(path: Path) -> pd.DataFrame:
    """The means in the benchmark site's ``leaderboard-results.json``."""
    suites = read_json(path, _Site, "a WorldAtlas leaderboard").suites
    return _table((suite, *entry) for suite, board in suites.items() for entry in board.models.items())


def _table(entries: Iterable[tuple[str, str, _Listed]]) -> pd.DataFrame:
    """A row for each mean that a model has in a suite, of the metrics that wa_lab knows."""
    rows = []
    for suite, model, listed in entries:
        for ours, theirs in NAMES.items():
            rows.append((suite, model, ours, listed.scores.get(theirs.metric), listed.sample_count))
    return pd.DataFrame(rows, columns=PUBLISHED_COLUMNS).dropna(subset="value")
