"""The scores as the benchmark published them: from wrapped MSE, under its own bounds."""

from __future__ import annotations

import pandas as pd

from wa_lab.bounds import Bounds
from wa_lab.calibration.corpus import Corpus
from wa_lab.metrics import METRICS, RAW
from wa_lab.protocol import MEASURED
from wa_lab.runs.cases import CaseTable, Standings, labelled
from wa_lab.table import metric_scores


def published_scores(videos: pd.DataFrame, metric: str) -> pd.Series:
    """The published score of each of the labelled ``videos``; NaN where it is not known.

    A model that has a legacy report gets that report's scores and no others. Any other model's are worked out from
    its wrapped MSE, if all its videos have one.
    """
    legacy = {name: RAW[name].legacy for name in METRICS[metric].components}
    wrapped = {name: videos[column] for name, column in legacy.items() if column}
    worked_out = metric_scores(videos.assign(**wrapped), metric, Bounds.read())
    if not wrapped:
        return worked_out

    is_legacy = videos[f"{metric}_status"] == "legacy"
    reported = worked_out.where(is_legacy, videos.legacy_score)
    unknown = worked_out.isna() & videos[f"{metric}_score"].notna()
    flags = pd.DataFrame({"has_report": reported.notna(), "incomplete": unknown})
    model = flags.groupby([videos.suite, videos.model]).transform("any")
    return reported.where(model.has_report, worked_out.mask(model.incomplete))


def published_standings(corpus: Corpus) -> Standings:
    """The published table of all the videos that a corpus stands for, whether they were rescored or not."""
    metric = corpus.metric
    videos = corpus.run.videos
    videos = labelled(videos[videos[f"{metric}_status"].isin(MEASURED)])
    scores = published_scores(videos, metric)
    as_published = videos.assign(**{f"{metric}_score": scores, f"{metric}_protocol": "published"})
    return CaseTable.of(as_published, metric).standings(scores)
