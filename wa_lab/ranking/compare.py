"""Why one model scores above another: paired differences on the cases they share."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from wa_lab.display.html import result_html
from wa_lab.display.words import TITLES, marks
from wa_lab.errors import WaLabError, warn
from wa_lab.metrics import METRICS
from wa_lab.names import counted, pick, together
from wa_lab.ranking.audit.api import contrasts
from wa_lab.ranking.headline import evidence, points
from wa_lab.ranking.leaderboard import none_move, tabulate
from wa_lab.runs.cases import labelled, moving, pooled
from wa_lab.runs.intervals import ALPHA, MIN_CASES, mean_intervals
from wa_lab.runs.run import Run
from wa_lab.table import component_points

_PRAISE = {"smoothness": "is smoother"}
_MARKS, _ROW, _CASE = ["status", "provisional"], ["suite", "metric"], ["_suite", "case"]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """A − B in leaderboard points. Every table has ``suite``, ``metric``, ``status`` and ``provisional`` columns."""

    model_a: str
    model_b: str
    #: A row per suite and metric: both means on the shared cases, their ``difference`` and its paired 95 % interval.
    summary: pd.DataFrame
    #: Each difference split by the metric's components, such as MSE, SSIM and LPIPS, which add up to the whole.
    components: pd.DataFrame
    #: The same by label, with intervals that hold for all rows at once; a label's ``contribution`` adds up likewise.
    categories: pd.DataFrame
    #: A row per metric and case, those that make most of the gap first.
    cases: pd.DataFrame
    #: The verdicts in words, with what the audit finds to differ between the two.
    sentences: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        table = self.summary.round(2).to_string(index=False)
        return "\n".join([f"{self.model_a} − {self.model_b}", table, *self.sentences])

    def _repr_html_(self) -> str:
        table = self.summary[["suite", "metric", "cases", "a", "b", "difference", "low", "high", *_MARKS]]
        return result_html(
            *self.sentences, table.rename(columns={"a": f"A: {self.model_a}", "b": f"B: {self.model_b}"})
        )


def compare(
    run: Run,
    model_a: str | None = None,
    model_b: str | None = None,
    *,
    min_motion: float | None = None,
    suite: str | None = None,
    by: str | None = None,
    pool: bool = False,
) -> Comparison:
    """Compare two models case by case, in each suite. Samples are averaged within their case first.

    Args:
        run: What ``wa.load`` returned.
        model_a: The first model; by default the highest on the leaderboard that shares a case with another.
        model_b: The second model; by default the highest that shares a case with the first.
        min_motion: Keep only the cases in which both move this many pixels a frame.
        suite: Keep only this suite.
        by: One of ``run.labels``, to split the difference by in place of style and category.
        pool: Treat all suites as one.

    >>> wa.compare(run, "model_a", "model_b").summary.metric.tolist()
    ['aepe', 'smoothness']
    """
    run = run.select(suite=suite) if suite else run
    models = [pick(model, run.models, "model") for model in (model_a, model_b) if model]
    if len(models) < 2:
        models = rivals(run, *models)[:2][:: -1 if model_b else 1]
    if len(models) < 2:
        raise WaLabError("There is nothing to compare: no two models share a case that was scored under one protocol.")
    if models[0] == models[1]:
        raise WaLabError(f"Name two different models to compare, not {model_a} twice.")
    by = by and pick(by, [*run.labels, "category"], "label")
    if (both := moving(run.select(models=models), min_motion)) is None:
        raise WaLabError(none_move(min_motion))
    videos, labels = labelled(both.videos, by), ["suite", *([by] if by else ["style", "category"])]
    videos = videos.assign(_suite="all suites" if pool else videos.suite)
    parts = [_by_case(both, videos, metric, models, labels) for metric in METRICS]
    cases, components, groups = (pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True))
    if cases.empty:
        raise WaLabError(f"{models[0]} and {models[1]} share no case that was scored under one protocol.")
    summary = _differences(cases, []).join(cases.groupby(_ROW)[["magnitude_a", "magnitude_b"]].mean(), on=_ROW)
    categories = _differences(groups, ["label", "value"], at_once=True)
    categories["contribution"] = categories.difference * categories.cases
    categories["contribution"] /= categories.groupby([*_ROW, "label"]).cases.transform("sum")
    gaps = cases.groupby(_ROW, sort=False).difference
    cases["contribution"] = cases.difference / gaps.transform("size")
    order = np.lexsort([cases.difference * np.where(gaps.transform("sum") < 0, 1, -1), gaps.ngroup()])
    cases = cases.iloc[order].reset_index(drop=True)
    sentences = list(_sentences(both, models, summary, videos))
    return Comparison(
        models[0], models[1], summary, _differences(components, ["component"]), categories, cases, sentences
    )


def rivals(run: Run, *named: str) -> list[str]:
    """``named``, or else the highest model that can be compared; then its rivals, and then the rest, highest first."""
    videos = run.videos
    entries = pd.concat(
        (videos.case + videos[f"{metric}_protocol"] + metric)
        .where(videos[f"{metric}_score"].notna())
        .set_axis(videos.model)
        for metric in METRICS
    ).dropna()
    entries = entries.reset_index(name="entry").drop_duplicates()
    entries = entries[entries.entry.duplicated(keep=False)]
    ranked = tabulate(run, videos).model
    ranked = ranked[ranked.isin(entries.model.unique())]
    first = [*named, *ranked][:1]
    near = entries.model[entries.entry.isin(entries.entry[entries.model.isin(first)])].unique()
    return list(dict.fromkeys([*named, *first, *ranked[ranked.isin(near)], *ranked]))


def _shared(videos: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The videos of the cases that both models have under one protocol, which is the same throughout a suite."""
    rows = videos.dropna(subset=f"{metric}_score")
    shared = rows[rows.groupby([*_CASE, f"{metric}_protocol"]).model.transform("nunique") == 2]
    shared = shared[pooled(shared, metric, ["_suite"])]
    if unlike := (rows.groupby(_CASE).model.nunique() == 2).sum() - shared.groupby(_CASE).ngroups:
        warn(f"The {metric} comparison leaves out {counted(int(unlike), 'shared case')}: the protocols differ.")
    return shared


