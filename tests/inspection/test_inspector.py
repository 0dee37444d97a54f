import base64
import json
import re
import shutil
import zlib
from html import unescape

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest

import wa_lab as wa
from tests.made_up import pan, run_of, write_video
from wa_lab.inspection import inspector as inspector_module
from wa_lab.nets import classical

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")
SMALL = (96, 64)
HOLD = wa.Backend("hold", interpolate=lambda before, after: before)
DIS = wa.Backend("dis", flow=classical.flow)


def score(videos, out=None, **options):
    return wa.score(videos, out, **{"backend": "classical", "progress": False} | options)


def header(inspector):
    return str(inspector._screen(inspector._key, False).html)


def panels(inspector, index):
    return {panel["title"]: panel for _, row in inspector._scene(inspector._key, index, False).rows for panel in row}


def content(panel):
    return base64.b64decode(panel["data"].split(",")[1])


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    """Model long has two samples of 9 frames, the second with a flash. Model short has 5 frames."""
    folder = tmp_path_factory.mktemp("seeds")
    flash = pan(frames=9, size=SMALL)
    flash[5] //= 2
    flash[2] = np.roll(flash[2, ::-1], 9, axis=1) // 8 + flash[2] // 8 * 7
    clips = {"long/c-2": pan(frames=9, size=SMALL), "long/c-10": flash, "short/c-10": pan(frames=5, size=SMALL)}
    for name, clip in (clips | {"short/c-2": pan(frames=5, speed=0, size=SMALL)}).items():
        write_video(folder / f"{name}.mp4", clip)
    return score(folder, pattern="{model}/{case}-{sample}.mp4")


@pytest.mark.slow
def test_samples_are_picked_listed_and_shown_beside(seeds):
    assert wa.inspect(seeds).video[["model", "sample"]].tolist() == ["long", "10"]
    inspector = wa.inspect(seeds, "long", "c", sample=10, beside="short")
    assert inspector._pick.beside == ("short", "c", "10")  # the same sample, not the first
    assert inspector.worst_frame == 5
    assert all(words in header(inspector) for words in ("<th>Sample</th>", "long (sample 2)", "<td>still, repeating"))
    assert wa.inspect(seeds, "long", "c", sample="2", beside=("long", "10"))._pick.beside == ("long", "c", "10")
    with pytest.raises(wa.WaLabError, match="no sample called '3'; choose from 2, 10"):
        wa.inspect(seeds, sample="3")


@pytest.mark.parametrize(("metric", "raw"), [("aepe", "aepe"), ("smoothness", "mse")])
def test_the_metric_decides_the_worst_frames_and_leads_the_sentence(seeds, metric, raw):
    inspector = wa.inspect(seeds, "long", "c", sample="10", metric=metric)
    order = seeds.frames_of("long", "c", "10").dropna(subset=raw).sort_values(raw, ascending=False).frame.tolist()
    screen = inspector._screen(inspector._key, False)
    assert (inspector.worst_frame, screen.start, screen.ranked) == (order[0], order[0], order)
    assert f": its {raw.upper()} is worst at frame {order[0]} " in repr(inspector.finding())
    ahead = inspector._scene(inspector._key, order[0], False).ahead
    assert ahead[:2] == [order[0] + 1, order[1]]
    assert json.loads(ahead[-1])[0] != ["long", "c", "10"]


def test_the_slider_spans_the_longer_video_and_the_shorter_says_that_it_has_ended(seeds):
    inspector = wa.inspect(seeds, "short", "c", beside="long")
    assert list(inspector._screen(inspector._key, False).stops) == list(range(8))
    for index, counts in ((3, [4, 4, 4, 4]), (4, [0, 4, 0, 4])):
        rows = inspector._scene(inspector._key, index, False).rows
        assert [len(row) for _, row in rows] == counts
        assert ("has ended: its last frame is 4" in rows[0][0]) == (index == 4)


def test_the_timeline_has_a_legend_marks_and_the_stored_values(seeds):
    figure = wa.plot.timeline(seeds, "long", "c", "10", beside=("long", "2"))
    assert figure.layout.showlegend
    listed = [(trace.name, trace.line.dash) for trace in figure.data if trace.showlegend]
    assert listed == [("long (sample 10)", None), ("long (sample 2)", "dot")]
    stored = seeds.frames_of("long", "c", "10").dropna(subset="mse")
    assert (list(figure.data[2].x), list(figure.data[2].y)) == (stored.frame.tolist(), stored.mse.tolist())
    assert "Smoothness: proxy, provisional" in figure.layout.annotations[-1].text


