"""Which videos compete, and the benchmark's rule for which two of a case make its shortlist. Scores run from 0 to 1."""

import pandas as pd

from wa_lab.errors import warn
from wa_lab.metrics import METRICS
from wa_lab.names import KEY, counted
from wa_lab.pairs.manifest import video_id
from wa_lab.runs.cases import pooled
from wa_lab.table import CASE_FACTS, NO_SUITE, scored_value

#: A section is a suite, or the videos that have none.
CASE = ["section", "case"]
QUANTILES = {f"q{percent}": percent / 100 for percent in (10, 20, 35, 65, 80, 90)}
#: Each gate that a pair of scores can fail, and its wording over a ``pair``, which is a row of ``rated``.
GATES = {
    "high_too_low": "the higher score {pair.high:.3f} is under the 65th percentile, {pair.q65:.3f}",
    "low_too_high": "the lower score {pair.low:.3f} is over the 35th percentile, {pair.q35:.3f}",
    "narrow_gap": "the gap {pair.gap:.3f} is under 0.45 of the spread, {pair.spread:.3f}",
    "equal_scores": "the scores are equal",
}
_FACTS = [*KEY, *CASE_FACTS, "sample_id", "provisional", "magnitude", "frame_count"]
_MIN_GAP = 0.45
_PENALTY = 0.35


def contenders(videos: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The rows of ``run.videos`` whose values count, with the columns named as a manifest's sides have them.

    ``normalized`` is the mean score of a model's samples of a case, and the samples nearest to it come first.
    """
    renamed = {
        f"{metric}_score": "sample_score",
        f"{metric}_status": "status",
        f"{metric}_protocol": "protocol",
        f"{metric}_source": "report_dir",
        "path": "prediction_path",
        "sha256": "prediction_sha256",
    }
    table = videos[[*_FACTS, *renamed]].rename(columns=renamed)
    table["section"] = table.suite.fillna(NO_SUITE)
    table = table[pooled(videos.assign(suite=table.section), metric)]
    samples = table.groupby([*CASE, "model"]).sample_score
    table = table.assign(normalized=samples.transform("mean"), samples=samples.transform("size"))
    model_means = samples.mean().groupby(["section", "model"]).mean().rename("model_aggregate_score")
    table = table.join(model_means, on=["section", "model"])
    table["provisional"] &= METRICS[metric].has_legacy
    for name in METRICS[metric].components:
        table[name] = scored_value(videos, name).loc[table.index]
    table["id"] = list(map(video_id, table.prediction_sha256.fillna(""), table.model, table["sample"]))
    table["row"] = table.index
    distance = (table.sample_score - table.normalized).abs().round(12)
    return table.iloc[distance.argsort(kind="stable")]


def comparable(table: pd.DataFrame, videos: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Of the ``contenders`` of some ``videos``, one sample for each model and case, all of one protocol.

    That is the most trusted, and then the commonest, of the protocols under which two models share a case.
    """
    shown = table[table.row.isin(videos.index)].drop_duplicates([*CASE, "model"]).sort_index()
    shared = shown[shown.duplicated([*CASE, "protocol"], keep=False)]
    best = shared.protocol[pooled(videos.loc[shared.index], metric, [])]
    shown = shown[shown.protocol.isin(best.unique())]
    left_out = videos[f"{metric}_score"].count() - shown.samples.sum()
    if left_out and len(shown):
        warn(f"Left out {counted(left_out, 'video')} whose {metric} has another protocol. Score them alike.")
    return shown


def widest(highs: pd.DataFrame, lows: pd.DataFrame) -> pd.DataFrame:
    """Each case's highest video among ``highs``, joined with its lowest among ``lows``, whose columns end in _low."""
    high = highs.loc[highs.groupby(CASE).normalized.idxmax()]
    low = lows.loc[lows.groupby(CASE).normalized.idxmin()]
    pairs = high.merge(low, on=CASE, suffixes=("", "_low"))
    return pairs.rename(columns={"normalized": "high", "normalized_low": "low"})


def rated(pairs: pd.DataFrame, *, gated: bool) -> pd.DataFrame:
    """Rows with ``high``, ``low`` and the ``QUANTILES``, the best first, with the ``GATES`` that each one fails.

    The rank score is for a wide gap between typical scores. Unless ``gated``, any gap ``passes``, and is the ``merit``.
    """
    gap = pairs.high - pairs.low
    spread = (pairs.q90 - pairs.q10).clip(lower=1e-6)
    atypical = (pairs.high - pairs.q80).abs() + (pairs.low - pairs.q20).abs()
    stuck = (pairs.high >= 0.9999).astype(int) + (pairs.low <= 0.0001)
    rank_score = (gap - _PENALTY * atypical) / spread - _PENALTY * stuck
    pairs = pairs.assign(
        gap=gap,
        spread=spread,
        rank_score=rank_score,
        merit=rank_score if gated else gap,
        high_too_low=gated & (pairs.high < pairs.q65),
        low_too_high=gated & (pairs.low > pairs.q35),
        narrow_gap=gated & (gap < _MIN_GAP * spread),
        equal_scores=gap <= 0,
    )
    pairs["passes"] = ~pairs[list(GATES)].any(axis=1)
    return pairs.sort_values(["merit", "gap", "case"], ascending=[False, False, True])
