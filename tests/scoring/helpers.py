import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pandas as pd
import psutil

from tests.video.clips import moving_clip, write_video
from wa_lab.runs.scoring import score_into
from wa_lab.runs.store import read_frames, read_results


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


def score(videos, out, **options):
    """The counts of scored, kept and failed videos."""
    summary = score_into(videos, out, **{"backend": "classical", "progress": False, **options})
    return summary.scored, summary.kept, summary.failed


def command(videos, out, **options):
    """A script with no main guard, as users write them."""
    script = (
        "from wa_lab.runs.scoring import score_into\n"
        f"score_into({str(videos)!r}, {str(out)!r}, backend='classical', **{options!r})"
    )
    return [sys.executable, "-c", script]


@contextmanager
def running(videos, out, workers=2, **options):
    environment = {**os.environ, "OPENCV_FOR_THREADS_NUM": str(workers)}
    with subprocess.Popen(
        command(videos, out, **options), stderr=subprocess.PIPE, text=True, env=environment, start_new_session=True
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


def assert_same_run(folder, reference):
    for read in (read_results, read_frames):
        pd.testing.assert_frame_equal(read(folder), read(reference), rtol=1e-6)
