"""The demo's synthetic corpus: forty cases, as five imaginary generators with known flaws would render them."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import imageio.v3 as iio
import numpy as np

from wa_lab.demo.painting import displace
from wa_lab.demo.scenes import SCENES, MovingScene
from wa_lab.files import PathLike, replacing
from wa_lab.ownership import Purpose
from wa_lab.video.defects import apply_defect
from wa_lab.video.preview import DEFAULT_FPS, encode_mp4
from wa_lab.video.shrink import resize
from wa_lab.video.source import Pixels

#: The folder of the videos and the manifest's file, within the corpus.
VIDEOS = "videos"
MANIFEST = "manifest.jsonl"
_OUR_MANIFEST = Purpose("the demo's manifest", lambda file: b"wa_lab synthetic demo" in file.read_bytes())
SUITE = "image_dynamic"
FRAME_COUNT = 13
#: Width and height. Small clips are quick to score, but SEA-RAFT needs the large ones.
SMALL = (192, 128)
LARGE = (384, 256)
#: The cases that "synthetic-morphing" renders mirrored, so that the first-frame check refuses it.
REDRAWN = (2, 11)
#: "synthetic-morphing" changes its shapes once in so many frames, as at the seams between a video VAE's chunks.
RHYTHM = 4


@dataclass(frozen=True)
class _Take:
    """One way to film a scene. Each scene is filmed in several, to give more cases."""

    mirrored: bool
    start: float  # the scene's time at the first frame
    speed: float


_TAKES = (
    _Take(mirrored=False, start=0, speed=1),
    _Take(mirrored=True, start=FRAME_COUNT - 1, speed=-0.8),
    _Take(mirrored=True, start=3, speed=0.6),
    _Take(mirrored=False, start=FRAME_COUNT - 1, speed=-0.9),
)
#: Forty, which is the fewest on which the default bound has an interval.
CASE_COUNT = len(_TAKES) * len(SCENES)


@dataclass(frozen=True)
class _Case:
    number: int
    name: str
    scene: MovingScene
    take: _Take
    size: tuple[int, int]

    def film(self) -> Pixels:
        """The case's clip without any flaw."""
        times = self.take.start + self.take.speed * np.arange(FRAME_COUNT)
        clip = np.stack([resize(self.scene.draw(time), *self.size) for time in times.tolist()])
        return np.flip(clip, axis=2).copy() if self.take.mirrored else clip


@dataclass(frozen=True)
class _Task:
    """What a generator is given for one case."""

    truth: Pixels  # the case's clip, without any flaw
    flaw: float  # how bad the generator's flaw is in this case, from 0 to 1
    seed: int


def _steady(task: _Task) -> Pixels:
    """The true motion, with a trace of noise."""
    return apply_defect(task.truth, "noise", 0.05 * task.flaw, seed=task.seed)


def _frozen(task: _Task) -> Pixels:
    """A clip that hardly moves, or stalls after a few frames. It wins on both metrics, and does not deserve to."""
    if task.flaw < 0.3:
        return apply_defect(task.truth, "freeze", 0.7)
    # It crosses only part of the way from the first true frame to the second.
    shares = np.linspace(0, 1.1 - task.flaw, FRAME_COUNT)
    first, second = task.truth[:2]
    return np.stack([cv2.addWeighted(first, 1 - share, second, share, 0) for share in shares])


def _shaky(task: _Task) -> Pixels:
    """A clip from an unsteady camera."""
    return apply_defect(task.truth, "jitter", 0.02 + 0.05 * task.flaw, seed=task.seed)


def _flickering(task: _Task) -> Pixels:
    """A clip with unsteady brightness, and grain."""
    flickering = apply_defect(task.truth, "flicker", 0.05 + 0.45 * task.flaw, seed=task.seed)
    return apply_defect(flickering, "noise", 0.15 * task.flaw, seed=task.seed)


def _morphing(task: _Task) -> Pixels:
    """A clip whose shapes jump at every fourth frame. At worst the shot cuts away."""
    generator = np.random.default_rng(task.seed)
    reach = 0.6 + 1.2 * task.flaw
    frames = [task.truth[0]]
    for start in range(1, FRAME_COUNT, RHYTHM):
        dx = _wobble(generator, reach, frames[0])
        dy = _wobble(generator, reach, frames[0])
        frames += [displace(frame, dx, dy) for frame in task.truth[start : start + RHYTHM]]
    clip = np.stack(frames)
    return apply_defect(clip, "cut", 0.25) if task.flaw == 1 else clip


