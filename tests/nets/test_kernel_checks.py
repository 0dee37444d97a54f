"""A compiled kernel gives way to plain torch when it is wrong, cannot be built, or is switched off."""

import runpy
import sys
import warnings

import numba
import pytest
import torch
from torch import nn

from wa_lab.errors import WaLabError, WaLabWarning
from wa_lab.nets.kernels import checked, cpu_warp, winograd
from wa_lab.nets.kernels.checked import random_inputs, scan_for
from wa_lab.nets.kernels.cpu_scan import cpu_scan
from wa_lab.nets.kernels.threads import kernel
from wa_lab.nets.scan import plain_scan
from wa_lab.nets.tuning import tune

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def unchecked(monkeypatch):
    """As in a new process, where no kernel has been tried yet."""
    monkeypatch.setattr(checked, "_passes", checked._passes.__wrapped__)


def uses_winograd():
    """Whether a layer that suits the kernel gets it. Either way, the layer must be right."""
    layer, x = nn.Conv2d(64, 64, 3, padding=1), torch.randn(1, 64, 9, 9)
    expected = layer(x)
    tuned = tune(nn.Sequential(layer), CPU, torch.float32)
    torch.testing.assert_close(tuned(x), expected, rtol=0, atol=1e-4)
    return isinstance(tuned[0], winograd.WinogradConv)


needs_avx = pytest.mark.skipif(not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="needs AVX2")


@needs_avx
@pytest.mark.slow
def test_a_right_winograd_kernel_is_used_and_its_check_draws_no_random_numbers():
    state = torch.get_rng_state()
    assert checked.has_winograd()
    assert torch.equal(torch.get_rng_state(), state)
    assert uses_winograd()


@needs_avx
@pytest.mark.parametrize(("fault", "message"), [(1.001, "differs"), (torch.nan, "differs"), (None, "TypeError")])
def test_a_faulty_winograd_kernel_gives_way(monkeypatch, fault, message):
    convolve = winograd._convolve
    monkeypatch.setattr(winograd, "_convolve", lambda x, *rest: convolve(x * fault, *rest))
    with pytest.warns(WaLabWarning, match=f"The Winograd kernel cannot be used .*{message}"):
        assert not uses_winograd()


@pytest.mark.slow
def test_a_right_warp_kernel_is_used_and_its_check_draws_no_random_numbers():
    state = torch.get_rng_state()
    assert checked.warp_for(CPU) is checked.cpu_warp
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(("fault", "message"), [(1.001, "differs"), (torch.nan, "differs"), (None, "TypeError")])
def test_a_faulty_warp_kernel_gives_way(monkeypatch, fault, message):
    warp_rows = cpu_warp._warp_rows
    monkeypatch.setattr(cpu_warp, "_warp_rows", lambda cells, *rest: warp_rows(cells * fault, *rest))
    maps = torch.rand(1, 3, 4, 5)
    with pytest.warns(WaLabWarning, match=f"The warp kernel cannot be used .*{message}"):
        warped = checked.warp(maps, torch.zeros(1, 2, 4, 5))
    torch.testing.assert_close(warped, maps)


def test_the_kernels_can_be_switched_off(monkeypatch):
    monkeypatch.setenv("WA_LAB_KERNELS", "off")
    monkeypatch.delattr(checked, "cpu_warp")
    maps = torch.rand(1, 3, 4, 5)
    with warnings.catch_warnings(action="error"):
        assert not uses_winograd()
        assert scan_for(CPU) is scan_for(torch.device("cuda", 0)) is plain_scan
    torch.testing.assert_close(checked.warp(maps, torch.zeros(1, 2, 4, 5)), maps)


def test_a_mistyped_switch_is_refused(monkeypatch):
    monkeypatch.setenv("WA_LAB_KERNELS", "of")
    with pytest.raises(WaLabError, match="WA_LAB_KERNELS 'of': choose on or off"):
        scan_for(CPU)


@pytest.mark.parametrize("factor", [1.001, torch.nan])
@pytest.mark.slow
def test_a_scan_kernel_that_differs_gives_way(monkeypatch, factor):
    monkeypatch.setattr(checked, "_scan_kernel", lambda device: lambda inputs: factor * plain_scan(inputs))
    with pytest.warns(WaLabWarning, match="differs from plain torch"):
        assert scan_for(CPU) is plain_scan


def test_missing_triton_gives_way(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    monkeypatch.delitem(sys.modules, "wa_lab.nets.kernels.cuda_scan", raising=False)
    with pytest.warns(WaLabWarning, match="cannot be used .*triton"):
        assert scan_for(torch.device("cuda", 0)) is plain_scan


@pytest.mark.slow
def test_the_scans_check_does_not_depend_on_tf32(monkeypatch):
    multiply = torch.Tensor.__matmul__

    def in_tf32(*operands):
        """As a card does it: float32 operands keep ten bits of their fraction."""
        return multiply(*(x.half().float() if x.dtype == torch.float32 else x for x in operands))

    monkeypatch.setattr(torch.Tensor, "__matmul__", in_tf32)
    inputs = random_inputs()
    coarse = plain_scan(inputs)
    assert (cpu_scan(inputs) - coarse).abs().max() > 1e-4 * coarse.abs().max()
    assert scan_for(CPU) is cpu_scan


def test_kernels_compile_where_no_cache_can_be_written(monkeypatch, tmp_path):
    """Files stand where the folders would go, which stops root too."""
    (tmp_path / "installed.py").write_text("def double(x):\n    return 2 * x\n")
    (tmp_path / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    double = runpy.run_path(str(tmp_path / "installed.py"), run_name="builtins")["double"]
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(double)
    assert kernel(double)(21) == 42
