"""Estimates a run's memory, so that one that cannot fit is refused before it starts."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import psutil

from ipss_bench.data.ratings import Ratings
from ipss_bench.errors import InputError
from ipss_bench.evaluation.trials import Trial
from ipss_bench.jit.simd import LANES
from ipss_bench.models.knn.engine import KEPT_ENTRIES
from ipss_bench.models.knn.tiles import tile_count
from ipss_bench.similarity.rows import BLOCK_ENTRIES, MIRROR_ENTRIES

GIB = 1 << 30
_LIBRARIES = 300 << 20
_MOST_AT_ONCE = 16
_RATINGS_AT_ONCE = 8_000_000  # one cell of this size keeps every thread busy
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def cells_at_once(ratings: Ratings, jobs: int) -> int:
    return max(1, min(jobs, _MOST_AT_ONCE, _RATINGS_AT_ONCE // len(ratings)))


def estimate(
    ratings: Ratings, test_share: float, trials: Iterable[Trial], cells: int, jobs: int
) -> dict[str, float]:
    """Bytes by what needs them, for cells that each hold these trials."""
    users, items = len(ratings.user_ids), len(ratings.item_ids)
    predictions = lists = kept = 0.0
    for trial in trials:
        predictions += len(ratings) * test_share * (4 * len(trial.ks) + 16) + users * 36 * len(trial.ks)
        kept += users * (12 * len(trial.ks) + 8)
        if ranking := trial.ranking:
            count = min(users, ranking.users or users) * len(ranking.score) * len(ranking.k)
            places = count * tile_count(min(ranking.n[-1], items)) * LANES
            lists, kept = lists + 22 * places, kept + places / 8
    blocks = 26 * max(BLOCK_ENTRIES, 64 * items) + 4 * min(items**2, MIRROR_ENTRIES)
    at_once = min(cells, cells_at_once(ratings, jobs))
    return {
        "ratings": _LIBRARIES + 64 * len(ratings) + at_once * blocks,
        "predictions": at_once * predictions,
        "top-N lists": at_once * lists,
        "finished cells": cells * kept,
    }


def estimate_tuning(ratings: Ratings, cells: int, jobs: int) -> float:
    """What tuning adds: a copy of the training ratings, and two sets of similarities kept for reuse."""
    entries = min(len(ratings.item_ids) ** 2, KEPT_ENTRIES, int((np.bincount(ratings.user) ** 2).sum()))
    return min(cells, cells_at_once(ratings, jobs)) * (32 * len(ratings) + 24 * entries)


def refuse_if_too_large(needs: dict[str, float], limit_gib: float | None) -> None:
    limit = limit_gib * GIB if limit_gib else _available()
    if sum(needs.values()) > limit:
        largest = max(needs, key=needs.__getitem__)
        remedy = {
            "ratings": "Keep fewer ratings with dataset.min_user_ratings or min_item_ratings",
            "tuning": "Use fewer threads with --jobs",
            "predictions": "Use fewer values of k",
            "top-N lists": "Sample users with ranking.users, or lower ranking.n",
            "finished cells": "Use fewer measures, folds or values of k",
        }[largest]
        raise InputError(
            f"this run needs about {sum(needs.values()) / GIB:.2f} GiB of memory, most of it for the "
            f"{largest}, and {limit / GIB:.2f} GiB is {'allowed' if limit_gib else 'available'}. "
            f"{remedy}, or set a higher memory_gib."
        )


def _available() -> float:
    free = psutil.virtual_memory().available + psutil.Process().memory_info().rss
    container = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.is_file() else ""
    return min(free, int(container)) if container.isdecimal() else free
