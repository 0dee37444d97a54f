"""Whether the means rest on the same videos, measured in one way, and within the bounds."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from functools import reduce

import numpy as np
import pandas as pd

from wa_lab.metrics import METRICS
from wa_lab.protocol import MEASURED
from wa_lab.ranking.audit.finding import (
    Affected,
    AtZero,
    Doubt,
    Excluded,
    Failed,
    Finding,
    NotMade,
    OtherProtocol,
    Remedy,
)
from wa_lab.ranking.audit.suite import AuditedSuite, by_model, first_cases, first_keys
from wa_lab.ranking.verdict import MOSTLY
from wa_lab.runs.cases import pooled
from wa_lab.runs.intervals import MIN_CASES

_SHARED_CASES = Remedy("rank", {"shared": True})


def findings(suite: AuditedSuite) -> Iterator[Finding]:
    """The findings of the checks ``failed``, ``missing``, ``protocol`` and ``clipped``."""
    gaps = {metric: _Gaps(suite, metric) for metric in METRICS}
    yield from _failed(suite, gaps)
    yield from _missing("missing", gaps, {metric: gaps[metric].missing_cases for metric in METRICS})
    yield from _missing("fewer_samples", gaps, {metric: gaps[metric].missing_samples for metric in METRICS})
    for metric in METRICS:
        yield from _excluded(suite, metric, gaps[metric])
        yield from _other_protocols(suite, metric)
        yield from _clipped(suite, metric)

    only_published = sorted(set(suite.published.model) - set(suite.videos.model.unique()))
    if only_published:
        for check in ("failed", "missing", "duplicate", "clipped"):
            yield NotMade(kind=check, reason="only_published", models=tuple(only_published))


class _Gaps:
    """Grids of the videos that one metric's means lack, by cause."""

    def __init__(self, suite: AuditedSuite, metric: str) -> None:
        table = suite.tables[metric]
        status = suite.videos[f"{metric}_status"]
        self.is_failed = status == "failed"
        self.is_excluded = status.isin(MEASURED) & ~table.counts

        self.scored = suite.count(table.counts)
        self.failed = suite.count(self.is_failed)
        self.excluded = suite.count(self.is_excluded)
        lacking = self.scored == 0
        if lacking.any(axis=None):  # only then is it worth the time to ask which of them are due
            lacking = suite.marks(table.lacking)
        self.due = lacking | (self.scored > 0)

        tried = self.scored + self.failed + self.excluded
        self.missing_cases = (lacking & (tried == 0)).astype(int)
        listed = suite.count(pd.Series(True, suite.videos.index))
        most_samples = listed.where(self.due, 0).to_numpy().max(axis=1, keepdims=True, initial=0)
        #: A case is due with as many samples as any model has of it.
        self.missing_samples = (most_samples - tried).where(self.due & (tried > 0), 0)

        has_scores = self.scored.any()
        self._is_shared = (self.scored.loc[:, has_scores] > 0).all(axis=1).to_numpy()
        self._compared = set(has_scores.index[has_scores])

    def doubt(self, absent: pd.DataFrame) -> Doubt:
        """The doubt that a grid of ``absent`` videos casts: each might have had any score."""
        videos = absent.to_numpy() + self.scored.to_numpy()
        return Doubt("absent", absent / np.maximum(videos, 1))

    def sharing_helps(self, model: str, absent: pd.DataFrame) -> bool:
        """Whether a ranking on the shared cases is possible, and is free of the model's ``absent`` videos."""
        touched = absent[model].to_numpy() > 0
        if not touched.any():
            return True
        is_possible = model in self._compared and len(self._compared) > 1 and self._is_shared.sum() >= MIN_CASES
        return is_possible and not self._is_shared[touched].any()


