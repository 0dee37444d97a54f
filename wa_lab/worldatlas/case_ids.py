"""Which rows are the same case, and what the benchmark manifest says about it.

A legacy id counts its case's position, and a current id has the number of its input image. The two look alike, so
equal ids need not be the same case.
"""

from __future__ import annotations

import re
from pathlib import Path

import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.names import listing
from wa_lab.protocol import SUITES
from wa_lab.table import CASE_FACTS, conform, mapped
from wa_lab.worldatlas.reports import case_table, read_json_lines
from wa_lab.worldatlas.spec import Case

ID_KINDS = ("legacy", "current")

#: An id of an image suite. The group is all but its number: ``image_dynamic_stylized_rigid_``.
_NUMBERED_ID = re.compile(r"^(image_(?:static|dynamic)_.+_)\d{4,}$")
#: The path of an input image, such as ``dynamic/stylized/images/rigid/007.jpg``. The group is its number.
_NUMBERED_IMAGE = re.compile(r"(?:^|[/\\])(?:static|dynamic)(?:[/\\][^/\\]+){3}[/\\]0*(\d+)\.\w+$")
#: Any id: its suite, its style, and the motion category in a dynamic suite or the scene in another.
_ID_PARTS = re.compile(rf"({'|'.join(SUITES)})_(photorealistic|stylized)_(.+)_\d{{4,}}")

#: For each kind of id, the current id of the case that each known id means.
_Meanings = dict[str, dict[str, str]]


def read_manifest(path: Path) -> pd.DataFrame:
    """The benchmark manifest, with a row for each case. Relative image paths start at the manifest's folder.

    ``case`` is the current id, and ``sample_id`` the one that the manifest has.
    """
    rows = list(read_json_lines(path, Case, "a benchmark manifest row"))
    if not rows:
        raise WaLabError(f"{path} lists no cases.")
    cases = case_table(rows).join(pd.DataFrame(map(_prompt_of, rows)))
    cases["image"] = mapped(cases.image, lambda image: image and str(path.absolute().parent / image))
    cases = conform(cases)[["case", *CASE_FACTS]].drop_duplicates()
    repeated = cases.case[cases.case.duplicated()]
    if len(repeated):
        raise WaLabError(f"{path} describes a sample in more than one way: {listing(repeated)}. Keep one row for each.")
    return cases.assign(sample_id=cases.case, case=current_ids(cases))


def _prompt_of(case: Case) -> dict[str, str]:
    for field in ("prompt_target", "prompt_current"):
        if prompt := getattr(case, field):
            return {"prompt": prompt, "prompt_source": field}
    return {}


# Current ids


def ids_by_image(table: pd.DataFrame) -> pd.Series:
    """Each row's current id, from the file name of its input image. A row that names no such image has none."""
    numbers = mapped(table.image, lambda image: (found := _NUMBERED_IMAGE.search(image)) and found[1].zfill(4))
    numbers = numbers.dropna().astype("str")
    series = mapped(table.case[numbers.index], _series_of).astype("str")
    return (series + numbers).reindex(table.index)


def current_ids(table: pd.DataFrame) -> pd.Series:
    """Each row's current id if its image gives one, and else the id that it has."""
    return ids_by_image(table).fillna(table.case)


def _series_of(case: str) -> str | None:
    """All of an id but its number. Ids of one series are numbered together."""
    found = _NUMBERED_ID.match(case)
    return found[1] if found else None


def identify(
    table: pd.DataFrame, by_image: pd.Series, sources: pd.Series, manifest: pd.DataFrame | None, kind: str | None
) -> pd.DataFrame:
    """The table with every row's current id as its ``case``, and the stored one as ``sample_id``.

    ``by_image`` is its ``ids_by_image``, and ``sources`` names each row's source. Rows that name no image have ids of
    the given ``kind``. Without one, each source's are of the only kind that they can be.
    """
    stored = table.case.mask(table.sample_id.notna(), table.sample_id)
    # A row that has two ids, as in an exported table, is renumbered already.
    current = by_image.fillna(table.case.where(table.case != stored))
    identified = table.assign(sample_id=stored, case=table.case.mask(current.notna(), current))
    if kind == "current" or not current.hasnans:
        return identified

    pairs = pd.DataFrame({"stored": stored, "current": current})
    complete: tuple[str, ...] = ()  # the kinds of which the manifest lists every id; a report may hold only some cases
    if manifest is not None:
        pairs = pd.concat([pairs, pd.DataFrame({"stored": manifest.sample_id, "current": ids_by_image(manifest)})])
        complete = ID_KINDS if (manifest.case != manifest.sample_id).any() else ("current",)
    pairs = pairs.dropna().drop_duplicates()
    renumbered = pairs[(pairs.stored != pairs.current) & pairs.stored.str.match(_NUMBERED_ID.pattern)]
    if renumbered.empty:
        return identified
    # As a legacy id, the current id of a renumbered case means another case, or none.
    unchanged = {case: case for case in set(pairs.current) - set(renumbered.current)}
    meanings = {"legacy": unchanged | dict(renumbered.to_numpy()), "current": {case: case for case in pairs.current}}

    rows = table[["model", "case", "path"]].assign(current=current)
    of_video = rows.groupby(["model", "path"], dropna=False).current
    is_known = rows.path.notna() & (of_video.transform("nunique") == 1)
    rows["sure"] = current.fillna(of_video.transform("first").where(is_known))
    for source, own in rows.groupby(sources, observed=True):
        ids = own.case[own.current.isna()]
        in_doubt = set(ids) & set(renumbered.stored)
        if kind or (in_doubt and _only_kind(source, own, min(in_doubt), meanings, complete) == "legacy"):
            _check_legacy_ids(source, set(ids), meanings, renumbered.stored)
            identified.loc[ids.index, "case"] = ids.map(meanings["legacy"]).astype("str").fillna(ids)
    return identified


