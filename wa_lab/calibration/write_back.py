"""``wa-lab export --onto``: which rescored values go onto copies of WorldAtlas reports, and whether they may.

Throughout, ``old`` holds the rows of the reports and of their shards, as ``editing.read_stored`` gives them, and
``new`` has the same index, and the sources' row for each.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from wa_lab import __version__
from wa_lab.bounds import Bounds
from wa_lab.calibration.sample import to_score
from wa_lab.errors import WaLabError, require, warn
from wa_lab.files import PathLike, new_folder, real_path, user_path
from wa_lab.names import counted, listing
from wa_lab.runs.csv import to_csv
from wa_lab.runs.load import load
from wa_lab.runs.sources import find_sources
from wa_lab.table import scored, video_names
from wa_lab.worldatlas import editing, held_bounds
from wa_lab.worldatlas.reports import has_rows, read_run_manifest
from wa_lab.worldatlas.spec import NAMES, ROWS_FILE, SUMMARY_FILE
from wa_lab.worldatlas.writing import refuse_samples, results_of

#: How far a score can move when it is recomputed from raw values of four decimals.
_ROUNDING = 1e-3
#: The raw values that a report holds of each measurement.
_VALUES = {"aepe": ["aepe"], "magnitude": ["magnitude"], "smoothness": ["mse", "ssim", "lpips"]}
_CASE = ["model", "case"]


def write_back(
    sources: Iterable[PathLike],
    onto: PathLike,
    out: PathLike,
    metrics: Sequence[str] | None = None,
    failures: bool = False,
    bounds: PathLike | None = None,
    **options: Any,
) -> None:
    """Copy a report, or all reports in a folder, to ``out`` with the values of ``sources``; or else write nothing.

    It prints what changed, or the videos that are still due. ``failures`` lets a failed rescoring replace a value that
    could not stay. ``options`` are those of ``wa.load``.
    """
    onto = real_path(onto)
    given = Bounds.read(bounds) if bounds else None
    reports = _reports_in(onto, real_path(out))
    old = pd.concat(map(editing.read_stored, reports), ignore_index=True)
    new = _rescored(old, sources, **options)

    replaced = pd.DataFrame(index=old.index)
    for name in metrics or NAMES:
        require("metric", name, NAMES)
        fresh = _fresh(old, new, name)
        changing = fresh.groupby(old.report).transform("any")
        if name == "smoothness":  # models are compared with each other, so it is corrected in all reports or in none
            changing[:] = fresh.any() or bool(given and name in given.protocols)
        if changing.any():
            replaced[name] = fresh | _failures_to_write(old, new, name, changing & ~fresh, failures)

    outcomes = {}
    with new_folder(user_path(out)) as draft:
        for report, rows in old.groupby("report"):
            place = report.relative_to(onto)
            outcomes[place] = _write_copy(report, draft / place, rows, new, replaced.loc[rows.index], given)
        if not any(outcomes.values()):
            raise WaLabError(f"The sources hold no new values for the videos in {onto}.")
    for place, news in outcomes.items():
        print(f"{user_path(out) / place}: {f'new {news}' if news else 'no row changed'}.")


def _reports_in(onto: Path, out: Path) -> list[Path]:
    """The reports with rows that ``onto`` is or holds. None of them may hold ``out``."""
    found = list(find_sources(onto)) if onto.is_dir() else []
    reports = sorted(filter(has_rows, found))
    if not reports:
        raise WaLabError(f"{onto} is not a WorldAtlas report folder with {ROWS_FILE}, or a folder of those.")
    for folder in (onto, *reports):
        if out.is_relative_to(real_path(folder)):
            raise WaLabError(f"Writing to {out} would change {folder}, which is to be copied. Name a folder beside it.")
    if only_means := [folder for folder in found if folder not in reports and (folder / SUMMARY_FILE).is_file()]:
        warn(f"Reports with no per-video rows cannot be corrected, and were left out: {listing(only_means)}.")
    return reports


def _rescored(old: pd.DataFrame, sources: Iterable[PathLike], **options: Any) -> pd.DataFrame:
    """The sources' row for each row of ``old``.

    The reports are loaded with their ids alone, so that rows meet as in ``wa.load``, and old values hide no new ones.
    Loading may renumber a case, so each of their rows passes through it as a sample of its own, with its number.
    """
    ids = old[[*_CASE, "image", "path"]].assign(sample=old.index, row_of_reports=old.index, aepe=np.nan)
    tables = [rows for _, rows in ids.groupby(old.report)]
    reports = list(map(real_path, old.report.unique()))
    found = [path for source in sources for path in find_sources(user_path(source))]
    outside = [path for path in found if not any(map(real_path(path).is_relative_to, reports))]
    videos = load(tables, outside, bounds=Bounds.read(), **options).videos
    # Another legacy report among the sources hides a failed rescoring behind its value.
    videos["smoothness_status"] = videos.smoothness_status.mask(videos.rescoring_failed, "failed")

    tried = videos[videos[[f"{name}_status" for name in NAMES]].ne("not_run").any(axis=1)]
    refuse_samples(tried)
    asked = videos.dropna(subset="row_of_reports").sort_values("row_of_reports").assign(sample="")
    strangers = tried[~tried.set_index(_CASE).index.isin(asked.set_index(_CASE).index)]
    if len(strangers):
        warn(
            f"The reports have no row for {counted(len(strangers), 'rescored video')}: {video_names(strangers)}. "
            "If they call a model by another name, pass --name OLD=NEW."
        )
    by_case = pd.concat([tried, asked]).groupby(_CASE, as_index=False).first()
    return asked[_CASE].merge(by_case, how="left")


def _fresh(old: pd.DataFrame, new: pd.DataFrame, name: str) -> pd.Series:
    """Which rows report a measurement, and have another value of it in the sources. Unfit values are refused."""
    status = f"{name}_status"
    compared = [*_VALUES[name], f"{name}_protocol"]
    held = old[f"{name}_held"]
    measured = new[status].isin(["official", "proxy"])
    fresh = held & (old[status] != "not_run") & measured & (old[compared] != new[compared]).any(axis=1)

    if names := _named(new, fresh & (new[status] == "proxy")):
        raise WaLabError(
            f"The sources have proxy {name} values ({names}), and a WorldAtlas report would call them official. "
            "Rescore with the published weights and the default options."
        )
    paths = old.path.where(fresh & (old.folder == old.report))
    if clashing := _named(new, paths.groupby([new.model, new.case]).transform("nunique") > 1):
        raise WaLabError(
            f"Two reports name different videos for the same cases: {clashing}. A rescored value is of one video "
            "only, so give --onto the report whose videos were rescored."
        )
    if names := _named(new, fresh & ((old.frame_count - new.frame_count).abs() > 0)):
        warn(f"The reports have another frame count for {names}. Check that these are the reports' videos.")
    if names := _named(new, measured & ~held & (old[status] != "not_run")):
        warn(f"The reports say that the benchmark could not read {names}, so those rows stay as they are.")
    return fresh


def _failures_to_write(old: pd.DataFrame, new: pd.DataFrame, name: str, kept: pd.Series, allowed: bool) -> pd.Series:
    """Which of the ``kept`` rows become failures. Any other that is not official is due, and stops the copy."""
    outdated = kept & old[f"{name}_status"].isin(["legacy", "proxy"])
    failed = outdated & (new[f"{name}_status"] == "failed")
    due = new[outdated & ~failed if allowed else outdated].drop_duplicates(_CASE)
    if len(due):
        print(to_csv(to_score(due)), end="")
        raise WaLabError(
            "The copy would mix wrapped and corrected MSE, or values of different size caps, so nothing was written. "
            f"Rescore {name} of {counted(len(due), 'video')} first: {video_names(due)}. Standard output lists them "
            "all, as a CSV file that wa-lab score takes. Where rescoring fails, --write-failures records that."
        )
    if names := _named(new, failed):
        warn(f"In the copy, a failed rescoring replaces the {name} value of {names}.")
    return failed


def _named(new: pd.DataFrame, chosen: pd.Series) -> str:
    return video_names(new[chosen].drop_duplicates(_CASE))


def _write_copy(
    report: Path, draft: Path, old: pd.DataFrame, new: pd.DataFrame, replaced: pd.DataFrame, given: Bounds | None
) -> str:
    """Copy one report, in which the sources' results take the place of those ``replaced``, and say what changed."""
    bounds = held_bounds.read(report)
    if given and "smoothness" in replaced:
        bounds = _with_smoothness_of(given, bounds)
    old = scored(old, bounds)
    stamp = {"rescored_with": {"wa_lab": __version__, "bounds": bounds.name}}
    edits: editing.Edits = defaultdict(dict)
    news = []
    for name, chosen in replaced.items():
        if name != "smoothness" and not chosen.any():
            continue
        column = "smoothness_score" if name == "smoothness" else _scale(report, old, name)
        taken = scored(new.loc[old.index[chosen]], bounds)
        kept = old[~chosen & (old[f"{name}_status"] == "official")]
        both = pd.concat([taken, kept])
        errors = both[f"{name}_error"][both[column].isna() & (both[f"{name}_status"] == "official")]
        if len(errors):
            raise WaLabError(f"{report} cannot be corrected: {old.case[errors.index[0]]} has {errors.iloc[0]}.")
        results = dict(zip(taken.index, results_of(taken, name), strict=True))
        for row, score in taken[column].dropna().items():
            results[row]["normalized"] = score
        if _differ(kept, column, name):  # a report has one bound, so all the values that stay are scored again, or none
            for row, score in kept[column].items():
                results[row] = {"normalized": score, "details": {"provisional": bounds.provisional}}
        for row, result in results.items():
            result["details"] |= stamp
            edits[old.folder[row], old.place[row]][NAMES[name].metric] = result
        if results:
            news.append(f"{name} in {counted(old.case[list(results)].nunique(), 'row')}")
    if "smoothness" in replaced and bounds.provisional:
        warn(
            "The copy's smoothness scores are provisional, because their MSE bound was fitted to wrapped MSE. "
            "Fit a new one with wa-lab calibrate, and export again with --bounds."
        )
    editing.write_copy(report, draft, edits, bounds)
    return listing(news)