def _by_case(
    run: Run, videos: pd.DataFrame, metric: str, models: list[str], labels: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Both models' points in a row per case; the same for each component; and the same for each label."""
    rows = _shared(videos, metric)
    parts = 100 * component_points(rows, metric, run.bounds)
    values = pd.concat([parts.add_prefix("from "), 100 * rows[f"{metric}_score"], rows.magnitude], axis=1)
    a, b = (values[rows.model == model].groupby([rows[key] for key in _CASE]).mean() for model in models)
    facts = rows[rows.model == models[0]].groupby(_CASE)[[f"{metric}_status", "provisional", *labels]].first()
    standing = {"status": facts[f"{metric}_status"], "provisional": facts.provisional & METRICS[metric].has_legacy}

    def table(column: str, **more: Any) -> pd.DataFrame:
        both = {"metric": metric, "a": a[column], "b": b[column], "difference": a[column] - b[column]}
        return pd.DataFrame(both | more | standing).rename_axis(["suite", "case"]).reset_index()

    return (
        table(f"{metric}_score", magnitude_a=a.magnitude, magnitude_b=b.magnitude),
        pd.concat(table(f"from {part}", component=part) for part in parts),
        pd.concat(table(f"{metric}_score", label=label, value=facts[label]) for label in labels),
    )


def _differences(cases: pd.DataFrame, parts: list[str], *, at_once: bool = False) -> pd.DataFrame:
    groups = cases.groupby([*_ROW, *parts], sort=False)
    among = max(1, (groups.size() >= MIN_CASES).sum()) if at_once else 1
    gaps = mean_intervals(groups.difference, among=among).rename(columns={"mean": "difference"})
    gaps[["low", "high"]] = gaps[["low", "high"]].clip(-100, 100)
    table = pd.concat([gaps.pop("cases"), groups[["a", "b"]].mean(), gaps, groups[_MARKS].first()], axis=1)
    return table.reset_index().sort_values("suite", kind="stable", ignore_index=True)


def _sentences(run: Run, models: list[str], summary: pd.DataFrame, videos: pd.DataFrame) -> Iterator[str]:
    for suite, rows in summary.groupby("suite"):
        where, wins = f" in {suite}" * (videos._suite.nunique() > 1), {model: list[str]() for model in models}
        for row in rows.itertuples():
            verdict = "cannot be compared" if row.cases < MIN_CASES else "are too close to call"
            verdict = f"{together(models)} {verdict}: they differ by {points(row.difference)} {evidence(row)}"
            if row.p < ALPHA:
                winner, loser = models if row.difference > 0 else models[::-1]
                lead = row if row.difference > 0 else row._replace(low=-row.high, high=-row.low)
                verdict = f"{winner} is {points(abs(row.difference))} ahead of {loser} {evidence(lead)}"
                wins[winner].append(_PRAISE.get(row.metric, f"has the better {TITLES[row.metric]} score"))
            yield f"{TITLES[row.metric]}{where} ({marks(row.status, row.provisional)}): {verdict}."
        own = videos[videos._suite == suite]
        first, second = sorted(models, key=lambda model: -len(wins[model]))
        shared = own.case[own.groupby("case").model.transform("nunique") == 2].unique()
        traits = {
            first: contrasts(run, first, second, shared),
            # A condition that differs, such as "runs at 16 fps rather than 8 fps", has been said of the first.
            second: [phrase for phrase in contrasts(run, second, first, shared) if " rather than " not in phrase],
        }
        for model, phrases in traits.items():
            failed = own[[f"{metric}_status" for metric in METRICS]][own.model == model].eq("failed").any(axis=1).sum()
            if phrases := phrases + [f"failed on {counted(int(failed), 'video')}"] * bool(failed):
                praise = f"{together(wins[model])}{where}, but " if wins[model] else ""
                yield f"{model} {praise}{together(phrases)}{'' if praise else where}."
