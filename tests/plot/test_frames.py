"""``wa.plot.timeline``, ``wa.plot.maps`` and ``wa.plot.sweep``."""

import base64

import cv2
import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.made_up import pan, run_of, write_video

MODEL = "<b>m"


def scored(folder, **options):
    clip = pan(frames=6, size=(96, 64))
    write_video(folder / "videos/other/boat-1.mp4", clip)
    write_video(folder / f"videos/{MODEL}/boat-2.mp4", clip)
    clip[3] //= 2
    write_video(folder / f"videos/{MODEL}/boat-1.mp4", clip)
    options |= {"backend": "classical", "pattern": "{model}/{case}-{sample}.mp4", "progress": False}
    return wa.score(folder / "videos", folder / "run", **options)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return scored(tmp_path_factory.mktemp("frames"))


def titles(figure):
    return [note.text.replace("<br>", " ").strip() for note in figure.layout.annotations]


def pictures(figure):
    return [iio.imread(base64.b64decode(image.source.partition(",")[2])) for image in figure.layout.images]


def legend(figure):
    return [trace.name for trace in figure.data if trace.showlegend]


def test_the_timeline_has_the_stored_values_the_worst_frame_and_the_marks(run):
    figure = wa.plot.timeline(run, MODEL, "boat")
    stored = run.frames_of(MODEL, "boat").dropna(subset="mse")
    _, _, mse, ssim = figure.data
    assert (list(mse.x), list(mse.y)) == (stored.frame.tolist(), stored.mse.tolist())
    assert [list(trace.marker.symbol) for trace in (mse, ssim)] == [["circle", "diamond"]] * 2
    assert [shape.y0 for shape in figure.layout.shapes] == [
        run.bounds.range_of(n).worst for n in ("aepe", "mse", "ssim")
    ]
    assert "proxy, provisional" in figure.layout.title.text


def test_beside_takes_the_same_sample_or_else_another_and_is_never_dropped_unsaid(run):
    def second(model, sample, beside):
        return legend(wa.plot.timeline(run, model, "boat", sample, beside=beside))[1:]

    assert second("other", "1", MODEL) == second(MODEL, "2", MODEL) == ["&lt;b&gt;m (sample 1)"]
    assert second("other", "1", (MODEL, "2")) == ["&lt;b&gt;m (sample 2)"]
    assert second(MODEL, "2", "other") == ["other (sample 1)"]
    with pytest.warns(wa.WaLabWarning, match="is shown alone"):
        assert second("other", "1", "other") == []


def test_an_imported_row_has_no_timeline(tmp_path):
    with pytest.raises(wa.WaLabError, match="m/c has no per-frame values"):
        wa.plot.timeline(run_of(tmp_path, [{"model": "m", "case": "c", "aepe": 0.1}]), "m", "c")


def test_maps_show_the_worst_frame_with_its_stored_values(run):
    figure = wa.plot.maps(run, MODEL, "boat")
    values = run.frames_of(MODEL, "boat").set_index("frame").loc[3]
    assert titles(figure)[:5] == [
        "Frame 3",
        "Frame 3, rebuilt from 2 and 4",
        f"Squared error, 3 mean {values.mse:.4g} levels²",
        f"SSIM, 3 mean {values.ssim:.4g}",
        f"Round-trip error, 3 → 4 mean {values.aepe:.4g} px",
    ]
    assert figure.layout.title.text.startswith("&lt;b&gt;m/boat (sample 1) · AEPE: proxy")


def test_maps_are_lossless_and_their_labels_can_be_read_on_paper(run):
    figure = wa.plot.maps(run, MODEL, "boat")
    rebuild = wa.inspect(run, MODEL, "boat", sample="1").maps(3).smoothness
    truth, rebuilt, error = pictures(figure)[:3]
    levels = np.rint(255 * np.sqrt(np.clip(rebuild.squared_error / 2000, 0, 1))).astype(np.uint8)
    np.testing.assert_array_equal(truth, rebuild.truth)
    np.testing.assert_array_equal(rebuilt, rebuild.rebuilt)
    np.testing.assert_array_equal(error, cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1])

    layout = figure.layout
    sizes = [layout.font.size, layout.title.font.size, *(note.font.size for note in layout.annotations)]
    assert min(sizes) * 345 / layout.width >= 7  # points, across the line of LaTeX's article
    assert layout.font.color == "black"


def test_an_even_frame_heads_its_own_maps(run):
    figure = wa.plot.maps(run, MODEL, "boat", np.int64(2))
    assert titles(figure)[:2] == ["Frame 2", "Frame 3, rebuilt from 2 and 4"]
    assert titles(figure)[4].startswith("Round-trip error, 2 → 3")
    np.testing.assert_array_equal(pictures(figure)[0], list(wa.flows(run.video(MODEL, "boat")))[2].first)


@pytest.mark.parametrize("frame", [5, -1, 1.0, "1"])
def test_a_frame_without_maps_is_refused(run, frame):
    with pytest.raises(wa.WaLabError, match="Choose from frames 0 to 4"):
        wa.plot.maps(run, MODEL, "boat", frame)


def test_maps_of_one_metric_a_choice_of_frames_and_a_lost_video(tmp_path):
    run = scored(tmp_path, metrics=["aepe"], frames="2:")
    assert titles(wa.plot.maps(run, MODEL, "boat", 0))[:2] == ["Frame 0 (2 in the file)", "Frame 1 (3 in the file)"]
    (tmp_path / f"videos/{MODEL}/boat-1.mp4").unlink()
    with pytest.raises(wa.WaLabError, match=r"There are no maps of .* is no longer at .* root="):
        wa.plot.maps(run, MODEL, "boat")


def sweep_of(mse, magnitude=2.0):
    """A sweep of the clean clip and of blur at as many strengths as there are further values."""
    table = pd.DataFrame({"defect": "blur", "strength": np.arange(len(mse)) / 8, "amount": "some", "mse": mse})
    table.loc[0, "defect"] = "none"
    facts = {"aepe_status": "not_run", "smoothness_status": "proxy", "provisional": True, "backend": "classical"}
    return table.assign(magnitude=magnitude, **facts)


def test_the_sweeps_cells_are_multiples_of_the_clean_clips_error():
    table = sweep_of([8, 8, 7.9, 20, 2, 9600, 0, np.nan])
    (cells,) = wa.plot.sweep(table[::-1]).data
    assert list(cells.text)[::-1] == ["×1.0", "×1.0", "×2.5", "÷4.0", "×1200", "none", "failed"]
    assert list(cells.z)[::-1][2:4] == pytest.approx(np.log2([2.5, 0.25]))
    with pytest.raises(wa.WaLabError, match="sweep of one clip"):
        wa.plot.sweep(pd.concat([table, table]))


def test_where_the_clean_clip_has_no_error_the_cells_give_the_error_itself():
    figure = wa.plot.sweep(sweep_of([0, 0.001, 35], magnitude=0))
    assert list(figure.data[0].text) == ["none", "35"]
    assert figure.data[0].z[0] == 0  # neither caught nor fooled
    assert "nearly still" in figure.layout.title.text.replace("<br>", " ")
