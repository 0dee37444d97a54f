"""Who leads a suite on a metric, if anyone does. Every headline, table and caveat reads these records."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

import pandas as pd

from wa_lab.metrics import METRICS
from wa_lab.names import natural
from wa_lab.protocol import MEASURED, Protocol
from wa_lab.ranking.ratios import Ratio, case_errors, ratio_of
from wa_lab.runs.cases import CaseTable, case_table
from wa_lab.runs.intervals import MIN_CASES, cases_needed
from wa_lab.runs.run import Run

#: Scores count as mostly clipped where more than this share of the cases score 0.
MOSTLY = 0.5

_Rows = TypeVar("_Rows", pd.Series, pd.DataFrame)


@dataclass(frozen=True)
class Duel:
    """``model`` less ``rival`` in points, over the cases that they share, with its 95 % interval."""

    model: str
    rival: str
    difference: float
    low: float
    high: float
    cases: int
    p: float


@dataclass(frozen=True)
class Obstacle:
    """Why ``models`` have no paired difference with the front runner, or in a "circle", why they have no order."""

    kind: Literal["few_cases", "protocol", "published", "no_score", "none_shared", "circle"]
    models: tuple[str, ...]
    #: The most cases that one of them shares with the front runner.
    cases: int = 0


@dataclass(frozen=True)
class Verdict:
    """What the paired differences of some models support. A leader is ahead of every other model, or there is none."""

    kind: Literal["leads", "too_close", "not_comparable", "clipped", "alone"]
    #: The models that may be first, beginning with the front runner.
    models: tuple[str, ...]
    #: The front runner against its closest rival. There is none for a model alone, or one that cannot be compared.
    duel: Duel | None = None
    #: Where that duel is too close to call, about how many cases in all would settle it.
    cases_needed: float = math.nan
    #: The leader's rivals whose means are higher, because they are over other cases.
    higher_means: tuple[str, ...] = ()
    #: Those of ``models`` whose scores are mostly 0.
    clipped: tuple[str, ...] = ()
    obstacles: tuple[Obstacle, ...] = ()
    #: Where not all models can be compared, the groups of them that can.
    groups: tuple[Group, ...] = ()


class Group(NamedTuple):
    """The verdict among some of a suite's models alone."""

    verdict: Verdict
    models: tuple[str, ...]


@dataclass(frozen=True)
class MetricVerdict:
    """The verdict on one metric in one suite, with the marks of the scores behind it."""

    suite: str
    metric: str
    verdict: Verdict
    statuses: tuple[str, ...]
    provisional: bool
    #: Where scores are clipped, the two lowest errors in the metric's first raw value, of those that may be first.
    raw: Ratio | None

    @property
    def leads(self) -> bool:
        return self.verdict.kind == "leads"


def metric_verdicts(run: Run, *, shared: bool = False) -> list[MetricVerdict]:
    """A verdict for each suite and metric in which any model has a score."""
    found = [verdict for metric in METRICS for verdict in _verdicts_on(run, metric, shared)]
    return sorted(found, key=lambda verdict: natural(verdict.suite))


def decide(table: CaseTable, suite: str, *, published: Sequence[str] = (), unscored: Sequence[str] = ()) -> Verdict:
    """The verdict on the points of one suite.

    Args:
        table: A table that no label splits.
        suite: It has points of at least one model, unless there are ``published`` ones.
        published: The suite's models that have only a published mean.
        unscored: Those that have tried the metric, and have no score.
    """
    points = _in_suite(table.points, suite)
    outsiders = (Obstacle("published", tuple(published)), Obstacle("no_score", tuple(unscored)))
    obstacles = tuple(obstacle for obstacle in outsiders if obstacle.models)
    if points.empty and len(published) == 1:
        return Verdict("alone", tuple(published))
    if points.empty:
        return Verdict("not_comparable", (*published, *unscored), obstacles=obstacles)

    field = _Field(table, suite)
    if len(field.models) + len(published) == 1:
        return Verdict("alone", tuple(field.models), clipped=field.mostly_clipped(field.models))
    obstacles = (*field.obstacles(), *obstacles)
    if not obstacles:
        return field.verdict_among(field.models)
    may_be_first = field.least_beaten(field.models)
    return Verdict(
        "not_comparable",
        (*may_be_first, *published, *unscored),
        clipped=field.mostly_clipped(may_be_first),
        obstacles=obstacles,
        groups=tuple(Group(field.verdict_among(group), tuple(group)) for group in field.groups()),
    )


