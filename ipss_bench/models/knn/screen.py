"""Rules out the targets of a tile that cannot enter a user's lists, by a quick bound on scores.

In a large catalogue few targets ever enter, and only the others then need their k nearest items
found. No similarity may be negative. Let a user's *top* be a positive number that none of their
amounts exceeds, and an item's *deficit* be the top less its amount. The bound comes from two sums
in float32 over all the user's items: the weight W = Σ sim, and D = Σ sim × deficit.

Over the k nearest items, the total is the top times their weight, less their part of D. Their
weight is at most W. As no other item is more similar, their part of D is at least the *share* that
the user's k smallest deficits have of them all. So the total is at most top × W − share × D, and
the weighted mean at most that over W.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ipss_bench.data.training import spans
from ipss_bench.jit import simd as v
from ipss_bench.jit.kernels import ONE, helper, kernel, prefetch
from ipss_bench.jit.simd import HALF_LANES, LANES
from ipss_bench.models.knn.tiles import Tiles
from ipss_bench.models.knn.top_lists import (
    LEAST_WEIGHT,
    NO_READOUT,
    Best,
    Ranker,
    Sum,
    TopLists,
    worst_score,
    worst_weight,
)

# In a smaller catalogue, for each place on a list, too many targets enter for a screen to pay.
_LEAST_ITEMS_PER_PLACE = 128
_MOST_PER_NEAREST = 10  # with more items than this for each of the k nearest, the bound is loose
_MOST_ITEMS = 500
# Each bound is loosened by this much, relatively, for every rounding to float32 on the way to it.
_ROUNDING = 2.0**-23
_ROUNDINGS_AFTER_SUMS = 8
_FLOAT64_ERROR = 1e-12  # exceeds that of the exact sums
# The numbers that are multiplied stay within this factor of 1, or nothing is screened. A similarity
# may be smaller, so _UNDERFLOW is added for what its products can lose.
_MODERATE = 1e10
_UNDERFLOW = 1e-27
_ITEMS_AHEAD = 96  # how early an item's similarities start to be loaded
_USERS_AHEAD = np.uint64(8)


class _Users(NamedTuple):
    """The users who are screened. User n has `start[n]:start[n + 1]` of `item` and `deficit`."""

    turns: np.ndarray  # where each stands in `TopLists.rows_by_activity`
    rows: np.ndarray  # among the lists
    bases: np.ndarray  # the rule's base for the user
    tops: np.ndarray
    has_negative: np.ndarray  # whether any amount is negative
    shares: np.ndarray  # [user, k]
    start: np.ndarray
    item: np.ndarray
    deficit: np.ndarray


class Targets(NamedTuple):
    """The targets of one tile."""

    similarity: np.ndarray  # [item, lane]
    factors: np.ndarray  # by lane: what `trend` multiplies the target's score by
    bases: np.ndarray  # by lane: the rule's base for the target, rounded up
    scales: np.ndarray  # by lane: the rule's scale for the target
    greatest_base: float
    greatest_scale: float
    damping: float


def is_worth_screening(top: TopLists) -> bool:
    """Return whether the bound holds for these lists, and is likely to save time."""
    if top.ordering.keep_negatives or top.ranker.scoring.is_global:
        return False
    has_many_users = len(top.profiles.users) >= LANES
    return has_many_users and len(top.ranker.by_ties) >= _LEAST_ITEMS_PER_PLACE * top.n


class Screen:
    """A screen for the lists of one set of amounts, whose sums at rising k are `by_k`."""

    def __init__(self, top: TopLists, by_k: Sequence[Sum]) -> None:
        self._by_k = by_k
        self._users = _users_to_screen(top, by_k)

    def close_lanes(
        self, targets: Targets, k_index: int, turns: slice, best: Best, lanes: np.ndarray
    ) -> None:
        """Take the targets that cannot enter a list at one k out of each row's `lanes`.

        The rows are a slice, `turns`, of `TopLists.rows_by_activity`.
        """
        first_user, last_user = self._users.turns.searchsorted([turns.start, turns.stop])
        _screen(
            first_user=first_user,
            last_user=last_user,
            first_turn=turns.start,
            users=self._users,
            k_index=k_index,
            targets=targets,
            wanted=self._by_k[k_index],
            best=best,
            lanes=lanes,
        )


def targets_to_screen(tiles: Tiles, ranker: Ranker) -> Targets | None:
    """Return the one tile's targets, or None if their numbers are too extreme for float32."""
    [items] = tiles.targets
    rule = ranker.rule
    factors = ranker.factors[items] if len(ranker.factors) else np.ones(LANES)
    bases = rule.item_base[items]
    scales = rule.item_scale[items]
    strongest = tiles.by_priority[0, np.arange(LANES), tiles.lengths[0]]["similarity"]
    multipliers = np.concatenate([factors, scales, [strongest.max(), rule.damping]])
    multipliers = multipliers[multipliers != 0]
    if not ((multipliers > 1 / _MODERATE) & (multipliers < _MODERATE)).all():
        return None
    return Targets(
        similarity=tiles.similarity[0],
        factors=factors.astype(np.float32),
        bases=(bases + np.abs(bases) * _ROUNDING * _ROUNDINGS_AFTER_SUMS).astype(np.float32),
        scales=scales.astype(np.float32),
        greatest_base=bases.max(),
        greatest_scale=scales.max(),
        damping=float(rule.damping),
    )


