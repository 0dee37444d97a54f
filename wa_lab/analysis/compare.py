"""Why one model is ahead of another: paired differences on the cases they share."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from wa_lab.analysis.audit import examined, findings
from wa_lab.analysis.intervals import ALPHA, MIN_CASES, cases_needed, mean_intervals, ratio_interval
from wa_lab.analysis.ranking import tabulate
from wa_lab.analysis.standings import Contest, Field, fields
from wa_lab.analysis.verdicts import SENTENCE, Verdict, evidence, figure, in_suite, judged, signed
from wa_lab.bounds import Bounds
from wa_lab.errors import LackingDataError, WaLabError
from wa_lab.metrics import RAW
from wa_lab.names import counted, natural, pick, together
from wa_lab.runs.cases import labelled, moving, prepared
from wa_lab.runs.run import Run
from wa_lab.table import NO_SUITE, component_points, scored_value
from wa_lab.words import TITLES, as_html, glossary

ALL_SUITES = "all suites"
SCALE = "Scores run from 0 to 100, and higher is better."
#: Equal terms may fall short by this multiple of what they changed, up to a share of the scale. Both are the worst
#: that benchmarks/equal_terms.py meets on its tuning half.
_SHORTFALL = 1.5
_MOST_SHORTFALL = 0.15
#: The most by which equal terms widen an interval, as a share of the scale.
_MOST_SLACK = 0.05
_HEADINGS = {"a": "A", "b": "B", "difference": "A − B", "ratio": "A / B"}
_PARTS = ("total", "points", "errors")
_SUBJECT = ["suite", "metric"]
#: What the audit finds that sets two models apart, even where it overturns nothing.
_TRAITS = ("failed", "motion", "sharpness", "contrast", "size", "fps", "length", "encoding")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What ``wa.compare`` returns: A − B. Every table has ``suite`` and ``metric``, and the marks of its values."""

    model_a: str
    model_b: str
    #: The verdicts, with what the audit finds to differ between the two models.
    sentences: list[str]
    #: A row per suite and metric: both means on the shared cases, their ``difference``, its paired 95 % interval, and
    #: the verdict's ``leader`` and ``doubts``. ``cases_needed`` says about how many cases would settle an open one.
    summary: pd.DataFrame
    #: A row per suite and raw ``value``: both mean errors, and A's over B's as a ``ratio`` with its 95 % interval.
    raw: pd.DataFrame
    #: Each difference split by the metric's components, such as MSE, SSIM and LPIPS, which add up to the whole.
    components: pd.DataFrame
    #: The same by label, with intervals that hold for all rows at once; a label's ``contribution`` adds up likewise.
    categories: pd.DataFrame
    #: A row per metric and case, those that make most of the gap first.
    cases: pd.DataFrame

    def cells(self) -> pd.DataFrame:
        """The summary as text. Each score keeps its label in the index, and is followed by its raw errors."""
        titles = self.summary.metric.replace(TITLES) + (" score" if len(self.raw) else "")
        parts = [
            _cells(self.summary, titles, ".2f" if len(self.raw) else ".4g"),
            _cells(self.raw, self.raw.value.replace(TITLES | {"ssim": "1 − SSIM"}), ".4g"),
        ]
        rows = pd.concat(parts, ignore_index=True).sort_values(["Suite", "metric"], kind="stable")
        shown = rows.filter(["Suite", "Value", *_HEADINGS.values(), "95 % interval", "Cases"])
        return shown.dropna(axis="columns", how="all").fillna("")

    def notes(self) -> list[str]:
        """What a reader needs to know about ``cells``."""
        scale = [f"{SCALE} Under each are its raw errors."] if len(self.raw) else []
        return [f"A is {self.model_a}, and B is {self.model_b}.", *scale, glossary(self.summary)]

    def __repr__(self) -> str:
        return "\n".join([*self.sentences, "", without_suite(self.cells()).to_string(index=False), "", *self.notes()])

    def _repr_html_(self) -> str:
        return as_html(*self.sentences, without_suite(self.cells()), " ".join(self.notes()))._repr_html_()


