"""``wa.verify`` on reports whose values are known to be true, or are made wrong in one known way."""

import json
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import imageio.v3 as iio
import pandas as pd
import pytest

import wa_lab as wa
from tests.calibration.helpers import SMOOTHNESS, row_of, write_rows
from tests.made_up import A, pan, run_of, write_video
from tests.seeded import GOLDENS
from wa_lab.errors import VideoError
from wa_lab.metrics.backend import CLASSICAL
from wa_lab.metrics.settings import Settings
from wa_lab.metrics.smoothness import RebuildMeter
from wa_lab.nets.vfimamba import VfiMamba

pytestmark = pytest.mark.filterwarnings("ignore::wa_lab.WaLabWarning")


@pytest.fixture
def published(monkeypatch):
    """Gives every backend classical meters that pass for the published networks. Returns their weights' label."""
    label, rows = ["published"], RebuildMeter._rows

    def meter(settings, name):
        meter = wa.metrics.METRICS[name].meter(CLASSICAL)
        meter.weights = label[0]
        return meter

    monkeypatch.setattr(Settings, "meter", meter)
    monkeypatch.setattr(RebuildMeter, "_rows", lambda *given: ([*row, (1 - row[-1]) / 4] for row in rows(*given)))
    return label


def clip(number=0, **options):
    return pan(**{"frames": 5, "speed": 1 + number, "noise": 9, "size": (96, 64)} | options)


