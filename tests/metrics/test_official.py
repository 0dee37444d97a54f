"""The official meters against the conformance kit's clips, at its tolerances, and their batching."""

import ctypes
import gc
import json
import platform
import random

import cv2
import imageio.v3 as iio
import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import wa_lab as wa
from tests.nets.helpers import DEVICES, needs_cuda, precision_settings
from tests.seeded import GOLDENS
from wa_lab.errors import VideoError, WaLabError
from wa_lab.metrics.official import METERS
from wa_lab.nets import devices

pytestmark = pytest.mark.filterwarnings("ignore:.*is not the published")

#: What torch says, after FIND or GET, when cuDNN has no room for a workspace.
NO_ENGINE = "was unable to find an engine to execute this computation"
#: Our name for each value: the kit's name, and its tolerance.
KIT_VALUES = {
    "aepe": ("aepe", {"rel": 2e-4}),
    "magnitude": ("median_flow", {"rel": 2e-4}),
    "mse": ("mse_float", {"rel": 5e-4}),
    "mse_wrapped": ("mse_uint8", {"rel": 5e-4}),
    "ssim": ("ssim", {"abs": 1e-4}),
    "lpips": ("lpips", {"rel": 5e-4}),
}


def open_meter(metric, weights, device=None, precision="reference"):
    """A new meter, which no other test shares."""
    return METERS[wa.metrics.METRICS[metric].needs](weights, device, precision)


def clip(name):
    frames = [iio.imread(path) for path in sorted((GOLDENS / name).glob("*.png"))]
    return frames, json.loads((GOLDENS / name / "expected.json").read_text())


def assert_golden(values, expected, **tolerance):
    expected = expected.get("per_pair") or expected["per_window"]
    compared = [name for name in values if name != "mse_blend"]
    assert {KIT_VALUES[name][0] for name in compared} == set(expected)
    for name in compared:
        kit_name, kit_tolerance = KIT_VALUES[name]
        assert values[name] == pytest.approx(expected[kit_name], **(tolerance or kit_tolerance)), name


@pytest.fixture(scope="module", params=DEVICES)
def full_size(request, seeded_weights):
    """The benchmark's two networks in float32, by the kit's names."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "number_format", lambda *arguments: torch.float32)
        flow, smoothness = (open_meter(m, weights=seeded_weights, device=request.param) for m in ("aepe", "smoothness"))
    return {"sea_raft_m": flow, "vfimamba": smoothness}


@pytest.mark.parametrize("network", ["sea_raft_m", "vfimamba"])
@pytest.mark.parametrize("name", ["clip_a", "clip_b"])
@pytest.mark.slow
def test_clip_golden(full_size, name, network):
    frames, expected = clip(name)
    assert_golden(full_size[network].measure(iter(frames)), expected[network])


@pytest.mark.parametrize("network", ["sea_raft_m", "vfimamba"])
@pytest.mark.slow
def test_real_clip_golden(full_size, shared, network):
    expected = json.loads((GOLDENS / "real_clip_expected.json").read_text())
    capture = cv2.VideoCapture(str(shared / expected["clip"]))
    frames = (capture.read()[1][..., ::-1] for _ in range(expected["frames"]))
    assert_golden(full_size[network].measure(frames), expected[network])


@pytest.mark.slow
def test_small_network_golden_and_the_blend(meters):
    frames, expected = clip("clip_b")
    values = meters["official", "smoothness"].measure(frames)
    assert_golden(values, expected["vfimamba_s"])
    assert values["mse_blend"] == pytest.approx([np.square(np.mean(frames[::2], axis=0) - frames[1]).mean()])


@pytest.mark.parametrize(
    ("metric", "network", "room", "attempts", "error"),
    [
        ("aepe", "sea_raft_m", 4, [6, 3, 3], RuntimeError(f"GET {NO_ENGINE}")),
        ("smoothness", "vfimamba_s", 2, [3, 1, 1, 1], torch.OutOfMemoryError("CUDA out of memory")),
    ],
)
@pytest.mark.slow
def test_a_batch_is_halved_until_it_fits(meters, monkeypatch, metric, network, room, attempts, error):
    meter, tried = meters["official", metric], []
    values = meter._measure

    def cramped(frames, starts, ends, scale):
        tried.append(len(ends[0]))
        if tried[-1] > room:
            raise error
        return values(frames, starts, ends, scale)

    monkeypatch.setattr(meter, "_measure", cramped)
    monkeypatch.setattr(devices, "free_memory", lambda device: 2**40)
    frames, expected = clip("clip_a")
    assert_golden(meter.measure(iter(frames)), expected[network])
    assert tried == attempts


@pytest.mark.slow
def test_windows_in_batches_match_the_golden(meters, monkeypatch):
    meter = meters["official", "smoothness"]
    monkeypatch.setattr(meter, "batch_size", lambda pixels: 2)
    frames, expected = clip("clip_a")
    assert_golden(meter.measure([*frames, frames[0]]), expected["vfimamba_s"])


@pytest.mark.slow
def test_a_batch_that_fails_after_others_loses_and_repeats_nothing(meters, monkeypatch):
    meter = meters["official", "smoothness"]
    frames = np.random.default_rng(0).integers(0, 256, (11, 32, 40, 3), np.uint8)
    expected, values, calls = meter.measure(frames), meter._measure, []

    def fails_once(*arguments):
        calls.append(len(calls))
        if len(calls) == 2:
            raise MemoryError
        return values(*arguments)

    monkeypatch.setattr(meter, "_measure", fails_once)
    monkeypatch.setattr(meter, "batch_size", lambda pixels: 2)
    assert meter.measure(frames)["mse"] == pytest.approx(expected["mse"], rel=5e-4)
    assert len(calls) == 5


def test_batches_grow_with_free_memory_up_to_a_limit(meters, monkeypatch):
    sizes = []
    for free in (0, 2**31, 2**40):
        monkeypatch.setattr(devices, "free_memory", lambda device, free=free: free)
        sizes.append(meters["official", "aepe"].batch_size(1280 * 720))
    assert 1 == sizes[0] < sizes[1] < sizes[2] == 16


def cublas_fails():
    raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")


def no_workspace():
    raise RuntimeError(f"FIND {NO_ENGINE}")


def cudnn_fails(status):
    """Fail as torch does, with the status under its name in cuDNN 9's cudnn_graph.h."""
    raise RuntimeError(f"cuDNN error: CUDNN_STATUS_{status}")


