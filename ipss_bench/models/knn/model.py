"""A fitted kNN model that answers many questions. It speaks in positions; `ItemKNN` adds the ids."""

from collections.abc import Iterable

import numpy as np

from ipss_bench.data.training import Training
from ipss_bench.models.knn.engine import Engine, Similarity
from ipss_bench.models.knn.lists import Profiles, TopLists
from ipss_bench.models.knn.neighbours import Neighbours
from ipss_bench.models.knn.reasons import find_reasons
from ipss_bench.models.knn.settings import UNLIMITED, K, Score, Scoring, k_size
from ipss_bench.models.knn.tiles import Tiler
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
        k: K,
        score: Score,
        threads: Threads,
        keep: bool,
    ) -> None:
        self._scoring, self._k, self._threads, self.user_based = scoring, k, threads, scoring.user_based
        counts = similarity.adjustment.needs_counts
        self._engine = engine = Engine(train, similarity, threads, counts, user_based=self.user_based)
        self._ranker = engine.ranker(scoring, [score], [k])
        self._kept = list(engine.neighbours(scoring.ordering)) if keep and engine.fits_in_memory else None

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        predictions = self._engine.predictions(
            self._scoring, Pairs(self._engine.train, users, items), [self._k]
        )
        for neighbours in self._neighbours(np.flatnonzero(predictions.costs)):
            predictions.consume(neighbours, self._threads)
        return predictions.raw[:, 0]

    def top(self, candidates: Candidates, n: int) -> tuple[np.ndarray, np.ndarray]:
        top = TopLists(Profiles.of(candidates), self._ranker, n)
        tiler = Tiler(self._engine.side.item_count, self._threads)
        for neighbours in self._neighbours(candidates.users if self.user_based else None):
            self._engine.rank(neighbours, [top], tiler)
        return top.items()[:, 0], top.scores()[:, 0]

    def reasons(self, users: np.ndarray, items: np.ndarray, count: int) -> np.ndarray:
        """For each pair, the most similar of the neighbours that its score was made from, then -1."""
        side, k = self._engine.side, k_size(self._k)
        users, items = (items, users) if self.user_based else (users, items)
        count = min(count, k, np.diff(side.index.user_start)[users].max(initial=1))
        depth = k if self._scoring.is_global else UNLIMITED
        return find_reasons(
            side, self._neighbours(np.unique(items)), users.astype(np.int64), items, count, depth
        )

    def similar(self, rows: np.ndarray, n: int | None, signed: bool = False) -> list[np.ndarray]:
        """Row, neighbour and similarity, by row and then strongest first. `signed` keeps negatives."""
        ordering = self._scoring.ordering._replace(keep_negatives=True)
        found = [(np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0, np.float32))]
        for neighbours in self._engine.neighbours(ordering, rows) if signed else self._neighbours(rows):
            found.append(
                neighbours.part(np.isin(neighbours.items, rows)).strongest(min(n or UNLIMITED, UNLIMITED))
            )
        columns = [np.concatenate(column) for column in zip(*found, strict=True)]
        order = np.argsort(columns[0], kind="stable")
        return [column[order] for column in columns]

    def _neighbours(self, rows: np.ndarray | None) -> Iterable[Neighbours]:
        return self._kept if self._kept is not None else self._engine.neighbours(self._scoring.ordering, rows)
