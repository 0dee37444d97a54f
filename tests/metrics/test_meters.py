"""What holds for every meter, the classical backend, and the meters of further metrics."""

import pickle
import subprocess
import sys
import weakref
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image

from wa_lab.errors import VideoError, WaLabError
from wa_lab.metrics import METRICS
from wa_lab.metrics.backend import CLASSICAL, Backend
from wa_lab.metrics.base import ArrayMeter, Metric, Value
from wa_lab.metrics.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore:.*is not the published")
every_backend = pytest.mark.parametrize("backend", ["official", "classical"])
every_metric = pytest.mark.parametrize("metric", ["aepe", "smoothness"])


def panning(count, height, width, step=(3, 2)):
    """Frames whose content moves by ``step`` (x, y) from each to the next."""
    picture = skimage.data.astronaut()
    return [picture[100 - step[1] * t :, 100 - step[0] * t :][:height, :width] for t in range(count)]


@every_backend
@every_metric
def test_flat_frames_of_the_smallest_size_give_finite_values(meters, backend, metric):
    meter = meters[backend, metric]
    frames = [np.full((meter.min_side, meter.min_side, 3), level, np.uint8) for level in (0, 0, 0, 255)]
    for name, values in meter.measure(frames).items():
        assert (values.shape, values.dtype) == ((3 if metric == "aepe" else 1,), np.float64)
        assert np.isfinite(values).all(), name


@every_backend
@every_metric
def test_short_and_small_videos_are_refused(meters, backend, metric):
    meter = meters[backend, metric]
    for count in range(meter.metric.min_frames):
        with pytest.raises(VideoError, match=f"too short.*there are {count}"):
            meter.measure(panning(count, 250, 250))
    frames = iter(panning(5, meter.min_side - 1, 250))
    with pytest.raises(VideoError, match=f"too small.*250×{meter.min_side - 1}"):
        meter.measure(frames)


@every_backend
def test_frames_are_streamed(meters, backend):
    seen, alive = [], []

    def frames():
        for frame in map(np.copy, panning(13, 32, 32)):
            seen.append(weakref.ref(frame))
            alive.append(sum(reference() is not None for reference in seen))
            yield frame

    assert len(meters[backend, "smoothness"].measure(frames())["mse"]) == 6
    assert max(alive) <= 6


@every_backend
def test_rows_come_before_the_video_is_read(meters, backend):
    frames = iter(panning(13, 32, 32))
    rows = meters[backend, "smoothness"].rows(frames)
    assert len(next(rows)) == len(meters[backend, "smoothness"].names)
    assert len(list(frames)) >= 8


def test_a_frame_of_another_size_is_refused(meters):
    with pytest.raises(VideoError, match="frame 1 is 41×40, but the first is 40×40"):
        meters["classical", "aepe"].measure([*panning(1, 40, 40), *panning(1, 40, 41)])


@pytest.mark.parametrize("option", ["metrics", "backend", "precision", "device"])
def test_a_bad_option_is_named(option):
    with pytest.raises(WaLabError, match=f"{option.removesuffix('s')} 'nonsense'"):
        Settings.of(**{"backend": "classical", option: "nonsense"})


def test_classical_flow_recovers_a_shift(meters):
    values = meters["classical", "aepe"].measure(panning(3, 256, 256, step=(-4, 3)))
    assert values["magnitude"] == pytest.approx([5, 5], abs=0.1)
    assert values["aepe"].max() < 0.5


def test_classical_interpolation_beats_the_blend_on_motion_and_is_exact_on_stills(meters):
    meter = meters["classical", "smoothness"]
    moving, still = meter.measure(panning(5, 256, 256)), meter.measure(panning(3, 256, 256, step=(0, 0)))
    assert (moving["mse"] < moving["mse_blend"] / 10).all()
    assert (still["mse"][0], still["ssim"][0]) == (0, pytest.approx(1))


@pytest.mark.slow
def test_the_table_of_metrics_is_light_and_the_classical_backend_never_imports_torch():
    script = """
import sys, numpy, wa_lab as wa, wa_lab.metrics
assert not {"cv2", "torch", "scipy", "pandas"} & set(sys.modules)
for steps in (wa.flows, wa.rebuilds):
    list(steps(numpy.zeros((3, 40, 40, 3), "uint8"), "classical", layout="THWC"))
assert not wa.metrics.settings.Settings.of(backend="classical").cards()
sys.exit("torch" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2]).returncode == 0


class Estimating(ArrayMeter):
    """The meter of a further metric, which has a value for every frame but the first two."""

    def _rows(self, frames, scale):
        for frame in islice(frames, 2, None):
            yield [frame.mean()]


def further(needs, **fields):
    raw = {"level": Value("Level", "8-bit levels", scored=True)}
    metric = Metric("further", "Further", "further_1", raw, 1, 1, needs, lambda b: Estimating(b, metric), **fields)
    return metric


@pytest.fixture
def official(small_weights, monkeypatch):
    """Gives the official meters of a further metric, and of the benchmark's metric ``name``."""

    def both(needs, name):
        monkeypatch.setitem(METRICS, "further", further(needs))
        settings = Settings.of(weights=small_weights, device="cpu")
        return settings.meter("further"), settings.meter(name)

    return both


