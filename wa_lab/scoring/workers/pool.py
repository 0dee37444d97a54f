"""Keeping workers busy, replacing those that die, and finding out which video is to blame."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from typing import Any

from wa_lab.errors import WaLabError, warn
from wa_lab.scoring.jobs import JOBS_PER_WORKER, Job, Lost, Ready, Worker
from wa_lab.store.records import Result

_STARTS_PER_WORKER = 3
#: When this many videos in a row have ended their worker, the fault is not theirs.
_LOSSES_IN_A_ROW = 4


@dataclass
class _Task:
    job: Job
    #: It was with a worker that was lost. It now runs alone, one metric at a time, and a second loss is its own.
    suspect: bool = False
    loss: str | None = None  # how it ended a worker by itself
    results: list[Result] = field(default_factory=list)


@dataclass
class _Member:
    worker: Worker
    starting: Future[Any] | None  # until the worker has said that it is ready
    provenance: dict[str, Any] = field(default_factory=dict)
    tasks: dict[Future[Any], _Task] = field(default_factory=dict)


class Pool:
    """Up to ``size`` workers from ``start_worker``. Close it to stop them."""

    def __init__(self, start_worker: Callable[[], Worker], size: int) -> None:
        self._start_worker, self._size = start_worker, size
        self._members: list[_Member] = []
        self._first: Ready | None = None
        self._failed_starts = self._losses = 0
        self._warned: set[str] = set()
        self._waiting: deque[_Task] = deque()

    def start(self) -> Ready:
        """Wait for the first worker, whose weights all the others must share."""
        self._add_member()
        while self._first is None:
            self._collect()
        return self._first

    def measure(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, list[Result]]]:
        """Every job exactly once, with a result for each of its metrics, in the order they finish."""
        jobs = iter(jobs)
        finished: list[_Task] = []
        while True:
            while len(self._waiting) < self._size * JOBS_PER_WORKER and (job := next(jobs, None)):
                self._waiting.append(_Task(job))
            while len(self._members) < min(self._size, len(self._waiting)):
                self._add_member()
            self._hand_out()  # first, so that workers are busy while results are written
            for task in finished:
                yield task.job, task.results
                self._losses = self._losses + 1 if task.loss else 0
                if self._losses >= _LOSSES_IN_A_ROW:
                    raise WaLabError(
                        f"Stopped, since {self._losses} videos in a row ended their worker: {task.loss}. Finished "
                        "results are kept: mend the cause and run the same command again, which tries these last."
                    )
            if not self._waiting and not any(member.tasks for member in self._members):
                return
            finished = self._collect()

    def close(self) -> None:
        while self._members:
            self._members.pop().worker.stop()

    def _add_member(self) -> None:
        worker = self._start_worker()
        self._members.append(_Member(worker, worker.prepare()))

    def _hand_out(self) -> None:
        while self._waiting:
            task = self._waiting[0]
            # The last few videos are not sent ahead: whoever is free first takes them.
            ahead = not task.suspect and len(self._waiting) >= len(self._members)
            free = [
                member
                for member in self._members
                if member.starting is None
                and len(member.tasks) < (JOBS_PER_WORKER if ahead else 1)
                and not any(other.suspect for other in member.tasks.values())
            ]
            if not free:
                return
            member = min(free, key=lambda member: len(member.tasks))
            job = replace(task.job, metrics=(task.job.metrics[len(task.results)],)) if task.suspect else task.job
            member.tasks[member.worker.submit(job)] = self._waiting.popleft()

    def _collect(self) -> list[_Task]:
        """Wait for news from any worker. Returns the tasks that are finished."""
        futures = [
            future for member in self._members for future in ([member.starting] if member.starting else member.tasks)
        ]
        wait(futures, return_when=FIRST_COMPLETED)
        returned: list[_Task] = []
        for member in list(self._members):
            if member.starting is None:
                returned += self._take_back(member)
            elif member.starting.done():
                self._admit(member, member.starting.result())
        self._waiting.extendleft(task for task in returned if len(task.results) < len(task.job.metrics))
        return [task for task in returned if len(task.results) == len(task.job.metrics)]

    def _admit(self, member: _Member, reply: Ready | WaLabError | Lost) -> None:
        if isinstance(reply, WaLabError):
            raise reply
        if isinstance(reply, Lost):
            self._failed_starts += 1
            if self._failed_starts >= _STARTS_PER_WORKER * self._size:
                raise WaLabError(f"Workers keep failing before they are ready: {reply.reason}")
            self._replace(member)
            return
        self._pass_on(reply.warnings)
        self._first = self._first or reply
        if reply.weights != self._first.weights:
            raise WaLabError(
                f"Workers loaded different weights ({self._first.weights} and {reply.weights}): "
                "give every machine the same files"
            )
        member.starting, member.provenance, self._failed_starts = None, reply.provenance, 0

    def _take_back(self, member: _Member) -> list[_Task]:
        """The tasks that the worker has answered; all of its tasks if it is lost."""
        returned, lost = [], None
        for future in [future for future in member.tasks if future.done()]:
            reply = future.result()
            if isinstance(reply, Lost):
                lost = reply
            else:
                returned.append(member.tasks.pop(future))
                returned[-1].results += reply.results
                self._pass_on(reply.warnings)
        if lost is None:
            return returned

        for task in member.tasks.values():
            if task.suspect:
                task.loss = lost.reason
                task.results.append(Result(task.job.metrics[len(task.results)], member.provenance, {}, task.loss, {}))
            task.suspect = True
            returned.append(task)
        self._replace(member)
        # Idle workers may have gone with the same machine. A suspect sent to one of them would take the blame.
        for other in self._members:
            if other.starting is None and not other.tasks:
                other.starting = other.worker.prepare()
        return returned

    def _pass_on(self, warnings: Iterable[str]) -> None:
        for message in warnings:
            if message not in self._warned:
                self._warned.add(message)
                warn(message)

    def _replace(self, member: _Member) -> None:
        self._members = [other for other in self._members if other is not member]
        member.worker.stop()
        self._add_member()
