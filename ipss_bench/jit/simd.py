"""These intrinsics give kernels vectors of 64 numbers, each number in its own *lane*.

A vector stays in registers across a loop, where a NumPy array would not. LLVM splits it into
whatever width the processor has. A *mask* is a vector of booleans.

A *strip* is a shorter vector, of 16 numbers, or 32 with AVX-512. It is for loops whose 64 lanes
would not fit in the registers. A *half* has 32 numbers on any processor. Every operation takes
these too, except those that load or make 64, and `mask_of`.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

LANES = 64
# The features that numba compiles for. The width of a strip changes no result.
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
STRIP_LANES = 32 if "+avx512f" in _FEATURES.split(",") else 16
STRIPS = LANES // STRIP_LANES
HALF_LANES = LANES // 2
_LANE = ir.IntType(32)  # the type of an index into a vector


class Vector(types.Type):
    """This is the numba type of a vector whose lanes have the type `element`."""

    def __init__(self, element: types.Type, lanes: int = LANES) -> None:
        self.element = element
        self.lanes = lanes
        super().__init__(f"Vector({element}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    """This tells numba to hold a `Vector` as an LLVM vector."""

    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _row_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, row: Any, vector: Vector
) -> Any:
    """Return a pointer to one row of a contiguous array, taken as rows as long as `vector`."""
    data = context.make_array(array_type)(context, builder, array).data
    first = builder.gep(data, [builder.mul(row, row.type(vector.lanes))], inbounds=True)
    return builder.bitcast(first, context.get_value_type(vector).as_pointer())


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """Return a vector as it is, or a number of the type `kind` in every lane of a `vector`."""
    if isinstance(kind, Vector):
        return value
    number = context.cast(builder, value, kind, vector.element)
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    in_first_lane = builder.insert_element(empty, number, _LANE(0))
    all_from_first = ir.Constant(ir.VectorType(_LANE, vector.lanes), None)
    return builder.shuffle_vector(in_first_lane, empty, all_from_first)


def _call_llvm(builder: Any, name: str, result: Any, values: list[Any], **flags: Any) -> Any:
    """Call one of LLVM's own functions, whose full name ends with the type of its last argument."""
    kinds = [value.type for value in values]
    full_name = f"llvm.{name}.v{kinds[-1].count}{kinds[-1].element.intrinsic_name}"
    function = builder.module.globals.get(full_name)
    if function is None:
        function = ir.Function(builder.module, ir.FunctionType(result, kinds), full_name)
    return builder.call(function, values, **flags)


def _loader(lanes: int) -> Any:
    """Return an intrinsic that gives one row of a contiguous array, taken as rows of `lanes`."""

    @intrinsic
    def load_row(typing: Any, array: Any, row: Any) -> Any:
        vector = Vector(array.dtype, lanes)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            array_value, at = values
            pointer = _row_pointer(context, builder, array, array_value, at, vector)
            return builder.load(pointer, align=1)

        return vector(array, types.intp), emit

    return load_row


load = _loader(LANES)
load_half = _loader(HALF_LANES)
load_strip = _loader(STRIP_LANES)


@intrinsic
def store(typing: Any, array: Any, row: Any, vector: Any) -> Any:
    """Write a vector to one row of a contiguous array, taken as rows of the vector's length."""
    stored = Vector(array.dtype, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array_value, at, lanes = values
        pointer = _row_pointer(context, builder, array, array_value, at, stored)
        builder.store(lanes, pointer, align=1)

    return types.void(array, types.intp, stored), emit


def _zero_maker(lanes: int) -> Any:
    """Return an intrinsic that gives so many zeros of an array's type."""

    @intrinsic
    def zeros_like(typing: Any, array: Any) -> Any:
        vector = Vector(array.dtype, lanes)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return ir.Constant(context.get_value_type(vector), None)

        return vector(array), emit

    return zeros_like


zeros = _zero_maker(LANES)
zero_half = _zero_maker(HALF_LANES)
zero_strip = _zero_maker(STRIP_LANES)


def _lane_by_lane(
    *,
    on_integers: Callable[..., Any] | None = None,
    on_floats: Callable[..., Any] | None = None,
    gives_mask: bool = False,
) -> Any:
    """Return an intrinsic `operation(vector, other)`, where `other` is a vector or a number."""

    @intrinsic
    def operation(typing: Any, vector: Any, other: Any) -> Any:
        apply: Any = on_floats if isinstance(vector.element, types.Float) else on_integers
        result = Vector(types.boolean, vector.lanes) if gives_mask else vector

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            left, right = values
            return apply(builder, left, _broadcast(context, builder, right, other, vector))

        return result(vector, other), emit

    return operation


def _unsigned_minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_unsigned("<", a, b), a, b)


add = _lane_by_lane(on_integers=ir.IRBuilder.add, on_floats=ir.IRBuilder.fadd)
subtract = _lane_by_lane(on_integers=ir.IRBuilder.sub)
multiply = _lane_by_lane(on_floats=ir.IRBuilder.fmul)
divide = _lane_by_lane(on_floats=ir.IRBuilder.fdiv)
lesser = _lane_by_lane(on_integers=_unsigned_minimum)
at_least = _lane_by_lane(
    on_integers=lambda builder, a, b: builder.icmp_unsigned(">=", a, b),
    on_floats=lambda builder, a, b: builder.fcmp_ordered(">=", a, b),
    gives_mask=True,
)


@intrinsic
def multiply_add(typing: Any, vector: Any, factor: Any, addend: Any) -> Any:
    """Return vector · factor + addend, where the factor is a vector or a number."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, factor_value, addends = values
        factors = _broadcast(context, builder, factor_value, factor, vector)
        return _call_llvm(builder, "fmuladd", lanes.type, [lanes, factors, addends])

    return vector(vector, factor, addend), emit


@intrinsic
def magnitude(typing: Any, vector: Any) -> Any:
    """Return the absolute value of each lane of a vector of floats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        [lanes] = values
        return _call_llvm(builder, "fabs", lanes.type, [lanes])

    return vector(vector), emit


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """Return the sum of the lanes, added in whatever order is quickest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        [lanes] = values
        number = lanes.type.element
        arguments = [number(-0.0), lanes]
        return _call_llvm(builder, "vector.reduce.fadd", number, arguments, fastmath=["reassoc"])

    return vector.element(vector), emit


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Return `chosen` in the mask's true lanes, and elsewhere `otherwise`, a vector or a number."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        condition, if_true, if_false = values
        if_false = _broadcast(context, builder, if_false, otherwise, chosen)
        return builder.select(condition, if_true, if_false)

    return chosen(mask, chosen, otherwise), emit


@intrinsic
def bits_of(typing: Any, mask: Any) -> Any:
    """Return a mask as a word that has one bit for each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(mask.lanes))
        return builder.zext(bits, ir.IntType(LANES))

    return types.uint64(mask), emit


@intrinsic
def mask_of(typing: Any, bits: Any) -> Any:
    """Return a word as a mask that has one lane for each bit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], ir.VectorType(ir.IntType(1), LANES))

    return Vector(types.boolean)(types.uint64), emit


def _conversion(element: Any, convert: Callable[..., Any]) -> Any:
    """Return an intrinsic that converts each lane of a vector to the type `element`."""

    @intrinsic
    def conversion(typing: Any, vector: Any) -> Any:
        result = Vector(element, vector.lanes)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return convert(builder, values[0], context.get_value_type(result))

        return result(vector), emit

    return conversion


widen = _conversion(types.float64, ir.IRBuilder.fpext)
narrow = _conversion(types.float32, ir.IRBuilder.fptrunc)
