"""Telling an even sample of a corpus from a lopsided part of it.

Each check takes rows of ``run.videos`` and which of them were ``rescored``, and returns an objection or None.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
import scipy  # its submodules take a second to import, and load on first use

from wa_lab.calibration.objection import Objection
from wa_lab.protocol import Protocol
from wa_lab.runs.cases import labelled

#: A part is lopsided if a random draw would be as uneven less often than this.
_BY_CHANCE = 1e-4
#: Models without a rescored video may have made this share of the corpus between them.
_MOST_UNTOUCHED = 0.01
#: A group that was due this many videos must have one.
_DUE_FOR_ONE = 3
#: Of the cases that a random draw would touch, a sample must touch this share.
_LEAST_TOUCHED = 0.75


def unevenness(videos: pd.DataFrame, rescored: pd.Series) -> Objection | None:
    """Why the ``rescored`` part of ``videos`` is no even sample of them; None if it is one."""
    objection = _models_untouched(videos, rescored)
    if objection:
        return objection
    # A case's samples are drawn together, so they are no separate evidence of unevenness.
    first_sample = ~videos.duplicated(["model", "case"])
    any_rescored = rescored.groupby([videos.model, videos.case]).transform("any")
    videos = videos[first_sample]
    rescored = any_rescored[first_sample]
    return _group_share(videos, rescored) or _few_cases_touched(videos, rescored) or _chosen_by_error(videos, rescored)


def _models_untouched(videos: pd.DataFrame, rescored: pd.Series) -> Objection | None:
    """Object if models that made a noticeable part of the corpus have no rescored video."""
    untouched = ~rescored.groupby(videos.model).transform("any")
    if untouched.mean() <= _MOST_UNTOUCHED:
        return None
    return Objection("models_untouched", {"models": list(videos.model[untouched].unique())})


def _group_share(videos: pd.DataFrame, rescored: pd.Series) -> Objection | None:
    """Object if a model, suite, style or category has far more or fewer rescored videos than it was due."""
    total = len(videos)
    drawn = int(rescored.sum())
    labels = labelled(videos)
    for label in ("model", "suite", "style", "category"):
        groups = rescored.groupby(labels[label])
        have = groups.sum()
        size = groups.size()
        by_chance = scipy.stats.hypergeom(total, size, drawn)
        chance = pd.Series(np.minimum(by_chance.cdf(have), by_chance.sf(have - 1)), have.index)

        unlikely = chance < _BY_CHANCE / len(chance)
        passed_over = (have == 0) & (size * drawn >= _DUE_FOR_ONE * total)
        odd = chance[unlikely | passed_over]
        if len(odd):
            group = odd.idxmin()
            share = have[group] / size[group]
            return Objection("group_share", {"group": group, "share": share, "overall": drawn / total})
    return None


def _few_cases_touched(videos: pd.DataFrame, rescored: pd.Series) -> Objection | None:
    """Object if the rescored videos crowd into fewer cases than a random draw's would."""
    by_case = rescored.groupby(videos.case)
    cases = by_case.ngroups
    touched = int(by_case.any().sum())
    missed_by_chance = ((1 - rescored.mean()) ** by_case.size()).sum()

    far_fewer = touched < _LEAST_TOUCHED * (cases - missed_by_chance)
    unlikely = scipy.stats.poisson.sf(cases - touched - 1, missed_by_chance) < _BY_CHANCE
    if far_fewer or unlikely:
        return Objection("few_cases_touched", {"touched": touched, "cases": cases})
    return None


def _chosen_by_error(videos: pd.DataFrame, rescored: pd.Series) -> Objection | None:
    """Object if the wrapped MSE shows that the hardest or the easiest videos were picked."""
    chosen = videos.mse_wrapped[rescored].dropna()
    rest = videos.mse_wrapped[~rescored].dropna()
    if chosen.empty or rest.empty or not _measured_alike(videos):
        return None
    if scipy.stats.ks_2samp(chosen, rest, method="asymp").pvalue < _BY_CHANCE:
        return Objection("chosen_by_error", {"median": chosen.median(), "median_of_rest": rest.median()})
    return None


def _measured_alike(videos: pd.DataFrame) -> bool:
    """Whether the wrapped MSE of all videos compares: they share a backend, weights, size cap and precision."""
    protocols = [Protocol.parse(text) for text in videos.smoothness_protocol.unique()]
    setups = {(protocol.backend, protocol.weights, protocol.max_side, protocol.precision) for protocol in protocols}
    return len(setups) == 1
