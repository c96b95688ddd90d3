"""A fitted kNN model that answers many questions. It speaks in positions; `ItemKNN` adds the ids."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import Self

import numpy as np

from ipss_bench.data.training import Training
from ipss_bench.models.knn.engine import KEPT_ENTRIES, Engine, Similarity, fits_in_memory
from ipss_bench.models.knn.neighbours import Neighbours
from ipss_bench.models.knn.predictions import Predictions
from ipss_bench.models.knn.reasons import find_reasons
from ipss_bench.models.knn.settings import Predictor, Score
from ipss_bench.models.knn.tiles import Tiler, Tiles, tile_count
from ipss_bench.models.knn.top_n import TopLists
from ipss_bench.models.predictions import Pairs
from ipss_bench.models.ranking import Candidates
from ipss_bench.util.threads import Threads

# Kept tiles make one user's list far quicker, but grow with items². They are made once enough such lists have
# been asked for to have paid for them.
_TILE_ENTRIES_PER_LIST = 1 << 23


class KnnModel:
    """With `keep`, `fit` computes the neighbour lists if they fit in memory; else each question does."""

    def __init__(
        self, similarity: Similarity, predictor: Predictor, k: int, score: Score, threads: Threads, keep: bool
    ) -> None:
        self._similarity, self._predictor, self._k, self._score = similarity, predictor, k, score
        self._threads, self._keep = threads, keep
        self._ordering = predictor.ordering(similarity.adjustment)
        self._is_global, self._single_lists = predictor.neighbours == "global", 0

    def fit(self, train: Training) -> Self:
        self._training, adjustment = train, self._similarity.adjustment
        self._engine = Engine(train, self._similarity, self._threads, adjustment.needs_counts)
        self._rule = self._engine.rule(self._predictor, adjustment)
        keep = self._keep and fits_in_memory(train)
        self._kept = _joined(self._engine.neighbours(self._ordering)) if keep else None
        return self

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        predictions = Predictions(Pairs(self._training, users, items), self._rule, [self._k], self._is_global)
        for neighbours in self._neighbours(predictions.items):
            predictions.consume(neighbours, self._threads)
        return predictions.raw[:, 0]

    def top(self, candidates: Candidates, n: int) -> tuple[np.ndarray, np.ndarray]:
        top = TopLists(
            candidates, self._rule, [self._score], [self._k], n, self._is_global, self._ordering.tie_seed
        )
        for rows, tiles in self._tiles(candidates.users):
            top.consume(tiles, rows, self._threads)
        return top.items()[:, 0, 0], top.scores()[:, 0, 0]

    def reasons(self, users: np.ndarray, items: np.ndarray, count: int) -> np.ndarray:
        """For each pair, the most similar of the rated items that its score was made from, then -1."""
        k, lists = self._k, self._neighbours(np.unique(items))
        depth = min(k, self._training.item_count) if self._is_global else self._training.item_count
        count = min(count, k, np.diff(self._training.index.user_start)[users].max(initial=1))
        return find_reasons(self._training, lists, users.astype(np.int64), items, count, depth)

    def similar(self, items: np.ndarray, n: int | None, signed: bool = False) -> list[np.ndarray]:
        """Item, neighbour and similarity, by item and then strongest first. `signed` keeps negatives."""
        ordering = self._ordering._replace(keep_negatives=True)
        found = [(np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0, np.float32))]
        for neighbours in self._engine.neighbours(ordering, items) if signed else self._neighbours(items):
            found.append(neighbours.part(np.flatnonzero(np.isin(neighbours.items, items))).strongest(n))
        columns = [np.concatenate(column) for column in zip(*found, strict=True)]
        order = np.argsort(columns[0], kind="stable")
        return [column[order] for column in columns]

    def _neighbours(self, items: np.ndarray | None) -> Iterable[Neighbours]:
        return self._kept if self._kept is not None else self._engine.neighbours(self._ordering, items)

    def _tiles(self, users: np.ndarray) -> Iterator[tuple[Neighbours | None, Tiles]]:
        size, lists = self._training.item_count, []
        if len(users) == 1:
            self._single_lists += 1
            if self._single_lists * _TILE_ENTRIES_PER_LIST >= size**2 and self._kept_tiles is not None:
                yield None, self._kept_tiles
                return
            start, item = self._training.index[:2]
            rated = item[start[users[0]] : start[users[0] + 1]]
            lists = [] if self._is_global else self._engine.neighbours_among(self._ordering, rated)
        tiler = Tiler(size, self._threads)
        for neighbours in lists or self._neighbours(None):
            yield from tiler.tiled(neighbours)

    @cached_property
    def _kept_tiles(self) -> Tiles | None:
        size = self._training.item_count
        if self._kept is None or size**2 > 2 * KEPT_ENTRIES:
            return None
        ends = np.cumsum([0, *(tile_count(len(neighbours.items)) for neighbours in self._kept)])
        tiles = Tiles.blank(ends[-1], size)
        for neighbours, first, last in zip(self._kept, ends, ends[1:], strict=False):
            tiles.part(slice(first, last)).fill(neighbours, self._threads)
        return tiles


def _joined(blocks: Iterable[Neighbours]) -> list[Neighbours]:
    """Blocks of one width as one, since a small question costs a call for each block."""
    runs = groupby(blocks, lambda block: block.keys.shape[1])
    return [Neighbours(*map(np.concatenate, zip(*run, strict=True))) for _, run in runs]
