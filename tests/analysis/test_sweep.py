"""``wa.explore`` in code: the sweep's values, what is concluded from them, and what is saved."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import wa_lab as wa
from tests.made_up import pan, write_video
from wa_lab.nets import classical
from wa_lab.video.defects import apply_defect

CLIP = pan(frames=5, noise=2, size=(64, 48))
HOLD = wa.Backend("hold", interpolate=lambda before, after: before)


@pytest.fixture(scope="module")
def explorer():
    return wa.explore(CLIP)


@pytest.mark.parametrize("defect", ["repeat", "drop", "shuffle", "freeze", "cut", "noise"])
def test_a_row_is_what_measure_gives(explorer, defect):
    row = explorer.sweep().set_index(["defect", "strength"]).loc[defect, 0.5]
    names = ["aepe", "magnitude", "mse", "ssim", "smoothness_score"]
    expected = wa.measure(apply_defect(CLIP, defect, 0.5), "classical").values
    assert row[names].tolist() == pytest.approx(expected[names].tolist(), rel=1e-12)


def test_the_sweep_shows_what_fools_the_metrics(explorer):
    sweep = explorer.sweep().set_index(["defect", "strength"])
    clean = sweep.loc["none", 0]
    assert len(sweep) == 57
    assert sweep.loc[("freeze", 1), ["aepe", "mse"]].tolist() == pytest.approx([0, 0], abs=1e-3)
    assert sweep.aepe["repeat", 0.25] == pytest.approx(clean.aepe * 4 / 9, rel=0.02)
    assert sweep.mse["blur", 0.5] < clean.mse < sweep.mse["flicker", 0.5]
    assert sweep.aepe_status["resolution", 1] == "failed"  # 12 px leave nothing inside the crop


def test_the_finding_names_the_defects_that_change_an_error_by_a_quarter(explorer):
    sweep = explorer.sweep()
    ratios = (sweep.mse / sweep.mse[0]).groupby(sweep.defect)
    caught, lowered = repr(explorer.finding()).split("MSE catches")[1].split("lowered")
    for defect, label in (("flicker", "flicker"), ("blur", "blur"), ("freeze", "freezing"), ("bars", "black bars")):
        assert (label in caught, label in lowered) == (ratios.max()[defect] > 1.25, ratios.min()[defect] < 0.8)
    assert ("flicker" in caught, "blur" in lowered) == (True, True)


@pytest.mark.slow
def test_windows_that_are_alike_are_measured_once():
    pairs = []

    def flow(first, second):
        pairs.append(first.tobytes() + second.tobytes())
        return classical.flow(first, second)

    wa.explore(CLIP, backend=wa.Backend("counting", flow=flow)).sweep()
    assert pairs.count(CLIP[0].tobytes() + CLIP[1].tobytes()) <= 2  # forward, and backward where a shuffle swaps them


def test_every_form_of_clip(tmp_path, monkeypatch):
    def clean_score(clip, **options):
        return repr(wa.explore(clip, backend=HOLD, frames=3, **options).finding()).rpartition("score ")[2].split()[0]

    still = CLIP[[0, 0, 0]] // 2 + np.array([0, 3, 6], np.uint8).reshape(3, 1, 1, 1)  # which is not swept
    expected = f"{100 * wa.measure(still, HOLD).values.smoothness_score:.1f}"
    assert clean_score([Image.fromarray(frame) for frame in still]) == expected
    assert clean_score(still.transpose(0, 3, 1, 2) / 127.5 - 1, layout="TCHW", value_range=(-1, 1)) == expected
    write_video(tmp_path / "clip.mp4", still)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert clean_score("~/clip.mp4") == f"{100 * wa.measure('~/clip.mp4', HOLD).values.smoothness_score:.1f}"


@pytest.mark.parametrize(
    ("clip", "options", "cause"),
    [
        (CLIP[:2], {}, r"the clip \(frames\) has 2"),
        (CLIP, {"frames": "many"}, "not 'many'"),
        (CLIP, {"defect": "flickr"}, "choose from flicker"),
        (CLIP[:, :20], {}, "cannot be explored: too small"),
        ("absent.mp4", {}, "absent.mp4"),
    ],
)
def test_a_clip_that_cannot_be_explored(clip, options, cause):
    with pytest.raises(wa.WaLabError, match=cause):
        wa.explore(clip, **options)


@pytest.mark.parametrize("backend", ["classical", HOLD])
def test_a_still_clip_draws_no_conclusion(backend):
    finding = repr(wa.explore(CLIP[[0, 0, 0]], backend=backend).finding())
    assert "nearly still" in finding
    assert "catches" not in finding


@pytest.mark.slow
def test_a_saved_sweep_names_clip_and_backend_and_is_never_overwritten(explorer, tmp_path):
    write_video(tmp_path / "m/c.mp4", CLIP[:3])
    other = wa.explore(tmp_path / "m/c.mp4", backend=HOLD)
    receipts = [repr(each.save(tmp_path / "out")) for each in (explorer, other, explorer, other)]
    assert ["sweep-2.csv" in receipt for receipt in receipts] == [False, True, False, True]
    saved = {path.name: pd.read_csv(path) for path in (tmp_path / "out").glob("[!.]*")}
    named = {name: set(zip(table["clip"], table.backend, strict=True)) for name, table in saved.items()}
    assert named == {"sweep.csv": {("frames", "classical")}, "sweep-2.csv": {("m/c.mp4", "hold")}}