def _with_smoothness_of(given: Bounds, held: Bounds) -> Bounds:
    """A report's ``held`` bounds with the smoothness of those ``given``, and with their name if that is a change."""
    protocols = {metric: protocol for metric, protocol in held.protocols.items() if metric != "smoothness"}
    if protocol := given.protocols.get("smoothness"):
        protocols["smoothness"] = protocol
    changed = replace(held, protocols=protocols, mse=given.mse, ssim=given.ssim, lpips=given.lpips)
    return held if changed == held else replace(changed, name=given.name)


def _scale(report: Path, old: pd.DataFrame, name: str) -> str:
    """The column of the scored rows ``old`` that is on the scale which the report has for AEPE or motion."""
    columns = [f"{name}_score"]
    if name == "aepe":  # the scale of the report's own era is the likelier
        columns.insert(0 if read_run_manifest(report).is_current else 1, "aepe_error_ref")
    for column in columns:
        if not _differ(old, column, name):
            return column
    raise WaLabError(
        f"The {name} scores of {report} are on no known scale, so new ones would not match them. Name only the other "
        "metrics in --metrics."
    )


def _differ(old: pd.DataFrame, column: str, name: str) -> bool:
    """Whether any score in ``column`` is further from the stored one than rounding explains."""
    return ((old[column] - old[f"{name}_stored"]).abs() > _ROUNDING).any()
