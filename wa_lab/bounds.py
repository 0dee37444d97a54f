"""Raw values to scores: the bounds file and the benchmark's normalization formulas."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from wa_lab.errors import WaLabError, warn
from wa_lab.files import PathLike, check_output, shipped, user_path, write_text
from wa_lab.metrics import METRIC_OF, METRICS
from wa_lab.protocol import UNSTATED, Protocol
from wa_lab.schema import check_version, read_json

FORMAT_VERSION = 1
#: Fitted to an MSE that wrapped modulo 256.
WRAPPED_MSE_BOUND = 82.4014
#: Beside ``name.json``, these files give its bounds in the words of the benchmark's settings.
SNIPPET_ENDINGS = (".benchmark.yaml", ".leaderboard_scoring_v1.json", ".leaderboard_direct_scoring_v1.json")

Scores = NDArray[np.float64]
ProtocolText = Annotated[str, AfterValidator(lambda text: str(Protocol.parse(text)))]


class _Record(BaseModel):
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
        return self.upper if self.higher_is_better else self.lower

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
    def of(cls, given: PathLike | Bounds | None) -> Bounds:
        """What a ``bounds=`` argument names."""
        return given if isinstance(given, Bounds) else cls.read(given)

    @classmethod
    def read(cls, path: PathLike | None = None) -> Bounds:
        """Read a bounds file; without a path, the benchmark's own bounds."""
        return read_json(Path(path or shipped("data/bounds") / "worldatlas.json"), cls, "a bounds file")

    def save(
        self,
        path: PathLike,
        *,
        snippets: Callable[[Bounds], Mapping[str, str]] = lambda bounds: {},
        inputs: Iterable[Path] = (),
    ) -> list[Path]:
        """Write a bounds file, losing no bound that it holds. Returns the files written.

        Where the file has a bound of its own and these have the benchmark's, the file's stays. Where both have their
        own, the file is first copied. Snippets of what it held before are removed.

        Args:
            path: A new file, or a bounds file.
            snippets: Gives the text of each snippet, by its ending, for the bounds as they are written.
            inputs: Files that must not be written over.
        """
        path, inputs = user_path(path), list(inputs)
        check_output(path, "a bounds file", _is_bounds, inputs)
        earlier = Bounds.read(path) if _is_bounds(path) else Bounds.read()
        bounds = self._onto(earlier, path)
        stem, texts = path.name.removesuffix(".json"), snippets(bounds)
        beside = {ending: path.parent / (stem + ending) for ending in SNIPPET_ENDINGS}
        twin = path.parent / (stem if stem != path.name else f"{stem}.json")
        if _is_bounds(twin) and (texts or any(map(_is_snippet, beside.values()))):
            raise WaLabError(f"{path} would share its snippets with {twin}: name another file to write.")
        for ending in texts:
            check_output(beside[ending], "a snippet of wa-lab's", _is_snippet, inputs)
        if kept := bounds._own_beside(self):
            warn(f"{path} keeps what it held for another component ({kept}), which this result's scores do not use.")
        if replaced := earlier._own_beside(bounds):
            content = path.read_text(encoding="utf-8")
            copy = path.with_name(f"{stem}.earlier-{hashlib.sha256(content.encode()).hexdigest()[:8]}.json")
            write_text(copy, content)
            warn(f"{path} held another bound ({replaced}). That file is kept as {copy.name}.")
        for stale in filter(_is_snippet, beside.values() if bounds != earlier else ()):
            stale.unlink()
        write_text(path, bounds.model_dump_json(indent=2) + "\n")
        for ending, text in texts.items():
            write_text(beside[ending], text)
        return [path, *(beside[ending] for ending in texts)]

    def _onto(self, earlier: Bounds, path: Path) -> Bounds:
        """These bounds, with those that only ``earlier`` has changed. The benchmark's own set replaces them all."""
        benchmark, protocols, kept = Bounds.read(), dict(self.protocols), {}
        for name, own in earlier if self != benchmark else ():
            usual = getattr(benchmark, name, None)
            if name in ("name", "protocols") or own == usual or getattr(self, name, usual) != usual:
                continue
            kept[name], metric = own, METRIC_OF.get(name, "")
            if (theirs := earlier.protocol_of(metric)) and protocols.setdefault(metric, theirs) != theirs:
                raise WaLabError(
                    f"{path} holds a bound on {name} for protocol {theirs}, which cannot stand beside one for "
                    f"{protocols[metric]}: name another file to write."
                )
        return self.model_copy(update=kept | {"protocols": protocols})

    def _own_beside(self, other: Bounds) -> str:
        """The bounds that are neither the benchmark's nor those of ``other``, in words."""
        ranges = {name: self.range_of(name) for name in METRIC_OF}
        known = other, Bounds.read()
        own = [name for name in ranges if all(ranges[name] != bounds.range_of(name) for bounds in known)]
        return " and ".join(f"{name} {ranges[name].worst:.6g}" for name in own)

    def range_of(self, component: str) -> Range:
        """A file from before a metric was added has the shipped range for it."""
        return getattr(self, component, None) or getattr(Bounds.read(), component)

    def protocol_of(self, metric: str) -> str | None:
        return self.protocols.get(metric)

    @property
    def provisional(self) -> bool:
        """Whether the MSE bound has no origin of its own, and so is still the one made for wrapped MSE."""
        if (origin := self.mse.calibration) is None:
            return True
        low, high = origin.interval or (self.mse.upper,) * 2
        return self.mse.upper == WRAPPED_MSE_BOUND and not low <= self.mse.upper <= high  # put back by hand

    def smoothness(self, mse: ArrayLike, ssim: ArrayLike, lpips: ArrayLike, *, has_lpips: ArrayLike = True) -> Scores:
        """The mean of the independently normalized components. The classical backend has no LPIPS."""
        two = self.mse.score(mse) + self.ssim.score(ssim)
        return np.where(has_lpips, (two + self.lpips.score(lpips)) / 3, two / 2)

    def error_ref_score(self, aepe: ArrayLike) -> Scores:
        """The AEPE score in the benchmark's current report files. Its leaderboard uses the linear one."""
        return 1 / (1 + np.maximum(0, np.asarray(aepe, dtype=float)) / self.aepe_error_ref)


def _is_bounds(path: Path) -> bool:
    return re.search(r'"format"\s*:\s*"wa_lab.bounds"', _beginning(path)) is not None


def _is_snippet(path: Path) -> bool:
    return _beginning(path).startswith(("# The benchmark pins ", '{\n  "metrics": {\n'))


def _beginning(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(100_000)
