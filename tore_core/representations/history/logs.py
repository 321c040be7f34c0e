"""The logarithm that TORE takes of ages, for a single value and for whole vectors. Both give the same bits.

Numba's cache misses an edit here: delete the `__pycache__` of the kernels that use them.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tore_core.intrinsics import LINE, address_of, repeated, shuffled

_SERIES = 0.114490826, -0.187792083, 0.206738354, -0.248981204, 0.332989553, -0.500014467, 1.000004138
_FUSED = ("contract",)


def _scaled_logs(builder: Any, ages: Any, scale: Any) -> Any:
    """`clip(log(age + 1) − offset, low, high)` to float32 precision, for one age or a vector of them."""
    lanes = getattr(ages.type, "count", 0)

    def each(value: Any) -> Any:
        return repeated(builder, value, lanes) if lanes else value

    def real(value: float) -> Any:
        return each(ir.FloatType()(float(np.float32(value))))

    one, root_half, mantissa_bits = real(1), each(cgutils.int32_t(0x3F3504F3)), each(cgutils.int32_t(23))
    bits = builder.bitcast(builder.fadd(builder.sitofp(ages, one.type), one), root_half.type)
    exponent = builder.ashr(builder.sub(bits, root_half), mantissa_bits)  # leaves a mantissa from √½ to √2
    f = builder.fsub(builder.bitcast(builder.sub(bits, builder.shl(exponent, mantissa_bits)), one.type), one)
    series = real(_SERIES[0])
    for term in _SERIES[1:]:
        series = builder.fadd(builder.fmul(series, f, flags=_FUSED), real(term), flags=_FUSED)
    octaves = builder.fmul(builder.sitofp(exponent, one.type), real(np.log(2)), flags=_FUSED)
    offset, low, high = map(each, cgutils.unpack_tuple(builder, scale))
    logs = builder.fsub(builder.fadd(octaves, builder.fmul(series, f), flags=_FUSED), offset)
    logs = builder.select(builder.fcmp_ordered(">", logs, low), logs, low)
    return builder.select(builder.fcmp_ordered("<", logs, high), logs, high)


@intrinsic
def scaled_log(_typing: Any, age: Any, scale: Any) -> Any:
    """Of a signed whole number. `scale` is the offset, the least value and the greatest, as float32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _scaled_logs(builder, *arguments)

    return types.float32(age, types.UniTuple(types.float32, 3)), emit


@intrinsic
def deal_logs(
    _typing: Any, slots: Any, first: Any, stride: Any, now: Any, scale: Any, out: Any, index: Any, apart: Any, rows: Any
) -> Any:
    """`out[index + k × apart + i] = scaled_log(now − slots[first + k + i × len(stride)])`, with no check of bounds.

    That is for `LINE` of i, and up to four `rows` k. In a loop, each step of the series would wait for the one before.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, first, _, now, scale, target, index, apart, rows = arguments

        def four_slots(i: int) -> Any:
            start = builder.add(first, first.type(i * len(stride)))
            return builder.load(address_of(context, builder, slots, source, start, 4), align=1)

        def joined(vectors: list[Any]) -> Any:
            while len(vectors) > 1:
                lanes = list(range(2 * vectors[0].type.count))
                vectors = [shuffled(builder, vectors[at], vectors[at + 1], lanes) for at in range(0, len(vectors), 2)]
            return vectors[0]

        def woven(first: Any, second: Any, pattern: tuple[int, ...]) -> list[Any]:
            halves = ([start + lane for start in range(half, LINE, 4) for lane in pattern] for half in (0, 2))
            return [shuffled(builder, first, second, lanes) for lanes in halves]

        # Turned in blocks of 4×4, as moving values between a vector's quarters is slow.
        pixels = [joined([four_slots(i) for i in range(start, LINE, 4)]) for start in range(4)]
        pairs = zip(*(woven(pixels[at], pixels[at + 1], (0, LINE, 1, LINE + 1)) for at in (0, 2)), strict=True)
        times = joined([row for left, right in pairs for row in woven(left, right, (0, 1, LINE, LINE + 1))])
        logs = _scaled_logs(builder, builder.sub(repeated(builder, now, 4 * LINE), times), scale)
        for k in reversed(range(4)):  # a row that is not wanted goes where the first will, so that there is no branch
            row = builder.select(builder.icmp_signed(">", rows, rows.type(k)), rows.type(k), rows.type(0))
            address = address_of(context, builder, out, target, builder.add(index, builder.mul(row, apart)), LINE)
            builder.store(shuffled(builder, logs, logs, list(range(k * LINE, (k + 1) * LINE))), address, align=1)

    terms = types.UniTuple(types.float32, 3)
    return types.void(slots, types.int64, stride, slots.dtype, terms, out, *[types.int64] * 3), emit
