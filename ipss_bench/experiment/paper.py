"""Recognises the paper's experiments by what they compute, whatever their file is called."""

from ipss_bench.experiment.config import Config
from ipss_bench.experiment.plan import Plan
from ipss_bench.knn.engine import Similarity
from ipss_bench.knn.settings import Predictor
from ipss_bench.similarity.measures import PAPER_MEASURES

_DATA = {
    "ml-100k": ("movielens", "published", 1),
    **{f"jester-{n}": ("jester", "kfold", None) for n in (1, 2, 3)},
}


def paper_experiment(plan: Plan) -> dict[str, str] | None:
    """Its data set and protocol, if the plan is one of them."""
    config = plan.config
    if config.dataset.name not in _DATA:
        return None
    measures = {entry.label: entry.similarity for entry in plan.entries}
    if measures != {name: Similarity(measure).changed({}) for name, measure in PAPER_MEASURES.items()}:
        return None
    dataset, split, step = _DATA[config.dataset.name]
    free = {"measures", "against", "memory_gib"}
    for protocol, predictor in (
        ("inferred", Predictor(round=step)),
        ("literal", Predictor(neighbours="global")),
    ):
        fixed = Config.model_validate(
            {"dataset": config.dataset.name, "split": split, "predictor": predictor}
        )
        if config.model_dump(exclude=free) == fixed.model_dump(exclude=free):
            return {"dataset": dataset, "protocol": protocol}
    return None
