"""Backends: the estimators under the metrics' arithmetic. Only the official one imports torch."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from wa_lab.errors import WaLabError, require
from wa_lab.files import PathLike
from wa_lab.metrics import METRICS
from wa_lab.nets import classical
from wa_lab.protocol import PRECISIONS, UNSTATED

Estimator = Callable[[np.ndarray, np.ndarray], Any]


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

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"[^/\s]+( [^/\s]+)*", self.name):
            raise WaLabError(
                f"A backend's name is a few words without a slash, such as 'raft-small'; not {self.name!r}."
            )
        if self.name in (*BUILT_IN, UNSTATED):
            raise WaLabError(f"The name {self.name!r} is taken: give your backend another.")
        given = [estimator for estimator in (self.flow, self.interpolate) if estimator is not None]
        if not given or not all(map(callable, given)):
            raise WaLabError(f"The backend {self.name!r} needs a function as flow=, as interpolate=, or as both.")

    def _offers(self, metric: str) -> bool:
        needed = METRICS[metric].needs
        return needed is None or getattr(self, needed) is not None

    def _meter(self, metric: str, weights: PathLike | None, device: str | None, precision: str) -> Any:
        if device not in (None, "cpu"):
            raise WaLabError(f"The {self.name} backend is given arrays on the CPU only, not on device {device!r}.")
        return METRICS[metric].meter(self)


class _BuiltIn(Backend):
    def __post_init__(self) -> None:
        pass


class _Official(_BuiltIn):
    """Its networks share work between steps and stay on their device, so it brings meters of its own."""

    def _offers(self, metric: str) -> bool:
        return True

    def _meter(self, metric: str, weights: PathLike | None, device: str | None, precision: str) -> Any:
        from wa_lab.metrics.official import OfficialFlowMeter, OfficialSmoothnessMeter

        for meter in (OfficialFlowMeter, OfficialSmoothnessMeter):
            if meter.metric == metric:
                return meter(weights=weights, device=device, precision=precision)
        return METRICS[metric].meter(self)


BUILT_IN: dict[str, Backend] = {}
BUILT_IN["official"] = _Official("official")
BUILT_IN["classical"] = _BuiltIn("classical", classical.flow, classical.interpolate)


def backend_of(backend: str | Backend) -> Backend:
    if isinstance(backend, Backend):
        return backend
    require("backend", backend, BUILT_IN)
    return BUILT_IN[backend]


def open_meter(
    metric: str,
    *,
    backend: str | Backend = "official",
    weights: PathLike | None = None,
    device: str | None = None,
    precision: str = "reference",
) -> Any:
    """Load what ``metric`` needs, and nothing else. ``Settings.meter`` does so once, and keeps it."""
    require("metric", metric, METRICS)
    require("precision", precision, PRECISIONS)
    return backend_of(backend)._meter(metric, weights, device, precision)
