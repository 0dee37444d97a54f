"""How near equal terms come to the truth on real clips, and what they cost.

    python -m benchmarks.equal_terms CLIPS OUT                # the held-out scenes; a second call resumes
    python -m benchmarks.equal_terms CLIPS OUT --half tuning  # those that the constants were chosen on
    python -m benchmarks.equal_terms CLIPS OUT --cost         # processor time and memory

CLIPS holds generated/MODEL/SCENE and long/SCENE. Every second or third frame of a clip is a real video at that many
times the speed, so the lead at equal speed is known. It exits with 1 if a target is missed.
"""

import sys
import tempfile
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from itertools import islice, product
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from msgspec.structs import replace

import wa_lab as wa
from benchmarks.harness import Target, cpu_seconds, judge, parser_of
from tests.seeded import write_seeded_checkpoints
from wa_lab.bounds import Bounds
from wa_lab.errors import WaLabWarning
from wa_lab.nets import classical
from wa_lab.runs.run import Run
from wa_lab.scoring.clip import Clip
from wa_lab.video.choice import Choice
from wa_lab.video.defects import apply_defect
from wa_lab.video.encode import write_lossless
from wa_lab.video.source import Pixels, to_pixels

TUNING = ("toy_ship", "fox_standing", "mural", "fox_running", "bloom", "sunflower")
SIDE = 256
#: SEA-RAFT needs 242 pixels on the shorter side.
OFFICIAL_SIDE = 448
FRAMES = 13
#: The frames that the fastest video spans. A clip with 12 more gives a second case, played backwards from its end.
SPAN = 3 * (FRAMES - 1) + 1
#: An estimate may be off by this many points, or by this share of the truth.
TOLERANCE = 5
TOLERATED_SHARE = 0.25
#: The classical backend's smoothness, without a worker to start for each scenario.
IN_PROCESS = wa.Backend("in_process", interpolate=classical.interpolate)


def glitched(clip: Pixels, seed: int) -> Pixels:
    """Every fourth frame is one pixel out of place."""
    spoilt = clip.copy()
    spoilt[3::4, :, 1:] = clip[3::4, :, :-1]
    return spoilt


def slowed(clip: Pixels, times: float) -> Pixels:
    return apply_defect(clip, "slow", np.log(times) / np.log(4))


def softened(clip: Pixels, scale: float) -> Pixels:
    """Frames that are shrunk and enlarged again. Equal terms use a Gaussian."""
    _, height, width, _ = clip.shape
    small = [cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for frame in clip]
    return np.stack([cv2.resize(frame, (width, height), interpolation=cv2.INTER_CUBIC) for frame in small])


def paler(clip: Pixels, kept: float) -> Pixels:
    """A tone curve that lifts the shadows, as haze does. That of equal terms is a straight line about the mean."""
    levels = 1 - kept + kept * (np.arange(256) / 255) ** 0.85
    return to_pixels(255 * levels)[clip]


Change = Callable[[Pixels, int], Pixels]
FLAWS: dict[str, Change] = {
    "flicker": lambda clip, seed: apply_defect(clip, "flicker", 0.15, seed=seed),
    "shake": lambda clip, seed: apply_defect(clip, "jitter", 0.05, seed=seed),
    "grain": lambda clip, seed: apply_defect(clip, "noise", 0.15, seed=seed),
    "glitch": glitched,
}
TRICKS: dict[str, Change] = {
    "slowed twofold": lambda clip, seed: slowed(clip, 2),
    "slowed 1.4 times": lambda clip, seed: slowed(clip, 1.4),
    "softened": lambda clip, seed: softened(clip, 0.5),
    "paler": lambda clip, seed: paler(clip, 0.7),
    "a little of all three": lambda clip, seed: paler(softened(slowed(clip, 1.4), 0.7), 0.85),
}
CHANGES: dict[str, Change] = {"clean": lambda clip, seed: clip} | FLAWS | TRICKS


def scenarios() -> Iterator[tuple[str, str, str]]:
    """Yield the models a and b, and what a would be at b's speed and with no trick. A name is a step and a change."""
    for slow, fast in ((1, 1), (2, 3), (1, 2), (1, 3)):
        for flaw in ("clean", *FLAWS):
            if (slow, flaw) != (fast, "clean"):
                yield f"{slow} clean", f"{fast} {flaw}", f"{fast} clean"
            if slow != fast and flaw != "clean":
                yield f"{slow} {flaw}", f"{fast} clean", f"{fast} {flaw}"
    for trick in TRICKS:
        yield f"1 {trick}", "1 clean", "1 clean"


def read_clips(folder: Path, half: str, side: int) -> Iterator[Pixels]:
    for path in sorted([*folder.glob("generated/*/*"), *folder.glob("long/*")]):
        if (path.stem in TUNING) == (half == "tuning"):
            clip = np.stack(list(islice(Clip.of(path, Choice(side)).frames(), 2 * SPAN)))
            yield clip[:SPAN]
            if len(clip) >= SPAN + 12:
                yield clip[::-1][:SPAN]


