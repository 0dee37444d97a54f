"""Kills, crashes, a full disk and a second process, all real, end in the table of an undisturbed run."""

import os
import random
import resource
import signal
import subprocess
import time
import weakref
from collections import Counter
from unittest.mock import Mock

import numpy as np
import pytest

import wa_lab as wa
from tests.scoring.helpers import (
    HERE,
    assert_same_run,
    command,
    counts,
    finished,
    has_ended,
    keys,
    loaded,
    moving,
    running,
    score,
    wait_until,
    write_video,
)
from wa_lab.scoring import clip


def test_kills_lose_nothing(large, out, wa_lab):
    videos, undisturbed = large
    rng, done = random.Random(0), set()
    for kill in range(8):
        with running(videos, out) as process:
            if kill % 4 == 0:  # while it starts its worker, creates the run or plans
                process.stderr.readline()
                process.stderr.readline()
            else:  # while it measures and writes
                wait_until(lambda done=done: process.poll() is not None or len(finished(out)) > len(done))
            time.sleep(rng.uniform(0, 0.03))
        assert finished(out) >= done
        done = finished(out)
    assert 5 < len(done) < 60, "too few kills fell in the middle of the run"
    assert counts(wa_lab, videos, "--out", out) == (60 - len(done), len(done), 0)
    assert_same_run(out, undisturbed)


def test_a_full_disk_stops_the_run_and_loses_nothing(large, out, wa_lab):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (65_000, 65_000))

    videos, undisturbed = large
    said = subprocess.run(command(videos, out), preexec_fn=limit, capture_output=True, text=True).stderr
    assert "results.sqlite cannot be written" in said.splitlines()[-1]
    kept = len(finished(out))
    assert 0 < kept < 60
    assert counts(wa_lab, videos, "--out", out) == (60 - kept, kept, 0)
    assert_same_run(out, undisturbed)


def test_shards_write_one_folder_at_the_same_time(large, out):
    videos, undisturbed = large
    with running(videos, out, shard="0/2", workers=2) as first, running(videos, out, shard="1/2") as second:
        assert (first.wait(), second.wait()) == (0, 0)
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
    with running(corpus, out) as process:
        wait_until(lambda: mark.is_symlink() and len(finished(out)) == 3)
        yield process, int(os.readlink(mark))


@pytest.mark.slow
def test_ctrl_c_stops_the_worker_and_says_how_to_go_on(out, stalled):
    process, worker = stalled
    os.killpg(process.pid, signal.SIGINT)
    assert "run the same command again" in process.communicate(timeout=30)[1]
    assert process.returncode == -signal.SIGINT
    assert has_ended(worker)
    with pytest.warns(wa.WaLabWarning, match="incomplete"):
        assert wa.load(out).videos.aepe_status.tolist() == ["proxy"] * 3 + ["not_run"] * 3


@pytest.mark.slow
def test_a_second_process_is_refused_until_the_first_dies_with_its_worker(corpus, out, stalled, wa_lab):
    process, worker = stalled
    with pytest.raises(wa.WaLabError, match="Another process is writing"):
        score(corpus, out)
    process.kill()
    wait_until(lambda: has_ended(worker), seconds=10)
    assert counts(wa_lab, corpus, "--out", out) == (3, 3, 0)


@pytest.mark.slow
def test_a_worker_killed_from_outside_costs_no_video(out, stalled):
    process, worker = stalled
    os.kill(worker, signal.SIGKILL)
    assert process.wait(timeout=90) == 0
    assert wa.load(out).videos[["aepe", "mse"]].count().tolist() == [6, 6]


@pytest.mark.parametrize(
    ("disaster", "reason"),
    [("os.kill(os.getpid(), signal.SIGKILL)", "signal 9.*memory"), ("bytearray(2**60)", "MemoryError")],
)
@pytest.mark.slow
def test_a_video_that_kills_its_worker_fails_alone(corpus, out, sabotage, disaster, reason):
    # It strikes in a decoding thread, while the video before is still in the worker's hands.
    sabotage(f"if name == 'a/case1': {disaster}")
    with pytest.warns(wa.WaLabWarning, match=f"a/case1: .*{reason}"):
        videos = score(corpus / "a", out, backend="classical", metrics="aepe").videos
    assert videos.aepe_status.tolist() == ["proxy", "failed", "proxy"]


def test_a_video_that_a_users_network_cannot_take_fails_only_that_metric(tmp_path):
    def flow(first, second):
        assert first.shape[1] % 8 == 0, "sides must be multiples of 8"
        return HERE.flow(first, second)

    for name, width in {"1": 64, "2": 60, "3": 64}.items():
        write_video(tmp_path / f"m/{name}.mp4", moving()[:, :, :width])
    with pytest.warns(wa.WaLabWarning) as heard:
        videos = score(tmp_path / "m", backend=wa.Backend("picky", flow, HERE.interpolate)).videos
    assert "in flow\n    assert first.shape[1] % 8 == 0" in str(heard[0].message)
    assert videos.aepe_status.tolist() == ["proxy", "failed", "proxy"]
    assert videos.smoothness_status.tolist() == ["proxy"] * 3
    assert "multiples of 8" in videos.aepe_error[1]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Your backend raised")
