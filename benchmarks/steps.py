"""Time wa.flows and wa.rebuilds against wa.measure, and see whether their memory grows with the video.

    python -m benchmarks.steps [--parts classical official] [--size 832x480]

The clip is a synthetic pan, and the official backend has seeded weights. Times are the least processor times of rounds
in which the two take turns. It exits with 1 if a target is missed.
"""

from __future__ import annotations

import sys
import tempfile
import time
import tracemalloc
import warnings
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import skimage.data

import wa_lab as wa
from benchmarks.harness import FrameSize, Target, frame_size, judge, parser_of
from tests.seeded import write_seeded_checkpoints
from wa_lab.video.encode import encode_mp4

STEPS = {"aepe": wa.flows, "smoothness": wa.rebuilds}
#: The frames that each backend is timed on.
FRAMES = {"classical": 41, "official": 3}
ROUNDS = 3


def write_clip(path: Path, size: FrameSize, count: int) -> Path:
    scene = cv2.resize(skimage.data.astronaut(), (size.width + count, size.height))
    path.write_bytes(encode_mp4((scene[:, t : t + size.width].copy() for t in range(count)), fps=16))
    return path


def time_ratio(metric: str, clip: Path, **options: Any) -> float:
    measuring, stepping = [], []
    for _ in range(ROUNDS):
        start = time.process_time()
        wa.measure(clip, metrics=metric, **options)
        middle = time.process_time()
        deque(STEPS[metric](clip, **options), maxlen=0)
        measuring.append(middle - start)
        stepping.append(time.process_time() - middle)
    return min(stepping) / min(measuring)


def peak_bytes(metric: str, clip: Path) -> int:
    """Return the most that Python and NumPy hold at once while the classical steps are taken and dropped."""
    tracemalloc.start()
    deque(STEPS[metric](clip, "classical"), maxlen=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def targets(folder: Path, backends: list[str], size: FrameSize) -> Iterator[Target]:
    for backend in backends:
        clip = write_clip(folder / "clip.mp4", size, FRAMES[backend])
        weights = write_seeded_checkpoints(folder) if backend == "official" else None
        for metric, steps in STEPS.items():
            ratio = time_ratio(metric, clip, backend=backend, weights=weights)
            yield Target(f"wa.{steps.__name__} over wa.measure, {backend}", ratio, most=1.2)
    short, long = (write_clip(folder / f"{count}.mp4", size, count) for count in (9, 81))
    for metric, steps in STEPS.items():
        growth = peak_bytes(metric, long) / peak_bytes(metric, short)
        yield Target(f"wa.{steps.__name__}, memory at 81 frames over 9", growth, most=1.1)


def main() -> int:
    parser = parser_of(__doc__, FRAMES)
    parser.add_argument("--size", type=frame_size, default=frame_size("832x480"), metavar="WxH")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".*is not the published", wa.WaLabWarning)
    with tempfile.TemporaryDirectory() as scratch:
        return judge(targets(Path(scratch), options.parts, options.size))


if __name__ == "__main__":
    sys.exit(main())
