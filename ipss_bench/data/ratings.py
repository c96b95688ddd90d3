"""Ratings in the one form that the rest of the package reads."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pandas as pd

from ipss_bench.data.description import Description, description
from ipss_bench.util.display import framed

if TYPE_CHECKING:
    from ipss_bench.data.merging import Log

# What the times are: seconds since 1970, numbers in some other unit, the order of all the rows,
# or an order that holds only within each user's rows.
TimeKind = Literal["moments", "numbers", "order", "user_order"]

# The marks in `published_fold` of the files that may follow a training file, in the order of time.
FILE_MARKS = {"validation_input": -3, "validation": -1, "test_input": -2, "test": 1}


class Scale(NamedTuple):
    """A rating scale: its two ends, its middle and its length."""

    low: float
    high: float
    mid: float
    span: float

    @classmethod
    def between(cls, low: float, high: float) -> Scale:
        """Return the scale that has these ends."""
        return cls(low=float(low), high=float(high), mid=(low + high) / 2, span=float(high - low))

    @classmethod
    def of(cls, values: np.ndarray, feedback: str = "explicit") -> Scale:
        """Return the range of the values. Implicit weights start from 0: no interaction."""
        low = 0.0 if feedback == "implicit" else float(values.min())
        return cls.between(low, float(values.max()))


class NonInteractions(NamedTuple):
    """Pairs that were read but do not count as an interaction, sorted by user and then item."""

    user: np.ndarray
    item: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """Ratings or interactions, with one row for each pair, sorted by user and then item.

    `load` makes them from a file, a DataFrame, a sparse matrix or a built-in name.

    Parameters
    ----------
    user, item : numpy.ndarray of int32
        Each row's position in `user_ids` and in `item_ids`.
    value : numpy.ndarray of float64
        Each row's rating or, for implicit feedback, its weight.
    user_ids, item_ids : pandas.Index
        The ids, sorted as numbers when all are integers, and otherwise as text.
    scale : Scale
        The `low` and `high` ends of the scale, its `mid` and its `span`.
    time : numpy.ndarray of float64, optional
        Each row's time. Dates are seconds since 1970.
    published_fold : numpy.ndarray, optional
        The fold, from 1, in which the publisher tests each row, or 0 if it is never tested.
        The rows of a validation or an input file have the negative numbers of `FILE_MARKS`.
    titles : mapping
        The items' titles, by the text of their ids.
    read_as : mapping
        How the source was read, in words.
    feedback : {"explicit", "implicit"}
        Whether the values are ratings, or the weights of interactions such as clicks.
    scale_is_inferred : bool
        Whether the scale is the range of the values, since nobody stated it.
    weights, at_least : optional
        The reading keys by which rows became interactions.
    has_later_ids : bool
        Whether these are the training ratings before a cut in time. Any id without a row then
        comes from after the cut, and must not change a seeded draw.
    non_interactions : NonInteractions, optional
        The pairs that were read but are no interaction, such as ratings below `at_least`.
    log : Log, optional
        The rows before they were merged and filtered, which a split by time or by file divides.
    time_kind : {"moments", "numbers", "order", "user_order"}
        Whether the times are seconds since 1970, plain numbers, only the order of all the rows,
        or only an order within each user's rows.

    Examples
    --------
    >>> import ipss_bench as ib
    >>> ratings = ib.load("synthetic")
    >>> len(ratings), len(ratings.user_ids), ratings.scale.high
    (30000, 400, 5.0)
    >>> list(ratings.to_frame())
    ['user', 'item', 'rating', 'time']
    """

    user: np.ndarray
    item: np.ndarray
    value: np.ndarray
    user_ids: pd.Index
    item_ids: pd.Index
    scale: Scale
    time: np.ndarray | None = None
    published_fold: np.ndarray | None = None
    titles: Mapping[str, str] = field(default_factory=dict, repr=False)
    read_as: Mapping[str, str] = field(default_factory=dict, repr=False)
    feedback: Literal["explicit", "implicit"] = "explicit"
    scale_is_inferred: bool = False
    weights: Literal["binary", "count", "log"] | None = None
    at_least: float | None = None
    has_later_ids: bool = False
    non_interactions: NonInteractions | None = field(default=None, repr=False)
    log: Log | None = field(default=None, repr=False)
    time_kind: TimeKind = "numbers"

    def __len__(self) -> int:
        return len(self.value)

    def __repr__(self) -> str:
        return f"<Ratings: {self.outline()}>"

    def _repr_html_(self) -> str:
        table = self.head().to_html(index=False, border=0)
        hint = '<p class="note">The first rows. <code>describe()</code> says more.</p>'
        return framed(self.outline(), table + hint)

    def outline(self) -> str:
        """Return one line that gives the numbers of rows, users and items, and the scale.

        Examples
        --------
        >>> import pandas as pd
        >>> import ipss_bench as ib
        >>> rows = pd.DataFrame({"user": [1, 1, 2], "item": [7, 8, 8], "rating": [5, 3, 4]})
        >>> ratings = ib.load(rows, scale=(1, 5))
        >>> ratings.outline()
        '3 ratings from 1 to 5, by 2 users on 2 items'
        """
        what = "interactions"
        if self.feedback == "explicit":
            what = f"ratings from {self.scale.low:g} to {self.scale.high:g},"
        users = len(self.user_ids)
        return f"{len(self):,} {what} by {users:,} users on {len(self.item_ids):,} items"

    def head(self, n: int = 5) -> pd.DataFrame:
        """Return the first rows of `to_frame`, with titles and dates where there are any.

        Parameters
        ----------
        n : int, default 5
            The number of rows.

        Examples
        --------
        >>> ipss_bench.load("ml-100k").head(3)
        """
        rows = self.subset(np.array(range(len(self))[:n], np.int64)).to_frame()
        if self.titles:
            rows.insert(2, "title", [self.titles.get(str(item)) for item in rows["item"]])
        if self.time is not None and self.time_kind == "moments":
            rows["time"] = np.floor(rows["time"]).to_numpy(np.int64).astype("datetime64[s]")
        return rows

    def describe(self) -> Description:
        """Return how the ratings were read, their size and their histogram.

        Returns
        -------
        dict
            The facts of `ipss-bench describe --json`, which display as that command's text does.

        Examples
        --------
        >>> import ipss_bench as ib
        >>> ib.load("synthetic").describe()["users"]
        400
        """
        return Description(description(self))

    def subset(self, keep: np.ndarray) -> Ratings:
        """Return some of the rows. The ids stay whole, so positions keep their meaning.

        The result says nothing about the other rows: an inferred scale is inferred again, and
        `log` and `non_interactions` are dropped.

        Parameters
        ----------
        keep : numpy.ndarray
            A boolean mask, or the numbers of the rows.

        Examples
        --------
        >>> import pandas as pd
        >>> import ipss_bench as ib
        >>> rows = pd.DataFrame({"user": [1, 1, 2], "item": [7, 8, 8], "rating": [5, 3, 4]})
        >>> ratings = ib.load(rows, scale=(1, 5))
        >>> ratings.subset(ratings.value >= 4).value.tolist()
        [5.0, 4.0]
        """
        is_mask = isinstance(keep, np.ndarray) and keep.dtype == bool and len(keep) == len(self)
        if is_mask:
            keep = np.flatnonzero(keep)  # found once, where a mask is searched for each column
        value = self.value[keep]
        scale = self.scale
        if self.scale_is_inferred and len(value):
            scale = Scale.of(value, self.feedback)
        return replace(
            self,
            user=self.user[keep],
            item=self.item[keep],
            value=value,
            scale=scale,
            time=None if self.time is None else self.time[keep],
            published_fold=None if self.published_fold is None else self.published_fold[keep],
            non_interactions=None,
            log=None,
        )

    def pair_keys(self) -> np.ndarray:
        """Return one number for each row's pair. The numbers rise as the rows do.

        Examples
        --------
        >>> import pandas as pd
        >>> import ipss_bench as ib
        >>> rows = pd.DataFrame({"user": [1, 1, 2], "item": [7, 8, 8], "rating": [5, 3, 4]})
        >>> ratings = ib.load(rows, scale=(1, 5))
        >>> ratings.pair_keys().tolist()  # user × the number of items + item
        [0, 1, 3]
        """
        return keys_of_pairs(self.user, self.item, len(self.item_ids))

    def has_pairs(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Return whether there is a row for each of these pairs.

        Parameters
        ----------
        user, item : numpy.ndarray
            The pairs' positions in `user_ids` and in `item_ids`.

        Examples
        --------
        >>> import numpy as np
        >>> import pandas as pd
        >>> import ipss_bench as ib
        >>> rows = pd.DataFrame({"user": [1, 1, 2], "item": [7, 8, 8], "rating": [5, 3, 4]})
        >>> ratings = ib.load(rows, scale=(1, 5))
        >>> ratings.has_pairs(np.array([0, 1]), np.array([0, 0])).tolist()
        [True, False]
        """
        if not len(self):
            return np.zeros(len(user), bool)
        keys = self.pair_keys()
        wanted = keys_of_pairs(user, item, len(self.item_ids))
        return keys.take(np.searchsorted(keys, wanted), mode="clip") == wanted

    def digest(self) -> str:
        """Return a checksum that is the same whatever file or order the rows came in.

        Examples
        --------
        >>> import pandas as pd
        >>> import ipss_bench as ib
        >>> rows = pd.DataFrame({"user": [1, 1, 2], "item": [7, 8, 8], "rating": [5, 3, 4]})
        >>> ratings = ib.load(rows, scale=(1, 5))
        >>> ratings.digest() == ib.load(ratings.to_frame()[::-1], scale=(1, 5)).digest()
        True
        """
        outline = [len(self), self.user_ids.tolist(), self.item_ids.tolist(), self.scale]
        if self.feedback == "implicit":
            outline.append(self.feedback)
        content = hashlib.sha256(json.dumps(outline).encode())
        columns = [(self.user, "<i4"), (self.item, "<i4"), (self.value, "<f8"), (self.time, "<f8")]
        for column, dtype in columns:
            if column is not None:
                content.update(np.ascontiguousarray(column, dtype).data)
        return content.hexdigest()

    def to_frame(self) -> pd.DataFrame:
        """Return a DataFrame of `user`, `item`, `rating` and, where it is known, `time`.

        Examples
        --------
        >>> import pandas as pd
        >>> import ipss_bench as ib
        >>> rows = pd.DataFrame({"user": [1, 1, 2], "item": [7, 8, 8], "rating": [5, 3, 4]})
        >>> ratings = ib.load(rows, scale=(1, 5))
        >>> ratings.to_frame()["rating"].tolist()
        [5.0, 3.0, 4.0]
        """
        columns = {
            "user": self.user_ids[self.user],
            "item": self.item_ids[self.item],
            "rating": self.value,
        }
        if self.time is not None:
            columns["time"] = self.time
        return pd.DataFrame(columns)


