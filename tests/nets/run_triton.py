"""Exercises the Triton scan without a GPU, and gives what ``test_scan`` judges."""

from types import SimpleNamespace
from unittest.mock import patch

from triton.backends.compiler import GPUTarget
from triton.runtime import jit

from wa_lab.nets.kernels import cuda_scan
from wa_lab.nets.kernels.checked import random_inputs
from wa_lab.nets.scan import plain_scan


def interpret():
    """Relative errors on several chunks with a short last one: two blocks of channels, then stiff steps."""
    typical = random_inputs(count=2, length=9, channels=cuda_scan.BLOCK + 3, rank=3)
    stiff = random_inputs(count=1, length=11, channels=4, rank=4)
    for inputs in (typical, stiff._replace(step_weight=20 * stiff.step_weight)):
        expected = plain_scan(inputs)
        print(float((cuda_scan.triton_scan(inputs, chunk=4) - expected).abs().max() / expected.abs().max()))


def compiled(capability, **sizes):
    """The three kernels that a scan launches, compiled by Triton's own launcher, with the hints that it adds.

    Only the driver is fake. It names a card, and the launcher stops short of loading what it has compiled.
    """
    target = GPUTarget("cuda", capability, 32)
    card = SimpleNamespace(
        get_current_device=lambda: capability, get_current_stream=lambda device: 0, get_current_target=lambda: target
    )
    kernels, run = [], jit.JITFunction.run

    def compile_only(kernel, *arguments, warmup, **options):
        kernels.append(run(kernel, *arguments, warmup=True, **options))

    with patch.object(jit, "driver", SimpleNamespace(active=card)), patch.object(jit.JITFunction, "run", compile_only):
        cuda_scan.triton_scan(random_inputs(count=1, **sizes))
    return kernels


if __name__ == "__main__":
    interpret()
