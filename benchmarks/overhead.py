"""What the command and ``wa.measure`` cost beyond the work that they cannot avoid.

    python -m benchmarks.overhead [--parts commands measure] [--run data/demo/run]

commands  wa-lab --help, and wa-lab leaderboard on the demo, beside Python importing pandas.
measure   A repeated wa.measure of a small synthetic clip, beside its meters alone.

The ways take turns, after a round to warm up. Figures are medians of CPU time. It exits with 1 if a target is missed.
"""

from __future__ import annotations

import compileall
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

import wa_lab as wa
from benchmarks.harness import ROOT, Target, cpu_seconds, environment_of, judge, parser_of, processor
from tests.made_up import pan
from wa_lab.demo.showcase import score_demo
from wa_lab.metrics import METRICS
from wa_lab.metrics.settings import Settings

MOST_HELP_SECONDS = 0.5
MOST_LEADERBOARD_RATIO = 1.8


def in_turns(ways: dict[str, Callable[[], object]], rounds: int) -> pd.DataFrame:
    """Print and return each way's ``seconds``, and its ``ratio`` to the first way within a round."""
    seconds = pd.DataFrame(index=range(1 + rounds), columns=list(ways), dtype=float)
    for turn in seconds.index:
        for name, way in ways.items():
            start = cpu_seconds()
            way()
            seconds.loc[turn, name] = cpu_seconds() - start
    seconds = seconds.drop(index=0)

    ratios = seconds.div(seconds.iloc[:, 0], axis=0)
    table = pd.DataFrame(
        {"seconds": seconds.median(), "ratio": ratios.median(), "least": ratios.min(), "most": ratios.max()}
    )
    print(table.to_string(float_format="{:.2f}".format), flush=True)
    return table


def python(*words: str | Path) -> None:
    subprocess.check_output([sys.executable, "-P", *words], env=environment_of(ROOT))


def commands(run: Path, rounds: int) -> Iterator[Target]:
    compileall.compile_dir(ROOT / "wa_lab", quiet=1)  # as pip does on installing
    ways = {
        "import pandas": lambda: python("-c", "import pandas"),
        "--help": lambda: python("-m", "wa_lab", "--help"),
        "leaderboard": lambda: python("-m", "wa_lab", "leaderboard", run),
    }
    table = in_turns(ways, rounds)
    yield Target("wa-lab --help", table.seconds["--help"], "s", most=MOST_HELP_SECONDS)
    yield Target("wa-lab leaderboard against importing pandas", table.ratio["leaderboard"], most=MOST_LEADERBOARD_RATIO)


def one_clip(rounds: int) -> None:
    clip = pan(frames=9, size=(384, 256))
    settings = Settings.of(backend="classical")
    ways = {
        "the meters alone": lambda: [settings.meter(metric).measure(clip) for metric in METRICS],
        "wa.measure": lambda: wa.measure(clip, backend="classical"),
        "and its row of values": lambda: wa.measure(clip, backend="classical").values,
    }
    print("A clip of 9 frames at 384×256, with the classical backend")
    in_turns(ways, rounds)


def main() -> int:
    parser = parser_of(__doc__, ["commands", "measure"])
    parser.add_argument("--run", type=Path, help="The demo's run folder. By default the demo is scored anew.")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()

    print(processor())
    if "measure" in options.parts:
        one_clip(options.rounds)
    if "commands" not in options.parts:
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        if not options.run:
            score_demo(Path(scratch), "classical", progress=False)
        return judge(commands(options.run or Path(scratch, "run"), options.rounds))


if __name__ == "__main__":
    sys.exit(main())
