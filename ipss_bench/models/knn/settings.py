"""The choices that turn a similarity into predictions and top-N lists."""

from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from ipss_bench.models.predictions import Fallback
from ipss_bench.util.list_fields import Sizes, as_list
from ipss_bench.util.strict import Strict

Score = Literal["prediction", "weighted_sum", "similarity_sum"]
Scores = Annotated[
    tuple[Score, ...],
    BeforeValidator(as_list),
    Field(min_length=1),
    AfterValidator(lambda scores: tuple(dict.fromkeys(scores))),
]
Ks = Sizes
_OWN_FALLBACK: dict[str, Fallback] = {"weighted_mean": "user", "mean_centred": "item", "baseline": "bias"}


class Adjustment(Strict):
    """For any measure, sim becomes (sim · n / (n + shrinkage)) ^ exponent, or 0 where n < min_count."""

    shrinkage: NonNegativeFloat = 0
    min_count: NonNegativeInt = 1
    exponent: PositiveFloat = 1

    @property
    def needs_counts(self) -> bool:
        return self.shrinkage > 0 or self.min_count > 1


class Ordering(NamedTuple):
    """All that decides an item's list of neighbours."""

    adjustment: Adjustment
    keep_negatives: bool
    tie_seed: int | None


class Scoring(NamedTuple):
    """All that decides a raw prediction or a score, besides the measure and k."""

    ordering: Ordering
    is_global: bool
    rule: str
    damping: float


class Predictor(Strict):
    neighbours: Literal["rated", "global"] = "rated"
    negatives: Literal["drop", "keep"] = "drop"
    rule: Literal["weighted_mean", "mean_centred", "baseline"] = "weighted_mean"
    damping: NonNegativeFloat = 0
    round: PositiveFloat | None = None
    fallback: Fallback | None = None
    ties: Literal["id", "shuffle"] = "id"
    tie_seed: NonNegativeInt = 0

    @property
    def chosen_fallback(self) -> Fallback:
        return self.fallback or _OWN_FALLBACK[self.rule]

    def scoring(self, adjustment: Adjustment) -> Scoring:
        ordering = Ordering(
            adjustment, self.negatives == "keep", self.tie_seed if self.ties == "shuffle" else None
        )
        return Scoring(ordering, self.neighbours == "global", self.rule, self.damping)
