"""Compiles a measure's functions so that their arithmetic means what its author expects.

Left to numba, `1 / (1 + 1 / 0)` is 0 and `3 ** -1` is 0. Here a division by zero gives NaN, which `min` and
`max` pass on; a function that branches on a NaN, or takes `//` or `%` by zero, returns NaN; and so the pair
ends as not neighbours. A power is taken in floats.
"""

import builtins
import operator
from collections.abc import Callable
from math import nan
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core import ir, types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.untyped_passes import IRProcessing
from numba.extending import intrinsic

_NUMBER = types.Integer | types.Float | types.Boolean


def _on_numbers(result: Any, emit_for: Callable[..., Any], otherwise: Any = None) -> Any:
    """A function of two numbers, as floats. Given an array it returns `otherwise`, or else its first."""

    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        are_numbers = isinstance(a, _NUMBER) and isinstance(b, _NUMBER)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if are_numbers:
                pairs = zip(values, (a, b), strict=True)
                return emit_for(builder, *(context.cast(builder, *pair, types.float64) for pair in pairs))
            if otherwise is not None:
                return context.get_constant(result, otherwise)
            context.nrt.incref(builder, a, values[0])
            return values[0]

        return (result if are_numbers or otherwise is not None else a)(a, b), emit

    return apply


def _is_zero(builder: Any, x: Any) -> Any:
    return builder.fcmp_ordered("==", x, x.type(0))


def _nan_where(builder: Any, condition: Any, x: Any) -> Any:
    return builder.select(condition, x.type(nan), x)


def _safe_base(builder: Any, base: Any, power: Any) -> Any:
    divides = builder.fcmp_ordered("<", power, power.type(0))
    return _nan_where(builder, builder.and_(divides, _is_zero(builder, base)), base)


_as_base = _on_numbers(types.float64, _safe_base)
_as_divisor = _on_numbers(types.float64, lambda builder, x, _: _nan_where(builder, _is_zero(builder, x), x))
_by_zero = _on_numbers(types.boolean, lambda builder, _, x: _is_zero(builder, x), False)
_unordered = _on_numbers(types.boolean, lambda builder, a, b: builder.fcmp_unordered("uno", a, b), False)

# The operand to replace, the other one, and the replacement.
_GUARDS = {operator.truediv: ("rhs", "lhs", _as_divisor), operator.pow: ("lhs", "rhs", _as_base)}
# Operations whose result cannot carry a NaN, and the test for when it should have.
_SPOILERS = {
    **dict.fromkeys((operator.floordiv, operator.mod), _by_zero),
    **dict.fromkeys((operator.lt, operator.le, operator.gt, operator.ge), _unordered),
}


def _spoiler(spoilable: Any) -> Any:
    """A function of a result and a flag. Numbers of these kinds become floats, and NaN if the flag is set."""

    def widened(kind: Any) -> Any:
        if isinstance(kind, types.BaseTuple) and not isinstance(kind, types.BaseNamedTuple):
            return types.Tuple([widened(part) for part in kind])
        return types.float64 if isinstance(kind, spoilable) else kind

    @intrinsic
    def apply(typing: Any, result: Any, spoilt: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            def changed(value: Any, kind: Any) -> Any:
                if isinstance(kind, types.BaseTuple):
                    parts = [changed(builder.extract_value(value, n), part) for n, part in enumerate(kind)]
                    return context.make_tuple(builder, kind, parts)
                return _nan_where(builder, values[1], value) if kind == types.float64 else value

            context.nrt.incref(builder, result, values[0])
            return changed(context.cast(builder, values[0], result, widened(result)), widened(result))

        return widened(result)(result, types.boolean), emit

    return apply


@numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _least(a: Any, b: Any) -> Any:
    return b if b < a or b != b else a


@numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _greatest(a: Any, b: Any) -> Any:
    return b if b > a or b != b else a


def _call(scope: ir.Scope, function: Any, arguments: list[ir.Var], body: list[ir.Stmt], at: ir.Loc) -> ir.Var:
    callee, result = scope.make_temp(at), scope.make_temp(at)
    body.append(ir.Assign(ir.Global("guard", function, at), callee, at))
    body.append(ir.Assign(ir.Expr.call(callee, arguments, (), at), result, at))
    return result


@register_pass(mutates_CFG=False, analysis_only=False)
class _GuardOperands(FunctionPass):
    _name = "ipss_bench_guard_operands"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        extremes: dict[str, Any] = {}
        # Our own functions pass a NaN on as they are written, and the checks would slow them by up to half.
        is_ours = Path(state.func_ir.loc.filename).is_relative_to(Path(__file__).parents[1] / "similarity")
        entry = state.func_ir.blocks[min(state.func_ir.blocks)]
        spoilt = entry.scope.redefine("ipss_bench_spoilt", entry.loc)
        entry.body.insert(0, ir.Assign(ir.Const(False, entry.loc), spoilt, entry.loc))
        for block in state.func_ir.blocks.values():
            body: list[ir.Stmt] = []
            for statement in block.body:
                value: Any = getattr(statement, "value", None)
                at = statement.loc
                kind = value.op if isinstance(value, ir.Expr) else None
                if isinstance(value, ir.Global) and (
                    value.value is builtins.min or value.value is builtins.max
                ):
                    extremes[statement.target.name] = _least if value.value is builtins.min else _greatest
                elif kind == "call" and value.func.name in extremes and len(value.args) > 1:
                    statement.value = value.args[0]
                    for argument in value.args[1:]:
                        pair = [statement.value, argument]
                        statement.value = _call(block.scope, extremes[value.func.name], pair, body, at)
                elif kind in ("binop", "inplace_binop"):
                    operation = value.fn if kind == "binop" else value.immutable_fn
                    if operation in _GUARDS:
                        side, other, guard = _GUARDS[operation]
                        operands = [getattr(value, side), getattr(value, other)]
                        setattr(value, side, _call(block.scope, guard, operands, body, at))
                    elif operation in _SPOILERS and not is_ours:
                        now = _call(block.scope, _SPOILERS[operation], [value.lhs, value.rhs], body, at)
                        body.append(ir.Assign(ir.Expr.binop(operator.or_, spoilt, now, at), spoilt, at))
                elif kind == "cast":  # what a `return` returns
                    value.value = _call(block.scope, state.pipeline.spoiler, [value.value, spoilt], body, at)
                body.append(statement)
            block.body = body
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


class _HelperCompiler(CompilerBase):
    spoiler = _spoiler(types.Float)  # a helper's integer may be wanted as an index

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_GuardOperands, IRProcessing)
        pipeline.finalize()
        return [pipeline]


class _Compiler(_HelperCompiler):
    spoiler = _spoiler(_NUMBER)


def compile_plain(function: FunctionType, is_helper: bool = True) -> Any:
    return numba.njit(
        function,
        pipeline_class=_HelperCompiler if is_helper else _Compiler,
        error_model="numpy",
        boundscheck=True,
        _nrt=True,
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
