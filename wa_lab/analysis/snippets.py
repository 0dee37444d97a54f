"""A calibrated bound in the words of the benchmark's two settings files."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import yaml

from wa_lab.bounds import Bounds
from wa_lab.files import write_text
from wa_lab.formats.worldatlas import NAMES

MIGRATION_NOTE = (
    "The benchmark pins leaderboard_scoring_v1.json by its hash, so changing it needs a policy migration. "
    "Change benchmark.yaml in the same commit: the bound stands in both."
)


def settings(bounds: Bounds, metric: str) -> tuple[str, str]:
    """The entries for ``benchmark.yaml`` and ``leaderboard_scoring_v1.json``."""
    normalization: dict[str, Any]
    if metric == "aepe":
        lower, upper, higher = bounds.aepe.lower, bounds.aepe.upper, bounds.aepe.higher_is_better
        normalization = {"empirical_min": lower, "empirical_max": upper, "higher_is_better": higher}
        normalization |= {"error_ref": bounds.aepe_error_ref, "error_from": "raw"}
        policy: dict[str, Any] = {"kind": "linear", "lower": lower, "upper": upper, "higher": higher}
    else:
        parts = {name: bounds.range_of(name) for name in ("mse", "ssim", "lpips")}
        normalization = {
            "empirical_min": [part.lower for part in parts.values()],
            "empirical_max": [part.upper for part in parts.values()],
            "higher_is_better": [part.higher_is_better for part in parts.values()],
            "reducer": "arithmetic_mean",  # left out, it would mean the geometric mean
        }
        components = [[name, part.lower, part.upper, part.higher_is_better] for name, part in parts.items()]
        policy = {"kind": "components", "components": components, "reducer": "arithmetic_mean"}
    name = NAMES[metric][0]
    config = yaml.safe_dump(
        {"benchmark": {"normalization": {name: normalization}}}, sort_keys=False, default_flow_style=None
    )
    return f"# {MIGRATION_NOTE}\n{config}", json.dumps({"metrics": {name: policy}}, indent=2) + "\n"


def write_snippets(bounds: Bounds, metric: str, bounds_file: Path) -> list[Path]:
    paths = [bounds_file.with_suffix(ending) for ending in (".benchmark.yaml", ".leaderboard_scoring_v1.json")]
    for path, text in zip(paths, settings(bounds, metric), strict=True):
        write_text(path, text)
    return paths
