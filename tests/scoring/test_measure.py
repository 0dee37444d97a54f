"""``wa.measure`` and ``wa.Backend``: a user's frames and networks, in the user's process."""

import gc
import random
import threading

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import wa_lab as wa
from tests.scoring.helpers import moving, write_video
from wa_lab.nets import classical
from wa_lab.video.arrays import as_frames

CLIP = moving()
TENSOR = torch.from_numpy(CLIP)
RAW = ["aepe", "magnitude", "mse", "mse_wrapped", "mse_blend", "ssim"]


@pytest.mark.parametrize(
    ("clip", "options"),
    [
        (CLIP / 255, {}),
        (CLIP[None], {}),
        (list(CLIP), {}),
        (CLIP.transpose(0, 3, 1, 2), {}),
        (np.concatenate([CLIP, CLIP[..., :1]], axis=3), {}),
        ([Image.fromarray(frame) for frame in CLIP], {}),
        ([[Image.fromarray(frame).convert("RGBA") for frame in CLIP]], {}),
        (TENSOR, {}),
        ((TENSOR.permute(3, 0, 1, 2)[None] / 255).requires_grad_(), {}),
        (list(TENSOR.permute(0, 3, 1, 2).half() / 255), {}),
        (TENSOR.permute(0, 3, 1, 2) / 127.5 - 1, {"value_range": (-1, 1)}),
        (CLIP.astype(np.int64), {"value_range": (0, 255)}),
    ],
)
def test_every_form_gives_the_same_frames(clip, options):
    np.testing.assert_array_equal(as_frames(clip, **options), CLIP, strict=True)


def test_bfloat16_and_grey_are_taken():
    assert np.abs(as_frames((TENSOR / 255).bfloat16()).astype(int) - CLIP).max() <= 1
    np.testing.assert_array_equal(as_frames(CLIP[..., :1]), CLIP[..., [0, 0, 0]])


@given(st.sampled_from(["THWC", "TCHW", "CTHW"]), st.integers(2, 6), st.integers(5, 9))
def test_a_layout_is_read_rightly_or_asked_for(layout, count, side):
    frames = np.random.default_rng(0).integers(0, 256, (count, side, side + 1, 3), np.uint8)
    clip = frames.transpose(["THWC".index(axis) for axis in layout])
    np.testing.assert_array_equal(as_frames(clip, layout.lower()), frames)
    if count == 3 and layout != "THWC":
        with pytest.raises(wa.WaLabError, match='layout="TCHW" or layout="CTHW"'):
            as_frames(clip)
    else:
        np.testing.assert_array_equal(as_frames(clip), frames)