def _cells(table: pd.DataFrame, titles: pd.Series, form: str) -> pd.DataFrame:
    """The rows of ``summary`` or of ``raw`` as text."""
    figures = table.filter(_HEADINGS).map(signed, form=form).rename(columns=_HEADINGS)
    intervals = [brackets(row.low, row.high, form) for row in table.itertuples()]
    columns = {"Suite": table.suite, "metric": table.metric, "Value": titles, "Cases": table.cases, **figures}
    return pd.DataFrame(columns | {"95 % interval": intervals}).astype("str")


def brackets(low: float, high: float, form: str) -> str:
    """An interval with its ends in the format ``form``, or nothing if there is none."""
    return "" if np.isnan(low) else f"[{signed(low, form)}, {signed(high, form)}]"


def without_suite(cells: pd.DataFrame) -> pd.DataFrame:
    """``cells`` without the column of suites, if no video is in one."""
    return cells.drop(columns="Suite") if cells.Suite.eq(NO_SUITE).all() else cells


def compare(
    run: Run,
    model_a: str | None = None,
    model_b: str | None = None,
    *,
    min_motion: float | None = None,
    suite: str | None = None,
    by: str | None = None,
    pool: bool = False,
    shared: bool = False,
    value: str | None = None,
) -> Comparison:
    """Compare two models case by case, in each suite. Samples are averaged within their case first.

    Args:
        run: What ``wa.load`` returned. For a run from ``wa.equalize``, the lead ``before`` is given too.
        model_a: The first model; by default the highest on the leaderboard that shares cases with another.
        model_b: The second model; by default the highest that shares cases with the first.
        min_motion: Keep only the cases in which both move this many pixels a frame.
        suite: Keep only this suite.
        by: One of ``run.labels``, to split the difference by in place of style and category.
        pool: Treat all suites as one.
        shared: Keep only the cases that all of the run's models have, and not just these two.
        value: Compare this raw value or numeric label in place of the scores. Lower is better, but for "ssim".

    >>> wa.compare(run, "model_a", "model_b").summary.metric.tolist()
    ['aepe', 'smoothness']
    """
    run = run.select(suite=suite) if suite else run
    models = two_models(run, model_a, model_b, value)
    both = moving(run.select(models=models), min_motion)
    videos = prepared(both, by, value)
    for field in fields(run, None, value, shared) if shared else []:
        for own in field.contests:
            unshared = field.cases[np.isnan(own.points).all(axis=1)]
            videos.loc[videos.case.isin(unshared), f"{own.measurement}_score"] = np.nan
    suites = examined(fields(both, None, value, True, videos.assign(suite=ALL_SUITES) if pool else videos))
    contests = [contest for field in suites for contest in field.contests if contest.duels["cases"].any()]
    if not contests:
        raise LackingDataError(
            f"{models[0]} and {models[1]}{' and the other models' if shared else ''} share no case that was scored "
            "under one protocol. Score them with the same options and case names."
        )

    parts = pd.concat(_parts(contest, models, run.bounds) for contest in contests)
    totals, points, errors = (parts[parts.index == name].reset_index(drop=True) for name in _PARTS)
    limit = np.inf if value else 100
    summary = _means(totals, limit)
    gaps = totals.groupby(_SUBJECT, sort=False).difference
    summary["cases_needed"] = gaps.agg(cases_needed).to_numpy()
    cases = totals.drop(columns="component").assign(contribution=totals.difference / gaps.transform("size"))
    order = np.lexsort([-totals.difference * gaps.transform("sum"), gaps.ngroup()])
    cases = cases.take(order).reset_index(drop=True)

    original = getattr(run, "original", None)
    if original and value in original.labels:
        raise WaLabError(f"{value} was measured on the original videos, so it has no value on equal terms.")
    if original and value in (None, *RAW):
        # The bounds may have been changed with ``under``. Their ranges count, and not the protocol that they are for.
        earlier = original.under(structs.replace(run.bounds, protocols=original.bounds.protocols))
        before = compare(earlier.select(cases=cases.case.unique()), *models, pool=pool, value=value).cases
        cases = cases.merge(before[[*_SUBJECT, "case"]].assign(before=before.difference), how="left")
        summary = _allowing_for_treatment(summary.join(cases.groupby(_SUBJECT).before.mean(), on=_SUBJECT), limit)
        aside = labelled(original.videos).dropna(subset="set_aside")
        summary["set_aside"] = [aside.case[pool | (aside.suite == name)].nunique() for name in summary.suite]

    sentences = _judged(suites, summary, models)
    components = _means(points, limit, "component")
    categories = _categories(videos, totals, limit, ["suite", by] if by else ["suite", "style", "category"])
    return Comparison(*models, sentences, summary, _ratios(errors), components, categories, cases)


