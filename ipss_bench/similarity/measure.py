"""The public form of a similarity measure, and what its two functions are given."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from math import isfinite
from numbers import Real
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

from ipss_bench.errors import InputError, nearest

if TYPE_CHECKING:
    from ipss_bench.data.ratings import Scale

Sums = tuple[float, ...]
Value = bool | int | float | str


class User(NamedTuple):
    count: int  # type: ignore[assignment]
    mean: float
    std: float
    bias: float


class Item(NamedTuple):
    count: int  # type: ignore[assignment]
    mean: float
    std: float
    bias: float
    norm: float
    residual_norm: float


class CoRating(NamedTuple):
    """One user's two ratings: `x` of `i`, the item being predicted, and `y` of its neighbour `j`."""

    x: float
    y: float
    x_residual: float
    y_residual: float
    user: User
    i: Item
    j: Item
    scale: Scale
    params: Any


class Pair(NamedTuple):
    n: int
    i: Item
    j: Item
    scale: Scale
    params: Any


Terms = Callable[[CoRating], Any]
Finish = Callable[[Any, Pair], Any]


@dataclass(frozen=True, eq=False)
class Measure:
    """A similarity: `terms(r)` is summed over two items' co-raters, and `finish(sums, pair)` gives the value.

    `params` holds each parameter's default. Either function may be a mapping from the values of a text
    parameter to functions. `search` lists values of parameters for tuning to try. `symmetric` promises
    sim(i, j) = sim(j, i), which halves the work. The rest describes the measure in tables and listings.
    """

    terms: Terms | Mapping[str, Terms]
    finish: Finish | Mapping[str, Finish]
    params: Mapping[str, Value] = field(default_factory=dict)
    symmetric: bool = False
    _: KW_ONLY
    search: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    name: str = ""
    formula: str = ""
    source: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.params, Mapping):
            raise InputError('a Measure\'s params must give each default by name, as in params={"h": 50}.')
        for role, given in (("terms", self.terms), ("finish", self.finish)):
            for function in given.values() if isinstance(given, Mapping) else [given]:
                if not isinstance(getattr(function, "py_func", function), FunctionType):
                    raise InputError(f"a Measure's {role} must be a plain function, not {function!r}.")
            if isinstance(given, Mapping) and self._chooser(given) is None:
                raise InputError(
                    f"a Measure's {role} is a mapping, so a parameter must default to one of its keys."
                )
        for name, default in self.params.items():
            if not (isinstance(name, str) and name.isidentifier() and isinstance(default, str | Real)):
                raise InputError(
                    f"the parameter {name!r} needs a plain name and a number or text as its default."
                )

    def __reduce__(self) -> tuple[Any, ...]:
        from ipss_bench.similarity.pickling import reduce_measure

        return reduce_measure(self)

    def __deepcopy__(self, memo: Any = None) -> Measure:
        return self

    __copy__ = __deepcopy__

    def readings(self) -> dict[str, list[Value]]:
        """Every value of each parameter that is a choice rather than a number."""
        readings: dict[str, list[Value]] = {
            name: [True, False] for name, default in self.params.items() if isinstance(default, bool)
        }
        for given in (self.terms, self.finish):
            if isinstance(given, Mapping):
                readings[str(self._chooser(given))] = list(given)
        return readings

    def check(self, name: str, value: object) -> None:
        """Raises InputError unless `value` suits the parameter."""
        default, allowed = self.params[name], self.readings().get(name)
        if isinstance(default, bool):
            if not isinstance(value, bool):
                raise InputError(f"{name} must be true or false, not {value!r}.")
        elif isinstance(default, str):
            if allowed and value not in allowed:
                hint = nearest(value, map(str, allowed), listing=False)
                raise InputError(f"{name}: {value!r} is not one of {allowed}. {hint}".strip())
            if not isinstance(value, str):
                raise InputError(f"{name} must be text, not {value!r}.")
        elif isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
            raise InputError(f"{name} must be a number, not {value!r}.")

    def functions(self, params: Mapping[str, Value]) -> tuple[Terms, Finish]:
        """The `terms` and `finish` that these parameter values choose."""

        def chosen(given: Any) -> Any:
            return given[params[str(self._chooser(given))]] if isinstance(given, Mapping) else given

        return chosen(self.terms), chosen(self.finish)

    def _chooser(self, functions: Mapping[str, Any]) -> str | None:
        return next((name for name, default in self.params.items() if default in functions), None)
