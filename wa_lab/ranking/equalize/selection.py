"""Which metrics and videos of two models can be brought to equal terms, and the sample of cases that is."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from wa_lab.errors import VideoError
from wa_lab.metrics import METRICS
from wa_lab.names import Key
from wa_lab.protocol import Protocol
from wa_lab.runs.cases import labelled, pooled
from wa_lab.table import key_of
from wa_lab.video.source import exists, video_hash


@dataclass(frozen=True)
class Omission:
    """A video that cannot be brought to equal terms."""

    kind: Literal["missing", "changed", "unreadable"]
    key: Key
    #: The decoder's complaint.
    cause: str = ""


@dataclass(frozen=True)
class Common:
    """What two models were both scored on."""

    #: The protocol of each metric that can be measured again.
    protocols: dict[str, Protocol]
    #: The other metrics: those whose protocol cannot be followed today, or has other options than the first.
    passed_over: dict[str, Literal["version", "options"]]
    #: The labelled rows of ``run.videos`` that have a score under ``protocols``, in a case that both models have.
    videos: pd.DataFrame

    @classmethod
    def of(cls, videos: pd.DataFrame) -> Common:
        """Return what the only two models among ``videos`` have in common."""
        videos = labelled(videos)
        protocols: dict[str, Protocol] = {}
        passed_over: dict[str, Literal["version", "options"]] = {}
        chosen = pd.Series(False, videos.index)
        for name, metric in METRICS.items():
            shared = _shared(videos, name)
            if shared.empty:
                continue
            protocol = Protocol.parse(shared[f"{name}_protocol"].iloc[0])
            first = next(iter(protocols.values()), protocol)
            if not protocol.is_of(metric.version):
                passed_over[name] = "version"
            elif replace(protocol, version=first.version, weights=first.weights) != first:
                passed_over[name] = "options"
            else:
                protocols[name] = protocol
                chosen[shared.index] = True
        return cls(protocols, passed_over, videos[chosen])

    def shuffled_cases(self, suite: str, seed: int) -> Iterator[pd.DataFrame]:
        """Yield the videos of each case of a suite. Which of two cases comes first depends on no other case."""
        own = self.videos[self.videos.suite == suite]
        rows_of = own.groupby("case").indices
        for case in sorted(rows_of, key=lambda case: digest(seed, case)):
            yield own.iloc[rows_of[case]]


def intact(videos: pd.DataFrame) -> tuple[pd.DataFrame, list[Omission]]:
    """Return those of ``videos`` that are still as they were scored, each with its ``sha256``, and the omissions."""
    hashes = {}
    omissions = []
    for row, video in videos.iterrows():
        if pd.isna(video.path) or not exists(video.path):
            omissions.append(Omission("missing", key_of(video)))
            continue
        try:
            sha256 = video_hash(video.path)
        except VideoError as error:
            omissions.append(Omission("unreadable", key_of(video), str(error)))
            continue
        if pd.notna(video.sha256) and sha256 != video.sha256:
            omissions.append(Omission("changed", key_of(video)))
        else:
            hashes[row] = sha256
    return videos.loc[list(hashes)].assign(sha256=list(hashes.values())), omissions


def digest(*parts: object) -> str:
    """Return a short name for ``parts``, which is the same in every process."""
    return hashlib.sha256(repr([str(part) for part in parts]).encode()).hexdigest()[:12]


def _shared(videos: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return the scored videos of the cases that both models have, under the most trusted protocol of those."""
    scored = videos.dropna(subset=f"{metric}_score")
    in_both = scored.groupby(["suite", "case", f"{metric}_protocol"]).model.transform("nunique") == 2
    shared = scored[in_both]
    return shared[pooled(shared, metric, [])]
