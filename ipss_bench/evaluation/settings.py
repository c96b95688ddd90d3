"""What an evaluation asks for."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt

from ipss_bench.models.knn.settings import Score
from ipss_bench.util.strict import Strict

STEPS_OF_FIVE = tuple(range(5, 55, 5))
ERROR_METRICS = ("mae", "rmse", "coverage")
LIST_METRICS = ("precision", "recall", "ndcg")


def as_list(value: Any) -> Any:
    return (
        value
        if isinstance(value, list | tuple | range) or hasattr(value, "shape") and value.shape
        else [value]
    )


Sizes = Annotated[
    tuple[Annotated[int, Field(gt=0, le=1_000_000)], ...],
    BeforeValidator(as_list),
    Field(min_length=1),
    AfterValidator(lambda sizes: tuple(sorted(set(sizes)))),
]
Scores = Annotated[
    tuple[Score, ...],
    BeforeValidator(as_list),
    Field(min_length=1),
    AfterValidator(lambda scores: tuple(dict.fromkeys(scores))),
]


class Ranking(Strict):
    k: Sizes = (10,)
    n: Sizes = STEPS_OF_FIVE
    score: Scores = ("prediction", "weighted_sum")
    relevant: float | None = None
    candidates: Literal["all", "test"] = "all"
    users: PositiveInt | None = None
    seed: NonNegativeInt = 0


class Key(NamedTuple):
    """Names one number of a result table. A baseline or a tuned measure has no k and no score."""

    metric: str
    k: int | None = None
    n: int | None = None
    score: str | None = None
