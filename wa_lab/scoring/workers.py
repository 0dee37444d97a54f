"""Keeping workers busy, replacing those that die, and finding out which video is to blame."""

from __future__ import annotations

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2

from wa_lab.errors import WaLabError, warn
from wa_lab.metrics.settings import Settings

if TYPE_CHECKING:
    from wa_lab.scoring.clip import Result
    from wa_lab.scoring.measurer import Answer

#: With this glibc keeps one layer's freed maps for the next, which saves 15 % of the time of smoothness on a CPU.
WORKER_ENVIRONMENT = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}
_MOST_CLASSICAL_WORKERS = 8
#: When this many videos in a row have ended their worker, the fault is not theirs.
_LOSSES_IN_A_ROW = 4


class Worker(NamedTuple):
    """A ``Measurer``, wherever it runs. One that has died answers with the reason."""

    answer: Callable[..., Answer]
    stop: Callable[[], object]


class Job(NamedTuple):
    """One video, and the metrics that it lacks."""

    video: int
    path: str
    metrics: list[str]
    #: It was with a worker that was lost. It now has one metric and runs alone, so a second loss is its own.
    suspect: bool = False


#: A job's video, its results, and the description of the worker that gave them.
Outcome = tuple[int, list["Result"], dict[str, Any]]


