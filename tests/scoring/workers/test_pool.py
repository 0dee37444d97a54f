"""The pool's decisions, against workers that answer at once."""

import itertools
import subprocess
import sys
from concurrent.futures import Future
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wa_lab.errors import WaLabError, WaLabWarning
from wa_lab.metrics import METRICS
from wa_lab.names import Key
from wa_lab.scoring.discover.find import Video
from wa_lab.scoring.jobs import Done, Job, Lost, Ready
from wa_lab.scoring.workers.pool import Pool
from wa_lab.store.records import Result

READY = Ready({"aepe": "published"}, {})


class FakeWorker:
    """Dies of any (case, metric) in ``deadly``, and then loses everything it is given."""

    def __init__(self, reply=READY, deadly=()):
        self.reply, self.deadly, self.dead = reply, deadly, False

    def prepare(self):
        return self._answer(self.reply)

    def submit(self, job):
        self.dead |= any((int(job.video.case), metric) in self.deadly for metric in job.metrics)
        return self._answer(Done([Result(metric, {}, {}, None, {}) for metric in job.metrics]))

    def stop(self):
        self.dead = True

    def _answer(self, value):
        future = Future()
        future.set_result(Lost("crashed") if self.dead else value)
        return future


def run(start_worker, size, count):
    pool = Pool(start_worker, size)
    pool.start()
    return list(
        pool.measure(Job(Video(Key("m", str(case)), None, Path()), tuple(METRICS), "", "") for case in range(count))
    )


@given(
    st.integers(1, 5),
    st.sets(st.tuples(st.integers(0, 11), st.sampled_from(list(METRICS)))).filter(lambda deadly: len(dict(deadly)) < 4),
)
def test_every_video_ends_once_and_only_deadly_metrics_fail(size, deadly):
    ended = run(lambda: FakeWorker(deadly=deadly), size, 12)
    outcomes = [(int(job.video.case), result.metric, result.error) for job, results in ended for result in results]
    expected = [(*key, "crashed" if key in deadly else None) for key in itertools.product(range(12), METRICS)]
    assert sorted(outcomes) == expected


@pytest.mark.parametrize("broken", [list(METRICS), ["smoothness"]])
def test_a_fault_that_repeats_stops_the_run_after_a_few_starts(broken):
    workers = []

    def start_worker():
        workers.append(FakeWorker(deadly=set(itertools.product(range(1000), broken))))
        return workers[-1]

    with pytest.raises(WaLabError, match="4 videos in a row could not be measured: crashed"):
        run(start_worker, 1, 1000)
    assert len(workers) < 15


def test_workers_warnings_are_passed_on_once():
    with pytest.warns(WaLabWarning) as heard:
        run(lambda: FakeWorker(Ready({}, {}, ("odd weights",))), 3, 9)
    assert [str(one.message) for one in heard] == ["odd weights"]


def test_workers_with_other_weights_stop_the_run():
    workers = iter([FakeWorker(), FakeWorker(Ready({"aepe": "0123abcd"}, {}))])
    with pytest.raises(WaLabError, match="different weights"):
        run(lambda: next(workers), 2, 4)


def test_workers_that_never_start_stop_the_run():
    with pytest.raises(WaLabError, match="before they are ready: no driver"):
        run(lambda: FakeWorker(Lost("no driver")), 1, 1)


def test_a_worker_imports_no_tables():
    script = "import sys, wa_lab.scoring.workers.process; print({'pandas', 'pydantic', 'torch'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
