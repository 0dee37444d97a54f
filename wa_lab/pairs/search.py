"""Finding the cases in which two models differ most, by the benchmark's rule."""

from __future__ import annotations

import heapq
from itertools import islice
from typing import NamedTuple

import pandas as pd

from wa_lab.pairs.contenders import Contender, Contenders, as_contenders
from wa_lab.pairs.manifest import Decision, Pair, PairObjection, Refusal, Side, manifest_name
from wa_lab.pairs.matchups import Matchup, Matchups
from wa_lab.pairs.recognition import Fingerprint
from wa_lab.pairs.screening import Screening
from wa_lab.pairs.shortlist import Quantiles, best_first, failed_gates, quantiles_of, rank_score
from wa_lab.pairs.write_up import DECIMALS, WriteUp
from wa_lab.runs.run import Run

SHORTLIST_LENGTH = 12
_NEAR_MISSES = 5
#: Later refusals give their first objection only: checking a first frame means encoding the video.
_FULLY_EXPLAINED = 20


class _Turn(NamedTuple):
    """A case's place in the queue. The least comes first, so a pair whose input can be checked precedes all others."""

    unchecked: bool
    merit: tuple[float, float]
    case: str
    #: The pair to try. Until the case has been looked into it is None, and the place is a guess from its extremes.
    matchup: Matchup | None = None


class _OpenCase:
    """A case that the search has looked into, with the pairs that are left to try."""

    def __init__(self, videos: list[Contender], screening: Screening) -> None:
        self._checkable = Matchups([video for video in videos if screening.can_check(video)])
        self._all = Matchups(videos)

    def next_turn(self, quantiles: Quantiles | None) -> _Turn | None:
        """The turn of the widest pair that can be checked, or else of the widest; None if no pair passes the gates."""
        checkable = self._checkable.widest_passing(quantiles)
        matchup = checkable or self._all.widest_passing(quantiles)
        if matchup is None:
            return None
        merit = best_first(matchup.high.score, matchup.low.score, quantiles)
        return _Turn(checkable is None, merit, matchup.high.case, matchup)

    def rule_out(self, matchup: Matchup, objections: list[PairObjection]) -> None:
        self._checkable.rule_out(matchup, objections)
        self._all.rule_out(matchup, objections)


