"""What changes in a config when its data turns out to be implicit feedback, such as clicks."""

from typing import Any, TypeVar

from pydantic import BaseModel

from ipss_bench.config.settings import Config
from ipss_bench.errors import InputError
from ipss_bench.metrics import ERROR_METRICS

Settings = TypeVar("Settings", bound=BaseModel)

MEASURES = "cosine", "jaccard", "rp3beta", "log_likelihood"
PREDICTOR = {"neighbours": "global"}
K, SCORE, AIM = 100, "weighted_sum", "ndcg"


def for_implicit(config: Config) -> Config:
    """With defaults that suit it. Raises InputError if the config asks for prediction errors."""
    ranking, tune = config.ranking, config.tune
    if ranking is None:
        raise _no_errors("ranking: null leaves nothing to measure", "Remove it")
    if "errors" in config.model_fields_set:
        raise _no_errors("errors has nothing to count", "Remove it")
    if tune and "aim" in tune.model_fields_set and tune.aim in ERROR_METRICS:
        raise _no_errors(f"tune.aim: {tune.aim} cannot be measured", f"Set tune.aim: {AIM}")
    if "k" in config.model_fields_set and "k" not in ranking.model_fields_set:
        ranking = ranking.model_copy(update={"k": config.k})  # the lists' k is the only one
    ranking = _defaults(ranking, k=(K,), score=(SCORE,))
    changed = {
        "predictor": _defaults(config.predictor, **PREDICTOR),
        "k": ranking.k,
        "ranking": ranking,
        "tune": tune and _defaults(tune, aim=AIM),
    }
    return _defaults(config, measures=MEASURES).model_copy(update=changed)


def _no_errors(problem: str, remedy: str) -> InputError:
    return InputError(
        f"{problem}: implicit feedback has no ratings to predict, and so no MAE or RMSE. {remedy}, or if the "
        "values are ratings, set dataset.feedback: explicit."
    )


def _defaults(settings: Settings, **defaults: Any) -> Settings:
    """The new defaults still count as unstated, so tuning may search them."""
    stated = settings.model_fields_set
    values = dict(settings) | {key: value for key, value in defaults.items() if key not in stated}
    return settings.model_construct(set(stated), **values)
