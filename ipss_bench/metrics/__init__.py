"""Every metric, by name and in the order of the result tables' columns."""

from ipss_bench.metrics import errors, lists
from ipss_bench.metrics.base import METRICS, Metric

__all__ = ["ERROR_METRICS", "LIST_METRICS", "METRICS", "Metric", "errors", "list_metric", "lists"]

ERROR_METRICS = tuple(name for name, each in METRICS.items() if each.kind == "errors")
LIST_METRICS = tuple(name for name, each in METRICS.items() if each.kind == "lists")


def list_metric(name: str, recall: str) -> Metric:
    """The metric under a run's convention for recall."""
    is_pooled = name == "recall" and recall == "pooled"
    return METRICS[name]._replace(compute=lists.pooled_recall) if is_pooled else METRICS[name]
