"""Set time and memory at full size beside those at a tenth of it, or beside another checkout's.

    python -m benchmarks.scale [--parts analysis reports store scoring]
    python -m benchmarks.scale --parts analysis loading store --against ../older_checkout

analysis  Load, calibrate and rank invented values from WorldAtlas report folders, the slowest source.
loading   Load those reports, and a CSV file of a million rows. It needs --against, and the targets are for release 1.2.
reports   Weigh the recalibrate and leaderboard reports of the same values.
store     Open and resume a run folder of invented values, with 81 frames a video.
scoring   Score synthetic videos with the classical backend: many short ones, and a long one.

Times are CPU time, workers included. Each is the best of the rounds, in a fresh process, without the time to import.
It needs Linux, and exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.harness import Target, checkout, judge, parser_of, processor
from benchmarks.scale import analysis, growth, loading

PARTS = ("analysis", "loading", "reports", "store", "scoring")


def targets(folder: Path, options: argparse.Namespace) -> Iterator[Target]:
    corpus = analysis.Corpus(folder, options.models, options.cases)
    if "analysis" in options.parts:
        yield from analysis.stages(corpus, options.against, options.rounds)
    if "loading" in options.parts and options.against:
        yield from loading.reports(corpus, options.against, options.rounds)
        yield from loading.table(folder, options.rows, options.against, options.rounds)
    if "reports" in options.parts:
        yield from analysis.report_sizes(corpus)
    if "store" in options.parts:
        yield from growth.store(folder, options.stored, options.against, options.rounds)
    if "scoring" in options.parts:
        yield from growth.scoring(folder, options.videos, options.frames, options.against, options.rounds)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = parser_of(__doc__, PARTS)
    parser.add_argument("--against", type=checkout, metavar="DIR", help="Take turns with this checkout.")
    parser.add_argument("--models", type=int, default=50, help="analysis, loading and reports: the models.")
    parser.add_argument("--cases", type=int, default=5000, help="analysis, loading and reports: each model's cases.")
    parser.add_argument("--rows", type=int, default=1_000_000, help="loading: the rows of the table.")
    parser.add_argument("--stored", type=int, default=50_000, help="store: the videos in the run.")
    parser.add_argument("--videos", type=int, default=500, help="scoring: the short videos.")
    parser.add_argument("--frames", type=int, default=1000, help="scoring: the long video's frames.")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args(arguments)

    print(processor())
    with tempfile.TemporaryDirectory() as scratch:
        return judge(targets(Path(scratch), options))


if __name__ == "__main__":
    sys.exit(main())
