"""Keeping workers busy, replacing those that die, and finding out which video is to blame."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from wa_lab.errors import WaLabError, warn
from wa_lab.scoring.jobs import JOBS_PER_WORKER, Job, Lost, Ready, Worker
from wa_lab.store.records import Result

_STARTS_PER_WORKER = 3
#: When this many videos in a row have ended their worker, the fault is not theirs.
_LOSSES_IN_A_ROW = 4


@dataclass
class _Task:
    """A job on its way through the pool."""

    job: Job
    #: It was with a worker that was lost. It now runs alone, one metric at a time, and a second loss is its own.
    suspect: bool = False
    #: How it ended a worker by itself, if it did.
    loss: Lost | None = None
    results: list[Result] = field(default_factory=list)

    @property
    def is_finished(self) -> bool:
        return len(self.results) == len(self.job.metrics)

    @property
    def next_metric(self) -> str:
        return self.job.metrics[len(self.results)]

    def next_job(self) -> Job:
        """Return what a worker is to be asked: the whole job, or of a suspect only the next metric."""
        if self.suspect:
            return replace(self.job, metrics=(self.next_metric,))
        return self.job

    def blame(self, lost: Lost, provenance: dict[str, Any]) -> None:
        """Note that its worker was lost. The first time makes it a suspect, and each later one fails a metric."""
        if self.suspect:
            self.loss = lost
            self.results.append(Result(self.next_metric, provenance, {}, lost.reason, {}))
        self.suspect = True


@dataclass
class _Member:
    """A worker, and what the pool awaits from it."""

    worker: Worker
    #: Its word that it is ready, or None once that has come.
    starting: Future[Any] | None
    provenance: dict[str, Any] = field(default_factory=dict)
    tasks: dict[Future[Any], _Task] = field(default_factory=dict)

    def awaited(self) -> list[Future[Any]]:
        return [self.starting] if self.starting else list(self.tasks)

    def has_room(self, most_tasks: int) -> bool:
        if self.starting or any(task.suspect for task in self.tasks.values()):
            return False
        return len(self.tasks) < most_tasks


class Pool:
    """Up to ``size`` workers from ``start_worker``. Close it to stop them."""

    def __init__(self, start_worker: Callable[[], Worker], size: int) -> None:
        self._start_worker = start_worker
        self._size = size
        self._members: list[_Member] = []
        self._waiting: deque[_Task] = deque()
        self._first_ready: Ready | None = None
        self._failed_starts = 0
        self._losses_in_a_row = 0
        self._has_shown_traceback = False
        self._warned: set[str] = set()

    def start(self) -> Ready:
        """Start the first worker and return its word that it is ready. All the others must share its weights."""
        self._add_member()
        while self._first_ready is None:
            self._collect()
        return self._first_ready

    def measure(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, list[Result]]]:
        """Yield every job exactly once, with a result for each of its metrics, in the order they finish."""
        jobs = iter(jobs)
        finished: list[_Task] = []
        while True:
            self._top_up(jobs)
            self._hand_out()  # first, so that workers are busy while results are written
            for task in finished:
                yield task.job, task.results
                self._count_loss(task)
            if not self._waiting and not any(member.tasks for member in self._members):
                return
            finished = self._collect()

    def close(self) -> None:
        while self._members:
            self._members.pop().worker.stop()

    def _top_up(self, jobs: Iterator[Job]) -> None:
        """Queue enough jobs for a full pool, and start as many workers as they can keep busy."""
        room = max(0, self._size * JOBS_PER_WORKER - len(self._waiting))
        self._waiting.extend(_Task(job) for job in islice(jobs, room))
        while len(self._members) < min(self._size, len(self._waiting)):
            self._add_member()

    def _add_member(self) -> None:
        worker = self._start_worker()
        self._members.append(_Member(worker, worker.prepare()))

    def _hand_out(self) -> None:
        """Give waiting tasks to the least busy workers, for as long as one has room."""
        while self._waiting:
            task = self._waiting[0]
            # The last few videos are not sent ahead: whoever is free first takes them.
            is_among_last = len(self._waiting) < len(self._members)
            most_tasks = 1 if task.suspect or is_among_last else JOBS_PER_WORKER
            free = [member for member in self._members if member.has_room(most_tasks)]
            if not free:
                return
            least_busy = min(free, key=lambda member: len(member.tasks))
            reply = least_busy.worker.submit(task.next_job())
            least_busy.tasks[reply] = self._waiting.popleft()

    def _count_loss(self, task: _Task) -> None:
        """Stop the run if this finished task is one too many in a row to have ended its worker.

        The first traceback of a user's backend is shown as a warning, and the one that stops the run in the error.
        """
        if not task.loss:
            self._losses_in_a_row = 0
            return
        self._losses_in_a_row += 1
        if self._losses_in_a_row >= _LOSSES_IN_A_ROW:
            reason = task.loss.reason.removesuffix(".")
            message = (
                f"Stopped, since {self._losses_in_a_row} videos in a row could not be measured: {reason}. Finished "
                "results are kept. Fix the cause and run the same command again, which tries these videos last."
            )
            raise WaLabError(f"{message}\n{task.loss.traceback}".rstrip())
        if task.loss.traceback and not self._has_shown_traceback:
            self._has_shown_traceback = True
            warn(f"Your backend raised an error on {task.job.video.key}:\n{task.loss.traceback}")

    def _collect(self) -> list[_Task]:
        """Wait for news from any worker. Returns the tasks that are finished, and queues the unfinished again."""
        awaited = [future for member in self._members for future in member.awaited()]
        wait(awaited, return_when=FIRST_COMPLETED)
        returned: list[_Task] = []
        for member in list(self._members):
            if member.starting is None:
                returned += self._take_back(member)
            elif member.starting.done():
                self._admit(member, member.starting.result())
        self._waiting.extendleft(task for task in returned if not task.is_finished)
        return [task for task in returned if task.is_finished]

    def _admit(self, member: _Member, reply: Ready | WaLabError | Lost) -> None:
        """Act on a starting worker's reply: let it take tasks, replace it, or stop the run."""
        if isinstance(reply, WaLabError):
            raise reply
        if isinstance(reply, Lost):
            self._failed_starts += 1
            if self._failed_starts >= _STARTS_PER_WORKER * self._size:
                raise WaLabError(f"Workers keep failing before they are ready: {reply.reason}")
            self._replace(member)
            return
        self._pass_on(reply.warnings)
        if self._first_ready is None:
            self._first_ready = reply
        if reply.weights != self._first_ready.weights:
            raise WaLabError(
                f"Workers loaded different weights ({self._first_ready.weights} and {reply.weights}). Give every "
                "machine the same files."
            )
        member.starting = None
        member.provenance = reply.provenance
        self._failed_starts = 0

    def _take_back(self, member: _Member) -> list[_Task]:
        """Return the tasks that a worker has answered, or all of its tasks if it is lost."""
        returned = []
        lost = None
        answered = [future for future in member.tasks if future.done()]
        for future in answered:
            reply = future.result()
            if isinstance(reply, Lost):
                lost = reply
                continue
            task = member.tasks.pop(future)
            task.results += reply.results
            returned.append(task)
            self._pass_on(reply.warnings)
        if lost:
            for task in member.tasks.values():
                task.blame(lost, member.provenance)
                returned.append(task)
            self._replace(member)
            self._check_idle_members()
        return returned

    def _check_idle_members(self) -> None:
        """Ask idle workers to say again that they are ready.

        They may have gone with the same machine as a lost one, and a suspect sent to them would take the blame.
        """
        for member in self._members:
            if member.starting is None and not member.tasks:
                member.starting = member.worker.prepare()

    def _pass_on(self, warnings: Iterable[str]) -> None:
        """Raise workers' warnings in this process, each once."""
        for message in warnings:
            if message not in self._warned:
                self._warned.add(message)
                warn(message)

    def _replace(self, member: _Member) -> None:
        self._members = [other for other in self._members if other is not member]
        member.worker.stop()
        self._add_member()
