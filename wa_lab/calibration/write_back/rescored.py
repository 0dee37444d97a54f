"""Finding, for each row of some reports, what the sources hold of its video."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.files import PathLike, user_path
from wa_lab.runs.load import load
from wa_lab.runs.sources import find_sources
from wa_lab.worldatlas import editing
from wa_lab.worldatlas.spec import NAMES
from wa_lab.worldatlas.writing import refuse_samples


@dataclass(frozen=True)
class RescoredReport:
    """A report beside the sources. Its tables are indexed by the report's sample ids."""

    folder: Path
    model: str
    #: The rows of the report and of each of its shards, as ``editing.read_stored`` gives them.
    stored: dict[Path, pd.DataFrame]
    #: For each of those rows, the sources' row of ``run.videos``.
    new: pd.DataFrame
    #: The model's rescored cases that none of its reports has.
    strangers: list[str]
    #: If the sources have no result of this model, their models that have no report. One may be this model.
    other_models: list[str]


def find_rescored(
    reports: Iterable[Path], sources: Iterable[PathLike], names: Mapping[str, str] | None = None, **options: Any
) -> list[RescoredReport]:
    """Load the sources once, and set them beside each report. ``names`` and ``options`` are those of ``wa.load``.

    The reports take part with their ids alone, so that rows meet as in ``wa.load`` and old values hide no new ones.
    """
    stored = {report: editing.read_stored(report) for report in reports}
    models = {report: rows[report].model.iloc[0] for report, rows in stored.items()}
    loaded_names = {report: (names or {}).get(model, model) for report, model in models.items()}

    # Loading may renumber a case, so a label carries the id. A model's reports each need a label of their own.
    labels: dict[str, dict[Path, str]] = defaultdict(dict)
    ids = []
    for report, rows in stored.items():
        of_model = labels[loaded_names[report]]
        of_model[report] = f"id in report {len(of_model) + 1}"
        ids.append(_ids_of(rows.values(), models[report], of_model[report]))
    videos = load(ids, _outside(stored, sources), bounds=Bounds.read(), names=names, **options).videos

    # Another legacy report among the sources hides a failed rescoring behind its value.
    videos = videos.assign(smoothness_status=videos.smoothness_status.mask(videos.rescoring_failed, "failed"))
    by_model = dict(list(videos.groupby("model")))
    unreported = [model for model in by_model if model not in labels]
    found = []
    for report, rows in stored.items():
        own = by_model[loaded_names[report]]
        own_labels = labels[loaded_names[report]]
        tried = own[(own[[f"{name}_status" for name in NAMES]] != "not_run").any(axis=1)]
        refuse_samples(tried)
        listed = own.dropna(subset=list(own_labels.values()), how="all")
        strangers = tried.case[~tried.case.isin(listed.case)].tolist()
        new = _by_id(own, tried, own_labels[report])
        found.append(RescoredReport(report, models[report], rows, new, strangers, unreported if tried.empty else []))
    return found


def _ids_of(tables: Iterable[pd.DataFrame], model: str, label: str) -> pd.DataFrame:
    """A table for ``wa.load`` that names each video of a report and its shards once, and has no values."""
    rows = pd.concat(tables)
    rows = rows[~rows.index.duplicated()]
    ids = rows[["case", "image", "path"]].assign(model=model, aepe=np.nan)  # a table needs some raw value's column
    ids[label] = rows.index
    return ids.reset_index(drop=True)


def _outside(reports: Iterable[Path], sources: Iterable[PathLike]) -> list[Path]:
    """The files and folders that ``sources`` name, without the reports themselves."""
    folders = [report.resolve() for report in reports]
    found = [path for source in sources for path in find_sources(user_path(source))]
    return [path for path in found if not any(map(path.resolve().is_relative_to, folders))]


def _by_id(videos: pd.DataFrame, tried: pd.DataFrame, label: str) -> pd.DataFrame:
    """One model's row for each id in the column ``label``."""
    listed = videos.dropna(subset=label)
    # A video with a sample name has not merged with the report's id, so the two meet by their case.
    by_case = pd.concat([tried, listed]).drop_duplicates("case").set_index("case", drop=False)
    return by_case.loc[listed.case].set_axis(listed[label].array)
