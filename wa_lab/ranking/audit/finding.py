"""A finding, and the wording that all checks share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from wa_lab.metrics import METRICS
from wa_lab.names import counted, listing
from wa_lab.protocol import BENCHMARK_MAX_SIDE, MEASURED, Protocol
from wa_lab.table import MEASUREMENTS
from wa_lab.video.choice import Choice

#: What a check may lack.
MOTION, DESCRIPTION = "the motion, which comes with AEPE,", "a description of the frames"


class Finding(NamedTuple):
    model: str
    check: str
    message: str
    made: bool
    brief: str

    @classmethod
    def of(cls, model: object, check: str, brief: str, figures: str, advice: str) -> Finding:
        """``brief`` follows the model's name, ``figures`` ends that sentence, and ``advice`` is whole sentences."""
        return cls(str(model), check, f"{model} {brief}{figures}. {advice}", True, brief)

    @classmethod
    def not_made(cls, check: str, reason: str) -> Finding:
        return cls("", check, f"The {check} check was not made: {reason}.", False, reason)


def measured(videos: pd.DataFrame) -> pd.Series:
    """Which rows hold any value."""
    return videos[[f"{name}_status" for name in MEASUREMENTS]].isin(MEASURED).any(axis=1)


def unknown(check: str, videos: pd.DataFrame, known: pd.Series, what: str) -> Iterator[Finding]:
    """Says once which videos a check had to pass over."""
    if (models := videos.model[~known]).size:
        yield Finding.not_made(
            check, f"{what} is lacking for {counted(len(models), 'video')} of {listing(models.unique())}"
        )


def examples(videos: pd.DataFrame, most: int = 2) -> str:
    """Some of one model's videos, by case."""
    return listing(videos.case + (" sample " + videos["sample"]).where(videos["sample"] != "", ""), most)


def out_of(count: int, total: int, noun: str) -> str:
    return f"{count:,} of {counted(int(total), noun)}"


def percent(share: float) -> str:
    return f"{100 * share:.0f} %"


def options_of(video: pd.Series) -> dict[str, str]:
    """The options of ``score`` that chose this video's frames and pixels."""
    texts = video[[f"{metric}_protocol" for metric in METRICS]].dropna()
    if texts.empty:
        return {}
    protocol = Protocol.parse(texts.iloc[0])
    cap = {} if protocol.max_side == BENCHMARK_MAX_SIDE else {"max-side": str(protocol.max_side)}
    return cap | Choice.options_in(protocol)


def rescore(video: pd.Series, option: str, value: object) -> str:
    """The advice to add one option to those that ``video`` was measured with."""
    options = " ".join(f"--{name} {text}" for name, text in (options_of(video) | {option: value}).items())
    return f"For equal terms, score every model into a new run with {options}."
