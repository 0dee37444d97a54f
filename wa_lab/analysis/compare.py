"""Why one model is ahead of another: paired differences on the cases they share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from wa_lab.analysis.audit import examined
from wa_lab.analysis.intervals import ALPHA, MIN_CASES, cases_needed, mean_intervals, ratio_interval
from wa_lab.analysis.ranking import tabulate
from wa_lab.analysis.standings import Contest, Field, fields
from wa_lab.analysis.verdicts import Verdict, briefs, evidence, figure, in_suite, judged, signed, subject
from wa_lab.bounds import Bounds
from wa_lab.errors import LackingDataError, WaLabError
from wa_lab.metrics import RAW
from wa_lab.names import counted, natural, pick
from wa_lab.runs.cases import labelled, moving, prepared
from wa_lab.runs.run import Run
from wa_lab.table import NO_SUITE, component_points, scored_value
from wa_lab.words import TITLES, as_html, glossary, marks

ALL_SUITES = "all suites"
SCALE = "Scores run from 0 to 100, and higher is better."
#: The most by which equal terms widen an interval, as a share of the scale.
_MOST_SLACK = 0.05
_HEADER = ["Suite", "Value", "A", "B", "A − B", "A / B", "95 % interval", "Cases", "Status"]
_PARTS = ("total", "motion", "points", "errors")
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
        """The summary as text, with each score followed by the raw errors that it is made of.

        A score keeps its label in the index of ``summary``, and the other rows have −1.
        """
        form = ".2f" if len(self.raw) else ".4g"
        suffix = " score" if len(self.raw) else ""
        rows = []
        for total in self.summary.itertuples():
            figures = [signed(value, form) for value in (total.a, total.b, total.difference)]
            status = marks(total.status, total.provisional)
            title = TITLES.get(total.metric, total.metric) + suffix
            interval = brackets(total.low, total.high, form)
            rows.append([total.Index, total.suite, title, *figures, "", interval, total.cases, status])
            if "before" in self.summary:
                rows.append(
                    [-1, total.suite, "Before equal terms", "", "", signed(total.before, form), "", "", "", status]
                )
            for raw in self.raw.query("suite == @total.suite and metric == @total.metric").itertuples():
                title = "1 − SSIM" if raw.value == "ssim" else TITLES[raw.value]
                ratio = [signed(raw.ratio, ".3g"), brackets(raw.low, raw.high, ".3g")]
                rows.append(
                    [
                        -1,
                        raw.suite,
                        title,
                        signed(raw.a, ".4g"),
                        signed(raw.b, ".4g"),
                        "",
                        *ratio,
                        raw.cases,
                        raw.status,
                    ]
                )
        return pd.DataFrame(rows, columns=["row", *_HEADER]).set_index("row").rename_axis(None).astype("str")

    def notes(self) -> list[str]:
        """What a reader needs to know about ``cells``."""
        scale = [f"{SCALE} Under each are its raw errors."] if len(self.raw) else []
        return [f"A is {self.model_a}, and B is {self.model_b}.", *scale, glossary(self.summary)]

    def __repr__(self) -> str:
        return "\n".join([*self.sentences, "", without_suite(self.cells()).to_string(index=False), "", *self.notes()])

    def _repr_html_(self) -> str:
        return as_html(*self.sentences, without_suite(self.cells()), " ".join(self.notes()))._repr_html_()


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
    labels = _labels(videos, ["suite", by] if by else ["suite", "style", "category"])
    for field in fields(run, None, value, shared) if shared else []:
        for own in field.contests:
            videos.loc[videos.case.isin(field.cases[~own.scored.any(axis=1)]), f"{own.measurement}_score"] = np.nan
    suites = examined(fields(both, None, value, True, videos.assign(suite=ALL_SUITES) if pool else videos))
    contests = [contest for field in suites for contest in field.contests if contest.duels["cases"].any()]
    if not contests:
        raise LackingDataError(
            f"{models[0]} and {models[1]}{' and the other models' if shared else ''} share no case that was scored "
            "under one protocol. Score them with the same options and case names."
        )

    parts = pd.concat(_parts(contest, models, run.bounds) for contest in contests)
    totals, motion, points, errors = (parts[parts.index == name].reset_index(drop=True) for name in _PARTS)
    limit = np.inf if value else 100
    cases = _by_case(totals, motion)
    by_subject = cases.groupby(_SUBJECT, sort=False)
    summary = _means(cases, limit).join(by_subject[["magnitude_a", "magnitude_b"]].mean(), on=_SUBJECT)
    summary["cases_needed"] = by_subject.difference.agg(cases_needed).to_numpy()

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

    categories = _means(labels.merge(totals).sort_values(_SUBJECT, kind="stable"), limit, "label", "value")
    all_cases = categories.groupby([*_SUBJECT, "label"]).cases.transform("sum")
    categories["contribution"] = categories.difference * categories.cases / all_cases
    components = _means(points, limit, "component")
    sentences, summary = _judged(suites, summary, models)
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
    counts = [
        pd.DataFrame(own.duels["cases"], field.models, field.models) for field in suites for own in field.contests
    ]
    shared = pd.concat(counts).groupby(level=0).max()
    shared = shared.loc[[model_a] if model_a else ranked, [model_b] if model_b else ranked].stack()
    shared = shared[[a != b for a, b in shared.index]].dropna()
    if shared.empty:
        raise LackingDataError("There is nothing to compare: no suite has two models.")
    return shared.clip(upper=max(MIN_CASES, shared.max() / 2)).idxmax()


def _parts(contest: Contest, models: tuple[str, str], bounds: Bounds) -> pd.DataFrame:
    """Both models' means, in a row per case and ``component``.

    The index says what they are of: the "total", the "motion", the "points" that a component adds, or its "errors".
    An error is how far a raw value is from perfect, as 1 − SSIM is.
    """
    videos = contest.field.videos.assign(total=contest.values)[contest.counts]
    total = videos.total.to_frame(contest.name)
    tables = {"total": total, "motion": videos.magnitude, "points": total}
    if contest.is_score:
        tables["points"] = 100 * component_points(videos, contest.name, bounds)
        ranges = Bounds.read().range_of  # the benchmark's own, whose best end is a perfect value
        errors = {name: abs(scored_value(videos, name) - ranges(name).best) for name in tables["points"]}
        tables["errors"] = pd.DataFrame(errors)
    values = pd.concat(tables, axis=1, names=["part", "component"])
    means = values.groupby([videos.model, videos.case], sort=False).mean().stack(["part", "component"])
    a, b = (means[model].reindex(means[models[0]].index) for model in models)
    columns = {"suite": contest.field.key["suite"], "metric": contest.name, "a": a, "b": b, "difference": a - b}
    columns |= {"status": contest.marks()[0], "provisional": contest.provisional().any()}
    return pd.DataFrame(columns).reset_index(["case", "component"])


def _by_case(totals: pd.DataFrame, motion: pd.DataFrame) -> pd.DataFrame:
    """``totals`` with both models' motion and what each case adds to the gap. Those that add most come first."""
    gaps = totals.groupby(_SUBJECT, sort=False).difference
    cases = totals.assign(
        magnitude_a=motion.a, magnitude_b=motion.b, contribution=totals.difference / gaps.transform("size")
    )
    order = np.lexsort([-totals.difference * gaps.transform("sum"), gaps.ngroup()])
    return cases.drop(columns="component").take(order).reset_index(drop=True)


