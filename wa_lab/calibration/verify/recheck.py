"""The records of a verification: a stored value beside ours, how far they may differ, and why they do."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from wa_lab.names import Key


class Tolerance(NamedTuple):
    """How far our value may lie from a stored one: a share of that, plus an amount in its unit."""

    share: float
    amount: float

    def around(self, stored: float) -> float:
        return self.share * abs(stored) + self.amount


# docs/methods.md gives the sources of these figures.
_ROUNDING = 5e-5  # reports store the smoothness components to four decimals
_FLOAT32_FLOW = 2e-4
_FLOAT16_DRIFT = 7e-4  # the benchmark computes flow in float16
_FLOW = Tolerance(share=_FLOAT32_FLOW + 3 * _FLOAT16_DRIFT, amount=1e-3)
_TOLERANCES = {"aepe": _FLOW, "magnitude": _FLOW, "ssim": Tolerance(share=0, amount=1e-4 + _ROUNDING)}
_OTHER = Tolerance(share=5e-4, amount=_ROUNDING)


def tolerance_of(value: str) -> Tolerance:
    """Return the tolerance of the raw value of that name."""
    return _TOLERANCES.get(value, _OTHER)


@dataclass(frozen=True)
class LikelyCause:
    """Why a stored value and ours differ. Where a kind has figures, they stand in ``stored`` and ``ours``."""

    kind: Literal[
        "unmeasurable",  # the video cannot be measured here; ours is the error
        "frame_count",  # the row records another frame count
        "size",  # the row records another width and height
        "hash",  # the run records another hash
        "scoring_version",  # the value equals our other form of it; ours is that one's name
        "stored_value",  # the video's other values match, and so do other videos
        "file",  # other videos match
        "named_weights",  # no video matches, and the protocol names other weights than ours
        "weights",  # no video matches
    ]
    stored: Any = None
    ours: Any = None
    #: The row records no size, so a resized copy would look the same.
    may_be_size: bool = False
    #: The differences are as small as TF32 or another decoder would make them.
    may_be_arithmetic: bool = False


@dataclass(frozen=True)
class Recheck:
    """One stored raw value of one video, beside ours."""

    key: Key
    path: str
    #: The raw value's name.
    value: str
    stored: float
    #: NaN if the video cannot be measured.
    ours: float
    #: The weights and the device that we used.
    weights: str
    device: str
    #: The file or folder that the stored value came from, and the weights that its protocol names.
    source: str
    stored_weights: str
    #: Whether the row records the video's size.
    has_size: bool
    #: None if the values match, or until a cause is found.
    cause: LikelyCause | None = None

    @property
    def difference(self) -> float:
        return self.ours - self.stored

    @property
    def tolerance(self) -> float:
        return tolerance_of(self.value).around(self.stored)

    @property
    def matches(self) -> bool:
        return abs(self.difference) <= self.tolerance


class Shortage(NamedTuple):
    """A video that could not be measured again for lack of memory."""

    path: str
    #: What the error said. Python's own says nothing.
    detail: str
