"""Which rows are the same case, and what the benchmark manifest says about it.

A legacy id counts its case's position, and a current id has the number of its input image. The two look alike, so
equal ids need not be the same case.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.names import listing
from wa_lab.protocol import SUITES
from wa_lab.schema import read_json_lines
from wa_lab.table import CASE_FACTS, conform, mapped
from wa_lab.worldatlas.spec import ManifestRow

ID_KINDS = ("legacy", "current")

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
        raise WaLabError(f"{path} describes a sample in more than one way: {listing(repeated)}. Keep one row for each.")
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


# Current ids


def ids_by_image(table: pd.DataFrame) -> pd.Series:
    """Each row's current id, from the file name of its input image. A row that names no such image has none."""
    rows = table[["case", "image"]]
    distinct = rows.drop_duplicates()  # matching is slow, and every model has the same cases
    number = distinct.image.str.extract(_NUMBERED_IMAGE, expand=False)
    distinct["current"] = _series_of(distinct.case) + number.str.zfill(4)
    return rows.merge(distinct, how="left").current.set_axis(table.index)


def current_ids(table: pd.DataFrame) -> pd.Series:
    """Each row's current id if its image gives one, and else the id that it has."""
    return ids_by_image(table).fillna(table.case)


def _series_of(ids: pd.Series) -> pd.Series:
    """All of each id but its number. Ids of one series are numbered together."""
    return ids.str.extract(_NUMBERED_ID, expand=False)


class _Numbering(NamedTuple):
    """What the rows that name their images tell of the two kinds of id."""

    #: The current id of each legacy id that differs from it.
    renumbered: pd.Series
    #: The current ids of all known cases.
    current: pd.Series
    #: The kinds of which every id is known, because the manifest lists them. A report may hold only some cases.
    complete: tuple[str, ...]

    @classmethod
    def of(cls, rows: pd.DataFrame, manifest: pd.DataFrame | None) -> _Numbering:
        pairs = rows[["sample_id", "current"]].drop_duplicates()
        complete: tuple[str, ...] = ()
        if manifest is not None:
            listed = pd.DataFrame({"sample_id": manifest.case, "current": ids_by_image(manifest)})
            is_legacy = (manifest.case != current_ids(manifest)).any()
            complete = ID_KINDS if is_legacy else ("current",)
            pairs = pd.concat([pairs, listed], ignore_index=True).drop_duplicates()
        pairs = pairs.dropna()
        changed = pairs[(pairs.sample_id != pairs.current) & pairs.sample_id.str.match(_NUMBERED_ID)]
        return cls(changed.set_index("sample_id").current, pairs.current.drop_duplicates(), complete)

    def read(self, ids: pd.Series, kind: str) -> pd.Series:
        """The known case that each id means if it is of this kind, as a current id. Others have none."""
        unchanged = ids.where(ids.isin(self.current))
        if kind == "current":
            return unchanged
        # A case that has another legacy id is not the one that is meant.
        unchanged = unchanged.mask(ids.isin(self.renumbered))
        one_each = self.renumbered[~self.renumbered.index.duplicated()]
        return mapped(ids, one_each).astype("str").fillna(unchanged)


def identify(
    table: pd.DataFrame, by_image: pd.Series, sources: pd.Series, manifest: pd.DataFrame | None, kind: str | None
) -> pd.DataFrame:
    """The table with every row's current id as its ``case``, and the stored one as ``sample_id``.

    ``by_image`` is its ``ids_by_image``, and ``sources`` names each row's source. Rows that name no image have ids of
    the given ``kind``. Without one, each source's are of the only kind that they can be.
    """
    table = table.assign(sample_id=table.sample_id.fillna(table.case))
    # A row that has two ids, as in an exported table, is renumbered already.
    current = by_image.fillna(table.case.where(table.case != table.sample_id))
    cases = current.fillna(table.case)
    if kind == "current" or current.notna().all():
        return table.assign(case=cases)

    rows = table[["model", "case", "sample_id", "path"]].assign(current=current)
    numbering = _Numbering.of(rows, manifest)
    if numbering.renumbered.empty and kind is None:
        return table.assign(case=cases)
    videos = _cases_of_videos(rows)
    for source, own in rows.groupby(sources):
        ids = own.case[own.current.isna()]
        own_kind = kind or _only_kind(str(source), own, numbering, videos)
        if own_kind == "legacy":
            cases[ids.index] = _from_legacy(str(source), ids, numbering)
        if own_kind != "current":
            _warn_of_unknown_ids(str(source), ids, numbering)
    return table.assign(case=cases)


