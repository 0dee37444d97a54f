"""Time the official backend beside its floor, the original's schedule, or another checkout.

    python -m benchmarks.speed [--sizes 832x480 1280x720] [--metrics aepe smoothness] [--device cuda]
    python -m benchmarks.speed --against ../older_checkout --skip baseline fast

The ways take turns, each in a process of its own, on seeded weights, which take as long as the published ones.
It needs Linux, and exits with 1 if a target is missed.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence

import torch

from benchmarks.harness import checkout, frame_size, parser_of, processor
from benchmarks.speed.rounds import METRICS, WAYS, measure
from benchmarks.speed.summary import report
from wa_lab.nets import devices


def main(arguments: Sequence[str] | None = None) -> int:
    parser = parser_of(__doc__)
    parser.add_argument("--sizes", nargs="+", type=frame_size, default=[frame_size("832x480")], metavar="WxH")
    parser.add_argument("--metrics", nargs="+", default=METRICS, choices=METRICS)
    parser.add_argument("--skip", nargs="+", default=[], choices=["baseline", "fast"])
    parser.add_argument("--against", type=checkout, metavar="DIR", help="Time this checkout too, as the way 'other'.")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--device")
    options = parser.parse_args(arguments)

    ways = {way: folder for way, folder in WAYS.items() if way not in options.skip}
    if options.against:
        ways["other"] = options.against
    device = devices.choose_device(options.device)
    table = measure(device, options.sizes, options.metrics, ways, options.rounds)
    hardware = processor() if device.type == "cpu" else devices.device_name(device)
    print(f"{hardware}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    return report(table, device.type, hardware)


if __name__ == "__main__":
    sys.exit(main())
