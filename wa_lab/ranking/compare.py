"""Why one model scores above another: paired differences on the cases they share."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from wa_lab.errors import LackingDataError, WaLabError
from wa_lab.metrics import METRICS
from wa_lab.names import natural, pick
from wa_lab.ranking.audit import checks
from wa_lab.ranking.audit.finding import Finding
from wa_lab.ranking.leaderboard import ranked_models
from wa_lab.ranking.ratios import case_errors, ratio_of
from wa_lab.ranking.verdict import MetricVerdict, judge
from wa_lab.runs.cases import CaseTable, labelled, pooled
from wa_lab.runs.intervals import MIN_CASES, cases_needed, mean_intervals
from wa_lab.runs.run import Run
from wa_lab.table import component_points

ALL_SUITES = "all suites"
_MARKS = ["status", "provisional"]
#: What a row of the summary is about.
_SUBJECT = ["suite", "metric"]


@dataclass(frozen=True)
class Traits:
    """What sets one of the two models apart in a suite, other than its scores."""

    suite: str
    model: str
    #: The metrics on which it is ahead.
    wins: tuple[str, ...]
    findings: tuple[Finding, ...]
    failed: int


@dataclass(frozen=True, eq=False, repr=False)
class Differences:
    """A − B in leaderboard points. Every table has ``suite`` and ``metric`` columns, and the marks of its values."""

    model_a: str
    model_b: str
    #: A row per suite and metric: both means on the shared cases, their ``difference`` and its paired 95 % interval.
    #: Where that is not settled, ``cases_needed`` says about how many cases in all would settle it.
    summary: pd.DataFrame
    #: A row per suite and raw ``value``: both mean errors, and A's over B's as a ``ratio`` with its 95 % interval.
    raw: pd.DataFrame
    #: Each difference split by the metric's components, such as MSE, SSIM and LPIPS, which add up to the whole.
    components: pd.DataFrame
    #: The same by label, with intervals that hold for all rows at once; a label's ``contribution`` adds up likewise.
    categories: pd.DataFrame
    #: A row per metric and case, those that make most of the gap first.
    cases: pd.DataFrame
    _verdicts: list[MetricVerdict]
    _traits: list[Traits]
    #: For each metric, how many cases both have, but under different protocols.
    _unlike: dict[str, int]


def pair_off(
    run: Run, model_a: str, model_b: str, *, by: str | None = None, pool: bool = False, among: Run | None = None
) -> Differences:
    """The comparison of a run's only two models, as ``wa.compare`` describes it.

    ``among`` is a run of more models. With it, only the cases that all of those have are compared.
    """
    videos = labelled(run.videos, by)
    labels = videos[["suite", by] if by else ["suite", "style", "category"]]
    if pool:
        videos = videos.assign(suite=ALL_SUITES)
    pairings = [_Pairing(_had_by_all(videos, metric, among), metric, model_a, model_b) for metric in METRICS]
    unlike = {pairing.metric: pairing.unlike for pairing in pairings}
    pairings = [pairing for pairing in pairings if len(pairing.cases)]
    if not pairings and among is not None:
        raise WaLabError("No case is shared by all of the run's models. Leave out shared=True to compare these two.")
    if not pairings:
        raise LackingDataError(
            f"{model_a} and {model_b} share no case that was scored under one protocol. "
            "Score both with the same options and case names."
        )

    cases = pd.concat([pairing.by_case() for pairing in pairings], ignore_index=True)
    components = pd.concat([table for pairing in pairings for table in pairing.by_component(run)], ignore_index=True)
    groups = pd.concat([table for pairing in pairings for table in pairing.by_label(labels)], ignore_index=True)
    motion = cases.groupby(_SUBJECT)[["magnitude_a", "magnitude_b"]].mean()
    needed = cases.groupby(_SUBJECT).difference.agg(cases_needed).rename("cases_needed")
    raw = pd.DataFrame([row for pairing in pairings for row in pairing.by_raw_value()])
    verdicts = [verdict for pairing in pairings for verdict in pairing.verdicts()]
    return Differences(
        model_a,
        model_b,
        summary=_means(cases, []).join(motion, on=_SUBJECT).join(needed, on=_SUBJECT),
        raw=raw.sort_values("suite", kind="stable", ignore_index=True),
        components=_means(components, ["component"]),
        categories=_categories(groups),
        cases=_widest_first(cases),
        _verdicts=verdicts,
        _traits=list(_traits(run, videos, [model_a, model_b], verdicts)),
        _unlike=unlike,
    )


def two_models(run: Run, model_a: str | None, model_b: str | None) -> tuple[str, str]:
    """The models to compare: those that are named, and for any that is not, the highest rival."""
    named = [pick(model, run.models, "model") for model in (model_a, model_b) if model]
    models = named if len(named) == 2 else rivals(run, *named)
    if len(models) < 2:
        raise LackingDataError(
            "There is nothing to compare: no two models share a case that was scored under one protocol."
        )
    first, second = models[:2]
    if first == second:
        raise WaLabError(f"Name two different models to compare, not {first} twice.")
    only_b_is_named = model_b and not model_a
    return (second, first) if only_b_is_named else (first, second)


def rivals(run: Run, *named: str) -> list[str]:
    """``named``, or else the highest model that can be compared; then its rivals, and then the rest, highest first.

    Models that share few cases, where others share many, come last.
    """
    shared = pd.concat([_shared_cases(run.videos, metric) for metric in METRICS]).groupby(["model", "rival"]).max()
    most = shared.groupby("model").max()
    ranked = [model for model in ranked_models(run) if model in most]
    models = list(named) or _well_shared_first({model: most[model] for model in ranked})[:1]
    if models:
        models += _well_shared_first({model: shared.get((models[0], model), 0) for model in ranked})
    return list(dict.fromkeys(models))


def _well_shared_first(cases: dict[str, float]) -> list[str]:
    """The models that have enough ``cases``, in their order, and then the others by their cases.

    Enough is as many as an interval needs, and half as many as any model has.
    """
    enough = max(MIN_CASES, max(cases.values(), default=0) / 2)
    return sorted(cases, key=lambda model: -min(cases[model], enough))


def _shared_cases(videos: pd.DataFrame, metric: str) -> pd.Series:
    """How many cases each ``model`` and ``rival`` both have under one protocol, if they have any."""
    scored = videos.dropna(subset=f"{metric}_score")
    has = scored.groupby(["case", f"{metric}_protocol", "model"]).size().unstack("model").notna()
    grid = has.to_numpy(float)
    counts = grid.T @ grid
    np.fill_diagonal(counts, 0)
    pairs = pd.Series(counts.ravel(), pd.MultiIndex.from_product([has.columns] * 2, names=["model", "rival"]))
    return pairs[pairs > 0]


class _Pairing:
    """One metric's values of two models, on the cases that both have under one protocol."""

    def __init__(self, videos: pd.DataFrame, metric: str, model_a: str, model_b: str) -> None:
        self.metric = metric
        self._model_a = model_a
        self._model_b = model_b
        scored = videos.dropna(subset=f"{metric}_score")
        in_both = scored.groupby(["suite", "case", f"{metric}_protocol"]).model.transform("nunique") == 2
        shared = scored[in_both]
        shared = shared[pooled(shared, metric, ["suite"])]
        self._table = CaseTable.of(shared, metric)

        marks = shared.groupby(["suite", "case"])[[f"{metric}_status", "provisional"]].first()
        #: The status and provisional mark of each suite and case.
        self.cases = marks.set_axis(_MARKS, axis=1).assign(provisional=marks.provisional & METRICS[metric].has_legacy)
        had_by_both = int((scored.groupby(["suite", "case"]).model.nunique() == 2).sum())
        self.unlike = had_by_both - len(self.cases)

    def verdicts(self) -> list[MetricVerdict]:
        return [judge(self._table, suite) for suite in self.cases.index.unique("suite")]

    def by_case(self) -> pd.DataFrame:
        """Both models' points and motion, in a row per case."""
        motion_a, motion_b = self._sides(self._table.case_means(self._table.videos.magnitude))
        return self._rows(self._table.points, magnitude_a=motion_a, magnitude_b=motion_b)

    def by_component(self, run: Run) -> Iterator[pd.DataFrame]:
        """For each component, the points that it adds, in a row per case."""
        for name, scores in component_points(self._table.videos, self.metric, run.bounds).items():
            yield self._rows(100 * self._table.case_means(scores), component=name)

    def by_raw_value(self) -> Iterator[dict[str, object]]:
        """The rows of ``Differences.raw``. A value that the suite's backend does not measure has none."""
        for suite, status in self.cases.status.groupby("suite").first().items():
            for value in METRICS[self.metric].components:
                errors = case_errors(self._table, value, str(suite)).dropna()
                if errors.empty:
                    continue
                found = ratio_of(errors, value, self._model_a, self._model_b)
                yield {
                    "suite": suite,
                    "value": value,
                    "ratio": found.ratio,
                    "low": found.low,
                    "high": found.high,
                    "a": found.model_error,
                    "b": found.rival_error,
                    "cases": found.cases,
                    "metric": self.metric,
                    "status": status,
                }

    def by_label(self, labels: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """For each column of ``labels``, both models' points and the label's ``value``, in a row per case."""
        videos = self._table.videos
        for name, values in labels.loc[videos.index].items():
            yield self._rows(self._table.points, label=name, value=_label_of_case(values, videos))

    def _sides(self, case_means: pd.Series) -> tuple[pd.Series, pd.Series]:
        """A's and B's part of ``case_means``, by suite and case."""
        a, b = (case_means.iloc[self._places[model]] for model in (self._model_a, self._model_b))
        return a.set_axis(self.cases.index), b.set_axis(self.cases.index)

    @cached_property
    def _places(self) -> pd.DataFrame:
        """Where each model's value for each of ``cases`` stands among the table's case means."""
        index = self._table.points.index.droplevel("protocol")
        return pd.Series(np.arange(len(index)), index).unstack("model").reindex(self.cases.index)

    def _rows(self, points: pd.Series, **more: object) -> pd.DataFrame:
        a, b = self._sides(points)
        table = pd.DataFrame({"metric": self.metric, "a": a, "b": b, "difference": a - b, **more})
        return table.assign(**self.cases).reset_index()


def _had_by_all(videos: pd.DataFrame, metric: str, run: Run | None) -> pd.DataFrame:
    """Those of ``videos`` whose case every model of ``run`` has; without a run, all."""
    if run is None:
        return videos
    table = CaseTable.of(run.videos, metric, shared=True)
    return videos[videos.case.isin(table.videos.case[table.counts].unique())]


def _label_of_case(values: pd.Series, videos: pd.DataFrame) -> pd.Series:
    """One label for each suite and case. Where its videos differ it names all their values, as in "2 / 7.5"."""
    cases = values.groupby([videos.suite, videos.case])
    if cases.nunique().max() == 1:
        return cases.first()
    return cases.agg(lambda own: " / ".join(sorted(own.convert_dtypes().astype("str").unique(), key=natural)))


def _means(cases: pd.DataFrame, parts: list[str], *, at_once: bool = False) -> pd.DataFrame:
    """The mean difference and its interval for each suite, metric and value of ``parts``."""
    groups = cases.groupby([*_SUBJECT, *parts], sort=False)
    tests = max(1, (groups.size() >= MIN_CASES).sum()) if at_once else 1
    gaps = mean_intervals(groups.difference, among=tests).rename(columns={"mean": "difference"})
    gaps[["low", "high"]] = gaps[["low", "high"]].clip(-100, 100)
    columns = [gaps.cases, groups[["a", "b"]].mean(), gaps.drop(columns="cases"), groups[_MARKS].first()]
    return pd.concat(columns, axis=1).reset_index().sort_values("suite", kind="stable", ignore_index=True)


def _categories(groups: pd.DataFrame) -> pd.DataFrame:
    table = _means(groups, ["label", "value"], at_once=True)
    all_cases = table.groupby([*_SUBJECT, "label"]).cases.transform("sum")
    return table.assign(contribution=table.difference * table.cases / all_cases)


def _widest_first(cases: pd.DataFrame) -> pd.DataFrame:
    """``cases`` with what each adds to its metric's gap, those that add most first."""
    gaps = cases.groupby(_SUBJECT, sort=False).difference
    cases = cases.assign(contribution=cases.difference / gaps.transform("size"))
    towards_the_gap = cases.difference.where(gaps.transform("sum") >= 0, -cases.difference)
    return cases.iloc[np.lexsort([-towards_the_gap, gaps.ngroup()])].reset_index(drop=True)


def _traits(run: Run, videos: pd.DataFrame, models: list[str], verdicts: list[MetricVerdict]) -> Iterator[Traits]:
    """For each suite, the traits of the model that wins more, and then of the other."""
    for suite in sorted({found.suite for found in verdicts}):
        own = videos[videos.suite == suite]
        leads = [found for found in verdicts if found.suite == suite and found.leads]
        wins = {model: tuple(found.metric for found in leads if model in found.verdict.models) for model in models}
        first, second = sorted(models, key=lambda model: -len(wins[model]))

        shared = own.case[own.groupby("case").model.transform("nunique") == 2].unique()
        findings = {
            first: checks.differences(run, first, second, shared),
            second: [finding for finding in checks.differences(run, second, first, shared) if not finding.mutual],
        }
        failed = own[[f"{metric}_status" for metric in METRICS]].eq("failed").any(axis=1).groupby(own.model).sum()
        for model in (first, second):
            yield Traits(suite, model, wins[model], tuple(findings[model]), int(failed[model]))
