"""The bias model: overall mean + user bias + item bias, by alternating damped means, as Surprise fits it."""

import numpy as np

from ipss_bench.jit.kernels import kernel

ROUNDS = 10
ITEM_DAMPING = 10
USER_DAMPING = 15


def fit_biases(
    user: np.ndarray,
    item: np.ndarray,
    value: np.ndarray,
    mean: float,
    user_counts: np.ndarray,
    item_counts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The users' biases, the items' biases, and the norm of each item's residuals."""

    def totals(
        keys: np.ndarray, own: np.ndarray, others: np.ndarray, other: np.ndarray, square: bool
    ) -> np.ndarray:
        sums = np.zeros(len(own))
        _add_residuals(keys, own, others, other, value, mean, square, sums)
        return sums

    no_user_bias, no_item_bias = np.zeros(len(user_counts)), np.zeros(len(item_counts))
    user_bias = no_user_bias
    for _ in range(ROUNDS):
        item_bias = totals(item, no_item_bias, user, user_bias, False) / (ITEM_DAMPING + item_counts)
        user_bias = totals(user, no_user_bias, item, item_bias, False) / (USER_DAMPING + user_counts)
    return user_bias, item_bias, np.sqrt(totals(item, item_bias, user, user_bias, True))


@kernel
def _add_residuals(
    keys: np.ndarray,
    own: np.ndarray,
    others: np.ndarray,
    other: np.ndarray,
    value: np.ndarray,
    mean: float,
    square: bool,
    sums: np.ndarray,
) -> None:
    for place in range(len(keys)):
        residual = value[place] - mean - other[others[place]] - own[keys[place]]
        sums[keys[place]] += residual * residual if square else residual
