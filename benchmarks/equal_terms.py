"""How much of a lead remains on equal terms, on real clips, and what that costs.

    python -m benchmarks.equal_terms ../shared/clips/generated                # leads, on the held-out clips
    python -m benchmarks.equal_terms ../shared/clips/generated --half tuning  # on those that constants are chosen on
    python -m benchmarks.equal_terms ../shared/clips/generated --cost         # the official backend, on seeded weights

No trick is made as the equalizer would make it. It exits with 1 if a target is missed.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

import wa_lab as wa
from benchmarks.harness import Target, cpu_seconds, judge, parser_of
from tests.seeded import write_seeded_checkpoints
from wa_lab.ranking.api import Comparison
from wa_lab.runs.intervals import ALPHA, mean_intervals
from wa_lab.video.decode import read_frames
from wa_lab.video.defects import apply_defect
from wa_lab.video.lossless import write_lossless
from wa_lab.video.source import Pixels, to_pixels

SIDE = 256
#: SEA-RAFT needs 242 pixels on the shorter side.
OFFICIAL_SIDE = 448
FRAMES = 9
FPS = 8
#: The largest share of an unearned lead, and the smallest of an earned one, that may remain.
MOST_PERCENT_UNEARNED = 20
LEAST_PERCENT_EARNED = 60
#: A smaller lead, in points, has no share worth judging.
SMALLEST_LEAD = 1.0
MOST_PERCENT_TOLD_APART = 10
MOST_COST = 1.3
TRIALS = 2000


def slowed(clip: Pixels, times: float) -> Pixels:
    """Slow motion by Farnebäck's flow in one direction. The equalizer uses DIS in both."""
    return apply_defect(clip[:FRAMES], "slow", np.log(times) / np.log(4))


def softened(clip: Pixels, scale: float) -> Pixels:
    """Frames that are shrunk and enlarged again. The equalizer uses a Gaussian."""
    _, height, width, _ = clip.shape
    small = [cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for frame in clip[:FRAMES]]
    return np.stack([cv2.resize(frame, (width, height), interpolation=cv2.INTER_CUBIC) for frame in small])


def paler(clip: Pixels, kept: float) -> Pixels:
    """A tone curve that lifts the shadows, as haze does. The equalizer's is a straight line about the mean."""
    levels = 1 - kept + kept * (np.arange(256) / 255) ** 0.85
    return to_pixels(255 * levels)[clip[:FRAMES]]


def shaken(clip: Pixels, seed: int) -> Pixels:
    return apply_defect(clip[:FRAMES], "jitter", 0.1, seed=seed)


def flickering(clip: Pixels, seed: int) -> Pixels:
    return apply_defect(clip[:FRAMES], "flicker", 0.15, seed=seed)


class Pairing(NamedTuple):
    #: "unearned", "earned", or "mixed", which has no target.
    lead: str
    #: From a clip of 16 frames and a seed to the videos of a and b.
    pair: Callable[[Pixels, int], tuple[Pixels, Pixels]]


PAIRINGS = {
    "twice as slow": Pairing("unearned", lambda clip, seed: (slowed(clip, 2), clip[:FRAMES])),
    "twice the frame rate": Pairing("unearned", lambda clip, seed: (clip[:7], clip[:14:2])),
    "softened": Pairing("unearned", lambda clip, seed: (softened(clip, 0.5), clip[:FRAMES])),
    "paler": Pairing("unearned", lambda clip, seed: (paler(clip, 0.7), clip[:FRAMES])),
    "a little of all three": Pairing(
        "unearned", lambda clip, seed: (paler(softened(slowed(clip, 1.4), 0.7), 0.85), clip[:FRAMES])
    ),
    "without b's shake": Pairing("earned", lambda clip, seed: (clip[:FRAMES], shaken(clip, seed))),
    "without b's flicker": Pairing("earned", lambda clip, seed: (clip[:FRAMES], flickering(clip, seed))),
    "without b's shake, 1.4 times as slow": Pairing(
        "mixed", lambda clip, seed: (slowed(clip, 1.4), shaken(clip, seed))
    ),
}


def read_clips(folder: Path, half: str, side: int) -> list[Pixels]:
    """Every other clip, in the order of their paths."""
    paths = sorted(path for path in folder.glob("*/*") if path.is_file())
    chosen = paths[0::2] if half == "tuning" else paths[1::2]
    return [np.stack(list(islice(read_frames(path, max_side=side), 16))) for path in chosen]


