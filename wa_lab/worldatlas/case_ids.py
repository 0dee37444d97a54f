"""Which rows are the same case, and what the benchmark manifest says about it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.names import listing
from wa_lab.protocol import SUITES
from wa_lab.schema import read_json_lines
from wa_lab.table import CASE_FACTS, conform
from wa_lab.worldatlas.spec import ManifestRow

#: An id of an image suite. The group is all but its number: ``image_dynamic_stylized_rigid_``.
_NUMBERED_ID = r"^(image_(?:static|dynamic)_.+_)\d{4,}$"
#: The path of an input image, such as ``dynamic/stylized/images/rigid/007.jpg``. The group is its number.
_NUMBERED_IMAGE = r"(?:^|[/\\])(?:static|dynamic)(?:[/\\][^/\\]+){3}[/\\]0*(\d+)\.\w+$"
#: Any id. Its ``kind`` is the motion category in a dynamic suite, and the scene in another.
_ID_PARTS = rf"^(?P<suite>{'|'.join(SUITES)})_(?P<style>photorealistic|stylized)_(?P<kind>.+)_\d{{4,}}$"


def read_manifest(path: Path) -> pd.DataFrame:
    """The benchmark manifest as a row per case. Relative image paths start at the manifest's folder."""
    folder = path.absolute().parent
    rows = [_cells_of(row, folder) for row in read_json_lines(path, ManifestRow, "a benchmark manifest row")]
    if not rows:
        raise WaLabError(f"{path} lists no cases.")
    cases = conform(pd.DataFrame(rows))[["case", *CASE_FACTS]].drop_duplicates()
    repeated = cases.case[cases.case.duplicated()]
    if len(repeated):
        raise WaLabError(f"{path} describes a sample in more than one way: {listing(repeated)}.")
    return cases


def _cells_of(row: ManifestRow, folder: Path) -> dict[str, Any]:
    cells = row.facts()
    if row.path:
        cells["image"] = str(folder / row.path)
    if row.prompt_target:
        cells.update(prompt=row.prompt_target, prompt_source="prompt_target")
    elif row.prompt_current:
        cells.update(prompt=row.prompt_current, prompt_source="prompt_current")
    return cells


def current_ids(table: pd.DataFrame) -> pd.Series:
    """Each row's id under the current rule, which takes the number from the input image's file name.

    Legacy ids counted positions instead, so equal ids from the two eras need not be the same case.
    """
    rows = table[["case", "image"]]
    distinct = rows.drop_duplicates()  # matching is slow, and every model has the same cases
    start = distinct.case.str.extract(_NUMBERED_ID, expand=False)
    number = distinct.image.str.extract(_NUMBERED_IMAGE, expand=False)
    distinct["current"] = start + number.str.zfill(4)
    renumbered = rows.merge(distinct, how="left").current.set_axis(table.index)
    return renumbered.fillna(table.case)


def identify(table: pd.DataFrame, manifest: pd.DataFrame | None) -> pd.DataFrame:
    """The table with every row's current id as its ``case``, and the stored one as ``sample_id``.

    A row that names no input image (ours do not) takes it from a report on the same model and stored id, which is
    how a rescoring meets the legacy report it replaces; failing that, from the manifest.
    """
    table = table.assign(sample_id=table.sample_id.fillna(table.case))
    if table.image.isna().any():
        in_other_rows = table.groupby(["model", "sample_id"]).image.transform("last")
        table["image"] = table.image.fillna(in_other_rows)
    if manifest is not None:
        in_manifest = table.case.map(manifest.set_index("case").image).astype("str")
        table["image"] = table.image.fillna(in_manifest)
    table["case"] = current_ids(table)
    _warn_of_ids_left_as_they_are(table)
    return table


def _warn_of_ids_left_as_they_are(table: pd.DataFrame) -> None:
    if (table.case == table.sample_id).all():
        return
    unsure = table.image.isna() & table.case.str.match(_NUMBERED_ID)
    if unsure.any():
        warn(
            f"Legacy case ids were renumbered by their input images, but {listing(table.model[unsure].unique())} name "
            "no images and keep their ids. If those are legacy ids too, pass the legacy manifest."
        )


def describe(table: pd.DataFrame, manifest: pd.DataFrame | None) -> pd.DataFrame:
    """The table with suite, image, prompt and labels filled in.

    Each comes from the first that has it: the manifest, the row itself, other models' rows, or the id.
    """
    of_cases = table.groupby("case")[CASE_FACTS].last()
    of_cases = of_cases.fillna(_facts_in_ids(of_cases.index.to_series()))
    facts = table[CASE_FACTS].fillna(_for_each_row(of_cases, table))
    if manifest is not None:
        listed = manifest.assign(case=current_ids(manifest)).drop_duplicates("case").set_index("case")
        if not table.case.isin(listed.index).any():
            warn("The manifest lists none of the cases that were loaded.")
        facts = _for_each_row(listed, table).fillna(facts)
    table = table.copy()
    table[CASE_FACTS] = facts
    return table


def _facts_in_ids(ids: pd.Series) -> pd.DataFrame:
    """The ``CASE_FACTS`` that each id spells out."""
    parts = ids.str.extract(_ID_PARTS)
    dynamic = parts.suite.str.endswith("dynamic")
    parts["motion_category"] = parts.kind.where(dynamic)
    parts["scene"] = parts.kind.mask(dynamic)
    return parts.reindex(columns=CASE_FACTS).astype("str")


def _for_each_row(by_case: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The row of ``by_case`` for each row of ``table``, under that table's index."""
    return by_case.reindex(table.case).set_axis(table.index)
