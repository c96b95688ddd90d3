"""The built-in measures. Each is named by the variable that holds it."""

from types import ModuleType

from ipss_bench.similarity.measure import Measure
from ipss_bench.similarity.measures import ours, paper, rivals


def _measures_in(module: ModuleType) -> dict[str, Measure]:
    return {name: value for name, value in vars(module).items() if isinstance(value, Measure)}


PAPER_MEASURES = _measures_in(paper)
MEASURES = PAPER_MEASURES | _measures_in(rivals) | _measures_in(ours)

# What a run compares when its config names no measures, and which of them it tests the others against.
DEFAULT_MEASURES = tuple(PAPER_MEASURES)
DEFAULT_REFERENCE = "ipss"
# What a kNN recommender with no measure chooses among, by what it is asked for.
SHORTLISTS = {"ratings": ("ipss_plus", "pearson_baseline"), "lists": ("asymmetric_cosine", "rp3beta")}
