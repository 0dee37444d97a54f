"""Explicit SIMD for numba: a value of ``LANES`` floats that lives in registers, with ``+ - * /``.

numba's own vectorizer cannot keep a block of sums in registers, which a matrix product needs.
Arrays are flat float32 and nothing checks their bounds. numba's cache does not notice edits to this file.
"""

# These functions run while numba compiles: their arguments are numba types and LLVM values.
# mypy: disable-error-code="no-untyped-def"

import operator
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from wa_lab.nets.kernels.threads import kernel

intrinsic: Any = extending.intrinsic  # its type hints count the typing context among the caller's arguments

#: Six vectors of sums and one operand fill the registers: four each of AVX-512's 32, or two each of AVX2's 16.
LANES = 64 if binding.get_host_cpu_features().get("avx512f") else 16
#: Floats in a cache line.
LINE = 16

_INT = ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT, LANES)


class Vector(types.Type):
    pass


vector = Vector("Vector")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager, numba_type):
        super().__init__(manager, numba_type, _FLOATS)


def _repeat(builder, scalar, vector_type):
    single = builder.insert_element(vector_type(ir.Undefined), scalar, _INT(0))
    return builder.shuffle_vector(single, single, _INTS(None))


def _as_vectors(context, builder, signature, arguments):
    return [
        value if kind == vector else _repeat(builder, context.cast(builder, value, kind, types.float32), _FLOATS)
        for value, kind in zip(arguments, signature.args, strict=True)
    ]


def _address(context, builder, signature, arguments):
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _FLOATS.as_pointer())


def _first_lanes(builder, count):
    return builder.icmp_signed("<", _INTS(list(range(LANES))), _repeat(builder, builder.trunc(count, _INT), _INTS))


def _call(builder, name, result, *arguments):
    function_type = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), arguments)


@kernel
def aligned(size):
    """Scratch space of at least ``size`` floats that begins on a cache line."""
    space = np.empty(size + LINE, np.float32)
    return space[-(np.int64(space.ctypes.data) // 4) % LINE :]


@intrinsic
def splat(typing, number):
    """``number`` in every lane."""
    return vector(number), lambda *call: _as_vectors(*call)[0]


@intrinsic
def load(typing, array, offset, count):
    """The ``count`` values from ``offset`` on. Lanes beyond them hold zero, and touch no memory."""

    def generate(context, builder, signature, arguments):
        address, mask = _address(context, builder, signature, arguments), _first_lanes(builder, arguments[2])
        return _call(builder, f"llvm.masked.load.v{LANES}f32.p0", _FLOATS, address, _INT(4), mask, _FLOATS(None))

    return vector(array, types.int64, types.int64), generate


@intrinsic
def store(typing, array, offset, count, values):
    """Write the first ``count`` lanes from ``offset`` on."""

    def generate(context, builder, signature, arguments):
        address, (*_, count, values) = _address(context, builder, signature, arguments), arguments
        # AMD's processors take many times longer over a masked store, even if the mask is full.
        with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES)), likely=True) as (whole, part):
            with whole:
                builder.store(values, address, align=4)
            with part:
                mask = _first_lanes(builder, count)
                _call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), values, address, _INT(4), mask)

    return types.void(array, types.int64, types.int64, vector), generate


@intrinsic
def _prefetch_line(typing, array, offset):
    def generate(context, builder, signature, arguments):
        address = _address(context, builder, signature, arguments)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(2), _INT(1))

    return types.void(array, types.int64), generate


@kernel
def prefetch(array, offset, count):
    """Start fetching ``count`` values from ``offset`` on, even outside the array, into the second-level cache."""
    for at in range(0, count, LINE):
        _prefetch_line(array, offset + at)


@intrinsic
def where_less(typing, left, right, then, otherwise):
    """In each lane, ``then if left < right else otherwise``."""

    def generate(context, builder, signature, arguments):
        a, b, *choices = _as_vectors(context, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered("<", a, b), *choices)

    return vector(left, right, then, otherwise), generate


@intrinsic
def add_to_exponent(typing, values, bits):
    """Multiply ``values`` by 2 to the power of the whole numbers that the lowest bits of ``bits`` hold."""

    def generate(context, builder, signature, arguments):
        whole = builder.shl(builder.bitcast(arguments[1], _INTS), _INTS([23] * LANES))
        return builder.bitcast(builder.add(builder.bitcast(arguments[0], _INTS), whole), _FLOATS)

    return vector(vector, vector), generate


def _define(symbol, instruction):
    @intrinsic
    def apply(typing, left, right):
        def generate(context, builder, signature, arguments):
            operands = _as_vectors(context, builder, signature, arguments)
            return getattr(builder, instruction)(*operands, flags=("contract",))

        return vector(left, right), generate

    @overload(symbol)
    def choose(left, right):
        return (lambda left, right: apply(left, right)) if vector in (left, right) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
