"""Recognises the paper's experiments by what they compute, whatever their file is called."""

from typing import Any

from ipss_bench.config.plan import Plan
from ipss_bench.config.settings import Config
from ipss_bench.models.knn.engine import Similarity
from ipss_bench.similarity.measures import PAPER_MEASURES

JESTER_FILES = ("jester-1", "jester-2", "jester-3")
# Each protocol's `predictor` block.
PROTOCOLS: dict[str, dict[str, dict[str, Any]]] = {
    dataset: {
        "inferred": {"neighbours": "rated", "round": step},
        "literal": {"neighbours": "global", "round": None},
    }
    for dataset, step in (("movielens", 1), ("jester", None))
}
_DATA = {"ml-100k": ("movielens", "published"), **dict.fromkeys(JESTER_FILES, ("jester", "kfold"))}


def has_paper_measures(plan: Plan) -> bool:
    measures = {entry.label: entry.model for entry in plan.entries}
    return measures == {name: Similarity(measure).changed({}) for name, measure in PAPER_MEASURES.items()}


def paper_experiment(plan: Plan) -> dict[str, str] | None:
    """Its data set and protocol, if the plan is one of them."""
    config = plan.config
    if config.dataset.name not in _DATA or not has_paper_measures(plan):
        return None
    dataset, split = _DATA[config.dataset.name]
    free = {"measures", "against", "memory_gib"}
    for protocol, predictor in PROTOCOLS[dataset].items():
        fixed = Config.model_validate(
            {"dataset": config.dataset.name, "split": split, "predictor": predictor}
        )
        if config.model_dump(exclude=free) == fixed.model_dump(exclude=free):
            return {"dataset": dataset, "protocol": protocol}
    return None
