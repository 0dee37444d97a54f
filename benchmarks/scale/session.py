"""A maintainer's session in a fresh process: session.py REPORTS. It prints each stage's CPU time and its memory.

It runs with any checkout on its path, so it uses only public names.
"""

import json
import re
import sys
import time
import warnings
from pathlib import Path

from wa_lab import WaLabWarning, calibrate, load


def main(reports: str) -> None:
    warnings.simplefilter("ignore", WaLabWarning)
    start = time.process_time()
    run = load(reports)
    loaded = time.process_time()

    result = calibrate(run, resamples=1000)
    _ = result.clipped, result.kendall_tau
    calibrated = time.process_time()

    _ = result.old_leaderboard, result.new_leaderboard
    ranked = time.process_time()

    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    figures = {
        "load": loaded - start,
        "calibrate": calibrated - loaded,
        "rank, old and new": ranked - calibrated,
        "in all": ranked - start,
        "peak GB": int(kibibytes) * 1024 / 1e9,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(sys.argv[1])
