"""A grid of event times to a run of bytes, in vector operations, which such short loops do not become.

Numba's cache misses an edit here: delete this folder's `__pycache__`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from tore_core.intrinsics import LANES, address_of, repeated, shuffled

_BYTE, _PAIR, _WORD = (ir.IntType(bits) for bits in (8, 16, 32))


def byte_scale(knee: int, steps: int) -> tuple[int, int, int]:
    """For bytes of `steps × log₂(1 + age / knee)`, rounded down, with the logarithm straight between powers of two."""
    shift = 24 - steps.bit_length()
    return knee, int(np.float32(knee).view(np.int32)) >> shift, shift


@intrinsic
def write_ages(
    _typing: Any, out: Any, to: Any, times: Any, start: Any, stride: Any, grid: Any, event: Any, scale: Any
) -> Any:
    """The ages of as many rows and columns as the tuples of `grid` have. Returns where the next byte goes.

    `event` is its time, the horizon, and its polarity, which exchanges each pair. Up to 7 more times are read.
    """
    width, count = len(grid[0]), len(grid) * len(grid[0])

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def eight(first: int) -> Any:
            """Rows are joined by blending overlapped loads, which is cheaper than moving their lanes."""
            rows, values = [min(first + lane, count - 1) // width for lane in range(8)], None
            for row in sorted(set(rows)):
                offset = builder.add(
                    builder.mul(arguments[4], arguments[4].type(row)), arguments[4].type(first - row * width)
                )
                source = address_of(context, builder, times, arguments[2], builder.add(arguments[3], offset), 8)
                loaded = builder.load(source, align=4)
                values = shuffled(builder, values or loaded, loaded, [n + 8 * (rows[n] == row) for n in range(8)])
            return values

        for first in range(0, count, LANES):
            used = min(LANES, count - first)
            parts = [eight(min(first + lane, (count - 1) // 8 * 8)) for lane in range(0, LANES, 8)]
            low, high = (shuffled(builder, parts[half], parts[half + 1], list(range(16))) for half in (0, 2))
            codes = _codes(builder, shuffled(builder, low, high, list(range(LANES))), *arguments[6:])
            target = address_of(
                context, builder, out, arguments[0], builder.add(arguments[1], arguments[1].type(first)), used
            )
            builder.store(shuffled(builder, codes, codes, list(range(used))), target, align=1)
        return builder.add(arguments[1], arguments[1].type(count))

    return types.int64(out, types.int64, times, types.int64, types.int64, grid, event, scale), emit


def _codes(builder: Any, times: Any, event: Any, scale: Any) -> Any:
    """A float's bits serve as its logarithm."""

    def vector(kind: ir.Type, lanes: int = LANES) -> ir.VectorType:
        return ir.VectorType(kind, lanes)

    def spread(value: Any, kind: ir.Type, lanes: int = LANES) -> Any:
        return repeated(builder, builder.trunc(value, kind), lanes)

    (now, horizon, on), (knee, lowest, shift) = (
        [builder.extract_value(each, i) for i in range(3)] for each in (event, scale)
    )
    oldest = spread(builder.sub(now, horizon), times.type.element)
    times = builder.select(builder.icmp_signed(">", times, oldest), times, oldest)
    ages = builder.trunc(builder.sub(spread(builder.add(now, knee), times.type.element), times), vector(_WORD))
    logs = builder.bitcast(builder.sitofp(ages, vector(ir.FloatType())), vector(_WORD))
    codes = builder.sub(builder.trunc(builder.lshr(logs, spread(shift, _WORD)), vector(_BYTE)), spread(lowest, _BYTE))
    pairs = builder.bitcast(codes, vector(_PAIR, LANES // 2))
    turn = spread(builder.shl(on, on.type(3)), _PAIR, LANES // 2)
    return builder.bitcast(builder.or_(builder.shl(pairs, turn), builder.lshr(pairs, turn)), vector(_BYTE))
