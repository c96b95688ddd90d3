"""Estimates how long the similarities take, to announce a long job and refuse an absurd one."""

import numpy as np

from ipss_bench.data.ratings import Ratings
from ipss_bench.errors import InputError
from ipss_bench.util.log import note

_CORATING_SECONDS, _PAIR_SECONDS = 1e-9, 1e-8  # on one core; a pair is finished, sorted and ranked
_LONG_SECONDS = 60


def check_cost(ratings: Ratings, label: str) -> None:
    """Work grows with the square of a user's number of ratings, so one stray id can outweigh the rest."""
    counts = np.bincount(ratings.user).astype(float)
    heaviest, coratings = counts.argmax(), counts @ counts
    seconds, alone = (
        size * _CORATING_SECONDS + min(size, len(ratings.item_ids) ** 2) * _PAIR_SECONDS
        for size in (coratings, counts[heaviest] ** 2)
    )
    duration = f"roughly {seconds / 60:,.0f} min of one core's time for each fit"
    if alone > 2 * _LONG_SECONDS and 2 * counts[heaviest] ** 2 > coratings:
        raise InputError(
            f"the user '{ratings.user_ids[heaviest]}' has {counts[heaviest]:,.0f} ratings, which make "
            f"{counts[heaviest] ** 2:.1e} pairs of items to compare, so {label} would need {duration}. "
            "Such an id often stands for a robot or for all guests. Remove its rows."
        )
    if seconds > _LONG_SECONDS:
        note(f"{label} sums over {coratings:.1e} pairs of ratings, which takes {duration}.")
