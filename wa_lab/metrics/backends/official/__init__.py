"""The official backend: the benchmark's procedure on SEA-RAFT, VFIMamba and LPIPS.

This module imports no torch. The others here do, and are imported when the first network is loaded.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from wa_lab.metrics.aepe import AEPE
from wa_lab.metrics.backends.backend import Backend, BuiltInBackend, Loading
from wa_lab.metrics.base import Meter, Metric
from wa_lab.metrics.smoothness import SMOOTHNESS
from wa_lab.protocol import BENCHMARK_BACKEND

#: For each estimator, the benchmark's metric whose meter holds the network.
_HOLDERS = {"flow": AEPE, "interpolate": SMOOTHNESS}


class OfficialBackend(BuiltInBackend):
    """One process of it uses every core, or a GPU.

    The benchmark's two metrics get meters that work in batches and share work between steps. Any other metric gets
    the same networks as plain estimators.
    """

    is_benchmarks = True
    loads_weights = True
    uses_device = True
    stays_loaded = True

    def offers(self, metric: Metric) -> bool:
        return True

    def open_meter(self, metric: Metric, loading: Loading) -> Meter:
        if metric.needs is None:
            return metric.meter(self)
        holder = _HOLDERS[metric.needs]
        if metric is holder:
            from wa_lab.metrics.backends.official.meters import NETWORK_METERS

            network_meter = NETWORK_METERS[metric.name]
            return network_meter(weights=loading.weights, device=loading.device, precision=loading.precision)
        networks: Any = self.meter(holder, loading)
        estimators = {metric.needs: networks.estimate}
        return metric.meter(_LoadedBackend(self.name, networks=networks, **estimators))


@dataclass(frozen=True, eq=False)
class _LoadedBackend(Backend):
    """The official backend as a further metric's meter sees it: one estimator, on a network that is loaded."""

    networks: Meter = field(kw_only=True)

    def __post_init__(self) -> None:
        """Skip the checks, which would refuse the official backend's name."""

    @property
    def weights_label(self) -> str:
        return self.networks.weights

    @property
    def min_side(self) -> int:
        return self.networks.min_side

    @property
    def provenance(self) -> dict[str, Any]:
        return self.networks.provenance


OFFICIAL = OfficialBackend(BENCHMARK_BACKEND)
