"""Opening, resuming and scoring many videos, beside a tenth of them."""

from __future__ import annotations

import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.harness import Target, cpu_seconds
from benchmarks.scale.invented import STORED_FRAMES, write_run, write_videos
from benchmarks.scale.turns import MOST_TIME_RATIO, Figures, best_in_turns
from wa_lab.runs.load import load
from wa_lab.scoring.fill import Scoring, VideoCounts

MOST_MEMORY_RATIO = 1.3
MOST_SECONDS = {"open run.videos": 5, "one video's frames": 0.2, "resume, nothing to do": 30}


def store(scratch: Path, videos: int, rounds: int) -> Iterator[Target]:
    trials = {}
    for count in (videos // 10, videos):
        folder = scratch / f"stored_{count}"
        write_run(folder, count)
        trials[f"{count:,}"] = partial(in_fresh_process, use_run, folder)
    table = best_in_turns("Stored videos", trials, rounds)
    yield from tenfold_targets(table)
    for name, most in MOST_SECONDS.items():
        yield Target(name, table.loc[name, f"{videos:,}"], "s", most=most)


def scoring(scratch: Path, videos: int, frames: int, rounds: int) -> Iterator[Target]:
    sizes_by_title = {
        "Scoring short videos": [(videos // 10, 3), (videos, 3)],
        "Scoring a long video": [(1, frames // 10), (1, frames)],
    }
    for title, sizes in sizes_by_title.items():
        trials = {}
        for count, frame_count in sizes:
            name = f"{count} × {frame_count} frames"
            folder = scratch / f"{title}, {name}"
            write_videos(folder, count, frame_count)
            trials[name] = partial(in_fresh_process, score_videos, folder)
        yield from tenfold_targets(best_in_turns(title, trials, rounds))


def tenfold_targets(table: pd.DataFrame) -> Iterator[Target]:
    for name, ratio in table.ratio.items():
        most = MOST_MEMORY_RATIO if name == "peak MB" else MOST_TIME_RATIO
        yield Target(f"{name}, against a tenth", ratio, most=most)


def in_fresh_process(trial: Callable[[Path], Figures], folder: Path) -> Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(trial, folder).result()


def use_run(folder: Path) -> Figures:
    figures: Figures = {}
    with timed(figures, "resume, nothing to do"):
        counts, megabytes = watched_scoring(folder / "videos", folder / "run")
    with timed(figures, "open run.videos"):
        run = load(folder / "run")
        videos = run.videos
    middle = videos.iloc[len(videos) // 2]
    with timed(figures, "one video's frames"):
        frames = run.frames_of(middle.model, middle.case)
    with timed(figures, "all of run.frames"):
        all_frames = run.frames

    assert counts.kept == len(videos)
    assert len(frames) == STORED_FRAMES
    assert len(all_frames) == STORED_FRAMES * len(videos)
    return figures | {"peak MB": megabytes}


def score_videos(folder: Path) -> Figures:
    figures: Figures = {}
    with tempfile.TemporaryDirectory() as out, timed(figures, "scoring"):
        counts, megabytes = watched_scoring(folder, Path(out))
    assert counts.scored == len(list(folder.iterdir()))
    return figures | {"peak MB": megabytes}


@contextmanager
def timed(figures: Figures, name: str) -> Iterator[None]:
    """Put the block's CPU time into ``figures``."""
    start = cpu_seconds()
    yield
    figures[name] = cpu_seconds() - start


def watched_scoring(videos: Path, out: Path) -> tuple[VideoCounts, float]:
    """Score, and return the counts and the most MB that this process and its workers held, sampled every 50 ms."""
    writer = psutil.Process()
    peak = 0
    with ThreadPoolExecutor(1) as thread:
        filling = thread.submit(lambda: Scoring(videos, out, backend="classical", progress=False).fill())
        while not filling.done():
            time.sleep(0.05)
            with suppress(psutil.NoSuchProcess):
                held = sum(process.memory_info().rss for process in (writer, *writer.children()))
                peak = max(peak, held)
    return filling.result(), peak / 1e6
