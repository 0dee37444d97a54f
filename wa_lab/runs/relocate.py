"""Finding videos and images that have moved since their paths were stored."""

from __future__ import annotations

from collections import Counter
from functools import cache
from pathlib import Path, PureWindowsPath

import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.video.source import exists


def relocated(table: pd.DataFrame, root: Path) -> pd.DataFrame:
    """The table with each stored path pointing at the longest tail of it that exists under ``root``."""
    if not root.is_dir():
        raise WaLabError(f"The root {root} is not a folder.")
    videos = _found_under(root, table.path)
    images = _found_under(root, table.image)
    # Models share file names, so a file claimed by several stored paths belongs to none that we can tell.
    claims = Counter(videos.values())
    videos = {stored: found for stored, found in videos.items() if claims[found] == 1}
    if not videos and table.path.notna().any():
        warn(f"No stored video was found under {root}, for example {table.path.dropna().iloc[0]}.")
    return table.assign(path=_replaced(table.path, videos), image=_replaced(table.image, images))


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
