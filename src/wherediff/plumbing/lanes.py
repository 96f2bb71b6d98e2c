"""64 float32 values that a compiled loop can hold in registers and treat as one number.

LLVM lowers each operation to whatever vectors the processor has. Its own vectoriser finds neither the register
blocking nor the filtered appends that a neighbour search lives on. A mask is an int64 with a bit for each lane.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, extending, types
from numba.core import cgutils

LANES = 64
_STATED, _AVX = (getattr(config, name) for name in ("CPU_FEATURES", "ENABLE_AVX"))  # defined only at run time
#: With AVX-512, four sets of lanes fit in the registers, and one instruction filters 16 values.
WIDE = (
    bool(_AVX and binding.get_host_cpu_features().get("avx512f"))
    if _STATED is None
    else "+avx512f" in _STATED.split(",")
)

_FLOAT, _INT, _MASK = ir.FloatType(), cgutils.int32_t, ir.IntType(LANES)
_VECTOR = ir.VectorType(_FLOAT, LANES)
#: The lanes of one AVX-512 register, which are also those of one cache line.
_PART = 16
_ITEM_BYTES = np.dtype(np.float32).itemsize


class _Lanes(types.Type):
    """A vector of floats, as numba knows it."""


_lanes = _Lanes("lanes")
extending.register_model(_Lanes)(lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _VECTOR))
# Callers leave out the first argument of an intrinsic, which type checkers cannot follow.
intrinsic: Callable[..., Any] = extending.intrinsic


def aligned(shape: tuple[int, ...]) -> np.ndarray:
    """Return an empty float32 array that starts on a cache line, so that no load of lanes straddles two."""
    size = math.prod(shape)
    room = np.empty(size + _PART, np.float32)
    return room[-room.ctypes.data // _ITEM_BYTES % _PART :][:size].reshape(shape)


def _call(builder: ir.IRBuilder, name: str, returns: ir.Type, *values: ir.Value) -> ir.Value:
    kind = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _pick(builder: ir.IRBuilder, vector: ir.Value, lanes: list[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes))


def _operation(returns: types.Type, emit: Callable[..., ir.Value], *kinds: Any) -> tuple[Any, Any]:
    """Return a signature and its code. `emit` gets lanes for any float, and an address for (array, index)."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        operands: list[ir.Value] = []
        for position, (kind, value) in enumerate(zip(kinds, values, strict=True)):
            if isinstance(kind, types.Float):
                single = context.cast(builder, value, kind, types.float32)
                value = _pick(builder, builder.insert_element(_VECTOR(None), single, _INT(0)), [0] * LANES)
            elif isinstance(kind, types.Integer):
                value = context.cast(builder, value, kind, types.int64)
            elif isinstance(kind, types.BaseAnonymousTuple):
                array_kind = kinds[position - 1]
                array = context.make_array(array_kind)(context, builder, operands.pop())
                parts = zip(cgutils.unpack_tuple(builder, value), kinds[position], strict=True)
                index = [context.cast(builder, part, part_kind, types.intp) for part, part_kind in parts]
                value = cgutils.get_item_pointer(context, builder, array_kind, array, index)
            operands.append(value)
        result = emit(builder, *operands)
        return context.get_dummy_value() if returns is types.none else result

    return returns(*kinds), generate


def _load(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
    return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=_ITEM_BYTES)


def _store(builder: ir.IRBuilder, address: ir.Value, vector: ir.Value) -> None:
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=_ITEM_BYTES)


def _fused(builder: ir.IRBuilder, total: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
    return _call(builder, f"llvm.fmuladd.v{total.type.count}f32", total.type, a, b, total)


def _append_by_compressing(builder: ir.IRBuilder, address: ir.Value, vector: ir.Value, mask: ir.Value) -> None:
    """Compress in registers: doing so straight into memory is very slow on some processors."""
    for start in range(0, LANES, _PART):
        part = _pick(builder, vector, list(range(start, start + _PART)))
        bits = builder.trunc(builder.lshr(mask, _MASK(start)), ir.IntType(_PART))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), _PART))
        _store(builder, address, _call(builder, "llvm.x86.avx512.mask.compress.v16f32", part.type, part, part, flags))
        address = builder.gep(address, [builder.ctpop(builder.zext(bits, _MASK))])