class Search:
    """One search of a run, which is made at once.

    Args:
        run: The scores.
        metric: The metric whose gaps count.
        models: The models to pair.
        screening: The checks that a pair's videos must pass.
        shortlist: Whether the benchmark's quantile gates apply.
    """

    def __init__(self, run: Run, metric: str, models: list[str], screening: Screening, *, shortlist: bool) -> None:
        self.run = run
        self.metric = metric
        self.models = models
        self.screening = screening
        self.shortlist = shortlist
        self._contenders = Contenders(run, metric)
        self._write_up = WriteUp(self._contenders, screening, models)

        videos = self._contenders.comparable(models)
        #: How many videos were compared, and how many more have a score of another protocol.
        self.compared = int(videos.samples.sum())
        self.left_out = self._contenders.scored_videos(models) - self.compared
        #: The pairs found, the pairs that a check turned down, and the best cases that failed the gates.
        self.found: list[Pair] = []
        self.refused: list[Refusal] = []
        self.near_misses: list[Refusal] = []
        for _, of_suite in videos.groupby("suite", dropna=False):
            self._search_suite(of_suite)

    def rebuild(self, decision: Decision) -> Pair | None:
        """The pair that ``decision`` is about, with today's scores and input check, if the run has both its videos."""
        videos = self._contenders.of_case(decision.pair.case)
        first = self._recognize(decision.videos[0], videos)
        second = self._recognize(decision.videos[1], [video for video in videos if video is not first])
        if first is None or second is None or first.protocol != second.protocol:
            return None
        if first.score >= second.score:
            return self._write_up.pair(Matchup(first, second))
        return self._write_up.pair(Matchup(second, first))

    def has_replaced(self, decision: Decision) -> bool:
        """Whether the run has another video under the name of one that ``decision`` is about."""
        videos = self.run.videos
        hashed = videos[videos.case == decision.pair.case].dropna(subset="sha256")
        hashes = set(hashed.sha256)
        names = set(zip(hashed.model, hashed["sample"], strict=True))
        gone = [old for old in decision.videos if old.sha256 and old.sha256 not in hashes]
        return any((old.model, old.sample) in names for old in gone)

    def row_of(self, side: Side, case: str) -> pd.Series | None:
        """The row of ``run.videos`` that a side of a pair shows, if the run has a score for it."""
        for video in self._contenders.of_case(case):
            if video.model == side.model and video.sample == side.sample:
                return self.run.videos.loc[video.row]
        return None

    def _search_suite(self, videos: pd.DataFrame) -> None:
        quantiles = quantiles_of(videos.score) if self.shortlist else None
        queue = self._first_turns(videos, quantiles)
        matchups = self._take_turns(queue, videos, quantiles)
        pairs = [self._write_up.pair(matchup) for matchup in matchups]
        self.found += _ranked(pairs, quantiles)

    def _first_turns(self, videos: pd.DataFrame, quantiles: Quantiles | None) -> list[_Turn]:
        """A turn for each case whose highest and lowest score pass the gates. The best others become near misses."""
        extremes = videos.groupby("case").score.agg(high="max", low="min", models="size")
        extremes = extremes[extremes.models > 1]
        cases = sorted(extremes.itertuples(), key=lambda case: best_first(case.high, case.low, quantiles))
        with_image = self._cases_with_image(videos)

        turns = []
        misses = 0
        for case, high, low, _ in cases:
            gates = failed_gates(high, low, quantiles)
            if not gates:
                turns.append(_Turn(case not in with_image, best_first(high, low, quantiles), case))
            elif misses < _NEAR_MISSES:
                misses += 1
                widest = Matchups(as_contenders(videos[videos.case == case])).widest()
                assert widest is not None  # the case has two models
                self.near_misses.append(self._refusal(widest, gates))
        return turns

    def _cases_with_image(self, videos: pd.DataFrame) -> set[str]:
        """The cases that may have a pair to check: their input image is there, and the run names a video of them."""
        located = videos.dropna(subset="path").drop_duplicates(["case", "image"])
        return {video.case for video in as_contenders(located) if self.screening.present_image(video)}

    def _take_turns(self, queue: list[_Turn], videos: pd.DataFrame, quantiles: Quantiles | None) -> list[Matchup]:
        """The best pairs that pass the checks, one a case. When a pair is refused, its case's next joins the queue."""
        heapq.heapify(queue)
        places_of = videos.groupby("case").indices
        opened: dict[str, _OpenCase] = {}
        passed: list[Matchup] = []
        while queue and len(passed) < SHORTLIST_LENGTH:
            turn = heapq.heappop(queue)
            if turn.matchup is None:
                of_case = as_contenders(videos.iloc[places_of[turn.case]])
                opened[turn.case] = _OpenCase(of_case, self.screening)
            elif objections := self._objections(turn.matchup):
                self.refused.append(self._refusal(turn.matchup, objections))
                opened[turn.case].rule_out(turn.matchup, objections)
            else:
                passed.append(turn.matchup)
                continue
            if next_turn := opened[turn.case].next_turn(quantiles):
                heapq.heappush(queue, next_turn)
        return passed

    def _objections(self, matchup: Matchup) -> list[PairObjection]:
        most = None if len(self.refused) < _FULLY_EXPLAINED else 1
        return list(islice(self.screening.objections(matchup), most))

    def _refusal(self, matchup: Matchup, objections: list[PairObjection]) -> Refusal:
        return Refusal(
            metric=manifest_name(self.metric),
            suite=matchup.high.suite,
            case=matchup.high.case,
            high=matchup.high.model,
            low=matchup.low.model,
            gap=matchup.gap,
            objections=objections,
        )

    def _recognize(self, old: Fingerprint, videos: list[Contender]) -> Contender | None:
        """Which of ``videos`` is ``old``. Of several copies, it is the one that still has its name."""
        models = set(self.run.models)
        copies = [video for video in videos if old.is_now(self._contenders.fingerprint(video), models)]
        for video in copies:
            if video.model == old.model and video.sample == old.sample:
                return video
        return copies[0] if copies else None


def _ranked(pairs: list[Pair], quantiles: Quantiles | None) -> list[Pair]:
    """One suite's pairs in order, the verified first, each with its rank and the figures behind it."""

    def place(pair: Pair) -> tuple[bool, tuple[float, float], str]:
        merit = best_first(pair.high.normalized, pair.low.normalized, quantiles)
        return not pair.input_verification.verified, merit, pair.sample_id

    ranked = sorted(pairs, key=place)
    for rank, pair in enumerate(ranked, start=1):
        pair.selection_rank = rank
        if quantiles:
            pair.distribution = quantiles
            pair.rank_score = round(rank_score(pair.high.normalized, pair.low.normalized, quantiles), DECIMALS)
    return ranked
