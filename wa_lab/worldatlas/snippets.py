"""Calibrated bounds in the words of the benchmark's settings files."""

from __future__ import annotations

import json
from typing import Any

import yaml

from wa_lab.bounds import Bounds
from wa_lab.metrics import METRICS
from wa_lab.protocol import Protocol
from wa_lab.worldatlas.reports import NAMES

#: Beside ``name.json``, these files give its bounds in the words of the benchmark's settings.
SNIPPET_ENDINGS = (".benchmark.yaml", ".leaderboard_scoring_v1.json", ".leaderboard_direct_scoring_v1.json")
MIGRATION_NOTE = (
    "The benchmark pins its leaderboard scoring files by their hashes, so changing one needs a policy migration. "
    "Change benchmark.yaml in the same commit: the bound stands in each."
)


def settings(bounds: Bounds, *metrics: str) -> tuple[str, str]:
    """The entries for ``benchmark.yaml`` and for a leaderboard scoring file."""
    entries = {NAMES[metric][0]: _entries(bounds, metric) for metric in metrics}
    config = {"benchmark": {"normalization": {name: entry[0] for name, entry in entries.items()}}}
    policy = {"metrics": {name: entry[1] for name, entry in entries.items()}}
    origins = {name: bounds.range_of(name).calibration for metric in metrics for name in METRICS[metric].components}
    comments = [MIGRATION_NOTE, *(f"{name}: {' '.join(o.rule.split())}" for name, o in origins.items() if o)]
    heading = "".join(f"# {comment}\n" for comment in comments)
    return heading + yaml.safe_dump(config, sort_keys=False, default_flow_style=None), json.dumps(
        policy, indent=2
    ) + "\n"


def _entries(bounds: Bounds, metric: str) -> tuple[dict[str, Any], dict[str, Any]]:
    if metric == "aepe":
        lower, upper, higher = bounds.aepe.lower, bounds.aepe.upper, bounds.aepe.higher_is_better
        normalization = {"empirical_min": lower, "empirical_max": upper, "higher_is_better": higher}
        error_ref = {"error_ref": bounds.aepe_error_ref, "error_from": "raw"}
        return normalization | error_ref, {"kind": "linear", "lower": lower, "upper": upper, "higher": higher}
    parts = {name: bounds.range_of(name) for name in METRICS[metric].components}
    reducer = {"reducer": "arithmetic_mean"}  # left out, it would mean the geometric mean
    lists = {
        "empirical_min": [part.lower for part in parts.values()],
        "empirical_max": [part.upper for part in parts.values()],
        "higher_is_better": [part.higher_is_better for part in parts.values()],
    }
    components = [[name, part.lower, part.upper, part.higher_is_better] for name, part in parts.items()]
    return lists | reducer, {"kind": "components", "components": components} | reducer


def snippets(bounds: Bounds) -> dict[str, str]:
    """Each snippet by the ending of its file's name, for the metrics that were fitted to official values."""
    official = {
        metric for metric, protocol in bounds.protocols.items() if Protocol.parse(protocol).status == "official"
    }
    texts = list(settings(bounds, *metrics)) if (metrics := sorted(official & NAMES.keys())) else []
    texts += settings(bounds, "aepe")[1:] if "aepe" in metrics else []  # the direct policy has no smoothness
    return dict(zip(SNIPPET_ENDINGS, texts, strict=False))
