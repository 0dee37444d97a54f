import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import warnings
from contextlib import closing, contextmanager

import pandas as pd
import psutil

import wa_lab as wa
from tests.make_cases import clip, video
from wa_lab.nets import classical

#: The classical estimators as a user's backend, which starts no process.
HERE = wa.Backend("here", classical.flow, classical.interpolate)


def moving(frames=5, seed=0, step=1.0):
    return clip(seed, frames, step)[:, :48, :64].copy()


def write_video(path, frames):
    video(path, frames)
    return path


def make_corpus(folder, cases):
    """Models "a" and "b". Past the third case, the videos repeat."""
    for number, model in enumerate("ab"):
        for case in range(cases):
            path = folder / model / f"case{case}.mp4"
            if case < 3:
                write_video(path, moving(5 + case, seed=case, step=0.7 + number))
            else:
                shutil.copy(folder / model / f"case{case % 3}.mp4", path)
    return folder


def score(videos, out=None, **options):
    return wa.score(videos, out, **{"backend": HERE, "progress": False} | options)


def keys(table):
    return ["/".join(filter(None, key)) for key in table[["model", "case", "sample"]].to_numpy()]


def counts(wa_lab, *words):
    """The videos that the command says it scored, kept and failed on."""
    _, printed, said = wa_lab("score", "--backend", "classical", *words)
    assert printed, said
    rows = [line.split()[-3:] for line in printed.splitlines()[1:-1]]
    return tuple(sum(map(int, column)) for column in zip(*rows, strict=True))


def loaded(*folders):
    with warnings.catch_warnings(action="ignore"):
        return wa.load(*folders)


def command(videos, out, **options):
    """A script with no main guard, as users write them."""
    options = {"backend": "classical"} | options
    return [sys.executable, "-c", f"import wa_lab as wa\nwa.score({str(videos)!r}, {str(out)!r}, **{options!r})"]


@contextmanager
def running(videos, out, workers=1, **options):
    with subprocess.Popen(
        command(videos, out, **options),
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, "OPENCV_FOR_THREADS_NUM": str(workers)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job would ignore Ctrl-C
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def finished(folder):
    """The videos that have a value of AEPE, read as another tool would, which is quick enough to keep asking."""
    if not (folder / "results.sqlite").exists():
        return set()
    with closing(sqlite3.connect(folder / "results.sqlite", timeout=60)) as database:
        return set(database.execute("SELECT model, [case] FROM results WHERE metric = 'aepe' AND error IS NULL"))


def assert_same_run(folder, reference):
    one, other = wa.load(folder), wa.load(reference)
    sources = one.videos.filter(like="_source").columns
    pd.testing.assert_frame_equal(one.videos.drop(columns=sources), other.videos.drop(columns=sources), rtol=1e-6)
    pd.testing.assert_frame_equal(one.frames, other.frames, rtol=1e-6)
