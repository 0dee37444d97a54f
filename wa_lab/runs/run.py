"""A loaded run: raw values from any mix of sources, scored under one set of bounds."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError
from wa_lab.protocol import METRICS, RAW_VALUES
from wa_lab.runs import store
from wa_lab.runs.table import KEY, RAW, listing, scored

FRAME_COLUMNS = [*KEY, "frame", *RAW]


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What ``wa.score`` and ``wa.load`` return."""

    _raw: pd.DataFrame
    bounds: Bounds
    #: Means that came without per-video rows, as published (0 to 1).
    published: pd.DataFrame
    #: How many results of each metric gave way to a better or later one when the sources were merged.
    replaced: dict[str, int]
    #: For each of our run folders among the sources, the model names stored there and their names here.
    _folders: dict[str, dict[str, str]] = field(default_factory=dict)
    #: The cases that the manifest expects, with their suites and labels.
    _expected: pd.DataFrame | None = None

    @cached_property
    def videos(self) -> pd.DataFrame:
        """A row per model and case."""
        return scored(self._raw, self.bounds)

    @cached_property
    def frames(self) -> pd.DataFrame:
        """A row per frame of every video that wa_lab measured. For one video, ``frames_of`` is quicker."""
        return self._frames(self._raw, whole=True)

    def frames_of(self, model: str, case: str) -> pd.DataFrame:
        return self._frames(self._raw.loc[[self.video(model, case).name]], whole=False)

    @property
    def models(self) -> list[str]:
        return sorted({*self._raw.model.unique(), *self.published.model})

    @property
    def provenance(self) -> list[dict[str, Any]]:
        """Weights, versions and devices, for each time one of our run folders was written to."""
        return [entry for folder in self._folders for entry in store.read_provenance(Path(folder))]

    def video(self, model: str, case: str) -> pd.Series:
        """One row of ``videos``."""
        own = self._raw[self._raw.model == pick(model, self.models, "model")]
        return self.videos.loc[own.index[own.case == pick(case, own.case, f"case of {model}")][0]]

    def under(self, bounds: Bounds) -> Run:
        """The same raw values under other bounds."""
        return replace(self, bounds=bounds)

    def _frames(self, videos: pd.DataFrame, *, whole: bool) -> pd.DataFrame:
        """Each metric's frames come from the source whose result won the merge."""
        parts = []
        for folder, names in self._folders.items():
            won = videos[(videos.aepe_source == folder) | (videos.smoothness_source == folder)]
            if won.empty:
                continue
            stored = self._stored_frames(Path(folder), names, None if whole else won.iloc[0])
            ids = pd.concat([won.assign(stored=won.sample_id), won.assign(stored=won.case)])
            ids = ids.drop_duplicates(["model", "stored"])[
                ["model", "stored", "case", *(f"{m}_source" for m in METRICS)]
            ]
            part = stored.rename(columns={"case": "stored"}).merge(ids, on=["model", "stored"])
            for metric, values in RAW_VALUES.items():
                part.loc[part[f"{metric}_source"] != folder, list(values)] = float("nan")
            parts.append(part[FRAME_COLUMNS])
        if not parts:
            return pd.DataFrame(columns=FRAME_COLUMNS).astype({"frame": int} | dict.fromkeys(RAW, float))
        return pd.concat(parts).groupby([*KEY, "frame"], as_index=False).first()

    @staticmethod
    def _stored_frames(folder: Path, names: dict[str, str], video: pd.Series | None) -> pd.DataFrame:
        if video is None:
            frames = store.read_frames(folder)
        else:
            models = [stored for stored, name in names.items() if name == video.model]
            cases = {video.sample_id, video.case}
            frames = pd.concat([store.read_frames(folder, model, case) for model in models for case in cases])
        return frames.assign(model=frames.model.map(names).astype("str"), case=frames.case.astype("str"))

    def __repr__(self) -> str:
        return f"<Run: {len(self._raw):,} videos of {len(self.models)} models, bounds '{self.bounds.name}'>"


def pick(name: object, choices: Iterable[str], what: str) -> str:
    """Return ``name`` if it is one of ``choices``; otherwise say which there are, the nearest first."""
    known = list(choices)
    if name in known:
        return str(name)
    nearest = difflib.get_close_matches(str(name), known[:5000], n=3)
    raise WaLabError(
        f"There is no {what} called {name!r}; choose from {listing(dict.fromkeys(nearest + known), 8) or 'none'}."
    )