def write_pairs(pairs: list[tuple[Pixels, Pixels]], folder: Path) -> Path:
    for number, pair in enumerate(pairs):
        for model, frames in zip("ab", pair, strict=True):
            write_lossless(folder / "videos" / model / f"case_{number}.mkv", frames, FPS)
    return folder / "videos"


def compared(pairs: list[tuple[Pixels, Pixels]]) -> Comparison:
    """The comparison of a and b on equal terms, with the classical backend."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run = wa.score(write_pairs(pairs, folder), folder / "run", backend="classical", progress=False)
        return wa.compare(wa.equalize(run, "a", "b", out=folder / "equal", progress=False), "a", "b")


def leads(clips: list[Pixels], only: str) -> Iterator[Target]:
    """Print a row for each pairing and metric, and yield its target if it has one. A reversal counts by its size."""
    for name, pairing in PAIRINGS.items():
        if only not in name:
            continue
        pairs = [pairing.pair(clip, seed) for seed, clip in enumerate(clips)]
        for row in compared(pairs).summary.itertuples():
            kept = 100 * row.difference / row.before
            after = f"{row.difference:6.1f} ({row.low:6.1f} to {row.high:5.1f})"
            print(f"{name:<38}{row.metric:<11}{row.before:6.1f} → {after} {kept:4.0f} %", flush=True)
            if row.before < SMALLEST_LEAD:
                continue
            if pairing.lead == "unearned":
                yield Target("  unearned and kept", abs(kept), "%", most=MOST_PERCENT_UNEARNED)
            if pairing.lead == "earned":
                yield Target("  earned and kept", kept, "%", least=LEAST_PERCENT_EARNED)


def equal_models(clips: list[Pixels]) -> Iterator[Target]:
    """Yield how often two equal models are told apart, and the difference between a model and its copy.

    A coin gives one model the start of each clip, and the other its end. Swapping a case's videos changes only the
    sign of its difference, so the pairs are measured once and the coins are tossed on the differences.
    """
    cases = compared([(clip[:7], clip[-7:]) for clip in clips]).cases
    coins = np.random.default_rng(0).choice([-1, 1], (len(clips), TRIALS))
    for metric, own in cases.groupby("metric"):
        tests = mean_intervals(pd.DataFrame(coins * own.difference.to_numpy()[:, None]))
        told_apart = float((tests.p < ALPHA).mean())
        yield Target(f"equal models, {metric}, told apart in", 100 * told_apart, "%", most=MOST_PERCENT_TOLD_APART)

    copies = compared([(clip[:5], clip[:5]) for clip in clips[:3]])
    yield Target("a model against its copy, widest difference", copies.cases.difference.abs().max(), "points", most=0)


def cost(clips: list[Pixels]) -> Iterator[Target]:
    """Yield the CPU time of equalizing over that of scoring the same videos, workers included."""
    whole_pairs = [PAIRINGS["a little of all three"].pair(clip, 0) for clip in clips[:3]]
    pairs = [(a[:3], b[:3]) for a, b in whole_pairs]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        videos = write_pairs(pairs, folder)
        weights = write_seeded_checkpoints(folder / "weights")
        wa.score(videos / "a" / "case_0.mkv", weights=weights, progress=False)  # compiles the kernels
        start = cpu_seconds()
        run = wa.score(videos, weights=weights, progress=False)
        scoring = cpu_seconds() - start
        wa.equalize(run, "a", "b", progress=False)
        equalizing = cpu_seconds() - start - scoring
    print(f"scoring {scoring:.1f} s, equalizing {equalizing:.1f} s")
    yield Target("equalizing against scoring", equalizing / scoring, most=MOST_COST)


def main() -> int:
    parser = parser_of(__doc__)
    parser.add_argument("clips", type=Path, help="A folder of MODEL/CASE videos, each of 16 frames or more.")
    parser.add_argument("--half", choices=["held-out", "tuning"], default="held-out")
    parser.add_argument("--only", default="", help="Only the pairings whose names hold this text.")
    parser.add_argument("--cost", action="store_true", help="Measure the cost instead.")
    arguments = parser.parse_args()

    side = OFFICIAL_SIDE if arguments.cost else SIDE
    clips = read_clips(arguments.clips, arguments.half, side)
    print(f"{len(clips)} clips of the {arguments.half} half, at {side} px")
    if arguments.cost:
        return judge(cost(clips))
    if arguments.only:
        return judge(leads(clips, arguments.only))
    return judge(chain(leads(clips, ""), equal_models(clips)))


if __name__ == "__main__":
    sys.exit(main())
