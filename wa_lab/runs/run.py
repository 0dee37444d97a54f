"""A loaded run: raw values from any mix of sources, scored under one set of bounds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.metrics import METRICS, RAW
from wa_lab.names import KEY, counted, natural, pick
from wa_lab.protocol import MEASURED
from wa_lab.runs.store import RunFolder, frame_table
from wa_lab.table import LABELS, MEASUREMENTS, NO_SUITE, own_labels, scored, video_names
from wa_lab.words import as_html

if TYPE_CHECKING:
    from wa_lab.metrics.backend import Backend

Names = str | Iterable[str] | None


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What ``wa.score`` and ``wa.load`` return: a snapshot, which later scoring into its folder does not change."""

    #: A row per video, as ``table.conform`` gives it.
    _raw: pd.DataFrame
    #: What turns the raw values into scores.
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
    #: Our run folders that hold the per-frame values.
    _folders: tuple[str, ...] = ()
    #: The models of the run that this one was selected from.
    _selected_from: tuple[str, ...] = ()

    @cached_property
    def videos(self) -> pd.DataFrame:
        """A row per video, with its raw values, scores and labels."""
        return scored(self._raw, self.bounds)

    @cached_property
    def frames(self) -> pd.DataFrame:
        """A row per frame of every video that wa_lab measured. For one video, ``frames_of`` is quicker."""
        return _read_frames(self._raw, self._folders)

    def frames_of(self, model: str, case: str, sample: str | None = None) -> pd.DataFrame:
        """One video's rows of ``frames``. If its case has several samples, the default is the first."""
        row = self.video(model, case, sample).name
        return _read_frames(self._raw.loc[[row]], self._folders)

    @property
    def models(self) -> list[str]:
        """The models that have videos or published means, in natural order."""
        return sorted({*self._raw.model.unique(), *self.published.model}, key=natural)

    @property
    def loaded_models(self) -> list[str]:
        """``models``, and those that a selection has left out. Colours go by these, so that a selection keeps them."""
        return sorted({*self.models, *self._selected_from}, key=natural)

    @property
    def labels(self) -> list[str]:
        """The columns of ``videos`` to group by: the benchmark's labels, and those of your tables or pattern."""
        return [*LABELS, *own_labels(self.videos)]

    @property
    def provenance(self) -> list[dict[str, Any]]:
        """Weights, versions and devices, for each time one of our run folders was written to."""
        return [entry for folder in self._folders for entry in RunFolder(folder).provenance()]

    def video(self, model: str, case: str, sample: str | None = None) -> pd.Series:
        """One row of ``videos``. If the case has several samples, the default is the first."""
        own = self._raw[KEY]
        for part, name in zip(KEY, (model, case, sample), strict=True):
            if name is not None:
                what = part if part == "model" else f"{part} of {model}"
                own = own[own[part] == pick(name, own[part].unique(), what)]
        return self.videos.loc[own.index[0]]

    def select(
        self, models: Names = None, cases: Names = None, suite: str | None = None, where: str | pd.Series | None = None
    ) -> Run:
        """The part of this run that meets every condition. Any function takes it in place of the whole.

        Args:
            models: A model's name or a list of them. None, or an empty list, means all.
            cases: A case's name or a list of them. None, or an empty list, means all.
            suite: One suite.
            where: A pandas query on ``videos``, or a boolean Series with the same index.

        >>> run.select(models=["model_a", "model_b"], where="magnitude > 0.25").models
        ['model_a', 'model_b']
        """
        videos = self.videos
        published = self.published
        expected = self.expected
        kept = pd.Series(True, videos.index) if where is None else _meeting(videos, where)

        chosen_models = _picked(models, self.models, "model")
        if chosen_models:
            kept &= videos.model.isin(chosen_models)
            published = published[published.model.isin(chosen_models)]

        chosen_cases = _picked(cases, videos.case.unique(), "case")
        if chosen_cases:
            kept &= videos.case.isin(chosen_cases)
        if chosen_cases or where is not None:
            published = published.head(0)  # a published mean is of all cases
            if expected is not None:
                expected = expected[expected.case.isin(videos.case[kept])]

        if suite:
            suites = videos.suite.fillna(NO_SUITE)
            suite = pick(suite, sorted({*suites.unique(), *self.published.suite}), "suite")
            kept &= suites == suite
            published = published[published.suite == suite]

        if len(videos) and not kept.any() and published.empty:
            raise WaLabError("No video meets all the conditions of the selection. Loosen one of them.")
        raw = self._labelled()[kept].reset_index(drop=True)
        return replace(self, _raw=raw, published=published, expected=expected, _selected_from=tuple(self.loaded_models))

    def under(self, bounds: PathLike | Bounds | None) -> Run:
        """The same raw values under other bounds: ``Bounds``, a bounds file, or None for the benchmark's."""
        return replace(self, _raw=self._labelled(), bounds=Bounds.of(bounds))

    def _labelled(self) -> pd.DataFrame:
        """The raw table, with any labels that a user has since put into ``videos``."""
        return self._raw.assign(**self.videos[self.labels])

    def __repr__(self) -> str:
        size = f"{counted(len(self._raw), 'video')} of {counted(len(self.models), 'model')}"
        return f"<Run: {size}, bounds '{self.bounds.name}'>"

    def _repr_html_(self) -> str:
        marks = ["model", *(f"{name}_status" for name in METRICS), "provisional"]
        counts = self.videos.groupby(marks, sort=False).case.agg(videos="size", cases="nunique")
        return as_html(repr(self)[1:-1], counts.reset_index())._repr_html_()