def test_an_imported_row_has_no_timeline(tmp_path):
    with pytest.raises(wa.WaLabError, match="m/c has no per-frame values"):
        wa.plot.timeline(run_of(tmp_path, [{"model": "m", "case": "c", "aepe": 0.1}]), "m", "c")


@pytest.mark.slow
def test_it_shows_exactly_the_frames_that_were_measured(tmp_path):
    write_video(path := tmp_path / "m/c.mp4", pan(frames=14, noise=3, size=(160, 120)))
    run = score(path, frames="3:13", fps=4, crop="128:96:20:8", max_side=64)
    inspector = wa.inspect(run)
    assert "--frames 3:13 --fps 4 --crop 128:96:20:8 --max-side 64. These are" in header(inspector)
    source = iio.imread(path, plugin="pyav")[7, 8:104, 20:148].reshape(48, 2, 64, 2, 3).mean(axis=(1, 3))
    shown = iio.imread(content(panels(inspector, 2)["Frame 2 (7 in the file)"]))
    assert np.abs(shown - source).max() <= 1
    for frame in (3, 0):
        flow, odd, rebuilt = inspector.maps(frame)
        assert (flow.aepe, flow.magnitude) == tuple(run.frames.loc[frame, ["aepe", "magnitude"]])
        assert rebuilt.squared_error.mean(dtype=float) == pytest.approx(run.frames.mse[odd], rel=1e-6)


@pytest.mark.parametrize(("backend", "titles"), [(HOLD, ["Rebuilt", "SSIM"]), (DIS, ["Forward flow"])])
@pytest.mark.slow
def test_a_users_backend_with_one_estimator(tmp_path, backend, titles):
    run = score(pan(frames=3, size=SMALL), tmp_path, backend=backend)
    for inspector in (wa.inspect(run), wa.inspect(wa.load(tmp_path), backend=backend)):
        flow, _, rebuilt = inspector.maps(1)
        value = flow.aepe if backend is DIS else rebuilt.squared_error.mean(dtype=float)
        assert value == pytest.approx(run.frames["aepe" if backend is DIS else "mse"][1], rel=1e-6)
        assert (flow is None, rebuilt is None) == (backend is HOLD, backend is DIS)
        assert len(shown := panels(inspector, 0)) == 4
        assert set(titles) <= set(shown)
    without = wa.inspect(wa.load(tmp_path))
    ((caption, frames),) = without._scene(without._key, 0, False).rows
    assert "Pass that wa.Backend as backend=" in caption
    assert {panel["kind"] for panel in frames} == {"picture"}


def test_another_backend_measures_anew_and_says_so(seeds):
    inspector = wa.inspect(seeds, "long", "c", backend=HOLD)
    assert inspector.video.smoothness_protocol.startswith("hold/")
    assert "computed here, by the hold backend" in header(inspector)
    assert inspector.frames.mse[1] > 2 * seeds.frames_of("long", "c", inspector.video["sample"]).mse[1]


@pytest.mark.slow
def test_a_moved_video_is_checked_can_be_corrected_and_keeps_the_size_cap(tmp_path, monkeypatch):
    write_video(tmp_path / "m/c.mp4", pan(frames=3, noise=2, size=(128, 128)))
    write_video(tmp_path / "other.mp4", pan(frames=5, speed=4, size=(128, 128)))
    run = score(tmp_path / "m", max_side=64)
    shutil.move(tmp_path / "m/c.mp4", tmp_path / "moved.mp4")
    monkeypatch.setenv("HOME", str(tmp_path))
    inspector = wa.inspect(run)
    with pytest.raises(wa.WaLabError, match=f"no video at {tmp_path}/absent.mp4"):
        inspector.compute("~/absent.mp4")
    with pytest.warns(wa.WaLabWarning, match="other.mp4 is not the video that was scored as m/c"):
        inspector.compute("~/other.mp4")
    assert all(words in header(inspector) for words in ("is not the video", 'name="path"', "The run has AEPE"))
    assert inspector.maps(3).smoothness.ssim.shape == (64, 64)
    for use in (lambda: inspector.video, lambda: inspector.frames, lambda: inspector.maps(0)):
        with pytest.warns(wa.WaLabWarning, match="these values are not that model's"):
            use()
    assert "is not the video" in repr(inspector.finding())
    inspector.compute("~/moved.mp4")
    assert "is not the video" not in header(inspector)
    pd.testing.assert_frame_equal(inspector.frames, run.frames.set_index("frame"))
    assert inspector.maps(0).flow.aepe == run.frames.aepe[0]


