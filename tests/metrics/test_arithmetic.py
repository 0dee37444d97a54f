"""The NumPy arithmetic and its batched twin, against goldens, scikit-image and cases worked by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage.metrics import structural_similarity

import wa_lab as wa
from tests.nets.helpers import as_batch, needs_cuda
from tests.seeded import GOLDENS, KIT, seeded_tensors
from wa_lab.metrics import aepe, batched
from wa_lab.metrics.settings import Settings
from wa_lab.nets.tuning import tune
from wa_lab.nets.weights import ALEXNET, build_network

pytestmark = pytest.mark.filterwarnings("ignore:.*is not the published")
seeds = st.integers(0, 2**32 - 1)


def on(device):
    return SimpleNamespace(
        aepe=lambda *flows: batched.round_trip_error(*(as_batch(flow, device) for flow in flows)).mean().item(),
        magnitude=lambda flow, scale: batched.median_magnitude(as_batch(flow, device), scale).item(),
        ssim=lambda a, b: batched.means(batched.ssim_map(as_batch(a, device), as_batch(b, device))).item(),
    )


HOST = SimpleNamespace(
    aepe=lambda *flows: wa.metrics.round_trip_error(*flows).mean(),
    magnitude=aepe.median_magnitude,
    ssim=lambda a, b: wa.metrics.ssim_map(a, b).mean(dtype=np.float64),
)
either = pytest.mark.parametrize(
    "way", [HOST, on("cpu"), pytest.param(on("cuda"), marks=needs_cuda)], ids=["numpy", "torch", "cuda"]
)


def held(*frames):
    """The values of three frames, if the first stands for the rebuilt one."""
    meter = Settings.of(backend=wa.Backend("hold", interpolate=lambda before, after: before)).meter("smoothness")
    return SimpleNamespace(**{name: column[0] for name, column in meter.measure(frames).items()})


def golden(file, case):
    stored = np.load(GOLDENS / file)
    return SimpleNamespace(**{name.partition("/")[2]: stored[name] for name in stored if name.startswith(case)})


@either
@pytest.mark.parametrize("case", ["smooth", "ties"])
def test_round_trip_golden(way, case):
    known = golden("round_trip.npz", case)
    assert way.aepe(known.forward, known.backward) == pytest.approx(known.aepe, rel=1e-6)
    assert way.magnitude(known.forward, (1, 1)) == pytest.approx(known.median_flow, rel=1e-6)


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
def test_mse_and_lpips_golden(case, small_weights):
    known = golden("picture_scores.npz", case)
    lpips = tune(build_network(ALEXNET, seeded_tensors("alexnet"), KIT), torch.device("cpu"), torch.float32)
    distances = lpips(as_batch(known.a) / 255, as_batch(known.b) / 255)
    values = held(known.a, known.b, known.a)
    assert [values.mse, values.mse_wrapped] == pytest.approx(np.array([known.mse_float, known.mse_uint8]), rel=1e-6)
    assert wa.metrics.lpips(known.a, known.b, small_weights, "cpu") == pytest.approx(known.lpips, rel=5e-4)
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
    values = held(*(np.full((32, 32, 3), level, np.uint8) for level in (a, b, c)))
    assert (values.mse, values.mse_wrapped) == ((a - b) ** 2, (a - b) ** 2 % 256)
    assert values.mse_blend == ((a + c) / 2 - b) ** 2


@given(seed=seeds, crop=st.integers(0, 3))
def test_the_round_trip_follows_its_definition_under_any_crop(seed, crop):
    forward, backward = np.random.default_rng(seed).normal(0, 3, (2, 8, 9, 2)).astype(np.float32)
    error = wa.metrics.round_trip_error(forward, backward, crop)
    assert error.shape == (8 - 2 * crop, 9 - 2 * crop)
    for y, x in np.ndindex(error.shape):
        there = forward[y + crop, x + crop].astype(float)
        column, row = np.clip(np.rint(np.add(there, (x, y))), 0, (8 - 2 * crop, 7 - 2 * crop)).astype(int) + crop
        assert error[y, x] == pytest.approx(np.linalg.norm(there + backward[row, column]))


def test_ssims_choices_can_be_changed():
    pair = np.random.default_rng(0).integers(90, 130, (2, 30, 31, 3), np.uint8)
    options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": -1}
    expected = structural_similarity(*pair, data_range=255, sigma=2, **options)  # it crops the window's radius, 7
    ours = wa.metrics.ssim_map(*pair, data_range=255, sigma=2, radius=7)
    assert ours[7:-7, 7:-7].mean() == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("ignore:The parameter .pretrained", "ignore:Arguments other than")
def test_signed_lpips_is_that_of_its_authors(small_weights):
    import lpips

    theirs = lpips.LPIPS(pnet_rand=True, verbose=False)
    tensors = seeded_tensors("alexnet")
    theirs.net.load_state_dict(
        {name: tensors["features." + name.partition(".")[2]] for name in theirs.net.state_dict()}
    )
    known = golden("picture_scores.npz", "full_range")
    expected = theirs(as_batch(known.a) / 255, as_batch(known.b) / 255, normalize=True).item()
    assert wa.metrics.lpips(known.a, known.b, small_weights, "cpu", signed=True) == pytest.approx(expected, rel=5e-4)
    assert expected != pytest.approx(known.lpips, rel=0.01)
    with pytest.raises(wa.WaLabError, match="31 pixels a side"):
        wa.metrics.lpips(known.a[:30], known.b[:30], small_weights, "cpu")


FLOW, PICTURE = np.zeros((40, 40, 2)), np.zeros((40, 40, 3), np.uint8)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("round_trip_error", (FLOW, FLOW[1:])),
        ("round_trip_error", (FLOW.T, FLOW.T)),
        ("round_trip_error", (FLOW, FLOW, 20)),
        ("round_trip_error", (FLOW, FLOW, -1)),
        ("ssim_map", (PICTURE, PICTURE[1:])),
        ("ssim_map", (PICTURE / 255, PICTURE / 255)),
        ("lpips", (PICTURE.T, PICTURE.T)),
    ],
)
def test_arrays_of_another_shape_or_type_are_refused(function, arguments):
    with pytest.raises(wa.WaLabError):
        getattr(wa.metrics, function)(*arguments)
