"""Metrics of top-N lists. Each gives a row for each length of list and a column for each user."""

import numpy as np

from ipss_bench.metrics.base import Lists, Ratio, metric


@metric("Precision", reads_items=False)
def precision(lists: Lists) -> np.ndarray:
    return lists.hit_counts * (1 / lists.n)


@metric("Recall", reads_items=False)
def recall(lists: Lists) -> np.ndarray:
    return lists.hit_counts * (1 / lists.relevant)


def pooled_recall(lists: Lists) -> Ratio:
    """All hits over all relevant items, so that active users weigh more."""
    return Ratio(lists.hit_counts, lists.relevant)


@metric("nDCG", reads_items=False)
def ndcg(lists: Lists) -> np.ndarray:
    most = lists.relevant.max()
    ideal = np.cumsum(1 / np.log2(np.arange(most) + 2))
    by_relevant = 1 / ideal[np.minimum(lists.n, np.arange(1, most + 1)) - 1]
    return lists.gain(1 / np.log2(lists.ranks + 1)) * by_relevant.take(lists.relevant - 1, axis=1)
