"""The one compiled loop behind every measure: an item's raters, then their items, into a scratch row.

`compiler.py` copies these functions for each measure, with `terms` and `finish` bound to its own.
"""

from typing import Any

import numpy as np

from ipss_bench.data.ratings import Scale
from ipss_bench.data.training import Index
from ipss_bench.jit.accumulators import add_row, add_terms, as_float, as_floats, take_row, width_of
from ipss_bench.jit.kernels import helper
from ipss_bench.similarity.measure import CoRating, Item, Pair, User

terms: Any = None
finish: Any = None
_GREATEST = float(np.finfo(np.float32).max)


@helper
def _user(row: Any) -> User:
    return User(row["count"], row["mean"], row["std"], row["bias"])


@helper
def _item(row: Any) -> Item:
    return Item(row["count"], row["mean"], row["std"], row["bias"], row["norm"], row["residual_norm"])


@helper
def _items_met(
    index: Index,
    i: int,
    upper: bool,
    visited: Any,
    sums: np.ndarray,
    width: int,
    found: np.ndarray,
    seen: np.ndarray,
) -> Any:
    """Lists them in `found` by whichever is shorter, the scratch row or the same walk again."""
    user_start, item, _, item_start, rater, place = index
    length = np.uint64(0)
    if visited * 2 > len(seen):
        for j in range(np.uint64(i + 1 if upper else 0), np.uint64(len(seen))):
            found[length] = j
            length += np.uint64(sums[j * np.uint64(width)] > 0)
        return length
    for at in range(item_start[i], item_start[i + 1]):
        for other in range(place[at] + 1 if upper else user_start[rater[at]], user_start[rater[at] + 1]):
            found[length] = item[other]
            length += np.uint64(not seen[item[other]])
            seen[item[other]] = True
    for slot in range(length):
        seen[found[slot]] = False
    return length


def tabulate(levels: np.ndarray, users: Any, scale: Scale, params: np.ndarray, table: np.ndarray) -> int:
    """`terms` for every two rating levels, and for every user unless `users` is None.

    What a table cannot know is None, so that code which reads it fails to compile rather than mislead.
    Returns the size that the table needs, and does nothing else while it is too small.
    """
    unknown: Any = None
    rows, row = (1 if users is None else len(users)) * len(levels) * len(levels), 0
    while row < rows:
        user = unknown if users is None else _user(users[row // (len(levels) * len(levels))])
        for x in levels:
            for y in levels:
                values = as_floats(
                    terms(CoRating(x, y, unknown, unknown, user, unknown, unknown, scale, params[0]))
                )
                if len(table) < rows * width_of(values):
                    return rows * width_of(values)
                add_terms(table, row, values)
                row += 1
    return len(table)


def fill_rows(
    index: Index,
    users: np.ndarray,
    items: np.ndarray,
    mean: float,
    scale: Scale,
    params: np.ndarray,
    table: Any,
    targets: np.ndarray,
    upper: bool,
    columns: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
    lengths: np.ndarray,
    found: np.ndarray,
    seen: np.ndarray,
    sums: np.ndarray,
) -> int:
    """Writes a row of similarities for each target, with 0 for not neighbours.

    With `upper`, only items after the target are visited, and each value goes to its item's own column.
    Returns the size that `sums` needs, and does nothing else while it is too small.
    """
    user_start, item, value, item_start, rater, place = index
    someone, something = _user(users[0]), _item(items[0])
    like = as_floats(
        terms(CoRating(value[0], value[0], 0.0, 0.0, someone, something, something, scale, params[0]))
    )
    if len(sums) < len(items) * width_of(like):
        return len(items) * width_of(like)

    for row in range(len(targets)):
        i = targets[row]
        item_i = _item(items[i])
        visited = np.int64(0)  # a literal would have `_items_met` compiled twice
        for at in range(item_start[i], item_start[i + 1]):
            u, own = rater[at], place[at]
            first, last = np.uint64(own + 1 if upper else user_start[u]), np.uint64(user_start[u + 1])
            visited += np.int64(last - first)
            if table is None:
                user, x = _user(users[u]), value[own]
                x_residual = x - mean - user.bias - item_i.bias
                for other in range(first, last):
                    item_j, y = _item(items[item[other]]), value[other]
                    y_residual = y - mean - user.bias - item_j.bias
                    r = CoRating(x, y, x_residual, y_residual, user, item_i, item_j, scale, params[0])
                    add_terms(sums, item[other], as_floats(terms(r)))
            else:
                entries, level, level_count, user_stride = table
                base = u * user_stride + level[own] * level_count
                for other in range(first, last):
                    add_row(sums, item[other], entries, base + level[other], like)

        length = _items_met(index, i, upper, visited, sums, width_of(like), found, seen)
        for slot in range(length):
            j = found[slot]
            n, totals, finite = take_row(sums, j, like)
            similarity = as_float(finish(totals, Pair(n, item_i, _item(items[j]), scale, params[0])))
            column = np.uint64(j) if upper else slot
            values[row, column] = similarity if finite & (abs(similarity) <= _GREATEST) & (j != i) else 0.0
            if not upper:
                columns[row, slot] = j
            if counts.shape[1]:
                counts[row, column] = n
        lengths[row] = len(items) if upper else np.int64(length)
    return len(sums)
