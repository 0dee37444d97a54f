"""Why one model scores above another: paired differences on the cases they share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wa_lab.analysis.bootstrap import mean_interval
from wa_lab.analysis.leaderboard import format_differences, labelled, where_all_move
from wa_lab.errors import WaLabError, warn
from wa_lab.metrics import METRICS
from wa_lab.names import pick
from wa_lab.runs.run import Run
from wa_lab.table import component_points, pooled


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """A − B in leaderboard points. Every table has ``metric``, ``status`` and ``provisional`` columns."""

    model_a: str
    model_b: str
    #: A row per metric: both means on the shared cases, their ``difference`` and its paired 95 % interval.
    summary: pd.DataFrame
    #: Smoothness split into MSE, SSIM and LPIPS; the differences add up to the whole.
    components: pd.DataFrame
    #: The same by suite, style and category; within each label, ``contribution`` adds up to the whole.
    categories: pd.DataFrame
    #: A row per metric and case, those that make most of the gap first.
    cases: pd.DataFrame

    def __repr__(self) -> str:
        return f"{self.model_a} − {self.model_b}\n{self.summary.round(2).to_string(index=False)}"


def compare(run: Run, model_a: str, model_b: str, *, min_motion: float | None = None) -> Comparison:
    """Compare two models case by case. ``min_motion`` keeps only the cases in which both move that much."""
    models = [pick(model, run.models, "model") for model in (model_a, model_b)]
    if model_a == model_b:
        raise WaLabError(f"Name two different models to compare, not {model_a} twice.")
    videos = labelled(run.videos[run.videos.model.isin(models)])
    if min_motion is not None:
        videos = where_all_move(videos, min_motion)
    summary, components, categories, cases = [], [], [], []
    for metric in METRICS:
        a, b = _paired(videos, metric, *models)
        if a.empty:
            continue
        marks = {"status": a[f"{metric}_status"].iloc[0], "provisional": metric == "smoothness" and a.provisional.any()}
        score_a, score_b = 100 * a[f"{metric}_score"], 100 * b[f"{metric}_score"]
        motion = {"magnitude_a": a.magnitude.mean(), "magnitude_b": b.magnitude.mean()}
        summary.append({"metric": metric, **_difference(score_a, score_b), **motion, **marks})
        parts_a, parts_b = (100 * component_points(side, metric, run.bounds) for side in (a, b))
        components += [
            {"metric": metric, "component": part, **_difference(parts_a[part], parts_b[part]), **marks}
            for part in parts_a
        ]
        for label in ("suite", "style", "category"):
            for value, shared in a.groupby(label).groups.items():
                row = _difference(score_a[shared], score_b[shared])
                contribution = row["difference"] * len(shared) / len(a)
                categories.append(
                    {"metric": metric, "label": label, "value": value, **row, "contribution": contribution, **marks}
                )
        gaps = score_a - score_b
        per_case = {"a": score_a, "b": score_b, "difference": gaps, "contribution": gaps / len(a)}
        table = pd.DataFrame(
            {"metric": metric, **per_case, "magnitude_a": a.magnitude, "magnitude_b": b.magnitude, **marks}
        )
        cases.append(table.sort_values("difference", ascending=gaps.sum() < 0, kind="stable").reset_index())
    if not summary:
        raise WaLabError(f"{model_a} and {model_b} share no case that was scored under one protocol.")
    for caveat in format_differences(videos[videos.case.duplicated(keep=False)], "The models"):
        warn(caveat)
    tables = (
        pd.DataFrame(summary),
        pd.DataFrame(components),
        pd.DataFrame(categories),
        pd.concat(cases, ignore_index=True),
    )
    return Comparison(model_a, model_b, *tables)


def _paired(videos: pd.DataFrame, metric: str, model_a: str, model_b: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both models' rows, indexed by the cases that both have under one protocol."""
    rows = videos.dropna(subset=f"{metric}_score")
    shared = rows[rows.duplicated(["case", f"{metric}_protocol"], keep=False)]
    shared = shared[pooled(shared, metric, [])]
    if unlike := rows.case.duplicated().sum() - len(shared) // 2:
        warn(f"{unlike:,} shared cases are left out of the {metric} comparison: their protocols differ.")
    a, b = (shared[shared.model == model].set_index("case").sort_index() for model in (model_a, model_b))
    return a, b


def _difference(a: pd.Series, b: pd.Series) -> dict[str, Any]:
    low, high = mean_interval(a - b)
    return {"cases": len(a), "a": a.mean(), "b": b.mean(), "difference": np.mean(a - b), "low": low, "high": high}
