from typing import Any

from ipss_bench.errors import printable  # noqa: F401
from ipss_bench.metrics import METRICS
from ipss_bench.results.schema import AS_CONFIGURED, BASELINES  # noqa: F401

ERRORS, TOP_N = ("mae", "rmse"), ("precision", "recall", "ndcg")


def sanity_measure(metric: str) -> str:
    return BASELINES[METRICS[metric].kind]


def loss(metric: str, value: Any) -> Any:
    return METRICS[metric].loss(value)
