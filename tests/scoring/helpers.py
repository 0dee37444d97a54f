import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pandas as pd
import psutil

from tests.video.clips import moving_clip, write_video
from wa_lab.metrics import RAW
from wa_lab.names import Key
from wa_lab.scoring.fill import Scoring
from wa_lab.store.folder import RunFolder, frame_table
from wa_lab.store.join import joined


def make_corpus(folder, cases):
    """Models "a" and "b". Past the tenth case, the videos repeat."""
    for number, model in enumerate("ab"):
        for case in range(cases):
            path = folder / model / f"case{case}.mp4"
            if case < 10:
                write_video(path, moving_clip(5 + case, speed=0.7 + number, seed=case))
            else:
                shutil.copy(folder / model / f"case{case % 10}.mp4", path)
    return folder


def counts_of(videos, out, backend="classical", progress=False, **options):
    """Score as ``wa.score`` does, but return the counts and leave the run unloaded."""
    filling = {name: options.pop(name) for name in ("shard", "ray", "replace", "prune") if name in options}
    return Scoring(videos, out, backend=backend, progress=progress, **options).fill(**filling)


def score(videos, out, **options):
    """The counts of scored, kept and failed videos."""
    counts = counts_of(videos, out, **options)
    return counts.scored, counts.kept, counts.failed


def read_results(folder):
    return RunFolder(folder).results()


def read_frames(folder, *key):
    """The frames that the folder holds of every video or one, without ``wa.load``."""
    series = RunFolder(folder).series(Key(*key) if key else None)
    return frame_table(sorted(series, key=lambda item: (item.key, item.metric)), list(RAW))


def command(videos, out, **options):
    """A script with no main guard, as users write them."""
    script = f"import wa_lab as wa\nwa.score({str(videos)!r}, {str(out)!r}, backend='classical', **{options!r})"
    return [sys.executable, "-c", script]


@contextmanager
def running(videos, out, workers=2, **options):
    environment = {**os.environ, "OPENCV_FOR_THREADS_NUM": str(workers)}
    with subprocess.Popen(
        command(videos, out, **options),
        stderr=subprocess.PIPE,
        text=True,
        env=environment,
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
    results = read_results(folder)
    return set(results[results.status == "proxy"][["model", "case", "metric"]].itertuples(index=False))


def stored(folder):
    """How many results there are. It takes a fraction of the time of ``finished``, so tests can keep asking."""
    with joined(folder) as database:
        return database.execute("SELECT count(*) FROM results").fetchone()[0]


def assert_same_run(folder, reference):
    for read in (read_results, read_frames):
        pd.testing.assert_frame_equal(read(folder), read(reference), rtol=1e-6, check_like=True)
