"""The audit's public functions, which give its findings in words."""

from __future__ import annotations

from collections.abc import Iterable

import pandas as pd

from wa_lab.ranking.audit import checks, single, text
from wa_lab.runs.run import Run

_COLUMNS = {
    "suite": "str",
    "model": "str",
    "check": "str",
    "message": "str",
    "made": "bool",
    "brief": "str",
    "kind": "str",
    "matters": "bool",
}


def audit(run: Run, shared: bool = False) -> pd.DataFrame:
    """A row per finding about ``run``, with ``suite``, ``model``, ``check`` and a ``message`` of figures and remedy.

    ``matters`` says whether the finding could overturn a verdict. ``brief`` is the finding as a phrase to follow the
    model's name, and ``kind`` tells apart the findings of one check. A check that lacked its data has a row in which
    ``made`` is False and ``model`` is empty. docs/reference/audit.md explains the checks.

    Args:
        run: The run to audit.
        shared: Judge ``matters`` by the verdicts on the cases that all of a suite's models have.

    >>> findings = wa.audit(run)
    >>> list(findings.columns)
    ['suite', 'model', 'check', 'message', 'made', 'brief', 'kind', 'matters']
    """
    rows = [
        {
            "suite": finding.suite,
            "model": finding.model,
            "check": finding.check,
            "message": text.message(finding),
            "made": finding.made,
            "brief": text.brief(finding),
            "kind": finding.kind,
            "matters": finding.matters,
        }
        for finding in checks.findings(run, shared=shared)
    ]
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def contrasts(run: Run, model_a: str, model_b: str, cases: Iterable[str] | None = None) -> list[str]:
    """Phrases for what ``model_a`` has clearly less of than ``model_b``, and for the conditions that differ.

    They follow the name of ``model_a``, as in "moves half as much". ``cases`` narrows the comparison, even to one case.

    >>> from wa_lab.analysis.audit import contrasts
    >>> contrasts(run, "model_a", "model_a")
    []
    """
    return [text.brief(difference) for difference in checks.differences(run, model_a, model_b, cases)]


def flags(video: pd.Series) -> list[str]:
    """The checks of single videos that ``video``, a row of ``run.videos``, trips.

    >>> from wa_lab.analysis.audit import flags
    >>> flags(run.videos.assign(contrast=0.0).iloc[0])
    ['blank']
    """
    return single.flags(video)
