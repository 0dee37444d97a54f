"""Each CPU kernel against the plain torch that it replaces."""

import copy
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from wa_lab.nets.kernels import checked, threads
from wa_lab.nets.kernels.cpu_warp import cpu_warp
from wa_lab.nets.kernels.vectors import LANES
from wa_lab.nets.kernels.winograd import WinogradConv
from wa_lab.nets.layers import plain_warp
from wa_lab.nets.tuning import tune

LAYERS = {
    "stride 1": lambda inputs, outputs: nn.Conv2d(inputs, outputs, 3, 1, 1),
    "stride 2": lambda inputs, outputs: nn.Conv2d(inputs, outputs, 3, 2, 1),
    "transposed": lambda inputs, outputs: nn.ConvTranspose2d(inputs, outputs, 4, 2, 1),
}
channels, sides = st.integers(1, 140), st.integers(1, 40)


@pytest.mark.parametrize("room", [0, 2**30], ids=["filters evaluated by each task", "filters evaluated once"])
@pytest.mark.parametrize("kind", LAYERS)
@pytest.mark.slow
@given(count=st.integers(1, 3), inputs=channels, outputs=channels, height=sides, width=sides)
def test_winograd_matches_direct_convolution_at_any_size(kind, room, count, inputs, outputs, height, width):
    torch.manual_seed(0)
    layer = LAYERS[kind](inputs, outputs).requires_grad_(False)
    x, slopes = torch.randn(count, inputs, height, width), torch.randn(outputs)
    fast = WinogradConv(layer, slopes, room)
    torch.testing.assert_close(fast(x), layer(x).prelu(slopes), rtol=0, atol=1e-4)


@pytest.mark.parametrize("widths", [(LANES, 2 * LANES, 5), (LANES + 1, 7)], ids=["read apart", "joined"])
@pytest.mark.parametrize("kind", LAYERS)
def test_winograd_reads_parts_as_their_concatenation(kind, widths):
    torch.manual_seed(0)
    layer, x = LAYERS[kind](sum(widths), 9).requires_grad_(False), torch.randn(2, sum(widths), 11, 14)
    fast = WinogradConv(layer, torch.ones(1))
    torch.testing.assert_close(fast(list(x.split(widths, dim=1))), layer(x), rtol=0, atol=1e-4)


def test_winograd_refuses_parts_of_different_sizes():
    fast = WinogradConv(LAYERS["stride 1"](128, 32).requires_grad_(False), torch.ones(1))
    with pytest.raises(ValueError, match="expected maps of one size"):
        fast([torch.ones(1, 64, 8, 8), torch.ones(1, 64, 8, 7)])


@pytest.mark.parametrize("thread_count", [1, 3, 64])
@pytest.mark.parametrize("kind", LAYERS)
def test_winograd_gives_the_same_values_however_its_work_is_shared_out(monkeypatch, kind, thread_count):
    torch.manual_seed(0)
    fast = WinogradConv(LAYERS[kind](5, 2 * LANES + 1).requires_grad_(False), torch.ones(1), room=0)
    x = torch.randn(1, 5, 41, 37)
    expected = fast(x)
    tasks = fast._tasks

    def tasks_for_that_count(corners):
        with monkeypatch.context() as patch:
            patch.setattr(torch, "get_num_threads", lambda: thread_count)
            return tasks(corners)

    monkeypatch.setattr(fast, "_tasks", tasks_for_that_count)
    assert torch.equal(fast(x), expected)


def test_winograd_keeps_nan_to_its_own_image():
    x = torch.ones(2, 32, 8, 8)
    x[0, -1, -1, -1] = torch.nan
    result = WinogradConv(LAYERS["stride 1"](32, 32).requires_grad_(False), torch.zeros(1))(x)
    assert result[0, :, -1, -1].isnan().all()
    assert result[1].isfinite().all()


def test_winograd_refuses_other_channels_than_its_own():
    with pytest.raises(ValueError, match="expected 32 channels, got 33"):
        WinogradConv(LAYERS["stride 1"](32, 32).requires_grad_(False), torch.ones(1))(torch.ones(1, 33, 8, 8))