def distinct_positions(positions: np.ndarray) -> np.ndarray:
    """Return the distinct positions in rising order, more quickly than a sort would."""
    return np.flatnonzero(np.bincount(positions))


def renumbered(ratings: Ratings, users: np.ndarray, items: np.ndarray) -> Ratings:
    """Return the ratings with only the ids at these positions, in the order given.

    Every row's user and item must be among them.
    """
    new_user = _new_positions(users, len(ratings.user_ids))
    new_item = _new_positions(items, len(ratings.item_ids))
    result = replace(
        ratings,
        user=new_user[ratings.user],
        item=new_item[ratings.item],
        user_ids=ratings.user_ids[users],
        item_ids=ratings.item_ids[items],
    )
    if not (_rises(users) and _rises(items)):
        return result.subset(np.lexsort((result.item, result.user)))
    if ratings.non_interactions is None:
        return result
    user = new_user[ratings.non_interactions.user]
    item = new_item[ratings.non_interactions.item]
    remains = (user >= 0) & (item >= 0)
    return replace(result, non_interactions=NonInteractions(user[remains], item[remains]))


def _new_positions(kept: np.ndarray, count: int) -> np.ndarray:
    """Return each old position's place in `kept`, or -1 if it is not there."""
    places = np.full(count, -1, np.int32)
    places[kept] = np.arange(len(kept))
    return places


def _rises(positions: np.ndarray) -> bool:
    return bool((np.diff(positions) > 0).all())


def keys_of_pairs(user: np.ndarray, item: np.ndarray, item_count: int) -> np.ndarray:
    """Return a number for each pair of positions, which rises with the user and then the item."""
    return user * np.int64(item_count) + item
