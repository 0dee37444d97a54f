"""Small reviews, and what to read off them."""

import json
from functools import cache
from pathlib import Path

import pandas as pd

import wa_lab as wa

FILE_NAME = "curated_same_case_manifest.json"
DATA = Path(__file__).parents[1] / "data"
#: Reviews of synthetic videos, as the releases 1.0, 1.1 and 1.2 wrote them. The first two have their runs and videos.
FIRST, WITH_STEPS, WITH_SEARCH = (DATA / f"gap_pairs_v5{ending}" for ending in ("", "_steps", "_search"))
NOTE = "The lower video flickers. 闪烁"
REVIEW = {
    "kept": ["accepted", NOTE],
    "dropped": ["rejected", "Hard to see."],
    "noted": ["proposed", "Worth a second look."],
}
#: The model, case and AEPE of four models in two cases, and of another run that shares a case's name.
FOUR = [(model, case, (i + 1) * scale) for i, model in enumerate("abcd") for case, scale in (("x", 0.2), ("y", 0.1))]
OTHER_RUN = [("p", "x", 0.1), ("q", "x", 0.2), ("p", "z", 0.1), ("q", "z", 0.3)]


@cache
def _run_of(rows):
    table = pd.DataFrame(rows, columns=["model", "case", "aepe", "sample", "sha256"][: len(rows[0])])
    return wa.load(table.assign(status="official"))


def search(rows, out=None, **options):
    """The pairs of AEPE values without videos, given as model, case, value and perhaps sample and hash."""
    return wa.gap_pairs(_run_of(tuple(rows)), "aepe", shortlist=False, out=out, **options)


def rerun(here, names=None, **options):
    """Search a copy of a released sample again, into its review."""
    run = wa.load(here / "run", root=here, names=names)
    return wa.gap_pairs(run, **{"inputs": here / "inputs", "shortlist": False, "out": here / "review"} | options)


def review_of(pairs):
    return {row.case: [row.review, row.observation] for row in pairs.table.itertuples()}


def stored(folder):
    return json.loads((folder / FILE_NAME).read_text(encoding="utf-8"))


def published(folder):
    return {example["sample_id"]: example for example in stored(folder)["examples"]}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
