"""The audit's checks. Each gives a grid of the videos that have a flaw, and the figures that its sentences quote."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wa_lab.analysis.intervals import MIN_CASES, Floats, moments, student_reach
from wa_lab.analysis.standings import MOSTLY, Contest, Field
from wa_lab.names import counted, listing
from wa_lab.table import key_of
from wa_lab.video.choice import same_rate
from wa_lab.video.source import BORDERS

MIN_CONTRAST = 2.0  # levels of 255
MAX_BORDER_SHARE = 0.15
#: A model has clearly less of something from this ratio to the others down. Bits vary far more than the rest.
_LESS = 0.85
_FEWER_BITS = 0.4
#: Smaller values are noise, and count as this much.
_FLOORS = {"travel": 0.00005, "magnitude": 0.01, "sharpness": 0.01, "contrast": 1.0, "bits_per_pixel": 0.0001}
_WIDEST_GAP = np.log(4)  # or one frozen video would widen the interval until it hid the rest
_LOSSLESS = ["png", "apng", "gif", "bmp", "tiff", "ffv1", "rawvideo"]  # their bits say nothing of what was lost


class Flaw(NamedTuple):
    """What one check found in a field."""

    kind: str
    #: For each model that has the flaw, by its number, what the sentences quote.
    figures: dict[Any, dict[str, Any]]
    #: The grid of the shares of videos that have it. A flaw of the mean itself has none.
    shares: Any = None
    #: The grid of how much of it there is, where that is not the share. Two models on one level are on equal terms.
    levels: Any = None


def tripped(videos: pd.DataFrame) -> pd.DataFrame:
    """A Boolean column for each check of single videos, for rows of ``run.videos``. A blank video trips no other."""
    contrast, still, repeating, cuts, left, right, top, bottom = (
        videos[name].to_numpy(float, na_value=np.nan) for name in ("contrast", "still", "repeating", "cuts", *BORDERS)
    )
    inner_share = (1 - left - right).clip(0) * (1 - top - bottom).clip(0)
    blank = contrast < MIN_CONTRAST
    flags = {
        "still": still > 0,
        "repeating": repeating > 0,
        "border": 1 - inner_share >= MAX_BORDER_SHARE,
        "cut": cuts > 0,
    }
    return pd.DataFrame({"blank": blank} | {name: flag & ~blank for name, flag in flags.items()}, videos.index)


def _counted(field: Field, counts: Any, among: Any, noun: str) -> dict[Any, dict[str, Any]]:
    """For each model that has ``counts`` in a grid, how many they are of those ``among``, and in which cases."""
    return {
        model: {
            "some": f"{counts[:, model].sum():,.0f} of {counted(among[:, model].sum(), noun)}",
            "cases": listing(field.cases[counts[:, model] > 0].tolist(), 1),
        }
        for model in np.flatnonzero(counts.any(axis=0))
    }


def of_videos(field: Field, kind: str, flagged: Any, others: pd.Series | None = None) -> Flaw:
    """The flaw of the ``flagged`` videos. ``others`` has for each the label of a video to quote beside it."""
    counts = field.total(flagged)
    figures = _counted(field, counts, field.sizes, "video")
    for model, own in figures.items():
        video = own["video"] = field.videos.iloc[np.argmax(flagged & (field.model_of == model))]
        if others is not None:
            other = field.run.videos.loc[others[video.name]]
            own |= {"other": other, "twin": key_of(other)}
    return Flaw(kind, figures, counts / field.sizes.clip(1))


def coverage(contest: Contest) -> Iterator[Flaw]:
    """Whether the means rest on the same videos, measured in one way, and within the bounds."""
    field = contest.field
    yield of_videos(field, "left_out", contest.is_excluded)
    failed = of_videos(field, "failed", contest.is_failed)
    for model, figures in failed.figures.items():
        figures["cause"] = contest.cause(model)
    yield failed

    # A case is due with as many samples as any model has of it; but on equal terms, a video may have several copies.
    is_due = contest.due > 0
    due = contest.due if field.equal_terms else is_due * contest.due.max(axis=1, keepdims=True, initial=0)
    absent = due - contest.tried
    yield Flaw("missing", _counted(field, absent > 0, is_due, "case"), absent / due.clip(1))
    clipped = (contest.points == 0) & (contest.share_at_zero > MOSTLY)
    yield Flaw("clipped", _counted(field, clipped, np.isfinite(contest.points), "case"))

    status, cases = contest.columns["status"], contest.columns["cases"]
    if cases.any():
        protocols = np.where(status == "published", "a published mean", contest.columns["protocol"])
        usual = np.argmax((contest.alike & (status == status[contest.contenders[0]]) & (cases > 0)).sum(axis=1))
        unlike = np.flatnonzero((status == "published") | (~contest.alike[usual] & (cases > 0)))
        yield Flaw("other_protocol", {model: {"own": protocols[model], "usual": protocols[usual]} for model in unlike})


def duplicates(field: Field) -> Flaw:
    """The videos whose file also stands under another name in the run. Files are told by hash, or by path."""
    everywhere = field.run.videos
    files = everywhere.sha256.fillna(everywhere.path).dropna()
    copied = files[files.duplicated(keep=False)]
    if copied.empty:
        return Flaw("duplicate", {})
    rows = copied.index.to_series().groupby(copied)
    twins = rows.shift(-1).fillna(rows.transform("first"))
    flaw = of_videos(field, "duplicate", field.videos.index.isin(twins.index), twins)
    # A rival's copies do not make up for these: two models that share their files are tied by mistake.
    return flaw._replace(levels=field.mean(field.model_of))


def conditions(field: Field, usual: int | None = None) -> Iterator[Flaw]:
    """The videos whose size, rate, length or codec is not that of most models in their case, or of model ``usual``."""
    for kind, levels in _levels(field.videos).items():
        if levels.nunique() <= 1:
            continue
        table = pd.DataFrame({"level": levels, "case": field.case_of, "model": field.model_of}).dropna()
        table = table.sort_values("level", kind="stable")
        votes = table.groupby(["case", "level"]).model.transform("nunique") if usual is None else table.model == usual
        rows = votes.groupby(table.case).transform("idxmax")
        others = table.loc[rows].set_axis(table.index)
        odd = table.index[(table.level != others.level) & (table.model != others.model)]
        flaw = of_videos(field, kind, levels.index.isin(odd), rows)
        yield flaw._replace(levels=field.mean(levels))


def _levels(videos: pd.DataFrame) -> dict[str, pd.Series]:
    """Whole numbers that are equal on equal terms. A higher level of size or rate raises the scores."""
    width, height = videos.measured_width, videos.measured_height
    is_scaled = (width < videos.width).any()  # --max-side evens the longer side only
    rates = sorted(videos.measured_fps.dropna().unique())
    # A GIF's rate counts as that of the videos beside it, if it rounds to it.
    meant = {rate: next((one for one in rates if one % 1 == 0 and same_rate(rate, one)), round(rate)) for rate in rates}
    formats, _ = (videos.codec + " " + videos.pixel_format).factorize(sort=True)
    return {
        "size": -np.maximum(width, height) if is_scaled else -(width * height + (width > height)),
        "fps": videos.measured_fps.map(meant),
        "length": -videos.frame_count,
        "codec": pd.Series(formats, videos.index).where(formats >= 0),
    }


def quantities(field: Field, trips: pd.DataFrame) -> dict[str, pd.Series]:
    """What a model gains by having less of, under the name of its column. A video whose flaw explains it has none."""
    videos = field.videos
    motion = videos.travel
    some_model_lacks_it = np.any(field.count(videos.magnitude.notna()), where=field.count(motion.notna()) == 0)
    definitions = videos.travel_version[motion.notna()].nunique(dropna=False)
    if some_model_lacks_it or definitions > 1:
        motion = (videos.magnitude * field.scale()).rename("magnitude")
    codec = next(iter(videos.codec.mode()), None)
    has_telling_bits = (videos.codec == codec) & (codec not in _LOSSLESS and not field.equal_terms)
    return {
        "motion": motion.mask(trips.blank | trips.cut),
        "sharpness": videos.sharpness.mask(trips.blank),
        "contrast": videos.contrast.mask(trips.blank | trips.border),
        "bits": videos.bits_per_pixel.mask(trips.blank | trips.repeating | ~has_telling_bits),
    }


def less(field: Field, kind: str, values: pd.Series, fewest_cases: int = MIN_CASES) -> tuple[Flaw, Any]:
    """The models that have clearly less of a quantity than the median of the others, and how many cases each shares.

    That takes a geometric mean ratio under the limit, and any 95 % t interval of it below 1. The figures are plain
    means, and decide nothing.
    """
    floor = _FLOORS[str(values.name)]
    own = field.mean(values).clip(floor)
    usual = np.exp(_median_of_others(np.log(own)))
    gaps = np.where(np.maximum(own, usual) < 10 * floor, np.nan, np.log(own / usual))
    count, mean, error, _ = moments(gaps.clip(-_WIDEST_GAP, _WIDEST_GAP))
    is_open = (count >= MIN_CASES) & (mean + student_reach(count) * error >= 0)
    is_small = moments(gaps)[1] <= np.log(_FEWER_BITS if kind == "bits" else _LESS)
    is_clear = is_small & (count >= fewest_cases) & ~is_open

    figures = {}
    is_shared = np.isfinite(usual)
    for model in np.flatnonzero(is_clear):
        mine, theirs = (grid[is_shared[:, model], model].mean() for grid in (own, usual))
        lack = min(1 - mine / theirs, 0.99)
        amount = f"{100 * lack:.0f} %" if lack > 0.1 else "typically"  # a few cases can hide it in the mean
        figures[model] = {"amount": amount, "own": mine, "usual": theirs, "column": values.name}
    return Flaw(kind, figures, np.ones_like(own) * is_clear), is_shared.sum(axis=0)


def _median_of_others(grid: Floats) -> Floats:
    """For each cell that has a value, the median of the rest of its row."""
    ordered = np.sort(np.pad(grid, ((0, 0), (0, 1)), constant_values=np.nan))  # NaN sorts last
    rest = np.isfinite(grid).sum(axis=1, keepdims=True) - 1

    def of_the_rest(place: Any) -> Floats:
        here = np.take_along_axis(ordered, place, axis=1)
        return np.where(grid <= here, np.take_along_axis(ordered, place + 1, axis=1), here)

    return np.where(np.isnan(grid), np.nan, (of_the_rest((rest - 1) // 2) + of_the_rest(rest // 2)) / 2)
