"""How long a 1920×1080 H.264 frame takes from file to pixels, beside OpenCV's ``VideoCapture``, on a synthetic pan.

python -m benchmarks.decode [--rounds 9]
"""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from skimage import data

from benchmarks.harness import parser_of, processor
from wa_lab.video.encode import encode_mp4
from wa_lab.video.read import read_frames

FRAMES = 48
CLOCKS = {"wall": time.perf_counter, "CPU": time.process_time}


def pan() -> Iterator[np.ndarray]:
    """The frames of a slow pan over a photograph."""
    scene = cv2.resize(data.coffee(), (2200, 1300), interpolation=cv2.INTER_CUBIC)
    for index in range(FRAMES):
        move = np.array([[1, 0, -2.3 * index], [0, 1, -0.7 * index]])
        yield cv2.warpAffine(scene, move, (1920, 1080))


def opencv_frames(path: Path) -> Iterator[np.ndarray]:
    """The frames in BGR, as OpenCV gives them: turning that to RGB is not counted against it."""
    capture = cv2.VideoCapture(str(path))
    while True:
        was_read, frame = capture.read()
        if not was_read:
            return
        yield frame


def same_pixels(path: Path) -> bool:
    pairs = zip(read_frames(path), opencv_frames(path), strict=True)
    return all(np.array_equal(rgb, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)) for rgb, bgr in pairs)


def milliseconds(read: Callable[[Path], Iterator[np.ndarray]], path: Path) -> dict[str, float]:
    """The time that a frame takes by each of the ``CLOCKS``, opening the file included."""
    starts = {name: clock() for name, clock in CLOCKS.items()}
    count = sum(1 for _ in read(path))
    return {name: 1000 * (clock() - starts[name]) / count for name, clock in CLOCKS.items()}


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds

    our_rounds = []
    opencv_rounds = []
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "pan.mp4")
        path.write_bytes(encode_mp4(pan(), 24, crf=18))
        pixels = "the same" if same_pixels(path) else "DIFFERENT"
        for _ in range(rounds):
            our_rounds.append(milliseconds(read_frames, path))
            opencv_rounds.append(milliseconds(opencv_frames, path))

    print(f"{processor()}, {os.cpu_count()} cores, medians of {rounds} rounds; the pixels are {pixels}")
    for clock in CLOCKS:
        ours = [times[clock] for times in our_rounds]
        opencv = [times[clock] for times in opencv_rounds]
        ratio = median(np.divide(ours, opencv))
        print(f"{clock}: {median(ours):.1f} ms a frame, OpenCV {median(opencv):.1f}; ratio {ratio:.2f}")


if __name__ == "__main__":
    main()