@cache
def measured(number):
    """A video's bytes and values."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "clip.mp4")
        write_video(path, clip(number))
        return path.read_bytes(), wa.measure(path).values


@pytest.fixture
def rows(published, tmp_path):
    """Three videos, and true rows for them."""
    (tmp_path / "m").mkdir()
    for number in range(3):
        (tmp_path / f"m/{number}.mp4").write_bytes(measured(number)[0])
    return [row_of(str(number), tmp_path / f"m/{number}.mp4", measured(number)[1]) for number in range(3)]


def verified(rows, folder, **options):
    return wa.verify(wa.load(write_rows(folder / "report", rows)), progress=False, **options)


def causes(rows, folder):
    """Each case that has a mismatch, with each of its causes."""
    wrong = verified(rows, folder).dropna(subset="cause")
    return set(zip(wrong.case, wrong.cause, strict=True))


@pytest.mark.slow
def test_a_report_of_the_goldens_is_matched_by_the_seeded_networks(wa_lab, seeded_weights):
    golden = json.loads((GOLDENS / "clip_b/expected.json").read_text())
    means = golden["sea_raft_m"]["mean"] | golden["vfimamba"]["mean"]
    ours = {"magnitude": "median_flow", "mse": "mse_float", "mse_wrapped": "mse_uint8"}
    values = golden | means | {name: means[theirs] for name, theirs in ours.items()} | {"frame_count": 3}
    write_rows(Path("report"), [row_of("b", "/gone/clip_b", values)])
    status, out, err = wa_lab("verify", "report", "--root", GOLDENS, "--weights", seeded_weights, "--device", "cpu")
    wa.release()
    assert (status, out.splitlines()[-1]) == (0, "5 of 5 values match.")
    assert [line.split()[2] for line in out.splitlines()[1:6]] == ["aepe", "magnitude", "mse", "ssim", "lpips"]
    assert "not the published" in err


@pytest.mark.slow
def test_the_mse_is_the_one_that_the_row_has(rows, tmp_path):
    path = rows[0]["prediction_path"]
    values = wa.measure(path).values
    rows[0] = row_of("0", path, values, legacy=True)
    table = verified(rows, tmp_path)
    assert table.matches.all()
    assert table.value[table.value.str.contains("mse")].tolist() == ["mse_wrapped", "mse", "mse"]
    rows[0]["metrics"][SMOOTHNESS]["raw"]["mse"] = values["mse"]
    assert causes(rows, tmp_path) == {("0", "another scoring version: it equals our mse")}


@pytest.mark.parametrize(("factor", "status"), [(1.002, 0), (1.05, 1)])
@pytest.mark.slow
def test_float16_drift_passes_and_more_does_not(rows, wa_lab, tmp_path, factor, status):
    rows[1]["metrics"]["motion_magnitude"]["raw"] *= factor
    code, out, _ = wa_lab("verify", write_rows(tmp_path / "report", rows))
    assert (code, out.count("MISMATCH")) == (status, status)
    assert ("magnitude of report/1: " in out) == bool(status)


@pytest.mark.slow
def test_other_weights_move_every_video(rows, published, tmp_path):
    for row in rows:
        row["metrics"][SMOOTHNESS]["raw"]["lpips"] *= 1.5
    assert [(case, "weights" in cause) for case, cause in sorted(causes(rows, tmp_path))] == [(c, True) for c in "012"]
    published[0] = "0123abcd"
    assert causes(rows, tmp_path) == {(c, "another set of weights: published stored, 0123abcd here") for c in "012"}


def test_a_regenerated_video_differs_alone(rows, tmp_path):
    (tmp_path / "m/0.mp4").write_bytes(measured(1)[0])
    assert [(case, "another file" in cause) for case, cause in causes(rows, tmp_path)] == [("0", True)]


def test_each_planted_fault_gets_its_own_cause(rows, tmp_path):
    write_video(tmp_path / "m/0.mp4", clip(frames=3))
    write_video(tmp_path / "m/1.mp4", clip(1, size=(128, 96)))
    (tmp_path / "m/2.mp4").write_bytes(b"")
    found = dict(causes(rows, tmp_path))
    assert found["0"] == "another frame count: 5 stored, 3 here"
    assert found["1"] == "another width: 96 stored, 128 here"
    assert found["2"].startswith("not measured")


def test_the_table_has_a_row_for_each_value_and_a_cause_only_for_a_mismatch(rows, tmp_path):
    rows[0]["metrics"]["motion_magnitude"]["raw"] += 1
    table = verified(rows[:1], tmp_path)
    numbers = ["stored", "ours", "difference", "tolerance"]
    assert list(table) == [
        "model",
        "case",
        "sample",
        "value",
        *numbers,
        "matches",
        "cause",
        "weights",
        "device",
        "path",
    ]
    assert table.value.tolist() == ["aepe", "magnitude", "mse", "ssim", "lpips"]
    assert table.matches.tolist() == table.cause.isna().tolist() == [True, False, True, True, True]
    assert table.difference[1] == pytest.approx(-1)


def test_each_metric_has_its_own_cap(rows, tmp_path):
    path = rows[0]["prediction_path"]
    capped = row_of("0", path, wa.measure(path, max_side=64).values, cap=64)["metrics"]
    rows[0]["metrics"] |= {name: capped[name] for name in (SMOOTHNESS, "motion_magnitude")}
    assert verified(rows[:1], tmp_path).matches.all()


def test_a_legacy_row_gives_motion_in_capped_pixels_and_may_hide_its_cap(rows, tmp_path):
    path = rows[0]["prediction_path"]
    values = wa.measure(path, max_side=48).values.copy()
    values["magnitude"] /= 2
    assert verified([row_of("0", path, values, legacy=True, cap=48)], tmp_path).matches.all()
    assert not verified([row_of("0", path, values, legacy=True, cap=None)], tmp_path).matches.any()


@pytest.mark.slow
def test_a_rescoring_under_current_ids_does_not_swap_the_rows_caps(rows, tmp_path):
    ids, rescored = [f"image_dynamic_stylized_rigid_000{number}" for number in (1, 2)], []
    for number, cap in enumerate((48, 64)):
        path, image = rows[number]["prediction_path"], f"dynamic/stylized/images/rigid/{2 - number}.jpg"
        rows[number] = row_of(ids[number], path, wa.measure(path, max_side=cap).values, cap=cap) | {"path": image}
        del rows[number]["metrics"][SMOOTHNESS]
        values = wa.measure(path).values[["mse", "ssim", "lpips"]]
        rescored.append({"model": "report", "case": ids[1 - number], "image": image, **values})
    run = wa.load(write_rows(tmp_path / "report", rows[:2]), run_of(tmp_path, rescored).sources)
    assert wa.verify(run, progress=False).matches.tolist() == [True] * 10


@pytest.mark.slow
def test_a_row_without_a_cap_was_not_resized(published, tmp_path):
    path = tmp_path / "wide.mp4"
    write_video(path, clip(frames=3, size=(2000, 48)))
    assert verified([row_of("0", path, wa.measure(path, max_side=2000).values, cap=None)], tmp_path).matches.all()


def test_the_benchmark_reads_a_folder_unresized_with_10_before_2(published, tmp_path):
    frames = clip(frames=3)
    for name, frame in zip(("1", "10", "2"), frames, strict=True):
        iio.imwrite(tmp_path / f"{name}.png", frame)
    assert verified([row_of("0", tmp_path, wa.measure(frames).values, cap=48)], tmp_path).matches.all()


@pytest.mark.slow
def test_our_own_run_is_repeated_with_its_backend_and_its_choice_of_frames(tmp_path):
    write_video(tmp_path / "m/0.mp4", clip())
    hold = wa.Backend("hold", interpolate=lambda before, after: before)
    run = wa.score(tmp_path / "m/0.mp4", tmp_path / "run", backend=hold, frames="1:4", crop="64:48:8:8", progress=False)
    assert wa.verify(run, progress=False).matches.tolist() == [True] * 4
    with pytest.warns(wa.WaLabWarning, match="protocol hold/"), pytest.raises(wa.WaLabError, match="Nothing was"):
        wa.verify(wa.load(tmp_path / "run"))
    write_video(tmp_path / "m/0.mp4", clip(2))
    assert wa.verify(run, progress=False).cause.str.startswith("another hash").all()


@pytest.mark.slow
def test_the_sample_is_seeded_even_and_nested(rows, tmp_path):
    videos = [{"model": model, "case": case} for model, cases in (("a", 30), ("b", 3)) for case in range(cases)]
    run = run_of(tmp_path, [video | {"aepe": 1, "path": rows[0]["prediction_path"]} for video in videos])

    def sample(videos, seed):
        return set(map(tuple, wa.verify(run, videos, seed=seed, progress=False)[["model", "case"]].to_numpy()))

    assert sorted(model for model, _ in sample(4, 0)) == list("aabb")
    assert sample(2, 0) < sample(4, 0) != sample(4, 1)


@pytest.mark.slow
def test_lost_videos_are_said_and_nothing_is_no_pass(rows, wa_lab, tmp_path):
    report = write_rows(tmp_path / "report", rows)
    (tmp_path / "m/0.mp4").unlink()
    status, out, err = wa_lab("verify", report)
    assert (status, "10 of 10 values match" in out, "1 of 3 videos cannot be found" in err) == (0, True, True)
    assert wa_lab("verify", report, "--videos", 0)[0] == 2
    shutil.rmtree(tmp_path / "m")
    run_of(tmp_path, [{"model": "m", "case": "c", "aepe": 1, "status": "proxy"}])
    for source in (report, "values.csv"):
        status, out, err = wa_lab("verify", source)
        assert (status, out, "Nothing was verified" in err) == (2, "", True)


@pytest.mark.slow
def test_a_card_that_runs_out_of_memory_is_no_mismatch_and_no_pass(wa_lab, small_weights, tmp_path, monkeypatch):
    """The real meters run, and VFIMamba fails on wide frames as cuDNN 9 does."""
    options = {"weights": small_weights, "device": "cpu", "metrics": "smoothness"}
    videos = []
    for width in (32, 64):
        path = tmp_path / f"{width}.mp4"
        write_video(path, clip(frames=3, size=(width, 32)))
        videos.append(wa.measure(path, **options).values)
    table = pd.DataFrame(videos)
    table.to_csv("both.csv", index=False)
    table[1:].to_csv("wide.csv", index=False)
    encode = VfiMamba.encode

    def encode_narrow(network, frames):
        if frames.shape[-1] > 32:
            raise RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED")
        return encode(network, frames)

    monkeypatch.setattr(VfiMamba, "encode", encode_narrow)
    status, out, _ = wa_lab("verify", "both.csv", "--weights", small_weights, "--device", "cpu")
    assert (status, "MISMATCH" in out, "5 of 10 values match" in out, "out of memory" in out) == (1, False, True, True)
    status, out, err = wa_lab("verify", "wide.csv", "--weights", small_weights, "--device", "cpu")
    wa.release()
    assert (status, out, "Nothing was verified" in err, "out of memory" in err) == (2, "", True, True)


@pytest.mark.parametrize("error", [MemoryError(), VideoError("too small")])
def test_one_metric_that_cannot_be_measured_leaves_the_other_verified(rows, wa_lab, tmp_path, monkeypatch, error):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(RebuildMeter, "_rows", fail)
    table = verified(rows[:1], tmp_path)
    assert table.matches.tolist() == table.ours.notna().tolist() == [True, True, False, False, False]
    status, out, _ = wa_lab("verify", tmp_path / "report")
    results = [line.endswith("not measured") for line in out.splitlines()[1:6]]
    assert (status, "MISMATCH" in out, results) == (1, False, [False, False, True, True, True])


@pytest.mark.slow
def test_torch_waits_until_there_is_something_to_measure():
    script = f"""
import sys, wa_lab as wa
try:
    wa.verify(wa.load({str(A)!r}))
except wa.WaLabError:
    print("torch" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"
