"""Top-N lists with their reasons, as flat arrays, and a note on the users whose ratings gave none."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ipss_bench.api.best_liked import best_liked
from ipss_bench.api.empty import describe_users, without_lists
from ipss_bench.api.fitted import Fitted
from ipss_bench.util.log import note

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Lists(NamedTuple):
    users: np.ndarray
    ranks: np.ndarray
    items: np.ndarray
    scores: np.ndarray
    reasons: np.ndarray  # [row, reason], padded with -1


def one_list(fitted: Fitted, who: "int | csr_array", n: int, count: int) -> tuple[np.ndarray, ...]:
    """Items, scores and reasons, for a user's position or a new user's profile."""
    if not isinstance(who, int):
        return _lists(fitted, np.zeros(1, np.int32), n, count, who)[2:]
    return fitted.quick_list(who, n, count) or _lists(fitted, np.array([who], np.int32), n, count)[2:]


def all_lists(fitted: Fitted, n: int, count: int) -> Lists:
    return _lists(fitted, np.arange(fitted.train.user_count, dtype=np.int32), n, count)


def _lists(
    fitted: Fitted, users: np.ndarray, n: int, count: int, profile: "csr_array | None" = None
) -> Lists:
    items, scores = fitted.top(users, n, profile)
    if len(empty := np.flatnonzero(items[:, 0] < 0)):
        if fitted.aims_at_likes:
            profiles = fitted.train.matrix[users[empty]] if profile is None else profile
            items[empty], scores[empty] = best_liked(fitted, profiles, n), 0
        _explain(fitted, users[empty], items[empty, 0] >= 0, profile is not None)
    is_listed = items >= 0
    rows, places = np.nonzero(is_listed)
    places += 1
    reasons = np.zeros((len(rows), 0), np.int32)
    if count and len(rows):
        reasons = fitted.reasons(users, items, count, profile)
    return Lists(users[rows], places, items[is_listed], scores[is_listed], reasons)


def _explain(fitted: Fitted, users: np.ndarray, is_filled: np.ndarray, is_new: bool) -> None:
    if is_filled.any():
        who = "the new user" if is_new else describe_users(fitted.train, users[is_filled])
        note(f"The best-liked items are listed, with score 0, for {who}. Their own ratings favour no item.")
    if not is_filled.all():
        note(without_lists(fitted, None if is_new else users[~is_filled]))
