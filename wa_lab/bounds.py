"""Raw values to scores: the bounds file and the benchmark's normalization formulas."""

import os
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import ArrayLike, NDArray

from wa_lab.errors import WaLabError
from wa_lab.files import PathLike, check_version, read_json, shipped
from wa_lab.metrics import METRIC_OF, METRICS
from wa_lab.protocol import UNSTATED, Protocol

FORMAT_VERSION = 1
#: The benchmark's bound on MSE, which was fitted to an MSE that wrapped modulo 256.
WRAPPED_MSE_BOUND = 82.4014

Scores = NDArray[np.float64]
_Finite = Annotated[float, Meta(gt=-1e300, lt=1e300)]
_Positive = Annotated[float, Meta(gt=0, lt=1e300)]


class Origin(Struct, frozen=True, forbid_unknown_fields=True):
    """How a bound was calibrated, and on what. One that was set by hand needs only a ``rule``, in any words."""

    rule: str
    q: _Finite | None = None
    interval: tuple[_Finite, _Finite] | None = None
    resamples: int = 0
    seed: int = 0
    status: str = UNSTATED
    videos: int = 0
    cases: int = 0
    models: list[str] = []
    fingerprint: str = ""


class Range(Struct, frozen=True, forbid_unknown_fields=True):
    """The raw values that score 0 and 1."""

    lower: _Finite
    upper: _Finite
    higher_is_better: bool
    calibration: Origin | None = None

    def __post_init__(self) -> None:
        if self.upper <= self.lower:
            raise ValueError(f"upper ({self.upper}) must exceed lower ({self.lower})")

    @property
    def worst(self) -> float:
        """The end that scores 0: "the bound"."""
        return self.lower if self.higher_is_better else self.upper

    @property
    def best(self) -> float:
        """The end that scores 1."""
        return self.upper if self.higher_is_better else self.lower

    @property
    def worse(self) -> int:
        """The sign of a step from the best end towards the worst."""
        return -1 if self.higher_is_better else 1

    def score(self, raw: ArrayLike) -> Scores:
        """Each value's place between the two ends, clipped to 0…1."""
        position = (np.asarray(raw, dtype=float) - self.lower) / (self.upper - self.lower)
        return np.clip(position if self.higher_is_better else 1 - position, 0, 1)

    def clips(self, raw: ArrayLike) -> NDArray[np.bool_]:
        """Which values lie beyond the bound, where getting worse no longer costs anything."""
        return self.worse * np.asarray(raw, dtype=float) > self.worse * self.worst


class ZScale(Struct, frozen=True, forbid_unknown_fields=True):
    """The benchmark's scale for motion magnitude: z-scores ``z_min``…``z_max`` map onto ``range``."""

    avg: _Finite
    std: _Positive
    z_min: Annotated[float, Meta(gt=-1e300, lt=0)]
    z_max: _Positive
    range: tuple[_Finite, _Finite]

    def score(self, raw: ArrayLike) -> Scores:
        """Each value's place on the scale, clipped to 0…1."""
        z = (np.asarray(raw, dtype=float) - self.avg) / self.std
        low, high = self.range
        return np.clip(low + (high - low) * (z - self.z_min) / (self.z_max - self.z_min), 0, 1)


class _Header(Struct, frozen=True):
    """What every version of the file begins with."""

    format: Literal["wa_lab.bounds"]
    version: Annotated[int, Meta(ge=1)]

    def __post_init__(self) -> None:
        check_version(self.version, FORMAT_VERSION)


#: A metric that is added to the package gets a field for each of its components, which older files lack.
_FURTHER = [(name, Range | None, None) for name in METRIC_OF if name not in ("aepe", "mse", "ssim", "lpips")]
_Extended = msgspec.defstruct("_Extended", _FURTHER, bases=(_Header,), kw_only=True)


class Bounds(_Extended, frozen=True, forbid_unknown_fields=True):  # type: ignore[valid-type, misc, call-arg]
    """A named set of normalization ranges. A metric listed in ``protocols`` scores rows of that protocol only.

    ``msgspec.structs.replace`` gives a changed copy.
    """

    name: str
    protocols: dict[str, str]
    aepe: Range
    mse: Range
    ssim: Range
    lpips: Range
    magnitude: ZScale
    aepe_error_ref: _Positive

    def __post_init__(self) -> None:
        for metric, protocol in self.protocols.items():
            Protocol.parse(protocol)
            if metric not in METRICS:
                raise ValueError(f"{metric} is not a metric")

    @classmethod
    def of(cls, given: "PathLike | Bounds | None") -> "Bounds":
        """The bounds that a ``bounds=`` argument names."""
        if isinstance(given, Bounds):
            return given
        if not isinstance(given, str | os.PathLike | None):
            raise WaLabError(
                f"A {type(given).__name__} cannot serve as bounds: pass the path of a bounds file, or result.bounds."
            )
        return cls.read(given)

    @classmethod
    def read(cls, path: PathLike | None = None) -> "Bounds":
        """The bounds in a file; without a path, the benchmark's own."""
        file = Path(path) if path else shipped("data/bounds") / "worldatlas.json"
        read_json(file, _Header, "a bounds file")  # a newer version is refused as such, whatever else it holds
        return read_json(file, cls, "a bounds file")

    def as_text(self) -> str:
        """The content of a bounds file."""
        return msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"

    def range_of(self, component: str) -> Range:
        """A component's range. A file from before its metric was added gets the shipped one."""
        return getattr(self, component) or getattr(Bounds.read(), component)

    @property
    def provisional(self) -> bool:
        """Whether the MSE bound has no origin of its own, and so is still the one made for wrapped MSE."""
        origin = self.mse.calibration
        # No fit gives exactly the old number, so one that has it was put back by hand.
        return origin is None or (self.mse.upper == WRAPPED_MSE_BOUND and origin.videos > 0)

    def error_ref_score(self, aepe: ArrayLike) -> Scores:
        """The AEPE score in the benchmark's current report files. Its leaderboard uses the linear one."""
        return 1 / (1 + np.maximum(0, np.asarray(aepe, dtype=float)) / self.aepe_error_ref)