class _Field:
    """The models of one suite that have scores, and the duels between them."""

    def __init__(self, table: CaseTable, suite: str) -> None:
        points = _in_suite(table.points, suite)
        self._points = points
        self._ranks = _in_suite(table.ranks, suite).droplevel("suite")
        self._duels = _in_suite(table.duels, suite).droplevel("suite")
        self._paired = self._duels[self._duels.cases >= MIN_CASES]
        self._defeats = list(self._paired.index[self._paired.outcome < 0])
        self._at_zero = (points == 0).groupby("model").mean()
        statuses = statuses_of(points)

        def standing(model: str) -> tuple[object, ...]:
            own = self._ranks.loc[model]
            return MEASURED.index(statuses[model]), own.high > 1, own.low, own["rank"], -own["mean"], natural(model)

        #: The most trusted first, and among them the best.
        self.models = sorted(statuses, key=standing)

    def obstacles(self) -> list[Obstacle]:
        """What keeps the front runner from being compared with every other model."""
        first, *others = self.models
        shared_cases = _against(self._duels, first).cases
        too_few = shared_cases[shared_cases < MIN_CASES]
        found = []
        if len(too_few):
            models = tuple(model for model in others if model in too_few)
            found.append(Obstacle("few_cases", models, int(too_few.max())))
        if unlike := tuple(model for model in others if model not in shared_cases):
            found.append(Obstacle("protocol", unlike))
        alike = [model for model in self.models if model not in unlike]
        if all(self._losses(alike).values()):  # on different cases, a may beat b, b beat c, and c beat a
            found.append(Obstacle("circle", tuple(self.least_beaten(alike))))
        return found

    def groups(self) -> Iterator[list[str]]:
        """Each best model that is left, with the others left that it can be compared with, if there are any."""
        left = list(self.models)
        while left:
            first = left.pop(0)
            rivals = _against(self._paired, first).index
            group = [first, *(model for model in left if model in rivals)]
            left = [model for model in left if model not in rivals]
            if len(group) > 1 and not self._losses(group)[first]:
                yield group

    def verdict_among(self, models: list[str]) -> Verdict:
        """The verdict on models of which the first can be compared with all the others."""
        first, *others = models
        duels = _against(self._paired, first).loc[others]
        unsettled = duels[duels.outcome <= 0]
        if unsettled.empty:
            means = self._ranks["mean"]
            return Verdict(
                "leads",
                (first,),
                _duel(first, duels["mean"].idxmin(), duels),
                higher_means=tuple(model for model in others if means[model] > means[first]),
                clipped=self.mostly_clipped([first]),
            )
        closest = unsettled.p.idxmax()
        contenders = list(dict.fromkeys([first, closest, *self.least_beaten(models)]))
        return Verdict(
            "clipped" if self._at_zero[contenders].mean() > MOSTLY else "too_close",
            tuple(contenders),
            _duel(first, closest, duels),
            cases_needed=cases_needed(self._points_of(first) - self._points_of(closest), among=len(unsettled)),
            clipped=self.mostly_clipped(contenders),
        )

    def least_beaten(self, models: list[str]) -> list[str]:
        """Those of ``models`` that lose to no more of them than the first does, which is mostly to none."""
        losses = self._losses(models)
        return [model for model in models if losses[model] <= losses[models[0]]]

    def mostly_clipped(self, models: list[str]) -> tuple[str, ...]:
        return tuple(model for model in models if self._at_zero[model] > MOSTLY)

    def _losses(self, models: list[str]) -> dict[str, int]:
        """For each of ``models``, how many of the others are surely ahead of it."""
        losers = Counter(model for model, rival in self._defeats if rival in models)
        return {model: losers[model] for model in models}

    def _points_of(self, model: str) -> pd.Series:
        return self._points.xs(model, level="model")


def statuses_of(points: pd.Series) -> dict[str, str]:
    """The status of each model's values among one suite's ``CaseTable.points``."""
    entrants = points.index.droplevel(["suite", "case"]).unique()
    return {model: Protocol.parse(protocol).status for protocol, model in entrants}


def _in_suite(rows: _Rows, suite: str) -> _Rows:
    return rows[rows.index.get_level_values("suite") == suite]


def _against(duels: pd.DataFrame, model: str) -> pd.DataFrame:
    """One model's duels, by rival."""
    return duels[duels.index.get_level_values("model") == model].droplevel("model")


def _duel(model: str, rival: str, duels: pd.DataFrame) -> Duel:
    row = duels.loc[rival]
    low, high = row[["low", "high"]].clip(-100, 100)
    return Duel(model, rival, float(row["mean"]), low, high, int(row.cases), float(row.p))


def judge(table: CaseTable, suite: str, published: Sequence[str] = ()) -> MetricVerdict:
    """The verdict on one suite of ``table``. ``published`` names the models that have a published mean there."""
    metric = table.measurement
    videos = table.videos[(table.videos.suite == suite) & (table.videos[f"{metric}_status"] != "not_run")]
    points = _in_suite(table.points, suite)
    statuses = statuses_of(points)
    published = sorted(set(published) - set(statuses), key=natural)
    statuses |= dict.fromkeys(published, "published")
    unscored = sorted(set(videos.model.unique()) - set(statuses), key=natural)

    if points.empty and videos[f"{metric}_score"].notna().any():
        models = (*unscored, *published)
        verdict = Verdict("not_comparable", models, obstacles=(Obstacle("none_shared", models),))
    else:
        verdict = decide(table, suite, published=published, unscored=unscored)

    marked = list(statuses if verdict.obstacles else verdict.models)
    return MetricVerdict(
        suite,
        metric,
        verdict,
        statuses=tuple(sorted({statuses[model] for model in marked})),
        provisional=METRICS[metric].has_legacy and bool(videos.provisional[videos.model.isin(marked)].any()),
        raw=_lowest_errors(table, suite, verdict.models) if verdict.kind == "clipped" else None,
    )


def _verdicts_on(run: Run, metric: str, shared: bool) -> Iterator[MetricVerdict]:
    table = case_table(run, metric, shared=shared)
    published = run.published[run.published.measure == metric]
    scored = table.videos[f"{metric}_score"].notna()
    for suite in {*table.videos.suite[scored].unique(), *published.suite}:
        yield judge(table, suite, published.model[published.suite == suite].tolist())


def _lowest_errors(table: CaseTable, suite: str, models: tuple[str, ...]) -> Ratio:
    """The model with the lowest mean error in the metric's first raw value, against its closest rival."""
    value = METRICS[table.measurement].components[0]
    errors = case_errors(table, value, suite)[list(models)]
    best = str(errors.mean().idxmin())
    gaps = errors.drop(columns=best).sub(errors[best], axis=0)
    closest = str(gaps.dropna(axis=1, thresh=MIN_CASES).mean().idxmin())
    return ratio_of(errors, value, best, closest)
