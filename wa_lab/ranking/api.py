"""``wa.leaderboard``, ``wa.verdicts``, ``wa.compare`` and ``wa.latex``."""

from __future__ import annotations

import math
from functools import cached_property

import pandas as pd

from wa_lab.display.words import TITLES
from wa_lab.errors import WaLabError, warn
from wa_lab.metrics import METRICS
from wa_lab.names import counted
from wa_lab.protocol import MEASURED
from wa_lab.ranking.audit.api import audit
from wa_lab.ranking.compare import Differences, pair_off, two_models
from wa_lab.ranking.equalize.leads import EqualizedRun, with_before
from wa_lab.ranking.leaderboard import label_of, tabulate
from wa_lab.ranking.text import comparison_latex, leaderboard_latex
from wa_lab.ranking.text.comparison import comparison_html
from wa_lab.ranking.text.sentences import comparison_sentences, no_case_moves
from wa_lab.ranking.verdict import MetricVerdict, metric_verdicts
from wa_lab.runs.cases import moving
from wa_lab.runs.run import Run

#: The audit's checks of whether means compare at all.
_TERMS = ("failed", "missing", "protocol", "duplicate", "size", "fps", "length", "encoding")
_VERDICT_TYPES = {
    "suite": "str",
    "metric": "str",
    "kind": "str",
    "models": object,
    "difference": float,
    "low": float,
    "high": float,
    "cases": int,
    "status": "str",
    "provisional": bool,
}


def leaderboard(
    run: Run, *, by: str | None = None, min_motion: float | None = None, shared: bool = False, quiet: bool = False
) -> pd.DataFrame:
    """A row per suite and model: mean scores (0 to 100) and ranks with 95 % intervals, counts, and motion.

    Each video is clipped to its bounds, samples are averaged within their case, and then cases are averaged. Failures
    are counted, not averaged. Ranks rest on paired differences. docs/reference/ranking.md explains the columns.

    Args:
        run: What ``wa.load`` returned.
        by: Split the rows by one of ``run.labels``.
        min_motion: Keep only the cases in which every model moves this many pixels a frame.
        shared: Average only the cases that all of a suite's models have.
        quiet: Do not warn of unequal cases or conditions that could overturn a verdict.

    >>> wa.leaderboard(run, shared=True).aepe_cases.tolist()
    [4, 4, 4]
    """
    by = label_of(run, by) if by else None
    chosen = moving(run, min_motion)
    if chosen is None:
        warn(no_case_moves(run, min_motion))
        return tabulate(run, run.videos.head(0), by=by, whole=False)

    board = tabulate(chosen, chosen.videos, by=by, shared=shared)
    if shared:
        _warn_of_empty_suites(board)
    if not quiet:
        findings = audit(chosen, shared=shared)
        for message in findings.message[findings.matters & findings.check.isin(_TERMS)].unique():
            warn(message)
    return board


def verdicts(run: Run, shared: bool = False) -> pd.DataFrame:
    """A row per suite and metric: who leads, if anyone does.

    ``kind`` is "leads", "too_close", "not_comparable", "clipped" or "alone", and ``models`` lists who may be first.
    ``difference``, its 95 % interval ``low`` to ``high``, and ``cases`` are of the first of them against its closest
    rival. ``status`` and ``provisional`` are the marks of the scores. docs/reference/ranking.md explains the kinds.

    Args:
        run: What ``wa.load`` returned.
        shared: Use only the cases that all of a suite's models have.

    >>> wa.verdicts(run.select(models="model_a"))[["metric", "kind", "models"]].values.tolist()
    [['aepe', 'alone', ['model_a']], ['smoothness', 'alone', ['model_a']]]
    """
    rows = [_verdict_row(found) for found in metric_verdicts(run, shared=shared)]
    return pd.DataFrame(rows, columns=list(_VERDICT_TYPES)).astype(_VERDICT_TYPES)


