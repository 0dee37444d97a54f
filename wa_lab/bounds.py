"""Raw values to scores: the bounds file and the benchmark's normalization formulas."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from wa_lab.files import PathLike, shipped, write_text
from wa_lab.metrics import METRIC_OF, METRICS
from wa_lab.protocol import Protocol
from wa_lab.schema import check_version, read_json

FORMAT_VERSION = 1
#: Fitted to an MSE that wrapped modulo 256. A corrected MSE scored against it is provisional.
WRAPPED_MSE_BOUND = 82.4014

Scores = NDArray[np.float64]
ProtocolText = Annotated[str, AfterValidator(lambda text: str(Protocol.parse(text)))]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Origin(_Record):
    """How a bound was calibrated, and on what."""

    rule: str
    q: float | None
    interval: tuple[float, float] | None
    resamples: int
    seed: int
    status: str
    videos: int
    cases: int
    models: list[str]
    fingerprint: str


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

    def score(self, raw: ArrayLike) -> Scores:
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
        if unknown := (self.__pydantic_extra__.keys() - METRIC_OF) | (self.protocols.keys() - METRICS):
            raise ValueError(f"{min(unknown)} is no metric or raw value")
        return self

    @classmethod
    def read(cls, path: PathLike | None = None) -> Bounds:
        """Read a bounds file; without a path, the benchmark's own bounds."""
        return read_json(Path(path or shipped("data/bounds") / "worldatlas.json"), cls, "a bounds file")

    def save(self, path: PathLike) -> None:
        write_text(Path(path), self.model_dump_json(indent=2) + "\n")

    def range_of(self, component: str) -> Range:
        """A file from before a metric was added has the shipped range for it."""
        return getattr(self, component, None) or getattr(Bounds.read(), component)

    def protocol_of(self, metric: str) -> str | None:
        return self.protocols.get(metric)

    @property
    def provisional(self) -> bool:
        return self.mse.upper == WRAPPED_MSE_BOUND

    def smoothness(self, mse: ArrayLike, ssim: ArrayLike, lpips: ArrayLike, *, has_lpips: ArrayLike = True) -> Scores:
        """The mean of the independently normalized components. The classical backend has no LPIPS."""
        two = self.mse.score(mse) + self.ssim.score(ssim)
        return np.where(has_lpips, (two + self.lpips.score(lpips)) / 3, two / 2)

    def error_ref_score(self, aepe: ArrayLike) -> Scores:
        """The AEPE score in the benchmark's current report files. Its leaderboard uses the linear one."""
        return 1 / (1 + np.maximum(0, np.asarray(aepe, dtype=float)) / self.aepe_error_ref)
