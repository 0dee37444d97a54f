"""A maintainer's session in a fresh process: session.py SOURCE [--load-only].

It prints each stage's CPU time, and its memory. It runs with any checkout on its path, so it uses only public names.
"""

import json
import re
import sys
import time
import warnings
from pathlib import Path

import wa_lab as wa


def stages(source: str, load_only: bool) -> dict[str, float]:
    load = wa.load  # a name is imported when it is first used, which is not timed
    calibrate = None if load_only else wa.calibrate
    start = time.process_time()
    run = load(source)
    _ = run.videos
    loaded = time.process_time()
    if calibrate is None:
        return {"load": loaded - start}

    result = calibrate(run, resamples=1000)
    _ = result.clipped, result.kendall_tau
    calibrated = time.process_time()

    _ = result.old_leaderboard, result.new_leaderboard
    ranked = time.process_time()
    return {
        "load": loaded - start,
        "calibrate": calibrated - loaded,
        "rank, old and new": ranked - calibrated,
        "in all": ranked - start,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", wa.WaLabWarning)
    figures = stages(sys.argv[1], "--load-only" in sys.argv)
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(json.dumps(figures | {"peak GB": int(kibibytes) * 1024 / 1e9}))
