"""Size, frame rate, length and encoding, which move the scores without any model being better."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wa_lab.metrics import METRICS
from wa_lab.ranking.audit import remedies
from wa_lab.ranking.audit.finding import Doubt, Finding, Irregular, Remedy, Unequal
from wa_lab.ranking.audit.suite import AuditedSuite, by_model, first_keys, numbered, passed_over
from wa_lab.video.oddity import Oddity, oddities
from wa_lab.video.rates import same_rate


@dataclass(frozen=True)
class Condition:
    """One of the terms on which a video is measured."""

    check: str
    #: The columns of ``run.videos`` that state it.
    columns: tuple[str, ...]
    #: A value that is equal on equal terms. Between two that are as common, the higher is taken as the usual one.
    level: Callable[[pd.DataFrame], pd.Series]
    #: Whether a lower level raises the scores. Otherwise its effect is unknown.
    lower_flatters: bool
    remedy: Callable[[pd.DataFrame], Remedy | None] = lambda videos: None


def _size(videos: pd.DataFrame) -> pd.Series:
    """The area of the frames, and then their width. Once --max-side has set a scale, only the longer side counts."""
    if remedies.are_narrowed(videos):
        return remedies.longer_side(videos)
    area = videos.measured_width * videos.measured_height
    return area + videos.measured_width / 1e5


def _slowness(videos: pd.DataFrame) -> pd.Series:
    """The frame rate as a whole number, negated. A GIF's counts as that of the videos beside it, if it rounds to it."""
    rates = videos.measured_fps.dropna().unique()
    whole_rates = sorted(rate for rate in rates if rate.is_integer())

    def meant(rate: float) -> float:
        return next((whole for whole in whole_rates if same_rate(rate, whole)), round(rate))

    return -videos.measured_fps.map({rate: meant(rate) for rate in rates}).astype(float)


def _length(videos: pd.DataFrame) -> pd.Series:
    return videos.frame_count


def _format(videos: pd.DataFrame) -> pd.Series:
    """A number for each pair of codec and pixel format, in alphabetical order."""
    numbers = videos.groupby(["codec", "pixel_format"]).ngroup()
    return numbers.where(numbers >= 0).astype(float)


CONDITIONS = {
    "size": Condition("size", ("measured_width", "measured_height"), _size, True, remedies.equal_size),
    "fps": Condition("fps", ("measured_fps",), _slowness, True, remedies.equal_rate),
    "length": Condition("length", ("frame_count",), _length, False, remedies.equal_length),
    "codec": Condition("encoding", ("codec", "pixel_format"), _format, False),
}


def findings(suite: AuditedSuite) -> Iterator[Finding]:
    """A finding for each condition and each model that departs from the usual, and for what the decoder noticed."""
    videos = suite.measured
    for kind, condition in CONDITIONS.items():
        levels = condition.level(videos)
        yield from passed_over(condition.check, videos, levels.notna())
        departures = _departures(videos, levels)
        if departures.empty:
            continue
        remedy = condition.remedy(_able_to_set_terms(videos, levels))
        departing = suite.spread(levels[departures.row])
        all_levels = departing.where(departing.notna(), suite.spread(levels))
        terms = videos[["model", *condition.columns]]
        for _, own in departures.groupby("model"):
            odd = terms.loc[own.row.iloc[0]]
            usual = terms.loc[own.usual_row.iloc[0]]
            finding = _unequal(kind, odd, usual, own.case.nunique())
            doubt = _doubt(condition, own, departing[odd.model], all_levels)
            own_remedy = remedy
            if remedy is None and kind == "fps":
                own_remedy = remedies.equal_terms(suite, odd.model, [usual.model])
            yield replace(finding, remedy=own_remedy, doubts=doubt.on_every_metric())
    yield from _irregular(suite)


def differences(videos: pd.DataFrame, model: str) -> Iterator[Unequal]:
    """The conditions in which ``model`` differs from the one other model among ``videos``."""
    for kind, condition in CONDITIONS.items():
        departures = _departures(videos, condition.level(videos))
        if departures.empty:
            continue
        odd = videos.loc[departures.row.iloc[0]]
        usual = videos.loc[departures.usual_row.iloc[0]]
        cases = departures.case.nunique()
        yield _unequal(kind, odd, usual, cases) if odd.model == model else _unequal(kind, usual, odd, cases)


