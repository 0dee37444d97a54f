"""Which of a run's videos a bound is fitted to: all that it has measured, an even sample of them, or none."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import pandas as pd

from wa_lab.calibration.evenness import unevenness
from wa_lab.calibration.objection import Objection
from wa_lab.calibration.plan import in_even_order
from wa_lab.errors import WaLabError
from wa_lab.metrics import METRIC_OF, METRICS, RAW
from wa_lab.names import KEY
from wa_lab.protocol import MEASURED
from wa_lab.runs.cases import CaseTable, labelled, pooled
from wa_lab.runs.run import Run

#: Each legacy model needs this many rescored videos before the corrected models are cut down to its share.
_FEWEST_BESIDE_WHOLE = 20


@dataclass(frozen=True, eq=False)
class Corpus:
    """Videos of one protocol: all that ``run`` has measured, or an even sample of them."""

    run: Run
    component: str
    #: Rows of ``run.videos``, labelled.
    videos: pd.DataFrame
    #: How many videos they stand for.
    total: int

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
    def cases(self) -> int:
        return self.videos.case.nunique()

    @cached_property
    def means(self) -> pd.DataFrame:
        """The table that a rule reads: a row per model and case, with its labels and its samples' mean numbers."""
        labels = list(dict.fromkeys([*self.run.labels, "category"]))
        numbers = [name for name in self.videos.select_dtypes("number") if name not in labels]
        rows = self.videos[["model", "case", "suite", *labels, *numbers]]
        further_sample = rows.duplicated(["model", "case"])
        if further_sample.any():
            rows = rows.assign(**rows.groupby(["model", "case"])[numbers].transform("mean"))
        return rows[~further_sample].reset_index(drop=True)

    # What follows is asked for at every stop of a slider, and so is worked out once.

    @cached_property
    def scorable(self) -> pd.DataFrame:
        """The columns of ``videos`` that a score is made from. Their text is categorical, which compares quickly."""
        text = [f"{self.metric}_status", f"{self.metric}_protocol"]
        return self.videos[list(RAW)].join(self.videos[text].astype("category"))

    @cached_property
    def model_shares(self) -> pd.Series:
        """The share of the videos that each model made."""
        return self.videos.model.value_counts(normalize=True)

    @cached_property
    def sizes(self) -> pd.Series:
        """How many videos were measured at each width and height."""
        return self.videos[["measured_width", "measured_height"]].round().value_counts()

    @cached_property
    def frame_rates(self) -> pd.Series:
        """How many videos were measured at each rounded frame rate."""
        return self.videos.measured_fps.round().value_counts()

    @cached_property
    def still_legacy(self) -> int:
        """How many of the run's videos have not been rescored."""
        return int((self.run.videos[f"{self.metric}_status"] == "legacy").sum())

    @cached_property
    def left_out(self) -> pd.DataFrame:
        """For each model, how many videos of the corpus's suites have ``failed`` or are ``missing``."""
        table = CaseTable.of(self.run.videos, self.metric, expected=self.run.expected)
        tally = table.tally[["failed", "missing"]]
        if METRICS[self.metric].has_legacy:  # a video whose rescoring failed still has its legacy value
            tally = tally.assign(failed=tally.failed + table.videos.groupby(table.entrant).rescoring_failed.sum())
        in_corpus = tally.index.isin(self.videos.suite.unique(), level="suite")
        return tally[in_corpus].groupby("model").sum()

    def fingerprint(self, columns: list[str]) -> str:
        """The SHA-256 of the keys and of these raw values, whatever files and order they came in."""
        ordered = self.videos.sort_values(KEY)
        sample = ("\t" + ordered["sample"]).where(ordered["sample"] != "", "")
        keys = "\n".join(ordered.model + "\t" + ordered.case + sample)
        values = ordered[columns].to_numpy("<f8")
        return hashlib.sha256(keys.encode() + values.tobytes()).hexdigest()


@dataclass(frozen=True, eq=False)
class Mixture:
    """The refusal to fit one bound to values of several protocols."""

    #: The stale videos are all legacy ones ("wrapped"), or some are corrected under another protocol ("protocols").
    kind: Literal["wrapped", "protocols"]
    metric: str
    #: The rows of ``run.videos`` that must be rescored.
    stale: pd.DataFrame
    #: The rows that need not be, which are of one protocol.
    usable: pd.DataFrame
    #: Why the usable rows cannot stand for the legacy ones.
    unevenness: Objection | None = None


def choose_corpus(run: Run, component: str) -> Corpus | Mixture:
    """The videos to fit a bound on ``component`` to, or the reason why some must be rescored first."""
    metric = METRIC_OF[component]
    measured = run.videos[run.videos[f"{metric}_status"].isin(MEASURED)]
    if measured.empty:
        raise WaLabError(f"No video has a value of {metric} to calibrate on. Load a run or reports that measured it.")
    chosen = _all_or_a_sample(measured, component)
    if isinstance(chosen, Mixture):
        return chosen

    corpus = Corpus(run, component, labelled(chosen).reset_index(drop=True), total=len(measured))
    required = run.bounds.protocol_of(metric)
    if required not in (None, corpus.protocol):
        raise WaLabError(
            f"The bounds '{run.bounds.name}' are for protocol {required}, not {corpus.protocol}. "
            "Leave out --bounds or bounds= to start from the benchmark's."
        )
    return corpus


def _all_or_a_sample(videos: pd.DataFrame, component: str) -> pd.DataFrame | Mixture:
    """The measured ``videos`` of the most trusted protocol, if they are all or can stand for all."""
    metric = METRIC_OF[component]
    legacy = videos[f"{metric}_status"] == "legacy"
    all_scored = videos.assign(**{f"{metric}_score": 0})  # a raw value is usable even where it has no score
    usable = pooled(all_scored, metric, within=[])
    if RAW[component].legacy:
        usable &= ~legacy

    if usable.all():
        return videos
    if not (usable | legacy).all():
        return Mixture("protocols", metric, videos[~usable], videos[usable])
    if not usable.any():
        return Mixture("wrapped", metric, videos, videos[usable])
    sample = _even_sample(videos, usable)
    if isinstance(sample, Objection):
        return Mixture("wrapped", metric, videos[~usable], videos[usable], unevenness=sample)
    return sample


def _even_sample(videos: pd.DataFrame, rescored: pd.Series) -> pd.DataFrame | Objection:
    """The ``rescored`` rows that stand for all ``videos``, or the reason why they cannot.

    Models that are corrected in full give the same share of their videos as the others.
    """
    objection = unevenness(videos, rescored)
    if objection is None:
        return videos[rescored]

    whole = rescored.groupby(videos.model).transform("all")
    rescored_of_others = rescored[~whole]
    fewest = rescored_of_others.groupby(videos.model).sum().min()
    if not whole.any() or fewest < _FEWEST_BESIDE_WHOLE:
        return objection
    objection = unevenness(videos[~whole], rescored_of_others)
    if objection:
        return objection

    count = round(whole.sum() * rescored_of_others.mean())
    drawn_from_whole = in_even_order(videos[whole], seed=0).head(count)
    return videos[(rescored & ~whole) | videos.index.isin(drawn_from_whole.index)]
