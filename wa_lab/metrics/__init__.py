"""The table of metrics, and their arithmetic. Importing it loads no library but NumPy."""

from __future__ import annotations

import numpy as np

from wa_lab.files import PathLike
from wa_lab.metrics.aepe import AEPE, round_trip_error
from wa_lab.metrics.base import folder_of_weights, kept
from wa_lab.metrics.smoothness import SMOOTHNESS, require_pictures, ssim_map

__all__ = ["METRICS", "METRIC_OF", "RAW", "lpips", "round_trip_error", "ssim_map"]

METRICS = {metric.name: metric for metric in (AEPE, SMOOTHNESS)}

#: Every raw value by name.
RAW = {name: value for metric in METRICS.values() for name, value in metric.raw.items()}
#: The metric that each bounded raw value belongs to.
METRIC_OF = {component: name for name, metric in METRICS.items() for component in metric.components}


def lpips(
    one: np.ndarray,
    other: np.ndarray,
    weights: PathLike | None = None,
    device: str | None = None,
    *,
    signed: bool = False,
) -> float:
    """Return LPIPS 0.1 on AlexNet, which is 0 for equal pictures. The network stays loaded until ``wa.release()``.

    Args:
        one: A picture, H×W×3 uint8. Its channels go in as they are: the network was made for RGB, and the benchmark
            gives it BGR.
        other: A picture of the same size.
        weights: A weights folder, as for ``wa.score``.
        device: Where the network runs, such as "cuda:1".
        signed: True scales the levels to −1…1, as LPIPS's authors do. The benchmark scales them to 0…1.

    >>> step = next(wa.flows("videos/model_a/boat.mp4", backend="classical"))
    >>> wa.metrics.lpips(step.first, step.first)  # doctest: +SKIP
    0.0
    """
    from wa_lab.metrics.official import lpips_on

    require_pictures(one, other)
    return kept(lpips_on, folder_of_weights(weights), device)(one, other, signed)
