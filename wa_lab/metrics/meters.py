"""Open a meter for one metric. Only the official backend imports torch."""

from __future__ import annotations

from typing import Literal, overload

from wa_lab.errors import WaLabError, require
from wa_lab.files import PathLike
from wa_lab.metrics.base import FlowMaps, FlowMeter, Meter, SmoothnessMaps, SmoothnessMeter
from wa_lab.metrics.classical import ClassicalFlowMeter, ClassicalSmoothnessMeter
from wa_lab.protocol import BACKENDS, METRICS, PRECISIONS

__all__ = ["FlowMaps", "FlowMeter", "Meter", "SmoothnessMaps", "SmoothnessMeter", "open_meter"]


@overload
def open_meter(
    metric: Literal["aepe"],
    *,
    backend: str = ...,
    weights: PathLike | None = ...,
    device: str | None = ...,
    precision: str = ...,
) -> FlowMeter: ...
@overload
def open_meter(
    metric: Literal["smoothness"],
    *,
    backend: str = ...,
    weights: PathLike | None = ...,
    device: str | None = ...,
    precision: str = ...,
) -> SmoothnessMeter: ...
@overload
def open_meter(
    metric: str, *, backend: str = ..., weights: PathLike | None = ..., device: str | None = ..., precision: str = ...
) -> FlowMeter | SmoothnessMeter: ...
def open_meter(
    metric: str,
    *,
    backend: str = "official",
    weights: PathLike | None = None,
    device: str | None = None,
    precision: str = "reference",
) -> FlowMeter | SmoothnessMeter:
    """Load what ``metric`` ("aepe" or "smoothness") needs, and nothing else.

    ``weights`` is a folder, by default ``WA_LAB_WEIGHTS``; what it lacks is downloaded. ``device`` is a torch
    device such as "cuda:1", by default CUDA if there is one. The classical backend has no weights, runs on
    the CPU and computes the same at either precision.
    """
    require("metric", metric, METRICS)
    require("backend", backend, BACKENDS)
    require("precision", precision, PRECISIONS)
    if backend == "classical":
        if device not in (None, "cpu"):
            raise WaLabError(f"The classical backend runs on the CPU only, not on device {device!r}.")
        return ClassicalFlowMeter() if metric == "aepe" else ClassicalSmoothnessMeter()

    from wa_lab.metrics.official import OfficialFlowMeter, OfficialSmoothnessMeter

    official = OfficialFlowMeter if metric == "aepe" else OfficialSmoothnessMeter
    return official(weights=weights, device=device, precision=precision)
