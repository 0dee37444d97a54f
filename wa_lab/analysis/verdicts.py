"""Who leads a suite on a value, if anyone does, and what could overturn that: as a row, and as a sentence."""

from typing import Any

import numpy as np
import pandas as pd

from wa_lab.analysis.audit import examined
from wa_lab.analysis.intervals import ALPHA, MIN_CASES, cases_needed
from wa_lab.analysis.standings import MOSTLY, Contest, Field, fields
from wa_lab.names import counted, listing, together
from wa_lab.runs.run import Run
from wa_lab.table import NO_SUITE
from wa_lab.words import TITLES, marks, number

#: A difference that needs more cases than this to be settled is as good as none.
_MOST_CASES = 1000
_REASONS = {
    "none_shared": "No case is shared by all models.",
    "published": "For {models} there is only a published mean, which has no cases to pair.",
    "protocol": "The values of {models} were measured in another way than those of {first}.",
    "few_cases": f"An interval needs {MIN_CASES} cases, and {{first}} shares fewer with {{models}}.",
    "circle": "The models have different cases, and their order depends on which cases are compared.",
    "no_score": "No score is left for {models} ({cause}).",
}
_COLUMNS = [
    *("suite", "metric", "kind", "models", "difference", "low", "high", "cases"),
    *("status", "provisional", "equal_terms", "reason", "doubts"),
]

#: A row of ``verdicts``. It also has its words: the ``subject`` with its marks, and the ``decision``.
Verdict = dict[str, Any]
SENTENCE = "{subject}: {decision}"


def verdicts(run: Run, shared: bool = False, *, value: str | None = None) -> pd.DataFrame:
    """A row per suite and metric: who leads, if anyone does.

    ``kind`` is "leads", "too_close", "not_comparable", "clipped" or "alone", and ``models`` lists who may be first.
    ``difference``, its 95 % interval ``low`` to ``high``, and ``cases`` are of the first of them against its closest
    rival. ``doubts`` lists the findings of the audit that could overturn the verdict.

    Args:
        run: What ``wa.load`` returned.
        shared: Use only the cases that all of a suite's models have.
        value: Judge this raw value or numeric label in place of the scores. Lower is better, but for "ssim".

    >>> wa.verdicts(run.select(models="model_a"))[["metric", "kind", "models"]].values.tolist()
    [['aepe', 'alone', ['model_a']], ['smoothness', 'alone', ['model_a']]]
    """
    return pd.DataFrame(judged(examined(fields(run, None, value, shared))), columns=_COLUMNS)


def judged(suites: list[Field]) -> list[Verdict]:
    """The verdict of each contest in which any model has a value. The suites have been examined."""
    return [
        _judge(contest, in_suite(field.key["suite"], len(suites)))
        for field in suites
        for contest in field.contests
        if contest.is_measured.any() or contest.contenders
    ]


def _judge(contest: Contest, where: str) -> Verdict:
    verdict: Verdict = contest.field.key | {"metric": contest.name, "reason": None, "cases": 0} | _decide(contest)
    marked = np.isfinite(contest.means) if verdict["reason"] else verdict["models"]
    models = list(contest.field.models[verdict["models"]])
    status = " and ".join(sorted(set(contest.columns["status"][marked])))
    provisional = contest.provisional[marked].any()
    terms = " on equal terms" if contest.field.equal_terms else ""
    subject = f"{TITLES.get(contest.name, contest.name)}{where}{terms}"
    return verdict | {
        "models": models,
        "status": status or None,
        "provisional": provisional,
        "equal_terms": bool(terms),
        "doubts": [
            row["brief"] if row["model"] == models[0] else "{model} {brief}".format_map(row)
            for row in contest.findings
            if row["matters"]
        ],
        "subject": f"{subject} ({marks(status, provisional)})" if status else subject,
    }


