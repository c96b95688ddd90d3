"""`ItemKNN`: the recommender by ids, with DataFrames out."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ipss_bench.api.default import best_spec
from ipss_bench.api.empty import undefined_measure, without_lists
from ipss_bench.data.ids import positions
from ipss_bench.data.loading import Source, load
from ipss_bench.data.ratings import Ratings
from ipss_bench.data.training import Training
from ipss_bench.errors import InputError
from ipss_bench.models.knn.engine import Similarity
from ipss_bench.models.knn.model import KnnModel
from ipss_bench.models.knn.spec import KnnSpec
from ipss_bench.models.predictions import clip_and_round, fallbacks
from ipss_bench.models.ranking import Candidates, top_items
from ipss_bench.similarity.lookup import find_measure
from ipss_bench.similarity.measure import Measure
from ipss_bench.util.log import note
from ipss_bench.util.threads import Threads

# The methods that cover everything yield tables of about this many cells, to keep memory bounded.
_CELLS_AT_ONCE = 1 << 22


class ItemKNN:
    """An item-based recommender.

    `measure` is a built-in name, `file.py:name` or a `Measure`, used with k = 10 and the paper's rule unless
    told otherwise. With none, predictions and lists each use what wins on a validation part of the ratings.
    `settings` takes the measure's parameters, the keys of a config's `predictor`, `score` and `jobs`.
    Without `precompute`, each call computes only the similarities that it needs.
    """

    def __init__(
        self,
        measure: str | Measure | None = None,
        k: int | None = None,
        *,
        precompute: bool = True,
        jobs: int | None = None,
        **settings: Any,
    ) -> None:
        self._threads = Threads(None if jobs is None else _positive(jobs, "jobs"))
        self._settings, self._precompute = settings if k is None else {**settings, "k": k}, precompute
        self._label, found = find_measure(measure or "cosine", Path())
        spec = KnnSpec(Similarity(found).changed({})).changed(self._settings)
        self._named = spec if measure else None
        self._fitted: _Fitted | None = None

    def fit(self, ratings: Source) -> Self:
        """Takes whatever `load` takes."""
        fitted = _Fitted(load(ratings))
        if self._named:
            self._named.check(fitted.ratings, self._label)
            both = self._named, self._named.fit(fitted.training, self._threads, self._precompute)
            fitted.models = {False: both, True: both}
        self._fitted = fitted
        return self

    def predict(self, users: Any, items: Any) -> np.ndarray:
        """A prediction for each pair. A single user or item is repeated. Unknown ids get the fallback."""
        return self._predicted(users, items)[0]

    def predictions(self, users: Any, items: Any) -> pd.DataFrame:
        """`predict` as a table that also says which rows are fallbacks."""
        values, is_fallback = self._predicted(users, items)
        users, items = (np.resize(np.asarray(ids, object), len(values)) for ids in (users, items))
        return pd.DataFrame({"user": users, "item": items, "prediction": values, "fallback": is_fallback})

    def predict_all(self, wide: bool = False) -> Iterator[pd.DataFrame]:
        """Every user's prediction for every item, some users at a time; `wide` gives a row for each user."""
        ratings = self._data.ratings
        size = len(ratings.item_ids)
        for users in _batches(len(ratings.user_ids), size):
            user, item = np.repeat(users, size), np.tile(np.arange(size), len(users))
            values, is_fallback = self._predict(user, item)
            if wide:
                yield pd.DataFrame(
                    values.reshape(-1, size), ratings.user_ids[users].rename("user"), ratings.item_ids
                )
            else:
                ids = {"user": ratings.user_ids[user], "item": ratings.item_ids[item]}
                yield pd.DataFrame({**ids, "prediction": values, "fallback": is_fallback})

    def recommend(self, user: Any, n: int = 10, reasons: int = 3) -> pd.DataFrame:
        """The user's best unrated items. `because` names up to `reasons` rated items that led to each."""
        return pd.DataFrame(self._lists(_known(self._data.ratings.user_ids, user, "user"), n, reasons)[2])

    def recommend_all(self, n: int = 10, reasons: int = 3) -> pd.DataFrame:
        """Every user's list."""
        user_ids = self._data.ratings.user_ids
        users, places, columns = self._lists(np.arange(len(user_ids)), n, reasons)
        return pd.DataFrame({"user": user_ids[users], "rank": places + 1, **columns})

    def similar(self, item: Any, n: int | None = 10) -> pd.DataFrame:
        """The item's neighbours, strongest first."""
        position = _known(self._data.ratings.item_ids, item, "item")
        _, neighbours, values = self._model(ranks=True)[1].similar(position, n if n is None else _positive(n))
        return pd.DataFrame({**self._data.item_columns(neighbours), "similarity": values.astype(float)})

    def similar_all(self, n: int | None = 10) -> Iterator[pd.DataFrame]:
        """Every item's neighbours, some items at a time."""
        ids = self._data.ratings.item_ids
        for batch in _batches(len(ids), len(ids) if n is None else _positive(n)):
            items, neighbours, values = self._model(ranks=True)[1].similar(batch, n)
            yield pd.DataFrame(
                {"item": ids[items], "neighbour": ids[neighbours], "similarity": values.astype(float)}
            )

    def similarity_matrix(self) -> Iterator[pd.DataFrame]:
        """The rows of sim(row, column), some at a time, negatives included, with 0 for not neighbours."""
        ids = self._data.ratings.item_ids
        for batch in _batches(len(ids), len(ids)):
            items, neighbours, values = self._model(ranks=True)[1].similar(batch, None, signed=True)
            matrix = np.zeros((len(batch), len(ids)))
            matrix[items - batch[0], neighbours] = values
            yield pd.DataFrame(matrix, ids[batch].rename("item"), ids)

    @property
    def _data(self) -> "_Fitted":
        if self._fitted is None:
            raise InputError("this ItemKNN has no ratings yet. Call fit(ratings) first.")
        return self._fitted

    def _model(self, ranks: bool) -> tuple[KnnSpec, KnnModel]:
        data = self._data
        if ranks not in data.models:
            spec = best_spec(data.ratings, ranks, self._settings, self._threads)
            data.models[ranks] = spec, spec.fit(data.training, self._threads, self._precompute)
        return data.models[ranks]

    def _predict(self, users: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (spec, model), training = self._model(ranks=False), self._data.training
        raw, known = np.full((len(users), 1), np.nan, np.float32), (users >= 0) & (items >= 0)
        raw[known, 0] = model.predict(users[known], items[known])
        kind, step = spec.finishing
        final = clip_and_round(raw, fallbacks(training, kind, users, items), training.scale, step)
        return final[:, 0], np.isnan(raw[:, 0])

    def _predicted(self, users: Any, items: Any) -> tuple[np.ndarray, np.ndarray]:
        ratings = self._data.ratings
        user, item = positions(ratings.user_ids, users), positions(ratings.item_ids, items)
        if len(user) != len(item) and 1 not in (len(user), len(item)):
            raise InputError(f"give an item for each user, not {len(user)} users and {len(item)} items.")
        user, item = np.broadcast_arrays(user, item)
        known, size = (user >= 0) & (item >= 0), np.int64(len(ratings.item_ids))
        if fitted := np.isin((user * size + item)[known], ratings.user * size + ratings.item).sum():
            note(f"{fitted:,} of the {len(user):,} pairs were fitted, so their predictions are optimistic.")
        return self._predict(user, item)

    def _lists(
        self, users: np.ndarray, n: int, reasons: int
    ) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
        recommender = self._model(ranks=True)[1]
        items, scores = top_items(
            recommender, Candidates(self._data.training, users), _positive(n), self._threads
        )
        if len(unserved := users[items[:, 0] < 0]):
            training = self._data.training
            note(without_lists(training, unserved, undefined_measure(recommender, self._label, training)))
        rows, places = np.nonzero(items >= 0)
        users, items = users[rows], items[rows, places]
        columns = {**self._data.item_columns(items), "score": scores[rows, places].astype(float)}
        if (reasons := min(reasons, self._data.training.users["count"].max())) > 0:
            columns |= self._data.reason_columns(recommender.reasons(users, items, reasons))
        return users, places, columns


class _Fitted:
    """The ratings that a model was fitted on, and how their items are shown."""

    def __init__(self, ratings: Ratings) -> None:
        self.ratings, self.training = ratings, Training(ratings)
        self.models: dict[bool, tuple[KnnSpec, KnnModel]] = {}  # by whether it ranks

    def item_columns(self, items: np.ndarray) -> dict[str, np.ndarray]:
        columns = {"item": self.ratings.item_ids.to_numpy()[items]}
        return columns | {"title": self._names["because_titles"][items]} if self.ratings.titles else columns

    def reason_columns(self, reasons: np.ndarray) -> dict[str, np.ndarray]:
        marks = np.where(reasons >= 0, "; ", "").astype(object)
        marks[:, 0] = ""
        return {column: (marks + names[reasons]).sum(axis=1) for column, names in self._names.items()}

    @cached_property
    def _names(self) -> dict[str, np.ndarray]:
        """Each item's id and title as text, and last an empty text for position -1."""
        ids, titles = [*map(str, self.ratings.item_ids), ""], self.ratings.titles
        names = {
            "because": ids,
            **({"because_titles": [titles.get(text, text) for text in ids]} if titles else {}),
        }
        return {column: np.array(texts, object) for column, texts in names.items()}


def _known(ids: pd.Index, asked: Any, kind: str) -> np.ndarray:
    position = positions(ids, asked)
    if len(position) != 1:
        raise InputError(f"give one {kind}, not {len(position)}.")
    if position[0] < 0:
        raise InputError(f"the ratings have no {kind} '{asked}'. Their ids run from {ids[0]} to {ids[-1]}.")
    return position


def _positive(n: Any, name: str = "n") -> int:
    if not isinstance(n, int | np.integer) or n < 1:
        raise InputError(f"{name} must be a whole number from 1, not {n!r}.")
    return int(n)


def _batches(count: int, width: int) -> Iterator[np.ndarray]:
    step = max(1, _CELLS_AT_ONCE // width)
    return (np.arange(first, min(first + step, count)) for first in range(0, count, step))
