"""How often ``wa.timing`` finds a pattern that is there, how often one that is not, and how long it takes.

    python -m benchmarks.timing [--parts real power false speed] [--trials 400]

"real" scores ../shared/clips/generated with the classical backend at 256 px, measures the noise that the simulation
assumes, and cuts a clip with a known rhythm into cases. "power" and "false" use synthetic corpora of 12 cases of 49
frames, unless a row says otherwise. "speed" sets videos of 811 frames against 81, in processor time.
It exits with 1 if a target is missed.
"""

import argparse
import functools
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import wa_lab as wa
from benchmarks.harness import ROOT, Target, judge, parser_of
from tests.analysis import simulated_errors as simulated
from tests.analysis.simulated_errors import drift, found_in, noise, rhythm, spike, table_of

CLIPS = ROOT.parent / "shared" / "clips" / "generated"
COSMOS = CLIPS / "cosmos-predict2-2b" / "robot_kitchen.mp4"
LEAST_PERCENT_FOUND = 90
MOST_PERCENT_FALSE = 5
MOST_TIME_RATIO = 12
LAST_FOUR = np.where(np.arange(48) < 44, 1, 2)

Corpus = Callable[[np.random.Generator], np.ndarray]


def findings(corpus: Corpus, trials: int) -> list[list[tuple]]:
    """What is found in each of many corpora."""
    rng = np.random.default_rng(7)
    return [found_in(corpus(rng)) for _ in range(trials)]


def power(trials: int) -> Iterator[Target]:
    rows: dict[str, tuple[Corpus, tuple]] = {
        f"rhythm of {period}": (lambda rng, period=period: noise(rng) * rhythm(period, 1), ("rhythm", period, 1))
        for period in (2, 3, 4, 8, 17)
    }
    of_4 = ("rhythm", 4, 3)
    rows |= {
        "rhythm of 4, correlation 0.7": (lambda rng: noise(rng, correlation=0.7) * rhythm(4, 3), of_4),
        "rhythm of 4, 17 to 49 frames": (lambda rng: cut(rng, noise(rng) * rhythm(4, 3)), of_4),
        "rhythm of 4, 40 cases of 13 frames": (lambda rng: noise(rng, 40, 12) * rhythm(4, 3, steps=12), of_4),
        "spike at the first frame": (lambda rng: noise(rng) * spike(0), ("spike", 0, 0)),
        "spike at frame 20": (lambda rng: noise(rng) * spike(20), ("spike", 20, 20)),
        "spike at the first frame, 24 cases": (lambda rng: noise(rng, 24) * spike(0), ("spike", 0, 0)),
        "twice the error at the last four frames": (lambda rng: noise(rng) * LAST_FOUR, ("spike", 44, 47)),
        "drift": (lambda rng: noise(rng) * drift(), ("drift",)),
    }
    print(f"Patterns of 1.5 ×, {trials} trials each")
    for name, (corpus, truth) in rows.items():
        results = findings(corpus, trials)
        right = np.mean([truth in found for found in results])
        other = np.mean([any(each != truth for each in found) for found in results])
        yield Target(f"{name} (another finding in {other:.1%}), found in", 100 * right, "%", least=LEAST_PERCENT_FOUND)


def cut(rng: np.random.Generator, errors: np.ndarray) -> np.ndarray:
    """``errors`` of videos that end after 16 to 48 steps."""
    lengths = rng.integers(16, 49, (len(errors), 1))
    return np.where(np.arange(errors.shape[1]) < lengths, errors, np.nan)


def gaits(rng: np.random.Generator) -> np.ndarray:
    """Every video has a period of 12 steps, at a phase of its own."""
    phases = rng.uniform(0, 2 * np.pi, (12, 1))
    return noise(rng) * np.exp(0.3 * np.sin(np.arange(48) * 2 * np.pi / 12 + phases))


def accidents(rng: np.random.Generator) -> np.ndarray:
    """One step in 30 has five times the error."""
    return noise(rng) * np.where(rng.random((12, 48)) < 1 / 30, 5, 1)


