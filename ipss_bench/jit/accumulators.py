"""A pair's running sums as one machine vector: lane 0 counts co-raters, and the terms follow.

One vector addition serves any number of terms, where a loop over them costs a load and a store each.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.extending import intrinsic

from ipss_bench.jit.arithmetic import NUMBER, nan_if

MOST_TERMS = 31


def _width(terms: Any) -> int:
    return 1 << len(terms).bit_length()


def _vector_at(context: Any, builder: Any, array_type: Any, array: Any, row: Any, width: int) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    first = builder.gep(data, [builder.mul(row, row.type(width))], inbounds=True)
    return builder.bitcast(first, ir.VectorType(ir.DoubleType(), width).as_pointer())


def _add_at(builder: Any, pointer: Any, vector: Any) -> None:
    builder.store(builder.fadd(builder.load(pointer, align=8), vector), pointer, align=8)


@intrinsic
def as_floats(typing: Any, result: Any) -> Any:
    """What `terms` returned, as a tuple of floats. The first is NaN if they are undefined."""
    terms = result[0]
    is_tuple = isinstance(terms, types.BaseTuple)
    kinds = list(terms) if is_tuple else [terms]
    if len(kinds) > MOST_TERMS or not all(isinstance(kind, NUMBER) for kind in kinds):
        raise TypingError(f"terms must return a tuple of at most {MOST_TERMS} numbers, such as (r.x * r.y,)")
    floats = types.UniTuple(types.float64, len(kinds))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, undefined = cgutils.unpack_tuple(builder, values[0])
        pairs = zip(cgutils.unpack_tuple(builder, value) if is_tuple else [value], kinds, strict=True)
        parts = [context.cast(builder, *pair, types.float64) for pair in pairs]
        parts[:1] = [nan_if(builder, undefined, part) for part in parts[:1]]
        return context.make_tuple(builder, floats, parts)

    return floats(result), emit


@intrinsic
def as_float(typing: Any, result: Any) -> Any:
    """What `finish` returned, as a float. It is NaN if undefined."""
    if not isinstance(result[0], NUMBER):
        raise TypingError("finish must return one number on every path; return 0.0 for not neighbours")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, undefined = cgutils.unpack_tuple(builder, values[0])
        return nan_if(builder, undefined, context.cast(builder, value, result[0], types.float64))

    return types.float64(result), emit


@intrinsic
def width_of(typing: Any, terms: Any) -> Any:
    return types.intp(terms), lambda context, *_: context.get_constant(types.intp, _width(terms))


@intrinsic
def add_terms(typing: Any, sums: Any, row: Any, terms: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        width = _width(terms)
        vector = ir.Constant(ir.VectorType(ir.DoubleType(), width), [1.0] + [0.0] * (width - 1))
        for n in range(len(terms)):
            vector = builder.insert_element(
                vector, builder.extract_value(values[2], n), ir.IntType(32)(n + 1)
            )
        _add_at(builder, _vector_at(context, builder, sums, values[0], values[1], width), vector)

    return types.void(sums, types.intp, terms), emit


@intrinsic
def add_row(typing: Any, sums: Any, row: Any, table: Any, table_row: Any, like: Any) -> Any:
    """Adds a row that `add_terms` wrote earlier. Only the type of `like`, a tuple of terms, is used."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        source = _vector_at(context, builder, table, values[2], values[3], _width(like))
        target = _vector_at(context, builder, sums, values[0], values[1], _width(like))
        _add_at(builder, target, builder.load(source, align=8))

    return types.void(sums, types.intp, table, types.intp, like), emit


@intrinsic
def take_row(typing: Any, sums: Any, row: Any, like: Any) -> Any:
    """Clears a row, and returns its count, its sums, and whether those are all finite."""
    result = types.Tuple((types.intp, like, types.boolean))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _vector_at(context, builder, sums, values[0], values[1], _width(like))
        vector = builder.load(pointer, align=8)
        builder.store(ir.Constant(vector.type, None), pointer, align=8)
        count, *parts = (builder.extract_element(vector, ir.IntType(32)(n)) for n in range(len(like) + 1))
        nothing = builder.fsub(vector, vector)  # NaN in a lane that is infinite or NaN
        lanes = builder.bitcast(builder.fcmp_unordered("uno", nothing, nothing), ir.IntType(_width(like)))
        finite = builder.icmp_unsigned("==", lanes, lanes.type(0))
        count = builder.fptosi(count, context.get_value_type(types.intp))
        return context.make_tuple(builder, result, [count, context.make_tuple(builder, like, parts), finite])

    return result(sums, types.intp, like), emit