@pytest.mark.parametrize(
    ("failure", "raised", "message"),
    [
        (lambda: torch.empty(2**60, dtype=torch.uint8), VideoError, "out of memory on cpu for SEA-RAFT at 247×275"),
        (cublas_fails, VideoError, "out of memory on cpu for SEA-RAFT at 247×275"),
        (lambda: cudnn_fails("INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"), VideoError, "out of memory on cpu"),
        (lambda: cudnn_fails("INTERNAL_ERROR_HOST_ALLOCATION_FAILED"), VideoError, "out of memory on cpu"),
        (no_workspace, VideoError, "out of memory on cpu"),
        (lambda: cudnn_fails("INTERNAL_ERROR"), RuntimeError, "cuDNN error"),
        (lambda: torch.ones(2) + torch.ones(3), RuntimeError, "must match"),
    ],
)
def test_only_lack_of_memory_for_one_step_is_the_videos_failure(meters, monkeypatch, failure, raised, message):
    meter = meters["official", "aepe"]
    monkeypatch.setattr(meter, "_encode", lambda frames: failure())
    with pytest.raises(raised, match=message):
        meter.measure(clip("clip_b")[0])


def test_a_network_that_does_not_fit_on_the_device_is_refused(small_weights, monkeypatch):
    monkeypatch.setattr("wa_lab.metrics.official.tune", lambda *arguments: cublas_fails())
    with pytest.raises(WaLabError, match="not enough memory on cpu to load SEA-RAFT"):
        open_meter("aepe", weights=small_weights, device="cpu")


@pytest.mark.parametrize(("metric", "layer"), [("aepe", "flow_head"), ("smoothness", "unet")])
def test_a_network_that_overflows_fails_the_video(meters, metric, layer):
    meter = meters["official", metric]
    frames = np.zeros((meter.metric.min_frames, meter.min_side, meter.min_side, 3), np.uint8)
    hook = getattr(meter.network, layer).register_forward_hook(lambda module, inputs, output: output * torch.nan)
    with hook, pytest.raises(VideoError, match="non-finite"):
        meter.measure(frames)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.slow
def test_fast_precision_is_within_three_times_the_kits_drift(small_weights, device):
    frames, expected = clip("clip_b")
    flow, smoothness = (
        open_meter(metric, weights=small_weights, device=device, precision="fast") for metric in ("aepe", "smoothness")
    )
    assert_golden(flow.measure(frames), expected["sea_raft_m"], rel=3 * 5e-3)
    values, known = smoothness.measure(frames), expected["vfimamba_s"]["per_window"]
    assert values["mse"] == pytest.approx(known["mse_float"], rel=3 * 2e-3)
    assert values["lpips"] == pytest.approx(known["lpips"], rel=3 * 2e-3)
    assert values["ssim"] == pytest.approx(known["ssim"], abs=3 * 2e-3)


@needs_cuda
def test_the_benchmarks_half_precision_flow_on_cuda_is_within_three_times_the_kits_drift(seeded_weights):
    frames, expected = clip("clip_a")
    meter = open_meter("aepe", weights=seeded_weights)
    assert meter.provenance["number_format"] == "float16"
    assert_golden(meter.measure(frames), expected["sea_raft_m"], rel=3 * 7e-4)


