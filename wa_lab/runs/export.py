"""Writing a run as CSV or as WorldAtlas report folders."""

from __future__ import annotations

import re
from pathlib import Path

import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike, new_folder, user_path
from wa_lab.names import counted, listing
from wa_lab.runs.csv import write_csv
from wa_lab.runs.run import Run
from wa_lab.table import MEASUREMENTS, SOURCES
from wa_lab.worldatlas.spec import NAMES
from wa_lab.worldatlas.writing import refuse_samples, write_report

#: What cannot stand in a folder's name: a leading dot, and all but plain characters.
_UNFIT_FOR_A_FOLDER = r"^\.|[^\w.+@() -]"


def export_csv(run: Run, path: PathLike) -> None:
    """Write ``run.videos`` as a table that loads back equal."""
    if run.videos.empty:
        raise WaLabError("There are no per-video rows to export: published summaries hold only means.")
    if Path(path).suffix.lower() in (".sqlite", ".json", ".jsonl"):  # even a new one would be read as part of a run
        raise WaLabError(f"{path} is named like a file of a run or a report, not a table. Name a .csv file to write.")
    write_csv(run.videos.drop(columns=SOURCES), path, "an export", run.sources)


def export_worldatlas(run: Run, out: PathLike) -> list[Path]:
    """Write a report for each model into the new folder ``out``, or else nothing. Returns the reports' folders."""
    videos = run.videos
    statuses = videos[[f"{name}_status" for name in NAMES]]

    def model_has(*kinds: str) -> pd.Series:
        return statuses.isin(kinds).any(axis=1).groupby(videos.model).transform("any")

    is_official = model_has("official")
    is_unofficial = model_has("proxy", "legacy")
    reported = videos[is_official | (model_has("failed", "missing") & ~is_unofficial)]
    if reported.empty or (is_unofficial.any() and not is_official.any()):
        raise WaLabError(
            "There are no official values to export, and a WorldAtlas report holds no others. Export with --format csv."
        )
    refuse_samples(reported)
    folders = {model: user_path(out) / re.sub(_UNFIT_FOR_A_FOLDER, "_", model) for model in reported.model.unique()}
    if len(set(folders.values())) < len(folders):
        raise WaLabError("Two models' names make the same folder name. Rename one with --name OLD=NEW.")
    with new_folder(Path(out)) as draft:
        for model, folder in folders.items():
            write_report(draft / folder.name, folder, model, reported[reported.model == model], run.bounds)

    if left_out := statuses.isin(["proxy", "legacy"]).sum(axis=None):
        warn(
            f"Left out {counted(left_out, 'proxy or legacy value')} of "
            f"{listing(videos.model[is_unofficial].unique())}, which a WorldAtlas report would call official. "
            "--format csv keeps every value."
        )
    if unnamed := [name for name in MEASUREMENTS if name not in NAMES and reported[f"{name}_score"].count()]:
        warn(f"WorldAtlas has no name for {listing(unnamed)}, so those values were left out. --format csv keeps them.")
    return list(folders.values())