def _users_to_screen(top: TopLists, by_k: Sequence[Sum]) -> _Users:
    """Return the users for whom the bound can rule anything out."""
    profiles = top.profiles
    amounts = by_k[0].amounts
    counts = top.rating_counts.astype(np.int64)
    firsts = profiles.start[profiles.users].astype(np.int64)
    most = min(_MOST_PER_NEAREST * by_k[-1].k, _MOST_ITEMS)
    turns = np.flatnonzero(counts[top.rows_by_activity] <= most)
    rows = top.rows_by_activity[turns]

    tops = np.empty(len(rows))
    bottoms = np.empty(len(rows))
    shares = np.zeros((len(rows), len(by_k)))
    ks = np.array([wanted.k for wanted in by_k])
    _describe(amounts, firsts[rows], counts[rows], ks, tops, bottoms, shares)
    is_screened = tops - bottoms < _MODERATE
    if by_k[0].prediction != NO_READOUT:
        is_screened &= shares[:, -1] > 0

    rows = rows[is_screened]
    places = spans(firsts[rows], counts[rows])
    deficits = tops[is_screened].repeat(counts[rows]) - amounts[places]
    return _Users(
        turns=turns[is_screened],
        rows=rows,
        bases=top.ranker.rule.user_base[profiles.users[rows]],
        tops=tops[is_screened],
        has_negative=bottoms[is_screened] < 0,
        shares=shares[is_screened].astype(np.float32),
        start=np.append(0, np.cumsum(counts[rows])).astype(np.uint64),
        item=np.pad(profiles.item[places], (0, _ITEMS_AHEAD)),
        deficit=deficits.astype(np.float32),
    )


