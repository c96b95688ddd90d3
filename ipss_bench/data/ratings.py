"""Ratings in the one form that the rest of the package reads."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd


class Scale(NamedTuple):
    low: float
    high: float
    mid: float
    span: float

    @classmethod
    def between(cls, low: float, high: float) -> Scale:
        return cls(float(low), float(high), (low + high) / 2, float(high - low))


@dataclass(frozen=True, eq=False)
class Ratings:
    """One row for each (user, item) pair, sorted by user and then item.

    `user` and `item` are positions in `user_ids` and `item_ids`. Those are sorted (as numbers when all
    are integers, else as text), so a lower position is a lower id.
    """

    user: np.ndarray  # int32
    item: np.ndarray  # int32
    value: np.ndarray  # float64
    user_ids: pd.Index
    item_ids: pd.Index
    scale: Scale
    time: np.ndarray | None = None
    published_fold: np.ndarray | None = None  # the fold, from 1, in which the publisher tests each rating
    titles: Mapping[str, str] = field(default_factory=dict, repr=False)  # by the item id's text

    def __len__(self) -> int:
        return len(self.value)

    def subset(self, keep: np.ndarray) -> Ratings:
        """The rows under a boolean mask. Ids and scale stay whole, so positions keep their meaning."""
        return replace(
            self,
            user=self.user[keep],
            item=self.item[keep],
            value=self.value[keep],
            time=None if self.time is None else self.time[keep],
            published_fold=None if self.published_fold is None else self.published_fold[keep],
        )
