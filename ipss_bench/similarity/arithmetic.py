"""Compiles a measure's functions so that their arithmetic means what its author expects.

Left to numba, `1 / (1 + 1 / 0)` is 0 and `3 ** -1` is 0. Here a division by zero gives NaN, which `min` and
`max` pass on, so that the pair ends as not neighbours; and a power is taken in floats.
"""

import builtins
import operator
from collections.abc import Callable
from math import nan
from types import FunctionType
from typing import Any

import numba
from numba.core import ir, types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.untyped_passes import IRProcessing
from numba.extending import intrinsic


def _on_numbers(change: Callable[[Any, Any], Any]) -> Any:
    """A function that turns a number into a float and changes it, and leaves an array alone."""

    @intrinsic
    def apply(typing: Any, operand: Any) -> Any:
        is_number = isinstance(operand, types.Integer | types.Float | types.Boolean)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if is_number:
                return change(builder, context.cast(builder, values[0], operand, types.float64))
            context.nrt.incref(builder, operand, values[0])
            return values[0]

        return (types.float64 if is_number else operand)(operand), emit

    return apply


_as_float = _on_numbers(lambda builder, x: x)
_as_divisor = _on_numbers(
    lambda builder, x: builder.select(builder.fcmp_ordered("==", x, x.type(0)), x.type(nan), x)
)
_GUARDS = {operator.truediv: ("rhs", _as_divisor), operator.pow: ("lhs", _as_float)}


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
                        side, guard = _GUARDS[operation]
                        setattr(value, side, _call(block.scope, guard, [getattr(value, side)], body, at))
                body.append(statement)
            block.body = body
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


class _Compiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_GuardOperands, IRProcessing)
        pipeline.finalize()
        return [pipeline]


def compile_plain(function: FunctionType) -> Any:
    return numba.njit(
        function,
        pipeline_class=_Compiler,
        error_model="numpy",
        boundscheck=True,
        _nrt=True,
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
