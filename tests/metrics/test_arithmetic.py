"""The NumPy arithmetic and its batched twin, against goldens, scikit-image and cases worked by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage.metrics import structural_similarity

from tests.nets.helpers import as_batch, needs_cuda
from tests.seeded import GOLDENS, KIT, seeded_tensors
from wa_lab.metrics import arithmetic
from wa_lab.metrics.backends.official import batched
from wa_lab.nets.lpips import Lpips
from wa_lab.nets.tuning import tune
from wa_lab.nets.weights.checkpoints import ALEXNET, build_network

seeds = st.integers(0, 2**32 - 1)


def on(device):
    return SimpleNamespace(
        aepe=lambda *flows: batched.round_trip_error(*(as_batch(flow, device) for flow in flows)).mean().item(),
        magnitude=lambda flow, *scale: batched.median_magnitude(as_batch(flow, device), *scale).item(),
        ssim=lambda a, b: batched.means(batched.ssim_map(as_batch(a, device), as_batch(b, device))).item(),
    )


HOST = SimpleNamespace(
    aepe=lambda *flows: arithmetic.round_trip_error(*flows).mean(),
    magnitude=arithmetic.median_magnitude,
    ssim=lambda a, b: arithmetic.ssim_map(a, b).mean(dtype=np.float64),
)
either = pytest.mark.parametrize(
    "way", [HOST, on("cpu"), pytest.param(on("cuda"), marks=needs_cuda)], ids=["numpy", "torch", "cuda"]
)


def golden(file, case):
    stored = np.load(GOLDENS / file)
    return SimpleNamespace(**{name.partition("/")[2]: stored[name] for name in stored if name.startswith(case)})


@either
@pytest.mark.parametrize("case", ["smooth", "ties"])
def test_round_trip_golden(way, case):
    known = golden("round_trip.npz", case)
    assert way.aepe(known.forward, known.backward) == pytest.approx(known.aepe, rel=1e-6)
    assert way.magnitude(known.forward) == pytest.approx(known.median_flow, rel=1e-6)


@either
@given(x=st.integers(-99, 99), y=st.integers(-99, 99))
def test_steady_flow_costs_only_what_the_way_back_misses(way, x, y):
    forward = np.full((33, 37, 2), (x, y), np.float32)
    assert way.aepe(forward, -forward) == 0
    assert way.aepe(forward, np.float32([3, 4]) - forward) == pytest.approx(5)


@either
def test_magnitude_is_the_lower_median_in_source_pixels(way):
    flow = np.float32([[[0, 0], [1, 2]], [[30, 0], [0, 40]]])
    assert way.magnitude(flow, (3.0, 2.0)) == pytest.approx(5)


def test_nan_flow_gives_nan_and_no_bad_index():
    flow = np.full((33, 37, 2), np.nan, np.float32)
    assert np.isnan(on("cpu").aepe(flow, flow))


@either
@pytest.mark.parametrize("case", ["full_range", "low_contrast"])
def test_ssim_golden(way, case):
    known = golden("picture_scores.npz", case)
    assert way.ssim(known.a, known.b) == pytest.approx(known.ssim, abs=1e-4)


@pytest.mark.parametrize("case", ["full_range", "low_contrast"])
@pytest.mark.slow
def test_mse_and_lpips_golden(case):
    known = golden("picture_scores.npz", case)
    lpips = tune(Lpips(build_network(ALEXNET, seeded_tensors("alexnet"), KIT)), torch.device("cpu"), torch.float32)
    distances = lpips(as_batch(known.a) / 255, as_batch(known.b) / 255)
    assert arithmetic.squared_error(known.a, known.b).mean(dtype=np.float64) == pytest.approx(known.mse_float, rel=1e-6)
    assert arithmetic.wrapped_mse(known.a, known.b) == pytest.approx(known.mse_uint8, rel=1e-6)
    assert sum(layer.mean().item() for layer in distances) == pytest.approx(known.lpips, rel=5e-4)
    assert batched.lpips_map(distances, known.a.shape[:2]).mean().item() == pytest.approx(known.lpips, rel=5e-4)


@either
@given(seed=seeds, low=st.integers(0, 250), spread=st.integers(1, 255))
def test_ssim_matches_scikit_image_on_mirrored_pictures(way, seed, low, spread):
    pair = np.random.default_rng(seed).integers(low, min(low + spread, 255), (2, 17, 23, 3), np.uint8, endpoint=True)
    mirrored = np.pad(pair.astype(np.float64), ((0, 0), (5, 5), (5, 5), (0, 0)), mode="reflect")
    data_range = float(max(np.ptp(picture) for picture in pair))
    expected = structural_similarity(
        *mirrored, gaussian_weights=True, sigma=1.5, use_sample_covariance=False, channel_axis=-1, data_range=data_range
    )
    assert way.ssim(*pair) == pytest.approx(expected, abs=1e-5)


@either
@given(a=st.integers(0, 255), b=st.integers(0, 255))
def test_ssim_of_flat_pictures_takes_the_full_range(way, a, b):
    expected = (2 * a * b + 2.55**2) / (a * a + b * b + 2.55**2)
    assert way.ssim(*(np.full((12, 12, 3), level, np.uint8) for level in (a, b))) == pytest.approx(expected, abs=1e-6)


def test_each_item_of_a_batch_has_its_own_ssim_range():
    torch.manual_seed(0)
    pairs = torch.cat([torch.randint(0, top, (2, 1, 3, 16, 16)) for top in (256, 4)], dim=1).float()
    alone = torch.cat([batched.ssim_map(*pairs[:, item : item + 1]) for item in range(2)])
    torch.testing.assert_close(batched.ssim_map(*pairs), alone)


@given(a=st.integers(0, 255), b=st.integers(0, 255), c=st.integers(0, 255))
def test_the_three_mses_of_flat_pictures(a, b, c):
    before, truth, after = (np.full((2, 2, 3), level, np.uint8) for level in (a, b, c))
    assert arithmetic.squared_error(before, truth).mean() == (a - b) ** 2
    assert arithmetic.wrapped_mse(before, truth) == (a - b) ** 2 % 256
    assert arithmetic.blend_mse(before, truth, after) == ((a + c) / 2 - b) ** 2
