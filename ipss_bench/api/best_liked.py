"""Lists for the users whose own ratings favour no item."""

from typing import TYPE_CHECKING

import numpy as np

from ipss_bench.api.fitted import Fitted, batches

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def best_liked(fitted: Fitted, profiles: "csr_array", n: int) -> np.ndarray:
    """The unrated items with the most likes over dislikes, less their cosine to what the user dislikes."""
    train, signs = fitted.train, _signs(fitted, fitted.train.matrix)
    net, liked = signs.sum(axis=0), signs.maximum(0)
    prior = np.where(net > 0, net / max(net.max(), 1), -np.inf)
    liked = (liked * np.maximum(liked.sum(axis=0), 1) ** -0.5).tocsr()
    by_item, lists = liked.T.tocsr(), []
    for rows in batches(np.full(profiles.shape[0], train.item_count + train.user_count)):
        against = (-_signs(fitted, profiles[rows]).minimum(0) @ by_item @ liked).toarray()
        against /= np.maximum(against.max(axis=1, keepdims=True), 1e-9)
        lists.append(fitted.best_unrated(prior - against, profiles[rows], n)[0])
    return np.concatenate(lists)


def _signs(fitted: Fitted, profiles: "csr_array") -> "csr_array":
    signs = profiles.astype(np.float32)
    signs.data[:] = fitted.likes.signs(profiles.indptr, profiles.data)
    return signs