def test_the_attributes_stay_with_the_opened_video_whatever_is_picked(seeds):
    inspector = wa.inspect(seeds, "long", "c", sample="10")
    sentence = repr(inspector.finding())
    inspector._answer({"open": inspector._pick.text(video=("short", "c", "10"), metric="aepe")})
    assert "<b>short (sample 10)</b> on c has AEPE" in header(inspector)
    assert (inspector.video.model, inspector.worst_frame, repr(inspector.finding())) == ("long", 5, sentence)
    assert inspector.maps(5).smoothness.squared_error.mean(dtype=float) == pytest.approx(inspector.frames.mse[5])


def test_the_view_says_how_frames_make_up_a_video_and_pixels_a_frame(seeds):
    inspector = wa.inspect(seeds, "long", "c", sample="10")
    mse = inspector.frames.mse
    cells = ["MSE", f"{inspector.video.mse:.4g}", f"{mse.median():.4g}", "5", f"{mse[5] / mse.sum():.0%}"]
    assert "</td><td>".join(cells) in header(inspector)
    pixels = np.sort(inspector.maps(5).smoothness.squared_error.ravel().astype(float))
    share = pixels[-len(pixels) // 20 :].sum() / pixels.sum()
    caption = inspector._scene(inspector._key, 5, False).rows[1].caption
    assert f"MSE is {mse[5]:.4g} at frame 5. The worst 5% of pixels hold {share:.0%} of it." in caption


def test_each_moved_video_has_its_own_location_and_a_report_names_no_folder(tmp_path):
    folder = tmp_path / "my secret videos"
    for model, speed in (("a", 2), ("b", 4)):
        write_video(folder / f"{model}/c.mp4", pan(frames=3, speed=speed, size=SMALL))
    run = score(folder)
    shutil.move(folder / "b", tmp_path / "moved")
    inspector = wa.inspect(run, "a", "c", beside="b")
    assert "secret" not in json.dumps(inspector._static()["screens"])
    assert ("Location of a/c" in header(inspector), "Location of b/c" in header(inspector)) == (False, True)
    whose = unescape(re.search('name="video" value="(.*?)"', header(inspector))[1])
    inspector._act("compute", {"video": whose, "path": f" {tmp_path}/moved/c.mp4 ", "backend": "classical"})
    assert "wa-note" not in header(inspector)
    assert [len(row) for _, row in inspector._scene(inspector._key, 0, False).rows] == [4, 4, 4, 4]


def test_a_wrong_file_given_in_the_view_stays_there_with_its_warning(seeds):
    inspector = wa.inspect(seeds, "long", "c", sample="10")
    wrong = seeds.video("short", "c", "10").path
    inspector._act("compute", {"video": '["long", "c", "10"]', "path": wrong, "backend": "classical"})
    assert "is not the video that was scored" in header(inspector)
    assert "<td>c-10.mp4, given for long (sample 10)</td>" in header(inspector)
    assert inspector.video.mse == seeds.video("long", "c", "10").mse


@pytest.mark.parametrize(("moments", "count"), [(1, 0), (3, 3), (12, 4)])
def test_next_worst_in_a_report_skips_no_frame_and_ends_at_the_mean(monkeypatch, moments, count):
    clip = pan(frames=19, size=SMALL)
    clip[[3, 7, 11, 15]] //= 2
    monkeypatch.setattr(inspector_module, "_ROOM_OF_CHOSEN", inspector_module._Room(moments, size=10**7))
    inspector = wa.inspect(score(clip, backend=HOLD))
    assert inspector._screen(inspector._key, True).ranked == inspector.frames.mse.nlargest(count).index.tolist()


def test_beside_is_never_dropped_without_a_word(seeds):
    assert wa.inspect(seeds).video.model == "long"
    for options in ({}, {"case": "c"}):
        assert [key.model for key in wa.inspect(seeds, beside="long", **options)._pick.videos] == ["short", "long"]
    assert wa.inspect(seeds, "long", beside="long")._pick.videos == [("long", "c", "10"), ("long", "c", "2")]
    with pytest.warns(wa.WaLabWarning, match="is shown alone, since beside names that same video"):
        wa.inspect(seeds, "long", sample="2", beside=("long", "2"))


def test_a_metric_may_be_named_as_on_its_button(seeds):
    assert [wa.inspect(seeds, metric=title)._pick.metric for title in ("AEPE", "Smoothness")] == ["aepe", "smoothness"]


@pytest.mark.slow
def test_a_series_of_frames_and_odd_videos_in_one_report(tmp_path):
    (tmp_path / "m").mkdir()
    for name in ("cat", "dog"):
        for i, frame in enumerate(pan(frames=3, speed=len(name) - (name == "cat"), size=SMALL)):
            iio.imwrite(tmp_path / f"m/{name}_{i:03d}.png", frame)
    for name, frames in (("two", 2), ("gone", 3), ("spoilt", 3), ("one", 1)):
        write_video(tmp_path / f"n/{name}.mp4", pan(frames=frames, noise=9, size=SMALL))
    paths = {path.stem: path for path in (tmp_path / "n").iterdir()} | {"cat": tmp_path / "m/cat_*.png"}
    run = score(pd.DataFrame({"model": "n", "case": list(paths), "path": list(map(str, paths.values()))}))
    (tmp_path / "n/gone.mp4").unlink()
    (tmp_path / "n/spoilt.mp4").unlink()
    (tmp_path / "n/spoilt.mp4").mkdir()
    assert wa.inspect(run, case="cat").maps(0).flow.magnitude == pytest.approx(2, abs=0.2)
    expected = {"two": "Frame 1", "one": "too short", "gone": "no longer at", "spoilt": "spoilt.mp4 holds no numbered"}
    for case, words in expected.items():
        static = wa.inspect(run, "n", case)._static()
        assert words in json.dumps(static["screens"][static["first"]])
    assert "too short" in header(wa.inspect(run, "n", "two", backend=HOLD))


def test_equal_videos_stay_in_natural_order(tmp_path):
    run = run_of(tmp_path, [{"model": f"step_{step}", "case": "c", "aepe": 0.1} for step in (1000, 90, 500)])
    inspector = wa.inspect(run, metric="aepe")
    inspector._act("filter", {"text": "nothing"})
    assert "0 of 3 videos" in header(inspector)
    assert inspector.table.model.tolist() == ["step_90", "step_500", "step_1000"]
    assert [key.model for key in inspector._rivals(inspector._pick)] == ["step_500", "step_1000"]


def test_frames_come_before_any_map_is_computed():
    calls = []
    counting = wa.Backend("counting", flow=lambda *pair: (calls.append(1), classical.flow(*pair))[1])
    run = score(pan(frames=3, size=SMALL), backend=counting)
    inspector = wa.inspect(run)
    calls.clear()
    ((_, row),) = inspector._preview(inspector._key, 1).rows
    assert ([panel["kind"] for panel in row], calls) == (["picture", "picture", "pending", "pending"], [])
    assert list(panels(inspector, 1)) == [panel["title"] for panel in row]
    assert calls


@pytest.mark.slow
def test_a_report_keeps_to_its_room_and_holds_the_worst_frame(seeds, monkeypatch):
    monkeypatch.setattr(inspector_module, "_ROOM_OF_CHOSEN", inspector_module._Room(moments=12, size=150_000))
    inspector = wa.inspect(seeds.select(where="sample == '10'"), "long")
    static = inspector._static()
    assert inspector.worst_frame in dict(static["screens"][static["first"]]["stops"])
    scenes = [scene for screen in list(static["screens"].values())[:2] for scene in screen["scenes"].values()]
    used = {panel["data"] for scene in scenes for row in scene["rows"] for panel in row["panels"]}
    assert 75_000 < sum(len(static["assets"][i]) for i in used) <= 150_000


def test_a_live_map_holds_every_pixel(seeds):
    inspector = wa.inspect(seeds)
    high, low = np.frombuffer(zlib.decompress(content(panels(inspector, 1)["SSIM"])), np.uint8).reshape(2, 64, 96)
    values = (high.astype(np.uint16) << 8 | low).view(np.float16)
    np.testing.assert_allclose(values, inspector.maps(1).smoothness.ssim, atol=1e-3)
