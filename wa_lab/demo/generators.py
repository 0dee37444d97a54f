"""The demo's synthetic corpus: twelve cases, as five imaginary generators with known flaws would render them."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import imageio.v3 as iio
import numpy as np

from wa_lab.demo.painting import HEIGHT, WIDTH, displace
from wa_lab.demo.scenes import SCENES, MovingScene
from wa_lab.files import PathLike, replacing, write_text
from wa_lab.video.defects import apply_defect
from wa_lab.video.preview import DEFAULT_FPS, encode_mp4
from wa_lab.video.source import Pixels

#: The folder of the videos and the manifest's file, within the corpus.
VIDEOS = "videos"
MANIFEST = "manifest.jsonl"
SUITE = "image_dynamic"
FRAME_COUNT = 13
#: The scenes that "synthetic-morphing" renders mirrored, so that the first-frame check refuses it.
REDRAWN = (3, 11)


@dataclass(frozen=True)
class _Task:
    """What a generator is given for one case."""

    scene: MovingScene
    truth: Pixels  # the scene's clip, without any flaw
    flaw: float  # how bad the generator's flaw is in this case, from 0 to 1
    seed: int


def _steady(task: _Task) -> Pixels:
    """The true motion, with a trace of noise."""
    return apply_defect(task.truth, "noise", 0.05 * task.flaw, seed=task.seed)


def _frozen(task: _Task) -> Pixels:
    """A clip that hardly moves, or stalls after a few frames. It wins on both metrics, and does not deserve to."""
    if task.flaw < 0.3:
        return apply_defect(task.truth, "freeze", 0.7)
    speed = 0.06 * (1.1 - task.flaw)
    return np.stack([task.scene.draw(speed * t) for t in range(FRAME_COUNT)])


def _shaky(task: _Task) -> Pixels:
    """A clip from an unsteady camera."""
    return apply_defect(task.truth, "jitter", 0.02 + 0.25 * task.flaw**2, seed=task.seed)


def _flickering(task: _Task) -> Pixels:
    """A clip with unsteady brightness, and grain."""
    flickering = apply_defect(task.truth, "flicker", 0.05 + 0.35 * task.flaw, seed=task.seed)
    return apply_defect(flickering, "noise", 0.15 * task.flaw, seed=task.seed)


def _morphing(task: _Task) -> Pixels:
    """A clip whose shapes wobble from frame to frame. At worst the shot cuts away."""
    generator = np.random.default_rng(task.seed)
    frames = []
    for frame in task.truth:
        dx = _wobble(generator, task.flaw)
        dy = _wobble(generator, task.flaw)
        frames.append(displace(frame, dx, dy))
    clip = np.stack(frames)
    return apply_defect(clip, "cut", 0.25) if task.flaw > 0.7 else clip


def _wobble(generator: np.random.Generator, flaw: float) -> np.ndarray:
    """A smooth random shift of each pixel along one axis."""
    coarse = generator.normal(0, 0.3 + 2.2 * flaw, (6, 9))
    return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


GENERATORS: dict[str, Callable[[_Task], Pixels]] = {
    "synthetic-steady": _steady,
    "synthetic-frozen": _frozen,
    "synthetic-shaky": _shaky,
    "synthetic-flickering": _flickering,
    "synthetic-morphing": _morphing,
}


def draw_corpus(folder: PathLike) -> None:
    """Write ``videos/<model>/<case>.mp4``, ``inputs/<case>.png`` and ``manifest.jsonl``. Files that exist stay."""
    folder = Path(folder)
    cases = _case_ids()
    with ThreadPoolExecutor(4) as threads:
        drawings = [threads.submit(_draw_case, folder, case, index) for index, case in enumerate(cases)]
        for drawing in drawings:
            drawing.result()
    rows = [_manifest_row(case, scene) for case, scene in zip(cases, SCENES, strict=True)]
    write_text(folder / MANIFEST, "".join(json.dumps(row) + "\n" for row in rows))


def _case_ids() -> list[str]:
    """An id in the benchmark's form for each scene. Those of one style and category are numbered from 1."""
    counts: Counter[str] = Counter()
    ids = []
    for scene in SCENES:
        kind = f"{SUITE}_{scene.style}_{scene.motion_category}"
        counts[kind] += 1
        ids.append(f"{kind}_{counts[kind]:04d}")
    return ids


def _draw_case(folder: Path, case: str, index: int) -> None:
    """Write those files of the scene at ``index`` that are missing: its input image, and each generator's video."""
    image = folder / _image_path(case)
    videos = {model: folder / VIDEOS / model / f"{case}.mp4" for model in GENERATORS}
    missing = {model: video for model, video in videos.items() if not video.exists()}
    if image.exists() and not missing:
        return
    truth = np.stack([SCENES[index].draw(t) for t in range(FRAME_COUNT)])
    if not image.exists():
        with replacing(image) as scratch:
            iio.imwrite(scratch, truth[0], extension=".png")
    for model, video in missing.items():
        clip = _generated(model, index, truth)
        with replacing(video) as scratch:
            scratch.write_bytes(encode_mp4(clip, DEFAULT_FPS, crf=18))


def _generated(model: str, index: int, truth: Pixels) -> Pixels:
    """The clip that ``model`` makes of the scene at ``index``, whose true clip is ``truth``."""
    number = list(GENERATORS).index(model)
    # Each generator meets every strength of its flaw once, in an order of its own.
    strengths = np.random.default_rng(number).permutation(len(SCENES))
    flaw = strengths[index] / (len(SCENES) - 1)
    generate = GENERATORS[model]
    clip = generate(_Task(SCENES[index], truth, flaw, seed=100 * index + number))
    clip[0] = truth[0]  # a video starts from its input image
    if generate is _morphing and index in REDRAWN:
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
