"""``wa.plan``: an even sample of a corpus to rescore, and telling such a sample from a lopsided one."""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd
from pathlib import Path

import numpy as np
import pandas as pd
import scipy  # its submodules take a second to import, and load on first use

from wa_lab.calibration.bootstrap import Integers
from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike, absolute, check_output, user_path
from wa_lab.metrics import RAW
from wa_lab.names import KEY, counted, listing
from wa_lab.protocol import MEASURED
from wa_lab.runs.cases import labelled
from wa_lab.runs.cells import write_csv
from wa_lab.runs.run import Run
from wa_lab.table import LABELS, video_names
from wa_lab.video.source import exists

#: A part is lopsided if a random draw would be as uneven less often than this.
_BY_CHANCE = 1e-4


def plan(run: Run, videos: int = 1600, seed: int = 0) -> pd.DataFrame:
    """Choose videos to rescore, so that ``wa.calibrate`` can estimate the whole corpus's bound from them.

    Every video that has a smoothness value has the same chance, and the choice is even over models, categories and
    cases. Beside legacy models, one that is already corrected in full is left out.

    Args:
        run: The corpus, usually legacy reports. Load it with ``root=`` if its videos have moved.
        videos: How many. A larger plan begins with the rows of a smaller one.
        seed: Of the draw.

    Returns:
        A list that ``wa.score`` takes: ``model``, ``case`` and ``path``, with any sample, suite, image and labels.

    >>> wa.plan(run, videos=6).model.value_counts().tolist()
    [2, 2, 2]
    """
    if not all(isinstance(number, int | np.integer) for number in (videos, seed)) or videos < 1 or seed < 0:
        raise WaLabError("A plan takes a whole number of videos, at least 1, and a seed that is not negative.")
    corpus = run.videos[run.videos.smoothness_status.isin(MEASURED)]
    if corpus.empty:
        raise WaLabError("There are no per-video smoothness values to plan from (a published mean has none).")
    if (legacy := corpus.smoothness_status == "legacy").any():
        corpus = corpus[legacy.groupby(corpus.model).transform("any")]
    if videos > len(corpus):
        warn(f"There are only {counted(len(corpus), 'video')} to choose from, so the plan lists them all.")
    chosen = to_score(in_even_order(corpus, seed).head(videos))
    if unseen := [model for model in corpus.model.unique() if not (chosen.model == model).any()]:
        warn(f"The plan has no video of {listing(unseen, 3)}, and an estimate needs every model: ask for more videos.")
    if (absent := chosen[[pd.isna(path) or not exists(path) for path in chosen.path]]).size:
        warn(
            f"No file is at the stored path of {len(absent):,} of the {len(chosen):,} planned videos "
            f"({video_names(absent.reindex(columns=KEY, fill_value=''), 3)}). Say where they are with --root or root=."
        )
    return chosen


def to_score(videos: pd.DataFrame) -> pd.DataFrame:
    """Rows of ``run.videos`` as a list to score. The image says which case an id means, in either era's numbering."""
    known = [name for name in ("sample", "suite", "image", *LABELS) if videos[name].fillna("").ne("").any()]
    paths = [str(absolute(path)) if pd.notna(path) and exists(path) else path for path in videos.path]
    return videos.assign(path=paths)[["model", "case", "path", *known]].reset_index(drop=True)


def write_list(videos: pd.DataFrame, path: PathLike, inputs: Iterable[Path]) -> None:
    """It replaces only another list of videos, never a table of values."""

    def is_list(old: Path) -> bool:
        with old.open(encoding="utf-8-sig", errors="replace") as file:
            header = set(file.readline(10_000).strip().split(","))
        return header >= {"model", "case", "path"} and header.isdisjoint(RAW)

    check_output(user_path(path), "a list of videos to score", is_list, inputs)
    write_csv(videos, path)


