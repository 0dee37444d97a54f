import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from tests.nets.helpers import needs_cuda
from tests.seeded import GOLDENS, seeded_tensors
from wa_lab.nets.kernels import checked
from wa_lab.nets.kernels.checked import random_inputs, scan_for, selective_scan
from wa_lab.nets.kernels.cpu_scan import cpu_scan
from wa_lab.nets.mixing import scan_orders
from wa_lab.nets.scan import ScanInputs, plain_scan

CPU = torch.device("cpu")
needs_triton = pytest.mark.skipif(find_spec("triton") is None, reason="needs Triton")


def golden_group(case, group, device="cpu"):
    """One direction of a golden case as scan inputs, and its expected result."""
    tensors = seeded_tensors("goldens/selective_scan_inputs")
    u, delta = (tensors[f"{case}.{name}"].chunk(4, dim=1)[group].mT for name in ("u", "delta"))
    b, c = (tensors[f"{case}.{name}"][:, group].mT for name in "BC")
    a, d, bias = (tensors[f"{case}.{name}"].chunk(4)[group] for name in ("A", "D", "delta_bias"))
    order, identity = torch.arange(u.shape[1])[None], torch.eye(u.shape[2])[None]
    parts = (u, torch.cat([delta, b, c], dim=2)[:, :, None], identity, bias[None], a.T[None], d[None], order, order)
    expected = torch.from_numpy(np.load(GOLDENS / "selective_scan.npz")[case]).chunk(4, dim=1)[group].mT
    return ScanInputs(*(part.contiguous().to(device) for part in parts)), expected


def token_by_token(inputs):
    """The recurrence as the paper writes it, in float64."""
    tokens, selections, weight, bias, rates, skip = (tensor.double() for tensor in inputs[:6])
    total = torch.zeros_like(tokens)
    for k in range(len(weight)):
        state = 0
        for read, write in zip(inputs.reads[k], inputs.writes[k], strict=True):
            u, (delta, b, c) = tokens[:, read], selections[:, read, k].tensor_split([-32, -16], dim=1)
            step = F.softplus(delta @ weight[k] + bias[k])[:, None]
            state = (step * rates[k]).exp() * state + step * b[:, :, None] * u[:, None]
            total[:, write] += (c[:, :, None] * state).sum(dim=1) + skip[k] * u
    return total


def assert_close(actual, expected):
    assert (actual.cpu() - expected.cpu()).abs().max() <= 1e-4 * expected.abs().max().cpu()


@pytest.mark.parametrize("case", ["typical", "stiff"])
@pytest.mark.parametrize(
    ("implementation", "device"),
    [(plain_scan, "cpu"), (cpu_scan, "cpu"), pytest.param(selective_scan, "cuda", marks=needs_cuda)],
)
@pytest.mark.slow
def test_golden(implementation, device, case):
    for group in range(4):
        inputs, expected = golden_group(case, group, device)
        assert_close(implementation(inputs), expected)


@given(count=st.integers(1, 3), length=st.integers(1, 30), channels=st.integers(1, 300), rank=st.integers(1, 9))
@pytest.mark.slow
def test_scans_follow_the_recurrence_at_any_size(count, length, channels, rank):
    inputs = random_inputs(count, length, channels, rank)
    expected = token_by_token(inputs)
    assert_close(plain_scan(inputs), expected)
    assert_close(cpu_scan(inputs), expected)


def test_cpu_scan_does_not_hide_nan():
    inputs = random_inputs()
    inputs.selections[0, 5, 0, 0] = torch.nan
    result = cpu_scan(inputs)
    assert result[0].isnan().any()
    assert result[1].isfinite().all()


@given(height=st.integers(1, 6), width=st.integers(1, 6))
def test_orders_interleave_the_images_and_keep_the_originals_column_merge(height, width):
    reads, writes = scan_orders(height, width, CPU)
    cells = height * width
    for image, y, x in np.ndindex(2, height, width):
        token = image * cells + y * width + x
        assert reads[0, 2 * (y * width + x) + image] == reads[1, 2 * (x * height + y) + image] == token
        cell, lands_on_image = divmod(token, 2)
        assert writes[1, image * cells + x * height + y] == lands_on_image * cells + cell
    assert torch.equal(writes[0], reads[0])
    assert torch.equal(reads[2:], reads[:2].flip(1))
    assert torch.equal(writes[2:], writes[:2].flip(1))


@pytest.mark.slow
def test_the_scan_stays_float32_under_autocast(monkeypatch):
    monkeypatch.setattr(checked, "scan_for", lambda device: plain_scan)
    inputs = random_inputs()
    with torch.autocast("cpu", torch.bfloat16):
        result = selective_scan(inputs)
    assert torch.equal(result, plain_scan(inputs))


@pytest.mark.slow
def test_each_device_gets_its_scan():
    assert scan_for(CPU) is cpu_scan
    assert scan_for(torch.device("mps")) is plain_scan


@needs_cuda
def test_cuda_gets_the_triton_kernel():
    assert scan_for(torch.device("cuda", 0)).__name__ == "triton_scan"


@needs_triton
@pytest.mark.slow
def test_triton_kernel_in_the_interpreter_matches_the_plain_scan(tmp_path):
    """Triton decides on import whether it interprets, so this needs a process of its own."""
    settings = {"TRITON_INTERPRET": "1", "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.nets.run_triton"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], env=os.environ | settings, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    errors = [float(line) for line in done.stdout.split()]
    assert len(errors) == 2
    assert all(error <= 1e-5 for error in errors)


@needs_triton
@pytest.mark.slow
@pytest.mark.parametrize(("capability", "channels", "rank"), [(80, 512, 16), (90, 1024, 32)], ids=["Ampere", "Hopper"])
def test_a_real_launch_compiles_to_sweeps_without_barriers(tmp_path, monkeypatch, capability, channels, rank):
    """The sizes are those of VFIMamba's two mixing stages."""
    from tests.nets.run_triton import compiled

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    first, carry, second = compiled(capability, length=512, channels=channels, rank=rank)
    assert all(len(kernel.asm["cubin"]) > 1000 for kernel in (first, carry, second))
    assert "tt.divisibility" in carry.asm["ttir"]  # the launcher did offer its hints
    waits = [len(re.findall(r"\b(?:bar|barrier|shfl)\.", kernel.asm["ptx"])) for kernel in (first, carry, second)]
    assert waits[0] == waits[2] == 0 < waits[1]
