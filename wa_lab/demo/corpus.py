"""The demo's synthetic corpus: forty cases, as six imaginary generators with known flaws would render them.

A case is a camera move over one of scikit-image's photographs, none of which has copyright restrictions.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps
from skimage import data

from wa_lab.errors import WaLabError
from wa_lab.files import replacing, write_text
from wa_lab.video.defects import apply_defect
from wa_lab.video.encode import DEFAULT_FPS, encode_mp4
from wa_lab.video.source import Pixels, to_pixels

MANIFEST = "manifest.jsonl"
SUITE = "image_dynamic"
#: Change this whenever the drawing changes, so that a folder never holds the videos of two drawings.
EDITION = "camera moves"
#: Each is called ``synthetic-`` and this.
MODELS = ("steady", "frozen", "shaky", "flickering", "morphing", "slow")
FRAME_COUNT = 13
#: Forty is the fewest on which the default bound has an interval.
CASE_COUNT = 40
#: The cases that synthetic-morphing renders mirrored, so that the first-frame check refuses it.
REDRAWN = (2, 11)
#: synthetic-morphing changes its shapes once in so many frames, as at the seams between a video VAE's chunks.
RHYTHM = 4

#: What each photograph shows, and the benchmark's labels ``environment`` and ``scene`` for it.
PHOTOS = {
    "coffee": ("a cup of espresso", "indoor", "dining_spaces"),
    "cat": ("a tabby cat", "indoor", "living_spaces"),
    "hubble_deep_field": ("a field of galaxies", "outdoor", "terrestrial_landscape"),
    "coins": ("a tray of coins", "indoor", "public_spaces"),
    "grass": ("a lawn", "outdoor", "verdant_landscape"),
}
#: The motion category and the prompt of each move, and the point of the photograph that the frame's point ``z`` shows
#: at the time ``t``. Points are complex numbers, in frame widths from the centre, and time is in frames.
MOVES = [
    ("rigid", "The camera glides past {}.", lambda z, t: z + (0.008 + 0.002j) * t),
    ("rigid", "The camera turns as it closes in on {}.", lambda z, t: z * (0.988 + 0.025j) ** t),
    ("fluid", "Water ripples over {}.", lambda z, t: z + 0.005j * t + 0.008 * np.sin(20 * z.imag + t / 2)),
    ("deformable", "A banner with {} waves.", lambda z, t: z - 0.005 * t + 0.02j * np.sin(9 * z.real - t / 3)),
]


def draw_corpus(folder: Path, width: int, run: Path) -> None:
    """Write ``manifest.jsonl``, and whichever of ``videos/<model>/<case>.mp4`` and ``inputs/<case>.png`` are missing.

    No file is replaced. The manifest comes first, and shows that those folders and the ``run`` are of this drawing.
    """
    cases = list(product(("photorealistic", "stylized"), PHOTOS, MOVES))
    rows = [_manifest_row(number, *case) for number, case in enumerate(cases)]
    text = "".join(json.dumps(row) + "\n" for row in rows)
    manifest = folder / MANIFEST
    if not manifest.is_file() or manifest.read_bytes() != text.encode():
        for path in (manifest, folder / "videos", folder / "inputs", run):
            if path.exists():
                raise WaLabError(
                    f"{path} is not of this release's demo, and was left as it is. If {folder} holds an older demo, "
                    "delete that folder. Otherwise name another with --out."
                )
        write_text(manifest, text)

    def draw(number: int) -> None:
        style, photo, (_, _, move) = cases[number]
        film = partial(_film, _photograph(photo, style, width), move, width)
        _write_case(folder, rows[number]["sample_id"], number, film)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(draw, range(len(cases))))


def _write_case(folder: Path, case: str, number: int, film: partial[Pixels]) -> None:
    image = folder / "inputs" / f"{case}.png"
    if not image.exists():
        with replacing(image) as draft:
            Image.fromarray(film()[0]).save(draft)
    for model in MODELS:
        video = folder / "videos" / f"synthetic-{model}" / f"{case}.mp4"
        if not video.exists():
            with replacing(video) as draft:
                draft.write_bytes(encode_mp4(_generated(model, number, film), DEFAULT_FPS, crf=18))


def _generated(model: str, number: int, film: partial[Pixels]) -> Pixels:
    """The clip that ``model`` makes of the case of this ``number``."""
    # Each model meets every strength of its flaw once, in an order of its own.
    strengths = np.random.default_rng(MODELS.index(model)).permutation(CASE_COUNT) / (CASE_COUNT - 1)
    flaw = strengths[number]
    spoil = partial(apply_defect, seed=number)
    match model:
        case "steady":
            return spoil(film(), "noise", 0.05 * flaw)
        case "slow":
            return spoil(film(speed=0.5), "noise", 0.05 * flaw)
        case "frozen":
            return spoil(film(speed=0.08 - 0.06 * flaw), "freeze", 0.7 if flaw < 0.3 else 0)
        case "shaky":
            return spoil(film(), "jitter", 0.02 + 0.05 * flaw)
        case "flickering":
            flickering = spoil(film(), "flicker", 0.05 + 0.45 * flaw)
            return spoil(flickering, "noise", 0.15 * flaw)
    chunks = FRAME_COUNT // RHYTHM
    bends = np.random.default_rng(number).normal(0, 0.003 + 0.006 * flaw, (chunks, 6, 9, 2))
    clip = spoil(film(bends=bends), "cut", 0.25 if flaw == 1 else 0)
    return np.flip(clip, axis=2) if number in REDRAWN else clip


def _photograph(name: str, style: str, width: int) -> Pixels:
    """A photograph that is somewhat larger than a frame of this ``width``. A stylized one has false colours."""
    photo = ImageOps.fit(
        Image.fromarray(getattr(data, name)()), (width * 9 // 8, width * 7 // 8), Image.Resampling.HAMMING
    )
    if style == "stylized":
        photo = ImageOps.colorize(photo.convert("L"), "midnightblue", "lightyellow", mid="rosybrown")
    return to_pixels(cv2.GaussianBlur(np.asarray(photo.convert("RGB")), (0, 0), 0.5))


def _film(photo: Pixels, move: Any, width: int, speed: float = 1, bends: np.ndarray | None = None) -> Pixels:
    """The frames of a ``move`` over a ``photo``. After the first, ``bends`` warp them chunk by chunk."""
    height = width * 2 // 3
    rows, columns = np.indices((height, width), np.float32)
    points = (columns - width / 2 + 1j * (rows - height / 2)) / width
    centre = complex(*photo.shape[1::-1]) / 2
    frames = []
    for index in range(FRAME_COUNT):
        seen = centre + width * move(points, speed * index)
        pixels = np.dstack([seen.real, seen.imag]).astype(np.float32)
        if index and bends is not None:
            pixels += width * cv2.resize(bends[(index - 1) // RHYTHM], (width, height), interpolation=cv2.INTER_CUBIC)
        frames.append(cv2.remap(photo, pixels, np.empty(0), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT))
    return np.stack(frames)


def _manifest_row(number: int, style: str, photo: str, move: tuple[str, str, Any]) -> dict[str, Any]:
    """A case's row, with an id in the benchmark's form and every field that its manifest requires."""
    subject, environment, scene = PHOTOS[photo]
    category, prompt, _ = move
    case = f"{SUITE}_{style}_{category}_{number + 1:04d}"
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
        "prompt_target": f"A synthetic scene. {prompt.format(subject)}",  # which shows where models' names are hidden
        "style": style,
        "environment": environment,
        "scene": scene,
        "motion_category": category,
        "source_name": "wa_lab synthetic demo",
        "source_type": "synthetic",
        "source_group_id": EDITION,
        "license_bucket": "public_domain",
    }
