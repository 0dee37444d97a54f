"""What a run supports, in sentences: who leads, if anyone does, and why that may be unearned."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from wa_lab.display.words import marks
from wa_lab.metrics import METRICS
from wa_lab.names import counted, listing, natural, together
from wa_lab.protocol import MEASURED, Protocol
from wa_lab.ranking.audit.api import audit
from wa_lab.ranking.leaderboard import all_duels, case_scores, none_move
from wa_lab.runs.cases import labelled, moving
from wa_lab.runs.intervals import ALPHA, MIN_CASES
from wa_lab.runs.run import Run

_MODELS_TOLD = 6


def headline(run: Run, *, min_motion: float | None = None, shared: bool = False) -> list[str]:
    """For each suite, a verdict per metric and then the audit's findings in brief.

    A model leads only if its paired difference from every rival, on shared cases under one protocol, excludes 0.
    ``min_motion`` and ``shared`` choose the cases, as in ``wa.leaderboard``.

    >>> from wa_lab import notebook
    >>> notebook.headline(run.select(models="model_a"))[0]
    'AEPE (proxy): only model_a has a score.'
    """
    if (chosen := moving(run, min_motion)) is None:
        return [none_move(min_motion)]
    videos, findings, sentences = labelled(chosen.videos), audit(chosen), []
    suites = sorted({*videos.suite.unique(), *chosen.published.suite}, key=natural)
    for suite in suites:
        own, where = videos[videos.suite == suite], f" in {suite}" if len(suites) > 1 else ""
        published, front = chosen.published[chosen.published.suite == suite], []
        for name, metric in METRICS.items():
            scores = case_scores(own, name, ["suite"], shared=shared)
            ways = {model: Protocol.parse(text).status for text, model in _entrants(scores)}
            ways |= {model: "published" for model in published.model[published.measure == name] if model not in ways}
            if ways and not (shared and scores.empty):
                verdict, best = _verdict(scores, ways)
                statuses = sorted({ways[model] for model in best or ways})
                provisional = metric.has_legacy and own.provisional[own.model.isin(best or ways)].any()
                sentences.append(f"{metric.title}{where} ({marks(together(statuses), provisional)}): {verdict}")
                front += best[:3]
            elif own[f"{name}_score"].notna().any():
                sentences.append(f"{metric.title}{where}: the models cannot be compared, as no case is shared by all.")
        sentences += _cautions(findings[findings.made & (findings.suite == suite)], front, where)
    return sentences or ["No video has a score."]


def evidence(duel: Any) -> str:
    """What stands behind a paired difference with ``cases``, ``low`` and ``high``."""
    low, high = max(duel.low, -100), min(duel.high, 100)
    digits = 1 if min(abs(low), abs(high)) >= 0.05 else 3  # so that an end is not rounded onto 0
    interval = f"95 % interval {low:.{digits}f} to {high:.{digits}f}".replace("-", "−")
    if pd.isna(duel.low):
        interval = "the same in each" if duel.cases >= MIN_CASES else f"an interval needs {MIN_CASES}"
    return f"on {counted(int(duel.cases), 'shared case')} ({interval})"


def points(difference: float) -> str:
    return f"{difference:.{1 if abs(difference) >= 0.1 else 3}f} points".replace("-", "−")


def _entrants(scores: pd.Series) -> pd.Index:
    """Each model's protocol and name."""
    return scores.groupby(level=[1, 2]).size().index


def _verdict(scores: pd.Series, ways: dict[str, str]) -> tuple[str, list[str]]:
    """The sentences on one metric in one suite, and the models that may be first. ``ways`` gives their statuses."""
    models = sorted(ways, key=natural)
    if len(models) == 1:
        return f"only {models[0]} has a score.", []
    pairs = all_duels(scores).droplevel([0, 1]) if len(scores) else pd.DataFrame({"cases": []})
    if (tested := pairs[pairs.cases >= MIN_CASES]).empty:
        return f"{_some(models)} cannot be compared: {_obstacle(pairs, ways.values())}.", []
    first = _front_runner(tested, ways)
    own = tested.xs(first, level="model").sort_values("mean", kind="stable")
    if (unsettled := own[own.outcome <= 0]).empty:
        best, among = [first], " those that can be compared" * (len(own) + 1 < len(models))
        text = f"{first} leads{among}, {points(own['mean'].iloc[0])} ahead of {own.index[0]} {evidence(own.iloc[0])}."
        means = scores.groupby("model").mean()
        if higher := [rival for rival in own.index if means[rival] > means[first]]:
            text += f" The mean of {_some(higher)} is higher only because it is over other cases."
    else:
        unsettled = unsettled.sort_values("p", ascending=False, kind="stable")
        best, closest = [first, *unsettled.index], unsettled.iloc[0]
        reason = (
            f"{'they' if len(best) == 2 else 'the first two'} differ by {points(closest['mean'])} {evidence(closest)}"
        )
        if closest.p < ALPHA:
            reason = "none is ahead of all the others, once the number of rivals is allowed for"
        text = f"{_some(best)} are too close to call: {reason}."
    if apart := [model for model in models if model != first and model not in own.index]:
        theirs = pairs.xs(first, level="model").reindex(apart).dropna(subset="cases")
        text += f" {_some(apart)} cannot be compared with {first}: {_obstacle(theirs, map(ways.get, [first, *apart]))}."
    return text, best


def _front_runner(tested: pd.DataFrame, ways: dict[str, str]) -> str:
    """Among the most trusted values: the model that loses least, wins most, and is furthest ahead."""

    losses, wins = ((tested.outcome == outcome).groupby("model").sum() for outcome in (-1, 1))
    margin = tested["mean"].groupby("model").mean()
    return min(margin.index, key=lambda name: (MEASURED.index(ways[name]), losses[name], -wins[name], -margin[name]))


def _obstacle(pairs: pd.DataFrame, statuses: Iterable[Any]) -> str:
    """Why models have no paired difference. ``pairs`` are those of them that share a protocol."""
    if len(pairs):
        most = "at most " * (pairs.cases.nunique() > 1) + counted(int(pairs.cases.max()), "case")
        return f"they share {most} under one protocol, and an interval needs {MIN_CASES}"
    if (kinds := sorted(set(statuses))) == ["published"]:
        return "published means have no cases to pair"
    return "they were measured in different ways" + f" ({together(kinds)})" * (len(kinds) > 1)


def _some(models: list[str]) -> str:
    return together(models) if len(models) <= 5 else listing(models, 4)


def _cautions(findings: pd.DataFrame, front: list[str], where: str) -> Iterator[str]:
    """A sentence per model: first those in front, and then those that failed."""
    briefs = findings.groupby("model").brief.unique()
    failing = findings.model[findings.check == "failed"]
    models = [model for model in dict.fromkeys([*front, *failing, *findings.model]) if model in briefs]
    for model in models[:_MODELS_TOLD]:
        subject = f"Do not take the scores of {model}{where} at face value: it" if model in front else model + where
        yield f"{subject} {together(briefs[model])}."
    if rest := models[_MODELS_TOLD:]:
        yield f"The audit also has findings on {_some(rest)}{where}."
