"""Backends: the estimators under the metrics' arithmetic. Only the official one imports torch, when it loads.

Each has a module, and states its own properties there. Other code asks for a property, never for a name.
"""

from __future__ import annotations

from typing import Any

from wa_lab.errors import require
from wa_lab.files import PathLike
from wa_lab.metrics import METRICS
from wa_lab.metrics.backends.backend import BUILT_IN, Backend, Loading
from wa_lab.metrics.backends.classical import CLASSICAL
from wa_lab.metrics.backends.official import OFFICIAL
from wa_lab.protocol import PRECISIONS

__all__ = ["BUILT_IN", "CLASSICAL", "OFFICIAL", "Backend", "backend_of", "open_meter"]

BUILT_IN.update({backend.name: backend for backend in (OFFICIAL, CLASSICAL)})


def backend_of(backend: str | Backend) -> Backend:
    """Return the backend that a user means: their own, or the built-in one of that name."""
    if isinstance(backend, Backend):
        return backend
    require("backend", backend, BUILT_IN)
    return BUILT_IN[backend]


def open_meter(
    metric: str,
    *,
    backend: str | Backend = OFFICIAL,
    weights: PathLike | None = None,
    device: str | None = None,
    precision: str = "reference",
) -> Any:
    """Return a new meter, having loaded what ``metric`` needs and nothing else. ``Settings.meter`` may reuse one."""
    require("metric", metric, METRICS)
    require("precision", precision, PRECISIONS)
    return backend_of(backend).open_meter(METRICS[metric], Loading(weights, device, precision))
