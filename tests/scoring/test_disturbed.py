"""Kills, crashes, a full disk and a second process, all real, end in the table of an undisturbed run."""

import os
import random
import resource
import signal
import subprocess
import time

import pytest

from tests.scoring.helpers import (
    assert_same_run,
    command,
    finished,
    has_ended,
    read_results,
    running,
    score,
    stored,
    wait_until,
)
from wa_lab.errors import WaLabError
from wa_lab.store.folder import RunFolder, shards_due


def test_twenty_kills_lose_nothing(large, out):
    videos, undisturbed = large
    rng, done, counts = random.Random(0), set(), []
    for kill in range(20):
        with running(videos, out) as process:
            if kill % 4 == 0:  # while it starts, creates the run or plans
                process.stderr.readline()
                time.sleep(rng.uniform(0, 0.5))
            else:  # while it measures and writes
                next((line for line in process.stderr if "videos/s" in line), None)
                wait_until(lambda done=done: process.poll() is not None or stored(out) > len(done))
                time.sleep(rng.uniform(0, 0.04))
        now = finished(out) if RunFolder(out).is_run() else set()
        assert now >= done
        done = now
        counts.append(len(done))
    assert len(set(counts)) > 8, "too few kills fell in the middle of the run"
    assert score(videos, out) == (120 - len(done) // 2, len(done) // 2, 0)
    assert_same_run(out, undisturbed)


def fill_small_disk(videos, out):
    if subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode:
        pytest.skip("a small file system cannot be mounted here")
    disk = out.with_name("disk")
    disk.mkdir()
    script = 'disk=$1 out=$2; shift 2; mount -t tmpfs -o size=128k none "$disk" && "$@"; cp -a "$disk" "$out"'
    arguments = ["unshare", "-rm", "sh", "-c", script, "sh", disk, out, *command(videos, disk)]
    return subprocess.run(arguments, capture_output=True, text=True).stderr


def exceed_quota(videos, out):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000))

    return subprocess.run(command(videos, out), preexec_fn=limit, capture_output=True, text=True).stderr


@pytest.mark.parametrize("fill", [fill_small_disk, exceed_quota])
def test_a_full_disk_stops_the_run_and_loses_nothing(large, out, fill):
    videos, undisturbed = large
    last_line = fill(videos, out).splitlines()[-1]
    assert "results.sqlite cannot be written" in last_line
    assert "run the same command again" in last_line
    kept = len(finished(out)) // 2
    assert 0 < kept < 120
    assert score(videos, out) == (120 - kept, kept, 0)
    assert_same_run(out, undisturbed)


@pytest.fixture
def stalled(corpus, out, sabotage, tmp_path):
    """A scoring process whose worker hangs on the fourth video, and that worker's process id."""
    mark = tmp_path / "worker"
    sabotage(f"""
        if name == "b/case0" and not os.path.lexists({str(mark)!r}):
            os.symlink(str(os.getpid()), {str(mark)!r})
            time.sleep(600)
    """)
    with running(corpus, out, workers=1) as process:
        wait_until(lambda: mark.is_symlink() and len(finished(out)) == 6)
        yield process, int(os.readlink(mark))


@pytest.mark.slow
def test_ctrl_c_stops_the_worker_and_says_how_to_go_on(corpus, out, stalled):
    process, worker = stalled
    os.killpg(process.pid, signal.SIGINT)
    assert "run the same command again" in process.communicate(timeout=30)[1]
    assert process.returncode == -signal.SIGINT
    assert has_ended(worker)
    assert list(read_results(out).status) == ["proxy"] * 6 + ["not_run"] * 6
    assert score(corpus, out) == (3, 3, 0)


@pytest.mark.slow
def test_a_second_process_is_refused_until_the_first_dies_with_its_worker(corpus, out, stalled):
    process, worker = stalled
    with pytest.raises(WaLabError, match="Another process is writing"):
        score(corpus, out)
    process.kill()
    wait_until(lambda: has_ended(worker))
    assert score(corpus, out) == (3, 3, 0)


@pytest.mark.slow
def test_a_worker_killed_from_outside_costs_no_video(out, stalled):
    process, worker = stalled
    os.kill(worker, signal.SIGKILL)
    assert "6/6 videos" in process.communicate(timeout=90)[1]
    assert len(finished(out)) == 12


def test_shards_write_one_folder_at_the_same_time(large, out):
    videos, undisturbed = large
    with running(videos, out, shard="0/2") as first, running(videos, out, shard="1/2") as second:
        assert (first.wait(), second.wait()) == (0, 0)
    assert shards_due([out]) == []
    assert_same_run(out, undisturbed)


@pytest.mark.parametrize(
    ("disaster", "reason"),
    [("os.kill(os.getpid(), signal.SIGKILL)", "signal 9.*memory"), ("bytearray(2**60)", "MemoryError")],
)
@pytest.mark.slow
def test_a_video_that_kills_its_worker_fails_alone(corpus, out, sabotage, disaster, reason):
    # It strikes in the decoding thread, while the video before is still in the worker's hands.
    sabotage(f"if name == 'a/case1': {disaster}")
    assert score(corpus, out) == (5, 0, 1)
    failed = read_results(out).query("status == 'failed'")
    assert list(failed.model + "/" + failed.case) == ["a/case1"] * 2
    assert failed.error.str.contains(reason).all()
