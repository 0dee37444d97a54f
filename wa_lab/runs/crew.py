"""Keeping workers busy, replacing those that die, and finding out which video is to blame."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from typing import Any

from wa_lab.errors import WaLabError
from wa_lab.runs.jobs import JOBS_PER_WORKER, Identity, Job, Lost, Result, Worker

_STARTS_PER_WORKER = 3


@dataclass
class _Task:
    job: Job
    #: It was with a worker that was lost. It now runs alone, one metric at a time, and a second loss is its own.
    suspect: bool = False
    results: list[Result] = field(default_factory=list)


@dataclass
class _Seat:
    worker: Worker
    hello: Future[Any] | None  # until the worker has said that it is ready
    provenance: dict[str, Any] = field(default_factory=dict)
    tasks: dict[Future[Any], _Task] = field(default_factory=dict)


class Crew:
    """Up to ``size`` workers from ``hire``. Close it to stop them."""

    def __init__(self, hire: Callable[[], Worker], size: int) -> None:
        self._hire, self._size = hire, size
        self._seats: list[_Seat] = []
        self._identity: Identity | None = None
        self._failed_starts = 0
        self._waiting: deque[_Task] = deque()

    def start(self) -> Identity:
        """Wait for the first worker, whose weights all the others must share."""
        self._add_seat()
        while self._identity is None:
            self._collect()
        return self._identity

    def measure(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, list[Result]]]:
        """Every job exactly once, with a result for each of its metrics, in the order they finish."""
        jobs = iter(jobs)
        finished: list[_Task] = []
        while True:
            while len(self._waiting) < self._size * JOBS_PER_WORKER and (job := next(jobs, None)):
                self._waiting.append(_Task(job))
            while len(self._seats) < min(self._size, len(self._waiting)):
                self._add_seat()
            self._hand_out()  # first, so that workers are busy while results are written
            yield from ((task.job, task.results) for task in finished)
            if not self._waiting and not any(seat.tasks for seat in self._seats):
                return
            finished = self._collect()

    def close(self) -> None:
        while self._seats:
            self._seats.pop().worker.stop()

    def _add_seat(self) -> None:
        worker = self._hire()
        self._seats.append(_Seat(worker, worker.identify()))

    def _hand_out(self) -> None:
        while self._waiting:
            task = self._waiting[0]
            # The last few videos are not sent ahead: whoever is free first takes them.
            ahead = not task.suspect and len(self._waiting) >= len(self._seats)
            free = [
                seat
                for seat in self._seats
                if seat.hello is None
                and len(seat.tasks) < (JOBS_PER_WORKER if ahead else 1)
                and not any(other.suspect for other in seat.tasks.values())
            ]
            if not free:
                return
            seat = min(free, key=lambda seat: len(seat.tasks))
            job = replace(task.job, metrics=(task.job.metrics[len(task.results)],)) if task.suspect else task.job
            seat.tasks[seat.worker.submit(job)] = self._waiting.popleft()

    def _collect(self) -> list[_Task]:
        """Wait for news from any worker. Returns the tasks that are finished."""
        futures = [future for seat in self._seats for future in ([seat.hello] if seat.hello else seat.tasks)]
        wait(futures, return_when=FIRST_COMPLETED)
        returned: list[_Task] = []
        for seat in list(self._seats):
            if seat.hello is None:
                returned += self._take_back(seat)
            elif seat.hello.done():
                self._greet(seat, seat.hello.result())
        self._waiting.extendleft(task for task in returned if len(task.results) < len(task.job.metrics))
        return [task for task in returned if len(task.results) == len(task.job.metrics)]

    def _greet(self, seat: _Seat, reply: Identity | WaLabError | Lost) -> None:
        if isinstance(reply, WaLabError):
            raise reply
        if isinstance(reply, Lost):
            self._failed_starts += 1
            if self._failed_starts >= _STARTS_PER_WORKER * self._size:
                raise WaLabError(f"Workers keep failing before they are ready: {reply.reason}")
            self._replace(seat)
            return
        self._identity = self._identity or reply
        if reply.weights != self._identity.weights:
            raise WaLabError(
                f"Workers loaded different weights ({self._identity.weights} and {reply.weights}): "
                "give every machine the same files"
            )
        seat.hello, seat.provenance, self._failed_starts = None, reply.provenance, 0

    def _take_back(self, seat: _Seat) -> list[_Task]:
        """The tasks that the worker has answered; all of its tasks if it is lost."""
        returned, lost = [], None
        for future in [future for future in seat.tasks if future.done()]:
            reply = future.result()
            if isinstance(reply, Lost):
                lost = reply
            else:
                returned.append(seat.tasks.pop(future))
                returned[-1].results += reply
        if lost is None:
            return returned

        for task in seat.tasks.values():
            if task.suspect:
                task.results.append(Result(task.job.metrics[len(task.results)], seat.provenance, error=lost.reason))
            task.suspect = True
            returned.append(task)
        self._replace(seat)
        # Idle workers may have gone with the same machine. A suspect sent to one of them would take the blame.
        for other in self._seats:
            if other.hello is None and not other.tasks:
                other.hello = other.worker.identify()
        return returned

    def _replace(self, seat: _Seat) -> None:
        self._seats = [other for other in self._seats if other is not seat]
        seat.worker.stop()
        self._add_seat()
