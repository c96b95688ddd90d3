"""Selects top-N lists from a block of scores."""

from typing import Any, NamedTuple

import numpy as np

from ipss_bench.data.training import Training
from ipss_bench.jit.kernels import helper, kernel
from ipss_bench.jit.simd import LANES, at_least, bits_of, load
from ipss_bench.models.histories import Candidates, ItemSets
from ipss_bench.models.keys import ITEM_BITS, PADDING, falling, value_of, values_of
from ipss_bench.util.threads import Threads

_PLACE_COST = 50  # of filling one place of a list, in reads of a score


class TopN(NamedTuple):
    """Lists as [user, place], best first. The item is -1 after the end of a short list."""

    items: np.ndarray
    scores: np.ndarray


def best_of(
    scores: np.ndarray,
    n: int,
    train: Training,
    threads: Threads,
    candidates: Candidates | None = None,
) -> TopN:
    """Return the `n` best items of each row, with the lower id first among equals.

    With `candidates`, each row is one of its users, and only that user's candidates count. An item
    with no training rating is in the catalogue only because it is tested, and is never listed.
    """
    scores = np.require(scores, np.float32, ("C", "W"))
    row_count, item_count = scores.shape
    if candidates is None:
        users = np.zeros(row_count, np.uint32)
        mask = ItemSets(start=np.zeros(2, np.uint32), item=np.zeros(0, np.uint32))
        restricted = False
    else:
        users = candidates.users
        mask = candidates.mask
        restricted = candidates.restricted
    is_listable = np.diff(train.index.item_start) > 0
    if candidates is not None and candidates.allowed is not None:
        is_listable &= candidates.allowed
    keys = np.full((row_count, n), PADDING)

    def select(rows: slice) -> None:
        is_masked = np.zeros(item_count, bool)
        _select(scores[rows], users[rows], mask, restricted, is_listable, is_masked, keys[rows])
        keys[rows].sort(axis=1)

    threads.spread(select, np.full(row_count, item_count + _PLACE_COST * n))
    # A key's low half is the item, which for padding reads as -1.
    return TopN(items=keys.astype(np.uint32).view(np.int32), scores=values_of(keys))


@helper
def _replace_worst(heap: np.ndarray, key: Any) -> None:
    """Put a key in place of a max-heap's first, and sift it down to where it belongs."""
    place = 0
    child = 1
    while child < len(heap):
        if child + 1 < len(heap) and heap[child + 1] > heap[child]:
            child += 1
        if heap[child] <= key:
            break
        heap[place] = heap[child]
        place = child
        child = 2 * child + 1
    heap[place] = key


@kernel
def _select(
    scores: np.ndarray,
    users: np.ndarray,
    mask: ItemSets,
    restricted: bool,
    is_listable: np.ndarray,
    is_masked: np.ndarray,
    heaps: np.ndarray,
) -> None:
    """Leave each row's best keys in its row of `heaps`, which always has its worst key first."""
    for row in range(len(users)):
        heap = heaps[row]
        worst = np.float32(-np.inf)
        masked = mask.item[mask.start[users[row]] : mask.start[users[row] + 1]]
        for item in masked:
            is_masked[item] = True
        own = scores[row]
        for first in range(0, len(own), LANES):
            last = min(first + LANES, len(own))
            # Once the heap is full, most runs of scores have nothing for it.
            is_whole = last - first == LANES
            if is_whole and bits_of(at_least(load(own, first // LANES), worst)) == 0:
                continue
            for column in range(np.uint64(first), np.uint64(last)):
                score = own[column]
                if score > worst and is_masked[column] == restricted and is_listable[column]:
                    _replace_worst(heap, falling(score) << ITEM_BITS | column)
                    if heap[0] != PADDING:
                        worst = np.float32(value_of(heap[0]))
        for item in masked:
            is_masked[item] = False
