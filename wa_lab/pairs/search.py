"""Finding the cases in which two models differ most, by the benchmark's rule."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from wa_lab.metrics import METRICS
from wa_lab.pairs.contenders import Contender, Contenders, as_contenders
from wa_lab.pairs.manifest import Decision, Pair, PairObjection, Refusal, SearchOptions, Side, StartCheck, manifest_name
from wa_lab.pairs.matchups import Matchup, Matchups
from wa_lab.pairs.screening import Screening
from wa_lab.pairs.shortlist import PERCENTILES, Quantiles, best_first, failed_gates, quantiles_of, rank_score
from wa_lab.pairs.write_up import DECIMALS, WriteUp
from wa_lab.table import NO_SUITE

SHORTLIST_LENGTH = 12
GAP_COLUMNS = ["suite", "case", "high", "low", "gap", *(f"q{each}" for each in PERCENTILES), "status", "provisional"]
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
        contenders: The run's videos, with their scores in the metric whose gaps count.
        options: What to search for.
        earlier: The input checks that reviews have stored, the newest last.
    """

    def __init__(self, contenders: Contenders, options: SearchOptions, earlier: Iterable[StartCheck]) -> None:
        self.contenders = contenders
        self.options = options
        self.run = contenders.run
        self.metric = contenders.metric
        self.models = options.models or contenders.models
        inputs = Path(options.inputs) if options.inputs else None
        self.screening = Screening(options.least_motion(self.metric), inputs, earlier)
        self._write_up = WriteUp(contenders, self.screening, self.models)

        videos = contenders.comparable(self.models)
        self._videos = videos
        #: How many videos were compared, and how many more have a score of another protocol.
        self.compared = int(videos.samples.sum())
        self.left_out = contenders.scored_videos(self.models) - self.compared
        #: The pairs found, the pairs that a check turned down, and the best cases that failed the gates.
        self.found: list[Pair] = []
        self.refused: list[Refusal] = []
        self.near_misses: list[Refusal] = []
        for _, of_suite in videos.groupby("suite", dropna=False):
            self._search_suite(of_suite)

    def gaps(self) -> pd.DataFrame:
        """What the shortlist's rule reads: each case's highest and lowest score, and its suite's quantiles."""
        tables = []
        for suite, videos in self._videos.groupby(self._videos.suite.fillna(NO_SUITE)):
            rows = self.run.videos.loc[videos.index]
            table = _extremes(videos).assign(suite=suite, **quantiles_of(videos.score))
            table["gap"] = table.high - table.low
            table["status"] = rows[f"{self.metric}_status"].iloc[0]
            table["provisional"] = METRICS[self.metric].has_legacy and rows.provisional.any()
            tables.append(table.reset_index()[GAP_COLUMNS])
        return pd.concat(tables, ignore_index=True) if tables else no_gaps()

    def rebuild(self, decision: Decision) -> Pair | None:
        """The pair that ``decision`` is about, with today's scores and input check, if the run has both its videos."""
        videos = self.contenders.find(decision.pair.case, decision.videos)
        if videos is None:
            return None
        high, low = sorted(videos, key=lambda video: video.score, reverse=True)
        return self._write_up.pair(Matchup(high, low))

    def row_of(self, side: Side, case: str) -> pd.Series | None:
        """The row of ``run.videos`` that a side of a pair shows, if the run has a score for it."""
        for video in self.contenders.of_case(case):
            if video.model == side.model and video.sample == side.sample:
                return self.run.videos.loc[video.row]
        return None

    def _search_suite(self, videos: pd.DataFrame) -> None:
        quantiles = quantiles_of(videos.score) if self.options.has_gates else None
        queue = self._first_turns(videos, quantiles)
        matchups = self._take_turns(queue, videos, quantiles)
        pairs = [self._write_up.pair(matchup) for matchup in matchups]
        self.found += _ranked(pairs, quantiles)

    def _first_turns(self, videos: pd.DataFrame, quantiles: Quantiles | None) -> list[_Turn]:
        """A turn for each case whose highest and lowest score pass the gates. The best others become near misses."""
        cases = sorted(_extremes(videos).itertuples(), key=lambda case: best_first(case.high, case.low, quantiles))
        checkable = self._cases_to_check(videos)

        turns = []
        misses = 0
        for case, high, low, _ in cases:
            gates = failed_gates(high, low, quantiles)
            if not gates:
                turns.append(_Turn(case not in checkable, best_first(high, low, quantiles), case))
            elif misses < _NEAR_MISSES:
                misses += 1
                widest = Matchups(as_contenders(videos[videos.case == case])).widest()
                assert widest is not None  # the case has two models
                self.near_misses.append(self._refusal(widest, gates))
        return turns

    def _cases_to_check(self, videos: pd.DataFrame) -> set[str]:
        """The cases that may have a pair whose input can be checked."""
        located = videos.dropna(subset="path").drop_duplicates(["case", "image"])
        return {video.case for video in as_contenders(located) if self.screening.may_check_case(video)}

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


def no_gaps() -> pd.DataFrame:
    """The table of ``Search.gaps`` without a row."""
    return pd.DataFrame(columns=GAP_COLUMNS, dtype=float)


def _extremes(videos: pd.DataFrame) -> pd.DataFrame:
    """The ``high`` and ``low`` score of each case that has two or more ``models``."""
    extremes = videos.groupby("case").score.agg(high="max", low="min", models="size")
    return extremes[extremes.models > 1]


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