def _wobble(generator: np.random.Generator, reach: float, frame: Pixels) -> np.ndarray:
    """A smooth random shift of each pixel of ``frame`` along one axis, of about ``reach`` pixels."""
    coarse = generator.normal(0, reach, (6, 9))
    height, width, _ = frame.shape
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


GENERATORS: dict[str, Callable[[_Task], Pixels]] = {
    "synthetic-steady": _steady,
    "synthetic-frozen": _frozen,
    "synthetic-shaky": _shaky,
    "synthetic-flickering": _flickering,
    "synthetic-morphing": _morphing,
}


def draw_corpus(folder: PathLike, size: tuple[int, int] = SMALL) -> None:
    """Write ``videos/<model>/<case>.mp4``, ``inputs/<case>.png`` and ``manifest.jsonl``.

    Files that exist stay, unless their manifest is that of another release's corpus.
    """
    folder = Path(folder)
    cases = _cases(size)
    manifest = "".join(json.dumps(_manifest_row(case.name, case.scene)) + "\n" for case in cases)
    _OUR_MANIFEST.check(folder / MANIFEST)
    outdated = (folder / MANIFEST).is_file() and (folder / MANIFEST).read_text(encoding="utf-8") != manifest
    with ThreadPoolExecutor(4) as threads:
        drawings = [threads.submit(_draw_case, folder, case, again=outdated) for case in cases]
        for drawing in drawings:
            drawing.result()
    _OUR_MANIFEST.write({folder / MANIFEST: manifest})


def _cases(size: tuple[int, int]) -> list[_Case]:
    """Each with an id in the benchmark's form. Those of one style and category are numbered from 1."""
    counts: Counter[str] = Counter()
    cases = []
    for number, (take, scene) in enumerate(product(_TAKES, SCENES)):
        kind = f"{SUITE}_{scene.style}_{scene.motion_category}"
        counts[kind] += 1
        cases.append(_Case(number, f"{kind}_{counts[kind]:04d}", scene, take, size))
    return cases


def _draw_case(folder: Path, case: _Case, *, again: bool) -> None:
    """Write the case's input image and each generator's video: those that are missing, or ``again`` all."""
    image = folder / _image_path(case.name)
    videos = {model: folder / VIDEOS / model / f"{case.name}.mp4" for model in GENERATORS}
    due = {path for path in (image, *videos.values()) if again or not path.exists()}
    if not due:
        return
    truth = case.film()
    if image in due:
        with replacing(image) as scratch:
            iio.imwrite(scratch, truth[0], extension=".png")
    for model, video in videos.items():
        if video in due:
            with replacing(video) as scratch:
                scratch.write_bytes(encode_mp4(_generated(model, case, truth), DEFAULT_FPS, crf=18))


def _generated(model: str, case: _Case, truth: Pixels) -> Pixels:
    """The clip that ``model`` makes of ``case``, whose true clip is ``truth``."""
    number = list(GENERATORS).index(model)
    # Each generator meets every strength of its flaw once, in an order of its own.
    strengths = np.random.default_rng(number).permutation(CASE_COUNT)
    flaw = strengths[case.number] / (CASE_COUNT - 1)
    generate = GENERATORS[model]
    clip = generate(_Task(truth, flaw, seed=100 * case.number + number))
    clip[0] = truth[0]  # a video starts from its input image
    if generate is _morphing and case.number in REDRAWN:
        return np.flip(clip, axis=2)
    return clip


def _image_path(case: str) -> str:
    return f"inputs/{case}.png"


def _manifest_row(case: str, scene: MovingScene) -> dict[str, Any]:
    """A case's row, with every field that the benchmark's manifest requires."""
    path = _image_path(case)
    return {
        "sample_id": case,
        "suite": SUITE,
        "split": "test",
        "asset_level": SUITE,
        "modality": "image",
        "is_formal": False,
        "eligible_for_official": False,
        "category_path": "inputs",
        "path": path,
        "relative_path": path,
        "reference_path": path,
        "prediction_stem": case,
        "conditioning_strategy": "reference_image",
        "prompt_current": "A synthetic scene.",
        "prompt_target": scene.prompt,
        "style": scene.style,
        "environment": scene.environment,
        "scene": scene.place,
        "motion_category": scene.motion_category,
        "source_name": "wa_lab synthetic demo",
        "source_type": "synthetic",
        "source_group_id": "synthetic",
        "license_bucket": "public_domain",
    }
