import numpy as np
import pandas as pd
import pytest
from PIL import Image

import wa_lab as wa
from tests.made_up import pan, write_video
from wa_lab.inspection import text
from wa_lab.inspection.judging import SweepVerdict, _effect, judge
from wa_lab.nets import classical
from wa_lab.video.defects import DEFECTS, apply_defect

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
CLIP = pan(frames=5, noise=2, size=(64, 48))
HOLD = wa.Backend("hold", interpolate=lambda before, after: before)


@pytest.fixture(scope="module")
def explorer():
    return wa.explore(CLIP)


@pytest.mark.parametrize("defect", ["repeat", "drop", "shuffle", "freeze", "cut", "noise"])
@pytest.mark.slow
def test_a_trial_is_what_measure_gives(explorer, defect):
    row = explorer.sweep().set_index(["defect", "strength"]).loc[defect, 0.5]
    names = ["aepe", "magnitude", "mse", "ssim", "smoothness_score"]
    expected = wa.measure(apply_defect(CLIP, defect, 0.5), "classical").values
    assert row[names].tolist() == pytest.approx(expected[names].tolist(), rel=1e-12)


def test_steps_that_are_alike_are_measured_once():
    pairs = []
    counting = wa.Backend("counting", flow=lambda *pair: (pairs.append(1), classical.flow(*pair))[1])
    explorer = wa.explore(CLIP, backend=counting)
    assert len(pairs) == 2 * 4
    for index in (2, 8):
        explorer._experiment.trial("repeat", index / 8)
    assert len(pairs) == 2 * (4 + 5)  # each frame against itself is all that is new
    titles = [panel["title"] for panel in explorer._scene("blur", 2, True).rows[0][1]]
    assert titles == ["Video", "Forward flow", "Round-trip error"]


def test_every_form_of_clip(tmp_path, monkeypatch):
    def clean(clip, **options):
        return wa.explore(clip, backend=HOLD, frames=3, **options)._experiment.clean.video.mse

    expected = np.mean((CLIP[0].astype(float) - CLIP[1]) ** 2)
    assert clean([Image.fromarray(frame) for frame in CLIP]) == pytest.approx(expected)
    assert clean(CLIP.transpose(3, 0, 1, 2)[None] / 127.5 - 1, value_range=(-1, 1)) == pytest.approx(expected)
    assert clean(CLIP[:3].transpose(0, 3, 1, 2), layout="TCHW") == pytest.approx(expected)
    write_video(tmp_path / "clip.mp4", CLIP)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert clean("~/clip.mp4") == wa.measure(tmp_path / "clip.mp4", HOLD).frames.mse[1]


@pytest.mark.parametrize(
    ("clip", "options", "cause"),
    [
        (CLIP[:2], {}, r"the clip \(frames\) has 2"),
        (CLIP, {"frames": "many"}, "not 'many'"),
        (CLIP[:, :20], {}, "cannot be explored: too small"),
        ("absent.mp4", {}, "absent.mp4"),
    ],
)
def test_a_clip_that_cannot_be_explored(clip, options, cause):
    with pytest.raises(wa.WaLabError, match=cause):
        wa.explore(clip, **options)


@pytest.mark.parametrize("backend", ["classical", HOLD])
def test_a_still_clip_draws_no_conclusion(backend):
    explorer = wa.explore(CLIP[[0, 0, 0]], backend=backend)
    assert judge(explorer._experiment) == SweepVerdict("still")
    assert "This clip is nearly still." in repr(explorer.finding())
    assert "catches" not in repr(explorer.finding())
    figure = wa.plot.sweep(explorer.sweep())
    cells = pd.DataFrame({name: figure.data[-2][name] for name in ("y", "z", "text")})  # of the MSE
    frozen, noisy = (cells[cells.y == list(DEFECTS).index(name)] for name in ("freeze", "noise"))
    assert (set(frozen.z), set(frozen.text)) == ({0}, {"none"})  # neither caught nor fooled
    assert all(cell.isdigit() for cell in noisy.text)  # the error itself, and no multiple of nothing
    assert "nearly still" in figure.layout.annotations[-1].text


def test_a_moving_clip_does(explorer):
    verdict = judge(explorer._experiment)
    on_mse = {effect.defect: effect for effect in verdict.effects if effect.component == "mse"}
    assert (verdict.kind, on_mse["flicker"].kind, on_mse["blur"].kind) == ("moving", "caught", "fooled")
    sweep = explorer.sweep()
    blurred = sweep.mse[sweep.defect == "blur"] / sweep.mse[0]
    assert (on_mse["blur"].least, on_mse["blur"].most) == pytest.approx((blurred.min(), blurred.max()))


def test_the_finding_names_the_defects_of_each_kind(explorer):
    caught, fooled = repr(explorer.finding()).split("MSE catches")[1].split("lowered")
    assert "flicker" in caught
    assert "blur" in fooled
    assert "blur" not in caught


def test_a_defect_that_is_red_at_any_strength_is_named_as_caught():
    ratios = {"jitter": [0.9, 3, 20, 47], "drop": [0.5, 1, 2, 3], "blur": [1.1, 0.9, 0.7, 0.5], "bars": [0.9, 1.1]}
    effects = [_effect("aepe", defect, pd.Series(own)) for defect, own in ratios.items()]
    assert [effect.kind for effect in effects] == ["caught", "mixed", "fooled", "unclear"]
    assert text.sweep_verdict(SweepVerdict("moving", effects)).striptags() == (
        "AEPE catches camera jitter, dropped frames (at some strengths). "
        "It can be lowered by dropped frames (at some strengths), blur."
    )


def test_a_defect_may_be_named_as_on_its_button():
    assert wa.explore(CLIP, "Camera jitter", backend=HOLD)._key == "jitter"


def test_the_figure_takes_part_of_a_sweep_in_any_order(explorer):
    sweep = explorer.sweep()
    part = sweep[sweep.defect.isin(["none", "blur"])][::-1].drop(columns=["aepe", "ssim"])
    (cells,) = (figure := wa.plot.sweep(part)).data
    assert list(cells.z) == pytest.approx(np.log2(part.mse[:-1] / sweep.mse[0]).tolist())
    assert "Smoothness: proxy, provisional" in figure.layout.annotations[-1].text
    with pytest.raises(wa.WaLabError, match="sweep of one clip"):
        wa.plot.sweep(pd.concat([sweep, sweep]))


def test_a_saved_sweep_names_clip_and_backend_and_is_never_overwritten(explorer, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_video(tmp_path / "m/c.mp4", CLIP[:3])
    other = wa.explore(tmp_path / "m/c.mp4", backend=HOLD)
    said = [repr(each.save("~/out")) for each in (explorer, other, explorer, other)]
    assert ["is kept" in words for words in said] == [False, True, False, True]
    saved = {path.name: pd.read_csv(path) for path in (tmp_path / "out").glob("[!.]*")}
    named = {name: set(zip(table["clip"], table.backend, strict=True)) for name, table in saved.items()}
    assert named == {"sweep.csv": {("frames", "classical")}, "sweep-2.csv": {("m/c.mp4", "hold")}}