def _failed(suite: AuditedSuite, gaps: dict[str, _Gaps]) -> Iterator[Finding]:
    videos = suite.videos
    failures = pd.DataFrame({metric: gaps[metric].is_failed for metric in METRICS})
    doubts = {metric: own.doubt(own.failed) for metric, own in gaps.items()}
    totals = videos.model.value_counts()
    errors = [f"{metric}_error" for metric in METRICS]
    for model, rows in by_model(videos, failures.any(axis=1), *errors):
        metrics = tuple(metric for metric in METRICS if gaps[metric].failed[model].any())
        sharing_helps = all(own.sharing_helps(model, own.failed) for own in gaps.values())
        yield Failed(
            kind="failed",
            model=model,
            count=len(rows),
            total=int(totals[model]),
            examples=first_keys(rows),
            metrics=metrics,
            cause=_first_text(pd.concat([rows[f"{metric}_error"] for metric in metrics])),
            remedy=_SHARED_CASES if sharing_helps else None,
            doubts=doubts,
        )


def _missing(kind: str, gaps: dict[str, _Gaps], absent: dict[str, pd.DataFrame]) -> Iterator[Finding]:
    """A finding for each model that has ``absent`` videos, of which there is a grid for each metric."""
    touched = _in_any(grid > 0 for grid in absent.values())
    due = _in_any(own.due for own in gaps.values())
    doubts = {metric: gaps[metric].doubt(absent[metric]) for metric in METRICS}
    for model in touched.columns[touched.any()]:
        cases = touched.index[touched[model]]
        sharing_helps = all(gaps[metric].sharing_helps(model, absent[metric]) for metric in METRICS)
        yield Affected(
            kind=kind,
            model=model,
            count=len(cases),
            total=int(due[model].sum()),
            examples=first_cases(model, cases),
            remedy=_SHARED_CASES if sharing_helps else None,
            doubts=doubts,
        )


def _excluded(suite: AuditedSuite, metric: str, gaps: _Gaps) -> Iterator[Finding]:
    protocol = f"{metric}_protocol"
    error = f"{metric}_error"
    doubts = {metric: gaps.doubt(gaps.excluded)}
    for model, rows in by_model(suite.videos, gaps.is_excluded, protocol, error):
        yield Excluded(
            kind="left_out",
            model=model,
            count=len(rows),
            total=len(rows) + int(gaps.scored[model].sum()),
            examples=first_keys(rows),
            metric=metric,
            protocols=tuple(rows[protocol].dropna().unique()),
            cause=_first_text(rows[error]),
            doubts=doubts,
        )


def _other_protocols(suite: AuditedSuite, metric: str) -> Iterator[Finding]:
    """The usual protocol is the most trusted among the models' means, and then the commonest."""
    columns = ["model", f"{metric}_status", f"{metric}_protocol", f"{metric}_score"]
    one_for_each_mean = suite.videos.loc[suite.tables[metric].counts, columns].drop_duplicates("model")
    if one_for_each_mean.empty:
        return
    protocols = one_for_each_mean.set_index("model")[f"{metric}_protocol"]
    usual = protocols[pooled(one_for_each_mean, metric, []).to_numpy()]

    published = suite.published.model[suite.published.measure == metric]
    others = [model for model in dict.fromkeys([*published, *protocols.index]) if model not in usual]
    doubts = {metric: Doubt("absent", suite.whole(pd.Series(True, others, dtype=bool)))}
    for model in others:
        yield OtherProtocol(
            kind="other_protocol",
            model=model,
            metric=metric,
            protocol=protocols.get(model),
            usual=usual.iloc[0],
            usual_models=tuple(usual.index),
            doubts=doubts,
        )


def _clipped(suite: AuditedSuite, metric: str) -> Iterator[Finding]:
    at_zero = suite.tables[metric].points == 0
    shares = at_zero.groupby("model").mean()
    for model in shares.index[shares > MOSTLY]:
        own = at_zero.xs(model, level="model")
        cases = own.index.get_level_values("case")[own.to_numpy()]
        examples = first_cases(model, cases)
        yield AtZero(kind="clipped", model=model, count=len(cases), total=len(own), examples=examples, metric=metric)


def _in_any(grids: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The grid that is True wherever one of ``grids`` is."""
    return reduce(operator.or_, grids)


def _first_text(texts: pd.Series) -> str | None:
    return next(iter(texts.dropna()), None)
