"""A SIMD value for Numba: `LANES` float32 numbers that kernels treat like one.

Numba vectorises only innermost loops, so loops over classes and channels would have to pass every
intermediate through memory. With these values they stay in registers, on any processor that LLVM
knows. Arithmetic, comparisons, `abs`, `min` and `max` work, also against plain numbers.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from fuzzyseg.arrays import Array

LANES = 64
# Running sums are folded to this many lanes, so that those of all classes fit the L1 cache.
FOLDED = 16

Lanes = Any  # The type exists only in compiled code.
intrinsic: Any = extending.intrinsic  # Untyped, as callers leave out the first argument.

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS = ir.VectorType(_FLOAT, LANES)
_FAST = ("contract",)
_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))
# How many samples ahead `load` asks for memory. Kernels read many rows at once, in short runs
# that processors do not predict.
_AHEAD = 4 * LANES


class _VectorType(types.Type):
    pass


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        bits = ir.VectorType(ir.IntType(1), LANES)
        super().__init__(manager, kind, _FLOATS if kind == _lanes else bits)


_lanes, _flags = _VectorType("lanes"), _VectorType("lane_flags")


def bank(rows: int, width: int = LANES) -> Array:
    """Return zeroed scratch for `get` and `put`, or with `FOLDED` for `add_to`, on cache lines."""
    raw = np.zeros(rows * width + 16, np.float32)
    skip = -raw.ctypes.data % 64 // 4
    return raw[skip : skip + rows * width].reshape(rows, width)


# The next five work on numbers too, so that one rule serves lanes, scalar loops and the GPU.


def where(condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no`."""
    return yes if condition else no


def rint(x: Any) -> Any:
    """The nearest whole number, as a float."""
    return np.rint(x)


def exponent_of(x: Any) -> Any:
    """The whole number nearest to log2 x, as a float, for normal x > 0."""
    return np.float32(math.frexp(x * math.sqrt(2))[1] - 1)


def times_two_to(x: Any, whole: Any) -> Any:
    """x · 2^whole, where x and the product are normal numbers."""
    return np.float32(math.ldexp(x, int(whole)))


def mantissa_of(x: Any) -> Any:
    """x / 2^exponent_of(x), which lies between √½ and √2."""
    return np.float32(math.ldexp(x, 1 - math.frexp(x * math.sqrt(2))[1]))


def _like(model: ir.Value, element: ir.Type) -> ir.Type:
    is_vector = isinstance(model.type, ir.VectorType)
    return ir.VectorType(element, model.type.count) if is_vector else element


def _call(builder: ir.IRBuilder, name: str, returns: ir.Type, *values: ir.Value) -> ir.Value:
    signature = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _llvm_unary(name: str) -> Callable[..., ir.Value]:
    return lambda b, x: _call(
        b, f"llvm.{name}.{'f32' if x.type == _FLOAT else 'v64f32'}", x.type, x
    )


def _exponent_bits(b: ir.IRBuilder, x: ir.Value) -> ir.Value:
    ints = _like(x, _INT)
    return b.and_(b.sub(b.bitcast(x, ints), ints(_ROOT_HALF_BITS)), ints(-1 << 23))


def _emit_exponent_of(b: ir.IRBuilder, x: ir.Value) -> ir.Value:
    return b.sitofp(b.ashr(_exponent_bits(b, x), _like(x, _INT)(23)), x.type)


def _emit_mantissa_of(b: ir.IRBuilder, x: ir.Value) -> ir.Value:
    return b.bitcast(b.sub(b.bitcast(x, _like(x, _INT)), _exponent_bits(b, x)), x.type)


def _emit_times_two_to(b: ir.IRBuilder, x: ir.Value, whole: ir.Value) -> ir.Value:
    ints = _like(x, _INT)
    return b.bitcast(b.add(b.bitcast(x, ints), b.shl(b.fptosi(whole, ints), ints(23))), x.type)


def _splat(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))


