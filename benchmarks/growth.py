"""How time and memory grow with the number of videos and of frames.

    python benchmarks/growth.py [store] [scoring] [measure]

"store" writes runs of 5,000 and 50,000 videos × 81 frames, with made-up values and stand-in video files, and times
opening and resuming them. "scoring" scores synthetic videos with the classical backend. Every figure is the best of
three, each in a fresh process, and leaves out the time to import. "measure" sets a repeated ``wa.measure`` of a small
clip beside its meters alone.
"""

import hashlib
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
import psutil

from wa_lab.demo.scenes import SCENES
from wa_lab.metrics import METRICS
from wa_lab.metrics.settings import Settings
from wa_lab.names import Key
from wa_lab.protocol import NO_WEIGHTS
from wa_lab.runs.load import load
from wa_lab.scoring.fill import Scoring, VideoCounts
from wa_lab.scoring.measure import measure
from wa_lab.store.folder import RunFolder
from wa_lab.store.records import Record, Result
from wa_lab.store.shards import Shard
from wa_lab.table import VIDEO_NUMBERS
from wa_lab.video.preview import encode_mp4
from wa_lab.video.shrink import fit
from wa_lab.video.source import video_stamp

CLASSICAL = Settings.of(backend="classical")
FRAMES, MODELS, REPEATS = 81, 10, 3
MOST_TIME_RATIO, MOST_MEMORY_RATIO = 11, 1.3
MOST_SECONDS = {"open run.videos": 5, "one video's frames": 0.2, "resume, nothing to do": 30}

T = TypeVar("T")
Figures = dict[str, float]


def write_run(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    protocols = {name: str(CLASSICAL.protocol(name, NO_WEIGHTS)) for name in METRICS}
    models = [f"model_{number}" for number in range(MODELS)]
    facts = dict.fromkeys(VIDEO_NUMBERS, 1.0) | {"frame_count": FRAMES, "codec": "h264", "pixel_format": "yuv420p"}
    with RunFolder(folder / "run").writer(protocols, Shard(0, 1), models) as writer:
        writer._database.execute("PRAGMA synchronous = OFF")  # this part is not timed
        for number in range(count):
            key = Key(models[number % MODELS], f"image_dynamic_stylized_rigid_{number // MODELS:04d}")
            path = folder / "videos" / key.model / f"{key.case}.mp4"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(str(number))
            sha256, results = hashlib.sha256(path.read_bytes()).hexdigest(), []
            for name, metric in METRICS.items():
                values = {value: rng.random((FRAMES - 1) // metric.stride) for value in metric.raw}
                results.append(Result(name, {"weights_folder": None}, values, None, facts))
            writer.write(Record(key, "image_dynamic", None, str(path), video_stamp(path), sha256), results)


def timed(action: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def watched(videos: Path, out: Path) -> tuple[float, VideoCounts, float]:
    """Scoring's seconds and summary, and the most MB that the writer and its worker held, sampled every 50 ms."""
    me, peak = psutil.Process(), 0
    with ThreadPoolExecutor(1) as thread:
        scoring = thread.submit(timed, lambda: Scoring(videos, out, backend="classical", progress=False).fill())
        while not scoring.done():
            time.sleep(0.05)
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(process.memory_info().rss for process in (me, *me.children())))
    return *scoring.result(), peak / 1e6


def use_run(folder: Path) -> Figures:
    resuming, summary, megabytes = watched(folder / "videos", folder / "run")
    loading, run = timed(lambda: load(folder / "run"))
    tabling, videos = timed(lambda: run.videos)
    one, frames = timed(lambda: run.frames_of(*videos.loc[len(videos) // 2, ["model", "case"]]))
    every, all_frames = timed(lambda: run.frames)
    assert (len(frames), len(all_frames), summary.kept) == (FRAMES, FRAMES * len(videos), len(videos))
    return {
        "open run.videos": loading + tabling,
        "one video's frames": one,
        "all of run.frames": every,
        "resume, nothing to do": resuming,
        "MB": megabytes,
    }


def write_videos(folder: Path, count: int, frame_count: int) -> None:
    frames = [fit(SCENES[0].draw(t), 192, 128) for t in (*range(10), *range(10, 0, -1))]
    data = encode_mp4((frames[t % len(frames)] for t in range(frame_count)), 16)
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.mp4").write_bytes(data)


def score_videos(folder: Path) -> Figures:
    with tempfile.TemporaryDirectory() as out:
        seconds, summary, megabytes = watched(folder, Path(out))
    assert summary.scored == len(list(folder.iterdir()))
    return {"seconds": seconds, "MB": megabytes}


def best(function: Callable[[Path], Figures], folder: Path) -> Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        trials = [fresh.submit(function, folder).result() for _ in range(REPEATS)]
    return {name: min(trial[name] for trial in trials) for name in trials[0]}


def report(title: str, small: Figures, large: Figures) -> None:
    print(title)
    for name in small:
        ratio, most = large[name] / small[name], MOST_MEMORY_RATIO if name == "MB" else MOST_TIME_RATIO
        verdict = f"×{ratio:.2f} ({'within' if ratio <= most else 'OVER'} ×{most})"
        if limit := MOST_SECONDS.get(name):
            verdict += f", {'under' if large[name] < limit else 'OVER'} {limit} s"
        print(f"  {name:24}{small[name]:9.3f} →{large[name]:9.3f}   {verdict}", flush=True)


def overhead() -> None:
    clip = np.stack([SCENES[0].draw(t) for t in range(9)])
    ways = {
        "the meters alone": lambda: [CLASSICAL.meter(metric).measure(clip) for metric in METRICS],
        "wa.measure": lambda: measure(clip, backend="classical"),
        "and its row of values": lambda: measure(clip, backend="classical").values,
    }
    seconds = np.median([[timed(way)[0] for way in ways.values()] for _ in range(15)], axis=0)
    print(f"A clip of {len(clip)} frames at {clip.shape[2]}×{clip.shape[1]}, seconds")
    for name, taken in zip(ways, seconds, strict=True):
        print(f"  {name:24}{taken:9.3f}   ×{taken / seconds[0]:.2f}")


def main(parts: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        if "measure" in parts:
            overhead()
        if "store" in parts:
            for count in (5_000, 50_000):
                write_run(root / str(count), count)
            report("5,000 → 50,000 stored videos, seconds", best(use_run, root / "5000"), best(use_run, root / "50000"))
        if "scoring" in parts:
            for title, *sizes in (
                ("Scoring 50 → 500 videos of 3 frames", (50, 3), (500, 3)),
                ("Scoring one video of 100 → 1,000 frames", (1, 100), (1, 1_000)),
            ):
                for size in sizes:
                    write_videos(root / str(size), *size)
                report(title, *(best(score_videos, root / str(size)) for size in sizes))


if __name__ == "__main__":
    main(sys.argv[1:] or ["store", "scoring", "measure"])
