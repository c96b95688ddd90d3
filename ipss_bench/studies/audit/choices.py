"""The choices that papers leave unsaid, as config keys with their other values."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import yaml

from ipss_bench.config.entries import with_settings
from ipss_bench.config.plan import Plan
from ipss_bench.data.splits import Split
from ipss_bench.metrics import ERROR_METRICS
from ipss_bench.models.knn.settings import Score
from ipss_bench.studies.claims.protocols import JESTER_FILES
from ipss_bench.util.validation import validated

Changes = Mapping[str, Any]  # by dotted key, as `--set` takes them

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


def protocol_choices(plan: Plan, split: Split) -> Iterator[tuple[str, Any]]:
    config, predictor, ranking = plan.config, plan.config.predictor, plan.config.ranking
    offered: dict[str, tuple[Any, Any]] = {
        "predictor.neighbours": (predictor.neighbours, ("rated", "global")),
        "predictor.negatives": (predictor.negatives, ("drop", "keep")),
        "predictor.ties": (predictor.ties, ("id", "shuffle")),
        "predictor.round": (predictor.round, [None if predictor.round else _rounding_step(split)]),
        "predictor.fallback": (predictor.chosen_fallback, ("user", "item", "overall")),
        "errors": (config.errors, ("all", "covered")),
    }
    if ranking:
        offered |= {
            "ranking.candidates": (ranking.candidates, ("all", "test")),
            "ranking.relevant": (ranking.relevant, [_threshold(split) if ranking.relevant is None else None]),
            "ranking.score": (ranking.score[0], get_args(Score)),
        }
    if config.dataset.name in JESTER_FILES:
        offered["dataset.name"] = config.dataset.name, JESTER_FILES
    return ((key, value) for key, (own, values) in offered.items() for value in values if value != own)


def measure_choices(plan: Plan) -> dict[str, list[Any]]:
    """The other readings of each parameter, unless the config compares its readings already."""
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


def varied(plan: Plan, changes: Changes) -> Plan:
    config, entries = plan.config, plan.entries
    for dotted, value in changes.items():
        key, _, leaf = dotted.partition(".")
        if key == "measures":
            entries = with_settings(entries, {leaf: value})
            continue
        if leaf:
            group = getattr(config, key)
            value = validated(type(group), {**group.model_dump(exclude_unset=True), leaf: value})
        config = config.model_copy(update={key: value})
    return replace(plan, config=config, entries=entries)


def _rounding_step(split: Split) -> float | None:
    finest = np.diff(np.unique(split.ratings.value)).min(initial=split.ratings.scale.span)
    return float(f"{max(finest, split.ratings.scale.span / _MOST_STEPS):g}") or None


def _threshold(split: Split) -> float | None:
    """None if a fold would be left with nothing relevant."""
    scale = split.ratings.scale
    threshold = float(f"{scale.low + _RELEVANT_FROM * scale.span:g}")
    relevant = np.bincount(split.tested_in[split.ratings.value >= threshold], minlength=split.count + 1)
    return threshold if relevant[1:].all() else None
