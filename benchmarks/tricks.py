"""Which findings the audit draws for each way of fooling the metrics.

    python -m benchmarks.tricks CLIPS OUT

Every video under CLIPS is one case. Each trick makes a model of them in OUT, which is scored with the classical
backend and audited beside the untouched clips. The result is the table in docs/methods.md. A second call resumes.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import wa_lab as wa
from benchmarks.harness import parser_of
from wa_lab.analysis.audit import tripped
from wa_lab.metrics import METRICS
from wa_lab.metrics.settings import Settings
from wa_lab.runs.run import Run
from wa_lab.scoring.clip import Clip
from wa_lab.video.choice import Choice
from wa_lab.video.defects import DEFECTS, apply_defect
from wa_lab.video.describe import Describer
from wa_lab.video.encode import encode_mp4
from wa_lab.video.read import read_frames
from wa_lab.video.source import VIDEO_SUFFIXES, Pixels

UNTOUCHED = "Untouched"
#: For each defect, the check that should catch it, and the strengths to try.
EXPECTED = {
    "slow": ("motion", (0.16, 0.29, 0.5, 1)),
    "blur": ("sharpness", (0.125, 0.25, 0.5)),
    "contrast": ("contrast", (0.1, 0.2, 0.5)),
    "resolution": ("size", (0.2, 0.5)),
    "bars": ("border", (0.15, 0.4, 0.85)),
    "freeze": ("repeating", (0.25, 0.5)),
    "repeat": ("repeating", (0.0625, 0.25)),
    "cut": ("cut", (0.25, 0.75)),
}


@dataclass(frozen=True)
class Trick:
    """A way to change a clip and to save it, and the ``check`` that should catch that."""

    name: str
    check: str | None
    change: Callable[[Pixels], Pixels] = np.asarray
    fps: float = 8
    crf: int = 18


def still_beside(clip: Pixels, share: float) -> Pixels:
    """The left ``share`` of every frame shows the first frame's right side instead."""
    columns = round(share * clip.shape[2])
    shown = clip.copy()
    shown[:, :, :columns] = clip[0, :, -columns:]
    return shown


def tricks() -> Iterator[Trick]:
    yield Trick(UNTOUCHED, None)
    yield Trick("Mirrored", None, lambda clip: clip[:, :, ::-1])
    for name, (check, strengths) in EXPECTED.items():
        for strength in strengths:
            title = f"{DEFECTS[name].label}, {DEFECTS[name].describe(strength).replace(':', '')}"
            yield Trick(title, check, partial(apply_defect, name=name, strength=strength))
    yield Trick(
        "Black bars, 24% of the frame covered, at CRF 35",
        "border",
        partial(apply_defect, name="bars", strength=0.4),
        crf=35,
    )
    for share in (0.25, 0.5):
        yield Trick(f"A still picture over {share:.0%} of the frame", "border", partial(still_beside, share=share))
    for crf in (23, 28, 38):
        yield Trick(f"CRF {crf}", "encoding", crf=crf)
    yield Trick("Frozen", "still", lambda clip: clip[[0] * len(clip)])
    yield Trick("Black", "blank", np.zeros_like)
    yield Trick("Half the length", "length", lambda clip: clip[: len(clip) // 2 + 1])
    yield Trick("Twice the frame rate", "fps", partial(apply_defect, name="slow", strength=0.5), fps=16)


def make(clips: Path, videos: Path, frames: int, side: int) -> None:
    """Write each trick's version of each of ``clips`` under ``videos``, unless it is there already."""
    paths = sorted(path for path in clips.rglob("*") if path.suffix in VIDEO_SUFFIXES)
    for number, path in enumerate(paths):
        clip = np.stack(list(islice(Clip.of(path, Choice(side)).frames(), frames)))
        for trick in tricks():
            video = videos / trick.name / f"{number}_{path.stem}.mp4"
            if not video.exists():
                video.parent.mkdir(parents=True, exist_ok=True)
                video.write_bytes(encode_mp4(trick.change(clip), trick.fps, crf=trick.crf))


def drawn_by(pair: Run, model: str) -> dict[str, int | None]:
    """The checks that ``model`` draws beside the untouched clips, with its flagged videos where a check counts them.

    Such a check is left out unless it flags more videos than among the untouched ones. So is ``clipped``, which only
    repeats what the scores show.
    """
    findings = wa.audit(pair).query("made and check != 'clipped'")
    flagged = tripped(pair.videos).groupby(pair.videos.model).sum()
    drawn: dict[str, int | None] = {}
    for check in findings.check[findings.model == model]:
        if check not in flagged:
            drawn[check] = None
        elif model == UNTOUCHED or flagged[check][model] > flagged[check][UNTOUCHED]:
            drawn[check] = int(flagged[check][model])
    return drawn


def table_row(run: Run, trick: Trick) -> str:
    """The trick's row of the table, in Markdown."""
    pair = run.select(models=list({UNTOUCHED, trick.name}))
    own = pair.videos[pair.videos.model == trick.name]
    scores = f"{100 * own.aepe_score.mean():.1f} / {100 * own.smoothness_score.mean():.1f}"

    drawn = drawn_by(pair, trick.name)
    found = [f"`{check}` ({videos})" if videos else f"`{check}`" for check, videos in drawn.items()]
    expected = f"`{trick.check}`" if trick.check else ""
    if trick.check and trick.check not in drawn:
        expected += ": **missed**"
    return f"| {trick.name} | {scores} | {expected} | {', '.join(found) or 'none'} |"


def cost(clip: Pixels) -> float:
    """The processor time of describing a clip, over that of measuring it with the classical backend."""
    meters = [Settings.of(backend="classical").meter(metric) for metric in METRICS]
    describer = Describer()

    start = time.process_time()
    for frame in clip:
        describer.add(frame)
    describer.facts()
    describing = time.process_time() - start

    start = time.process_time()
    for meter in meters:
        meter.measure(clip)
    return describing / (time.process_time() - start)


def false_alarms(cases: int, models: int = 400) -> float:
    """The share of equal, invented models that are said to move less. Motion is log-normal, with σ = 0.7."""
    columns = {
        "model": np.arange(models).repeat(cases).astype(str),
        "case": np.tile(np.arange(cases), models).astype(str),
        "aepe": 0.1,
        "magnitude": np.random.default_rng(0).lognormal(1, 0.7, models * cases),
        "status": "proxy",
    }
    findings = wa.audit(wa.load(pd.DataFrame(columns)))
    return len(findings.query("made and check == 'motion'")) / models


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--frames", type=int, default=9)
    parser.add_argument("--side", type=int, default=384)
    options = parser.parse_args()
    make(options.clips, options.out / "videos", options.frames, options.side)
    run = wa.score(options.out / "videos", out=options.out / "run", backend="classical")
    print("| Trick | AEPE / smoothness | Expected | Findings (videos flagged) |\n|---|---|---|---|")
    for trick in tricks():
        print(table_row(run, trick))
    for cases in (3, 6, 12, 50, 200):
        print(f"On {cases} cases, {false_alarms(cases):.1%} of equal models draw the motion finding.")
    clip = list(read_frames(run.videos.path[run.videos.model == UNTOUCHED].iloc[0]))
    for size in ((192, 128), (512, 320), (1280, 704)):
        share = cost(np.stack([cv2.resize(frame, size) for frame in clip]))
        print(f"Describing takes {share:.1%} of the classical backend's time at {size[0]}×{size[1]}.")


if __name__ == "__main__":
    main()
