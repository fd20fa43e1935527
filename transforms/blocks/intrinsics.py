"""Machine operations that Numba lacks, written in portable LLVM IR. Only kernels call them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from transforms.blocks.arrays import Bytes
from transforms.blocks.kernels import inlined

WORD = ir.IntType(64)


def pointer_to(
    context: Any, builder: Any, array_type: Any, place: Any, llvm_type: Any, size: int
) -> Any:
    """The address of `size` elements at (array, index); checked when NUMBA_BOUNDSCHECK is on."""
    array, index = place
    view = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for edge in (index, builder.add(index, WORD(size - 1))):
            cgutils.do_boundscheck(context, builder, edge, view.nitems, 0)
    return builder.bitcast(builder.gep(view.data, [index]), llvm_type.as_pointer())


@intrinsic
def load_word(_: Any, array: Any, index: Any) -> Any:
    """The eight bytes at `index` as a uint64, on a little-endian machine."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(pointer_to(context, builder, array, arguments, WORD, 8), align=1)

    return types.uint64(array, types.int64), generate


@intrinsic
def store_word(_: Any, array: Any, index: Any, word: Any) -> Any:
    """The reverse of `load_word`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = pointer_to(context, builder, array, arguments[:2], WORD, 8)
        builder.store(arguments[2], address, align=1)
        return context.get_dummy_value()

    return types.void(array, types.int64, types.uint64), generate


@intrinsic
def add_scaled(_: Any, target: Any, at: Any, source: Any, start: Any, factor: Any) -> Any:
    """`target[at : at + 4] += factor * source[start : start + 4]`, for float64 arrays."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), 4)
        sums = pointer_to(context, builder, target, arguments[0:2], vector, 4)
        terms = pointer_to(context, builder, source, arguments[2:4], vector, 4)
        factors = ir.Constant(vector, ir.Undefined)
        for lane in range(4):
            factors = builder.insert_element(factors, arguments[4], WORD(lane))
        scaled = builder.fmul(factors, builder.load(terms, align=8))
        builder.store(builder.fadd(builder.load(sums, align=8), scaled), sums, align=8)
        return context.get_dummy_value()

    return types.void(target, types.int64, source, types.int64, types.float64), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Starts loading `array[index]` into the cache. Harmless for an index out of range."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flag = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for_reading, keep_in_all_levels, data_cache = flag(0), flag(3), flag(1)
        builder.call(function, [address, for_reading, keep_in_all_levels, data_cache])
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """The position of the lowest set bit of a uint64, or 64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


@inlined
def low_bits(count: int) -> np.uint64:
    """A uint64 with its lowest `count` bits set; all of them from 64 up."""
    return ~np.uint64(0) if count >= 64 else (np.uint64(1) << np.uint64(count)) - np.uint64(1)


@inlined
def decode_utf8(text: Bytes, at: int) -> tuple[int, int]:
    """The code point at `at`, and its length in bytes."""
    code = int(text[np.uint64(at)])
    if code < 0x80:
        return code, 1
    length = 2 + (code >= 0xE0) + (code >= 0xF0)
    code &= 0x7F >> length
    for index in range(at + 1, min(at + length, len(text))):
        code = code << 6 | int(text[index]) & 0x3F
    return min(code, 0x10FFFF), length


@inlined
def copy_bytes(source: Bytes, start: int, target: Bytes, at: int, length: int) -> None:
    """Copies `length` bytes, and may spoil the next 16 of `target`: fill it from left to right."""
    if start + length + 16 <= len(source) and at + length + 16 <= len(target):
        # Most spans are short, and copying a fixed amount saves a mispredicted branch on each.
        store_word(target, at, load_word(source, start))
        store_word(target, at + 8, load_word(source, start + 8))
        done = 16
        while done < length:
            store_word(target, at + done, load_word(source, start + done))
            done += 8
    else:
        for done in range(length):
            target[at + done] = source[start + done]
