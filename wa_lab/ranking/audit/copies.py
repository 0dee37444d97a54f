"""Files that count more than once, under several models, cases or samples."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from wa_lab.names import KEY, Key
from wa_lab.ranking.audit.finding import Copied, Doubt, Finding
from wa_lab.ranking.audit.suite import AuditedSuite, by_model, first_keys, passed_over


def twins_of(videos: pd.DataFrame) -> pd.DataFrame:
    """For each of ``videos`` whose file also stands under another key, that key. Files are told by hash, or by path."""
    files = videos.sha256.fillna(videos.path).dropna()
    copied = files[files.duplicated(keep=False)]
    copies = videos.loc[copied.index, KEY].groupby(copied)
    return copies.shift().fillna(copies.transform("last"))


def findings(suite: AuditedSuite, twins: pd.DataFrame) -> Iterator[Finding]:
    """The findings of the check ``duplicate``. ``twins`` are those of the whole run, as a copy may be in any suite."""
    measured = suite.measured
    yield from passed_over("duplicate", measured, measured.sha256.notna() | measured.path.notna())

    videos = suite.videos
    is_copy = pd.Series(videos.index.isin(twins.index), videos.index)
    if not is_copy.any():
        return
    shares = suite.share(is_copy).clip(upper=1)
    totals = videos.model.value_counts()
    for model, rows in by_model(videos, is_copy):
        yield Copied(
            kind="duplicate",
            model=model,
            count=len(rows),
            total=int(totals[model]),
            examples=first_keys(rows),
            twin=Key(*twins.loc[rows.index[0]]),
            # A rival's copies do not make up for these: two models that share their files are tied by mistake.
            doubts=Doubt("unknown", shares[[model]]).on_every_metric(),
        )
