"""Which rows are the same case, and what the benchmark manifest says about it."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.names import listing
from wa_lab.protocol import SUITES
from wa_lab.schema import read_json_lines
from wa_lab.table import CASE_FACTS, conform
from wa_lab.worldatlas.reports import Sample

_SUITE = "|".join(SUITES)
_NUMBERED_ID = r"^(image_(?:static|dynamic)_.+_)\d{4,}$"
_NUMBERED_IMAGE = r"(?:^|[/\\])(?:static|dynamic)(?:[/\\][^/\\]+){3}[/\\]0*(\d+)\.\w+$"
_ID_PARTS = rf"^(?P<suite>{_SUITE})_(?P<style>photorealistic|stylized)_(?P<kind>.+)_\d{{4,}}$"


class ManifestRow(Sample):
    prompt_target: str | None = None
    prompt_current: str | None = None


def read_manifest(path: Path) -> pd.DataFrame:
    """A row per case. Relative image paths start at the manifest's folder."""
    rows = []
    for row in read_json_lines(path, ManifestRow, "a benchmark manifest row"):
        source = "prompt_target" if row.prompt_target else "prompt_current" if row.prompt_current else None
        image = str(path.absolute().parent / row.path) if row.path else None
        rows.append(row.facts() | {"image": image, "prompt": source and getattr(row, source), "prompt_source": source})
    if not rows:
        raise WaLabError(f"{path} lists no cases.")
    cases = conform(pd.DataFrame(rows))[["case", *CASE_FACTS]].drop_duplicates()
    if (twice := cases.case[cases.case.duplicated()]).size:
        raise WaLabError(f"{path} describes a sample in more than one way: {listing(twice)}.")
    return cases


def current_ids(table: pd.DataFrame) -> pd.Series:
    """Each row's id under the current rule, which takes the number from the input image's file name.

    Legacy ids counted positions instead, so equal ids from the two eras need not be the same case.
    """
    pairs = table[["case", "image"]].drop_duplicates()
    pairs["current"] = pairs.case.str.extract(_NUMBERED_ID)[0] + pairs.image.str.extract(_NUMBERED_IMAGE)[0].str.zfill(
        4
    )
    return table[["case", "image"]].merge(pairs, how="left").current.set_axis(table.index).fillna(table.case)


def identify(table: pd.DataFrame, manifest: pd.DataFrame | None) -> pd.DataFrame:
    """Give every row its current case id, keeping the stored one as ``sample_id``.

    A row that names no input image (ours do not) takes it from a report on the same model and stored id, which is
    how a rescoring meets the legacy report it replaces; failing that, from the manifest.
    """
    table = table.assign(sample_id=table.sample_id.fillna(table.case))
    if table.image.isna().any():
        table["image"] = table.image.fillna(table.groupby(["model", "sample_id"]).image.transform("last"))
    if manifest is not None:
        table["image"] = table.image.fillna(table.case.map(manifest.set_index("case").image).astype("str"))
    table["case"] = current_ids(table)
    unsure = table.image.isna() & table.case.str.match(_NUMBERED_ID)
    if (table.case != table.sample_id).any() and unsure.any():
        warn(
            f"Legacy case ids were renumbered by their input images, but {listing(table.model[unsure].unique())} name "
            "no images and keep their ids. If those are legacy ids too, pass the legacy manifest."
        )
    return table


def describe(table: pd.DataFrame, manifest: pd.DataFrame | None) -> pd.DataFrame:
    """Fill in suite, image, prompt and labels: from the manifest, the row, other models' rows, or the id."""
    known = table.groupby("case")[CASE_FACTS].last()
    parts = known.index.to_series().str.extract(_ID_PARTS)
    dynamic = parts.suite.str.endswith("dynamic")
    from_id = parts.assign(motion_category=parts.kind.where(dynamic), scene=parts.kind.mask(dynamic))
    known = known.fillna(from_id.reindex(columns=CASE_FACTS).astype("str"))
    table = table.copy()
    table[CASE_FACTS] = table[CASE_FACTS].fillna(known.reindex(table.case).set_axis(table.index))
    if manifest is not None:
        listed = manifest.assign(case=current_ids(manifest)).drop_duplicates("case").set_index("case")
        if not table.case.isin(listed.index).any():
            warn("The manifest lists none of the cases that were loaded.")
        table[CASE_FACTS] = listed.reindex(table.case).set_axis(table.index).fillna(table[CASE_FACTS])
    return table
