"""A fitted kNN model that answers many questions. It speaks in positions; `ItemKNN` adds the ids."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np

from ipss_bench.data.training import Training
from ipss_bench.models.knn.engine import Engine, Similarity
from ipss_bench.models.knn.neighbours import Neighbours
from ipss_bench.models.knn.predictions import Predictions
from ipss_bench.models.knn.reasons import find_reasons
from ipss_bench.models.knn.settings import Score, Scoring
from ipss_bench.models.knn.tiles import Tiler
from ipss_bench.models.knn.top_n import TopLists
from ipss_bench.models.predictions import Pairs
from ipss_bench.models.ranking import Candidates
from ipss_bench.util.threads import Threads


class KnnModel:
    """With `keep`, neighbour lists that fit in memory are computed at once, and not for each question."""

    def __init__(
        self,
        train: Training,
        similarity: Similarity,
        scoring: Scoring,
        k: int,
        score: Score,
        threads: Threads,
        keep: bool,
    ) -> None:
        self._training, self._scoring, self._k, self._score, self._threads = train, scoring, k, score, threads
        self._engine = engine = Engine(train, similarity, threads, similarity.adjustment.needs_counts)
        self._rule = engine.rule(scoring)
        self._kept = _joined(engine.neighbours(scoring.ordering)) if keep and engine.fits_in_memory else None

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        predictions = Predictions(Pairs(self._training, users, items), self._scoring, self._rule, [self._k])
        for neighbours in self._neighbours(predictions.items):
            predictions.consume(neighbours, self._threads)
        return predictions.raw[:, 0]

    def top(self, candidates: Candidates, n: int) -> tuple[np.ndarray, np.ndarray]:
        top = TopLists(candidates, self._scoring, self._rule, [self._score], [self._k], n)
        tiler = Tiler(self._training.item_count, self._threads)
        for neighbours in self._neighbours(None):
            for tiles in tiler.tiled(neighbours):
                top.consume(tiles, self._threads)
        return top.items()[:, 0], top.scores()[:, 0]

    def reasons(self, users: np.ndarray, items: np.ndarray, count: int) -> np.ndarray:
        """For each pair, the most similar of the rated items that its score was made from, then -1."""
        k, lists = self._k, self._neighbours(np.unique(items))
        depth = min(k, self._training.item_count) if self._scoring.is_global else self._training.item_count
        count = min(count, k, np.diff(self._training.index.user_start)[users].max(initial=1))
        return find_reasons(self._training, lists, users.astype(np.int64), items, count, depth)

    def similar(self, items: np.ndarray, n: int | None, signed: bool = False) -> list[np.ndarray]:
        """Item, neighbour and similarity, by item and then strongest first. `signed` keeps negatives."""
        ordering = self._scoring.ordering._replace(keep_negatives=True)
        found = [(np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0, np.float32))]
        for neighbours in self._engine.neighbours(ordering, items) if signed else self._neighbours(items):
            found.append(neighbours.part(np.flatnonzero(np.isin(neighbours.items, items))).strongest(n))
        columns = [np.concatenate(column) for column in zip(*found, strict=True)]
        order = np.argsort(columns[0], kind="stable")
        return [column[order] for column in columns]

    def _neighbours(self, items: np.ndarray | None) -> Iterable[Neighbours]:
        return (
            self._kept if self._kept is not None else self._engine.neighbours(self._scoring.ordering, items)
        )


def _joined(blocks: Iterable[Neighbours]) -> list[Neighbours]:
    """Blocks of one width as one, since a small question costs a call for each block."""
    runs = groupby(blocks, lambda block: block.keys.shape[1])
    return [Neighbours(*map(np.concatenate, zip(*run, strict=True))) for _, run in runs]