def two_models(run: Run, model_a: str | None, model_b: str | None, value: str | None = None) -> tuple[str, str]:
    """The models to compare: those that are named, and for any that is not, the highest that shares enough cases.

    Enough is as many as an interval needs, and half as many as any pair has.
    """
    model_a, model_b = (model and pick(model, run.models, "model") for model in (model_a, model_b))
    if model_a and model_b:
        if model_a == model_b:
            raise WaLabError(f"Name two different models to compare, not {model_a} twice.")
        return model_a, model_b

    suites = fields(run, value=value)
    ranked = tabulate(suites).model.unique()
    counts = [pd.DataFrame(own.duels["cases"], part.models, part.models) for part in suites for own in part.contests]
    shared = pd.concat(counts).groupby(level=0).max()
    shared = shared.loc[[model_a] if model_a else ranked, [model_b] if model_b else ranked].stack()
    shared = shared[[a != b for a, b in shared.index]].dropna()
    if shared.empty:
        raise LackingDataError("There is nothing to compare: no suite has two models.")
    return shared.clip(upper=max(MIN_CASES, shared.max() / 2)).idxmax()


def _parts(contest: Contest, models: tuple[str, str], bounds: Bounds) -> pd.DataFrame:
    """Both models' means, in a row per case and ``component``.

    The index says what they are of: the "total", the "points" that a component adds, or its "errors".
    An error is how far a raw value is from perfect, as 1 − SSIM is.
    """
    videos = contest.field.videos.assign(total=contest.values)[contest.counts]
    total = videos.total.to_frame(contest.name)
    tables = {"total": total, "points": total}
    if contest.is_score:
        tables["points"] = 100 * component_points(videos, contest.name, bounds)
        ranges = Bounds.read().range_of  # the benchmark's own, whose best end is a perfect value
        errors = {name: abs(scored_value(videos, name) - ranges(name).best) for name in tables["points"]}
        tables["errors"] = pd.DataFrame(errors)
    values = pd.concat(tables, axis=1, names=["part", "component"])
    means = values.groupby([videos.model, videos.case], sort=False).mean().stack(["part", "component"])
    a, b = (means[model].reindex(means[models[0]].index) for model in models)
    columns = {"suite": contest.field.key["suite"], "metric": contest.name, "a": a, "b": b, "difference": a - b}
    columns |= {"status": contest.columns["status"][0], "provisional": contest.provisional.any()}
    return pd.DataFrame(columns).reset_index(["case", "component"])


def _categories(videos: pd.DataFrame, totals: pd.DataFrame, limit: float, names: list[str]) -> pd.DataFrame:
    """The differences by each ``value`` of each ``label``. Where a case's videos differ, it is as in "2 / 7.5"."""
    texts = videos.set_index("case")[names].convert_dtypes().astype("str").rename_axis(columns="label").stack()
    values = texts.groupby(["label", "case"]).agg(lambda own: " / ".join(sorted(set(own), key=natural)))
    cases = values.reset_index(name="value").merge(totals).sort_values(_SUBJECT, kind="stable")
    table = _means(cases, limit, "label", "value")
    all_cases = table.groupby([*_SUBJECT, "label"]).cases.transform("sum")
    return table.assign(contribution=table.difference * table.cases / all_cases)