def weights_folder(run: Run) -> str | None:
    """Return the last weights folder that the run was scored with and that is still there."""
    for entry in reversed(run.provenance):
        folder = entry["weights_folder"]
        if folder and Path(folder).is_dir():
            return folder
    return None


def _read_frames(videos: pd.DataFrame, folders: tuple[str, ...]) -> pd.DataFrame:
    """A row for each frame of those ``videos`` that were measured into one of ``folders``.

    A row may have been renamed or edited since. So it gets those series of its file's hash whose means it still has.
    """
    stored: dict[str, dict[Any, Any]] = defaultdict(dict)
    for folder in folders:
        for result, series in RunFolder(folder).series(videos.sha256.dropna().tolist()):
            stored[result["sha256"]] |= {(name, result.get(name)): values for name, values in series.items()}
    is_stored = videos.sha256.isin(stored)
    if not is_stored.all():
        for name in MEASUREMENTS:
            sources = videos[f"{name}_source"]
            lost = ~is_stored & sources.isin(folders) & videos[f"{name}_status"].isin(MEASURED)
            if lost.any():
                raise WaLabError(
                    f"{sources[lost].iloc[0]} has changed since it was loaded: {video_names(videos[lost], 1)} has "
                    "other values now, or none. Load it again."
                )
        videos = videos[is_stored]
    kept = []
    for sha256, means in zip(videos.sha256, videos[list(RAW)].to_numpy().tolist(), strict=True):
        own = stored[sha256]
        kept.append({name: own[name, mean] for name, mean in zip(RAW, means, strict=True) if (name, mean) in own})
    return frame_table(videos, kept)


def _picked(names: Names, choices: Iterable[str], what: str) -> list[str]:
    """The names that a ``models=`` or ``cases=`` argument gives, as ``choices`` spells them."""
    if names is None:
        return []
    if isinstance(names, str):
        names = [names]
    known = dict.fromkeys(choices)
    # ``pick`` goes through all the choices, so only a name that is not found at once is given to it.
    return [name if name in known else pick(name, known, what) for name in names if name != ""]


def _meeting(videos: pd.DataFrame, where: str | pd.Series) -> pd.Series:
    """Which videos meet a ``where=`` argument. One for which the answer is unknown does not."""
    kept = where
    if isinstance(where, str):
        try:
            # Level 2 is the caller of ``select``, whose variables a query names as @name.
            kept = videos.eval(where, level=2)
        except Exception as error:
            raise WaLabError(f"The query {where!r} cannot be run on run.videos: {error}.") from None
    if not isinstance(kept, pd.Series) or not pd.api.types.is_bool_dtype(kept) or not kept.index.equals(videos.index):
        raise WaLabError(
            "where= must be a query such as 'magnitude > 1', or a boolean Series with the index of run.videos."
        )
    return kept.fillna(False).astype(bool)
