"""Which of a run's videos a bound is fitted to, and what should be known about those that it is not."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from wa_lab.calibration.plan import in_even_order, to_score, unevenness, write_list
from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.metrics import METRIC_OF, RAW
from wa_lab.names import KEY, counted, listing
from wa_lab.protocol import MEASURED
from wa_lab.runs.cases import labelled, pooled
from wa_lab.runs.merge import RESCORING_FAILED
from wa_lab.runs.run import Run
from wa_lab.table import NO_SUITE, video_names

#: Each legacy model needs this many rescored videos before the corrected models are cut down to its share.
_FEWEST_BESIDE_WHOLE = 20


class MixedCorpusError(WaLabError):
    """Rows of different protocols were offered for one bound. ``videos`` lists all to rescore, for ``wa.score``."""

    def __init__(self, message: str, videos: pd.DataFrame) -> None:
        super().__init__(message)
        self.videos = videos

    def listed_in(self, path: PathLike, inputs: Iterable[Path]) -> WaLabError:
        """Write the list, and return the error that says where it is."""
        try:
            write_list(self.videos, path, inputs)
        except WaLabError as error:
            return WaLabError(f"{self} They could not be listed: {error}")
        return WaLabError(f"{self} All are listed in {path}, which wa-lab score takes.")


@dataclass(frozen=True, eq=False)
class Corpus:
    """Videos of one protocol: all that ``run`` has measured, or an even sample of them."""

    run: Run
    component: str
    videos: pd.DataFrame
    #: How many videos they stand for.
    total: int

    @classmethod
    def of(cls, run: Run, component: str) -> Corpus:
        metric = METRIC_OF[component]
        videos = run.videos[run.videos[f"{metric}_status"].isin(MEASURED)]
        if videos.empty:
            raise WaLabError(f"There are no per-video {metric} values to calibrate on (a published mean has none).")
        kept = pooled(videos.assign(**{f"{metric}_score": 0}), metric, [])
        if RAW[component].legacy:
            kept &= videos[f"{metric}_status"] != "legacy"
        usable = videos if kept.all() else _even_sample(videos, kept, metric)
        corpus = cls(run, component, labelled(usable).reset_index(drop=True), len(videos))
        if (required := run.bounds.protocol_of(metric)) not in (None, corpus.protocol):
            raise WaLabError(f"The bounds '{run.bounds.name}' are for protocol {required}, not {corpus.protocol}.")
        return corpus

    @property
    def metric(self) -> str:
        return METRIC_OF[self.component]

    @property
    def status(self) -> str:
        return self.videos[f"{self.metric}_status"].iloc[0]

    @property
    def protocol(self) -> str:
        return self.videos[f"{self.metric}_protocol"].iloc[0]

    @property
    def is_sample(self) -> bool:
        return len(self.videos) < self.total

    @cached_property
    def means(self) -> pd.DataFrame:
        """What a rule reads: a row per model and case, with its labels and the means of its samples' numbers."""
        numbers = [name for name in self.videos.select_dtypes("number") if name not in self.run.labels]
        rows = self.videos[["model", "case", "suite", *dict.fromkeys([*self.run.labels, "category"]), *numbers]]
        if (again := rows.duplicated(["model", "case"])).any():
            rows = rows.assign(**rows.groupby(["model", "case"])[numbers].transform("mean"))
        return rows[~again].reset_index(drop=True)

    def model_means(self, values: pd.Series) -> pd.Series:
        """Of a value for each video, the mean of each suite and model. Samples are averaged within their case first."""
        group, names, weight = self._groups
        known = weight * values.notna().to_numpy()
        return pd.Series(np.bincount(group, known * values.fillna(0)), names) / np.bincount(group, known)

    @cached_property
    def _groups(self) -> tuple[np.ndarray, pd.Index, np.ndarray]:
        models = self.videos.groupby(["suite", "model"])
        samples = self.videos.groupby(["model", "case"]).case.transform("size")
        return models.ngroup().to_numpy(), models.size().index, 1 / samples.to_numpy()

    def fingerprint(self, columns: list[str]) -> str:
        """SHA-256 of the keys and raw values used, whatever files and order they came in."""
        ordered = self.videos.sort_values(KEY)
        names = ordered.model + "\t" + ordered.case + ("\t" + ordered["sample"]).where(ordered["sample"] != "", "")
        return hashlib.sha256("\n".join(names).encode() + ordered[columns].to_numpy("<f8").tobytes()).hexdigest()

    def caveats(self) -> list[str]:
        notes = []
        if parts := [_by_model(counts, what) for what, counts in self._left_out().items() if counts.any()]:
            notes.append(
                f"The bound leaves out {' and '.join(parts)}. They may be the hard cases, "
                "and without those it comes out too strict."
            )
        for what, columns, form in (
            ("sizes", ["measured_width", "measured_height"], "{:.0f}×{:.0f}"),
            ("frame rates", ["measured_fps"], "{:.0f} fps"),
        ):
            if len(kinds := self.videos[columns].round().value_counts()) > 1:
                found = listing(f"{count:,} at {form.format(*kind)}" for kind, count in kinds.items())
                notes.append(f"The corpus mixes {what} ({found}). The errors depend on them, so the bound does too.")
        return notes

    def _left_out(self) -> dict[str, pd.Series]:
        """How many videos of each model failed, and how many that are due from it have no result."""
        videos = self.run.videos.fillna({"suite": NO_SUITE})
        status = videos[f"{self.metric}_status"]
        tried = (status != "not_run").groupby([videos.suite, videos.model]).transform("any")
        videos = videos[tried & videos.suite.isin(self.videos.suite.unique())]
        status, error = (videos[f"{self.metric}_{fact}"] for fact in ("status", "error"))
        expected = videos.head(0) if self.run.expected is None else self.run.expected.fillna({"suite": NO_SUITE})
        due = pd.concat([videos[["suite", "case"]], expected[["suite", "case"]]]).groupby("suite").case.nunique()
        unlisted = videos.groupby(["suite", "model"]).case.nunique().rsub(due, level="suite").groupby("model").sum()
        failed = ((status == "failed") | error.str.startswith(RESCORING_FAILED)).groupby(videos.model).sum()
        missing = status.isin(["missing", "not_run"]).groupby(videos.model).sum() + unlisted
        return {"failed": failed, "missing": missing}


