"""Loading, calibrating, ranking and reporting many models."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from benchmarks.harness import ROOT, Target, environment_of
from benchmarks.scale.invented import write_reports
from benchmarks.scale.turns import MOST_TIME_RATIO, Figures, best_in_turns

SESSION = Path(__file__).with_name("session.py")
MOST_SECONDS = 30
MOST_GB = 2
MOST_REPORT_MB = 15


@dataclass(frozen=True)
class Corpus:
    scratch: Path
    models: int
    cases: int

    @cached_property
    def reports(self) -> Path:
        """The folder of every model's report, which is written on first use."""
        folder = self.scratch / f"reports_of_{self.models}"
        write_reports(folder, self.models, self.cases)
        return folder


def session(source: Path, checkout: Path, *options: str) -> Figures:
    command = [sys.executable, "-P", SESSION, source, *options]
    return json.loads(subprocess.check_output(command, env=environment_of(checkout)))


def stages(corpus: Corpus, against: Path | None, rounds: int) -> Iterator[Target]:
    """Time a session beside that of the checkout ``against``, or else beside one with a tenth of the models."""
    if against:
        name = "the other checkout"
        rival = partial(session, corpus.reports, against)
    else:
        tenth = replace(corpus, models=max(corpus.models // 10, 2))
        name = f"{tenth.models} models"
        rival = partial(session, tenth.reports, ROOT)

    title = f"{corpus.models} models × {corpus.cases:,} cases"
    table = best_in_turns(title, {name: rival, "this": partial(session, corpus.reports, ROOT)}, rounds)
    yield Target("in all", table.this["in all"], "s", most=MOST_SECONDS)
    yield Target("peak memory", table.this["peak GB"], "GB", most=MOST_GB)
    yield Target(f"time against {name}", table.ratio["in all"], most=1 if against else MOST_TIME_RATIO)


def report_sizes(corpus: Corpus) -> Iterator[Target]:
    for notebook in ("recalibrate", "leaderboard"):
        out = corpus.scratch / notebook
        command = [sys.executable, "-P", "-m", "wa_lab", "report", notebook, corpus.reports, "--out", out]
        subprocess.check_output(command, env=environment_of(ROOT))
        megabytes = (out / f"{notebook}.html").stat().st_size / 1e6
        yield Target(f"the {notebook} report", megabytes, "MB", most=MOST_REPORT_MB)
