"""Running the audit's checks, on a whole run or on two of its models."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from wa_lab.names import natural, pick
from wa_lab.ranking.audit import conditions, copies, coverage, matters, peers, single
from wa_lab.ranking.audit.finding import CHECKS, VIDEO_CHECKS, Finding, NotMade
from wa_lab.ranking.audit.suite import AuditedSuite, has_values
from wa_lab.runs.cases import labelled
from wa_lab.runs.run import Run


def findings(run: Run, *, shared: bool = False) -> list[Finding]:
    """Every finding about ``run``, by suite, model and check. Those of checks that were not made end their suite.

    ``shared`` says that the verdicts are on the cases that all models have. That decides which findings matter.
    """
    videos = labelled(run.videos)
    expected = videos.head(0) if run.expected is None else labelled(run.expected)
    twins = copies.twins_of(videos)

    found = []
    for name in sorted({*videos.suite.unique(), *run.published.suite}, key=natural):
        suite = AuditedSuite(run, name, videos[videos.suite == name], expected[expected.suite == name])
        own = matters.weighed(_in_suite(suite, twins), suite, shared=shared)
        found += [replace(finding, suite=name) for finding in sorted(own, key=_place)]
    return found


def differences(run: Run, model_a: str, model_b: str, cases: Iterable[str] | None = None) -> list[Finding]:
    """What ``model_a`` has clearly less of than ``model_b``, and then the conditions in which they differ.

    ``cases`` narrows the comparison, even to one case.
    """
    model_a = pick(model_a, run.models, "model")
    model_b = pick(model_b, run.models, "model")
    chosen = run.videos.model.isin([model_a, model_b])
    if cases is not None:
        chosen &= run.videos.case.isin([cases] if isinstance(cases, str) else list(cases))
    videos = run.videos[chosen]
    videos = videos[has_values(videos)]
    return [*peers.differences(videos, model_a), *conditions.differences(videos, model_a)]


def _in_suite(suite: AuditedSuite, twins: pd.DataFrame) -> list[Finding]:
    found = [*coverage.findings(suite), *copies.findings(suite, twins)]
    if suite.measured.empty:
        return [*found, *(NotMade(kind=check, reason="nothing_measured") for check in VIDEO_CHECKS)]
    return [*found, *single.findings(suite), *peers.findings(suite), *conditions.findings(suite)]


def _place(finding: Finding) -> tuple[object, ...]:
    return not finding.made, natural(finding.model), CHECKS.index(finding.check)
