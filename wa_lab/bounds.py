"""Raw values to scores: the bounds file and the benchmark's normalization formulas."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from wa_lab.errors import WaLabError
from wa_lab.files import PathLike, shipped
from wa_lab.metrics import METRIC_OF, METRICS
from wa_lab.protocol import UNSTATED, Protocol
from wa_lab.schema import check_version, read_json

FORMAT_VERSION = 1
#: The benchmark's bound on MSE, which was fitted to an MSE that wrapped modulo 256.
WRAPPED_MSE_BOUND = 82.4014

Scores = NDArray[np.float64]
ProtocolText = Annotated[str, AfterValidator(lambda text: str(Protocol.parse(text)))]


class _Record(BaseModel):
    """A part of a bounds file: frozen, with finite numbers and no unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Origin(_Record):
    """How a bound was calibrated, and on what. One that was set by hand needs only a ``rule``, in any words."""

    rule: str
    q: float | None = None
    interval: tuple[float, float] | None = None
    resamples: int = 0
    seed: int = 0
    status: str = UNSTATED
    videos: int = 0
    cases: int = 0
    models: list[str] = []
    fingerprint: str = ""


class Range(_Record):
    """The raw values that score 0 and 1."""

    lower: float
    upper: float
    higher_is_better: bool
    calibration: Origin | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.upper <= self.lower:
            raise ValueError(f"upper ({self.upper}) must exceed lower ({self.lower})")
        return self

    @property
    def worst(self) -> float:
        """The end that scores 0: "the bound"."""
        return self.lower if self.higher_is_better else self.upper

    @property
    def best(self) -> float:
        """The end that scores 1."""
        return self.upper if self.higher_is_better else self.lower

    def score(self, raw: ArrayLike) -> Scores:
        """Each value's place between the two ends, clipped to 0…1."""
        position = (np.asarray(raw, dtype=float) - self.lower) / (self.upper - self.lower)
        return np.clip(position if self.higher_is_better else 1 - position, 0, 1)

    def clips(self, raw: ArrayLike) -> NDArray[np.bool_]:
        """Which values lie beyond the bound, where getting worse no longer costs anything."""
        values = np.asarray(raw, dtype=float)
        return values < self.lower if self.higher_is_better else values > self.upper


class ZScale(_Record):
    """The benchmark's scale for motion magnitude: z-scores ``z_min``…``z_max`` map onto ``range``."""

    avg: float
    std: float = Field(gt=0)
    z_min: float = Field(lt=0)
    z_max: float = Field(gt=0)
    range: tuple[float, float]

    def score(self, raw: ArrayLike) -> Scores:
        """Each value's place on the scale, clipped to 0…1."""
        z = (np.asarray(raw, dtype=float) - self.avg) / self.std
        low, high = self.range
        return np.clip(low + (high - low) * (z - self.z_min) / (self.z_max - self.z_min), 0, 1)


class Bounds(_Record):
    """A named set of normalization ranges. A metric listed in ``protocols`` scores rows of that protocol only."""

    model_config = ConfigDict(extra="allow")
    #: The ranges of any further metric.
    __pydantic_extra__: dict[str, Range]

    format: Literal["wa_lab.bounds"]
    version: Annotated[int, Field(ge=1), AfterValidator(lambda version: check_version(version, FORMAT_VERSION))]
    name: str
    protocols: dict[str, ProtocolText]
    aepe: Range
    mse: Range
    ssim: Range
    lpips: Range
    magnitude: ZScale
    aepe_error_ref: float = Field(gt=0)

    @model_validator(mode="after")
    def _known(self) -> Self:
        unknown_components = self.__pydantic_extra__.keys() - METRIC_OF
        unknown_metrics = self.protocols.keys() - METRICS
        unknown = unknown_components | unknown_metrics
        if unknown:
            raise ValueError(f"{min(unknown)} is not a metric or a raw value")
        return self

    @classmethod
    def of(cls, given: PathLike | Bounds | None) -> Bounds:
        """The bounds that a ``bounds=`` argument names."""
        if isinstance(given, Bounds):
            return given
        if not isinstance(given, str | os.PathLike | None):
            raise WaLabError(
                f"A {type(given).__name__} cannot serve as bounds: pass the path of a bounds file, or result.bounds."
            )
        return cls.read(given)

    @classmethod
    def read(cls, path: PathLike | None = None) -> Bounds:
        """The bounds in a file; without a path, the benchmark's own."""
        file = Path(path) if path else shipped("data/bounds") / "worldatlas.json"
        return read_json(file, cls, "a bounds file")

    def range_of(self, component: str) -> Range:
        """A component's range. A file from before its metric was added gets the shipped one."""
        return getattr(self, component, None) or getattr(Bounds.read(), component)

    def protocol_of(self, metric: str) -> str | None:
        """The only protocol whose values of ``metric`` these bounds score; None if they score any."""
        return self.protocols.get(metric)

    @property
    def provisional(self) -> bool:
        """Whether the MSE bound has no origin of its own, and so is still the one made for wrapped MSE."""
        origin = self.mse.calibration
        if origin is None:
            return True
        if self.mse.upper != WRAPPED_MSE_BOUND or origin.interval is None:
            return False
        # The old number outside the interval of its own calibration has been put back by hand.
        low, high = origin.interval
        return not low <= WRAPPED_MSE_BOUND <= high

    def error_ref_score(self, aepe: ArrayLike) -> Scores:
        """The AEPE score in the benchmark's current report files. Its leaderboard uses the linear one."""
        return 1 / (1 + np.maximum(0, np.asarray(aepe, dtype=float)) / self.aepe_error_ref)
