"""Finding videos and images that have moved since their paths were stored."""

from __future__ import annotations

from functools import cache
from pathlib import Path, PureWindowsPath

import pandas as pd

from wa_lab.errors import WaLabError, warn
from wa_lab.host import progress
from wa_lab.table import mapped, video_names
from wa_lab.video.source import exists, video_hash


def relocated(table: pd.DataFrame, root: Path) -> pd.DataFrame:
    """The table with each stored path pointing at the longest tail of it that exists under ``root``.

    A video whose hash is known must have that hash. Without one, a file that several videos claim goes to none of them.
    """
    if not root.is_dir():
        raise WaLabError(f"The root {root} is not a folder. Name the folder where the videos are now.")

    @cache
    def folders_for(parts: tuple[str, ...]) -> list[Path]:
        tails = [root.joinpath(*parts[start:]) for start in range(len(parts) + 1)]
        return [folder for folder in tails if folder.is_dir()]

    def find(stored: str) -> str | None:
        path = PureWindowsPath(stored)  # splits at either kind of slash
        places = (folder / path.name for folder in folders_for(path.relative_to(path.anchor).parent.parts))
        return next((str(place) for place in places if exists(place)), None)

    found = mapped(table.path, find).astype("str")
    if table.path.count() and not found.count():
        warn("No stored video was found under the root, so the paths stay as they were. Name a folder that holds them.")
    has_moved = found.notna() & (found != table.path)
    # A path that is up to date, as in a rescoring, does not dispute its own model's stale one.
    claims = table[["model"]].assign(path=table.path.where(has_moved))
    is_disputed = (claims.groupby(found, dropna=False).transform("nunique") > 1).any(axis=1)
    has_hash = table.sha256.notna()
    paths = table.path.mask(has_moved & (has_hash | ~is_disputed), found)
    hashed = table[has_moved & has_hash]
    others = hashed[hashed.sha256 != list(map(video_hash, progress(found[hashed.index], "Checking the videos")))]
    if len(others):
        paths[others.index] = others.path.where(others.path.map(exists))
        warn(
            f"Under the root, the files for {video_names(others)} are not the ones that were scored, and are not used."
        )
    return table.assign(path=paths, image=mapped(table.image, find).astype("str").fillna(table.image))
