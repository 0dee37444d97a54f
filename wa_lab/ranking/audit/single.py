"""Videos that earn their scores by showing little, whatever the other models did."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from wa_lab.ranking.audit import remedies
from wa_lab.ranking.audit.finding import Affected, Bordered, Doubt, Effect, Finding
from wa_lab.ranking.audit.suite import AuditedSuite, by_model, first_keys, passed_over
from wa_lab.video.facts import BORDERS

MIN_CONTRAST = 2.0  # levels of 255
MAX_BORDER_SHARE = 0.15


class _Flaw(NamedTuple):
    #: The column of ``run.videos`` without which it cannot be seen.
    needs: str
    effect: Effect


_FLAWS = {
    "blank": _Flaw("contrast", "flatters"),
    "still": _Flaw("magnitude", "flatters"),
    "repeating": _Flaw("repeated_share", "flatters"),
    "border": _Flaw(BORDERS[0], "flatters"),
    "cut": _Flaw("cuts", "hurts"),
}


def tripped(videos: pd.DataFrame) -> pd.DataFrame:
    """A Boolean column for each check of single videos. A blank video trips no other."""
    blank = videos.contrast < MIN_CONTRAST
    columns = {
        "blank": blank,
        "still": _is_true(videos.still) & ~blank,
        "repeating": _is_true(videos.repeating) & ~blank,
        "border": (_border_share(videos) >= MAX_BORDER_SHARE) & ~blank,
        "cut": (videos.cuts > 0) & ~blank,
    }
    return pd.DataFrame(columns)


def flags(video: pd.Series) -> list[str]:
    """The checks that one row of ``run.videos`` trips."""
    trips = tripped(pd.DataFrame([video])).iloc[0]
    return list(trips.index[trips])


def findings(suite: AuditedSuite) -> Iterator[Finding]:
    """A finding for each check of single videos and each model that has videos which trip it."""
    videos = suite.measured
    trips = tripped(videos)
    for check, flaw in _FLAWS.items():
        yield from passed_over(check, videos, videos[flaw.needs].notna())
        if trips[check].any():
            yield from _flagged(suite, check, trips[check])


def _flagged(suite: AuditedSuite, check: str, trips: pd.Series) -> Iterator[Finding]:
    """A finding for each model that has videos among ``trips``."""
    videos = suite.measured
    doubts = Doubt(_FLAWS[check].effect, suite.share(trips)).on_every_metric()
    moving_cases = remedies.moving_cases(suite) if check == "still" else None
    columns = remedies.CROP_COLUMNS if check == "border" else ()
    for model, rows in by_model(videos, trips, *columns):
        figures: dict[str, Any] = {"count": len(rows), "total": int(suite.totals[model]), "examples": first_keys(rows)}
        if check == "border":
            crop = remedies.without_borders(rows, videos)
            extent = float(_border_share(rows).median())
            yield Bordered(kind=check, model=model, **figures, extent=extent, remedy=crop, doubts=doubts)
        else:
            yield Affected(kind=check, model=model, **figures, remedy=moving_cases, doubts=doubts)


def _is_true(marks: pd.Series) -> pd.Series:
    """Plain Booleans, with False where ``marks`` is unknown."""
    return marks.eq(True).fillna(False).astype(bool)


def _border_share(videos: pd.DataFrame) -> pd.Series:
    """The share of each video's frame that its borders cover."""
    left, right, top, bottom = videos[list(BORDERS)].to_numpy(float).T
    width = (1 - left - right).clip(0)
    height = (1 - top - bottom).clip(0)
    return pd.Series(1 - width * height, videos.index)
