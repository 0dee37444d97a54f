"""Opening, resuming and scoring many videos, beside a tenth of them or beside another checkout."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import ROOT, Target, environment_of
from benchmarks.scale.invented import write_run, write_videos
from benchmarks.scale.turns import MOST_TIME_RATIO, Figures, best_in_turns

USE = Path(__file__).with_name("use.py")
MOST_MEMORY_AGAINST_CHECKOUT = 1.2
MOST_MEMORY_AGAINST_TENTH = 1.3


def store(scratch: Path, videos: int, against: Path | None, rounds: int) -> Iterator[Target]:
    for target in _compared("store", scratch / "stored", write_run, videos, against, rounds):
        if against or "MB" not in target.name:  # a run's table grows with its videos
            yield target


def scoring(scratch: Path, videos: int, frames: int, against: Path | None, rounds: int) -> Iterator[Target]:
    yield from _compared(
        "scoring", scratch / "short videos", partial(write_videos, frame_count=3), videos, against, rounds
    )
    write_long = lambda folder, size: write_videos(folder, 1, size)  # noqa: E731
    yield from _compared("scoring", scratch / "one long video", write_long, frames, against, rounds)


def _compared(
    use: str, folder: Path, write: Callable[[Path, int], None], size: int, against: Path | None, rounds: int
) -> Iterator[Target]:
    """Set one use of an input of ``size`` beside that by the checkout ``against``, or else of a tenth of the input."""
    write(folder, size)
    if against:
        name, rival = "the other checkout", partial(_trial, use, folder, against)
        most_time, most_memory = 1.0, MOST_MEMORY_AGAINST_CHECKOUT
    else:
        tenth = folder.with_name(f"{folder.name}, a tenth")
        write(tenth, size // 10)
        name, rival = "a tenth", partial(_trial, use, tenth, ROOT)
        most_time, most_memory = MOST_TIME_RATIO, MOST_MEMORY_AGAINST_TENTH
    table = best_in_turns(f"{folder.name}, {size:,}", {name: rival, "this": partial(_trial, use, folder, ROOT)}, rounds)
    for step, ratio in table.ratio.items():
        yield Target(f"{step}, against {name}", ratio, most=most_memory if "MB" in step else most_time)


def _trial(use: str, folder: Path, checkout: Path) -> Figures:
    return json.loads(subprocess.check_output([sys.executable, "-P", USE, use, folder], env=environment_of(checkout)))
