"""The `tune` block, and the settings that it searches unless told otherwise."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from ipss_bench.evaluation.settings import LIST_METRICS, as_list
from ipss_bench.util.strict import Strict

Space = dict[str, tuple[Any, ...]]

# Searched in this order, with a measure's own parameters after the first.
ERROR_SPACE: Space = {
    "rule": ("weighted_mean", "mean_centred", "baseline"),
    "exponent": (0.5, 1, 1.5, 2, 3),
    "damping": (0, 0.03, 0.1, 0.3, 1, 3),
    "k": (10, 20, 40, 80, 160),
    "shrinkage": (0, 25, 100, 400),
    "negatives": ("drop", "keep"),
}
LIST_SPACE: Space = {
    "neighbours": ("rated", "global"),
    "k": (5, 10, 20, 40, 80, 160, 320),
    "exponent": (0.5, 1, 1.5, 2, 3),
    "score": ("weighted_sum", "similarity_sum"),
    "shrinkage": (0, 25, 100, 400),
}
START = {"rule": "baseline", "damping": 0.3, "k": 40, "score": "weighted_sum"}


class Tune(Strict):
    aim: Literal["rmse", "mae", "ndcg", "precision", "recall"] = "rmse"
    budget: PositiveInt = 40
    validation: float = Field(default=0.2, gt=0, lt=1)
    users: PositiveInt | None = None
    seed: NonNegativeInt = 0
    n: PositiveInt = 10
    space: dict[str, Annotated[tuple[Any, ...], BeforeValidator(as_list), Field(min_length=1)]] = {}

    @property
    def ranks(self) -> bool:
        return self.aim in LIST_METRICS