def test_a_further_metric_gets_the_official_flow_at_full_size(official):
    meter, own = official("flow", "aepe")
    frames = panning(2, 243, 250)
    flow = meter.estimate_flow(*frames)
    np.testing.assert_array_equal(flow[:242], next(own.steps(frames)).flow)
    np.testing.assert_array_equal(flow[242], flow[241])
    assert (meter.weights, meter.provenance, meter.min_side) == (own.weights, own.provenance, own.min_side)
    assert meter.backend.flow.__self__ is own  # the network is loaded once


def test_a_further_metric_gets_the_official_interpolation(official):
    meter, own = official("interpolate", "smoothness")
    before, truth, after = panning(3, 35, 40)
    np.testing.assert_array_equal(
        meter.estimate_between(before, after), next(own.steps([before, truth, after])).rebuilt
    )
    assert (meter.weights, meter.provenance) == (own.weights, own.provenance)
    hook = own.network.unet.register_forward_hook(lambda module, inputs, output: output * np.nan)
    with hook, pytest.raises(VideoError, match="non-finite"):
        meter.estimate_between(before, after)


def test_a_metric_without_an_estimator_loads_no_weights(monkeypatch):
    monkeypatch.setitem(METRICS, "further", further(None))
    assert Settings.of(weights="absent").meter("further").weights == "none"


@pytest.mark.parametrize(("window", "cause"), [(3, "needs 3 frames, and there are 2"), (None, "no value for so few")])
def test_two_frames_are_too_short_for_a_metric_over_three(window, cause):
    meter = further(None, window=window).meter(CLASSICAL)
    assert len(meter.measure(panning(3, 40, 40))["level"]) == 1
    with pytest.raises(VideoError, match=f"too short.*{cause}"):
        meter.measure(panning(2, 40, 40))


class EveryFrame(ArrayMeter):
    def _rows(self, frames, scale):
        for frame in frames:
            yield [frame.mean()]


@pytest.mark.parametrize("fields", [{"first": 1}, {"stride": 2}, {"window": 2}, {"first": 1, "stride": 2, "window": 3}])
def test_a_meter_may_not_yield_more_values_than_its_metric_has_places_for(fields):
    metric = replace(further(None), first=0)
    frames = panning(5, 40, 40)
    assert len(EveryFrame(CLASSICAL, metric).measure(frames)["level"]) == 5
    with pytest.raises(WaLabError, match="gave 5 values for 5 frames"):
        EveryFrame(CLASSICAL, replace(metric, **fields)).measure(frames)


def test_a_video_that_ends_before_the_first_value_is_too_short():
    metric = replace(further(None, window=1), first=3)
    with pytest.raises(VideoError, match="needs 4 frames, and there are 2"):
        EveryFrame(CLASSICAL, metric).measure(panning(2, 40, 40))


@pytest.mark.parametrize("kind", [Image.fromarray, torch.from_numpy])
def test_an_estimator_may_answer_with_a_picture_or_a_tensor(kind):
    meter = Settings.of(backend=Backend("hold", interpolate=lambda before, after: kind(before))).meter("smoothness")
    assert meter.measure(panning(3, 40, 40, step=(0, 0)))["mse"] == [0]


def test_an_estimator_that_returns_several_flows_is_told_the_shape():
    pair = Backend("pair", flow=lambda first, second: (np.zeros((5, 5, 2)), np.zeros((40, 40, 2))))
    with pytest.raises(WaLabError, match=r"must return float32 of shape \(40, 40, 2\), not a list or tuple"):
        Settings.of(backend=pair).meter("aepe").measure(panning(2, 40, 40))


@every_backend
def test_settings_travel_to_a_worker_and_back_from_their_protocol(backend):
    settings = Settings.of(
        backend=backend, frames="1:9", max_side=640, precision="fast", treatment="3fa2b1+equal_terms"
    )
    protocol = str(pickle.loads(pickle.dumps(settings)).protocol("aepe", "none"))
    assert protocol == f"{backend}/none/640/fast/v1+3fa2b1+equal_terms/frames=1:9"
    assert Settings.of_protocol(protocol) == settings


@pytest.mark.parametrize(
    ("name", "flow"), [("official", max), ("classical", max), ("a/b", max), ("mine", None), ("mine", "raft")]
)
def test_a_backend_needs_a_name_of_its_own_and_a_function(name, flow):
    with pytest.raises(WaLabError):
        Backend(name, flow)