class Pool:
    """Up to ``size`` workers from ``start``, or without a size one for each card. Close it to stop them."""

    def __init__(self, settings: Settings, start: Callable[[Settings], Worker], size: int | None) -> None:
        self._settings = settings
        self._start = start
        self._size = size
        self._waiting: queue.LifoQueue[Job | None] = queue.LifoQueue()
        self._workers: list[Worker] = []
        self._threads: list[threading.Thread] = []
        self._starting = threading.Lock()
        self._is_closed = False

    def open(self) -> dict[str, Any]:
        """Start the first worker, and return its description. All others must share its protocols."""
        self._first = _ask(self._started(self._settings), "describe")
        on_cards = [replace(self._settings, device=card) for card in self._first["cards"]]
        self._slots = on_cards if on_cards and not self._size else [self._settings] * (self._size or 1)
        return self._first

    def measure(self, jobs: list[Job]) -> Iterator[Outcome]:
        """Yield each video once, with a result for each of its metrics, in the order in which they finish."""
        for job in reversed(jobs):
            self._waiting.put(job)
        slots = [self._work(self._slots[0], self._workers[0]), *map(self._work, self._slots[1 : len(jobs)])]
        # In threads, workers go on while results are written. But a user's networks expect the thread that called us.
        is_here = len(slots) == 1 and not self._settings.backend.is_built_in
        outcomes = slots[0] if is_here else self._in_threads(slots)
        unanswered = {job.video: len(job.metrics) for job in jobs}
        answered = defaultdict(list)
        losses = 0
        while unanswered:
            video, results, description = next(outcomes)
            answered[video] += results
            if len(answered[video]) < unanswered[video]:
                continue
            del unanswered[video]
            results = answered.pop(video)
            yield video, results, description
            reasons = [result["error"] for result in results if "is_loss" in result]
            losses = losses + 1 if reasons else 0
            if losses == _LOSSES_IN_A_ROW:
                raise WaLabError(
                    f"Stopped, since {losses} videos in a row could not be measured: {reasons[0]}\nFinished results "
                    "are kept. Fix the cause and run the same command again, which tries these videos last."
                )

    def close(self) -> None:
        with self._starting:
            self._is_closed = True
        for worker in self._workers:
            worker.stop()
            self._waiting.put(None)
        for thread in self._threads:
            thread.join()

    def _started(self, settings: Settings) -> Worker:
        with self._starting:
            if self._is_closed:
                raise WaLabError("Scoring has ended.")
            self._workers.append(self._start(settings))
            return self._workers[-1]

    def _in_threads(self, slots: list[Iterator[Outcome]]) -> Iterator[Outcome]:
        """Yield the outcomes of all slots, each of which gets a thread. An error in one is raised here."""
        finished: queue.SimpleQueue[Outcome | Exception] = queue.SimpleQueue()

        def drain(slot: Iterator[Outcome]) -> None:
            try:
                for outcome in slot:
                    finished.put(outcome)
            except Exception as error:
                finished.put(error)

        for slot in slots:
            self._threads.append(threading.Thread(target=drain, args=[slot], daemon=True))
            self._threads[-1].start()
        while not isinstance(outcome := finished.get(), Exception):
            yield outcome
        raise outcome

    def _work(self, settings: Settings, worker: Worker | None = None) -> Iterator[Outcome]:
        """Keep one worker busy, and then the one that replaces it."""
        while True:
            worker = worker or self._started(settings)
            description = _ask(worker, "describe")
            if description["protocols"] != self._first["protocols"]:
                raise WaLabError(
                    f"Workers loaded different weights ({self._first['protocols']} and {description['protocols']}). "
                    "Give every machine the same files."
                )
            yield from self._until_lost(worker, description)
            worker.stop()
            worker = None

    def _until_lost(self, worker: Worker, description: dict[str, Any]) -> Iterator[Outcome]:
        """Have a worker measure jobs. When it is lost, the jobs that it held go back to all."""
        claimed: list[Job] = []
        while job := self._claim(claimed):
            is_its_fault = False
            try:
                _ask(worker, "look_ahead", [each.path for each in [job, *claimed] if not each.suspect])
                is_its_fault = job.suspect  # only now is the worker known to have been alive
                results = _ask(worker, "measure", job.path, job.metrics)
            except WaLabError as error:
                suspects = [] if is_its_fault else [Job(job.video, job.path, [name], True) for name in job.metrics]
                for returned in reversed(suspects + claimed):
                    self._waiting.put(returned)
                if is_its_fault:
                    yield job.video, [{"metric": job.metrics[0], "error": str(error), "is_loss": True}], description
                return
            yield job.video, results, description

    def _claim(self, claimed: list[Any]) -> Job | None:
        """Return a worker's next job, and leave in ``claimed`` those that it is to decode meanwhile.

        It claims no more than its share of what is left, so that the last videos go to whoever is free.
        """
        if not claimed:
            claimed.append(self._waiting.get())
        wanted = min(self._first["videos_ahead"], self._waiting.qsize() // len(self._slots))
        with suppress(queue.Empty):
            while len(claimed) <= wanted and claimed[-1] and not claimed[-1].suspect:
                claimed.append(self._waiting.get_nowait())
        return claimed.pop(0)


def local_pool(settings: Settings) -> Pool:
    """Return a pool on this machine. A user's own networks live in this process."""
    if not settings.backend.is_built_in:
        from wa_lab.scoring.measurer import Measurer  # with the decoders, which this process needs for nothing else

        return Pool(settings, lambda settings: Worker(Measurer(settings).answer, lambda: None), 1)
    size = None if settings.backend.is_official else min(cv2.getNumThreads(), _MOST_CLASSICAL_WORKERS)
    return Pool(settings, _child_process, size)


def _ask(worker: Worker, *request: Any) -> Any:
    value, reason, warnings = worker.answer(*request)
    for message in warnings:
        warn(message)
    if reason is not None:
        raise WaLabError(reason)
    return value


def _child_process(settings: Settings) -> Worker:
    """Return a worker in a process of its own, so that a crash or an out-of-memory kill costs one video at most."""
    import_path = os.pathsep.join(map(os.path.abspath, sys.path))
    # Unlike multiprocessing, this never runs the user's script again, so that needs no main guard.
    child: Any = subprocess.Popen(
        [sys.executable, "-P", "-c", "from wa_lab.scoring.measurer import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**WORKER_ENVIRONMENT, **os.environ, "PYTHONPATH": import_path},
        start_new_session=True,  # Ctrl-C reaches the parent alone
    )
    pickle.dump(settings, child.stdin)

    def answer(*request: Any) -> Answer:
        try:
            pickle.dump(request, child.stdin)
            child.stdin.flush()
            return pickle.load(child.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            status = child.wait()
        if status >= 0:
            return None, f"the worker exited with status {status}", []
        hint = ", as happens when memory runs out" if status == -signal.SIGKILL else ""
        return None, f"the worker was ended by signal {-status} ({signal.strsignal(-status)}){hint}", []

    def stop() -> None:
        child.kill()
        with suppress(OSError), child:  # which closes its pipes and waits for it
            pass

    return Worker(answer, stop)