def _unequal(kind: str, video: pd.Series, other: pd.Series, cases: int) -> Unequal:
    columns = CONDITIONS[kind].columns
    own = {column: video[column] for column in columns}
    theirs = {column: other[column] for column in columns}
    return Unequal(kind=kind, model=video.model, rival=other.model, cases=cases, own=own, theirs=theirs)


def _departures(videos: pd.DataFrame, levels: pd.Series) -> pd.DataFrame:
    """Each ``row`` whose ``level`` is not what most models have for its case, with a ``usual_row`` of another model.

    ``model`` and ``case`` are numbers there.
    """
    if levels.nunique() <= 1:
        return pd.DataFrame()
    table = numbered(videos, "model", "case").assign(level=levels, row=videos.index)
    table = table[levels.notna()].drop_duplicates(["model", "case", "level"])
    shares_a_case = table.drop_duplicates(["model", "case"]).case.duplicated().any()
    if not shares_a_case:  # then any video of each model stands for it
        table = table.drop_duplicates("model").assign(case=0)

    table["votes"] = table.groupby(["case", "level"]).model.transform("size")
    usual = table.sort_values(["votes", "level"], ascending=False, kind="stable").drop_duplicates("case")
    table = table.join(usual.set_index("case").add_prefix("usual_"), on="case")
    return table[(table.level != table.usual_level) & (table.model != table.usual_model)]


def _able_to_set_terms(videos: pd.DataFrame, levels: pd.Series) -> pd.DataFrame:
    """The videos that a remedy must suit. One that was too short or too small for a metric sets no terms for all."""
    statuses = videos[[f"{metric}_status" for metric in METRICS]]
    sound = (statuses != "failed").all(axis=1)
    return videos[sound] if levels[sound].notna().any() else videos


def _doubt(condition: Condition, departures: pd.DataFrame, own: pd.Series, levels: pd.DataFrame) -> Doubt:
    """The doubt that one model's ``departures`` cast. A rival shares the flaw where it departs at least as far.

    ``own`` is the model's level in the cases where it departs, and ``levels`` is the grid of every model's.
    """
    excess = levels.to_numpy() - own.to_numpy()[:, None]

    def grid(shares_the_flaw: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(shares_the_flaw, levels.index, levels.columns, copy=False)

    if condition.lower_flatters and (departures.level < departures.usual_level).all():
        return Doubt("flatters", grid(excess <= 0))
    if condition.lower_flatters and (departures.level > departures.usual_level).all():
        return Doubt("hurts", grid(excess >= 0))
    return Doubt("unknown", grid(excess == 0))


def _irregular(suite: AuditedSuite) -> Iterator[Finding]:
    """The findings about what the decoder noticed in single videos."""
    videos = suite.measured
    noticed = {text: oddities(text) for text in videos.warning.dropna().unique()}
    for kind in ("uneven_timing", "uneven_thinning", "unusual_pixels"):
        oddity_in = {text: oddity for text in noticed for oddity in noticed[text] if _kind_of(oddity) == kind}
        if not oddity_in:
            continue
        is_odd = videos.warning.isin(oddity_in)
        doubts = Doubt("unknown", suite.share(is_odd)).on_every_metric()
        remedy = remedies.equal_rate(videos) if kind == "uneven_thinning" else None
        for model, rows in by_model(videos, is_odd, "warning"):
            yield Irregular(
                kind=kind,
                model=model,
                count=len(rows),
                total=int(suite.totals[model]),
                examples=first_keys(rows),
                oddity=oddity_in[rows.warning.iloc[0]],
                remedy=remedy,
                doubts=doubts,
            )


def _kind_of(oddity: Oddity) -> str:
    """The kind of finding that an oddity draws."""
    if oddity.kind == "uneven_thinning":
        return oddity.kind
    return "uneven_timing" if oddity.is_timing else "unusual_pixels"