class Comparison(Differences):
    """What ``wa.compare`` returns: the tables of ``Differences``, and the same in words."""

    @cached_property
    def sentences(self) -> list[str]:
        """The verdicts, with what the audit finds to differ between the two models."""
        return list(comparison_sentences(self))

    def __repr__(self) -> str:
        table = self.summary.round(2).to_string(index=False)
        return "\n".join([f"{self.model_a} − {self.model_b}", table, *self.sentences])

    def _repr_html_(self) -> str:
        return comparison_html(self)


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
) -> Comparison:
    """Compare two models case by case, in each suite. Samples are averaged within their case first.

    Args:
        run: What ``wa.load`` returned.
        model_a: The first model; by default the highest on the leaderboard that shares cases with another.
        model_b: The second model; by default the highest that shares cases with the first.
        min_motion: Keep only the cases in which both move this many pixels a frame.
        suite: Keep only this suite.
        by: One of ``run.labels``, to split the difference by in place of style and category.
        pool: Treat all suites as one.
        shared: Keep only the cases that all of the run's models have, and not just these two.

    >>> wa.compare(run, "model_a", "model_b").summary.metric.tolist()
    ['aepe', 'smoothness']
    """
    if suite:
        run = run.select(suite=suite)
    models = two_models(run, model_a, model_b)
    by = label_of(run, by) if by else None
    both = run.select(models=models)
    chosen = moving(both, min_motion)
    if chosen is None:
        raise WaLabError(no_case_moves(both, min_motion))

    found = pair_off(chosen, *models, by=by, pool=pool, among=run if shared else None)
    for metric, cases in found._unlike.items():
        if cases:
            warn(
                f"The {metric} comparison leaves out {counted(cases, 'shared case')}: the protocols differ "
                f"between {models[0]} and {models[1]}. Score both with the same options."
            )
    if isinstance(chosen, EqualizedRun):
        found = with_before(found, chosen, pool=pool)
    return Comparison(**vars(found))


def latex(
    source: Run | Comparison, *, by: str | None = None, min_motion: float | None = None, shared: bool = False
) -> str:
    """A table for a paper, as LaTeX that needs no package and fits the text of a plain article.

    A leader is in bold, and the marks are in a note. Findings of the audit that could overturn a leaderboard's
    verdicts are warned of; a comparison has its sentences in the note.

    Args:
        source: A run, for its leaderboard, or what ``wa.compare`` returned.
        by: As for ``wa.leaderboard``. Verdicts are of whole suites, so nothing is in bold.
        min_motion: As for ``wa.leaderboard``.
        shared: As for ``wa.leaderboard``.

    >>> "begin{tabular}" in wa.latex(run, shared=True)
    True
    """
    if isinstance(source, Comparison):
        if by or shared or min_motion is not None:
            raise WaLabError("by, min_motion and shared do not apply to a comparison. Give them to wa.compare.")
        return comparison_latex(source)
    if not isinstance(source, Run):
        raise WaLabError(f"wa.latex takes a run or a comparison, not a {type(source).__name__}.")
    board = board_for_export(source, by=by, min_motion=min_motion, shared=shared)
    chosen = moving(source, min_motion)
    return leaderboard_latex(board, [] if by or chosen is None else metric_verdicts(chosen, shared=shared))


def board_for_export(run: Run, *, by: str | None, min_motion: float | None, shared: bool) -> pd.DataFrame:
    """A leaderboard that goes without its headline, so that every finding that matters is warned of."""
    board = leaderboard(run, by=by, min_motion=min_motion, shared=shared, quiet=True)
    chosen = moving(run, min_motion)
    if chosen is not None:
        findings = audit(chosen, shared=shared)
        for message in findings.message[findings.matters].unique():
            warn(message)
    return board


def _warn_of_empty_suites(board: pd.DataFrame) -> None:
    for metric in METRICS:
        measured = board[board[f"{metric}_status"].isin(MEASURED)]
        scored = measured.groupby("suite")[f"{metric}_scored"].sum()
        if empty := int((scored == 0).sum()):
            warn(f"{TITLES[metric]} has no means in {counted(empty, 'suite')}: no case is shared by all models.")


def _verdict_row(found: MetricVerdict) -> dict[str, object]:
    duel = found.verdict.duel
    return {
        "suite": found.suite,
        "metric": found.metric,
        "kind": found.verdict.kind,
        "models": list(found.verdict.models),
        "difference": duel.difference if duel else math.nan,
        "low": duel.low if duel else math.nan,
        "high": duel.high if duel else math.nan,
        "cases": duel.cases if duel else 0,
        "status": " and ".join(found.statuses) or None,
        "provisional": found.provisional,
    }
