"""How to measure: every option in one object, with the meters and protocols that follow from it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any

from wa_lab.errors import LackingDataError, WaLabError, quoted, require
from wa_lab.files import PathLike, absolute
from wa_lab.metrics import METRICS
from wa_lab.metrics.backends import BUILT_IN, OFFICIAL, Backend, backend_of
from wa_lab.metrics.backends.backend import Loading
from wa_lab.protocol import BENCHMARK_MAX_SIDE, PRECISIONS, Protocol
from wa_lab.video.choice import Choice


@dataclass(frozen=True)
class Settings:
    """The options of one measuring pass. Make one with ``of``, which checks what a user gave."""

    metrics: tuple[str, ...]
    backend: Backend
    weights: str | None  # absolute, because workers on other machines have another working folder and environment
    device: str | None
    precision: str
    choice: Choice

    @classmethod
    def of(
        cls,
        *,
        metrics: str | Sequence[str] | None = None,
        backend: str | Backend = OFFICIAL,
        weights: PathLike | None = None,
        device: object = None,
        precision: str = "reference",
        max_side: int = BENCHMARK_MAX_SIDE,
        **choice: Any,
    ) -> Settings:
        """Return checked settings. ``choice`` holds the other fields of ``Choice``, spelled as the command's flags."""
        backend = backend_of(backend)
        names = _metric_names(metrics, backend)
        require("precision", precision, PRECISIONS)
        if not isinstance(max_side, Integral) or max_side < 32:
            raise WaLabError(
                "--max-side (max_side= in Python) must be a whole number of pixels, at least 32, not "
                f"{quoted(max_side)}."
            )
        for option in choice:
            require("option", option, [field.name for field in fields(Choice)])
        return cls(
            metrics=names,
            backend=backend,
            weights=_weights_folder(weights) if backend.loads_weights else None,
            device=None if device is None else str(device),
            precision=precision,
            choice=Choice.of(int(max_side), **choice),
        )

    @classmethod
    def option_names(cls) -> set[str]:
        """Return the names of all the arguments of ``of``."""
        return {field.name for field in (*fields(cls), *fields(Choice))} - {"choice"}

    @classmethod
    def of_protocol(
        cls, text: str, *, backend: Backend | None = None, weights: PathLike | None = None, device: object = None
    ) -> Settings:
        """Return the settings that measure as a stored row was measured.

        A row from a user's own backend needs that ``backend``. ``weights`` and ``device`` apply where they are of use.
        """
        protocol = Protocol.parse(text)
        known = {backend.name: backend} if backend else {}
        known |= BUILT_IN
        if protocol.backend not in known:
            raise LackingDataError(
                f"These values were measured by the backend {protocol.backend!r}, which is not built in. Pass that "
                "wa.Backend as backend=."
            )
        backend = known[protocol.backend]
        return cls.of(
            backend=backend,
            weights=weights,
            device=device if backend.uses_device else None,
            precision=protocol.precision,
            max_side=protocol.max_side,
            **Choice.options_in(protocol),
        )

    def meter(self, metric: str) -> Any:
        """Return the meter of ``metric``. Networks stay loaded until ``wa.release()``."""
        return self.backend.meter(METRICS[metric], Loading(self.weights, self.device, self.precision))

    def protocol(self, metric: str, weights: str) -> Protocol:
        """Return the protocol of ``metric`` under these settings. ``weights`` is the label that its meter gives."""
        return Protocol(
            backend=self.backend.name,
            weights=weights,
            max_side=self.choice.max_side,
            precision=self.precision,
            version=METRICS[metric].version,
            choice=str(self.choice),
        )


def _metric_names(asked: str | Sequence[str] | None, backend: Backend) -> tuple[str, ...]:
    """Return the metrics that were asked for, in the order of ``METRICS``. By default, all that the backend offers."""
    if asked is None:
        return tuple(name for name, metric in METRICS.items() if backend.offers(metric))
    if isinstance(asked, str):
        asked = [name.strip() for name in asked.split(",")]
    if not asked:
        raise WaLabError(f"No metric is named: choose {' or '.join(METRICS)}.")
    for name in asked:
        require("metric", name, METRICS)
        if not backend.offers(METRICS[name]):
            raise WaLabError(
                f"The backend {backend.name!r} cannot measure {name}: it needs {METRICS[name].needs}=. Give it that "
                f"function, or leave {name} out of metrics=."
            )
    return tuple(name for name in METRICS if name in asked)


def _weights_folder(given: PathLike | None) -> str | None:
    folder = given or os.environ.get("WA_LAB_WEIGHTS")
    return str(absolute(folder)) if folder else None
