"""The networks against the conformance kit's goldens, at its tolerances."""

import copy
import hashlib
import json

import numpy as np
import pytest
import torch

from benchmarks.speed.baseline import whole
from tests.nets.helpers import DEVICES, as_batch
from tests.seeded import GOLDENS, KIT, seeded_tensors
from wa_lab.nets.devices import exact_float32
from wa_lab.nets.layers import unpad
from wa_lab.nets.tuning import tune
from wa_lab.nets.weights import SEA_RAFT, VFIMAMBA, build_network, read_tensors

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def float32_inference():
    with exact_float32(torch.device("cpu")), torch.no_grad():
        yield


@pytest.fixture(scope="module")
def sea_raft(seeded_weights):
    path = seeded_weights / SEA_RAFT.file_names[0]
    return build_network(SEA_RAFT, read_tensors(path), path)


@pytest.fixture(scope="module", params=["vfimamba", "vfimamba_s"])
def vfimamba(request):
    return request.param, build_network(VFIMAMBA, seeded_tensors(request.param), KIT)


def tuned(network, device, dtype=torch.float32):
    return tune(copy.deepcopy(network), torch.device(device), dtype)


def errors(actual, expected):
    return np.abs(actual[0].cpu().numpy() - expected)


def assert_tap(golden, name, activation):
    assert list(activation.shape) == json.loads(str(golden["tap_shapes"]))[name]
    flat = activation.cpu().numpy().reshape(-1)
    sample = flat[(np.random.RandomState(0).random_sample(512) * flat.size).astype(np.int64)]
    expected = golden[f"tap/{name}"]
    assert np.abs(sample - expected).max() <= 1e-4 * np.abs(expected).max(), name


def record(module):
    outputs = []
    module.register_forward_hook(lambda module, inputs, output: outputs.append(output.clone()))
    return outputs


@pytest.mark.parametrize("network", ["sea_raft_m", "vfimamba_s", "alexnet"])
def test_seeded_weights_are_the_kits(network):
    digest = hashlib.sha256(b"".join(tensor.numpy().tobytes() for tensor in seeded_tensors(network).values()))
    assert digest.hexdigest() == json.loads((KIT / f"{network}.tensors.json").read_text())["sha256_seed0"]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("case", ["even", "odd"])
def test_sea_raft_golden(sea_raft, case, device):
    golden = np.load(GOLDENS / f"sea_raft_m_{case}.npz")
    first, second = as_batch(golden["image1"], device), as_batch(golden["image2"], device)
    network = tuned(sea_raft, device)
    contexts, features, hiddens = record(network.cnet), record(network.fnet), record(network.update_block)

    forward, backward = whole(network, torch.cat([first, second]), torch.cat([second, first]))

    assert_tap(golden, "cnet.out", contexts[0][:1])
    assert_tap(golden, "fnet1.out", features[0][:1])
    assert_tap(golden, "fnet2.out", features[1][:1])
    for step in range(4):
        assert_tap(golden, f"hidden.{step + 1}", hiddens[step][:1])
    assert errors(forward[None], golden["flow"]).max() <= 1e-3
    assert (backward - whole(network, second, first)[0]).abs().max() <= 1e-3


def test_sea_raft_golden_without_tuning(sea_raft):
    golden = np.load(GOLDENS / "sea_raft_m_odd.npz")
    flow = whole(sea_raft, as_batch(golden["image1"]).contiguous(), as_batch(golden["image2"]).contiguous())
    assert errors(flow, golden["flow"]).max() <= 1e-3


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("dtype", "mean", "largest"), [(torch.float16, 0.013, 0.15), (torch.bfloat16, 0.096, 1.2)])
def test_sea_raft_in_half_precision_is_within_three_times_the_kits_drift(sea_raft, dtype, mean, largest, device):
    golden = np.load(GOLDENS / "sea_raft_m_even.npz")
    network = tuned(sea_raft, device, dtype)
    with torch.autocast(device, dtype):
        flow = whole(network, as_batch(golden["image1"], device), as_batch(golden["image2"], device))
    drift = errors(flow, golden["flow"])
    assert flow.dtype == torch.float32
    assert 1e-3 < drift.max() <= 3 * largest
    assert drift.mean() <= 3 * mean


@pytest.fixture(scope="module", params=DEVICES)
def tuned_vfimamba(vfimamba, request):
    return vfimamba[0], tuned(vfimamba[1], request.param), request.param


@pytest.mark.parametrize("case", ["even", "odd"])
def test_vfimamba_golden(tuned_vfimamba, case, monkeypatch):
    name, network, device = tuned_vfimamba
    golden = np.load(GOLDENS / f"{name}_{case}.npz")
    images = [as_batch(golden[key], device) / 255 for key in ("image0", "image1")]
    stages = {3: record(network.feature_bone.block3), 4: record(network.feature_bone.block4)}
    predict, passes = network.predict, []
    monkeypatch.setattr(network, "predict", lambda *encoded: passes.append(predict(*encoded)) or passes[-1])

    assert errors(whole(network, *images), golden["output_tta"]).max() <= 1e-4
    for stage, outputs in stages.items():
        assert_tap(golden, f"feature.{stage}", outputs[0])
    assert errors(unpad(passes[0], *images[0].shape[2:]), golden["output"]).max() <= 1e-4


def test_vfimamba_golden_without_tuning(vfimamba):
    name, network = vfimamba
    golden = np.load(GOLDENS / f"{name}_odd.npz")
    output = whole(network, *(as_batch(golden[key]).contiguous() / 255 for key in ("image0", "image1")))
    assert errors(output, golden["output_tta"]).max() <= 1e-4


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("dtype", "mean", "largest"), [(torch.float16, 7e-4, 0.010), (torch.bfloat16, 4e-3, 0.068)])
def test_vfimamba_in_half_precision_is_within_three_times_the_kits_drift(dtype, mean, largest, device):
    network = tuned(build_network(VFIMAMBA, seeded_tensors("vfimamba_s"), KIT), device, dtype)
    golden = np.load(GOLDENS / "vfimamba_s_odd.npz")
    with torch.autocast(device, dtype):
        output = whole(network, *(as_batch(golden[key], device) / 255 for key in ("image0", "image1")))
    drift = errors(output, golden["output_tta"])
    assert output.dtype == torch.float32
    assert 1e-4 < drift.max() <= 3 * largest
    assert drift.mean() <= 3 * mean
