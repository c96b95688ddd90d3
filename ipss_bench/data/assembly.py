"""Turns rows as read into `Ratings`: sorted, each pair once, with a scale, and filtered."""

from dataclasses import replace

import numpy as np

from ipss_bench.data.ids import look_alikes
from ipss_bench.data.options import ReadOptions
from ipss_bench.data.outliers import check_size, check_totals, check_values
from ipss_bench.data.ratings import Ratings, Scale
from ipss_bench.data.readers.raw import RawRatings
from ipss_bench.data.readers.times import finite_times
from ipss_bench.errors import InputError
from ipss_bench.util.log import note


def sorted_ratings(raw: RawRatings, options: ReadOptions) -> tuple[Ratings, np.ndarray]:
    """The ratings, repeats still among them, and the row that each was read from. Uses `raw` up."""
    count, scale = len(raw), options.scale
    if scale is None:
        check_values(raw.values, raw.place_of, options)
    user_ids, user = raw.users.resolve()
    item_ids, item = raw.items.resolve()
    for role, ids in ("user", user_ids), ("item", item_ids):
        if alike := look_alikes(ids):
            note(f"The {role}s {alike[0]!r} and {alike[1]!r} look alike, and are kept apart as typed.")
    value, time = _joined(raw.values), None
    if sum(map(len, raw.times)) == count:  # else there is no time column, or one in only one of two files
        time = finite_times(_joined(raw.times))
    order = _pair_order(user, item, len(user_ids), len(item_ids))
    if order is not None:
        # One column at a time, so that no more than one is held twice.
        user = user.take(order)
        item = item.take(order)
        value = value.take(order)
        time = None if time is None else time.take(order)
    ends = Scale.between(*scale) if scale else Scale.of(value)
    ratings = Ratings(user, item, value, user_ids, item_ids, ends, time, read_as=raw.read_as)
    ratings = replace(ratings, scale_is_inferred=scale is None)
    check_size(ratings, raw.name)
    if raw.has_summary_word:
        check_totals(ratings, raw.name)
    if scale is None:
        note(
            f"No `scale` is set. The ratings run from {ends.low:g} to {ends.high:g}; a model gets "
            "the range of its own training ratings."
        )
    return ratings, np.arange(count, dtype=np.int32) if order is None else order


def merge_repeats(ratings: Ratings, is_test: np.ndarray | None = None) -> tuple[Ratings, np.ndarray]:
    """Each pair once, with the mean of its latest ratings, and the mask of rows kept. Works in place."""
    user, item = ratings.user, ratings.item
    again = 1 + np.flatnonzero((item[1:] == item[:-1]) & (user[1:] == user[:-1]))
    if is_test is not None and len(leaks := again[is_test[again] != is_test[again - 1]]):
        raise InputError(
            f"Pairs in both the training and the test ratings: {len(leaks):,}, such as user "
            f"{ratings.user_ids[user[leaks[0]]]} with item {ratings.item_ids[item[leaks[0]]]}. "
            "The model would see the answers: remove them from one of the two."
        )
    keep = np.ones(len(ratings), bool)
    if not len(again):
        return ratings, keep
    keep[again] = False
    rows = np.union1d(again - 1, again)
    pair, starts = np.cumsum(keep[rows]) - 1, np.flatnonzero(keep[rows])
    firsts = rows[starts]
    if ratings.time is not None:
        latest = np.maximum.reduceat(ratings.time[rows], starts)
        is_latest = ratings.time[rows] == latest[pair]
        rows, pair = rows[is_latest], pair[is_latest]
        ratings.time[firsts] = latest
    # Summed in order of size, so that the last bit does not depend on the order of the rows.
    values = ratings.value[rows]
    values = values[np.lexsort((values, pair))]
    sizes = np.bincount(pair)
    ends = np.cumsum(sizes)
    ratings.value[firsts] = np.clip(np.bincount(pair, values) / sizes, values[ends - sizes], values[ends - 1])
    rule = "the mean" if ratings.time is None else "the latest rating (the mean, if their times are equal)"
    note(f"Repeated pairs: {len(firsts):,}, in {len(firsts) + len(again):,} rows. Each keeps {rule}.")
    return replace(ratings.subset(keep), scale=ratings.scale), keep


def drop_sparse(ratings: Ratings, options: ReadOptions) -> tuple[Ratings, np.ndarray]:
    """The largest part in which every user and item has enough ratings, and the mask of rows kept."""
    keep = np.ones(len(ratings), bool)
    if max(options.min_user_ratings, options.min_item_ratings) <= 1:
        return ratings, keep
    while True:  # dropping a user may leave an item short, and so on
        of_user = np.bincount(ratings.user[keep], minlength=len(ratings.user_ids))
        of_item = np.bincount(ratings.item[keep], minlength=len(ratings.item_ids))
        short = (of_user < options.min_user_ratings)[ratings.user]
        short |= (of_item < options.min_item_ratings)[ratings.item]
        if not (short & keep).any():
            break
        keep &= ~short
    if not keep.any():
        raise InputError(
            f"No ratings are left with min_user_ratings={options.min_user_ratings} and "
            f"min_item_ratings={options.min_item_ratings}. Lower them."
        )
    note(
        f"The minimum-ratings filters left out {(~keep).sum():,} ratings, "
        f"{(of_user == 0).sum():,} users and {(of_item == 0).sum():,} items."
    )
    kept = ratings.subset(keep)
    return replace(
        kept,
        scale=ratings.scale,
        user=(np.cumsum(of_user > 0, dtype=np.int32) - 1)[kept.user],
        item=(np.cumsum(of_item > 0, dtype=np.int32) - 1)[kept.item],
        user_ids=kept.user_ids[of_user > 0],
        item_ids=kept.item_ids[of_item > 0],
    ), keep


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    whole = np.concatenate(parts)
    parts.clear()
    return whole


def _pair_order(user: np.ndarray, item: np.ndarray, users: int, items: int) -> np.ndarray | None:
    """A stable order by user and then item, or None if the rows are in it, as most published files' are."""
    if ((user[1:] > user[:-1]) | (user[1:] == user[:-1]) & (item[1:] >= item[:-1])).all():
        return None
    key = user.astype(np.int64)
    key *= items
    key += item
    row_bits = len(key).bit_length()
    if (users * items).bit_length() + row_bits > 63:
        return np.argsort(key, kind="stable")
    # Sorting keys that carry their row in the low bits is several times faster than argsort.
    key <<= row_bits
    key |= np.arange(len(key), dtype=np.int32)
    key.sort()
    key &= (1 << row_bits) - 1
    return key
