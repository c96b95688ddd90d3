"""The work that every contestant is given."""

from typing import Any

OURS, LENSKIT, HAND_DRIVEN = "ipss-bench", "LensKit", "LensKit by hand"
SIMILARIPY, SURPRISE = "similaripy + NumPy", "Surprise"
KS = list(range(5, 55, 5))
TOP_K, TOP_N = 10, 50
# The paper's. A peer runs one measure, and its time counts once for each of these.
MEASURE_COUNT = 8
MOST_RANKED_USERS = 10_000
SERVED_USERS = 200
PREDICTED_PAIRS = 10_000
HOLDOUT: dict[str, Any] = {"method": "holdout", "fraction": 0.2, "seed": 0}


def split_of(dataset: str) -> dict[str, Any]:
    """The split of the whole job. Everything else is timed on the holdout."""
    return {"method": "published"} if dataset == "ml-100k" else HOLDOUT