def _by_model(counts: pd.Series, what: str) -> str:
    counts = counts[counts > 0].astype(int).sort_values(ascending=False)
    models = listing((f"{count:,} of {model}" for model, count in counts.items()), 30)
    return f"{counted(int(counts.sum()), f'{what} video')} ({models})"


def _even_sample(videos: pd.DataFrame, kept: pd.Series, metric: str) -> pd.DataFrame:
    """The ``kept`` rows, if they can stand for the legacy rows beside them."""
    stale, advice = videos[~kept], ""
    if (stale[f"{metric}_status"] != "legacy").any():
        cause = f"protocols are never pooled, and they are not {videos[f'{metric}_protocol'][kept].iloc[0]}"
    else:
        cause = "their MSE is wrapped, and no conversion to the corrected MSE exists"
        advice = " An even sample is enough for an estimate, and wa-lab plan chooses one."
        if kept.any():
            if (fault := unevenness(videos, kept)) is None:
                return videos[kept]
            whole = kept.groupby(videos.model).transform("all")
            enough = whole.any() and kept[~whole].groupby(videos.model).sum().min() >= _FEWEST_BESIDE_WHOLE
            if enough and (fault := unevenness(videos[~whole], kept[~whole])) is None:
                # Models that are corrected in full give the same share of their videos as the others.
                share = in_even_order(videos[whole], 0).head(round(whole.sum() * kept[~whole].mean()))
                return videos[(kept & ~whole) | videos.index.isin(share.index)]
            advice = f" The {kept.sum():,} corrected ones are a lopsided part of the corpus: {fault}.{advice}"
    facts = stale[[f"{metric}_status", f"{metric}_protocol"]].reset_index(drop=True)
    raise MixedCorpusError(
        f"Rescore {counted(len(stale), 'video')} before calibrating; {cause}: {video_names(stale, 3)}.{advice}",
        to_score(stale).join(facts),
    )
