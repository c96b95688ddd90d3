"""Settings that hold a list, for which a single value will do."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field


def as_list(value: Any) -> Any:
    is_array = getattr(value, "ndim", 0) > 0
    return value if is_array or isinstance(value, list | tuple | range) else [value]


Size = Annotated[int, Field(gt=0, le=1_000_000_000)]
Sizes = Annotated[
    tuple[Size, ...],
    BeforeValidator(as_list),
    Field(min_length=1),
    AfterValidator(lambda sizes: tuple(sorted(set(sizes)))),
]