@kernel
def _describe(
    amounts: np.ndarray,
    firsts: np.ndarray,
    counts: np.ndarray,
    ks: np.ndarray,
    tops: np.ndarray,
    bottoms: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Write each user's top, their least amount or 0, and their share at each k."""
    for user in range(len(firsts)):
        own = amounts[firsts[user] : firsts[user] + counts[user]]
        top = 1 / _MODERATE
        bottom = 0.0
        for amount in own:
            top = max(top, amount)
            bottom = min(bottom, amount)
        tops[user] = top
        bottoms[user] = bottom

        total = 0.0
        for at in range(len(own)):
            rank = 0
            for other in range(len(own)):
                is_earlier_tie = (own[other] == own[at]) & (other < at)
                rank += (own[other] > own[at]) | is_earlier_tie
            total += top - own[at]
            for k_index in range(len(ks)):
                if rank < ks[k_index]:
                    shares[user, k_index] += top - own[at]
        for k_index in range(len(ks)):
            shares[user, k_index] = shares[user, k_index] / total if total else 1.0


@kernel
def _screen(
    first_user: int,
    last_user: int,
    first_turn: int,
    users: _Users,
    k_index: int,
    targets: Targets,
    wanted: Sum,
    best: Best,
    lanes: np.ndarray,
) -> None:
    """Write into `lanes` those in which a bound reaches a list of `wanted`."""
    final_user: Any = np.uint64(last_user - 1)
    for user in range(np.uint64(first_user), np.uint64(last_user)):
        row = users.rows[user]
        coming = users.rows[min(user + _USERS_AHEAD, final_user)]
        prefetch(best.last_keys, coming * best.last_keys.shape[1])

        count = np.int64(users.start[user + ONE] - users.start[user])
        slack = (count + _ROUNDINGS_AFTER_SUMS) * _ROUNDING
        top = users.tops[user] * (1 + slack)
        share = users.shares[user, np.uint64(k_index)] * (1 - slack)
        # Without a negative amount, the total over all the items is itself a bound.
        plain_share = share if users.has_negative[user] else 1 - slack
        base = users.bases[user] + abs(users.bases[user]) * slack
        worst_plain = _worst_score(best, row, wanted.plain)
        worst_prediction = _worst_score(best, row, wanted.prediction)
        least_weight = _least_weight(users, user, targets, best, wanted.prediction) * (1 - slack)

        passing = np.uint64(0)
        for half in range(2):
            weights, deficits = _sums(users, user, targets.similarity, half)
            at_top = v.add(v.multiply(weights, top), _UNDERFLOW)
            totals = v.multiply_add(deficits, -plain_share, at_top)
            plain = v.multiply(totals, v.load_half(targets.factors, half))
            totals = v.multiply_add(deficits, -share, at_top)
            means = v.divide(totals, v.add(weights, targets.damping))
            bases = v.add(v.load_half(targets.bases, half), base)
            predictions = v.multiply_add(means, v.load_half(targets.scales, half), bases)

            in_half = v.bits_of(v.at_least(predictions, worst_prediction))
            in_half &= v.bits_of(v.at_least(weights, least_weight))
            in_half |= v.bits_of(v.at_least(plain, worst_plain))
            passing |= in_half << np.uint64(half * HALF_LANES)
        lanes[np.uint64(users.turns[user] - first_turn)] = passing


@helper
def _sums(users: _Users, user: Any, similarity: np.ndarray, half: int) -> Any:
    """Return W and D in half of the lanes, which is as many as AVX2's registers hold."""
    weights = v.zero_half(similarity)
    deficits = v.zero_half(similarity)
    for place in range(users.start[user], users.start[user + ONE]):
        coming = users.item[place + np.uint64(_ITEMS_AHEAD)] * LANES + half * HALF_LANES
        prefetch(similarity, coming)
        prefetch(similarity, coming + HALF_LANES // 2)
        similarities = v.load_half(similarity, users.item[place] * 2 + half)
        weights = v.add(weights, similarities)
        deficits = v.multiply_add(similarities, users.deficit[place], deficits)
    return weights, deficits


@helper
def _worst_score(best: Best, row: Any, readout: int) -> Any:
    """Return the score below which no target can enter, or NaN, which none reaches, for no list."""
    if readout == NO_READOUT:
        return np.float32(np.nan)
    return worst_score(best, row, readout)


@helper
def _least_weight(users: _Users, user: Any, targets: Targets, best: Best, readout: int) -> float:
    """Return a weight that a target needs to enter the list of predictions.

    That list often fills with the greatest prediction possible, and then only a weight can win.
    """
    if readout == NO_READOUT:
        return LEAST_WEIGHT
    row = users.rows[user]
    top = users.tops[user] * (1 + _FLOAT64_ERROR)
    greatest = users.bases[user] + targets.greatest_base + targets.greatest_scale * top
    to_win_a_tie = worst_weight(best, row, readout)
    return to_win_a_tie if np.float32(greatest) <= worst_score(best, row, readout) else LEAST_WEIGHT
