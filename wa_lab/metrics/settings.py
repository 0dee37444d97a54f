"""How to measure: every option in one object, with the meters, frames and protocols that follow from it."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from numbers import Integral
from typing import Any

from wa_lab.errors import WaLabError, require
from wa_lab.files import PathLike, absolute
from wa_lab.metrics import METRICS
from wa_lab.metrics.backends import BUILT_IN, Backend, backend_of, open_meter
from wa_lab.protocol import BENCHMARK_MAX_SIDE, PRECISIONS, Protocol
from wa_lab.video.choice import Choice

_loaded = cache(open_meter)


@dataclass(frozen=True)
class Settings:
    """Make one with ``of``, which checks what a user gave."""

    metrics: tuple[str, ...]
    backend: str | Backend  # a built-in one goes by its name
    weights: str | None  # absolute, because workers on other machines have another working folder and environment
    device: str | None
    precision: str
    choice: Choice

    @classmethod
    def of(
        cls,
        *,
        metrics: str | Sequence[str] | None = None,
        backend: str | Backend = "official",
        weights: PathLike | None = None,
        device: object = None,
        precision: str = "reference",
        max_side: int = BENCHMARK_MAX_SIDE,
        **choice: Any,
    ) -> Settings:
        """``choice`` holds the other fields of ``Choice``, as the command's flags spell them."""
        offered = [name for name in METRICS if backend_of(backend)._offers(name)]
        names = [name.strip() for name in metrics.split(",")] if isinstance(metrics, str) else metrics
        for name in offered if names is None else names or [""]:
            require("metric", name, METRICS)
            if name not in offered:
                raise WaLabError(f"The backend {backend_of(backend).name!r} needs {METRICS[name].needs}= for {name}.")
        require("precision", precision, PRECISIONS)
        if not isinstance(max_side, Integral) or max_side < 32:
            raise WaLabError(f"The size cap (max side) is a whole number of pixels, at least 32; not {max_side!r}.")
        for option in choice:
            require("option", option, [field.name for field in fields(Choice)])
        weights = (weights or os.environ.get("WA_LAB_WEIGHTS")) if backend == "official" else None
        return cls(
            tuple(name for name in offered if names is None or name in names),
            backend,
            str(absolute(weights)) if weights else None,
            None if device is None else str(device),
            precision,
            Choice.of(int(max_side), **choice),
        )

    @classmethod
    def of_protocol(
        cls, text: str, *, backend: Backend | None = None, weights: PathLike | None = None, device: object = None
    ) -> Settings:
        """The settings that measure as a stored row was measured. One of a user's own needs that ``backend``."""
        protocol = Protocol.parse(text)
        if protocol.backend not in BUILT_IN and getattr(backend, "name", None) != protocol.backend:
            raise WaLabError(f"These values are from the backend {protocol.backend!r}: pass that as backend=.")
        return cls.of(
            backend=protocol.backend if protocol.backend in BUILT_IN or backend is None else backend,
            weights=weights,
            device=device if protocol.backend == "official" else None,
            precision=protocol.precision,
            max_side=protocol.max_side,
            **Choice.options_in(protocol),
        )

    def meter(self, metric: str) -> Any:
        """The meter of ``metric``. Networks stay loaded until ``release``."""
        load = _loaded if self.backend == "official" else open_meter
        return load(metric, backend=self.backend, weights=self.weights, device=self.device, precision=self.precision)

    def protocol(self, metric: str, weights: str) -> Protocol:
        """``weights`` is what the metric's meter calls its own."""
        name, version = backend_of(self.backend).name, METRICS[metric].version
        return Protocol(name, weights, self.choice.max_side, self.precision, version, str(self.choice))


def release() -> None:
    """Unload the networks that ``measure``, ``inspect`` and ``explore`` keep between calls, and free their memory.

    >>> wa.release()
    """
    _loaded.cache_clear()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
