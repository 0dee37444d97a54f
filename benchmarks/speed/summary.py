"""From timed turns to a table, the gains over other ways, and the targets."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Target, judge

#: What ``case.py`` prints after measuring the clip once.
Turn = dict[str, Any]

#: The ways that the product's gain is stated over.
RIVALS = {"baseline": "the original's schedule", "other": "the other checkout"}
#: The most memory on a CPU in GB, by size. A card's batches fill what it has.
MOST_GB = {"832x480": 3, "1920x1080": 10}
#: How far smaller batches may move a value, in percent: what ``wa-lab verify`` allows for float16.
MOST_DRIFT = 0.23
#: A GPU's targets hold at this size.
GPU_SIZE = "1280x720"
LEAST_GPU_GAIN = {"aepe": 10, "smoothness": 3}
LEAST_BUSY_PERCENT = 85
#: The other checkout may be this much faster, which is within the noise, and take this much less memory.
LEAST_GAIN_OVER_OTHER = 0.95
MOST_MEMORY_OVER_OTHER = 1.2


def summarize(turns: list[Turn], reference: list[Turn], floor: float) -> dict[str, Any]:
    """Return one way's figures. Times are for one pair or window, and ratios are taken within each round."""
    times = pd.DataFrame(turns)[["seconds", "cpu_seconds"]]
    ratios = times / pd.DataFrame(reference)[times.columns]
    last = turns[-1]
    return {
        "seconds": times.seconds.median(),
        "× floor": times.seconds.median() / floor,
        "× reference": ratios.seconds.median(),
        "range": f"{ratios.seconds.min():.2f} to {ratios.seconds.max():.2f}",
        "CPU s": times.cpu_seconds.median(),
        "× in CPU s": ratios.cpu_seconds.median(),
        "peak GB": last["peak_gb"],
        "× in GB": last["peak_gb"] / reference[-1]["peak_gb"],
        "drift": drift(last["values"], reference[-1]["values"]),
        "busy": 1 - last["shares"].get("upload", np.nan),
        "scan": last["scan"] or "",
    }


def drift(values: dict[str, list[float]], reference: dict[str, list[float]]) -> float:
    """Return the largest difference of a raw value on any step: relative, and absolute for SSIM."""
    largest = []
    for name in values.keys() - {"mse_blend", "mse_wrapped"}:
        difference = np.subtract(values[name], reference[name])
        if name != "ssim":
            difference /= reference[name]
        largest.append(np.abs(difference).max())
    return np.max(largest)


def targets(table: pd.DataFrame, device_type: str) -> Iterator[Target]:
    """Yield the targets that ``table`` has figures for."""
    for row in table.to_dict("records"):
        case = f"{row['metric']} at {row['size']}"
        if device_type == "cpu" and row["way"] == "reference" and row["size"] in MOST_GB:
            yield Target(f"{case}, peak memory", row["peak GB"], "GB", most=MOST_GB[row["size"]])
        if row["way"] == "capped":
            yield Target(f"{case}, drift within 16 GB", 100 * row["drift"], "%", most=MOST_DRIFT)
        if row["way"] == "other":
            gain = row["× in CPU s" if device_type == "cpu" else "× reference"]
            yield Target(f"{case}, gain over the other checkout", gain, least=LEAST_GAIN_OVER_OTHER)
            yield Target(f"{case}, memory against the other checkout", 1 / row["× in GB"], most=MOST_MEMORY_OVER_OTHER)
        if (device_type, row["size"]) != ("cuda", GPU_SIZE):
            continue
        if row["way"] == "reference":
            yield Target(f"{case}, busy", 100 * row["busy"], "%", least=LEAST_BUSY_PERCENT)
        if row["way"] == "baseline":
            yield Target(f"{case}, gain", row["× reference"], least=LEAST_GPU_GAIN[row["metric"]])


def report(table: pd.DataFrame, device_type: str, hardware: str) -> int:
    """Print the table, the gains and the targets, and return the exit status."""
    print(table.to_string(index=False, na_rep="", float_format="{:.3g}".format))
    for row in table[table.way.isin(RIVALS)].to_dict("records"):
        gain = f"{row['× reference']:.2f} times as fast as {RIVALS[row['way']]}"
        if device_type == "cpu":
            gain += f" ({row['× in CPU s']:.2f} in CPU time)"
        print(f"On {hardware}, {row['metric']} at {row['size']} is {gain}.")
    return judge(targets(table, device_type))
