"""What an evaluation asks for."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt

from ipss_bench.metrics import LIST_METRICS, METRICS
from ipss_bench.util.list_fields import Sizes, as_list
from ipss_bench.util.strict import Strict

STEPS_OF_FIVE = tuple(range(5, 55, 5))


class ListProtocol(Strict):
    """How top-N lists are judged."""

    n: Sizes = STEPS_OF_FIVE
    relevant: float | None = None
    candidates: Literal["all", "test"] = "all"
    users: PositiveInt | None = None
    seed: NonNegativeInt = 0
    metrics: Annotated[
        tuple[Literal[LIST_METRICS], ...],  # type: ignore[valid-type]
        BeforeValidator(as_list),
        Field(min_length=1),
        AfterValidator(lambda names: tuple(name for name in LIST_METRICS if name in names)),
    ] = LIST_METRICS[:3]
    recall: Literal["per_user", "pooled"] = "pooled"


class Tune(Strict):
    aim: Literal[("rmse", "mae", *LIST_METRICS)] = "rmse"  # type: ignore[valid-type]
    budget: PositiveInt = 40
    validation: float = Field(default=0.2, gt=0, lt=1)
    users: PositiveInt | None = None
    seed: NonNegativeInt = 0
    n: PositiveInt = 10
    space: dict[str, Annotated[tuple[Any, ...], BeforeValidator(as_list), Field(min_length=1)]] = {}

    @property
    def ranks(self) -> bool:
        return METRICS[self.aim].kind == "lists"


class Key(NamedTuple):
    """Names one number of a result table. Only an untuned kNN has a k and a score."""

    metric: str
    k: Any = None
    n: int | None = None
    score: str | None = None


def k_distance(one: Any, other: Any) -> float:
    """How far apart two values of k are. `all` is beyond every number, and a model has none."""
    one, other = (1e18 if k == "all" else k or 0 for k in (one, other))
    return abs(one - other)
