"""What a model has clearly less of than the other models have on the same cases."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from wa_lab.names import counted, listing
from wa_lab.ranking.audit.finding import DESCRIPTION, MOTION, Finding, percent, unknown
from wa_lab.ranking.audit.single import tripped

MIN_CASES = 3
_LOSSLESS = ["png", "apng", "gif", "bmp", "tiff", "ffv1", "rawvideo"]  # their bits say nothing of what was lost


@dataclass(frozen=True)
class Quantity:
    column: str
    unit: str
    limit: float  # the ratio to the others at which less begins to matter
    floor: float  # smaller values are noise, and count as this much
    phrase: Callable[[float], str]  # of that ratio
    advice: str


def _motion_phrase(ratio: float) -> str:
    return "moves half as much" if abs(ratio - 0.5) < 0.03 else f"moves {percent(min(1 - ratio, 0.99))} less"


QUANTITIES = {
    "motion": Quantity(
        "magnitude",
        " px a frame",
        0.85,
        0.01,
        _motion_phrase,
        "Less motion raises both scores without making a video better, so read them beside the motion.",
    ),
    "sharpness": Quantity(
        "sharpness",
        "",
        0.85,
        0.01,
        lambda ratio: f"is {percent(1 - ratio)} less sharp",
        "Blur hides errors and raises smoothness. Look at the frames before you trust that score.",
    ),
    "contrast": Quantity(
        "contrast",
        " levels of 255",
        0.85,
        1.0,
        lambda ratio: f"has {percent(1 - ratio)} less contrast",
        "Lower contrast shrinks every error and raises smoothness. Look at the frames before you trust that score.",
    ),
    "encoding": Quantity(
        "bits_per_pixel",
        "",
        0.4,
        0.0001,
        lambda ratio: f"is stored with {percent(1 - ratio)} fewer bits per pixel",
        "Unless its pictures are that much plainer, it was compressed harder, which raises smoothness. "
        "Save every model's frames with the same encoder settings, or as PNG.",
    ),
}


def findings(videos: pd.DataFrame) -> Iterator[Finding]:
    trips = tripped(videos)
    for check, quantity in QUANTITIES.items():
        table = _against_others(videos, trips, check)
        if check != "encoding":  # a setting rather than a trait of the model: one case shows it
            known = videos[quantity.column].notna() | trips.blank
            few = sorted(set(videos.model[known].unique()) - set(table.index[table.shared >= MIN_CASES]))
            yield from unknown(check, videos, known, MOTION if check == "motion" else DESCRIPTION)
            if few:
                yield Finding.not_made(check, f"under {MIN_CASES} cases of {listing(few)} compare with another model's")
            table = table[table.cases >= MIN_CASES]
        for model, row in table[table.clear].iterrows():
            figures = f": typically {row.own:.2g}{quantity.unit}, against {row.others:.2g} for the other models"
            cases = f" on the same {counted(int(row.cases), 'case')}"
            yield Finding.of(model, check, quantity.phrase(row.own / row.others), figures + cases, quantity.advice)


def phrases(videos: pd.DataFrame, model: str) -> list[str]:
    trips = tripped(videos)
    tables = {check: _against_others(videos, trips, check) for check in QUANTITIES}
    return [
        QUANTITIES[check].phrase(table.own[model] / table.others[model])
        for check, table in tables.items()
        # Between two single videos, bits tell noise from plainness far more often than one encoder from another.
        if table.clear.get(model, False) and (check != "encoding" or table.cases[model] >= MIN_CASES)
    ]


def _by_case(videos: pd.DataFrame, trips: pd.DataFrame, check: str) -> pd.DataFrame:
    """A row per case and a column per model, without the videos whose value another finding explains."""
    values, usable, rows = videos[QUANTITIES[check].column], ~trips.blank, ["case"]
    if check == "motion":
        usable &= ~trips.cut
        side = np.maximum(videos.width, videos.height)  # motion is taken as if all frames had the usual size
        values = values * (side.dropna().median() / side).fillna(1)
    elif check == "contrast":
        usable &= ~trips.border
    elif check == "encoding":
        usable, rows = usable & ~trips.repeating & ~videos.codec.isin(_LOSSLESS), ["case", "codec"]
    groups = [videos[column] for column in (*rows, "model")]
    return values.where(usable).groupby(groups).mean().unstack()


def _against_others(videos: pd.DataFrame, trips: pd.DataFrame, check: str) -> pd.DataFrame:
    """A row per model: geometric means of its values and of the others' medians, and whether it has clearly less.

    That takes a ratio under the quantity's limit, and a 95 % t interval of the log ratios below 0. Where there are too
    few cases for an interval, every one must be under the limit.
    """
    quantity = QUANTITIES[check]
    own = _by_case(videos, trips, check).clip(lower=quantity.floor).apply(np.log)
    others = _median_of_others(own)
    # Where both are near the floor, a ratio says nothing.
    gaps = (own - others).where(np.maximum(own, others) >= np.log(10 * quantity.floor))
    count, limit = gaps.count(), np.log(quantity.limit)
    tamed = gaps.clip(-np.log(4), np.log(4))  # or one frozen video would widen the interval until it hid the rest
    upper = tamed.mean() + special.stdtrit(count - 1, 0.975) * tamed.sem()
    columns = {
        "shared": others.count(),
        "cases": count,
        "own": np.exp(own.where(gaps.notna()).mean()),
        "others": np.exp(others.where(gaps.notna()).mean()),
        "clear": (gaps.mean() <= limit) & np.where(count >= MIN_CASES, upper < 0, gaps.max() <= limit),
    }
    return pd.DataFrame(columns)


def _median_of_others(table: pd.DataFrame) -> pd.DataFrame:
    """For each cell that has a value, the median of the rest of its row."""
    values = table.to_numpy(float)
    ordered = np.pad(np.sort(values), ((0, 0), (0, 1)), constant_values=np.nan)  # NaN sorts last
    place, rest = values.argsort().argsort(), np.isfinite(values).sum(axis=1, keepdims=True) - 1
    middles = [np.take_along_axis(ordered, at + (place <= at), axis=1) for at in ((rest - 1) // 2, rest // 2)]
    return pd.DataFrame(np.mean(middles, axis=0), table.index, table.columns).where(table.notna())
