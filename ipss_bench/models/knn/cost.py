"""Estimates how long the similarities take, to announce a long job and refuse an absurd one."""

import numpy as np

from ipss_bench.data.ratings import Ratings
from ipss_bench.errors import InputError
from ipss_bench.util.log import note

_CORATING_SECONDS, _PAIR_SECONDS = 1e-9, 1e-8  # on one core; a pair is finished, sorted and ranked
_LONG_SECONDS = 60


def fit_seconds(ratings: Ratings, user_based: bool) -> float:
    counts = np.bincount(ratings.item if user_based else ratings.user).astype(float)
    return _seconds(counts @ counts, len(ratings.user_ids if user_based else ratings.item_ids))


def _seconds(coratings: float, rows: int) -> float:
    return coratings * _CORATING_SECONDS + min(coratings, rows**2) * _PAIR_SECONDS


def check_cost(ratings: Ratings, label: str, user_based: bool) -> None:
    """Work grows with the square of a user's number of ratings, so one stray id can outweigh the rest."""
    sides = ("user", ratings.user, ratings.user_ids), ("item", ratings.item, ratings.item_ids)
    (kind, positions, ids), (compared, _, compared_ids) = sides[::-1] if user_based else sides
    counts = np.bincount(positions).astype(float)
    heaviest, coratings = counts.argmax(), counts @ counts
    seconds, alone = (_seconds(size, len(compared_ids)) for size in (coratings, counts[heaviest] ** 2))
    duration = f"roughly {seconds / 60:,.0f} min of one core's time for each fit"
    if alone > 2 * _LONG_SECONDS and 2 * counts[heaviest] ** 2 > coratings:
        raise InputError(
            f"the {kind} '{ids[heaviest]}' has {counts[heaviest]:,.0f} ratings, which make "
            f"{counts[heaviest] ** 2:.1e} pairs of {compared}s to compare, so {label} would need {duration}. "
            f"Remove that {kind}'s rows, or compare {kind}s with user_based: {str(not user_based).lower()}."
        )
    if seconds > _LONG_SECONDS:
        note(f"{label} sums over {coratings:.1e} pairs of ratings, which takes {duration}.")