def _define(
    function: Any, arity: int, emit: Callable[..., ir.Value], gives: types.Type = _lanes
) -> None:
    """Make `function` compile to `emit(builder, *float32 operands)`, spreading numbers to lanes."""
    is_ours = getattr(function, "__module__", None) == __name__

    def result(*kinds: types.Type) -> types.Type | None:
        if not all(isinstance(kind, _VectorType | types.Number | types.Boolean) for kind in kinds):
            return None
        if any(isinstance(kind, _VectorType) for kind in kinds):
            return gives
        return types.float32 if is_ours else None

    typer: list[Any] = [
        lambda a: result(a),
        lambda a, b: result(a, b),
        lambda a, b, c: result(a, b, c),
    ]
    type_callable(function)(lambda _: typer[arity - 1])

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        operands = []
        for value, kind in zip(values, signature.args, strict=True):
            if isinstance(kind, types.Number):
                value = context.cast(builder, value, kind, types.float32)
                value = value if signature.return_type == types.float32 else _splat(builder, value)
            operands.append(value)
        return emit(builder, *operands)

    if is_ours:
        lower_builtin(function, *[types.Any] * arity)(lower)
        return
    mixed = [(_VectorType, types.Number), (types.Number, _VectorType)] if arity == 2 else []
    for kinds in [(_VectorType,) * arity, *mixed]:
        lower_builtin(function, *kinds)(lower)


for _name, _method in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define(_function, 2, lambda b, x, y, op=_method: getattr(b, op)(x, y, flags=_FAST))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define(getattr(operator, _name), 2, lambda b, x, y, s=_sign: b.fcmp_ordered(s, x, y), _flags)
_define(min, 2, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
_define(max, 2, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
_define(operator.neg, 1, lambda b, x: b.fneg(x))
_define(abs, 1, _llvm_unary("fabs"))
_define(math.sqrt, 1, _llvm_unary("sqrt"))
_define(rint, 1, _llvm_unary("rint"))
_define(where, 3, lambda b, condition, yes, no: b.select(condition, yes, no))
_define(exponent_of, 1, _emit_exponent_of)
_define(mantissa_of, 1, _emit_mantissa_of)
_define(times_two_to, 2, _emit_times_two_to)


def _address(context: Any, builder: ir.IRBuilder, kind: Any, array: Any, *index: Any) -> Any:
    """Return a pointer to array[index], and the number of items from there to the row's end."""
    view = context.make_array(kind)(context, builder, array)
    length = cgutils.unpack_tuple(builder, view.shape)[-1]
    pointer = cgutils.get_item_pointer(context, builder, kind, view, index)
    return pointer, builder.sub(length, index[-1])


def _row(context: Any, builder: ir.IRBuilder, kind: Any, array: Any, row: Any, width: int) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, ir.VectorType(_FLOAT, width).as_pointer()), [row])


def _first(builder: ir.IRBuilder, count: ir.Value) -> ir.Value:
    numbers = ir.VectorType(_INT, LANES)([_INT(lane) for lane in range(LANES)])
    return builder.icmp_signed("<", numbers, _splat(builder, builder.trunc(count, _INT)))


def _is_c_array(kind: Any, dtype: Any = types.float32) -> bool:
    return isinstance(kind, types.Array) and kind.layout == "C" and kind.dtype == dtype


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """spread(x): the number in every lane."""
    return _lanes(types.float32), lambda context, builder, _, values: _splat(builder, values[0])


