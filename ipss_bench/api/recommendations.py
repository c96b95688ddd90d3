"""Top-N lists with their reasons, as the table that `recommend` returns."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ipss_bench.api.best_liked import best_liked
from ipss_bench.api.empty_lists import Users, note_missing_lists
from ipss_bench.api.id_map import Columns, table
from ipss_bench.api.known_ratings import AskedUsers, KnownRatings
from ipss_bench.models.batches import batches
from ipss_bench.models.fitted import Fitted
from ipss_bench.models.histories import Candidates, Histories
from ipss_bench.models.ranking import TopN
from ipss_bench.util.progress import counted


class FinalLists(NamedTuple):
    """Some users' lists, and for each user whether the model itself could rank no item."""

    lists: TopN
    has_no_ranking: np.ndarray


def recommendations(
    fitted: Fitted,
    known: KnownRatings,
    asked: AskedUsers,
    allowed: np.ndarray | None,
    n: int,
    reason_count: int,
) -> pd.DataFrame:
    """Return a row for each item on each user's list, which holds only `allowed` items."""
    candidates = asked.candidates.among(allowed)
    (items, scores), has_no_ranking = final_lists(
        fitted, candidates, min(n, known.train.item_count)
    )
    note_missing_lists(fitted, Users(candidates, asked.ids), items[:, 0] < 0, has_no_ranking)
    is_listed = items >= 0
    rows, places = is_listed.nonzero()
    columns: Columns = {}
    if asked.ids is not None:
        columns["user"] = asked.ids.infer_objects().take(rows)
        columns["rank"] = places + 1
    columns |= known.items.columns(items[is_listed])
    columns["score"] = scores[is_listed].astype(float)
    if reason_count:
        columns |= _reason_columns(fitted, known, candidates.histories, items, reason_count)
    if asked.order is None:
        return table(columns)
    in_order_asked = np.argsort(np.argsort(asked.order)[rows], kind="stable")
    return table(columns).take(in_order_asked).reset_index(drop=True)


def final_lists(fitted: Fitted, candidates: Candidates, n: int) -> FinalLists:
    """Return the lists that a recommender gives.

    When likes are the aim, only positive scores are listed, and a user who has none gets the
    best-liked items.
    """
    lists = _own_lists(fitted, candidates, n)
    is_empty = lists.items[:, 0] < 0
    has_no_ranking = is_empty.copy()
    if candidates.allowed is not None and is_empty.any():
        # A filter only removes items from a ranking: it must not bring on the best-liked ones.
        unfiltered = _own_lists(fitted, candidates.part(is_empty).among(None), 1)
        has_no_ranking[is_empty] = unfiltered.items[:, 0] < 0
    if fitted.model.aims_at_likes and has_no_ranking.any():
        lists.items[has_no_ranking] = best_liked(fitted, candidates.part(has_no_ranking), n)
        lists.scores[has_no_ranking] = 0
    return FinalLists(lists, has_no_ranking)


def _own_lists(fitted: Fitted, candidates: Candidates, n: int) -> TopN:
    """Return the model's lists, which end with their last positive score if likes are the aim."""
    lists = fitted.top(candidates, n)
    if fitted.model.aims_at_likes:
        lists.items[~(lists.scores > 0)] = -1
    return lists


def _reason_columns(
    fitted: Fitted, known: KnownRatings, histories: Histories, items: np.ndarray, count: int
) -> Columns:
    """Return the columns of reasons, with a row for each listed item."""
    ids = known.ids_of(fitted.model.side)
    if len(histories) == 1:
        return ids.reason_columns(fitted.reasons(histories, items, min(count, len(ids.ids))))
    # No row of reasons can be longer than the most ratings of any user, or of any item.
    if fitted.model.side == "user":
        count = min(count, known.train.items["count"].max())
    else:
        count = min(count, histories.lengths().max())
    parts = []
    for rows in counted(batches(np.full(len(histories), items.shape[1] * count)), "reasons"):
        reasons = fitted.reasons(histories.part(rows), items[rows], count)
        parts.append(table(ids.reason_columns(reasons)))
    filled = [part for part in parts if len(part)]
    return dict(pd.concat(filled or parts, ignore_index=True))
