"""Arithmetic that the compiler can vectorise, and prefetching, for the compiled loops.

After a change here, delete `__pycache__`: numba's cache notices only changes in a loop's own file.
"""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.extending import intrinsic

from solvers.compiling import formula

# Taylor's coefficients, highest first. The terms that are left out are below rounding.
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(13, -1, -1))
_ATANH_SERIES = tuple(1 / n for n in range(31, 0, -2))


@intrinsic  # type: ignore[untyped-decorator]
def _power_of_two(typing_context: Any, exponent: Any) -> Any:
    """2^k for a whole k from −1022 to 1023, made from its bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        biased = builder.add(builder.sext(arguments[0], word), word(1023))
        return builder.bitcast(builder.shl(biased, word(52)), ir.DoubleType())

    return numba.float64(numba.int32), generate


@intrinsic  # type: ignore[untyped-decorator]
def _polynomial(typing_context: Any, coefficients: Any, x: Any) -> Any:
    """Horner's rule, written out without a loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, *rest = (builder.extract_value(arguments[0], n) for n in range(len(coefficients)))
        for coefficient in rest:
            product = builder.fmul(total, arguments[1], flags=["contract"])
            total = builder.fadd(product, coefficient, flags=["contract"])
        return total

    return numba.float64(coefficients, numba.float64), generate


@formula
def exp(x: float) -> float:
    """e^x for x ≤ 0. Unlike a call to the C library, it lets a loop take several rows at once."""
    bounded = x if x > -708.0 else -708.0
    k = np.floor(bounded * (1 / math.log(2)) + 0.5)
    series = _polynomial(_EXP_SERIES, bounded - k * math.log(2))
    return float(series * _power_of_two(np.int32(k)) if x > -708.0 else 0.0)


@formula
def log1p(x: float) -> float:
    """log(1 + x) for x from 0 to 1, as 2 atanh(x / (2 + x)), for the same reason."""
    z = x / (2.0 + x)
    return float(2.0 * z * _polynomial(_ATANH_SERIES, z * z))


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Ask the processor to start loading array[index] into its second-level cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        word = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=shape)
        builder.call(prefetch, [address, word(0), word(1), word(1)])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


LANES = 8


@intrinsic  # type: ignore[untyped-decorator]
def add_lanes(
    typing_context: Any, target: Any, to: Any, source: Any, start: Any, factor: Any
) -> Any:
    """target[to : to + LANES] += factor · source[start : start + LANES], in one instruction.

    The compiler's own vector loops cost several times as much where they are short.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = ir.VectorType(context.get_value_type(factor), LANES)

        def address(kind: Any, array: Any, index: Any) -> Any:
            data = context.make_array(kind)(context, builder, array).data
            return builder.bitcast(builder.gep(data, [index]), lanes.as_pointer())

        out, given = address(target, *arguments[:2]), address(source, *arguments[2:4])
        factors = lanes(ir.Undefined)
        for lane in range(LANES):
            factors = builder.insert_element(factors, arguments[4], ir.IntType(32)(lane))
        product = builder.fmul(factors, builder.load(given, align=4), flags=["contract"])
        total = builder.fadd(builder.load(out, align=4), product, flags=["contract"])
        builder.store(total, out, align=4)
        return context.get_dummy_value()

    return numba.void(target, numba.uint64, source, numba.uint64, factor), generate
