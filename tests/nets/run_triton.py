"""Exercises the Triton scan without a GPU, and gives what ``test_scan`` judges."""

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from wa_lab.nets.scan import cuda, random_inputs
from wa_lab.nets.scan.plain import plain_scan


def interpret():
    """Relative errors on several chunks with a short last one: two blocks of channels, then stiff steps."""
    cpu = torch.device("cpu")
    typical = random_inputs(cpu, count=2, length=14, channels=cuda.BLOCK + 3, rank=3, directions=2)
    stiff = random_inputs(cpu, count=1, length=11, channels=4, rank=4, directions=4)
    for inputs in (typical, stiff._replace(step_weight=20 * stiff.step_weight)):
        expected = plain_scan(inputs)
        print(float((cuda.triton_scan(inputs, chunk=4) - expected).abs().max() / expected.abs().max()))


def binary_sizes():
    """The size of each kernel's binary, at the sizes of VFIMamba's last stage."""
    sizes = {"K": 4, "E": 1024, "S": 16, "BLOCK": cuda.BLOCK}
    walk = sizes | {"R": 32, "R_BLOCK": 32, "CHUNK": cuda.CHUNK}
    kernels = [(cuda.sweep, walk | {"EMIT": False}), (cuda.carry, sizes), (cuda.sweep, walk | {"EMIT": True})]
    for capability in (80, 90):
        for kernel, constants in kernels:
            types = {"reads": "*i64", "writes": "*i64", "length": "i32", "chunks": "i32"}
            types |= dict.fromkeys(constants, "constexpr")
            source = ASTSource(kernel, {name: types.get(name, "*fp32") for name in kernel.arg_names}, constants)
            built = triton.compile(source, target=GPUTarget("cuda", capability, 32), options={"num_warps": cuda.WARPS})
            yield len(built.asm["cubin"])


if __name__ == "__main__":
    interpret()
