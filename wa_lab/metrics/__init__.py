"""The table of metrics, and their arithmetic: ``round_trip_error``, ``ssim_map`` and ``lpips``.

>>> list(wa.metrics.METRICS)
['aepe', 'smoothness']
"""

import lazy_loader

from wa_lab.metrics.aepe import AEPE
from wa_lab.metrics.aepe import round_trip_error as round_trip_error
from wa_lab.metrics.smoothness import SMOOTHNESS
from wa_lab.metrics.smoothness import ssim_map as ssim_map

METRICS = {metric.name: metric for metric in (AEPE, SMOOTHNESS)}

#: Every raw value by name.
RAW = {name: value for metric in METRICS.values() for name, value in metric.raw.items()}
#: The metric that each bounded raw value belongs to.
METRIC_OF = {component: name for name, metric in METRICS.items() for component in metric.components}

# Whatever reads a stored run imports this module, so torch waits until ``lpips`` is asked for.
__getattr__ = lazy_loader.attach(__name__, submod_attrs={"official": ["lpips"]})[0]
