"""Calibrated bounds in the words of the benchmark's settings files."""

import json
from typing import Any

import yaml

from wa_lab.bounds import Bounds
from wa_lab.metrics import METRICS
from wa_lab.protocol import Protocol
from wa_lab.worldatlas.spec import NAMES

#: Beside ``name.json``, the files with these endings give its bounds in the words of the benchmark's settings.
ENDINGS = (".benchmark.yaml", ".leaderboard_scoring_v1.json", ".leaderboard_direct_scoring_v1.json")
#: How a YAML snippet and a JSON snippet begin, in every release. By these a file is known as one of ours.
BEGINNINGS = ("# The benchmark pins ", '{\n  "metrics": {\n')
MIGRATION_NOTE = (
    "The benchmark pins its leaderboard scoring files by their hashes, so changing one needs a policy migration. "
    "benchmark.yaml holds this bound too. Change both files together."
)
#: Always written: to the benchmark, no reducer means the geometric mean.
_REDUCER = {"reducer": "arithmetic_mean"}


def snippets(bounds: Bounds) -> dict[str, str]:
    """Each snippet by the ending of its file's name, for the metrics that were fitted to official values."""
    heading = f"# {MIGRATION_NOTE}\n"
    settings = {}
    policy = {}
    direct_policy = {}
    for metric, protocol in sorted(bounds.protocols.items()):
        if metric not in NAMES or Protocol.parse(protocol).status != "official":
            continue
        name = NAMES[metric].metric
        settings[name], policy[name] = _entries(bounds, metric)
        if metric == "aepe":  # the direct policy has no smoothness
            direct_policy[name] = policy[name]
        for component in METRICS[metric].components:
            if origin := bounds.range_of(component).calibration:
                heading += f"# {component}: {' '.join(origin.rule.split())}\n"
    if not settings:
        return {}
    config = yaml.safe_dump({"benchmark": {"normalization": settings}}, sort_keys=False, default_flow_style=None)
    policies = [json.dumps({"metrics": entries}, indent=2) + "\n" for entries in (policy, direct_policy) if entries]
    return dict(zip(ENDINGS, [heading + config, *policies], strict=False))


def _entries(bounds: Bounds, metric: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """A metric's entry in ``benchmark.yaml``, and that in a leaderboard scoring file."""
    ranges = {name: bounds.range_of(name) for name in METRICS[metric].components}
    components = [(name, own.lower, own.upper, own.higher_is_better) for name, own in ranges.items()]
    _, lower, upper, higher = components[0] if metric == "aepe" else map(list, zip(*components, strict=True))
    setting = {"empirical_min": lower, "empirical_max": upper, "higher_is_better": higher}
    if metric == "aepe":
        error_scale = {"error_ref": bounds.aepe_error_ref, "error_from": "raw"}
        return setting | error_scale, {"kind": "linear", "lower": lower, "upper": upper, "higher": higher}
    return setting | _REDUCER, {"kind": "components", "components": components} | _REDUCER