def _means(cases: pd.DataFrame, limit: float, *parts: str) -> pd.DataFrame:
    """The mean difference for each suite, metric and value of ``parts``. Those of labels hold all at once."""
    groups = cases.groupby([*_SUBJECT, *parts], sort=False)
    tests = max(1, (groups.size() >= MIN_CASES).sum()) if "label" in parts else 1
    gaps = mean_intervals(groups.difference, among=tests).rename(columns={"mean": "difference"})
    gaps[["low", "high"]] = gaps[["low", "high"]].clip(-limit, limit)
    columns = [gaps.pop("cases"), groups[["a", "b"]].mean(), gaps, groups[["status", "provisional"]].first()]
    return pd.concat(columns, axis=1).reset_index()


def _allowing_for_treatment(summary: pd.DataFrame, limit: float) -> pd.DataFrame:
    """``summary`` with room for the error of equal terms, which grows with what they changed. See equal-terms.md."""
    change = summary.before - summary.difference
    slack = (abs(change) / 2).clip(upper=limit * _MOST_SLACK)
    shortfall = (_SHORTFALL * change).clip(-limit * _MOST_SHORTFALL, limit * _MOST_SHORTFALL)
    low = (summary.low - slack.clip(lower=shortfall)).clip(-limit)
    high = (summary.high + slack.clip(lower=-shortfall)).clip(upper=limit)
    return summary.assign(low=low, high=high, p=summary.p.mask(low * high <= 0), cases_needed=np.nan)


def _ratios(errors: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (*key, *ratio_interval(own.a.to_numpy(), own.b.to_numpy()), own.a.mean(), own.b.mean(), len(own))
        for key, own in errors.groupby([*_SUBJECT, "component", "status"], sort=False)
    ]
    return pd.DataFrame(rows, columns=[*_SUBJECT, "value", "status", "ratio", "low", "high", "a", "b", "cases"])


def _judged(suites: list[Field], summary: pd.DataFrame, models: tuple[str, str]) -> list[str]:
    """Add each verdict's outcome to ``summary``, and return the verdicts and each model's traits as sentences."""
    contest = suites[0].contests[0]  # all have one unit and one direction
    verdicts = {(verdict["suite"], verdict["metric"]): verdict for verdict in judged(suites)}
    in_summary = [verdicts[key] for key in zip(summary.suite, summary.metric, strict=True)]
    outcomes = zip(contest.sign * summary.difference, summary.p, strict=True)
    summary["leader"] = [models[lead < 0] if p < ALPHA else None for lead, p in outcomes]
    summary["doubts"] = ["; ".join(verdict["doubts"]) for verdict in in_summary]
    summary["equal_terms"] = contest.field.equal_terms
    if "before" in summary:
        for verdict, row in zip(in_summary, summary.itertuples(), strict=True):
            verdict["decision"] = _on_equal_terms(contest, verdict, row, models)

    traits = defaultdict(list)
    for found in findings(suites):
        if found["made"] and (found["matters"] or found["check"] in _TRAITS):
            traits[found["model"], in_suite(found["suite"], len(suites))].append(found["brief"])
    sentences = [f"{model} {together(briefs)}{where}." for (model, where), briefs in traits.items()]
    return [*map(SENTENCE.format_map, verdicts.values()), *sentences]


def _on_equal_terms(contest: Contest, verdict: Verdict, row: Any, models: tuple[str, str]) -> str:
    """What becomes of the lead of the model that was ahead before, in the units of ``contest``."""
    side = 1 if row.before >= 0 else -1
    before, after, *ends = side * np.array([row.before, row.difference, row.low, row.high])
    support = evidence(contest, min(ends), max(ends), row.cases)
    outcome = f"{row.leader} is ahead." if row.p < ALPHA else "These cases cannot tell whether any of it remains."
    if verdict["kind"] == "clipped":
        outcome = f"Now {verdict['decision']}"
    if row.set_aside:
        outcome += f" Set aside: {counted(row.set_aside, 'case')}."
    change = f"from {figure(contest, before)} to {figure(contest, after, ' points')}"
    ahead, behind = models if side == contest.sign else reversed(models)
    return f"the lead of {ahead} over {behind} goes {change} {support}. {outcome}"
