"""How much of a lead remains on equal terms, on real clips, and what that costs.

    python benchmarks/equal_terms.py ../shared/clips/generated                # leads, on the held-out clips
    python benchmarks/equal_terms.py ../shared/clips/generated --half tuning  # on those that constants are chosen on
    python benchmarks/equal_terms.py ../shared/clips/generated --cost         # the official backend, on seeded weights

No trick is made as the equalizer would make it. It exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

import wa_lab as wa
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
MOST_UNEARNED = 0.2
LEAST_EARNED = 0.6
#: A smaller lead, in points, has no share worth judging.
SMALLEST_LEAD = 1.0
MOST_TOLD_APART = 0.1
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


def is_met(lead: str, before: float, kept: float) -> bool | None:
    """Whether a share that was ``kept`` meets its target; None if there is none. A reversal counts by its size."""
    if lead == "mixed" or before < SMALLEST_LEAD:
        return None
    return abs(kept) <= MOST_UNEARNED if lead == "unearned" else kept >= LEAST_EARNED


def leads(clips: list[Pixels], only: str) -> list[bool | None]:
    """Print a row for each trial and metric, and return whether each met its target."""
    outcomes = []
    for name, trial in PAIRINGS.items():
        if only not in name:
            continue
        summary = compared([trial.pair(clip, seed) for seed, clip in enumerate(clips)]).summary
        for row in summary.itertuples():
            kept = row.difference / row.before
            outcomes.append(is_met(trial.lead, row.before, kept))
            after = f"{row.difference:6.1f} ({row.low:6.1f} to {row.high:5.1f})"
            print(
                f"{name:<38}{row.metric:<11}{row.before:6.1f} → {after} {kept:6.0%}  {said(outcomes[-1])}", flush=True
            )
    return outcomes


def equal_models(clips: list[Pixels]) -> list[bool | None]:
    """Print how often two equal models are told apart, and the difference between a model and its copy.

    A coin gives one model the start of each clip, and the other its end. Swapping a case's videos changes only the
    sign of its difference, so the pairs are measured once and the coins are tossed on the differences.
    """
    outcomes: list[bool | None] = []
    cases = compared([(clip[:7], clip[-7:]) for clip in clips]).cases
    coins = np.random.default_rng(0).choice([-1, 1], (len(clips), TRIALS))
    for metric, own in cases.groupby("metric"):
        tests = mean_intervals(pd.DataFrame(coins * own.difference.to_numpy()[:, None]))
        told_apart = float((tests.p < ALPHA).mean())
        outcomes.append(told_apart <= MOST_TOLD_APART)
        print(f"equal models, {metric}: told apart in {told_apart:.1%} of {TRIALS:,} trials  {said(outcomes[-1])}")

    widest = compared([(clip[:5], clip[:5]) for clip in clips[:3]]).cases.difference.abs().max()
    outcomes.append(widest == 0)
    print(f"a model against its copy: at most {widest:g} points in any case  {said(outcomes[-1])}")
    return outcomes


def cost(clips: list[Pixels]) -> list[bool | None]:
    """Print the CPU time of equalizing over that of scoring the same videos, workers included."""
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.seeded import write_seeded_checkpoints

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
    is_cheap = equalizing <= MOST_COST * scoring
    print(f"scoring {scoring:.1f} s, equalizing {equalizing:.1f} s: {equalizing / scoring:.2f} ×  {said(is_cheap)}")
    return [is_cheap]


def cpu_seconds() -> float:
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def said(outcome: bool | None) -> str:
    if outcome is None:
        return ""
    return "met" if outcome else "MISSED"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clips", type=Path, help="A folder of MODEL/CASE videos, each of 16 frames or more.")
    parser.add_argument("--half", choices=["held-out", "tuning"], default="held-out")
    parser.add_argument("--only", default="", help="Only the trials whose names hold this text.")
    parser.add_argument("--cost", action="store_true", help="Measure the cost instead.")
    arguments = parser.parse_args()

    side = OFFICIAL_SIDE if arguments.cost else SIDE
    clips = read_clips(arguments.clips, arguments.half, side)
    print(f"{len(clips)} clips of the {arguments.half} half, at {side} px")
    if arguments.cost:
        outcomes = cost(clips)
    else:
        outcomes = leads(clips, arguments.only)
        if not arguments.only:
            outcomes += equal_models(clips)
    return int(any(outcome is not None and not outcome for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
