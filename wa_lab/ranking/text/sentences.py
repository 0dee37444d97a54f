"""Verdicts, caveats and comparisons as sentences. Every decision has been made before it comes here."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.display.words import TITLES, marks, number
from wa_lab.names import counted, listing, together
from wa_lab.ranking.audit.text import brief
from wa_lab.ranking.compare import Differences, Traits
from wa_lab.ranking.equalize.leads import remainders
from wa_lab.ranking.equalize.text import MEANING, remainder_sentence
from wa_lab.ranking.ratios import Ratio
from wa_lab.ranking.verdict import Duel, Group, MetricVerdict, Obstacle, Verdict
from wa_lab.runs.intervals import ALPHA, MIN_CASES
from wa_lab.runs.run import Run
from wa_lab.table import NO_SUITE

NO_SCORES = "No video has a score. The error columns of run.videos give the causes."
_MODELS_TOLD = 6
_GROUPS_TOLD = 3
_PRAISE = {"smoothness": "is smoother"}


def verdict_sentences(found: MetricVerdict, several_suites: bool) -> str:
    """The verdict on one metric in one suite, beginning with the metric's title."""
    verdict = found.verdict
    sentences = [_decision(found)]
    if verdict.higher_means:
        sentences.append(f"The mean of {some(verdict.higher_means)} is higher only because it is over other cases.")
    sentences += _clipping(verdict)
    sentences += [_group(group) for group in verdict.groups[:_GROUPS_TOLD]]
    return f"{_subject(found, several_suites)}: {' '.join(sentences)}"


def caveats(findings: pd.DataFrame, front: Sequence[str], where: str) -> Iterator[str]:
    """A sentence for each model that has ``findings`` of the audit, beginning with those in ``front``."""
    briefs = findings.groupby("model").brief.unique()
    models = [model for model in dict.fromkeys([*front, *findings.model]) if model in briefs]
    for model in models[:_MODELS_TOLD]:
        if model in front:
            yield f"Do not take the scores of {model}{where} at face value: it {together(briefs[model])}."
        else:
            yield f"{model}{where} {together(briefs[model])}."
    if rest := models[_MODELS_TOLD:]:
        yield f"The audit also has findings that matter on {some(rest)}{where}."


def comparison_sentences(differences: Differences) -> Iterator[str]:
    """For each suite, the verdict on each metric, and then what else sets the two models apart."""
    suites = differences.summary.suite.unique()
    several_suites = len(suites) > 1
    remaining = {(found.suite, found.metric): found for found in remainders(differences)}
    for suite in suites:
        for found in differences._verdicts:
            if found.suite != suite:
                continue
            subject = _subject(found, several_suites)
            remainder = remaining.get((suite, found.metric))
            if remainder and found.verdict.kind != "clipped":
                yield f"{subject}: {remainder_sentence(remainder)}"
            else:
                yield " ".join([f"{subject}:", _between_two(found, differences), *_clipping(found.verdict)])
        for traits in differences._traits:
            if traits.suite == suite and (traits.findings or traits.failed):
                yield _traits(traits, in_suite(suite, several_suites))
    if remaining:
        yield MEANING


def no_case_moves(run: Run, min_motion: float | None) -> str:
    """Why ``min_motion`` leaves no case of ``run``."""
    has_motion = run.videos.magnitude.notna().groupby(run.videos.model).any()
    if unmeasured := [model for model in run.models if not has_motion.get(model)]:
        return f"No case is left: motion was not measured for {some(unmeasured)}. It comes with AEPE."
    return f"No case is left, because in each some model moves under {min_motion:g} px a frame. Lower min_motion."


def in_suite(suite: str, several_suites: bool) -> str:
    """What follows a name to say which suite is meant, with its space. It is empty where there is only one."""
    if not several_suites:
        return ""
    return " outside the suites" if suite == NO_SUITE else f" in {suite}"


def some(models: Sequence[str]) -> str:
    """All of a few models, or the first of many."""
    return together(models) if len(models) <= 5 else listing(models, 4)


def error_title(value: str) -> str:
    """What ``ratios.case_errors`` holds for a raw value, such as "MSE" or "1 − SSIM"."""
    scale = Bounds.read().range_of(value)
    return f"{scale.best:g} − {TITLES[value]}" if scale.higher_is_better else TITLES[value]


def ratio_text(ratio: float) -> str:
    """A ratio to three digits."""
    if math.isinf(ratio):
        return "∞"
    if 999 < ratio < 1e6:
        return f"{float(f'{ratio:.3g}'):,.0f}"
    return number(ratio, "#.3g").removesuffix(".")


def _subject(found: MetricVerdict, several_suites: bool) -> str:
    title = TITLES[found.metric] + in_suite(found.suite, several_suites)
    if not found.statuses:
        return title
    return f"{title} ({marks(together(found.statuses), found.provisional)})"


def _decision(found: MetricVerdict) -> str:
    verdict, duel = found.verdict, found.verdict.duel
    if verdict.kind == "alone":
        return f"only {verdict.models[0]} has a score."
    if duel is None:
        return f"there is no leader. {' '.join(_obstacles(found))}"
    if verdict.kind == "leads":
        return f"{duel.model} leads, {_points(duel.difference)} ahead of {duel.rival} {_evidence(duel)}."
    if found.raw:
        return _clipped(verdict, found.raw)
    return _too_close(verdict, duel)


