"""Which places of one fold's top-N lists hold a relevant item, and the metrics that follow."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ipss_bench.data.training import unsigned
from ipss_bench.evaluation.fold import Panel
from ipss_bench.evaluation.settings import LIST_METRICS, Key
from ipss_bench.jit.kernels import kernel

_CHUNK = 1 << 12


class Hits(NamedTuple):
    scores: np.ndarray  # "" where there is no score
    ks: np.ndarray  # 0 where there is no k
    ns: np.ndarray
    totals: np.ndarray  # [score, k, n, metric]
    users: np.ndarray
    relevant_counts: np.ndarray
    bits: np.ndarray  # [user, score, k, place], eight places a byte

    def names(self) -> list[Key]:
        return [
            Key(metric, k or None, n, score or None)
            for score in self.scores.tolist()
            for k in self.ks.tolist()
            for n in self.ns.tolist()
            for metric in LIST_METRICS
        ]

    def values(self) -> np.ndarray:
        """[score, k, n, metric]"""
        return self.totals

    def influence(self) -> np.ndarray:
        """[user, score, k, n, metric]: how far each user moves the value, to first order."""
        return np.concatenate([shares.astype(np.float32) for shares in self._shares()])

    def _shares(self) -> Iterator[np.ndarray]:
        """Each user's part in every value, less their part in `totals`, some users at a time."""
        discounts = 1 / np.log2(
            np.arange(max(8 * self.bits.shape[-1], min(self.ns[-1], self.relevant_counts.max()))) + 2
        )
        given = len(self.users), self.relevant_counts.sum(), self.ns, discounts, np.cumsum(discounts)
        for first in range(0, len(self.users), _CHUNK):
            bits, relevant = self.bits[first : first + _CHUNK], self.relevant_counts[first : first + _CHUNK]
            shares = np.empty((len(bits), *self.totals.shape))
            _share(bits, relevant, *given, self.totals, shares)
            yield shares


def judge_lists(
    panel: Panel,
    items: np.ndarray,
    ns: Sequence[int],
    scores: Sequence[str] = ("",),
    ks: Sequence[int] = (0,),
) -> Hits:
    """`items` is [user, score, k, place] for the panel's users, with -1 after the end of a short list."""
    users, relevant = panel.candidates.users, panel.relevant
    bits = np.zeros((*items.shape[:3], -(-items.shape[3] // 8)), np.uint8)
    is_relevant = np.zeros(len(relevant.item_ids) + 1, np.uint8)  # the extra flag is for -1
    _find_hits(
        np.require(items, np.int32, "C"),
        users,
        panel.relevant_start,
        unsigned(relevant.item),
        is_relevant,
        bits,
    )
    nothing = np.zeros((len(scores), len(ks), len(ns), len(LIST_METRICS)))
    counts = np.diff(panel.relevant_start)[users]
    hits = Hits(np.array(scores), np.array(ks), np.array(ns), nothing, users, counts, bits)
    return hits._replace(totals=sum((shares.sum(axis=0) for shares in hits._shares()), nothing))


@kernel
def _find_hits(
    items: np.ndarray,
    users: np.ndarray,
    start: np.ndarray,
    relevant: np.ndarray,
    flags: np.ndarray,
    bits: np.ndarray,
) -> None:
    for seat in range(len(users)):
        for at in range(start[users[seat]], start[users[seat] + 1]):
            flags[relevant[at]] = 1
        for score in range(items.shape[1]):
            for k in range(items.shape[2]):
                for place in range(items.shape[3]):
                    bits[seat, score, k, place >> 3] |= flags[items[seat, score, k, place]] << (place & 7)
        for at in range(start[users[seat]], start[users[seat] + 1]):
            flags[relevant[at]] = 0


@kernel
def _share(
    bits: np.ndarray,
    relevant: np.ndarray,
    user_count: int,
    relevant_count: int,
    ns: np.ndarray,
    discounts: np.ndarray,
    ideal: np.ndarray,
    less: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Each user's part of precision, recall and nDCG, less the part they would have if they scored `less`."""
    per_user, per_relevant = 1 / user_count, 1 / relevant_count
    for seat in range(len(bits)):
        for score in range(bits.shape[1]):
            for k in range(bits.shape[2]):
                place, hits, gain = 0, 0, 0.0
                for at in range(len(ns)):
                    while place < min(ns[at], 8 * bits.shape[3]):
                        hit = bits[seat, score, k, place >> 3] >> (place & 7) & 1
                        hits, gain, place = hits + hit, gain + hit * discounts[place], place + 1
                    ndcg = gain / ideal[min(ns[at], np.int64(relevant[seat])) - 1]
                    shares[seat, score, k, at, 0] = (hits / ns[at] - less[score, k, at, 0]) * per_user
                    shares[seat, score, k, at, 1] = (
                        hits - less[score, k, at, 1] * relevant[seat]
                    ) * per_relevant
                    shares[seat, score, k, at, 2] = (ndcg - less[score, k, at, 2]) * per_user
