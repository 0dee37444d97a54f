"""The videos of a run that can be a side of a pair: those whose values count, each with its case's score."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import pandas as pd

from wa_lab.metrics import METRICS
from wa_lab.pairs.recognition import Fingerprint, RawValues
from wa_lab.runs.cases import CaseTable, pooled
from wa_lab.runs.run import Run
from wa_lab.table import NO_SUITE, scored_value


class Contender(NamedTuple):
    """One video, with what the search needs to know of it. What is unknown is None."""

    row: int  # its label in ``run.videos``
    suite: str | None
    case: str
    model: str
    sample: str
    protocol: str
    score: float  # the mean over the model's samples of the case, from 0 to 1
    samples: int
    sample_score: float
    magnitude: float | None
    path: str | None
    sha256: str | None
    image: str | None
    sample_id: str | None  # the benchmark's name of the case


class Contenders:
    """The contenders of ``run`` in one ``metric``."""

    def __init__(self, run: Run, metric: str) -> None:
        self.run = run
        self.metric = metric
        self._cases = CaseTable.of(run.videos, metric)
        self._scores = run.videos[f"{metric}_score"]
        #: A row for each ``Contender``. Of a model's samples of a case, those nearest their mean come first.
        self.table = self._tabulate()
        self._of_case: dict[str, list[Contender]] = {}

    def comparable(self, models: list[str]) -> pd.DataFrame:
        """The rows of ``table`` to search: the sample to show of each of ``models`` in each case, of one protocol.

        That is the most trusted, and then the commonest, of the protocols under which two models share a case.
        """
        shown = self.table[self.table.model.isin(models)].drop_duplicates(["model", "case"])
        shared = shown[shown.duplicated(["case", "protocol"], keep=False)]
        if shared.protocol.nunique() > 1:
            shared = shared[pooled(self.run.videos.loc[shared.index], self.metric, [])]
        return shown[shown.protocol.isin(shared.protocol.unique())]

    def scored_videos(self, models: list[str]) -> int:
        """How many videos of ``models`` have a score, whether it counts or not."""
        return int(self._scores[self.run.videos.model.isin(models)].count())

    def of_case(self, case: str) -> list[Contender]:
        """Every model's samples of ``case``."""
        if case not in self._of_case:
            self._of_case[case] = as_contenders(self.table[self.table.case == case])
        return self._of_case[case]

    def find(self, case: str, old: list[Fingerprint]) -> tuple[Contender, Contender] | None:
        """Today's records of the two videos of an earlier pair, if the run has both under one protocol."""
        videos = self.of_case(case)
        first = self._recognize(old[0], videos)
        second = self._recognize(old[1], [video for video in videos if video is not first])
        if first is None or second is None or first.protocol != second.protocol:
            return None
        return first, second

    def has_replaced(self, case: str, old: list[Fingerprint]) -> bool:
        """Whether the run has another video under the name of one of an earlier pair's."""
        videos = self.run.videos
        hashed = videos[videos.case == case].dropna(subset="sha256")
        hashes = set(hashed.sha256)
        names = set(zip(hashed.model, hashed["sample"], strict=True))
        gone = [video for video in old if video.sha256 and video.sha256 not in hashes]
        return any((video.model, video.sample) in names for video in gone)

    def model_score(self, video: Contender) -> float:
        """The mean score of a video's model in its suite, from 0 to 1."""
        return float(self._model_scores[video.suite or NO_SUITE, video.model])

    def raw(self, video: Contender) -> RawValues:
        """The values that enter a video's score."""
        values = {name: known(column[video.row]) for name, column in self._components.items()}
        if len(values) > 1:
            return values
        (only,) = values.values()
        return only

    @cached_property
    def models(self) -> list[str]:
        """All of the run's models."""
        return self.run.models

    def _recognize(self, old: Fingerprint, videos: list[Contender]) -> Contender | None:
        """Which of ``videos`` is ``old``. Of several copies, it is the one that still has its name."""
        copies = []
        for video in videos:
            today = Fingerprint(video.model, video.sha256, video.sample, self.raw(video))
            if old.is_now(today, self.models):
                copies.append(video)
        for video in copies:
            if video.model == old.model and video.sample == old.sample:
                return video
        return copies[0] if copies else None

    @cached_property
    def _model_scores(self) -> pd.Series:
        return self._cases.model_means(self._scores)

    @cached_property
    def _components(self) -> dict[str, pd.Series]:
        return {name: scored_value(self.run.videos, name) for name in METRICS[self.metric].components}

    def _tabulate(self) -> pd.DataFrame:
        """The videos that count, each with its case's mean score and number of samples."""
        videos = self.run.videos
        videos = videos.assign(row=videos.index, protocol=videos[f"{self.metric}_protocol"], sample_score=self._scores)
        counted = videos.loc[self._cases.counts, videos.columns.intersection(Contender._fields)]
        case_of_video = pd.MultiIndex.from_arrays(
            [counted.suite.fillna(NO_SUITE), counted.protocol, counted.model, counted.case]
        )
        by_case = pd.DataFrame({"score": self._cases.case_means(self._scores), "samples": self._cases.samples})
        by_video = by_case.reindex(case_of_video).set_axis(counted.index)
        table = counted.assign(score=by_video.score, samples=by_video.samples)[list(Contender._fields)]

        distance = (table.sample_score - table.score).abs().round(12)
        return table.iloc[distance.argsort(kind="stable")]


def as_contenders(rows: pd.DataFrame) -> list[Contender]:
    """Rows of ``Contenders.table`` as records."""
    return [Contender(*values) for values in rows.to_numpy(object, na_value=None)]


def known(number: float) -> float | None:
    """A number from a table, or None where it is missing."""
    return None if pd.isna(number) else float(number)
