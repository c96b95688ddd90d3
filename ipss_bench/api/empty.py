"""Why an answer is empty."""

from typing import Any

import numpy as np

from ipss_bench.data.training import Training

_ROWS_CHECKED = 100


def undefined_measure(model: Any, label: str, train: Training) -> str:
    """A sentence if the measure has no value where it is most likely to have one, and else nothing."""
    has_others = train.users["count"][train.ratings.user] > 1
    co_raters = np.bincount(train.ratings.item[has_others], minlength=train.item_count)
    busiest = np.sort(np.argsort(-co_raters)[:_ROWS_CHECKED])
    if not has_others.any() or len(model.similar(busiest, 1, signed=True)[0]):
        return ""
    cause = ", which are all equal" if np.ptp(train.ratings.value) == 0 else ""
    return f"{label} is undefined or zero on these ratings{cause}. Try another measure, such as jaccard."


def without_lists(train: Training, users: np.ndarray, undefined: str) -> str:
    """Counts these users by the cause of their having no list."""
    is_shared = train.items["count"][train.ratings.item] > 1
    causes = {
        "They have rated every item.": train.users["count"][users] >= np.count_nonzero(train.items["count"]),
        undefined: np.full(len(users), bool(undefined)),
        "Nobody else has rated their items.": ~np.isin(users, train.ratings.user[is_shared]),
        "Their ratings lead to no item that they have not rated.": np.full(len(users), True),
    }
    first, lines = np.argmax([*causes.values()], axis=0), []
    for at, cause in enumerate(causes):
        if len(ids := train.user_ids[users[first == at]]):
            who = f"user '{ids[0]}'" if len(ids) == 1 else f"{len(ids):,} users, such as '{ids[0]}'"
            lines.append(f"No list for {who}. {cause}")
    return "\n".join(lines)
