"""Writing a run as CSV or as WorldAtlas report folders."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike, user_path
from wa_lab.names import counted, listing
from wa_lab.protocol import MEASURED
from wa_lab.runs.csv_output import write_csv
from wa_lab.runs.run import Run
from wa_lab.table import MEASUREMENTS
from wa_lab.worldatlas.spec import NAMES
from wa_lab.worldatlas.writing import refuse_samples, write_report

#: The statuses of the measurements that a report can hold.
_STATUSES = [f"{name}_status" for name in NAMES]
#: What cannot stand in a folder's name: a leading dot, and all but plain characters.
_UNFIT_FOR_A_FOLDER = r"^\.|[^\w.+@() -]"


def export_csv(run: Run, path: PathLike) -> None:
    """Write ``run.videos`` as a table that loads back equal."""
    if run.videos.empty:
        raise WaLabError("There are no per-video rows to export: published summaries hold only means.")
    if Path(path).suffix.lower() in (".sqlite", ".json", ".jsonl"):  # even a new one would be read as part of a run
        raise WaLabError(f"{path} is named like a file of a run or a report, not a table. Name a .csv file to write.")
    sources = [f"{name}_source" for name in MEASUREMENTS]
    write_csv(run.videos.drop(columns=sources), path, "an export", run.sources)


def export_worldatlas(run: Run, out: PathLike) -> list[Path]:
    """Write a report folder for each model under ``out``, and return them. A report has no status but official."""
    videos = run.videos[run.videos.model.isin(_models_to_report(run.videos))]
    refuse_samples(videos)
    folders = _new_folders(videos.model.unique(), user_path(out))
    _warn_of_unofficial_values(run.videos, folders)
    _warn_of_other_losses(videos)
    for model, own in videos.groupby("model"):
        write_report(folders[model], model, own, run.bounds)
    return list(folders.values())


def _models_to_report(videos: pd.DataFrame) -> set[str]:
    """The models that have official values, and those that have nothing but failures."""

    def models_with(*statuses: str) -> set[str]:
        return set(videos.model[videos[_STATUSES].isin(statuses).any(axis=1)])

    official = models_with("official")
    measured = models_with(*MEASURED)
    only_failed = models_with("failed", "missing") - measured
    if official:
        return official | only_failed
    if only_failed and not measured:
        return only_failed
    raise WaLabError(
        "There are no official values to export, and a WorldAtlas report holds no others. Export with --format csv."
    )


def _new_folders(models: Iterable[str], out: Path) -> dict[str, Path]:
    """A folder under ``out`` for each model. None of them exists yet."""
    folders = {model: out / re.sub(_UNFIT_FOR_A_FOLDER, "_", model) for model in models}
    if len(set(folders.values())) < len(folders):
        raise WaLabError("Two models' names make the same folder name. Rename one with --name OLD=NEW.")
    taken = [out] if out.is_file() else [folder for folder in folders.values() if folder.exists()]
    if taken:
        raise WaLabError(f"{taken[0]} already exists. Export into a new folder.")
    return folders


def _warn_of_unofficial_values(videos: pd.DataFrame, folders: dict[str, Path]) -> None:
    count = int(videos[_STATUSES].isin(["proxy", "legacy"]).sum(axis=None))
    if not count:
        return
    message = (
        f"Left out {counted(count, 'proxy or legacy value')}, which a WorldAtlas report would call official. --format "
        "csv keeps every value."
    )
    unreported = [model for model in videos.model.unique() if model not in folders]
    if unreported:
        message += f" No report is written for {listing(unreported)}."
    warn(message)


def _warn_of_other_losses(videos: pd.DataFrame) -> None:
    """Warn of metrics that the benchmark does not have, and of ids that change."""
    unnamed = [name for name in MEASUREMENTS if name not in NAMES and videos[f"{name}_score"].notna().any()]
    if unnamed:
        warn(f"WorldAtlas has no name for {listing(unnamed)}, so those values were left out. --format csv keeps them.")
    renumbered = videos[videos.case != videos.sample_id]
    if len(renumbered):
        first = renumbered.iloc[0]
        warn(
            f"The reports have current ids in place of {counted(len(renumbered), 'legacy id')}: {first.sample_id} is "
            f"now {first.case}, for example. To keep a report's own ids, use --onto."
        )
