"""Workers, which decode ahead of their meters; and the pool, which keeps them busy and replaces those that die.

A worker writes nothing, and starts quickly because nothing here imports pandas.
"""

import os
import pickle
import platform
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2

import wa_lab
from wa_lab.errors import VideoError, WaLabError, show_warnings_with, warn
from wa_lab.metrics.settings import Settings
from wa_lab.scoring.clip import Clip, Result, reasons_of
from wa_lab.video.source import Pixels, video_hash, video_stamp

#: With this glibc keeps one layer's freed maps for the next, which saves 15 % of the time of smoothness on a CPU.
WORKER_ENVIRONMENT = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}
#: The most classical workers, and the most videos that a worker decodes ahead of the one that it measures.
_MOST_CORES = 8
#: The most frames of one video that wait for the meters. A card takes up to 73 in a batch.
_FRAMES_AHEAD_OF_CARD = 96
_FRAMES_AHEAD_OF_CPU = 6
_BYTES_AHEAD = 256 * 2**20
#: When this many videos in a row have ended their worker, the fault is not theirs.
_LOSSES_IN_A_ROW = 4

#: What the pool must know of a worker, and what a run records of it.
Description = dict[str, Any]


class Measurer:
    """The inside of a worker. It answers ``load`` once, and then ``look_ahead`` and ``measure`` in turn."""

    def __init__(self) -> None:
        self._openers = ThreadPoolExecutor(_MOST_CORES)
        self._opened: dict[str, Future[Any]] = {}
        #: Warnings that are put here go out with the next answer.
        self.warnings: list[str] = []

    def answer(self, request: str, *arguments: Any) -> tuple[Any, list[str]]:
        """Return the value or the ``WaLabError`` of the method that ``request`` names, and any warnings."""
        try:
            value = getattr(self, request)(*arguments)
        except WaLabError as error:
            value = error
        except Exception as error:
            value = WaLabError(traceback.format_exception_only(error)[0].strip())
            if not self._settings.backend.is_built_in:
                warn(f"Your backend raised an error:\n{traceback.format_exc()}")
        return value, [self.warnings.pop(0) for _ in self.warnings[:]]

    def load(self, settings: Settings) -> Description:
        """Load the meters, and describe this worker."""
        self._settings = settings
        self._meters = meters = {name: settings.meter(name) for name in settings.metrics}
        is_on_cpu = all(meter.provenance["device"].startswith("cpu") for meter in meters.values())
        self._frames_ahead = _FRAMES_AHEAD_OF_CPU if is_on_cpu else _FRAMES_AHEAD_OF_CARD
        cards = settings.cards()
        cores = cv2.getNumThreads() // (len(cards) or 1)
        return {
            "protocols": {name: str(settings.protocol(name, meter.weights)) for name, meter in meters.items()},
            "cards": cards,
            "videos_ahead": 1 if is_on_cpu else min(cores or 1, _MOST_CORES),
            "weights_folder": settings.weights,
            "meters": {name: meter.provenance for name, meter in meters.items()},
            "platform": f"{platform.system()} {platform.machine()}",
            "versions": {
                "wa_lab": wa_lab.__version__,
                "python": platform.python_version(),
                "av": av.__version__,
                "opencv": cv2.__version__,
            },
        }

    def look_ahead(self, paths: list[str]) -> None:
        """Begin to decode the videos that will be asked for next, each in a thread of its own."""
        for path in paths:
            if path not in self._opened:
                self._opened[path] = self._openers.submit(self._open, path)

    def measure(self, path: str, metrics: list[str]) -> list[Result]:
        """Return a video's result for each metric. Among them are the ``sha256`` and ``stamp`` of what was read."""
        self.look_ahead([path])
        try:
            clip, frames = self._opened.pop(path).result()
            results = clip.measure([self._meters[metric] for metric in metrics], frames)
            if video_stamp(Path(path)) != clip.facts["stamp"] and video_hash(path) != clip.facts["sha256"]:
                raise VideoError(f"{path} changed while it was being scored; score it again once it is complete")
        except VideoError as error:
            return [{"metric": metric, "error": str(error)} for metric in metrics]
        return results

    def _open(self, path: str) -> tuple[Clip, Iterator[Pixels]]:
        stamp = video_stamp(Path(path))
        # Probed before it is hashed, so that what is over a limit is refused without reading it all.
        clip = Clip.of(path, self._settings.choice)
        clip.facts |= {"stamp": stamp, "sha256": video_hash(path)}
        fitting = _BYTES_AHEAD // (3 * clip.facts["measured_width"] * clip.facts["measured_height"])
        return clip, _read_ahead(clip.frames(describe=True), min(self._frames_ahead, fitting))