def _labels(videos: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The ``value`` of each ``label`` and ``case``. Where a case's videos differ, it names all, as in "2 / 7.5"."""
    texts = videos.set_index("case")[names].convert_dtypes().astype("str").rename_axis(columns="label").stack()
    values = texts.groupby(["label", "case"]).agg(lambda own: " / ".join(sorted(set(own), key=natural)))
    return values.reset_index(name="value")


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
    slack = (abs(summary.before - summary.difference) / 2).clip(upper=limit * _MOST_SLACK)
    low = (summary.low - slack).clip(-limit)
    high = (summary.high + slack).clip(upper=limit)
    return summary.assign(low=low, high=high, p=summary.p.mask(low * high <= 0), cases_needed=np.nan)


def _ratios(errors: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (*key, *ratio_interval(own.a.to_numpy(), own.b.to_numpy()), own.a.mean(), own.b.mean(), len(own))
        for key, own in errors.groupby([*_SUBJECT, "component", "status"], sort=False)
    ]
    return pd.DataFrame(rows, columns=[*_SUBJECT, "value", "status", "ratio", "low", "high", "a", "b", "cases"])


def _judged(suites: list[Field], summary: pd.DataFrame, models: tuple[str, str]) -> tuple[list[str], pd.DataFrame]:
    """The sentences of a comparison, and its ``summary`` with the outcome of each verdict."""
    sentences = []
    totals = {(row["suite"], row["metric"]): row for row in summary.to_dict("records")}
    for field in suites:
        where = in_suite(field.key["suite"], len(suites) > 1)
        for verdict in judged(field):
            row = totals.get((verdict["suite"], verdict["metric"]), {"p": np.nan})
            row["leader"] = verdict["models"][0] if row["p"] < ALPHA else None
            row |= {"doubts": "; ".join(verdict["doubts"]), "equal_terms": field.equal_terms}
            if "before" in row:
                verdict["decision"] = _on_equal_terms(field.contests[0], verdict, row, models)
            sentences.append(f"{subject(verdict, where)}: {verdict['decision']}")
        traits = briefs(row for row in field.findings if row["made"] and (row["matters"] or row["check"] in _TRAITS))
        sentences += [f"{model} {phrase}{where}." for model, phrase in traits.items()]
    return sentences, pd.DataFrame(totals.values())


def _on_equal_terms(contest: Contest, verdict: Verdict, row: dict[str, Any], models: tuple[str, str]) -> str:
    """What becomes of the lead of the model that was ahead before, in the units of ``contest``."""
    side = 1 if row["before"] >= 0 else -1
    before, after, *ends = (side * row[name] for name in ("before", "difference", "low", "high"))
    support = evidence(contest, min(ends), max(ends), row["cases"])
    outcome = f"{row['leader']} is ahead." if row["leader"] else "These cases cannot tell whether any of it remains."
    if verdict["kind"] == "clipped":
        outcome = f"Now {verdict['decision']}"
    if row["set_aside"]:
        outcome += f" Set aside: {counted(row['set_aside'], 'case')}."
    change = f"from {figure(contest, before)} to {figure(contest, after, ' points')}"
    return f"the lead of {models[side != contest.sign]} goes {change} {support}. {outcome}"
