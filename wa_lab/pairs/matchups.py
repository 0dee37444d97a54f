"""Which two videos of one case to try next, as one pair after another is refused.

A case of 200 models has 19,900 pairs, so they are never listed: the widest is found from the two ends of the ranking.
"""

from __future__ import annotations

from typing import NamedTuple

from wa_lab.pairs.contenders import Contender
from wa_lab.pairs.manifest import PairObjection
from wa_lab.pairs.shortlist import Quantiles, failed_gates


class Matchup(NamedTuple):
    """Two videos of one case, before they are checked and written up as a ``Pair``."""

    high: Contender
    low: Contender

    @property
    def gap(self) -> float:
        return self.high.score - self.low.score


class Matchups:
    """The pairs among ``videos``, which are of one case, that are not yet ruled out."""

    def __init__(self, videos: list[Contender]) -> None:
        highest_first = sorted(videos, key=lambda video: (-video.score, video.model))
        lowest_first = sorted(videos, key=lambda video: (video.score, video.model))
        # The videos that may still be the higher side, and the lower side, by model.
        self._highs = {video.model: video for video in highest_first}
        self._lows = {video.model: video for video in lowest_first}
        self._refused: set[tuple[str, str]] = set()

    def widest(self) -> Matchup | None:
        """The open pair with the widest gap, or None. Of equal scores, the first model by name is taken."""
        widest = None
        for high in self._highs.values():
            low = self._lowest_partner(high)
            if low is None:
                continue
            matchup = Matchup(high, low)
            if widest is None or matchup.gap > widest.gap:
                widest = matchup
            if low is next(iter(self._lows.values())):
                break  # it has the lowest of all, so no video that scores less can do better
        return widest

    def widest_passing(self, quantiles: Quantiles | None) -> Matchup | None:
        """The widest open pair if it passes the gates. If it does not, no narrower one does."""
        widest = self.widest()
        if widest is None or failed_gates(widest.high.score, widest.low.score, quantiles):
            return None
        return widest

    def rule_out(self, matchup: Matchup, objections: list[PairObjection]) -> None:
        """Close a refused pair, and all others to which the same objections would apply."""
        self._refused.add((matchup.high.model, matchup.low.model))
        for objection in objections:
            if objection.side is None:
                continue
            video = matchup.high if objection.side == "high" else matchup.low
            self._highs.pop(video.model, None)
            if objection.kind != "still":  # only the higher side has to move
                self._lows.pop(video.model, None)

    def _lowest_partner(self, high: Contender) -> Contender | None:
        for low in self._lows.values():
            if low.model != high.model and (high.model, low.model) not in self._refused:
                return low
        return None
