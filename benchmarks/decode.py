"""How long a 1920×1080 H.264 frame takes from file to pixels, beside OpenCV's ``VideoCapture``, on a synthetic pan.

python -m benchmarks.decode
"""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from wa_lab.video.decode import read_frames
from wa_lab.video.preview import encode_mp4

FRAMES, ROUNDS = 48, 9


def opencv_frames(path: Path) -> Iterator[np.ndarray]:
    """BGR, as OpenCV gives it: turning that to RGB is not counted against it."""
    capture = cv2.VideoCapture(str(path))
    while (read := capture.read())[0]:
        yield read[1]


def milliseconds(read: Callable[[Path], Iterator[np.ndarray]], path: Path) -> tuple[float, float]:
    """Wall and CPU time a frame, opening the file included."""
    wall, cpu = time.perf_counter(), time.process_time()
    count = sum(1 for _ in read(path))
    return 1000 * (time.perf_counter() - wall) / count, 1000 * (time.process_time() - cpu) / count


def main() -> None:
    scene = cv2.resize(data.coffee(), (2200, 1300), interpolation=cv2.INTER_CUBIC)
    pan = (cv2.warpAffine(scene, np.array([[1, 0, -2.3 * t], [0, 1, -0.7 * t]]), (1920, 1080)) for t in range(FRAMES))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "pan.mp4")
        path.write_bytes(encode_mp4(pan, 24, crf=18))
        pairs = zip(read_frames(path), opencv_frames(path), strict=True)
        same = all(np.array_equal(rgb, bgr[..., ::-1]) for rgb, bgr in pairs)
        times = np.array([[milliseconds(read, path) for read in (read_frames, opencv_frames)] for _ in range(ROUNDS)])
    (ours, opencv), ratios = np.median(times, axis=0), np.median(times[:, 0] / times[:, 1], axis=0)
    print(f"{os.cpu_count()} cores, medians of {ROUNDS} rounds; the pixels are {'the same' if same else 'DIFFERENT'}")
    for column, clock in enumerate(("wall", "CPU")):
        print(f"{clock}: {ours[column]:.1f} ms a frame, OpenCV {opencv[column]:.1f}; ratio {ratios[column]:.2f}")


if __name__ == "__main__":
    main()
