"""Instructions that Numba does not reach by itself, for use inside kernels. None checks bounds.

Numba's cache misses an edit here: delete the `__pycache__` of the kernels that use them.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32
LINE = 16  # 32-bit items in a line of the processor's cache
# For each byte, the places of its set bits, and then those of the others.
SET_BITS = np.argsort(np.unpackbits(~np.arange(256, dtype=np.uint8)[:, None], 1, bitorder="little"), kind="stable")


def address_of(context: Any, builder: Any, kind: Any, array: Any, index: Any, lanes: int = 0) -> Any:
    """Of an item, or of a vector of `lanes` that starts there."""
    item = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(item, ir.VectorType(item.type.pointee, lanes).as_pointer()) if lanes else item


def shuffled(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(cgutils.int32_t, len(lanes))(lanes))


def repeated(builder: Any, value: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, 1)(None), value, cgutils.int32_t(0))
    return shuffled(builder, one, one, [0] * lanes)


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start to fetch an item, for writing unless the array is read-only. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(address_of(context, builder, array, arguments[0], arguments[1]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (int(array.mutable), 3, 1))])  # keep it close; data

    return types.void(array, types.int64), emit


@intrinsic
def shift_in(_typing: Any, array: Any, first: Any, length: Any, value: Any) -> Any:
    """Put `value` at `first`, and move the next items on by one, within as many as the tuple `length` has."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = address_of(context, builder, array, arguments[0], arguments[1], len(length))
        old = builder.load(address, align=1)
        new = builder.insert_element(old, arguments[3], cgutils.int32_t(0))
        builder.store(shuffled(builder, old, new, [len(length), *range(len(length) - 1)]), address, align=1)

    return types.void(array, first, length, array.dtype), emit


@intrinsic
def add_eight(_typing: Any, source: Any, first: Any, value: Any, target: Any, index: Any) -> Any:
    """`target[index : index + 8] = source[first : first + 8] + value`. Numba makes no vectors of so short a loop."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        items = builder.load(address_of(context, builder, source, arguments[0], arguments[1], 8), align=1)
        sums = builder.add(items, repeated(builder, arguments[2], 8))
        builder.store(sums, address_of(context, builder, target, arguments[3], arguments[4], 8), align=1)

    return types.void(source, first, source.dtype, target, index), emit


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    """An instruction whose result is of its first argument's type."""
    kind = ir.FunctionType(arguments[0].type, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _packed_eight(builder: Any, values: Any, bits: Any) -> Any:
    """AVX2 cannot pack, but it can put 32-bit lanes in an order that is looked up."""
    table = builder.module.globals.get("set_bits") or cgutils.global_constant(
        builder.module, "set_bits", cgutils.make_bytearray(SET_BITS.astype(np.uint8).tobytes())
    )
    rows, words = (ir.VectorType(ir.IntType(width), 8) for width in (8, 32))
    order = builder.zext(builder.load(builder.gep(builder.bitcast(table, rows.as_pointer()), [bits]), align=1), words)
    if values.type.element.width <= 32:
        return builder.trunc(_call(builder, "llvm.x86.avx2.permd", builder.zext(values, words), order), values.type)
    both = builder.bitcast(values, ir.VectorType(words.element, 16))
    halves = (shuffled(builder, both, both, list(range(half, 16, 2))) for half in range(2))
    low, high = (_call(builder, "llvm.x86.avx2.permd", half, order) for half in halves)
    return builder.bitcast(shuffled(builder, low, high, [i // 2 + i % 2 * 8 for i in range(16)]), values.type)


@intrinsic
def pack_lanes(_typing: Any, column: Any, mask: Any, first: Any, packed: Any, count: Any) -> Any:
    """Append the chosen of `LANES` whole numbers, which writes up to as many. Returns the new count.

    It has no branch, as one on noise would be mispredicted half the time. `packed` may be `column`.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def at(argument: int, index: Any, lanes: int = 0) -> Any:
            return address_of(context, builder, signature.args[argument], arguments[argument], index, lanes)

        first, count, item = arguments[2], arguments[4], context.get_data_type(column.dtype)
        features = context.codegen().magic_tuple()[2].split(",")
        if "+avx2" in features:
            wide = "+avx512vbmi2" in features
            width = 256 // item.width if wide else 8
            for lane in range(0, LANES, width):
                index = builder.add(first, first.type(lane))
                values, chosen = (builder.load(at(argument, index, width), align=1) for argument in (0, 1))
                chosen = builder.icmp_unsigned("!=", chosen, chosen.type(None))
                bits = builder.zext(builder.bitcast(chosen, ir.IntType(width)), count.type)
                name = f"llvm.x86.avx512.mask.compress.v{width}{item}"
                values = _call(builder, name, values, values, chosen) if wide else _packed_eight(builder, values, bits)
                builder.store(values, at(3, count, width), align=1)
                count = builder.add(count, builder.ctpop(bits))
            return count
        for lane in range(LANES):
            index = builder.add(first, first.type(lane))
            builder.store(builder.load(at(0, index)), at(3, count))
            count = builder.add(count, builder.zext(builder.load(at(1, index)), count.type))
        return count

    return types.int64(column, mask, types.int64, packed, types.int64), emit