def _only_kind(source: object, rows: pd.DataFrame, example: str, meanings: _Meanings, complete: tuple[str, ...]) -> str:
    """The kind of one source's ids, of which ``example`` is in doubt.

    A kind fits if it makes each id a known case, and the very case that the row's image or video is ``sure`` to be of.
    It is taken only if the other is ruled out. An unknown id rules a kind out only if that kind is ``complete``.
    """
    known_series = set(map(_series_of, meanings["current"])) - {None}
    rows = rows[mapped(rows.case, _series_of).isin(known_series)]
    possible = {}
    for kind, meaning in meanings.items():
        meant = rows.case.map(meaning)
        is_contradicted = (rows.sure.notna() & (meant != rows.sure)).any()
        if not is_contradicted and not (kind in complete and meant.hasnans):
            possible[kind] = not meant.hasnans
    if list(possible.values()) == [True]:
        return next(iter(possible))
    raise WaLabError(
        f"{source} names no input images, so its case ids may be legacy or current ones. As a legacy id, {example} is "
        f"the case that is now {meanings['legacy'][example]}. Pass --ids current if the ids came from wa-lab plan or "
        "export, or --ids legacy if they are those of the old reports (in Python, ids='current' or ids='legacy')."
    )


def _check_legacy_ids(source: object, ids: set[str], meanings: _Meanings, renumbered: pd.Series) -> None:
    """Refuse a legacy id that has two meanings, or that is unknown and would pass for another case's."""
    if twofold := ids.intersection(renumbered[renumbered.duplicated()]):
        raise WaLabError(
            f"The sources give the legacy id {min(twofold)} to several input images, so the cases of {source} are not "
            "known. Give it a column 'image', or load it with only the reports that it belongs to."
        )
    if taken := ids.intersection(meanings["current"]).difference(meanings["legacy"]):
        raise WaLabError(
            f"{source} was read as having legacy ids, but some are known only as current ones: "
            f"{listing(sorted(taken), 3)}. If they are current, pass --ids current. If they are legacy ids, pass the "
            "legacy manifest with --manifest."
        )


# Facts of cases


def describe(table: pd.DataFrame, manifest: pd.DataFrame | None) -> pd.DataFrame:
    """The table with suite, image, prompt and labels filled in.

    Each comes from the first that has it: the manifest, the row itself, the id, or other rows of its suite and case.
    """
    codes, cases = pd.factorize(table.case)
    facts = dict(table[CASE_FACTS])
    for name, values in pd.DataFrame(map(_facts_in_id, cases), dtype="str").items():
        facts[name] = facts[name].fillna(values.take(codes).set_axis(table.index))
    if manifest is not None:
        listed = manifest.drop_duplicates("case").set_index("case")
        if listed.index.intersection(cases).empty:
            warn(
                "The manifest lists none of the cases that were loaded, so it adds no prompts or labels. Check that "
                "it is the manifest of these videos."
            )
        listed = listed.reindex(cases).take(codes).set_axis(table.index)
        facts = {name: listed[name].fillna(own) for name, own in facts.items()}
    for name, own in facts.items():
        if 0 < own.count() < len(own):
            facts[name] = own.fillna(own.groupby([facts["suite"], codes], dropna=False).transform("last"))
    return pd.DataFrame(dict(table) | facts, copy=False)


def _facts_in_id(case: str) -> dict[str, str]:
    """The ``CASE_FACTS`` that an id spells out."""
    parts = _ID_PARTS.fullmatch(case)
    if not parts:
        return {}
    suite, style, kind = parts.groups()
    return {"suite": suite, "style": style, "motion_category" if suite.endswith("dynamic") else "scene": kind}