def in_even_order(videos: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Shuffled so that the first rows, however many, are an even sample. A case's samples stay together.

    The order goes round the cases again and again, with the categories interleaved, and takes another model's video
    of each case in every round. A video that the corpus lacks is skipped.
    """
    generator = np.random.default_rng(seed)
    videos = videos.iloc[generator.permutation(len(videos))]
    category = _categories(videos).groupby(videos.case).first().sample(frac=1, random_state=generator)
    kind = pd.Series(pd.factorize(category)[0], category.index)
    spacing = (kind.groupby(kind).cumcount() + generator.random(len(kind))[kind]) / kind.map(kind.value_counts())
    kind = kind.iloc[np.argsort(spacing.to_numpy())]
    model, names = pd.factorize(videos.model, sort=True)
    models, cases, case = len(names), len(kind), kind.index.get_indexer(videos.case)

    # Each round shifts the models so as to go on where the last stopped, and no shift comes twice.
    rounds = np.arange(models)
    round_of_shift = np.argsort((rounds * cases + rounds * gcd(models, cases) // models) % models)
    shift = (generator.permutation(models)[model] - _first_models(kind.to_numpy(), models)[case]) % models
    return videos.iloc[np.lexsort((case, round_of_shift[shift]))]


def _first_models(kinds: Integers, models: int) -> Integers:
    """The model that each case has in the first round: every one in turn, in the category where it has had fewest."""
    had, first = np.zeros((kinds.max() + 1, models)), []
    for block in np.split(kinds, range(models, len(kinds), models)):
        chosen = scipy.optimize.linear_sum_assignment(had[block, : len(block)])[1]
        had[block, chosen] += 1
        first.append(chosen)
    return np.concatenate(first)


def _categories(videos: pd.DataFrame) -> pd.Series:
    labels = labelled(videos)
    return labels.suite + " / " + labels["style"] + " / " + labels.category


def unevenness(videos: pd.DataFrame, rescored: pd.Series) -> str | None:
    """Why the ``rescored`` part of ``videos`` is no even sample of them, if it is none."""
    untouched = ~rescored.groupby(videos.model).transform("any")
    if untouched.mean() > 0.01:
        return f"they include no video of {listing(videos.model[untouched].unique(), 3)}"
    # Samples are drawn together, so they are no separate evidence of unevenness.
    first = ~videos.duplicated(["model", "case"])
    videos, rescored = videos[first], rescored.groupby([videos.model, videos.case]).transform("any")[first]
    total, drawn = len(videos), int(rescored.sum())
    labels = labelled(videos)
    for groups in (labels.model, labels.suite, labels["style"], labels.category):
        have, size = rescored.groupby(groups).sum(), rescored.groupby(groups).size()
        due = scipy.stats.hypergeom(total, size, drawn)
        chance = pd.Series(np.minimum(due.cdf(have), due.sf(have - 1)), have.index)
        if (odd := chance[(chance < _BY_CHANCE / len(chance)) | ((have == 0) & (size * drawn >= 3 * total))]).size:
            name = odd.idxmin()
            share = f"{have[name] / size[name]:.0%} of the videos of {name}"
            return f"they include {share}, against {drawn / total:.0%} of all"
    in_case = rescored.groupby(videos.case)
    cases, touched = in_case.ngroups, in_case.any().sum()
    missed = ((1 - drawn / total) ** in_case.size()).sum()  # by a random draw
    if touched < 0.75 * (cases - missed) or scipy.stats.poisson.sf(cases - touched - 1, missed) < _BY_CHANCE:
        return f"they come from only {touched:,} of the {cases:,} cases"
    return _chosen_by_error(videos, rescored)


def _chosen_by_error(videos: pd.DataFrame, rescored: pd.Series) -> str | None:
    """The wrapped MSE shows whether the hardest or easiest videos were picked, where all were measured alike."""
    ours, others = (videos.mse_wrapped[part].dropna() for part in (rescored, ~rescored))
    alike = videos.smoothness_protocol.drop_duplicates().str.split("/").str[:4].str.join("/").nunique() == 1
    if alike and len(ours) and len(others) and scipy.stats.ks_2samp(ours, others, method="asymp").pvalue < _BY_CHANCE:
        return f"their wrapped MSE (median {ours.median():.3g}) is unlike that of the rest ({others.median():.3g})"
    return None