def _too_close(verdict: Verdict, duel: Duel) -> str:
    if duel.p < ALPHA:
        reason = "none is ahead of all the others, once the number of rivals is allowed for"
    else:
        who = "they" if len(verdict.models) == 2 else "the first two"
        reason = f"{who} differ by {_points(duel.difference)} {_evidence(duel)}"
    return f"{some(verdict.models)} are too close to call: {reason}.{_to_settle(verdict.cases_needed)}"


def _to_settle(cases: float) -> str:
    """The sentence that follows "too close to call", if there is one, with the space before it."""
    if math.isnan(cases):
        return ""
    if math.isinf(cases):
        return " Even a million cases would hardly tell them apart."
    return f" About {cases:,.0f} cases in all would settle a difference of that size."


def _clipping(verdict: Verdict) -> list[str]:
    """The sentence on clipped scores that goes with a verdict of another kind, if one is due."""
    if verdict.clipped and verdict.kind != "clipped":
        return [f"Most scores of {some(verdict.clipped)} are clipped to 0."]
    return []


def _clipped(verdict: Verdict, raw: Ratio) -> str:
    means = f"{raw.model_error:.4g} for {raw.model} and {raw.rival_error:.4g} for {raw.rival}"
    if len(verdict.models) > 2:
        means += ", which are the lowest"
    interval = "" if math.isnan(raw.low) else f" (95 % interval {ratio_text(raw.low)} to {ratio_text(raw.high)})"
    return (
        f"the scores of {some(verdict.models)} are mostly clipped to 0, so they cannot tell which is better. "
        f"The raw values are not clipped: the mean {error_title(raw.value)} is {means}. "
        f"That is a ratio of {ratio_text(raw.ratio)} on {counted(raw.cases, 'shared case')}{interval}."
    )


def _obstacles(found: MetricVerdict) -> Iterable[str]:
    return (_obstacle(obstacle, found.verdict.models[0]) for obstacle in found.verdict.obstacles)


def _obstacle(obstacle: Obstacle, first: str) -> str:
    models = some(obstacle.models)
    several = len(obstacle.models) > 1
    if obstacle.kind == "none_shared":
        return "The models cannot be compared, as no case is shared by all."
    if obstacle.kind == "circle":
        return "The models have different cases, and their order depends on which cases are compared."
    if obstacle.kind == "published":
        return f"{models} cannot be compared: a published mean has no cases to pair."
    if obstacle.kind == "no_score":
        return f"{models} cannot be compared: {'they have' if several else 'it has'} no score."
    if obstacle.kind == "protocol":
        return f"{models} cannot be compared with {first}: they were measured in different ways."
    shared = counted(obstacle.cases, "case") if obstacle.cases else "no case"
    if several and obstacle.cases:
        shared = f"at most {shared}"
    return f"{models} cannot be compared with {first}: they share {shared}, and an interval needs {MIN_CASES}."


def _group(group: Group) -> str:
    verdict, duel = group.verdict, group.verdict.duel
    assert duel is not None  # a group's models can all be compared with its first
    if verdict.kind == "leads":
        outcome = f"{duel.model} is {_points(duel.difference)} ahead of {duel.rival} {_evidence(duel)}."
    elif verdict.kind == "clipped":
        outcome = "the best scores are mostly clipped to 0."
    elif len(verdict.models) == len(group.models):  # the sentence names them all
        return _too_close(verdict, duel)
    else:
        outcome = _too_close(verdict, duel)
    return f"Among {some(group.models)}, {outcome}"


def _between_two(found: MetricVerdict, differences: Differences) -> str:
    """A comparison's verdict. A difference that is not settled is given as A − B."""
    verdict = found.verdict
    if verdict.kind == "leads" and verdict.duel:
        duel = verdict.duel
        return f"{duel.model} is {_points(duel.difference)} ahead of {duel.rival} {_evidence(duel)}."
    if found.raw:
        return _clipped(verdict, found.raw)
    models = differences.model_a, differences.model_b
    row = differences.summary.set_index(["suite", "metric"]).loc[found.suite, found.metric]
    duel = Duel(*models, row.difference, row.low, row.high, int(row.cases), row.p)
    outcome = "are too close to call" if verdict.kind == "too_close" else "cannot be compared"
    gap = f"they differ by {_points(duel.difference)} {_evidence(duel)}"
    return f"{together(models)} {outcome}: {gap}.{_to_settle(row.cases_needed)}"


def _traits(traits: Traits, where: str) -> str:
    phrases = [brief(finding) for finding in traits.findings]
    if traits.failed:
        phrases.append(f"failed on {counted(traits.failed, 'video')}")
    if not traits.wins:
        return f"{traits.model} {together(phrases)}{where}."
    praise = [_PRAISE.get(metric, f"has the better {TITLES[metric]} score") for metric in traits.wins]
    return f"{traits.model} {together(praise)}{where}, but {together(phrases)}."


def _evidence(duel: Duel) -> str:
    """What stands behind a difference: "on 40 shared cases (95 % interval 2.5 to 3.4)"."""
    if duel.cases < MIN_CASES:
        interval = f"an interval needs {MIN_CASES}"
    elif pd.isna(duel.low):
        interval = "the same in each"
    else:
        digits = 1 if min(abs(duel.low), abs(duel.high)) >= 0.05 else 3  # so that an end is not rounded onto 0
        interval = f"95 % interval {_signed(duel.low, digits)} to {_signed(duel.high, digits)}"
    return f"on {counted(duel.cases, 'shared case')} ({interval})"


def _points(difference: float) -> str:
    return f"{_signed(difference, 1 if abs(difference) >= 0.1 else 3)} points"


def _signed(value: float, digits: int) -> str:
    return f"{value:z.{digits}f}".replace("-", "−")
