"""The videos that a bound is fitted to, what speaks against them, and how their models stand under any bounds."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from wa_lab.analysis.standings import standings
from wa_lab.bounds import Bounds
from wa_lab.calibration.sample import even_order, lopsidedness, to_score
from wa_lab.errors import WaLabError
from wa_lab.metrics import METRIC_OF, METRICS, RAW
from wa_lab.names import counted, listing, pick
from wa_lab.protocol import MEASURED
from wa_lab.runs.cases import labelled, pooled
from wa_lab.runs.csv import write_csv
from wa_lab.runs.run import Run
from wa_lab.table import metric_scores, video_names

#: The component that stands for all those of smoothness.
ALL = "all"
#: Each legacy model needs this many rescored videos before the corrected models are cut down to its share.
_FEWEST_BESIDE_WHOLE = 20
#: Under this many cases, the default bound rests on fewer than ten.
_ENOUGH_CASES = 200
#: The share of the videos above which one model dominates the corpus.
_DOMINANT_SHARE = 0.6

#: The ranks and the pairs of ``analysis.standings``.
Standings = tuple[pd.DataFrame, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Corpus:
    """Videos of one protocol: all that ``run`` has measured, or an even sample. Every rule's result shares it."""

    run: Run
    metric: str
    #: The components to fit.
    components: list[str]
    #: The labelled rows of ``run.videos`` that have a value of the metric, and those of them that are fitted to.
    measured: pd.DataFrame
    videos: pd.DataFrame
    status: str
    protocol: str

    @property
    def is_sample(self) -> bool:
        return len(self.videos) < len(self.measured)

    @cached_property
    def case_numbers(self) -> np.ndarray:
        """The number of each video's case."""
        return pd.factorize(self.videos.case, sort=True)[0]

    @property
    def cases(self) -> int:
        return int(self.case_numbers.max()) + 1

    def under(self, bounds: Bounds) -> Standings:
        """How the leaderboard would rank these videos under ``bounds``."""
        return standings(points(self.videos, metric_scores(self.videos, self.metric, bounds)))

    @cached_property
    def old(self) -> Standings:
        return self.under(self.run.bounds)

    @cached_property
    def published(self) -> pd.DataFrame:
        """Each model's ``mean`` and ``rank`` as the benchmark published them, and its mean on the ``fitted`` videos.

        A model that has a legacy report gets that report's scores and no others. Any other model's are worked out
        from its wrapped MSE, if all its videos have one.
        """
        videos = self.measured
        wrapped = {name: videos[value.legacy] for name, value in METRICS[self.metric].raw.items() if value.legacy}
        scores = metric_scores(videos.assign(**wrapped), self.metric, Bounds.read())
        if wrapped:
            reported = scores.where(videos[f"{self.metric}_status"] == "legacy", videos.legacy_score)
            lacking = pd.DataFrame({"reported": reported.isna(), "worked_out": scores.isna()})
            share = lacking.groupby([videos.suite, videos.model]).transform("mean")
            scores = reported.where(share.reported < 1, scores.where(share.worked_out == 0))
        ranks, _ = standings(points(videos, scores))
        return ranks.assign(fitted=points(self.videos, scores).groupby(["suite", "model"]).mean())

    @cached_property
    def caveats(self) -> list[str]:
        """What should be known of these videos before a bound on them is trusted."""
        videos = self.videos
        found = []
        if self.is_sample:
            found.append(
                f"The bound is an estimate from {len(videos):,} of {len(self.measured):,} videos, and shares and ranks "
                "are of that sample. Rescoring the rest gives the corpus's own bound."
            )
        if self.cases < _ENOUGH_CASES:
            found.append(
                f"The corpus has only {counted(self.cases, 'case')}, so the bound rests on a few of them. "
                f"Use {_ENOUGH_CASES} or more for a bound that you publish."
            )
        shares = videos.model.value_counts(normalize=True)
        if shares.max() > _DOMINANT_SHARE:
            found.append(f"One model dominates the corpus: {shares.idxmax()} made {shares.max():.0%} of the videos.")
        rows = self.run.videos
        lost = rows[f"{self.metric}_status"].isin(["failed", "missing"])
        lost |= rows.rescoring_failed & METRICS[self.metric].has_legacy
        if left_out := listing(f"{count:,} of {model}" for model, count in rows.model[lost].value_counts().items()):
            found.append(
                f"The bound leaves out failed or missing videos ({left_out}). They may be the hard cases, and without "
                "those it comes out too strict."
            )
        return found


def points(videos: pd.DataFrame, scores: pd.Series) -> pd.Series:
    """The mean of each case's ``scores``, from 0 to 100, by suite, model and case."""
    return 100 * videos.assign(score=scores).groupby(["suite", "model", "case"], sort=False).score.mean()


def choose_corpus(run: Run, component: str, to_rescore: Path | None = None) -> Corpus:
    """The videos to fit a bound to. If some must be rescored first, they are refused, and listed in ``to_rescore``."""
    component = pick(component, [*METRIC_OF, ALL], "component")
    first, *others = METRICS["smoothness"].components if component == ALL else [component]
    metric = METRIC_OF[first]
    status = f"{metric}_status"
    measured = labelled(run.videos[run.videos[status].isin(MEASURED)])
    if measured.empty:
        raise WaLabError(f"No video has a value of {metric} to calibrate on. Load a run or reports that measured it.")

    legacy = measured[status] == "legacy"
    usable = pooled(measured.assign(**{f"{metric}_score": 0}), metric, within=[])  # a value needs no score here
    if RAW[first].legacy:
        usable &= ~legacy
    stale = measured[~usable]
    fault = ""
    if not (usable | legacy).all():
        fault = f"have another protocol than {measured[f'{metric}_protocol'][usable].iloc[0]}"
    elif len(stale):
        usable, reason = _even_sample(measured, usable)
        if reason:
            fault = (
                f"have wrapped MSE, which cannot be converted. The corrected part cannot stand for them, since "
                f"{reason}. An even sample is enough for an estimate, and wa-lab plan chooses one"
            )
    if fault:
        refusal = f"Rescore {counted(len(stale), 'video')} before calibrating ({video_names(stale, 3)}). They {fault}."
        if to_rescore:
            try:
                write_csv(to_score(stale), to_rescore, "a list of videos to rescore", run.sources)
                refusal += f" {to_rescore} lists them all: pass it to wa-lab score."
            except WaLabError as error:
                refusal += f" They could not be listed: {error}"
        raise WaLabError(refusal)

    videos = measured[usable]
    components = [first, *(name for name in others if videos[name].notna().any())]  # some backends have no LPIPS
    return Corpus(run, metric, components, measured, videos, *videos[[status, f"{metric}_protocol"]].iloc[0])


def _even_sample(videos: pd.DataFrame, rescored: pd.Series) -> tuple[pd.Series, str]:
    """The ``rescored`` rows that stand for all ``videos``, and any reason why they cannot.

    Models that are corrected in full give the same share of their videos as the others, where they would weigh more.
    """
    reason = lopsidedness(videos, rescored)
    whole = rescored.groupby(videos.model).transform("all")
    of_others = rescored[~whole]
    if reason and whole.any() and of_others.groupby(videos.model).sum().min() >= _FEWEST_BESIDE_WHOLE:
        surplus = even_order(videos[whole], seed=0)[round(whole.sum() * of_others.mean()) :]
        rescored = rescored & ~videos.index.isin(surplus)
        reason = lopsidedness(videos, rescored)
    return rescored, reason
