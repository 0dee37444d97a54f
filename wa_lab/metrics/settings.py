"""How to measure: every option in one object, with the meters and protocols that follow from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from wa_lab.errors import LackingDataError, WaLabError, require, require_whole
from wa_lab.files import PathLike
from wa_lab.metrics import METRICS
from wa_lab.metrics.backend import BUILT_IN, OFFICIAL, Backend, backend_of
from wa_lab.metrics.base import folder_of_weights, kept
from wa_lab.protocol import BENCHMARK_MAX_SIDE, PRECISIONS, Protocol
from wa_lab.video.choice import Choice


@dataclass(frozen=True)
class Settings:
    """The options of one measuring pass. Make one with ``of``, which checks what a user gave."""

    metrics: tuple[str, ...]
    backend: Backend
    weights: str | None
    device: str | None
    precision: str
    choice: Choice
    #: What was done to the videos before they came to be measured, such as "equal_terms".
    treatment: str = ""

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
        treatment: str = "",
        **choice: Any,
    ) -> Settings:
        """Return checked settings. ``choice`` holds the other fields of ``Choice``, spelled as the command's flags."""
        backend = backend_of(backend)
        device = None if device is None else str(device)
        require("precision", precision, PRECISIONS)
        require_whole("--max-side (max_side= in Python)", max_side, 32)
        for option in choice:
            require("option", option, sorted(cls.option_names()))
        if not backend.is_official and device not in (None, "cpu"):
            raise WaLabError(
                f"The {backend.name} backend runs on the CPU only, not on device {device!r}. Leave out --device "
                "(device= in Python)."
            )
        folder = folder_of_weights(weights) if backend.is_official else None
        chosen = Choice.of(int(max_side), **choice)
        return cls(_metric_names(metrics, backend), backend, folder, device, precision, chosen, treatment)

    @classmethod
    def option_names(cls) -> set[str]:
        """Return the names of the arguments of ``of`` that users give."""
        return {field.name for field in fields(cls) + fields(Choice)} - {"choice", "treatment"}

    @classmethod
    def of_protocol(
        cls, text: str, *, backend: Backend | None = None, device: object = None, **options: Any
    ) -> Settings:
        """Return the settings that measure as a stored row was measured.

        A row from a user's own backend needs that ``backend``. ``device`` applies where it is of use, and
        ``options`` may name the ``weights`` and ``metrics``.
        """
        protocol = Protocol.parse(text)
        if backend is None or backend.name != protocol.backend:
            backend = BUILT_IN.get(protocol.backend)
        if backend is None:
            raise LackingDataError(
                f"These values were measured by the backend {protocol.backend!r}, which is not built in. Pass that "
                "wa.Backend as backend=."
            )
        return cls.of(
            backend=backend,
            device=device if backend.is_official else None,
            precision=protocol.precision,
            max_side=protocol.max_side,
            treatment=protocol.version.partition("+")[2],
            **Choice.options_in(protocol),
            **options,
        )

    def cards(self) -> list[str]:
        """Return the devices that should each get a worker: every visible card, if none was named and one is of use."""
        if self.device or not self.backend.is_official:
            return []
        import torch

        count = torch.cuda.device_count() if torch.cuda.is_available() else 0
        return [f"cuda:{number}" for number in range(count)]

    def meter(self, name: str) -> Any:
        """Return the meter of the metric ``name``. Networks stay loaded until ``wa.release()``."""
        metric = METRICS[name]
        if not (self.backend.is_official and metric.needs):
            return metric.meter(self.backend)
        from wa_lab.metrics.official import METERS

        networks = kept(METERS[metric.needs], self.weights, self.device, self.precision)
        return networks if networks.metric is metric else metric.meter(networks)

    def protocol(self, metric: str, weights: str) -> Protocol:
        """Return the protocol of ``metric`` under these settings. ``weights`` is the label that its meter gives."""
        version = METRICS[metric].version
        plain = Protocol(self.backend.name, weights, self.choice.max_side, self.precision, version, str(self.choice))
        return plain.treated(self.treatment)


def _metric_names(asked: str | Sequence[str] | None, backend: Backend) -> tuple[str, ...]:
    """Return the metrics that were asked for, in the order of ``METRICS``. By default, all that the backend offers."""
    offered = tuple(name for name, metric in METRICS.items() if backend.offers(metric))
    if asked is None:
        return offered
    if isinstance(asked, str):
        asked = [name.strip() for name in asked.split(",")]
    for name in asked or [""]:
        require("metric", name, METRICS)
        if name not in offered:
            raise WaLabError(
                f"The backend {backend.name!r} cannot measure {name}: it needs {METRICS[name].needs}=. Give it that "
                f"function, or leave {name} out of metrics=."
            )
    return tuple(name for name in offered if name in asked)
