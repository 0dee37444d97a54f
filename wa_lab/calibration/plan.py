"""Choosing an even sample of a corpus to rescore, and listing videos for ``wa.score``."""

from __future__ import annotations

from math import gcd

import numpy as np
import pandas as pd
import scipy  # its submodules take a second to import, and load on first use

from wa_lab.calibration.bootstrap import Integers
from wa_lab.files import absolute
from wa_lab.protocol import MEASURED
from wa_lab.runs.cases import labelled
from wa_lab.table import LABELS
from wa_lab.video.source import exists


def to_choose_from(videos: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a smoothness value. Beside legacy models, those that are corrected in full are left out."""
    measured = videos[videos.smoothness_status.isin(MEASURED)]
    legacy = measured.smoothness_status == "legacy"
    if not legacy.any():
        return measured
    return measured[legacy.groupby(measured.model).transform("any")]


def in_even_order(videos: pd.DataFrame, seed: int) -> pd.DataFrame:
    """``videos``, shuffled so that the first rows, however many, are an even sample. A case's samples stay together.

    The order goes round the cases again and again, with the categories interleaved, and takes another model's video
    of each case in every round. A video that the corpus lacks is skipped.
    """
    generator = np.random.default_rng(seed)
    videos = videos.iloc[generator.permutation(len(videos))]
    category_of_case = _interleaved_cases(videos, generator)
    case = category_of_case.index.get_indexer(videos.case)

    model, names = pd.factorize(videos.model, sort=True)
    models = len(names)
    shuffled_model = generator.permutation(models)[model]

    # A video's shift is how far its model comes after the one that its case has in the first round.
    first_model = _first_models(category_of_case.to_numpy(), models)
    shift = (shuffled_model - first_model[case]) % models
    round_of_video = _round_of_shift(models, len(category_of_case))[shift]
    return videos.iloc[np.lexsort((case, round_of_video))]


def _interleaved_cases(videos: pd.DataFrame, generator: np.random.Generator) -> pd.Series:
    """The number of each case's category, by case, in a random order that spreads every category evenly."""
    labels = labelled(videos)
    names = labels.suite + " / " + labels["style"] + " / " + labels.category
    shuffled = names.groupby(videos.case).first().sample(frac=1, random_state=generator)
    numbers, _ = pd.factorize(shuffled)
    category = pd.Series(numbers, shuffled.index)

    # A category's cases lie at equal steps between 0 and 1, from a random start.
    start = generator.random(len(category))[numbers]
    step = category.groupby(category).cumcount()
    steps = category.map(category.value_counts())
    position = (step + start) / steps
    return category.iloc[np.argsort(position.to_numpy())]


def _first_models(category_of_case: Integers, models: int) -> Integers:
    """The model that each case has in the first round: every one in turn, in the category where it has had fewest."""
    had = np.zeros((category_of_case.max() + 1, models))  # categories × models
    first = []
    for start in range(0, len(category_of_case), models):
        categories = category_of_case[start : start + models]
        _, chosen = scipy.optimize.linear_sum_assignment(had[categories, : len(categories)])
        had[categories, chosen] += 1
        first.append(chosen)
    return np.concatenate(first)


def _round_of_shift(models: int, cases: int) -> Integers:
    """The round in which each shift of the models is taken.

    Each round goes on with the model at which the last one stopped. Where that would bring a shift back, it goes one
    model further, so that no shift comes twice.
    """
    rounds = np.arange(models)
    skipped = rounds * gcd(models, cases) // models
    shift_of_round = (rounds * cases + skipped) % models
    return np.argsort(shift_of_round)


def has_file(path: str | float) -> bool:
    """Whether a value of the column ``path``, which may be missing, leads to a video."""
    return pd.notna(path) and exists(str(path))


def to_score(videos: pd.DataFrame) -> pd.DataFrame:
    """Rows of ``run.videos`` as a list to score. The image says which case an id means, in either era's numbering."""
    optional = ("sample", "suite", "image", *LABELS)
    filled = [name for name in optional if videos[name].fillna("").ne("").any()]
    paths = [str(absolute(path)) if has_file(path) else path for path in videos.path]
    return videos.assign(path=paths)[["model", "case", "path", *filled]].reset_index(drop=True)