@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="compiles for AVX2")
@pytest.mark.slow
def test_the_kernels_with_the_vectors_of_the_other_kind_of_processor(tmp_path):
    script = f"""
import llvmlite.binding
llvmlite.binding.get_host_cpu_features = lambda: dict(avx512f={LANES == 16})
from tests.nets.test_cpu_kernels import *
assert LANES != {LANES}
for kind in LAYERS:
    for room in (0, 2**30):
        test_winograd_matches_direct_convolution_at_any_size.hypothesis.inner_test(kind, room, 2, 69, 73, 19, 22)
test_cpu_warp_matches_grid_sample.hypothesis.inner_test(69, 9, 11, 3)
assert checked.scan_for(torch.device("cpu")) is checked.cpu_scan
"""
    haswell = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    haswell["NUMBA_OPT"] = "1"  # compiles sooner
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", script], cwd=root, env=os.environ | haswell, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("activation", [nn.ReLU, nn.PReLU, nn.GELU])
@pytest.mark.parametrize(("inputs", "width"), [(5, 5), (64, 64), (64, 5)])
@pytest.mark.parametrize("kind", LAYERS)
@pytest.mark.slow
def test_tuning_keeps_the_function(kind, inputs, width, activation):
    torch.manual_seed(0)
    plain = nn.Sequential(LAYERS[kind](inputs, width), activation(), nn.Conv2d(width, width, 3, 1, 1))
    plain += nn.Sequential(nn.BatchNorm2d(width), activation())
    x = torch.randn(2, inputs, 13, 10)
    plain(x)  # moves the batch norm's statistics off their defaults
    tuned = tune(copy.deepcopy(plain), torch.device("cpu"), torch.float32)
    assert not any(isinstance(module, nn.BatchNorm2d) for module in tuned.modules())
    torch.testing.assert_close(tuned(x), plain.eval()(x), rtol=0, atol=1e-4)


@given(depth=st.integers(1, 70), height=st.integers(2, 70), width=st.integers(2, 20), reach=st.floats(0, 50))
@pytest.mark.slow
def test_cpu_warp_matches_grid_sample(depth, height, width, reach):
    torch.manual_seed(0)
    maps, flow = torch.rand(2, depth, height, width), reach * torch.randn(2, 2, height, width)
    torch.testing.assert_close(cpu_warp(maps, flow), plain_warp(maps, flow), rtol=0, atol=1e-4)


@pytest.mark.parametrize(("shift", "corner"), [(torch.nan, 0), (-torch.inf, 0), (torch.inf, 11)])
def test_cpu_warp_stays_inside_the_map(shift, corner):
    assert (cpu_warp(torch.arange(12.0).view(1, 1, 3, 4), torch.full((1, 2, 3, 4), shift)) == corner).all()


@pytest.fixture(params=["torch's threads", "a pool"])
def in_parallel(request, monkeypatch):
    if request.param == "a pool":
        monkeypatch.setattr(threads, "_omp_parallel", None)
    return threads.in_parallel


def test_every_task_runs_once(in_parallel):
    done, thread_count = [], torch.get_num_threads()
    in_parallel(done.append, range(1000))
    assert sorted(done) == list(range(1000))
    assert torch.get_num_threads() == thread_count


@pytest.mark.parametrize("failure", [MemoryError, KeyboardInterrupt])
def test_a_tasks_failure_reaches_the_caller(in_parallel, failure):
    def work(task):
        if task == 3:
            raise failure

    with pytest.raises(failure):
        in_parallel(work, range(8))


@pytest.mark.slow
def test_the_self_check_tries_each_kind_of_layer_with_filters_evaluated_once_and_anew(monkeypatch):
    tried = set()

    def recorded(*arguments):
        layer = WinogradConv(*arguments)
        tried.add((layer.shrink, layer.grow, layer.basis.size > 0))
        return layer

    monkeypatch.setattr(checked, "WinogradConv", recorded)
    assert len(list(checked._winograd_trial())) == 3
    assert tried == {(*kind, anew) for kind in ((1, 1), (2, 1), (1, 2)) for anew in (False, True)}