def _cases_of_videos(rows: pd.DataFrame) -> pd.Series:
    """The current id of each video, by model and path, where the rows agree on one."""
    known = rows[["model", "path", "current"]].dropna().drop_duplicates()
    return known.drop_duplicates(["model", "path"], keep=False).set_index(["model", "path"]).current


def _only_kind(source: str, rows: pd.DataFrame, numbering: _Numbering, videos: pd.Series) -> str | None:
    """The kind of one source's ids, or None where it makes no difference.

    A kind fits if it makes each id a known case, and the very case that the row's image or video is known to be of.
    It is taken only if the other is ruled out. An unknown id rules a kind out only where all ids of it are known.
    """
    in_doubt = rows.case[rows.current.isna() & rows.case.isin(numbering.renumbered.index)]
    if in_doubt.empty:
        return None
    of_video = rows[["model", "path"]].join(videos, on=["model", "path"]).current
    evidence = pd.DataFrame({"case": rows.case, "sure": rows.current.fillna(of_video)}).drop_duplicates()
    evidence = evidence[_series_of(evidence.case).isin(_series_of(numbering.current).dropna())]

    possible = []
    fitting = []
    for kind in ID_KINDS:
        meant = numbering.read(evidence.case, kind)
        is_contradicted = (evidence.sure.notna() & (meant != evidence.sure)).any()
        all_known = meant.notna().all()
        if is_contradicted or (kind in numbering.complete and not all_known):
            continue
        possible.append(kind)
        if all_known:
            fitting.append(kind)
    if len(possible) == 1 and fitting:
        return fitting[0]
    example = in_doubt.head(1)
    raise WaLabError(
        f"{source} names no input images, so its case ids may be legacy or current ones. As a legacy id, "
        f"{example.item()} is the case that is now {numbering.read(example, 'legacy').item()}. Pass --ids current if "
        "the ids came from wa-lab plan or export, or --ids legacy if they are those of the old reports (in Python, "
        "ids='current' or ids='legacy')."
    )


def _from_legacy(source: str, ids: pd.Series, numbering: _Numbering) -> pd.Series:
    """The current ids for one source's legacy ones. An unknown id stays, unless it would then be another case's."""
    cases = numbering.read(ids, "legacy")
    with_two_meanings = numbering.renumbered.index[numbering.renumbered.index.duplicated()]
    if ids.isin(with_two_meanings).any():
        raise WaLabError(
            f"The sources give the legacy id {with_two_meanings[0]} to several input images, so the cases of {source} "
            "are not known. Give it a column 'image', or load it with only the reports that it belongs to."
        )
    taken = ids[cases.isna() & ids.isin(numbering.current)]
    if len(taken):
        raise WaLabError(
            f"{source} was read as having legacy ids, but some are known only as current ones: "
            f"{listing(taken.unique(), 3)}. If they are current, pass --ids current. If they are legacy ids, pass the "
            "legacy manifest with --manifest."
        )
    return cases.fillna(ids)


def _warn_of_unknown_ids(source: str, ids: pd.Series, numbering: _Numbering) -> None:
    distinct = ids.drop_duplicates()
    known = distinct.isin(numbering.current) | distinct.isin(numbering.renumbered.index)
    unknown = distinct[~known & distinct.str.match(_NUMBERED_ID)]
    if len(unknown):
        warn(
            f"No source names the input images of some cases of {source}, so they keep their ids: "
            f"{listing(unknown, 3)}. If those are legacy ids, pass the legacy manifest with --manifest (manifest= in "
            "Python)."
        )


# Facts of cases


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
            warn(
                "The manifest lists none of the cases that were loaded, so it adds no prompts or labels. Check that "
                "it is the manifest of these videos."
            )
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
