"""Whether a finding could overturn a verdict.

A verdict rests on the duels between its front runner and each other model. A finding matters if one of those duels
ends otherwise under the worst reading of it: the videos in doubt deserve 0 points if their flaw flatters, 100 if it
hurts, and either if its effect is unknown or they are absent. Only the duels of the finding's own model are fought
again.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from wa_lab.metrics import METRICS
from wa_lab.ranking.audit.finding import AtZero, Doubt, Effect, Finding
from wa_lab.ranking.audit.suite import AuditedSuite
from wa_lab.ranking.verdict import Verdict, decide
from wa_lab.runs.cases import CaseTable
from wa_lab.runs.intervals import ALPHA, MIN_CASES, Floats, mean_intervals

_WORST = 0.0
_BEST = 100.0
#: The points that a video in doubt may deserve, by the effect of its flaw.
_READINGS = {"flatters": (_WORST,), "hurts": (_BEST,), "unknown": (_WORST, _BEST), "absent": (_WORST, _BEST)}


def weighed(findings: list[Finding], suite: AuditedSuite, *, shared: bool) -> list[Finding]:
    """One suite's ``findings``, with ``matters`` set. ``shared`` is that of the verdicts."""
    mattering: set[int] = set()
    for metric in METRICS:
        open_ones = {
            number: finding
            for number, finding in enumerate(findings)
            if number not in mattering and _bears_on(finding, metric)
        }
        if open_ones:
            table = suite.table(metric, shared=shared)
            mattering.update(_overturning(open_ones, table, suite, shared))
    return [replace(finding, matters=number in mattering) for number, finding in enumerate(findings)]


def _bears_on(finding: Finding, metric: str) -> bool:
    if isinstance(finding, AtZero):
        return finding.metric == metric
    return metric in finding.doubts and bool(finding.doubts[metric].share_of(finding.model).any())


def _overturning(findings: dict[int, Finding], table: CaseTable, suite: AuditedSuite, shared: bool) -> Iterator[int]:
    """The numbers of those ``findings`` that could overturn the verdict on one metric, or that on a group within it."""
    if table.points.empty or len(suite.models) == 1:
        return
    verdict = decide(table, suite.name)
    # No reading says how far below 0 a clipped score belongs, so it matters wherever the verdict rests on it.
    for number, finding in findings.items():
        if isinstance(finding, AtZero) and finding.model in verdict.clipped:
            yield number

    doubting = {number: finding for number, finding in findings.items() if finding.doubts}
    for own_verdict, members in ((verdict, tuple(suite.models)), *verdict.groups):
        points = _comparable_points(table, own_verdict.models[0], suite)
        yield from _Duels(own_verdict, points[list(members)], shared).overturned_by(doubting, table.measurement)


def _comparable_points(table: CaseTable, model: str, suite: AuditedSuite) -> pd.DataFrame:
    """The grid of the points that have the protocol of those of ``model``."""
    protocol = table.points.xs(model, level="model").index.get_level_values("protocol")[0]
    points = table.points.xs(protocol, level="protocol").droplevel("suite")
    return points.unstack("model").reindex(index=suite.cases, columns=suite.models)


class _Duels:
    """The duels of a verdict's front runner."""

    def __init__(self, verdict: Verdict, points: pd.DataFrame, shared: bool) -> None:
        self._first = verdict.models[0]
        self._tied = set(verdict.models[1:])
        self._rivals = [model for model in points.columns if model != self._first]
        self._points = {model: points[model].to_numpy(float) for model in points.columns}
        #: Which cases the verdict is about.
        self._in_play = points[self._first].notna().to_numpy() if shared else np.ones(len(points), bool)
        leads = [self._points[self._first] - self._points[rival] for rival in self._rivals]
        self._outcomes = dict(zip(self._rivals, self._outcomes_of(leads, self._rivals), strict=True))

    def overturned_by(self, findings: dict[int, Finding], metric: str) -> Iterator[int]:
        """The numbers of those ``findings`` under whose worst reading any of the duels ends otherwise."""
        numbers = []
        rivals = []
        leads = []
        for number, finding in findings.items():
            for rival, lead in self._readings(finding.model, finding.doubts[metric]):
                numbers.append(number)
                rivals.append(rival)
                leads.append(lead)
        for number, rival, outcome in zip(numbers, rivals, self._outcomes_of(leads, rivals), strict=True):
            if outcome != self._outcomes[rival]:
                yield number

    def _readings(self, model: str, doubt: Doubt) -> Iterator[tuple[str, Floats]]:
        """A rival, and the front runner's lead over it in each case, for each reading of a doubt about ``model``."""
        if model not in self._points:
            return
        is_first = model == self._first
        for opponent in self._rivals if is_first else [self._first]:
            rival = opponent if is_first else model
            share = self._share_beyond(doubt, model, opponent)
            if not share.any():
                continue
            for deserved in _READINGS[doubt.effect]:
                helps_first = (deserved == _BEST) == is_first
                if helps_first and rival not in self._tied:  # that rival loses anyway
                    continue
                margin = _read_as(self._points[model], share, deserved, doubt.effect) - self._points[opponent]
                yield rival, margin if is_first else -margin

    def _share_beyond(self, doubt: Doubt, model: str, opponent: str) -> Floats:
        """The share of each case in which ``model`` has the flaw and ``opponent`` does not."""
        share = doubt.share_of(model) - doubt.share_of(opponent)
        return np.where(self._in_play, share.clip(min=0), 0)

    def _outcomes_of(self, leads: list[Floats], rivals: list[str]) -> Floats:
        """For each lead, 1 if the front runner is ahead, −1 if it is behind, and 0 if that is not settled.

        As in ``cases.ranks``, the mean alone decides where the cases are too few for a test.
        """
        if not leads:
            return np.zeros(0)
        tests = mean_intervals(pd.DataFrame(np.array(leads).T, copy=False))
        # Holm's procedure asks this much of a duel that is tested beside those that stay open.
        beside = np.array([len(self._tied - {rival}) for rival in rivals])
        settled = (tests.p < ALPHA / (1 + beside)) | (tests.cases < MIN_CASES)
        return np.where(settled, np.sign(tests["mean"].fillna(0)), 0)


def _read_as(points: Floats, share: Floats, deserved: float, effect: Effect) -> Floats:
    """Each case's ``points``, had that ``share`` of its videos scored ``deserved``."""
    if effect == "absent":  # only such a doubt gives points to a case that has none
        points = np.where(np.isnan(points) & (share > 0), deserved, points)
    return (1 - share) * points + share * deserved
