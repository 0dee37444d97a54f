"""The demo's synthetic corpus: twelve cases, as five imaginary generators with known flaws would render them."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import imageio.v3 as iio
import numpy as np

from wa_lab.demo.scenes import HEIGHT, SCENES, WIDTH, Scene, displace
from wa_lab.files import PathLike, replacing, write_text
from wa_lab.video.defects import apply_defect
from wa_lab.video.preview import DEFAULT_FPS, encode_mp4
from wa_lab.video.source import Pixels

SUITE = "image_dynamic"
FRAME_COUNT = 13
#: The scenes that "synthetic-morphing" renders mirrored, so that the first-frame check refuses it.
REDRAWN = (3, 11)


def _steady(scene: Scene, clip: Pixels, flaw: float, seed: int) -> Pixels:
    """True motion with a trace of noise."""
    return apply_defect(clip, "noise", 0.05 * flaw, seed=seed)


def _frozen(scene: Scene, clip: Pixels, flaw: float, seed: int) -> Pixels:
    """Hardly moves, or stalls after a few frames. It wins on both metrics, and does not deserve to."""
    if flaw < 0.3:
        return apply_defect(clip, "freeze", 0.7)
    return np.stack([scene.draw(0.06 * (1.1 - flaw) * t) for t in range(len(clip))])


def _shaky(scene: Scene, clip: Pixels, flaw: float, seed: int) -> Pixels:
    """An unsteady camera."""
    return apply_defect(clip, "jitter", 0.02 + 0.25 * flaw**2, seed=seed)


def _flickering(scene: Scene, clip: Pixels, flaw: float, seed: int) -> Pixels:
    """Unsteady brightness, and grain."""
    return apply_defect(apply_defect(clip, "flicker", 0.05 + 0.35 * flaw, seed=seed), "noise", 0.15 * flaw, seed=seed)


def _morphing(scene: Scene, clip: Pixels, flaw: float, seed: int) -> Pixels:
    """Shapes wobble from frame to frame, and at worst the shot cuts away."""
    wobbles = np.random.default_rng(seed).normal(0, 0.3 + 2.2 * flaw, (len(clip), 2, 6, 9))
    fields = [[cv2.resize(axis, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC) for axis in pair] for pair in wobbles]
    clip = np.stack([displace(frame, *field) for frame, field in zip(clip, fields, strict=True)])
    return apply_defect(clip, "cut", 0.25) if flaw > 0.7 else clip


#: From a scene, its true clip, how bad the flaw is in this case (0 to 1) and a seed, to a generated clip.
GENERATORS: dict[str, Callable[[Scene, Pixels, float, int], Pixels]] = {
    "synthetic-steady": _steady,
    "synthetic-frozen": _frozen,
    "synthetic-shaky": _shaky,
    "synthetic-flickering": _flickering,
    "synthetic-morphing": _morphing,
}


def draw_corpus(folder: PathLike) -> None:
    """Write ``videos/<model>/<case>.mp4``, ``inputs/<case>.png`` and ``manifest.jsonl``. Files that exist stay."""
    folder = Path(folder)
    numbers: Counter[str] = Counter()
    rows = []
    for scene in SCENES:
        kind = f"{SUITE}_{scene.style}_{scene.motion_category}"
        numbers[kind] += 1
        rows.append(_manifest_row(f"{kind}_{numbers[kind]:04d}", scene))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda index: _draw_case(folder, rows[index]["sample_id"], index), range(len(SCENES))))
    write_text(folder / "manifest.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


def _draw_case(folder: Path, case: str, index: int) -> None:
    scene, image = SCENES[index], folder / "inputs" / f"{case}.png"
    videos = {model: folder / "videos" / model / f"{case}.mp4" for model in GENERATORS}
    if all(path.exists() for path in (image, *videos.values())):
        return
    truth = np.stack([scene.draw(t) for t in range(FRAME_COUNT)])
    if not image.exists():
        with replacing(image) as scratch:
            iio.imwrite(scratch, truth[0], extension=".png")
    for number, (model, generate) in enumerate(GENERATORS.items()):
        if videos[model].exists():
            continue
        # Each generator meets every strength once, in an order of its own.
        flaw = np.random.default_rng(number).permutation(len(SCENES))[index] / (len(SCENES) - 1)
        clip = generate(scene, truth, flaw, 100 * index + number)
        clip[0] = truth[0]
        if generate is _morphing and index in REDRAWN:
            clip = clip[:, :, ::-1]
        with replacing(videos[model]) as scratch:
            scratch.write_bytes(encode_mp4(clip, DEFAULT_FPS, crf=18))


def _manifest_row(case: str, scene: Scene) -> dict[str, Any]:
    """Every field that the benchmark's manifest requires."""
    path = f"inputs/{case}.png"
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
