"""What a backend is: a user's own estimators, and the properties that built-in ones state differently."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import cv2
import numpy as np

from wa_lab.errors import WaLabError
from wa_lab.files import PathLike
from wa_lab.metrics.base import Meter, Metric
from wa_lab.protocol import NO_WEIGHTS, UNSTATED

Estimator = Callable[[np.ndarray, np.ndarray], Any]

#: The backends that are shipped, by name. This package's ``__init__`` lists them.
BUILT_IN: dict[str, Backend] = {}


@dataclass(frozen=True)
class Loading:
    """How a backend is to load its networks."""

    weights: PathLike | None  # a folder
    device: str | None
    precision: str


@dataclass(frozen=True, eq=False)
class Backend:
    """Your own estimators, under the benchmark's arithmetic. Their values are ``proxy``.

    Args:
        name: Goes into the protocol, so give each network and checkpoint its own.
        flow: ``flow(first, second)`` returns H×W×2 pixels, x then y. Without it there is no AEPE.
        interpolate: ``interpolate(before, after)`` returns the frame between. Without it there is no smoothness.
            There is no LPIPS either way, so smoothness is the mean of the MSE and SSIM scores.

    Pictures are uint8 RGB arrays, H×W×3. An answer may also be a tensor, on any device.

    >>> hold = wa.Backend("hold", interpolate=lambda before, after: before)
    >>> wa.measure("videos/model_a/boat.mp4", backend=hold).values["smoothness_protocol"]
    'hold/none/1920/reference/v2_float32_mse'
    """

    name: str
    flow: Estimator | None = None
    interpolate: Estimator | None = None

    #: It is shipped, so any process can find it by name. A user's networks live in the user's process and thread.
    is_built_in: ClassVar[bool] = False
    #: Its networks are the benchmark's.
    is_benchmarks: ClassVar[bool] = False
    #: It reads a weights folder.
    loads_weights: ClassVar[bool] = False
    #: It runs on the device that ``device=`` names.
    uses_device: ClassVar[bool] = False
    #: A Ray worker should be given a GPU for it. A user's estimators may well use one by themselves.
    wants_gpu: ClassVar[bool] = True
    #: Its meters are slow to open, so they are kept between calls until ``wa.release()``.
    stays_loaded: ClassVar[bool] = False
    #: The most worker processes that it gains from on one machine, without Ray.
    most_processes: ClassVar[int] = 1
    #: The most cores that one worker gains from.
    most_cores: ClassVar[int] = 4

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"[^/\s]+( [^/\s]+)*", self.name):
            raise WaLabError(
                f"{self.name!r} cannot be a backend's name. Use a few words without a slash, such as 'raft-small'."
            )
        if self.name in BUILT_IN or self.name == UNSTATED:
            raise WaLabError(f"The name {self.name!r} is taken: give your backend another.")
        given = [estimator for estimator in (self.flow, self.interpolate) if estimator is not None]
        if not given or not all(callable(estimator) for estimator in given):
            raise WaLabError(f"The backend {self.name!r} needs a function as flow=, as interpolate=, or as both.")

    @property
    def weights_label(self) -> str:
        """What a protocol calls the weights behind ``flow`` and ``interpolate``."""
        return NO_WEIGHTS

    @property
    def min_side(self) -> int:
        """The shortest side, in pixels, of a picture that the estimators are given."""
        return 32

    @property
    def provenance(self) -> dict[str, Any]:
        """The device, weights and library versions behind the estimators, fit for JSON."""
        return {"device": "cpu", "weights": [], "versions": {"numpy": np.__version__, "opencv": cv2.__version__}}

    def offers(self, metric: Metric) -> bool:
        """Return whether it has the estimator that ``metric`` needs."""
        return metric.needs is None or getattr(self, metric.needs) is not None

    def open_meter(self, metric: Metric, loading: Loading) -> Meter:
        """Return a new meter of ``metric``."""
        if loading.device not in (None, "cpu"):
            raise WaLabError(
                f"The {self.name} backend runs on the CPU only, not on device {loading.device!r}. Leave out --device "
                "(device= in Python)."
            )
        return metric.meter(self)

    def meter(self, metric: Metric, loading: Loading) -> Meter:
        """Return a meter of ``metric``: the one from an earlier call, if this backend stays loaded."""
        if not self.stays_loaded:
            return self.open_meter(metric, loading)
        key = (self, metric.name, loading)
        if key not in _kept_meters:
            _kept_meters[key] = self.open_meter(metric, loading)
        return _kept_meters[key]


class BuiltInBackend(Backend):
    """A backend that is shipped. It travels to workers as its name alone."""

    is_built_in = True

    def __post_init__(self) -> None:
        """Skip the checks, which are for what a user gives."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _built_in, (self.name,)

    def __repr__(self) -> str:
        return f"<the {self.name} backend>"


def _built_in(name: str) -> Backend:
    return BUILT_IN[name]


_kept_meters: dict[tuple[Backend, str, Loading], Meter] = {}


def release() -> None:
    """Unload the networks that ``measure``, ``inspect`` and ``explore`` keep between calls, and free their memory.

    >>> wa.release()
    """
    _kept_meters.clear()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