@pytest.mark.parametrize(
    ("clip", "options", "cause"),
    [
        (CLIP / 127.5 - 1, {}, r"value_range=\(-1, 1\)"),
        (CLIP.astype(np.float32), {}, r"\(0, 255\)"),
        (CLIP / 255, {"value_range": (1, 0)}, "black and of white"),
        (np.full(CLIP.shape, np.nan), {}, "NaN"),
        (np.stack([CLIP, CLIP]), {}, "batch of 2"),
        (CLIP[0], {}, r"has the shape \(48, 64, 3\)"),
        (CLIP, {"layout": "TCHW"}, "48 channels"),
        ([CLIP[0], CLIP[1, :40]], {}, "frames differ"),
        ({"frames": CLIP}, {}, "not dict"),
        (CLIP[:1], {}, "too short"),
        (CLIP, {"shard": "0/2"}, "Unknown option 'shard'"),
        ("nowhere.mp4", {}, r"nowhere\.mp4"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_said(clip, options, cause):
    with pytest.raises(wa.WaLabError, match=cause):
        wa.measure(clip, backend="classical", **options)


@pytest.mark.slow
def test_it_gives_the_row_and_frames_that_scoring_stores(tmp_path):
    run = wa.score(TENSOR.permute(3, 0, 1, 2) / 255, model="m", case="pan", backend="classical", progress=False)
    result = wa.measure(CLIP, backend="classical")
    of_the_file = "^(model|case|path|sha256|sample_id|codec|pixel_.*|bits_per_pixel|.*_source)$"
    same = run.videos.columns[~run.videos.columns.str.match(of_the_file)]
    pd.testing.assert_series_equal(result.values[same], run.video("m", "pan")[same], check_names=False)
    pd.testing.assert_frame_equal(result.frames.iloc[:, 2:], run.frames.iloc[:, 2:])
    assert "proxy, provisional" in repr(result)
    assert "5 frames of 64×48" in result._repr_html_()


def test_a_path_is_measured_and_nothing_is_stored(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_video(tmp_path / "m/two.mp4", CLIP[:2])
    with pytest.warns(wa.WaLabWarning, match="too short"):
        values = wa.measure("~/m/two.mp4", backend="classical").values
    assert values[["model", "case", "aepe_status", "smoothness_status"]].tolist() == ["m", "two", "proxy", "failed"]
    assert [path.name for path in tmp_path.rglob("*")] == ["m", "two.mp4"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*is not the published")
def test_networks_load_once_and_the_caller_is_left_as_it_was(small_weights, monkeypatch):
    def state():
        generators = random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().numpy().tobytes()
        modes = torch.is_grad_enabled(), torch.is_inference_mode_enabled(), gc.isenabled(), gc.get_threshold()
        return generators, modes, torch.get_num_threads(), torch.backends.cudnn.allow_tf32

    loads, load = [], torch.load
    monkeypatch.setattr(torch, "load", lambda *given, **options: loads.append(1) or load(*given, **options))
    options, before = {"metrics": "smoothness", "weights": small_weights, "device": "cpu"}, state()
    first = wa.measure(CLIP[:3, :32, :32], **options).values
    files = len(loads)
    second = wa.measure(CLIP[:3, :32, :32], **options).values
    assert (len(loads), first.lpips, first.smoothness_status) == (files, second.lpips, "proxy")
    assert state() == before
    wa.release()
    wa.measure(CLIP[:3, :32, :32], **options)
    assert len(loads) > files
    wa.release()


@pytest.mark.slow
def test_the_classical_estimators_as_a_users_backend_give_the_classical_values(tmp_path):
    threads = set()

    def flow(first, second):
        threads.add(threading.current_thread())
        answer = torch.from_numpy(classical.flow(first, second)).requires_grad_()
        first[:] = 0  # a careless estimator must not spoil the next step
        return answer

    mine = wa.Backend("my DIS", flow=flow, interpolate=classical.interpolate)
    expected, run = wa.measure(CLIP, backend="classical").values, wa.score(CLIP, tmp_path, backend=mine, progress=False)
    for values in (wa.measure(CLIP, backend=mine).values, wa.load(tmp_path).videos.iloc[0]):
        assert values[[*RAW, "smoothness_score"]].tolist() == expected[[*RAW, "smoothness_score"]].tolist()
        assert (values.aepe_status, values.aepe_protocol) == ("proxy", "my DIS/none/1920/reference/v1")
    assert (run.backend, threads) == (mine, {threading.current_thread()})
    with pytest.raises(wa.WaLabError, match="my DIS/none"):
        wa.score(CLIP, tmp_path, backend=wa.Backend("other", flow=flow), progress=False)


def test_a_backend_measures_what_it_has_estimators_for():
    rightwards = wa.Backend("constant", flow=lambda first, second: np.full((48, 64, 2), (3.0, 0.0)))
    values = wa.measure(CLIP, backend=rightwards).values
    assert values[["aepe", "magnitude", "smoothness_status"]].tolist() == [6, 3, "not_run"]
    with pytest.raises(wa.WaLabError, match="smoothness: it needs interpolate="):
        wa.measure(CLIP, backend=rightwards, metrics="smoothness")


@pytest.mark.parametrize(
    ("name", "estimators", "cause"),
    [
        ("official", {"flow": classical.flow}, "is taken"),
        ("a/b", {"flow": classical.flow}, "without a slash"),
        ("mine", {}, "needs a function"),
        ("mine", {"flow": lambda a, b: np.zeros((2, 48, 64))}, r"float32 of shape \(48, 64, 2\), not float64"),
        ("mine", {"flow": lambda a, b: np.full((48, 64, 2), np.nan)}, "non-finite"),
        ("mine", {"interpolate": lambda a, b: a / 255}, "must return uint8"),
    ],
)
def test_a_faulty_backend_is_named(name, estimators, cause):
    with pytest.raises(wa.WaLabError, match=cause):
        wa.measure(CLIP, backend=wa.Backend(name, **estimators))
