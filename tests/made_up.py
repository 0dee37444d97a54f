"""Invented raw values and tiny synthetic videos, for tests that need a run."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from skimage import data

import wa_lab as wa
from wa_lab.video.encode import encode_mp4

MADE_UP = Path(__file__).parent / "data" / "made_up"
REPORTS = MADE_UP / "reports"
A, B, C = (REPORTS / name for name in ("model_a_current", "model_b_current_sharded", "model_c_legacy"))
MANIFEST, LEGACY_MANIFEST = (MADE_UP / "manifest" / f"{era}_manifest.jsonl" for era in ("worldatlas", "worldarena"))


def run_of(folder, rows, name="values.csv", **options):
    """Load rows, given as dictionaries or a table, as official values."""
    table = pd.DataFrame(rows)
    table.assign(status=table.get("status", "official")).to_csv(folder / name, index=False)
    return wa.load(folder / name, **options)


def corpus(cases=40, models=("good", "fair", "poor"), seed=0):
    """Each case is hard or easy for every model, and each model is twice as bad as the one before."""
    rng = np.random.default_rng(seed)
    hardness = rng.lognormal(3, 0.7, cases)
    rows = []
    for level, model in enumerate(models):
        for i, mse in enumerate(hardness * 2**level * rng.lognormal(0, 0.3, cases)):
            style, motion = ("photorealistic", "stylized")[i % 2], ("rigid", "fluid", "multi_motion")[i % 3]
            rows.append(
                {
                    "model": model,
                    "case": f"image_dynamic_{style}_{motion}_{i:04d}",
                    "mse": mse,
                    "mse_wrapped": 105 * (1 - np.exp(-mse / 105)),
                    "mse_blend": 3 * mse,
                    "ssim": 1 - mse / 3000,
                    "lpips": mse / 9000,
                    "aepe": mse / 150,
                    "magnitude": 0.1 if (model, i % 4) == ("good", 0) else 1 + level,
                }
            )
    return pd.DataFrame(rows)


def pan(picture="astronaut", frames=7, speed=2, noise=0, size=(256, 256)):
    """A camera move over one of scikit-image's pictures."""
    scene = cv2.resize(getattr(data, picture)(), (size[0] + 64, size[1] + 64), interpolation=cv2.INTER_AREA)
    clip = np.stack([scene[: size[1], i * speed : i * speed + size[0]] for i in range(frames)])
    return (clip + np.random.default_rng(0).normal(0, noise, clip.shape)).clip(0, 255).round().astype(np.uint8)


def write_video(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_mp4(frames, 8, crf=12))
