"""Each peer behind one interface. A module imports its own peer only, so none pays for another's start-up."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd

NO_ITEM = -1


class Peer(Protocol):
    """Built from training ratings. Tables have `user`, `item` and `rating`, and are sorted by user."""

    def fit(self) -> None:
        """Computes the similarities."""

    def predict(self, test: pd.DataFrame, ks: Sequence[int]) -> np.ndarray:
        """A row of predictions for each k, with NaN where the peer gives none."""

    def recommend(self, users: np.ndarray, k: int, n: int) -> np.ndarray:
        """A row of n items for each user, best first, padded with NO_ITEM."""


def padded(lists: Sequence[Sequence[int] | np.ndarray], n: int) -> np.ndarray:
    rows = np.full((len(lists), n), NO_ITEM)
    for row, items in zip(rows, lists, strict=True):
        row[: len(items)] = items
    return rows


def items_by_user(test: pd.DataFrame) -> list[tuple[int, np.ndarray]]:
    users, starts = np.unique(test["user"].to_numpy(), return_index=True)
    return list(zip(users.tolist(), np.split(test["item"].to_numpy(), starts[1:]), strict=True))