def _read_ahead(frames: Iterator[Pixels], count: int) -> Iterator[Pixels]:
    """Return ``frames``, of which a thread keeps ``count`` ready from now on. It never waits, so none must stop it."""
    thread = ThreadPoolExecutor(1)
    ready = deque(thread.submit(next, frames, None) for _ in range(count + 1))

    def taken() -> Iterator[Pixels]:
        while (frame := ready.popleft().result()) is not None:
            ready.append(thread.submit(next, frames, None))
            yield frame

    return taken()


class Worker(NamedTuple):
    """A ``Measurer``, wherever it runs."""

    answer: Callable[..., Any]
    stop: Callable[[], object]

    def ask(self, *request: Any) -> Any:
        """Return the answer's value. After a ``WaLabError`` the worker is dead or, as CUDA can be, spoilt."""
        value, warnings = self.answer(*request)
        for message in warnings:
            warn(message)
        if isinstance(value, WaLabError):
            raise value
        return value


def in_this_process() -> Worker:
    """Return a worker for a user's own networks, which live here."""
    return Worker(Measurer().answer, lambda: None)


def in_child_process() -> Worker:
    """Return a worker in a process of its own, so that a crash or an out-of-memory kill costs one video at most."""
    import_path = os.pathsep.join(map(os.path.abspath, sys.path))
    # Unlike multiprocessing, this never runs the user's script again, so that needs no main guard.
    child: Any = subprocess.Popen(
        [sys.executable, "-P", "-c", "from wa_lab.scoring.workers import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**WORKER_ENVIRONMENT, **os.environ, "PYTHONPATH": import_path},
        start_new_session=True,  # Ctrl-C reaches the parent alone
    )

    def answer(*request: Any) -> Any:
        with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
            pickle.dump(request, child.stdin)
            child.stdin.flush()
            return pickle.load(child.stdout)
        status = child.wait()
        if status >= 0:
            raise WaLabError(f"the worker exited with status {status}")
        hint = ", as happens when memory runs out" if status == -signal.SIGKILL else ""
        raise WaLabError(f"the worker was ended by signal {-status} ({signal.strsignal(-status)}){hint}")

    def stop() -> None:
        child.kill()
        with suppress(OSError), child:  # which closes its pipes and waits for it
            pass

    return Worker(answer, stop)


def serve() -> None:
    """Answer requests that are pickled over standard input and output, as a child process.

    This thread only listens. So the process ends with its input, and thus with its parent, however that died.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not land among the answers
    measurer = Measurer()
    show_warnings_with(measurer.warnings.append)

    def answer(request: Any) -> None:
        pickle.dump(measurer.answer(*request), answers)
        answers.flush()

    thread = ThreadPoolExecutor(1)
    with suppress(EOFError):
        while True:
            thread.submit(answer, pickle.load(sys.stdin.buffer))
    os._exit(0)  # without waiting for the video in hand


class Job(NamedTuple):
    """One video, and the metrics that it lacks."""

    video: int
    path: str
    metrics: list[str]
    #: It was with a worker that was lost. It now has one metric and runs alone, so a second loss is its own.
    suspect: bool = False


#: A job's video, its results, and the worker that gave them.
Outcome = tuple[int, list[Result], Description]


class Pool:
    """Up to ``size`` workers from ``start``, or without a size one for each card. Close it to stop them."""

    def __init__(self, settings: Settings, start: Callable[[], Worker], size: int | None = None) -> None:
        self._settings = settings
        self._start = start
        self._size = size
        self._waiting: queue.LifoQueue[Any] = queue.LifoQueue()  # jobs, and in the end a None for each worker
        self._workers: list[Worker] = []
        self._threads = ThreadPoolExecutor(sys.maxsize)
        self._starting = threading.Lock()
        self._is_closed = False

    def open(self) -> Description:
        """Start the first worker, and return its description. All others must share its protocols."""
        _, self._first = self._started(self._settings)
        on_cards = [replace(self._settings, device=card) for card in self._first["cards"]]
        self._slots = on_cards if on_cards and not self._size else [self._settings] * (self._size or 1)
        return self._first

    def measure(self, jobs: list[Job]) -> Iterator[Outcome]:
        """Yield each video once, with a result for each of its metrics, in the order in which they finish."""
        for job in reversed(jobs):
            self._waiting.put(job)
        first_slot = self._work(self._slots[0], (self._workers[0], self._first))
        slots = [first_slot, *map(self._work, self._slots[1 : len(jobs)])]
        # In threads, workers go on while results are written. But a user's networks expect the thread that called us.
        outcomes = first_slot if self._start is in_this_process else self._in_threads(slots)
        unanswered = {job.video: len(job.metrics) for job in jobs}
        answered: dict[int, list[Result]] = defaultdict(list)
        losses = 0
        while unanswered:
            video, results, description = next(outcomes)
            answered[video] += results
            if len(answered[video]) < unanswered[video]:
                continue
            del unanswered[video]
            results = answered.pop(video)
            yield video, results, description
            losses = losses + 1 if any("is_loss" in result for result in results) else 0
            if losses == _LOSSES_IN_A_ROW:
                raise WaLabError(
                    f"Stopped, since {losses} videos in a row could not be measured: {reasons_of(results)}\nFinished "
                    "results are kept. Fix the cause and run the same command again, which tries these videos last."
                )

    def close(self) -> None:
        with self._starting:
            self._is_closed = True
        for worker in self._workers:
            worker.stop()
            self._waiting.put(None)
        self._threads.shutdown()

    def _started(self, settings: Settings) -> tuple[Worker, Description]:
        with self._starting:
            if self._is_closed:
                raise WaLabError("Scoring has ended.")
            worker = self._start()
            self._workers.append(worker)
        return worker, worker.ask("load", settings)

    def _in_threads(self, slots: list[Iterator[Outcome]]) -> Iterator[Outcome]:
        """Yield the outcomes of all slots, each of which gets a thread. An error in one is raised here."""
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()

        def drain(slot: Iterator[Outcome]) -> None:
            try:
                for outcome in slot:
                    finished.put(outcome)
            except Exception as error:
                finished.put(error)

        for slot in slots:
            self._threads.submit(drain, slot)
        while not isinstance(outcome := finished.get(), Exception):
            yield outcome
        raise outcome

    def _work(self, settings: Settings, started: tuple[Worker, Description] | None = None) -> Iterator[Outcome]:
        """Keep one worker busy, and then the one that replaces it."""
        while True:
            worker, description = started or self._started(settings)
            if description["protocols"] != self._first["protocols"]:
                raise WaLabError(
                    f"Workers loaded different weights ({self._first['protocols']} and {description['protocols']}). "
                    "Give every machine the same files."
                )
            yield from self._until_lost(worker, description)
            worker.stop()
            started = None

    def _until_lost(self, worker: Worker, description: Description) -> Iterator[Outcome]:
        """Have a worker measure jobs. When it is lost, the jobs that it held go back to all."""
        claimed: list[Job] = []
        while job := self._claim(claimed):
            is_its_fault = False
            try:
                worker.ask("look_ahead", [each.path for each in [job, *claimed] if not each.suspect])
                is_its_fault = job.suspect  # only now is the worker known to have been alive
                yield job.video, worker.ask("measure", job.path, job.metrics), description
            except WaLabError as error:
                suspects = [] if is_its_fault else [Job(job.video, job.path, [name], True) for name in job.metrics]
                for returned in reversed(suspects + claimed):
                    self._waiting.put(returned)
                if is_its_fault:
                    yield job.video, [{"metric": job.metrics[0], "error": str(error), "is_loss": True}], description
                return

    def _claim(self, claimed: list[Job]) -> Job | None:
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
    """Return a pool on this machine."""
    if not settings.backend.is_built_in:
        return Pool(settings, in_this_process)
    size = None if settings.backend.is_official else min(cv2.getNumThreads(), _MOST_CORES)
    return Pool(settings, in_child_process, size)
