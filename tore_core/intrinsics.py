"""Instructions that Numba does not reach by itself, for use inside kernels. None checks bounds.

Numba's cache misses an edit here: delete the `__pycache__` of the kernels that use them.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32
LINE = 16  # 32-bit items in a line of the processor's cache


def address_of(context: Any, builder: Any, kind: Any, array: Any, index: Any, lanes: int = 0) -> Any:
    """Of an item, or of a vector of `lanes` that starts there."""
    item = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(item, ir.VectorType(item.type.pointee, lanes).as_pointer()) if lanes else item


def _shuffled(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(cgutils.int32_t, len(lanes))(lanes))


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
        builder.store(_shuffled(builder, old, new, [len(length), *range(len(length) - 1)]), address, align=1)

    return types.void(array, first, length, array.dtype), emit


@intrinsic
def add_eight(_typing: Any, source: Any, first: Any, value: Any, target: Any, index: Any) -> Any:
    """`target[index : index + 8] = source[first : first + 8] + value`. Numba makes no vectors of so short a loop."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        items = builder.load(address_of(context, builder, source, arguments[0], arguments[1], 8), align=1)
        one = builder.insert_element(items, arguments[2], cgutils.int32_t(0))
        sums = builder.add(items, _shuffled(builder, one, one, [0] * 8))
        builder.store(sums, address_of(context, builder, target, arguments[3], arguments[4], 8), align=1)

    return types.void(source, first, source.dtype, target, index), emit


@intrinsic
def deal(
    _typing: Any, source: Any, first: Any, stride: Any, target: Any, index: Any, apart: Any, rows: Any, streamed: Any
) -> Any:
    """`target[index + k × apart + i] = source[first + k + i × len(stride)]` for `LINE` of i, and up to four `rows` k.

    It reads `LINE` whole strides. Streamed rows go past the cache, which saves reading them; each must be one line.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        items = builder.load(
            address_of(context, builder, source, arguments[0], arguments[1], LINE * len(stride)), align=1
        )
        index, apart, rows, streamed = arguments[4:]
        for k in range(4):
            line = _shuffled(builder, items, items, list(range(k, LINE * len(stride), len(stride))))
            address = address_of(context, builder, target, arguments[3], index, LINE)
            wanted = builder.icmp_signed(">", rows, rows.type(k))
            with builder.if_then(wanted), builder.if_else(streamed) as (past_cache, as_usual):
                with past_cache:
                    store = builder.store(line, address, align=4 * LINE)
                    store.set_metadata("nontemporal", builder.module.add_metadata([cgutils.int32_t(1)]))
                with as_usual:
                    builder.store(line, address, align=1)
            index = builder.add(index, apart)

    return types.void(source, first, stride, target, *[types.int64] * 3, types.boolean), emit


@intrinsic
def finish_streaming(_typing: Any) -> Any:
    """Let other threads see the lines that were streamed."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.fence("seq_cst")

    return types.void(), emit


@intrinsic
def pack_lanes(_typing: Any, column: Any, mask: Any, first: Any, packed: Any, count: Any) -> Any:
    """Append the chosen of `LANES` whole numbers, which writes up to as many. Returns the new count.

    It has no branch, as one on noise would be mispredicted half the time. `packed` may be `column`.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def at(argument: int, index: Any, lanes: int = 0) -> Any:
            return address_of(context, builder, signature.args[argument], arguments[argument], index, lanes)

        first, count, item = arguments[2], arguments[4], context.get_data_type(column.dtype)
        if "+avx512vbmi2" in context.codegen().magic_tuple()[2]:  # one instruction then packs 256 bits
            width = 256 // item.width
            vector, bits = ir.VectorType(item, width), ir.VectorType(ir.IntType(1), width)
            name = f"llvm.x86.avx512.mask.compress.v{width}{item}"
            compress = cgutils.get_or_insert_function(
                builder.module, ir.FunctionType(vector, [vector, vector, bits]), name
            )
            for lane in range(0, LANES, width):
                index = builder.add(first, first.type(lane))
                values, chosen = (builder.load(at(argument, index, width), align=1) for argument in (0, 1))
                chosen = builder.icmp_unsigned("!=", chosen, chosen.type(None))
                builder.store(builder.call(compress, [values, values, chosen]), at(3, count, width), align=1)
                count = builder.add(
                    count, builder.ctpop(builder.zext(builder.bitcast(chosen, ir.IntType(width)), count.type))
                )
            return count
        for lane in range(LANES):
            index = builder.add(first, first.type(lane))
            builder.store(builder.load(at(0, index)), at(3, count))
            count = builder.add(count, builder.zext(builder.load(at(1, index)), count.type))
        return count

    return types.int64(column, mask, types.int64, packed, types.int64), emit
