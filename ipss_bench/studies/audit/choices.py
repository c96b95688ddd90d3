"""The choices that papers leave unsaid, as config keys with their other values."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, get_args

import numpy as np
import yaml

from ipss_bench.config.plan import Plan
from ipss_bench.data.splits import Split
from ipss_bench.metrics import ERROR_METRICS
from ipss_bench.models.knn.settings import Score
from ipss_bench.studies.variants import changes_from

_ERRORS_ONLY = ("predictor.round", "predictor.fallback", "errors")
_MOST_STEPS = 20  # a scale with more values counts as continuous
_RELEVANT_FROM = 0.75  # of the scale: four stars of five


def bears_on(key: str, metric: str) -> bool:
    return not key.startswith("ranking.") if metric in ERROR_METRICS else key not in _ERRORS_ONLY


def typed(value: Any) -> str:
    """The value as it is written in a config."""
    return (
        f"{value:g}" if isinstance(value, float) else yaml.safe_dump([value], default_flow_style=True)[1:-2]
    )


class Choices:
    def __init__(self, split: Split, datasets: Sequence[str] = ()) -> None:
        self._split, self._datasets = split, datasets

    def of_protocol(self, plan: Plan) -> list[tuple[str, Any]]:
        config, predictor, (step, threshold) = plan.config, plan.config.predictor, self._step_and_threshold
        offered: dict[str, tuple[Any, Any]] = {
            "predictor.neighbours": (predictor.neighbours, ("rated", "global")),
            "predictor.negatives": (predictor.negatives, ("drop", "keep")),
            "predictor.ties": (predictor.ties, ("id", "shuffle")),
            "predictor.round": (predictor.round, [None if predictor.round else step]),
            "predictor.fallback": (predictor.chosen_fallback, ("user", "item", "overall")),
            "errors": (config.errors, ("all", "covered")),
        }
        if ranking := config.ranking:
            offered |= {
                "ranking.candidates": (ranking.candidates, ("all", "test")),
                "ranking.relevant": (ranking.relevant, [threshold if ranking.relevant is None else None]),
                "ranking.score": (ranking.score[0], get_args(Score)),
            }
        if config.dataset.name in self._datasets:
            offered["dataset.name"] = config.dataset.name, self._datasets
        others = ((key, value) for key, (own, values) in offered.items() for value in values if value != own)
        return [(key, value) for key, value in others if changes_from(plan, {key: value})]

    @cached_property
    def _step_and_threshold(self) -> tuple[float | None, float | None]:
        """From what holds in every fold's training ratings, so that no test rating can move them."""
        scales, steps, highest_tested = [], [], []
        for train, test in map(self._split.parts, range(1, self._split.count + 1)):
            scales.append(train.scale)
            steps.append(np.diff(np.unique(train.value)).min(initial=train.scale.span))
            highest_tested.append(test.value.max())
        low, high = max(scale.low for scale in scales), min(scale.high for scale in scales)
        step, threshold = max(*steps, (high - low) / _MOST_STEPS), low + _RELEVANT_FROM * (high - low)
        step, threshold = (float(f"{value:g}") for value in (step, threshold))
        # A fold with nothing relevant could not be judged.
        return step or None, threshold if threshold <= min(highest_tested) else None


def measure_choices(plan: Plan) -> dict[str, list[Any]]:
    """The other values of each parameter that is a choice, unless the config compares them already."""
    similarities = [entry.model for entry in plan.entries]
    choices = {}
    for name in dict.fromkeys(name for each in similarities for name in each.measure.readings()):
        owners = [each for each in similarities if name in each.measure.params]
        used = {each.settings()[name] for each in owners}
        first, *others = (each.measure.readings().get(name, []) for each in owners)
        if len(used) == 1:
            choices[f"measures.{name}"] = [
                value for value in first if value not in used and all(value in other for other in others)
            ]
    return choices
