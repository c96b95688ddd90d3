"""Compare similarity measures and recommenders on any ratings, and recommend with the best."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ipss_bench.errors import BenchError, InputError

if TYPE_CHECKING:
    from ipss_bench.api.catalogues import list_datasets, list_measures, list_models
    from ipss_bench.api.recommender import ItemKNN, Recommender, UserKNN
    from ipss_bench.api.running import Results, run
    from ipss_bench.api.worked_example import similarity_table
    from ipss_bench.data.loading import load
    from ipss_bench.data.ratings import Ratings
    from ipss_bench.models.contract import check_model
    from ipss_bench.similarity.measure import Measure
    from ipss_bench.util.ranges import Range

__version__ = "0.3.1"
__all__ = [
    "BenchError",
    "InputError",
    "ItemKNN",
    "Measure",
    "Range",
    "Ratings",
    "Recommender",
    "Results",
    "UserKNN",
    "check_model",
    "list_datasets",
    "list_measures",
    "list_models",
    "load",
    "run",
    "similarity_table",
]

# Imported on first use, so that `ipss-bench --help` loads neither numba nor pandas.
_HOMES = {
    "ItemKNN": "api.recommender",
    "Measure": "similarity.measure",
    "Range": "util.ranges",
    "Ratings": "data.ratings",
    "Recommender": "api.recommender",
    "UserKNN": "api.recommender",
    "Results": "api.running",
    "check_model": "models.contract",
    "list_datasets": "api.catalogues",
    "list_measures": "api.catalogues",
    "list_models": "api.catalogues",
    "load": "data.loading",
    "run": "api.running",
    "similarity_table": "api.worked_example",
}


def __getattr__(name: str) -> Any:
    """Import an exported name when it is first used."""
    if name not in _HOMES:
        raise AttributeError(f"module 'ipss_bench' has no attribute {name!r}")
    return getattr(import_module(f"ipss_bench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
