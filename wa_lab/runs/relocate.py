"""Finding videos and images that have moved since their paths were stored."""

from __future__ import annotations

from functools import cache
from pathlib import Path, PureWindowsPath

import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.video.source import exists


def relocated(table: pd.DataFrame, root: Path) -> pd.DataFrame:
    """The table with each stored path pointing at the longest tail of it that exists under ``root``."""
    if not root.is_dir():
        raise WaLabError(f"The root {root} is not a folder. Name the folder where the videos are now.")
    videos = _found_under(root, table.path)
    images = _found_under(root, table.image)
    videos = _undisputed(videos, table)
    if not videos and table.path.notna().any():
        warn(
            f"No stored video was found under {root}, so the paths stay as they were, such as "
            f"{table.path.dropna().iloc[0]}. As the root, name a folder that holds those files."
        )
    return table.assign(path=_replaced(table.path, videos), image=_replaced(table.image, images))


def _undisputed(found: dict[str, str], table: pd.DataFrame) -> dict[str, str]:
    """Those of the ``found`` videos whose file no other video claims. Models share file names, and so may suites.

    A path that is up to date, as in a rescoring, does not dispute its own model's stale one.
    """
    claims = table.loc[table.path.isin(found), ["model", "path"]].drop_duplicates("path")
    claims["file"] = claims.path.map(found)
    stale = claims[claims.path != claims.file]
    of_several_videos = stale.file[stale.file.duplicated()]
    by_model = claims.drop_duplicates(["model", "file"])
    of_several_models = by_model.file[by_model.file.duplicated()]
    disputed = {*of_several_videos, *of_several_models}
    return {stored: file for stored, file in found.items() if file not in disputed}


def _found_under(root: Path, paths: pd.Series) -> dict[str, str]:
    """Where each stored path is now, for those that are found."""

    @cache
    def folders_for(parts: tuple[str, ...]) -> list[Path]:
        """The tails of a stored folder that exist under the root, the longest first."""
        tails = [root.joinpath(*parts[start:]) for start in range(len(parts) + 1)]
        return [folder for folder in tails if folder.is_dir()]

    found = {}
    for stored in paths.dropna().unique():
        path = PureWindowsPath(stored)  # splits at either kind of slash
        parts = path.parts[1:] if path.anchor else path.parts
        for folder in folders_for(parts[:-1]):
            candidate = folder / path.name
            if exists(candidate):
                found[stored] = str(candidate)
                break
    return found


def _replaced(paths: pd.Series, moved: dict[str, str]) -> pd.Series:
    return paths.map(moved).astype("str").fillna(paths)
