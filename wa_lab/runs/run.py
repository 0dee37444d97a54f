"""A loaded run: raw values from any mix of sources, scored under one set of bounds."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.display.html import result_html
from wa_lab.display.words import marks
from wa_lab.errors import WaLabError
from wa_lab.metrics import METRICS, RAW
from wa_lab.metrics.backends import Backend
from wa_lab.names import KEY, Key, counted, natural, pick
from wa_lab.store.folder import RunFolder, frame_table
from wa_lab.store.records import STORED_KEY, Series
from wa_lab.table import LABELS, NO_SUITE, own_labels, scored

Names = str | Iterable[str] | None


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What ``wa.score`` and ``wa.load`` return: a snapshot, which later scoring into its folder does not change."""

    _raw: pd.DataFrame
    bounds: Bounds
    #: Means that came without per-video rows, as published (0 to 1).
    published: pd.DataFrame
    #: How many results of each metric gave way to a better or later one when the sources were merged.
    replaced: dict[str, int]
    #: The files and folders that were read.
    sources: tuple[Path, ...] = ()
    #: The cases that the manifest expects, with their suites and labels.
    expected: pd.DataFrame | None = None
    #: The user's own backend, if ``wa.score`` was just given one. The inspector computes its maps with it.
    backend: Backend | None = None
    #: For each of our run folders among the sources, its videos' keys here beside those that it stores.
    _folders: dict[str, pd.DataFrame] = field(default_factory=dict)

    @cached_property
    def videos(self) -> pd.DataFrame:
        """A row per video."""
        return scored(self._raw, self.bounds)

    @cached_property
    def frames(self) -> pd.DataFrame:
        """A row per frame of every video that wa_lab measured. For one video, ``frames_of`` is quicker."""
        return self._frames(self._raw)

    def frames_of(self, model: str, case: str, sample: str | None = None) -> pd.DataFrame:
        """One video's rows of ``frames``; of a case with several samples, by default the first's."""
        return self._frames(self._raw.loc[[self.video(model, case, sample).name]])

    @property
    def models(self) -> list[str]:
        return sorted({*self._raw.model.unique(), *self.published.model}, key=natural)

    @property
    def labels(self) -> list[str]:
        """The columns of ``videos`` to group by: the benchmark's labels, and those of your tables or pattern."""
        return [*LABELS, *own_labels(self.videos)]

    @property
    def provenance(self) -> list[dict[str, Any]]:
        """Weights, versions and devices, for each time one of our run folders was written to."""
        return [entry for folder in self._folders for entry in RunFolder(folder).provenance()]

    def video(self, model: str, case: str, sample: str | None = None) -> pd.Series:
        """One row of ``videos``; of a case with several samples, by default the first."""
        own = self._raw[self._raw.model == pick(model, self.models, "model")]
        own = own[own.case == pick(case, own.case, f"case of {model}")]
        if sample is not None:
            own = own[own["sample"] == pick(str(sample), own["sample"], f"sample of {model}/{case}")]
        return self.videos.loc[own.index[0]]

    def select(
        self, models: Names = None, cases: Names = None, suite: str | None = None, where: str | pd.Series | None = None
    ) -> Run:
        """The part of this run that meets every condition. Any function takes it in place of the whole.

        Args:
            models: A name or a list of names. None, or an empty list, means all.
            cases: Likewise.
            suite: One suite.
            where: A pandas query on ``videos``, or a boolean Series with the same index.

        >>> run.select(models=["model_a", "model_b"], where="magnitude > 0.25").models
        ['model_a', 'model_b']
        """
        videos, published, expected = self.videos, self.published, self.expected
        kept = pd.Series(True, videos.index) if where is None else _meeting(videos, where)
        if chosen := _picked(models, self.models, "model"):
            kept &= videos.model.isin(chosen)
            published = published[published.model.isin(chosen)]
        if chosen := _picked(cases, videos.case.unique(), "case"):
            kept &= videos.case.isin(chosen)
        if chosen or where is not None:  # a published mean is of all cases
            published = published.head(0)
            expected = None if expected is None else expected[expected.case.isin(videos.case[kept])]
        if suite:
            suite = pick(suite, sorted({*videos.suite.fillna(NO_SUITE).unique(), *self.published.suite}), "suite")
            kept &= videos.suite.fillna(NO_SUITE) == suite
            published = published[published.suite == suite]
        if not kept.any() and published.empty and len(videos):
            raise WaLabError("No video meets all the conditions of the selection.")
        return replace(self, _raw=self._labelled()[kept].reset_index(drop=True), published=published, expected=expected)

    def under(self, bounds: Bounds) -> Run:
        """The same raw values under other bounds."""
        return replace(self, _raw=self._labelled(), bounds=bounds)

    def _labelled(self) -> pd.DataFrame:
        """The raw table, with any labels that a user has since put into ``videos``."""
        return self._raw.assign(**self.videos[self.labels]) if "videos" in vars(self) else self._raw

    def _frames(self, videos: pd.DataFrame) -> pd.DataFrame:
        series = [item for folder in self._folders for item in self._series(folder, videos)]
        places = {key: place for place, key in enumerate(videos[KEY].itertuples(index=False, name=None))}
        return frame_table(sorted(series, key=lambda item: places[item.key]), list(RAW))

    def _series(self, folder: str, videos: pd.DataFrame) -> Iterator[Series]:
        """The per-frame values behind those of ``videos`` that came from ``folder``, known by their means."""
        due: dict[tuple[Key | None, str], float] = {}
        for name, metric in METRICS.items():
            own = videos[videos[f"{name}_source"] == folder].dropna(subset=metric.components[0])
            due |= {(Key(*row[:3]), name): row[3] for row in own[[*KEY, metric.components[0]]].to_numpy()}
        if not due:
            return
        keys = self._folders[folder].merge(videos[KEY])[[*STORED_KEY, *KEY]].to_numpy()
        here = {Key(*row[:3]): Key(*row[3:]) for row in keys}
        for item in RunFolder(folder).series(next(iter(here)) if len(here) == 1 else None):
            if (wanted := (here.get(item.key), item.metric)) in due:
                mean = item.values.get(METRICS[item.metric].components[0], pd.Series()).mean()
                if math.isclose(mean, due[wanted], rel_tol=1e-9):
                    del due[wanted]
                    yield item._replace(key=here[item.key])
        if due:
            raise WaLabError(
                f"{folder} has changed since it was loaded: {next(iter(due))[0]} has other values now, or none. "
                "Load it again."
            )

    def __repr__(self) -> str:
        return f"<Run: {len(self._raw):,} videos of {len(self.models)} models, bounds '{self.bounds.name}'>"

    def _repr_html_(self) -> str:
        models = self.videos.groupby("model", sort=False)
        table = pd.DataFrame({"videos": models.size(), "cases": models.case.nunique()})
        for name, metric in METRICS.items():
            counts = self.videos.value_counts(["model", f"{name}_status", "provisional"]).rename("n").reset_index()
            words = [f"{n:,} {marks(status, mark and metric.has_legacy)}" for _, status, mark, n in counts.to_numpy()]
            table[metric.title] = pd.Series(words, counts.model, dtype="str").groupby("model").agg("; ".join)
        heading = f"{counted(len(self._raw), 'video')} of {counted(len(self.models), 'model')}"
        return result_html(f"{heading}, under the bounds '{self.bounds.name}'.", table.reset_index())


def _picked(names: Names, choices: Iterable[str], what: str) -> list[str]:
    known = dict.fromkeys(choices)
    given = [names] if isinstance(names, str) else [] if names is None else list(names)
    return [name if name in known else pick(name, known, what) for name in given if name != ""]


def _meeting(videos: pd.DataFrame, where: str | pd.Series) -> pd.Series:
    try:
        # Level 2 is the caller of ``select``, whose variables a query names as @name.
        kept = videos.eval(where, level=2) if isinstance(where, str) else where
    except Exception as error:
        raise WaLabError(f"The query {where!r} cannot be run on run.videos: {error}.") from None
    if not isinstance(kept, pd.Series) or not pd.api.types.is_bool_dtype(kept) or not kept.index.equals(videos.index):
        raise WaLabError("where= is a query such as 'magnitude > 1', or a boolean Series with the index of run.videos.")
    return kept.fillna(False).astype(bool)