def write_models(clips: list[Pixels], models: set[str], folder: Path, frames: int = FRAMES) -> Path:
    for model, (number, clip) in product(models, enumerate(clips)):
        step, change = model.split(" ", 1)
        path = folder / model / f"case_{number}.avi"
        if not path.exists():
            write_lossless(path, CHANGES[change](clip[:: int(step)][:frames], number), 8)
    return folder


def wide_bounds() -> Bounds:
    """Bounds five times as wide as the benchmark's. Under those, many of the clips score 0, which hides any error."""
    usual = Bounds.read()
    mse = replace(usual.mse, upper=5 * usual.mse.upper)
    ssim = replace(usual.ssim, lower=1 - 5 * (1 - usual.ssim.lower))
    return replace(usual, mse=mse, ssim=ssim)


def outcomes(run: Run, out: Path) -> Iterator[dict[str, object]]:
    """Yield a row for each scenario and set of bounds."""
    for a, b, true_a in scenarios():
        equal = wa.equalize(run, a, b, out=out / "equal", progress=False)
        for name, bounds in {"benchmark's": None, "wide": wide_bounds()}.items():
            scores = run.select(cases=equal.videos.case).under(bounds).videos
            means = 100 * scores.groupby("model").smoothness_score.mean()
            truth = means[true_a] - means[b]
            row = wa.compare(equal.under(bounds), a, b).summary.iloc[0]
            is_near = abs(row.difference - truth) <= max(TOLERANCE, TOLERATED_SHARE * abs(truth))
            is_settled = row.low > 0 or row.high < 0
            if is_settled and (row.difference * truth <= 0 or not is_near):
                outcome = "WRONG"
            else:
                outcome = "near" if is_near else "off, and cannot tell"
            about = {"bounds": name, "a": a, "b": b, "cases": row.cases, "before": row.before, "truth": truth}
            yield about | {"after": row.difference, "low": row.low, "high": row.high, "outcome": outcome}


def accuracy(clips: list[Pixels], out: Path) -> Iterator[Target]:
    """Print a's leads in smoothness. Those in AEPE are smaller than the tolerance to begin with."""
    videos = write_models(clips, {model for scenario in scenarios() for model in scenario}, out / "videos")
    run = wa.score(videos, out / "run", backend=IN_PROCESS, progress=False)
    for bounds, rows in pd.DataFrame(outcomes(run, out)).groupby("bounds"):
        errors = (rows.after - rows.truth).abs()
        print(
            f"\nUnder {bounds} bounds, it is off by {errors.mean():.1f} on average, and by {errors.max():.1f} at most."
        )
        print(rows.drop(columns="bounds").round(1).to_string(index=False))
        yield Target("wrong answers", rows.outcome.eq("WRONG").sum(), f"of {len(rows)}", most=0)


def cost(clips: list[Pixels], backend: str, frames: int) -> Iterator[Target]:
    """Yield the processor time of equalizing over that of scoring the same videos, workers included."""
    for models in (("1 clean", "2 clean"), ("1 clean", "1 flicker")):
        with tempfile.TemporaryDirectory() as name:
            videos = write_models(clips, set(models), Path(name, "videos"), frames)
            weights = write_seeded_checkpoints(Path(name, "weights"), small=True) if backend == "official" else None
            wa.score(videos / models[0] / "case_0.avi", backend=backend, weights=weights, progress=False)  # warms up
            start = cpu_seconds()
            run = wa.score(videos, backend=backend, weights=weights, progress=False)
            scoring = cpu_seconds() - start
            wa.equalize(run, *models, progress=False)
            equalizing = cpu_seconds() - start - scoring
        yield Target(f"{backend}, {' against '.join(models)}, over {scoring:.0f} s", equalizing / scoring, most=1)


def memory(clip: Pixels, folder: Path) -> Iterator[Target]:
    """Yield the peak of this process's allocations with 24 cases over that with 4."""
    models = ("1 clean", "2 clean")
    run = wa.score(write_models([clip] * 24, set(models), folder), backend="classical", progress=False)
    peaks = []
    for cases in (4, 4, 24):  # the first call also imports
        tracemalloc.start()
        wa.equalize(run, *models, cases=cases, progress=False)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    yield Target(f"memory with 24 cases, over the {peaks[1] / 1e6:.1f} MB of 4", peaks[2] / peaks[1], most=1.2)


def main() -> int:
    parser = parser_of(__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--half", choices=["held-out", "tuning"], default="held-out")
    parser.add_argument("--cost", nargs="?", choices=["classical", "official"], const="classical")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", WaLabWarning)  # the table counts the cases that are left

    side = OFFICIAL_SIDE if arguments.cost else SIDE
    clips = list(read_clips(arguments.clips, arguments.half, side))
    if arguments.cost == "official":
        return judge(cost(clips[-3:], "official", frames=7))
    if arguments.cost:
        return judge([*cost(clips, "classical", FRAMES), *memory(clips[-1], arguments.out / "memory")])
    print(f"{len(clips)} cases of the {arguments.half} half, at {side} px")
    return judge(accuracy(clips, arguments.out / arguments.half))


if __name__ == "__main__":
    sys.exit(main())
