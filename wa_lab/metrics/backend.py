"""Backends: the estimators under the metrics' arithmetic. The official one's networks are in ``official``."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from wa_lab.errors import WaLabError, require
from wa_lab.metrics.base import Metric, kept
from wa_lab.nets import classical
from wa_lab.protocol import BENCHMARK_BACKEND, NO_WEIGHTS, UNSTATED

Estimator = Callable[[np.ndarray, np.ndarray], Any]

#: The backends that are shipped, by name.
BUILT_IN: dict[str, Backend] = {}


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

    # These describe a meter on its estimators.
    weights = NO_WEIGHTS
    min_side = 32
    provenance: ClassVar = {"device": "cpu", "weights": [], "versions": {"numpy": np.__version__}}

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"[^/\s]+( [^/\s]+)*", self.name):
            raise WaLabError(
                f"{self.name!r} cannot be a backend's name. Use a few words without a slash, such as 'raft-small'."
            )
        if self.is_built_in or self.name == UNSTATED:
            raise WaLabError(f"The name {self.name!r} is taken: give your backend another.")
        given = [estimator for estimator in (self.flow, self.interpolate) if estimator is not None]
        if not (self.is_official or (given and all(map(callable, given)))):
            raise WaLabError(f"The backend {self.name!r} needs a function as flow=, as interpolate=, or as both.")

    @property
    def is_built_in(self) -> bool:
        """Whether it is shipped, so that any process has it. A user's networks live in the user's process."""
        return self.name in BUILT_IN

    @property
    def is_official(self) -> bool:
        """Whether it runs the benchmark's networks. No other reads a weights folder, or takes a device."""
        return self.name == BENCHMARK_BACKEND

    def offers(self, metric: Metric) -> bool:
        """Return whether it has the estimator that ``metric`` needs."""
        return self.is_official or metric.needs is None or getattr(self, metric.needs) is not None


OFFICIAL = Backend(BENCHMARK_BACKEND)
CLASSICAL = Backend("classical", classical.flow, classical.interpolate)
BUILT_IN.update(official=OFFICIAL, classical=CLASSICAL)


def backend_of(backend: str | Backend) -> Backend:
    """Return the backend that a user means: their own, or the built-in one of that name."""
    if isinstance(backend, Backend):
        return backend
    require("backend", backend, BUILT_IN)
    return BUILT_IN[backend]


def release() -> None:
    """Unload the networks that are kept between calls, and free their memory.

    >>> wa.release()
    """
    kept.cache_clear()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