def false_findings(trials: int) -> Iterator[Target]:
    rows: dict[str, Corpus] = {
        "no pattern": noise,
        "3 cases": lambda rng: noise(rng, 3),
        "40 cases of 13 frames": lambda rng: noise(rng, 40, 12),
        "17 to 49 frames": lambda rng: cut(rng, noise(rng)),
        "correlation 0.9": lambda rng: noise(rng, correlation=0.9),
        "a gait in each video": gaits,
        "accidents in single videos": accidents,
    }
    print(f"No pattern, {trials} trials each")
    for name, corpus in rows.items():
        share = np.mean([bool(found) for found in findings(corpus, trials)])
        yield Target(f"{name}, any finding in", 100 * share, "%", most=MOST_PERCENT_FALSE)


def neighbour_correlation(logs: np.ndarray) -> float:
    """The correlation of neighbouring steps, with Kendall's correction for a short series."""
    centred = logs - logs.mean()
    estimate = centred[1:] @ centred[:-1] / (centred @ centred)
    return estimate + (1 + 3 * estimate) / len(logs)


def real(folder: Path) -> None:
    run = wa.score(CLIPS, folder / "real", backend="classical", max_side=256, progress=False)
    clips = {key: np.log(own.aepe.dropna().to_numpy()) for key, own in run.frames.groupby(["model", "case"])}
    correlations = [neighbour_correlation(logs) for logs in clips.values()]
    spreads = np.log([logs.std(ddof=1) for logs in clips.values()])
    print(f"The logarithm of AEPE in {len(clips)} real clips, and in the simulation")
    print(f"  median correlation of neighbours  {np.median(correlations):5.2f}{simulated.CORRELATION:6.2f}")
    print(f"  median spread                     {np.exp(np.median(spreads)):5.2f}{simulated.SPREAD:6.2f}")
    print(f"  spread of its logarithm           {spreads.std(ddof=1):5.2f}{simulated.SPREAD_VARIES:6.2f}")


def known_rhythm() -> None:
    """One clip is one case, and claims nothing. Its stretches stand in for cases, though they are not independent."""
    for side in (256, 1280):
        measured = wa.measure(COSMOS, backend="classical", metrics=["aepe"], max_side=side)
        errors = measured.frames.aepe.dropna().to_numpy()
        medians = np.median(errors.reshape(-1, 4), axis=0).round(3)
        print(f"cosmos-predict2-2b at {side} px: median AEPE by frame mod 4 is {medians}")
        stretches = errors[:84].reshape(7, 12)
        print("  as 7 cases of 12 steps:", found_in(stretches), flush=True)


def speed() -> Iterator[Target]:
    seconds = {}
    for steps in (80, 810):
        rng = np.random.default_rng(0)
        calm, beating = noise(rng, 40, steps), noise(rng, 40, steps) * rhythm(4, 3, steps=steps) * spike(0, 3, steps)
        call = functools.partial(wa.timing, table_of(calm=calm, beating=beating), "mine")
        seconds[steps] = min(timeit.repeat(call, timer=time.process_time, number=1))
        print(f"Two models of 40 videos of {steps + 1} frames: {seconds[steps]:.3f} s")
    yield Target("wa.timing, 811 frames against 81", seconds[810] / seconds[80], most=MOST_TIME_RATIO)


def targets(folder: Path, options: argparse.Namespace) -> Iterator[Target]:
    if "real" in options.parts:
        real(folder)
        known_rhythm()
    if "power" in options.parts:
        yield from power(options.trials)
    if "false" in options.parts:
        yield from false_findings(options.trials)
    if "speed" in options.parts:
        yield from speed()


def main() -> int:
    parser = parser_of(__doc__, ["real", "power", "false", "speed"])
    parser.add_argument("--trials", type=int, default=400)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return judge(targets(Path(scratch), options))


if __name__ == "__main__":
    sys.exit(main())
