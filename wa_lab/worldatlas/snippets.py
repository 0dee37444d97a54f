"""Calibrated bounds in the words of the benchmark's settings files."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import yaml

from wa_lab.bounds import Bounds
from wa_lab.metrics import METRICS
from wa_lab.protocol import Protocol
from wa_lab.worldatlas.spec import NAMES

_CONFIG = ".benchmark.yaml"
_POLICY = ".leaderboard_scoring_v1.json"
_DIRECT_POLICY = ".leaderboard_direct_scoring_v1.json"
#: Beside ``name.json``, these files give its bounds in the words of the benchmark's settings.
SNIPPET_ENDINGS = (_CONFIG, _POLICY, _DIRECT_POLICY)
#: How a YAML snippet and a JSON snippet begin, in every release. By these a file is known as one of ours.
SNIPPET_BEGINNINGS = ("# The benchmark pins ", '{\n  "metrics": {\n')
MIGRATION_NOTE = (
    "The benchmark pins its leaderboard scoring files by their hashes, so changing one needs a policy migration. "
    "benchmark.yaml holds this bound too. Change both files together."
)
#: Always written: to the benchmark, no reducer means the geometric mean.
_REDUCER = "arithmetic_mean"


def snippets(bounds: Bounds) -> dict[str, str]:
    """Each snippet by the ending of its file's name, for the metrics that were fitted to official values."""
    metrics = []
    for metric, protocol in sorted(bounds.protocols.items()):
        if metric in NAMES and Protocol.parse(protocol).status == "official":
            metrics.append(metric)
    texts = {}
    if metrics:
        texts[_CONFIG], texts[_POLICY] = settings(bounds, *metrics)
    if "aepe" in metrics:  # the direct policy has no smoothness
        texts[_DIRECT_POLICY] = _policy_text(bounds, ["aepe"])
    return texts


def settings(bounds: Bounds, *metrics: str) -> tuple[str, str]:
    """The entries for ``benchmark.yaml`` and for a leaderboard scoring file."""
    return _config_text(bounds, metrics), _policy_text(bounds, metrics)


def _config_text(bounds: Bounds, metrics: Sequence[str]) -> str:
    """The entries for ``benchmark.yaml``, under comments that say how each bound was fitted."""
    comments = [MIGRATION_NOTE]
    for metric in metrics:
        for component in METRICS[metric].components:
            if origin := bounds.range_of(component).calibration:
                rule_on_one_line = " ".join(origin.rule.split())
                comments.append(f"{component}: {rule_on_one_line}")
    heading = "".join(f"# {comment}\n" for comment in comments)
    entries = {NAMES[metric].metric: _config_entry(bounds, metric) for metric in metrics}
    return heading + yaml.safe_dump({"benchmark": {"normalization": entries}}, sort_keys=False, default_flow_style=None)


def _config_entry(bounds: Bounds, metric: str) -> dict[str, Any]:
    if metric == "aepe":
        return {
            "empirical_min": bounds.aepe.lower,
            "empirical_max": bounds.aepe.upper,
            "higher_is_better": bounds.aepe.higher_is_better,
            "error_ref": bounds.aepe_error_ref,
            "error_from": "raw",
        }
    ranges = [bounds.range_of(component) for component in METRICS[metric].components]
    return {
        "empirical_min": [own.lower for own in ranges],
        "empirical_max": [own.upper for own in ranges],
        "higher_is_better": [own.higher_is_better for own in ranges],
        "reducer": _REDUCER,
    }


def _policy_text(bounds: Bounds, metrics: Sequence[str]) -> str:
    entries = {NAMES[metric].metric: _policy_entry(bounds, metric) for metric in metrics}
    return json.dumps({"metrics": entries}, indent=2) + "\n"


def _policy_entry(bounds: Bounds, metric: str) -> dict[str, Any]:
    if metric == "aepe":
        own = bounds.aepe
        return {"kind": "linear", "lower": own.lower, "upper": own.upper, "higher": own.higher_is_better}
    components = []
    for component in METRICS[metric].components:
        own = bounds.range_of(component)
        components.append([component, own.lower, own.upper, own.higher_is_better])
    return {"kind": "components", "components": components, "reducer": _REDUCER}
