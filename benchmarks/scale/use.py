"""One use of a run in a fresh process: use.py store|scoring FOLDER. It prints each step's CPU time, and its memory.

It runs with any checkout on its path, so it uses only public names.
"""

import io
import json
import resource
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import psutil

from wa_lab import cli, load, score  # noqa: F401 (importing is not timed)

figures = {}


def cpu_seconds() -> float:
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


@contextmanager
def timed(name: str) -> Iterator[None]:
    """Note the block's CPU time, and the most that this process and its workers held, sampled every 20 ms."""
    process = psutil.Process()
    done = threading.Event()

    def watch() -> tuple[float, float]:
        peak = 0
        while True:
            with suppress(psutil.NoSuchProcess):
                # A worker that has only just been forked shows its parent's memory.
                workers = [child for child in process.children() if child.cmdline() != process.cmdline()]
                peak = max(peak, sum(each.memory_info().rss for each in (process, *workers)))
            if done.wait(0.02):
                return peak / 1e6, time.thread_time()

    before = cpu_seconds()
    with ThreadPoolExecutor(1) as thread:
        watching = thread.submit(watch)
        try:
            yield
        finally:
            done.set()
    figures[f"{name}, peak MB"], watching_seconds = watching.result()
    figures[name] = cpu_seconds() - before - watching_seconds


def fill(videos: Path, out: Path) -> None:
    """Score as the command does. With --shard, no release goes on to load the run."""
    words = ["score", str(videos), "--out", str(out), "--backend", "classical", "--shard", "0/1"]
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), suppress(SystemExit):
        cli.app(words)


def store(folder: Path) -> None:
    with timed("resume, nothing to do"):
        fill(folder / "videos", folder / "run")
    with timed("open run.videos"):
        run = load(folder / "run")
        videos = run.videos
    middle = videos.iloc[len(videos) // 2]
    with timed("one video's frames"):
        frames = run.frames_of(middle.model, middle.case)
    with timed("all of run.frames"):
        all_frames = run.frames
    assert videos.aepe.notna().all()  # the stand-in files would fail if they were scored again
    assert len(all_frames) == len(frames) * len(videos) > 0


def scoring(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as out:
        with timed("scoring"):
            fill(folder, Path(out))
        assert load(out).videos.aepe.count() == len(list(folder.iterdir()))


if __name__ == "__main__":
    {"store": store, "scoring": scoring}[sys.argv[1]](Path(sys.argv[2]))
    print(json.dumps(figures))
