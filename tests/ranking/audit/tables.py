"""Invented tables of videos in which the audit finds nothing, until a test changes them."""

import pandas as pd

import wa_lab as wa
from wa_lab.ranking.audit import checks
from wa_lab.video.facts import FACTS

PLAIN = dict.fromkeys(FACTS, 0.0) | {"sharpness": 0.6, "contrast": 50, "magnitude": 2.0, "aepe": 0.1}
PLAIN |= {"travel": None}
PLAIN |= {"width": 512, "height": 320, "fps": 8, "frame_count": 16, "status": "official"}
PLAIN |= {"codec": "h264", "pixel_format": "yuv420p", "bits_per_pixel": 1.0}


def rows(model, cases=6, **changes):
    names = [f"c{number}" for number in range(cases)]
    return pd.DataFrame({"model": model, "case": names, "sha256": [model + name for name in names]} | PLAIN | changes)


def load(*tables):
    return wa.load(pd.concat(tables, ignore_index=True))


def records(run, **options):
    """The findings of the checks that were made."""
    return [finding for finding in checks.findings(run, **options) if finding.made]