@pytest.mark.parametrize(
    ("metric", "device", "precision", "dtype"),
    [
        ("aepe", "cuda", "reference", torch.float16),
        ("smoothness", "cuda", "reference", torch.float32),
        ("smoothness", "cuda", "fast", torch.float16),
        ("aepe", "cpu", "reference", torch.float32),
    ],
)
def test_number_formats(metric, device, precision, dtype):
    assert devices.number_format(metric, torch.device(device), precision) == dtype


@pytest.mark.parametrize("device", ["gpu", "cuda:99", "meta"])
def test_an_unusable_device_is_named(device, small_weights):
    with pytest.raises(WaLabError, match=f"Device '{device}' cannot be used"):
        open_meter("aepe", weights=small_weights, device=device)


def test_provenance_names_only_the_metrics_own_weights(meters):
    flow, smoothness = meters["official", "aepe"], meters["official", "smoothness"]
    stored = json.loads(json.dumps(smoothness.provenance))
    assert [file["name"] for file in stored["weights"]] == ["VFIMamba", "AlexNet"]
    assert [file["name"] for file in flow.provenance["weights"]] == ["SEA-RAFT"]
    assert len({flow.weights, smoothness.weights, "published"}) == 3
    assert flow.weights.isalnum()


class DeterministicCard(TorchDispatchMode):
    """Refuses on a CPU the forward operations that ``torch.use_deterministic_algorithms`` refuses on CUDA."""

    REFUSED = ("median.dim", "nanmedian.dim", "kthvalue", "histc", "bincount", "put", "max_unpool", "nll_loss")

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if operation.__name__.startswith(self.REFUSED):
            raise RuntimeError(f"{operation} does not have a deterministic implementation")
        return operation(*arguments, **options or {})


@pytest.mark.parametrize("device", DEVICES)
def test_measuring_works_inside_a_deterministic_training_loop(small_weights, device, request):
    request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
    torch.use_deterministic_algorithms(True)
    frames, expected = clip("clip_b")
    with DeterministicCard():
        with pytest.raises(RuntimeError, match="deterministic"):
            torch.ones(2, 2).median(dim=1)
        values = wa.measure(frames, weights=small_weights, device=device).values
    assert values.magnitude == pytest.approx(expected["sea_raft_m"]["mean"]["median_flow"], rel=3 * 7e-4)
    assert values.mse == pytest.approx(expected["vfimamba_s"]["mean"]["mse_float"], rel=5e-4)
    assert torch.are_deterministic_algorithms_enabled()


@pytest.mark.parametrize("metric", ["aepe", "smoothness"])
def test_only_the_values_leave_the_device_unless_maps_are_asked_for(meters, monkeypatch, metric):
    meter, copied, cpu = meters["official", metric], [], torch.Tensor.cpu
    frames = np.zeros((meter.metric.min_frames, meter.min_side, meter.min_side, 3), np.uint8)
    meter.measure(frames)  # the kernels' checks copy their results
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: copied.append(tensor.numel()) or cpu(tensor))
    meter.measure(frames)
    assert copied == [len(meter.names)]


def callers_state():
    modes = (torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.is_autocast_enabled("cpu"))
    generators = (torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate())
    defaults = (torch.get_default_dtype(), torch.get_default_device(), torch.get_num_threads(), cv2.getNumThreads())
    return modes, generators, defaults, precision_settings(), gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()


@pytest.mark.slow
@pytest.mark.parametrize(("metric", "network"), [("aepe", "sea_raft_m"), ("smoothness", "vfimamba_s")])
def test_the_callers_settings_neither_change_nor_change_the_values(small_weights, metric, network):
    frames, expected = clip("clip_b")
    between, during = [], []

    def generated():
        for frame in frames:
            between.append(callers_state())
            yield frame

    with devices.exact_float32(torch.device("cpu")), torch.autocast("cpu"), torch.device("meta"):
        torch.backends.fp32_precision = "tf32"  # the first of these contexts undoes the three settings
        torch.set_float32_matmul_precision("medium")
        torch.set_default_dtype(torch.float64)
        before = callers_state()
        meter = open_meter(metric, weights=small_weights, device="cpu")
        watched = meter.network.fnet if metric == "aepe" else meter.network.unet
        watched.register_forward_hook(lambda *_: during.append(precision_settings()))
        values = meter.measure(generated())
        assert [*between, callers_state()] == 4 * [before]
    assert {tuple(settings[:5]) for settings in during} == {("ieee", "ieee", "ieee", "ieee", "highest")}
    assert_golden(values, expected[network])


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_measuring_leaves_the_allocator_alone(meters):
    """glibc maps a huge block by itself, and marks it so in the word before it, unless it is told to keep memory."""
    meter, marks = meters["official", "smoothness"], []

    def allocate(*_):
        block = np.empty(2**31, np.uint8)
        marks.append(ctypes.c_size_t.from_address(block.ctypes.data - 8).value & 2)

    with meter.network.unet.register_forward_hook(allocate):
        meter.measure(np.zeros((3, 32, 32, 3), np.uint8))
    allocate()
    assert marks == [2, 2, 2]
