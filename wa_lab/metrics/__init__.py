"""The table of metrics. The rest of the package asks it, and ``settings.Settings`` opens their meters."""

from wa_lab.metrics.aepe import AEPE
from wa_lab.metrics.smoothness import SMOOTHNESS

METRICS = {metric.name: metric for metric in (AEPE, SMOOTHNESS)}

#: Every raw value by name.
RAW = {name: value for metric in METRICS.values() for name, value in metric.raw.items()}
#: The metric that each bounded raw value belongs to.
METRIC_OF = {component: name for name, metric in METRICS.items() for component in metric.components}
