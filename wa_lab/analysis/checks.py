"""The audit's checks. Each gives a Boolean for every video, or a grid, and the figures that its sentences quote."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wa_lab.analysis.intervals import MIN_CASES, Floats, moments, student_reach
from wa_lab.analysis.standings import MOSTLY, Field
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
    #: For each value that it bears on, the grid of the share of videos that have it.
    shares: dict[str, Floats]
    #: The grid of how much of it there is, where that is not the share. Two models on one level are on equal terms.
    levels: Floats | None = None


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


def of_videos(field: Field, kind: str, flagged: Any, others: pd.DataFrame | None = None) -> Flaw:
    """The flaw of the ``flagged`` videos. ``others`` has a row under the label of each, to quote beside it."""
    flagged = np.asarray(flagged)
    figures = {}
    for model in np.unique(field.model_of[flagged]):
        own = field.model_of == model
        rows = np.flatnonzero(flagged & own)
        video = field.videos.iloc[rows[0]]
        figures[model] = {
            "some": f"{len(rows):,} of {counted(own.sum(), 'video')}",
            "cases": listing(field.cases[pd.unique(field.case_of[rows])], 1),
            "video": video,
            "other": None if others is None else others.loc[video.name],
        }
    share = np.nan_to_num(field.mean(flagged)) if figures else np.zeros(0)
    return Flaw(kind, figures, {contest.name: share for contest in field.contests})


def coverage(field: Field) -> Iterator[Flaw]:
    """Whether the means rest on the same videos, measured in one way, and within the bounds."""
    contests = field.contests

    def shares(absent: list[Floats]) -> dict[str, Floats]:
        return {own.name: grid / np.maximum(grid + own.scored, 1) for own, grid in zip(contests, absent, strict=True)}

    lost = {"left_out": [own.is_excluded for own in contests], "failed": [own.is_failed for own in contests]}
    for kind, flags in lost.items():
        flaw = of_videos(field, kind, np.any(flags, axis=0))
        for model, figures in flaw.figures.items():
            figures["cause"] = max(own.cause(model) for own in contests) or "no cause is stored"
        yield flaw._replace(shares=shares([field.total(flag) for flag in flags]))

    # A case is due with as many samples as any model has of it; but on equal terms, a video may have several copies.
    due = [(own.due > 0) * own.due.max(axis=1, keepdims=True, initial=0) for own in contests]
    absent = [(own.due if field.equal_terms else most) - own.tried for own, most in zip(contests, due, strict=True)]
    yield Flaw("missing", _of_cases(field, np.any(absent, axis=0), np.any(due, axis=0)), shares(absent))

    for own in contests:
        clipped = _of_cases(field, (own.points == 0) & (own.share_at_zero > MOSTLY), own.scored > 0, title=own.title)
        yield Flaw("clipped", clipped, {own.name: np.zeros_like(own.points)})
        if own.has_points.any():
            trusted = own.has_points & (own.status == own.status[own.contenders()[0]])
            usual = np.argmax((own.alike & trusted).sum(axis=1))
            unlike = own.is_published | (own.has_points & ~own.alike[usual])
            protocols = np.where(own.is_published, "a published mean", own.protocol)
            found = {
                model: {"title": own.title, "own": protocols[model], "usual": protocols[usual]}
                for model in np.flatnonzero(unlike)
            }
            yield Flaw("other_protocol", found, {own.name: np.ones_like(own.points) * unlike})


def _of_cases(field: Field, flagged: Any, among: Any, **more: str) -> dict[Any, dict[str, Any]]:
    """The figures of each model that has ``flagged`` cases, given two Boolean grids."""
    figures = {}
    for model in np.flatnonzero(flagged.any(axis=0)):
        cases = field.cases[flagged[:, model]]
        some = f"{len(cases):,} of {counted(among[:, model].sum(), 'case')}"
        figures[model] = {"some": some, "cases": listing(cases, 1)} | more
    return figures


def duplicates(field: Field) -> Flaw:
    """The videos whose file also stands under another name in the run. Files are told by hash, or by path."""
    everywhere = field.run.videos
    files = everywhere.sha256.fillna(everywhere.path).dropna()
    copied = files[files.duplicated(keep=False)]
    flaw = of_videos(field, "duplicate", field.videos.index.isin(copied.index))
    for figures in flaw.figures.values():
        row = figures["video"].name
        twin = copied.index[copied == copied[row]].drop(row)[0]
        figures["twin"] = key_of(everywhere.loc[twin])
    # A rival's copies do not make up for these: two models that share their files are tied by mistake.
    return flaw._replace(levels=field.mean(field.model_of))


def conditions(field: Field, usual_model: str | None = None) -> Iterator[Flaw]:
    """The videos whose size, rate, length or codec is not that of most models in their case, or of ``usual_model``."""
    for kind, levels in _levels(field.videos).items():
        if levels.nunique() <= 1:
            continue
        table = pd.DataFrame({"level": levels, "case": field.case_of, "model": field.model_of}).dropna()
        votes = table.groupby(["case", "level"]).model.transform("nunique")
        table["votes"] = field.videos.model == usual_model if usual_model else votes
        usual = table.sort_values(["votes", "level"], ascending=[False, True]).drop_duplicates("case")
        table = table.join(usual.reset_index(names="row").set_index("case").add_suffix("_usual"), on="case")
        odd = table[(table.level != table.level_usual) & (table.model != table.model_usual)]
        firsts = odd.drop_duplicates("model")
        others = field.videos.loc[firsts.row_usual].set_axis(firsts.index)
        yield of_videos(field, kind, levels.index.isin(odd.index), others)._replace(levels=field.mean(levels))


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
    has_travel, has_magnitude = (field.total(videos[name].notna()).any(axis=0) for name in ("travel", "magnitude"))
    if (has_magnitude > has_travel).any():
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
    limit = np.log(_FEWER_BITS if kind == "bits" else _LESS)
    logs = np.log(field.mean(values).clip(floor))
    others = _median_of_others(logs)
    is_shared = np.isfinite(others)
    is_noise = np.maximum(logs, others) < np.log(10 * floor)
    gaps = np.where(is_noise, np.nan, logs - others)
    count, mean, error, _ = moments(gaps.clip(-_WIDEST_GAP, _WIDEST_GAP))
    is_open = (count >= MIN_CASES) & (mean + student_reach(count) * error >= 0)
    is_clear = (moments(gaps)[1] <= limit) & (count >= fewest_cases) & ~is_open

    figures = {}
    for model in np.flatnonzero(is_clear):
        own, theirs = (np.exp(grid[is_shared[:, model], model]).mean() for grid in (logs, others))
        lack = min(1 - own / theirs, 0.99)
        amount = f"{100 * lack:.0f} %" if lack > 0.1 else "typically"  # a few cases can hide it in the mean
        figures[model] = {"amount": amount, "own": own, "usual": theirs, "column": values.name}
    shares = {contest.name: np.ones_like(logs) * is_clear for contest in field.contests}
    return Flaw(kind, figures, shares), is_shared.sum(axis=0)


def _median_of_others(grid: Floats) -> Floats:
    """For each cell that has a value, the median of the rest of its row."""
    ordered = np.sort(np.pad(grid, ((0, 0), (0, 1)), constant_values=np.nan))  # NaN sorts last
    rest = np.isfinite(grid).sum(axis=1, keepdims=True) - 1

    def of_the_rest(place: Any) -> Floats:
        here = np.take_along_axis(ordered, place, axis=1)
        return np.where(grid <= here, np.take_along_axis(ordered, place + 1, axis=1), here)

    return np.where(np.isnan(grid), np.nan, (of_the_rest((rest - 1) // 2) + of_the_rest(rest // 2)) / 2)
