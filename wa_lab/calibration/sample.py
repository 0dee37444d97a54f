"""Even samples of a corpus: drawing one to rescore (``wa.plan``), and telling one from a lopsided part."""

import numpy as np
import pandas as pd
import scipy  # its submodules take a second to import, and load on first use

from wa_lab.errors import WaLabError, require_whole, warn
from wa_lab.files import absolute
from wa_lab.names import listing
from wa_lab.protocol import MEASURED
from wa_lab.runs.cases import labelled
from wa_lab.runs.run import Run
from wa_lab.table import LABELS, video_names
from wa_lab.video.source import exists

#: A part is lopsided if a random draw would be as uneven less often than this.
_BY_CHANCE = 1e-4
#: A suite, style or category that was due this many videos must have one. So must a model with this share of all.
_DUE_FOR_ONE = 3
_NOTICEABLE_SHARE = 0.01


def plan(run: Run, videos: int = 1600, seed: int = 0) -> pd.DataFrame:
    """Choose videos to rescore, so that ``wa.calibrate`` can estimate the whole corpus's bound from them.

    Every video that has a smoothness value has the same chance, and the choice is even over models, categories and
    cases. Beside legacy models, one that is already corrected in full is left out.

    Args:
        run: The corpus, usually legacy reports. Load it with ``root=`` if its videos have moved.
        videos: How many to choose. A larger plan begins with the rows of a smaller one.
        seed: The seed of the draw.

    Returns:
        A list that ``wa.score`` takes: ``model``, ``case`` and ``path``, with any sample, suite, image and labels.

    >>> wa.plan(run, videos=6).model.value_counts().tolist()
    [2, 2, 2]
    """
    require_whole("videos", videos, least=1)
    require_whole("seed", seed, least=0)
    offered = run.videos[run.videos.smoothness_status.isin(MEASURED)]
    if offered.empty:
        raise WaLabError("No video has a smoothness value to plan from. Load per-video reports, not published means.")
    legacy_models = offered.model[offered.smoothness_status == "legacy"].unique()
    if len(legacy_models):
        offered = offered[offered.model.isin(legacy_models)]
    chosen = offered.loc[even_order(labelled(offered), seed)[:videos]]

    if passed_over := listing(offered.model[~offered.model.isin(chosen.model)].unique()):
        warn(f"The plan has no video of {passed_over}, and an estimate needs every model: ask for more videos.")
    absent = chosen[~chosen.path.map(_has_file)]
    if len(absent):
        warn(
            f"No file is at the stored path of {len(absent):,} of the {len(chosen):,} planned videos "
            f"({video_names(absent, 3)}). Say where they are with --root or root=."
        )
    return to_score(chosen)


def even_order(videos: pd.DataFrame, seed: int) -> pd.Index:
    """The index of labelled ``videos`` in an order whose every beginning is an even sample.

    The cases stand in a circle, around which each category is spread. The models start at equal distances, and walk
    round it in step. A case's samples stay together.
    """
    generator = np.random.default_rng(seed)
    cases = videos.drop_duplicates("case").set_index("case").sample(frac=1, random_state=generator)
    categories = cases.groupby(["suite", "style", "category"]).suite
    spread = (categories.cumcount() + generator.random(len(cases))) / categories.transform("size")
    place = videos.case.map(spread.rank() / len(cases))

    model, models = pd.factorize(videos.model)
    starts = generator.permutation(len(models)) / len(models) + generator.random()
    return ((place - starts[model]) % 1).sort_values(kind="stable").index


def lopsidedness(videos: pd.DataFrame, rescored: pd.Series) -> str:
    """Why the ``rescored`` part of labelled ``videos`` is no even sample of them; empty if it is one."""
    untouched = ~rescored.groupby(videos.model).transform("any")
    if untouched.mean() > _NOTICEABLE_SHARE:
        return f"it has no video of {listing(videos.model[untouched].unique(), 3)}"

    # A case's samples are drawn together, so they are no separate evidence.
    videos = videos.assign(drawn=rescored.groupby([videos.model, videos.case]).transform("any"))
    videos = videos.drop_duplicates(["model", "case"])
    share = videos.drawn.mean()
    for label in ("model", "suite", "style", "category"):
        groups = videos.groupby(label).drawn
        have = groups.sum()
        size = groups.size()
        at_random = scipy.stats.hypergeom(len(videos), size, have.sum())
        chance = pd.Series(np.minimum(at_random.cdf(have), at_random.sf(have - 1)), have.index)
        odd = (chance < _BY_CHANCE / len(chance)) | ((have == 0) & (size * share >= _DUE_FOR_ONE))
        if odd.any():
            group = chance[odd].idxmin()
            return f"it has {have[group] / size[group]:.0%} of the videos of {group}, against {share:.0%} of all"

    # The wrapped MSE shows whether the hardest or the easiest were picked, if one backend measured it throughout.
    chosen = videos.mse_wrapped[videos.drawn].dropna()
    rest = videos.mse_wrapped[~videos.drawn].dropna()
    comparable = len(chosen) and len(rest) and videos.smoothness_status.ne("proxy").all()
    if comparable and scipy.stats.ks_2samp(chosen, rest, method="asymp").pvalue < _BY_CHANCE:
        return f"its wrapped MSE (median {chosen.median():.3g}) is unlike that of the rest ({rest.median():.3g})"
    return ""


def to_score(videos: pd.DataFrame) -> pd.DataFrame:
    """Rows of ``run.videos`` as a list to score. The image says which case an id means, in either era's numbering."""
    filled = [name for name in ("sample", "suite", "image", *LABELS) if videos[name].fillna("").ne("").any()]
    paths = [str(absolute(path)) if _has_file(path) else path for path in videos.path]
    return videos.assign(path=paths)[["model", "case", "path", *filled]].reset_index(drop=True)


def _has_file(path: str) -> bool:
    return pd.notna(path) and exists(path)
