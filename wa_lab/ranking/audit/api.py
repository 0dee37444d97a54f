"""Every reason to distrust a ranking. The audit reads ``run.videos``, and never changes a score."""

from __future__ import annotations

from collections.abc import Iterable

import pandas as pd

from wa_lab.names import natural, pick
from wa_lab.ranking.audit import conditions, coverage, peers, single
from wa_lab.ranking.audit.finding import Finding, measured
from wa_lab.runs.run import Run
from wa_lab.table import NO_SUITE

#: In the order in which a model's findings are listed: what best explains an unearned score comes first.
CHECKS = (
    *("protocol", "failed", "missing", "duplicate"),
    *("blank", "motion", "still", "repeating", "border", "cut", "sharpness", "contrast"),
    *("size", "fps", "length", "encoding"),
)


def audit(run: Run) -> pd.DataFrame:
    """A row per finding about ``run``, with ``suite``, ``model``, ``check`` and a ``message`` of figures and remedy.

    ``brief`` is the finding as a phrase to follow the model's name. A check that lacked its data has a row in which
    ``made`` is False and ``model`` is empty. docs/audit.md explains the checks.

    >>> findings = wa.audit(run)
    >>> list(findings.columns)
    ['suite', 'model', 'check', 'message', 'made', 'brief']
    """
    videos = run.videos.assign(suite=run.videos.suite.fillna(NO_SUITE), twin=coverage.twins(run.videos))
    expected = (videos[:0] if run.expected is None else run.expected).fillna({"suite": NO_SUITE})
    rows = []
    for suite in sorted({*videos.suite.unique(), *run.published.suite}, key=natural):
        own, due, published = (table[table.suite == suite] for table in (videos, expected, run.published))
        seen = own[measured(own)]
        found = list(coverage.findings(own, due.case, published))
        if seen.empty:
            found += [Finding.not_made(check, "no video has values of its own") for check in CHECKS[4:]]
        else:
            found += [finding for checks in (single, peers, conditions) for finding in checks.findings(seen)]
        found.sort(key=lambda finding: (not finding.made, natural(finding.model), CHECKS.index(finding.check)))
        rows += [(suite, *finding) for finding in found]
    types = dict.fromkeys(["suite", *Finding._fields], "str") | {"made": "bool"}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def contrasts(run: Run, model_a: str, model_b: str, cases: Iterable[str] | None = None) -> list[str]:
    """Phrases for what ``model_a`` has clearly less of than ``model_b``, and for the conditions that differ.

    They follow the name of ``model_a``, as in "moves half as much". ``cases`` narrows the comparison, even to one case.

    >>> from wa_lab.analysis.audit import contrasts
    >>> contrasts(run, "model_a", "model_a")
    []
    """
    videos = run.videos
    chosen = videos.model.isin([pick(model, run.models, "model") for model in (model_a, model_b)])
    if cases is not None:
        chosen &= videos.case.isin([cases] if isinstance(cases, str) else list(cases))
    videos = videos[chosen].loc[measured]
    return peers.phrases(videos, model_a) + conditions.phrases(videos, model_a)


def flags(video: pd.Series) -> list[str]:
    """The checks of single videos that ``video``, a row of ``run.videos``, trips.

    >>> from wa_lab.analysis.audit import flags
    >>> flags(run.videos.assign(contrast=0.0).iloc[0])
    ['blank']
    """
    tripped = single.tripped(pd.DataFrame([video])).iloc[0]
    return list(tripped.index[tripped])
