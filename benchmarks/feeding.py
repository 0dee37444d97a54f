"""How busy scoring keeps a card, with meters that only sleep for as long as an H100 is estimated to work.

    python -m benchmarks.feeding [--parts both aepe] [--sizes 832x480 1280x720]

both  The share of the time in which the meters of both metrics are at work.
aepe  The rate of AEPE alone, beside that at which one process for each core decodes and describes the same videos.

Synthetic videos of 81 frames go through a real worker process into a real run folder. The times of the card come from
a roofline, and were not measured. These are wall times, from the end of the first video on, so they need a quiet
machine. It exits with 1 if a target is missed.
"""

from __future__ import annotations

import dataclasses
import multiprocessing
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from skimage import data

from benchmarks.harness import FrameSize, Target, frame_size, judge, parser_of, processor
from wa_lab.metrics import METRICS
from wa_lab.metrics.base import Meter, Rows, Scale
from wa_lab.metrics.settings import Settings
from wa_lab.scoring.clip import Clip
from wa_lab.video.choice import Choice

FRAMES = 81
#: The seconds for one step of each metric, and the steps in a batch, by the width of the frames.
SECONDS = {832: {"aepe": 0.0012, "smoothness": 0.054}, 1280: {"aepe": 0.0029, "smoothness": 0.128}}
BATCH = {832: 36, 1280: 16}
LEAST_BUSY = 0.95
LEAST_OF_DECODING = 0.85


class SleepingMeter(Meter):
    """Takes a batch of frames, sleeps, and notes in ``log`` when it began and for how long."""

    title = "sleeping"
    weights = "none"
    min_side = 32

    def __init__(self, name: str, log: str) -> None:
        self.metric = METRICS[name]
        self.provenance = {"device": "a sleeping card"}
        self._log = log

    def _rows(self, frames: Iterator[np.ndarray], scale: Scale) -> Rows:
        width = next(frames).shape[1]
        stride = self.metric.stride
        while batch := list(islice(frames, BATCH[width] * stride)):
            steps = len(batch) // stride
            seconds = steps * SECONDS[width][self.metric.name]
            with open(self._log, "a") as log:
                print(time.monotonic(), seconds, steps, file=log)
            time.sleep(seconds)
            yield from np.zeros((steps, len(self.names)))


class SleepingSettings(Settings):
    """Settings whose meters sleep. ``weights`` names their log."""

    def meter(self, name: str) -> Meter:
        return SleepingMeter(name, str(self.weights))


def write_videos(folder: Path, size: FrameSize, count: int) -> pd.DataFrame:
    """Write copies of a pan over a photograph, with grain so that its bit rate is not unusually low, and list them."""
    from wa_lab.video.encode import encode_mp4

    rng = np.random.default_rng(0)
    picture = cv2.resize(data.coffee(), (size.width + 2 * FRAMES, size.height), interpolation=cv2.INTER_CUBIC)
    grainy = (picture + rng.normal(0, 3, picture.shape)).clip(0, 255).astype(np.uint8)
    video = encode_mp4((grainy[:, 2 * t : 2 * t + size.width].copy() for t in range(FRAMES)), 16)
    paths = [folder / f"{number}.mp4" for number in range(count)]
    for path in paths:
        path.write_bytes(video)
    return pd.DataFrame({"model": "synthetic", "case": range(count), "path": paths})


def batches(videos: pd.DataFrame, metrics: str | None, spare: int = 0) -> tuple[pd.DataFrame, float]:
    """Score the videos. Return the meters' log without the first and the last ``spare``, and the seconds it spans."""
    from benchmarks.feeding import SleepingSettings  # under the name by which a worker finds it
    from wa_lab.scoring.score import score_table

    with tempfile.TemporaryDirectory() as scratch:
        real = Settings.of(metrics=metrics, device="cuda:0", weights=Path(scratch, "log"))
        settings = SleepingSettings(**{field.name: getattr(real, field.name) for field in dataclasses.fields(real)})
        run = score_table(videos, Path(scratch, "run"), settings, progress=False)
        assert run.videos.aepe.count() == len(videos)
        log = pd.read_csv(Path(scratch, "log"), sep=" ", names=["start", "seconds", "steps"])
    of_one_video = len(log) // len(videos)
    log = log.head(len(log) - spare * of_one_video)
    ends = log.start + log.seconds
    return log[of_one_video:], ends.max() - ends[of_one_video - 1]


def single_threaded() -> None:
    cv2.setNumThreads(1)


def decode(path: Path) -> None:
    deque(Clip.of(path, Choice()).frames(describe=True), maxlen=0)


def decoding_rate(videos: pd.DataFrame) -> float:
    """Return the steps a second that a process for each core decodes and describes, once all have started."""
    cores = cv2.getNumThreads()
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn"), single_threaded) as processes:
        list(processes.map(decode, videos.path[:cores]))
        start = time.monotonic()
        list(processes.map(decode, videos.path))
        return len(videos) * (FRAMES - 1) / (time.monotonic() - start)


def targets(parts: list[str], sizes: list[FrameSize], count: int) -> Iterator[Target]:
    ahead = min(cv2.getNumThreads(), 8)
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            videos = write_videos(Path(scratch), size, count + ahead)
            if "both" in parts:
                log, seconds = batches(videos.head(5), None)
                yield Target(
                    f"{size}, both metrics, busy", log.seconds.sum() / seconds, "of the time", least=LEAST_BUSY
                )
            if "aepe" in parts:
                most = min(decoding_rate(videos), 1 / SECONDS[size.width]["aepe"])
                # The clock starts with some videos decoded ahead, so it must stop with as many.
                log, seconds = batches(videos, "aepe", spare=ahead)
                rate = log.steps.sum() / seconds
                print(f"{size}, AEPE alone: {rate:.0f} of at most {most:.0f} pairs a second")
                yield Target(f"{size}, AEPE alone, against decoding", rate / most, least=LEAST_OF_DECODING)


def main() -> int:
    parser = parser_of(__doc__, ["both", "aepe"])
    parser.add_argument("--sizes", nargs="+", type=frame_size, default=[FrameSize(832, 480), FrameSize(1280, 720)])
    parser.add_argument("--videos", type=int, default=28, help="aepe: the videos to time.")
    options = parser.parse_args()
    print(f"{processor()}, {cv2.getNumThreads()} cores")
    return judge(targets(options.parts, options.sizes, options.videos))


if __name__ == "__main__":
    sys.exit(main())
