"""Reading means that come without per-video rows: a report's summary, and the site's leaderboard."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import pandas as pd
from pydantic import RootModel

from wa_lab.schema import read_json
from wa_lab.worldatlas.reports import model_of, read_run_manifest
from wa_lab.worldatlas.spec import NAMES, SUMMARY_FILE, SiteLeaderboard

#: By suite, the mean of each of the benchmark's metrics.
_Summary = RootModel[dict[str, dict[str, float | None]]]
#: The columns of a table of means. ``value`` is a score from 0 to 1, and ``count`` the number of videos, if known.
PUBLISHED_COLUMNS = ["suite", "model", "measure", "value", "count"]


class _Entry(NamedTuple):
    """One model's means in one suite, under the benchmark's names."""

    suite: str
    model: str
    scores: dict[str, float | None]
    videos: int | None = None


def has_summary(folder: Path) -> bool:
    return (folder / SUMMARY_FILE).is_file()


def read_summary(folder: Path) -> pd.DataFrame:
    """The means of a report folder that has no per-video rows."""
    model = model_of(folder)
    suites = read_json(folder / SUMMARY_FILE, _Summary, "a WorldAtlas summary").root
    means = _table_of([_Entry(suite, model, scores) for suite, scores in suites.items()])
    if read_run_manifest(folder).is_current:
        return means.replace({"measure": {"aepe": "aepe_error_ref"}})
    return means


def is_site_leaderboard(path: Path) -> bool:
    """Whether ``path`` is a JSON file. Reading it shows whether it is a leaderboard."""
    return path.is_file() and path.suffix.lower() == ".json"


def read_site_leaderboard(path: Path) -> pd.DataFrame:
    """The means in the benchmark site's ``leaderboard-results.json``."""
    leaderboard = read_json(path, SiteLeaderboard, "a WorldAtlas leaderboard")
    entries = []
    for suite, board in leaderboard.suites.items():
        for model, listed in board.models.items():
            entries.append(_Entry(suite, model, listed.scores, listed.sample_count))
    return _table_of(entries)


def _table_of(entries: list[_Entry]) -> pd.DataFrame:
    """A row for each mean of a metric that wa_lab knows."""
    rows = []
    for entry in entries:
        for ours, theirs in NAMES.items():
            value = entry.scores.get(theirs.metric)
            if value is not None:
                rows.append((entry.suite, entry.model, ours, value, entry.videos))
    return pd.DataFrame(rows, columns=PUBLISHED_COLUMNS)