def _append_one_by_one(builder: ir.IRBuilder, address: ir.Value, vector: ir.Value, mask: ir.Value) -> None:
    values = builder.bitcast(cgutils.alloca_once_value(builder, vector), address.type)
    left = cgutils.alloca_once_value(builder, mask)
    with cgutils.for_range(builder, builder.ctpop(mask)) as loop:
        bits = builder.load(left)
        value = builder.load(builder.gep(values, [builder.cttz(bits, cgutils.true_bit)]))
        builder.store(value, builder.gep(address, [loop.index]))
        builder.store(builder.and_(bits, builder.sub(bits, _MASK(1))), left)


def _add_bits(builder: ir.IRBuilder, address: ir.Value, mask: ir.Value) -> None:
    counters = ir.VectorType(cgutils.int8_t, LANES)
    ones = builder.zext(builder.bitcast(mask, ir.VectorType(ir.IntType(1), LANES)), counters)
    _store(
        builder,
        address,
        builder.add(builder.load(builder.bitcast(address, counters.as_pointer()), align=_ITEM_BYTES), ones),
    )


@intrinsic
def add_bits(_: Any, array: Any, index: Any, mask: Any) -> Any:
    """Add a mask's bits to the 64 bytes that start at an index, the lowest bit to the first."""
    return _operation(types.none, _add_bits, array, index, mask)


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """Return a number in every lane."""
    return _operation(_lanes, lambda builder, vector: vector, value)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return the bits of the 64 four-byte items that start at an index, given as a tuple."""
    return _operation(_lanes, _load, array, index)


@intrinsic
def store(_: Any, array: Any, index: Any, values: Any) -> Any:
    """Write 64 items from an index on."""
    return _operation(types.none, _store, array, index, values)


@intrinsic
def append(_: Any, array: Any, index: Any, values: Any, mask: Any) -> Any:
    """Write the lanes in a mask side by side from an index on. The rest of those 64 items may be overwritten."""
    return _operation(types.none, _append_by_compressing if WIDE else _append_one_by_one, array, index, values, mask)


@intrinsic
def plus(_: Any, a: Any, b: Any) -> Any:
    return _operation(_lanes, ir.IRBuilder.fadd, a, b)


@intrinsic
def minus(_: Any, a: Any, b: Any) -> Any:
    return _operation(_lanes, ir.IRBuilder.fsub, a, b)


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    return _operation(_lanes, lambda builder, u, v: builder.select(builder.fcmp_ordered(">", u, v), u, v), a, b)


@intrinsic
def plus_product(_: Any, total: Any, a: Any, b: Any) -> Any:
    """Return total + a * b."""
    return _operation(_lanes, _fused, total, a, b)


@intrinsic
def plus_square(_: Any, total: Any, a: Any) -> Any:
    """Return total + a * a."""
    return _operation(_lanes, lambda builder, t, u: _fused(builder, t, u, u), total, a)


@intrinsic
def at_most(_: Any, a: Any, b: Any) -> Any:
    """Return the mask of a <= b, which a NaN never joins."""
    return _operation(types.int64, lambda builder, u, v: builder.bitcast(builder.fcmp_ordered("<=", u, v), _MASK), a, b)


@intrinsic
def lane_count(_: Any, mask: Any) -> Any:
    return _operation(types.int64, ir.IRBuilder.ctpop, mask)


@intrinsic
def first_lane(_: Any, mask: Any) -> Any:
    return _operation(types.int64, lambda builder, bits: builder.cttz(bits, cgutils.false_bit), mask)
