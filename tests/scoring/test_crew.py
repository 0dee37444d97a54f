"""The crew's decisions, against workers that answer at once."""

import itertools
from concurrent.futures import Future
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wa_lab.errors import WaLabError
from wa_lab.protocol import METRICS
from wa_lab.runs.crew import Crew
from wa_lab.runs.jobs import Identity, Job, Lost, Result
from wa_lab.video.find import Video

READY = Identity({"aepe": "published"}, {})


class FakeWorker:
    """Dies of any (case, metric) in ``deadly``, and then loses everything it is given."""

    def __init__(self, hello=READY, deadly=()):
        self.hello, self.deadly, self.dead = hello, deadly, False

    def identify(self):
        return self._answer(self.hello)

    def submit(self, job):
        self.dead |= any((int(job.video.case), metric) in self.deadly for metric in job.metrics)
        return self._answer([Result(metric, {}) for metric in job.metrics])

    def stop(self):
        self.dead = True

    def _answer(self, value):
        future = Future()
        future.set_result(Lost("crashed") if self.dead else value)
        return future


def run(hire, size, count):
    crew = Crew(hire, size)
    crew.start()
    return list(crew.measure(Job(Video("m", str(case), None, Path()), METRICS, "", "") for case in range(count)))


@given(st.integers(1, 5), st.sets(st.tuples(st.integers(0, 11), st.sampled_from(METRICS))))
def test_every_video_ends_once_and_only_deadly_metrics_fail(size, deadly):
    ended = run(lambda: FakeWorker(deadly=deadly), size, 12)
    outcomes = [(int(job.video.case), result.metric, result.error) for job, results in ended for result in results]
    expected = [(*key, "crashed" if key in deadly else None) for key in itertools.product(range(12), METRICS)]
    assert sorted(outcomes) == expected


def test_workers_with_other_weights_stop_the_run():
    workers = iter([FakeWorker(), FakeWorker(Identity({"aepe": "0123abcd"}, {}))])
    with pytest.raises(WaLabError, match="different weights"):
        run(lambda: next(workers), 2, 4)


def test_workers_that_never_start_stop_the_run():
    with pytest.raises(WaLabError, match="before they are ready: no driver"):
        run(lambda: FakeWorker(Lost("no driver")), 1, 1)
