"""Whether the means rest on the same cases, each counted once and measured in one way."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from wa_lab.metrics import METRICS
from wa_lab.names import KEY, counted, listing
from wa_lab.protocol import MEASURED
from wa_lab.ranking.audit.finding import Finding, examples, measured, out_of, unknown
from wa_lab.runs.cases import pooled
from wa_lab.table import key_of, video_names

_SHARED = "Rank on the cases that all models have, with --shared or shared=True."


def findings(videos: pd.DataFrame, expected: pd.Series, published: pd.DataFrame) -> Iterator[Finding]:
    """For one suite's videos, the cases that its manifest expects, and its published means."""
    yield from _failed(videos)
    yield from _missing(videos, expected)
    yield from _duplicates(videos)
    for metric in METRICS:
        own = videos[["suite", "model", *(f"{metric}_{part}" for part in ("status", "protocol", "score", "error"))]]
        counts = pooled(own, metric, ["model"])
        yield from _left_out(own[own[f"{metric}_status"].isin(MEASURED) & ~counts], metric)
        yield from _unlike(own[counts].drop_duplicates("model"), metric, published.model[published.measure == metric])
    if means_only := sorted(set(published.model) - set(videos.model.unique())):
        for check in ("failed", "missing", "duplicate"):
            yield Finding.not_made(check, f"there are only published means for {listing(means_only)}")


def twins(videos: pd.DataFrame) -> pd.Series:
    """For each video whose file also stands under another key, that key."""
    files = videos.sha256.fillna(videos.path).dropna()
    copies = videos.loc[files.index[files.duplicated(keep=False)], KEY]
    names = pd.Series([str(key_of(row)) for row in copies.itertuples()], copies.index, dtype="str")
    groups = names.groupby(files[copies.index])
    return groups.shift().fillna(groups.transform("last"))


def _failed(videos: pd.DataFrame) -> Iterator[Finding]:
    failures = pd.DataFrame({name: videos[f"{name}_status"] == "failed" for name in METRICS})
    totals = videos.model.value_counts()
    for model, rows in videos[failures.any(axis=1)].groupby("model"):
        metrics = failures.columns[failures.loc[rows.index].any()]
        causes = pd.concat([rows[f"{name}_error"] for name in metrics]).dropna()
        cause = f" The first cause: {causes.iloc[0].rstrip('.')}." if causes.size else ""
        yield Finding.of(
            model,
            "failed",
            f"failed on {out_of(len(rows), totals[model], 'video')}",
            f" for {listing(METRICS[name].title for name in metrics)} ({examples(rows)})",
            f"Its mean leaves them out, and they may be the hard cases. {_SHARED}{cause}",
        )


def _missing(videos: pd.DataFrame, expected: pd.Series) -> Iterator[Finding]:
    """A case is due, for each metric that a model has tried, once another model has it or the manifest lists it."""
    gaps = []
    for metric in METRICS:
        status = videos[f"{metric}_status"]
        if (taking_part := videos.model.isin(videos.model[status != "not_run"].unique())).any():
            results = ~status[taking_part].isin(["missing", "not_run"])
            done = (
                results.groupby([videos.case[taking_part], videos.model[taking_part]]).all().unstack(fill_value=False)
            )
            gaps.append(~done.reindex(done.index.union(expected.unique()), fill_value=False))
    if not gaps:
        return
    for model, lacks in pd.concat(gaps).eq(True).groupby(level=0).any().items():
        if lacks.any():
            brief = f"lacks results for {out_of(lacks.sum(), len(lacks), 'case')}"
            advice = f"Means over different cases do not compare. {_SHARED}"
            yield Finding.of(model, "missing", brief, f" ({listing(lacks.index[lacks], 2)})", advice)


def _duplicates(videos: pd.DataFrame) -> Iterator[Finding]:
    yield from unknown("duplicate", videos, videos.sha256.notna() | videos.path.notna() | ~measured(videos), "a path")
    for model, rows in videos.loc[videos.twin.notna(), [*KEY, "twin"]].groupby("model"):
        yield Finding.of(
            model,
            "duplicate",
            f"has {counted(len(rows), 'video')} whose file also counts under another name",
            f" ({video_names(rows[:1])} is the same file as {rows.twin.iloc[0]})",
            "Copies are not independent results. Delete them, and score again with --prune.",
        )


def _left_out(videos: pd.DataFrame, metric: str) -> Iterator[Finding]:
    for model, rows in videos.groupby("model"):
        ways = listing(rows[f"{metric}_protocol"].dropna().unique())
        reason = next(iter(rows[f"{metric}_error"].dropna()), f"a mean never mixes protocols, and these are {ways}")
        brief = f"has {counted(len(rows), f'{METRICS[metric].title} value')} left out of its mean"
        advice = "Score all its videos with the same options, under bounds that suit them."
        yield Finding.of(model, "protocol", brief, f" ({reason})", advice)


def _unlike(firsts: pd.DataFrame, metric: str, published: pd.Series) -> Iterator[Finding]:
    """``firsts`` has a row for each model's mean. The usual protocol is the most trusted, and then the commonest."""
    if firsts.empty:
        return
    ways = (firsts[f"{metric}_status"] + " values of " + firsts[f"{metric}_protocol"]).set_axis(firsts.model)
    usual = ways[firsts.model[pooled(firsts, metric, [])]]
    others = {**dict.fromkeys(set(published) - set(ways.index), "a published mean"), **ways.drop(usual.index)}
    for model, way in others.items():
        yield Finding.of(
            model,
            "protocol",
            f"has its {METRICS[metric].title} measured in another way",
            f": {way}, against {usual.iloc[0]} for {listing(usual.index, 3)}",
            "These do not compare. Score every model's videos with the same options.",
        )