def test_a_fault_that_repeats_stops_the_run_which_then_tries_the_others_first(corpus, out):
    backend = wa.Backend("mine", lambda first, second: {}["checkpoint"], HERE.interpolate)
    for failed in (["a/case0", "a/case1", "a/case2", "b/case0"], keys(score(corpus, dry_run=True))):
        with pytest.raises(wa.WaLabError, match=r"4 videos in a row.*KeyError: 'checkpoint'"):
            score(corpus, out, backend=backend)
        assert keys(loaded(out).videos.query("aepe_status == 'failed'")) == failed


#: Three cards, as torch reports them, under the official backend. Its meters are classical, and note their card.
FAKE_CARDS = """
import types
from wa_lab.metrics.settings import Settings

cuda = types.SimpleNamespace(is_available=lambda: True, device_count=lambda: 3)
sys.modules["torch"] = types.SimpleNamespace(cuda=cuda, Tensor=type(None))
real_meter = Settings.meter

def meter(settings, name):
    card = settings.device or "cuda:0"
    made = real_meter(Settings.of(backend="classical"), name)
    made.provenance = {"device": card}
    made.weights = os.environ.get("WEIGHTS_" + card[-1], "none")
    real_rows = made.rows

    def rows(frames, scale):  # no worker finishes a video before all have begun one
        pathlib.Path(os.environ["MARKS"], card[-1]).touch()
        while len(os.listdir(os.environ["MARKS"])) < int(os.environ["WORKERS"]):
            time.sleep(0.02)
        return real_rows(frames, scale)

    made.rows = rows
    return made

Settings.meter = meter
"""


@pytest.fixture
def cards(in_new_processes, tmp_path, monkeypatch):
    in_new_processes(FAKE_CARDS)
    (tmp_path / "marks").mkdir()
    monkeypatch.setenv("MARKS", str(tmp_path / "marks"))
    monkeypatch.setenv("WORKERS", "3")


@pytest.mark.slow
@pytest.mark.parametrize(("device", "used"), [(None, ["cuda:0", "cuda:1", "cuda:2"]), ("cuda:1", ["cuda:1"])])
def test_each_visible_card_gets_a_worker_unless_one_is_named(corpus, cards, monkeypatch, capsys, device, used):
    monkeypatch.setenv("WORKERS", str(len(used)))
    run = score(corpus, backend="official", device=device, progress=True)
    assert sorted({record["meters"]["aepe"]["device"] for record in run.provenance}) == used
    assert ", ".join(used) in capsys.readouterr().err
    assert run.videos.aepe.tolist() == score(corpus).videos.aepe.tolist()


@pytest.mark.slow
def test_workers_with_other_weights_stop_the_run(corpus, cards, monkeypatch):
    monkeypatch.setenv("WEIGHTS_2", "0123abcd")
    with pytest.raises(wa.WaLabError, match="different weights"):
        score(corpus, backend="official")


@pytest.mark.slow
def test_a_worker_that_cannot_start_stops_the_run(corpus, out, in_new_processes):
    in_new_processes("os._exit(7)")
    with pytest.raises(wa.WaLabError, match="status 7"):
        score(corpus, out, backend="classical")
    assert not out.exists()


@pytest.mark.slow
def test_only_a_few_frames_are_held_however_long_the_video(tmp_path, monkeypatch):
    alive = weakref.WeakValueDictionary()
    held = []

    def read_frames(path):
        for number in range(120):
            frame = alive[number] = np.full((48, 64, 3), number, np.uint8)
            held.append(len(alive))
            yield frame

    monkeypatch.setattr(clip, "read_frames", read_frames)
    assert score(write_video(tmp_path / "x.mp4", moving())).videos.frame_count[0] == 120
    assert max(held) < 20


def test_a_video_is_decoded_once_for_both_metrics(tmp_path, monkeypatch):
    read_frames = Mock(wraps=clip.read_frames)
    monkeypatch.setattr(clip, "read_frames", read_frames)
    run = score(write_video(tmp_path / "x.mp4", moving()))
    assert run.videos[["aepe", "mse"]].notna().all(axis=None)
    assert read_frames.call_count == 1


def test_a_cards_next_batch_is_decoded_while_it_works_also_across_videos(tmp_path, monkeypatch):
    decoded = Counter()

    def read_frames(path):
        for _ in range(100):
            decoded[path.stem] += 1
            yield np.zeros((32, 32, 3), np.uint8)

    def flow(first, second):
        if not ahead:
            wait_until(lambda: min(decoded["1"], decoded["2"]) >= 73)
            ahead.update(decoded)
        return np.zeros((32, 32, 2))

    ahead = {}
    for name in "123":
        write_video(tmp_path / f"m/{name}.mp4", moving()[:, :32, :32])
    monkeypatch.setattr(clip, "read_frames", read_frames)
    monkeypatch.setattr(wa.Backend, "provenance", {"device": "a card"})
    assert score(tmp_path / "m", backend=wa.Backend("card", flow)).videos.aepe.tolist() == [0, 0, 0]
    assert set(ahead) == {"1", "2"}  # one core, so one video ahead
    assert max(ahead.values()) < 100
    assert decoded == dict.fromkeys("123", 100)


@pytest.mark.slow
def test_scoring_needs_nothing_that_windows_lacks_and_a_worker_no_tables(corpus, out, in_new_processes):
    in_new_processes("""
        sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "resource", "termios"]))
        del os.fork, os.setsid, os.killpg, os.sched_getaffinity, signal.SIGALRM
        if sys.flags.safe_path:  # a worker
            sys.modules.update(pandas=None, torch=None)
    """)
    subprocess.run(command(corpus / "a", out), check=True)
    assert wa.load(out).videos.aepe_status.tolist() == ["proxy"] * 3
