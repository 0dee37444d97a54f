"""A run of equalized videos, and how much of a lead remains in it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

import pandas as pd

from wa_lab.names import KEY
from wa_lab.ranking.compare import Differences, pair_off
from wa_lab.runs.run import Run

_SUBJECT = ["suite", "metric"]
_Kind = Literal["remains", "grows", "reverses", "unsettled", "no_lead"]


@dataclass(frozen=True, eq=False, repr=False)
class EqualizedRun(Run):
    """What ``wa.equalize`` returns: a run of two models' treated copies, which remembers their originals."""

    #: The same videos, as they were scored before.
    original: Run = field(kw_only=True)


@dataclass(frozen=True)
class Remainder:
    """What remains on equal terms of the lead of ``model``, which had the higher mean on the same cases before."""

    #: "remains", "grows" and "reverses" are of a lead that was there; "no_lead" is of equal means.
    #: "unsettled" is where the interval takes in both all of the lead and none of it.
    kind: _Kind
    suite: str
    metric: str
    model: str
    rival: str
    before: float
    after: float
    #: The 95 % interval of ``after``.
    low: float
    high: float


def only(run: Run, videos: pd.DataFrame) -> Run:
    """Return the part of ``run`` that has the keys of ``videos``."""
    is_kept = pd.MultiIndex.from_frame(run.videos[KEY]).isin(pd.MultiIndex.from_frame(videos[KEY]))
    return run.select(where=pd.Series(is_kept, run.videos.index))


def with_before(differences: Differences, run: EqualizedRun, *, pool: bool) -> Differences:
    """Return a comparison in ``run`` whose summary and cases have the difference ``before``, on the same cases."""
    # The bounds may have been changed with ``under``. Their ranges count, and not the protocol that they are for.
    bounds = run.bounds.model_copy(update={"protocols": run.original.bounds.protocols})
    kept = only(run.original.under(bounds), run.videos)
    earlier = pair_off(kept, differences.model_a, differences.model_b, pool=pool).cases
    earlier = earlier[[*_SUBJECT, "case", "difference"]].rename(columns={"difference": "before"})
    cases = differences.cases.merge(earlier, how="left")
    summary = differences.summary.join(cases.groupby(_SUBJECT).before.mean(), on=_SUBJECT)
    return replace(differences, summary=summary, cases=cases)


def remainders(differences: Differences) -> list[Remainder]:
    """Return a record for each row of a summary that has a difference ``before``."""
    if "before" not in differences.summary:
        return []
    found = []
    for row in differences.summary.dropna(subset="before").to_dict("records"):
        if row["before"] >= 0:
            models = differences.model_a, differences.model_b
            figures = row["before"], row["difference"], row["low"], row["high"]
        else:
            models = differences.model_b, differences.model_a
            figures = -row["before"], -row["difference"], -row["high"], -row["low"]
        found.append(Remainder(_kind(*figures), row["suite"], row["metric"], *models, *figures))
    return found


def _kind(before: float, after: float, low: float, high: float) -> _Kind:
    if before == 0:
        return "no_lead"
    if low < 0 and before < high:
        return "unsettled"
    if after < 0:
        return "reverses"
    return "grows" if after > before else "remains"