def _decide(contest: Contest) -> Verdict:
    """The kind of a verdict, its models by number, its words, and its duel or its reason."""
    names, contenders = contest.field.models, contest.contenders
    first = next(iter(contenders), 0)
    has_mean = np.isfinite(contest.means)
    if has_mean.sum() == 1:
        return {"kind": "alone", "models": contenders, "decision": f"only {names[first]} has a score."}

    is_rival = has_mean & (names != names[first])
    unscored = contest.takes_part & ~has_mean
    obstacles = {
        "none_shared": unscored & (not contenders and np.isfinite(contest.values).any()),
        "published": has_mean & (contest.columns["status"] == "published"),
        "protocol": is_rival & ~contest.alike[first],
        "few_cases": is_rival & (contest.duels["cases"][first] < MIN_CASES),
        "circle": is_rival & contest.duels["won"][:, first].any(),  # on different cases, a may beat b, b c, and c a
        "no_score": unscored,
    }
    for reason, blocked in obstacles.items():
        if blocked.any():
            cause = contest.cause(np.flatnonzero(blocked))
            why = _REASONS[reason].format(models=listing(names[blocked]), first=names[first], cause=cause)
            models = [*contenders, *np.flatnonzero(unscored)]
            return {
                "kind": "not_comparable",
                "reason": reason,
                "models": models,
                "decision": f"there is no leader. {why}",
            }
    return _by_duel(contest, first, is_rival)


def _by_duel(contest: Contest, first: int, is_rival: Any) -> Verdict:
    """``_decide``, where the front runner can be compared with every rival."""
    names = contest.field.models
    duels = pd.DataFrame({name: matrix[first] for name, matrix in contest.duels.items()})[is_rival]
    open_p = duels.p[~duels.won]
    closest = open_p.idxmax() if len(open_p) else duels["mean"].idxmin()
    cases = duels.cases[closest]
    lead, low, high, p = duels.loc[closest, "mean":"p"]
    if contest.is_score:
        low, high = np.clip([low, high], -100, 100)
    gap = figure(contest, lead, " points")
    support = evidence(contest, low, high, cases)
    models = list(dict.fromkeys([first, closest, *contest.contenders]))
    some = together(names[models]) if len(models) <= 3 else listing(names[models], 2)

    if open_p.empty:
        kind, models = "leads", [first]
        decision = f"{names[first]} leads, {gap} ahead of {names[closest]} {support}."
        means = contest.sign * contest.means
        if better := listing(names[means > means[first]]):
            decision += f" The mean of {better} is better only because it is over other cases."
    elif contest.share_at_zero[models].mean() > MOSTLY:
        kind = "clipped"
        decision = f"the scores of {some} are mostly clipped to 0, so only the raw errors can tell which is better."
    else:
        kind = "too_close"
        needed = cases_needed(contest.points[:, first] - contest.points[:, closest], among=len(open_p))
        who = "they" if len(models) == 2 else "the first two"
        decision = f"{some} are too close to call: {who} differ by {gap} {support}."
        if p < ALPHA:
            decision += " That is not settled once the number of rivals is allowed for."
        elif needed > _MOST_CASES:
            decision += " They are equal within that interval."
        else:
            decision += f" About {needed:,.0f} cases in all would settle a difference of that size."

    low, high = sorted([contest.sign * low, contest.sign * high])
    duel = {"difference": contest.sign * lead, "low": low, "high": high, "cases": cases}
    return {"kind": kind, "models": models, "decision": decision} | duel


def evidence(contest: Contest, low: float, high: float, cases: int) -> str:
    """What stands behind a difference: "on 40 shared cases (95 % interval 2.5 to 3.4)"."""
    interval = f"95 % interval {figure(contest, low)} to {figure(contest, high)}"
    if np.isnan(low):
        interval = "the same in each" if cases >= MIN_CASES else "too few for an interval"
    return f"on {counted(cases, 'shared case')} ({interval})"


def figure(contest: Contest, value: float, unit: str = "") -> str:
    """A difference in points to a tenth, unless that would round it onto 0; any other to three digits."""
    form = ".3g"
    if contest.is_score:
        form = ".1f" if abs(value) >= 0.05 else ".1g"
    return signed(round(value, 12), form) + (unit if contest.is_score else "")


def signed(value: float, form: str) -> str:
    """``value`` in the format ``form``, with a true minus sign, or a dash if it is missing."""
    is_whole = 999 < abs(value) < 1e9  # "g" would give it an exponent
    return number(value, ".0f" if is_whole else f"z{form}").replace("-", "−")


def in_suite(suite: Any, suites: int) -> str:
    """What follows a name to say which of so many ``suites`` is meant, with its space. It is empty for the only one."""
    if suites == 1:
        return ""
    return " outside the suites" if suite == NO_SUITE else f" in {suite}"
