"""Advice must help: following a remedy clears its finding, and draws no new one."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.cases import CASES, clip, errors, video
from tests.ranking.audit import tables
from tests.ranking.audit.tables import load, records
from wa_lab.ranking.audit import text
from wa_lab.runs.cases import moving
from wa_lab.video.defects import apply_defect

SEEDS = range(3)
rows = partial(tables.rows, aepe_status="official")


def steady(seed, frames=9, rate=8):
    """The same pan, at any frame rate."""
    return clip(seed, frames, step=16 / rate, shake=0)


def beside_plain(change, rate=8, plain_frames=9):
    """Writes a plain model, and an odd one whose clips ``change`` makes from a seed."""

    def write(folder):
        for seed in SEEDS:
            video(folder / f"plain/c{seed}.mp4", steady(seed, plain_frames)[:, :, ::-1])
            video(folder / f"odd/c{seed}.mp4", change(seed), rate=rate)

    return write


#: The kind of finding, how its videos are written, the options of the first run, and those of the remedy.
SCENES = {
    "smaller": ("size", beside_plain(lambda seed: apply_defect(steady(seed), "resolution", 0.5)), {}, {"max_side": 96}),
    "smaller, of another shape": (
        "size",
        beside_plain(lambda seed: apply_defect(steady(seed), "resolution", 0.5)[:, :48]),
        {},
        {"max_side": 96},
    ),
    "another shape": ("size", beside_plain(lambda seed: steady(seed)[:, :96]), {}, {"crop": "192:96:0:0"}),
    "twice the rate": ("fps", beside_plain(lambda seed: steady(seed, 17, 16), 16), {}, {"fps": "8"}),
    "twice the rate, half as long": ("fps", beside_plain(lambda seed: steady(seed, 9, 16), 16), {}, {"fps": "8"}),
    "a common divisor": ("fps", beside_plain(lambda seed: steady(seed, 13, 12), 12), {}, {"fps": "4"}),
    "a GIF's rate": ("fps", CASES["gif_rate"], {}, {"fps": "8"}),
    "thinned unevenly": (
        "uneven_thinning",
        beside_plain(lambda seed: steady(seed, 13, 12), 12),
        {"fps": 8},
        {"fps": "4"},
    ),
    "shorter": ("length", beside_plain(lambda seed: steady(seed, 5)), {}, {"frames": "0:5"}),
    "shorter, once thinned": ("length", beside_plain(lambda seed: steady(seed, 9, 16), 16), {"fps": 8}, {"fps": "8"}),
    "bars": (
        "border",
        beside_plain(lambda seed: apply_defect(steady(seed), "bars", 0.5)),
        {},
        {"crop": "192:88:0:20"},
    ),
}


def measured(folder, seconds=None, **options):
    """The run of a folder's videos. Trimming them to ``seconds`` is done by choosing frames, and is not recorded."""
    found = []
    for path in sorted(folder.glob("*/*")):
        values = wa.measure(path, "classical", metrics="aepe", **options).values
        if seconds:
            frames = f"0:{round(seconds * values['fps'])}"
            trimmed = wa.measure(path, "classical", metrics="aepe", frames=frames, **options).values
            values = dict(trimmed) | {name: values[name] for name in ("aepe_protocol", "magnitude_protocol")}
        found.append(dict(values) | {"model": path.parent.name, "case": path.stem})
    return wa.load(pd.DataFrame(found))


def kinds(findings):
    return {finding.kind for finding in findings}


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENES)
def test_scoring_as_advised_clears_the_finding_and_draws_no_new_one(tmp_path, name):
    kind, write, options, advised = SCENES[name]
    write(tmp_path)
    before = records(measured(tmp_path, **options))
    (remedy,) = [finding.remedy for finding in before if finding.kind == kind]
    assert (remedy.kind, remedy.options) == ("score", advised)

    after = records(measured(tmp_path, remedy.seconds, **remedy.options))
    assert kinds(after) <= kinds(before) - {kind}


@pytest.mark.slow
def test_no_rate_is_advised_that_would_space_frames_unevenly(tmp_path):
    CASES["three_rates"](tmp_path)
    found = [finding for finding in records(measured(tmp_path)) if finding.kind == "fps"]
    assert [(finding.model, finding.remedy.kind) for finding in found] == [("r24", "equalize"), ("r30", "equalize")]
    assert "--fps" not in text.message(found[0])


def ranked_as_advised(run, options):
    """The findings that matter to ``wa.leaderboard(run, **options)``, or that are about the cases it is left with."""
    findings = records(moving(run, options.get("min_motion")), shared=options.get("shared", False))
    return [finding for finding in findings if finding.matters or finding.kind not in ("failed", "missing")]


FIRST_HALF = np.arange(12) < 6
GAPS = {
    "failed": {"aepe": np.where(FIRST_HALF, np.nan, 0.2), "aepe_status": np.where(FIRST_HALF, "failed", "official")},
    "missing": {"cases": 6, "aepe": 0.2},
    "still": {"aepe": 0.01, "magnitude": np.where(np.arange(12) < 3, 0.1, 2.0)},
}


@pytest.mark.parametrize("kind", GAPS)
@pytest.mark.slow
def test_ranking_as_advised_clears_the_finding_and_draws_no_new_one(kind):
    run = load(rows("a", 12, aepe=errors(12, 0.1)), rows("odd", **{"cases": 12} | GAPS[kind]))
    (finding,) = records(run)
    assert (finding.kind, finding.matters, finding.remedy.kind) == (kind, True, "rank")
    assert ranked_as_advised(run, finding.remedy.options) == []


def two_samples(model, **changes):
    """A plain sample of each case, and one with ``changes``."""
    return pd.concat([rows(model, sample="1"), rows(model, sample="2", sha256=None, **changes)])


HOPELESS = {
    "too few shared cases": ("missing", [rows("a"), rows("odd", 2)]),
    "a model that always fails": ("failed", [rows("a"), rows("odd", aepe=np.nan, aepe_status="failed")]),
    "failed samples": ("failed", [two_samples("a"), two_samples("odd", aepe=np.nan, aepe_status="failed")]),
    "no case moves": ("still", [rows("a"), rows("odd", magnitude=0.1)]),
    "still samples": ("still", [two_samples("a"), two_samples("odd", magnitude=0.1)]),
    "a model without a rate": ("fps", [rows("a"), rows("b", fps=np.nan), rows("odd", fps=16)]),
    "too few frames would be left": ("fps", [rows("a"), rows("odd", fps=16, frame_count=4)]),
    "bars that leave too little": ("border", [rows("a"), rows("odd", border_top=0.48, border_bottom=0.48)]),
    "cuts": ("cut", [rows("a"), rows("odd", cuts=1)]),
    "repeated frames": ("repeating", [rows("a"), rows("odd", repeated_share=0.5)]),
}


@pytest.mark.parametrize("name", HOPELESS)
@pytest.mark.slow
def test_where_no_option_helps_none_is_advised(name):
    kind, models = HOPELESS[name]
    (finding,) = [finding for finding in records(load(*models)) if finding.kind == kind]
    assert (finding.model, finding.remedy) == ("odd", None)
    assert "with --" not in text.message(finding)
