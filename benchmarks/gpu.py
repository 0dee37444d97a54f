"""Check and time a GPU in one command: the CUDA goldens, then the speed benchmark, and one table to pass on.

    python -m benchmarks.gpu

Beside the product and the original's schedule, both without TF32, it times the product within 16 GB of the card, with
``cudnn.benchmark``, and in float32 in both memory layouts.

Exits with 1 if a golden fails or is skipped or a target is missed, and with 2 if there is no GPU to use.
"""

from __future__ import annotations

import platform
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import distributions
from pathlib import Path
from xml.etree import ElementTree

import torch

from benchmarks.harness import ROOT, FrameSize
from benchmarks.speed.rounds import GPU_WAYS, METRICS, WAYS, measure
from benchmarks.speed.summary import report
from wa_lab.errors import WaLabError
from wa_lab.nets import devices

SIZES = (FrameSize(1280, 720), FrameSize(1920, 1080))
TESTS = ("tests/nets", "tests/metrics", "-k", "cuda")


def run_goldens() -> tuple[str, bool]:
    """Return the outcome in words, and whether all tests passed. pytest's own output goes to standard error."""
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch, "results.xml")
        command = [sys.executable, "-m", "pytest", "-q", f"--junitxml={results}", *TESTS]
        status = subprocess.run(command, cwd=ROOT, stdout=sys.__stderr__).returncode
        if not results.exists():
            return "pytest did not run; install the dev extra", False
        cases = list(ElementTree.parse(results).iter("testcase"))
    failed = [case.attrib["name"] for case in cases if {part.tag for part in case} & {"failure", "error"}]
    skipped = [case.attrib["name"] for case in cases if case.find("skipped") is not None]
    outcome = f"{len(cases) - len(failed) - len(skipped)} passed, {len(skipped)} skipped, {len(failed)} failed"
    # The golden of a real clip is skipped wherever that clip is absent, which says nothing about the card.
    all_ran = all("real_clip" in name for name in skipped)
    return " ".join([outcome, *failed]), status == 0 and all_ran


def driver() -> str:
    command = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    if not shutil.which(command[0]):
        return "unknown"
    return subprocess.run(command, capture_output=True, text=True).stdout.partition("\n")[0]


def machine(device: torch.device) -> dict[str, object]:
    installed = {package.name.lower(): package.version for package in distributions()}
    return {
        "card": f"{devices.device_name(device)}, {torch.cuda.mem_get_info(device)[1] / 2**30:.0f} GiB",
        "driver": driver(),
        "CUDA": torch.version.cuda,
        "cuDNN": torch.backends.cudnn.version(),
        "Python": platform.python_version(),
        "torch": torch.__version__,
        "triton": installed.get("triton", "not installed"),
    }


def main() -> int:
    try:
        device = devices.choose_device("cuda")
    except WaLabError as error:
        print(f"{error}\nThis benchmark needs a GPU. On a CPU, run python -m benchmarks.speed.", file=sys.stderr)
        return 2
    goldens, passed = run_goldens()
    try:
        table = measure(device, SIZES, METRICS, WAYS | GPU_WAYS, rounds=2)
    finally:  # a benchmark that fails still leaves these to report
        for name, value in (machine(device) | {"goldens": goldens}).items():
            print(f"{name:8}{value}")
    status = report(table, "cuda", devices.device_name(device))
    return status if passed else 1


if __name__ == "__main__":
    sys.exit(main())
