"""The work that every contestant is given."""

from typing import Any

OURS, RELEASED = "ipss-bench", "ipss-bench 0.1"
LENSKIT, HAND_DRIVEN = "LensKit", "LensKit by hand"
SIMILARIPY, WITH_NUMPY, SURPRISE = "similaripy", "similaripy + NumPy", "Surprise"
IMPLICIT, IRSPACK = "implicit", "irspack"
RELEASED_COMMIT = "cdd1bb8"

# The paper's job. A peer runs one measure, and its time counts once for each of the eight.
KS = list(range(5, 55, 5))
TOP_K, TOP_N = 10, 50
MEASURE_COUNT = 8

# The job on sparse data.
SPARSE_K, SPARSE_N = 100, 20
STUDY_MEASURES = "cosine", "jaccard", "dice", "asymmetric_cosine", "rp3beta"
STUDY_KS = 10, 25, 50, 100, 200
GROWTH_SIZES = 12_000, 120_000

MOST_RANKED_USERS = 10_000
SERVED_USERS = 200
PREDICTED_PAIRS = 10_000
HOLDOUT: dict[str, Any] = {"method": "holdout", "fraction": 0.2, "seed": 0}


def split_of(dataset: str) -> dict[str, Any]:
    """The split of a whole job. Everything else is timed on the holdout."""
    return {"method": "published"} if dataset in ("ml-100k", "gowalla", "citeulike-a") else HOLDOUT
