"""Reading means that come without per-video rows: a report's summary, and the site's leaderboard."""

from collections.abc import Iterator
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


class _SiteModel(Struct):
    scores: _Means
    sample_count: int | None = None


class _SiteSuite(Struct):
    models: dict[str, _SiteModel]


class _Site(Struct):
    suites: dict[str, _SiteSuite]


def has_summary(folder: Path) -> bool:
    return (folder / SUMMARY_FILE).is_file()


def read_summary(folder: Path) -> pd.DataFrame:
    """The means of a report folder that has no per-video rows."""
    suites = read_json(folder / SUMMARY_FILE, dict[str, _Means], "a WorldAtlas summary")
    rows = [row for suite, means in suites.items() for row in _rows_of(suite, model_of(folder), means)]
    table = pd.DataFrame(rows, columns=PUBLISHED_COLUMNS)
    return table.replace({"measure": {"aepe": "aepe_error_ref"}}) if read_run_manifest(folder).is_current else table


def is_site_leaderboard(path: Path) -> bool:
    """Whether ``path`` is a JSON file. Reading it shows whether it is a leaderboard."""
    return path.is_file() and path.suffix.lower() == ".json"


def read_site_leaderboard(path: Path) -> pd.DataFrame:
    """The means in the benchmark site's ``leaderboard-results.json``."""
    rows: list[tuple] = []
    for suite, board in read_json(path, _Site, "a WorldAtlas leaderboard").suites.items():
        for model, listed in board.models.items():
            rows += _rows_of(suite, model, listed.scores, listed.sample_count)
    return pd.DataFrame(rows, columns=PUBLISHED_COLUMNS)


def _rows_of(suite: str, model: str, means: _Means, count: int | None = None) -> Iterator[tuple]:
    """A row for each mean of a metric that wa_lab knows."""
    for ours, theirs in NAMES.items():
        if means.get(theirs.metric) is not None:
            yield suite, model, ours, means[theirs.metric], count
