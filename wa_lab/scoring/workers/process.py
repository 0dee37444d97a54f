"""A worker in a child process, so that a crash or an out-of-memory kill costs one video and not the run.

Requests and replies are pickled over the child's standard input and output.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, cast

from wa_lab.errors import WaLabError, show_warnings_with
from wa_lab.metrics.settings import Settings
from wa_lab.scoring.jobs import WORKER_ENVIRONMENT, Done, Job, Lost, Ready
from wa_lab.scoring.measurer import Measurer

_STDOUT = 1
_STDERR = 2


class ProcessWorker:
    """The parent's side. It sends the settings first, and then a job for each video, or None to ask for readiness."""

    def __init__(self, settings: Settings) -> None:
        import_path = os.pathsep.join(os.path.abspath(folder) for folder in sys.path)
        # Unlike multiprocessing, this never runs the user's script again, so that needs no main guard.
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**WORKER_ENVIRONMENT, **os.environ, "PYTHONPATH": import_path},
            start_new_session=True,  # Ctrl-C reaches the parent alone
        )
        self._requests = cast(IO[bytes], self._child.stdin)
        self._replies = cast(IO[bytes], self._child.stdout)
        self._reader = ThreadPoolExecutor(1)
        self._send(settings)

    def prepare(self) -> Future[Ready | WaLabError | Lost]:
        self._send(None)
        return self._reader.submit(self._receive)

    def submit(self, job: Job) -> Future[Done | Lost]:
        self._send(job)
        return self._reader.submit(self._receive)

    def stop(self) -> None:
        self._child.kill()
        self._child.wait()
        self._reader.shutdown()
        self._replies.close()
        with suppress(OSError):
            self._requests.close()

    def _send(self, request: Settings | Job | None) -> None:
        with suppress(OSError):  # a broken pipe, which Windows calls an invalid argument; the reply will tell
            pickle.dump(request, self._requests)
            self._requests.flush()

    def _receive(self) -> Any:
        """Return the child's next reply, or ``Lost`` if it ends without one."""
        try:
            return pickle.load(self._replies)
        except (EOFError, pickle.UnpicklingError):
            return Lost(_how_it_ended(self._child.wait()))


def _how_it_ended(return_code: int) -> str:
    """Return the reason for a worker's end. A negative code is the signal that ended it."""
    if return_code >= 0:
        return f"the worker exited with status {return_code}"
    number = -return_code
    hint = ", as happens when memory runs out" if number == signal.SIGKILL else ""
    return f"the worker was ended by signal {number} ({signal.strsignal(number)}){hint}"


def serve() -> None:
    """Answer requests, as the child. It ends with its standard input, and so with its parent, however that died."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no sessions to keep Ctrl-C away
    requests = sys.stdin.buffer
    replies = os.fdopen(os.dup(_STDOUT), "wb")
    os.dup2(_STDERR, _STDOUT)  # what a library prints must not land among the replies

    def reply(answer: Future[Any]) -> None:
        with suppress(OSError):
            pickle.dump(answer.result(), replies)
            replies.flush()

    with suppress(EOFError):
        settings = pickle.load(requests)
        measurer = Measurer(settings, ThreadPoolExecutor(1))
        show_warnings_with(measurer.warnings.append)
        while True:
            job = pickle.load(requests)
            answer = measurer.prepare() if job is None else measurer.submit(job)
            answer.add_done_callback(reply)
    os._exit(0)  # without waiting for the video in hand
