"""Invented runs whose right ranking is known."""

import numpy as np
import pandas as pd

import wa_lab as wa
from tests.make_cases import errors
from wa_lab.video.source import FACTS

ODD = r"[a](b)_c|*d* <i>&amp; 50% $x$ #{1}\~^ `--`"
#: A video in which the audit finds nothing.
PLAIN = dict.fromkeys(FACTS, 0.0) | {"sharpness": 0.6, "contrast": 50, "magnitude": 2.0, "aepe": 0.1, "travel": None}
PLAIN |= {"width": 512, "height": 320, "fps": 8, "frame_count": 16, "status": "official"}
PLAIN |= {"codec": "h264", "pixel_format": "yuv420p", "bits_per_pixel": 1.0}


def rows(model, cases=6, **changes):
    names = [f"c{number}" for number in range(cases)]
    return pd.DataFrame({"model": model, "case": names, "sha256": [model + name for name in names]} | PLAIN | changes)


def load(*tables):
    return wa.load(pd.concat(tables, ignore_index=True))


def aepe_run(**models):
    """Each model's AEPE in each case. None is a video that is absent, and NaN one that failed."""
    values = [(model, f"c{case}", aepe) for model, own in models.items() for case, aepe in enumerate(own)]
    table = pd.DataFrame([row for row in values if row[2] is not None], columns=["model", "case", "aepe"])
    return wa.load(table.assign(aepe_status=np.where(table.aepe.isna(), "failed", "official")))


def failures_win():
    """The worse model fails the 20 hardest of 60 cases, and so has the higher mean."""
    hard = np.sort(np.random.default_rng(0).lognormal(-1.5, 0.9, 60))
    return aepe_run(better=hard, fails=np.where(np.arange(60) < 40, 1.2 * hard, np.nan))


def tie():
    a, b = np.random.default_rng(1).lognormal(-1.5, 0.6, (2, 6))
    return aepe_run(a=a, b=b)


def all_clipped():
    return aepe_run(a=errors(30, 3), b=errors(30, 9))


def separate_groups():
    none = [None] * 6
    return aepe_run(best=errors(6, 0.07), bad=[*none, *errors(6, 0.75)], worst=[*none, *errors(6, 1.05)])


def frozen_wins():
    return load(rows("frozen", 12, aepe=errors(12, 0.02), magnitude=0.5), rows("moves", 12, aepe=errors(12, 0.3, 1)))


def published(folder, **scores):
    """A file of published AEPE scores, from 0 to 1."""
    models = {model: {"scores": {"optical_flow_aepe": score}} for model, score in scores.items()}
    pd.Series({"suites": {"image_dynamic": {"models": models}}}).to_json(folder / "published.json")
    return folder / "published.json"