@intrinsic
def load(_: Any, array: Any, row: Any, at: Any) -> Any:
    """load(array, row, at): lanes from a C-ordered 2-D array, with 0 past the row's end."""

    def emit(context: Any, b: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        pointer, left = _address(context, b, array, *values)
        for line in range(_AHEAD, _AHEAD + LANES, 16):
            ahead = b.bitcast(b.gep(pointer, [_INT(line)]), cgutils.voidptr_t)
            _call(b, "llvm.prefetch.p0", ir.VoidType(), ahead, _INT(0), _INT(3), _INT(1))
        pointer, loaded = b.bitcast(pointer, _FLOATS.as_pointer()), cgutils.alloca_once(b, _FLOATS)
        with b.if_else(b.icmp_signed(">=", left, left.type(LANES)), likely=True) as (whole, part):
            with whole:
                b.store(b.load(pointer, align=4), loaded)
            with part:
                spare = cgutils.alloca_once(b, _FLOATS)
                b.store(_FLOATS(None), spare)
                cgutils.raw_memcpy(b, spare, pointer, left, 4)
                b.store(b.load(spare), loaded)
        return b.load(loaded)

    return (_lanes(array, types.intp, types.intp), emit) if _is_c_array(array) else None


@intrinsic
def peek(_: Any, array: Any, row: Any, at: Any) -> Any:
    """peek(array, row, at): `load` for cached data that surely runs `LANES` further."""

    def emit(context: Any, b: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        pointer, _ = _address(context, b, array, *values)
        return b.load(b.bitcast(pointer, _FLOATS.as_pointer()), align=4)

    return (_lanes(array, types.intp, types.intp), emit) if _is_c_array(array) else None


@intrinsic
def store(_: Any, array: Any, row: Any, at: Any, value: Any) -> Any:
    """store(array, row, at, lanes): into a C-ordered 2-D float32 or unsigned array, to its end."""

    def emit(context: Any, b: ir.IRBuilder, _: Any, values: Any) -> None:
        pointer, left = _address(context, b, array, *values[:3])
        items = values[3]
        if array.dtype != types.float32:
            narrow = _like(items, context.get_data_type(array.dtype))
            items = b.trunc(b.fptosi(items, _like(items, _INT)), narrow)
        pointer = b.bitcast(pointer, items.type.as_pointer())
        with b.if_else(b.icmp_signed(">=", left, left.type(LANES)), likely=True) as (whole, part):
            with whole:
                b.store(items, pointer, align=1)
            with part:
                spare = cgutils.alloca_once(b, items.type)
                b.store(items, spare)
                cgutils.raw_memcpy(b, pointer, spare, left, array.dtype.bitwidth // 8)

    if any(_is_c_array(array, dtype) for dtype in (types.float32, types.uint8, types.uint16)):
        return types.void(array, types.intp, types.intp, _lanes), emit
    return None


@intrinsic
def get(_: Any, scratch: Any, row: Any) -> Any:
    """get(bank, row): the lanes kept in that row."""

    def emit(context: Any, b: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        return b.load(_row(context, b, scratch, values[0], values[1], LANES), align=4)

    return (_lanes(scratch, types.intp), emit) if _is_c_array(scratch) else None


@intrinsic
def put(_: Any, scratch: Any, row: Any, value: Any) -> Any:
    """put(bank, row, lanes): keep lanes in that row."""

    def emit(context: Any, b: ir.IRBuilder, _: Any, values: Any) -> None:
        b.store(values[2], _row(context, b, scratch, values[0], values[1], LANES), align=4)

    return (types.void(scratch, types.intp, _lanes), emit) if _is_c_array(scratch) else None


@intrinsic
def add_to(_: Any, sums: Any, row: Any, first: Any, second: Any) -> Any:
    """add_to(folded bank, row, a, b): add the products a · b to that row's running sums."""

    def emit(context: Any, b: ir.IRBuilder, _: Any, values: Any) -> None:
        pointer = _row(context, b, sums, values[0], values[1], FOLDED)
        total = b.load(pointer, align=4)
        for start in range(0, LANES, FOLDED):
            part = ir.VectorType(_INT, FOLDED)([_INT(start + lane) for lane in range(FOLDED)])
            x, y = (b.shuffle_vector(factor, factor, part) for factor in values[2:])
            total = b.fadd(total, b.fmul(x, y, flags=("contract",)), flags=("contract",))
        b.store(total, pointer, align=4)

    return (types.void(sums, types.intp, _lanes, _lanes), emit) if _is_c_array(sums) else None


@intrinsic
def first_lanes(_: Any, count: Any) -> Any:
    """first_lanes(count): a condition that holds in the first `count` ≤ LANES lanes."""
    return _flags(types.intp), lambda context, builder, _, values: _first(builder, values[0])


@intrinsic
def any_lane(_: Any, condition: Any) -> Any:
    """any_lane(condition): whether it holds anywhere."""

    def emit(context: Any, b: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        bits = b.bitcast(values[0], ir.IntType(LANES))
        return b.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_flags), emit
