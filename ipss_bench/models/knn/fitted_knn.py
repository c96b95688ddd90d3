"""A fitted kNN, which answers many questions from kept neighbour lists or computes them anew."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ipss_bench.data.training import Training, spans, unsigned
from ipss_bench.jit.simd import LANES
from ipss_bench.models.base import Arrays, Output
from ipss_bench.models.explanations import Shares, SimilarityParts, only_item
from ipss_bench.models.fitted import Fitted, Similar
from ipss_bench.models.histories import Candidates, Histories, ItemSets
from ipss_bench.models.knn.dense_lists import DensePass, rank_densely
from ipss_bench.models.knn.engine import KEPT_ENTRIES, Engine
from ipss_bench.models.knn.neighbours import Neighbours, adjusted_values
from ipss_bench.models.knn.new_users import NewUserNeighbours
from ipss_bench.models.knn.reasons import ReasonWeights, find_reasons
from ipss_bench.models.knn.shared_recency import weighted_by_recency
from ipss_bench.models.knn.shares import neighbour_shares
from ipss_bench.models.knn.sparse_lists import InvertedLists, is_sparse
from ipss_bench.models.knn.tiles import Tiles
from ipss_bench.models.knn.top_lists import Profiles, Ranker, TopLists
from ipss_bench.models.knn.values import FittedValues
from ipss_bench.models.predictions import Pairs
from ipss_bench.models.ranking import TopN
from ipss_bench.models.run_settings import UNLIMITED, K, Score, k_size
from ipss_bench.similarity.corater_terms import corater_terms
from ipss_bench.similarity.pair_values import PairTable, PairValues
from ipss_bench.util.threads import Threads

if TYPE_CHECKING:
    from ipss_bench.models.knn.model import Knn

# Tiles grow with items², so they are kept only where that is in proportion to the lists.
_MOST_TILE_ENTRIES = 1 << 27
_TILE_ENTRIES_PER_NEIGHBOUR = 4
_ROWS_CHECKED = 100  # before a measure is said to be undefined


class FittedKnn(Fitted):
    """A kNN on one training set, at its first k and score.

    Until it has neighbour lists, from `keep_neighbours` or from saved `arrays`, each question
    computes the similarities that it needs.
    """

    model: Knn

    def __init__(
        self, model: Knn, train: Training, threads: Threads, arrays: Arrays | None = None
    ) -> None:
        """Raise ValueError if `arrays` cannot be the neighbour lists of these ratings."""
        super().__init__(model, train, threads)
        self._values = FittedValues(train, model.aims_at_likes)
        self._scoring = model.scoring
        self._user_based = model.side == "user"
        self._k = model.run.rating_ks[0]
        self._score = model.run.scores[0]
        self._depth = self._scoring.depth([self._k])
        self._engine = Engine(
            self._values.train,
            model.similarity,
            threads,
            counts=model.similarity.adjustment.needs_counts,
            user_based=self._user_based,
            first_cut=model.first_cut,
        )
        self._kept: Neighbours | None = None
        if arrays:
            self._kept = Neighbours.from_arrays(arrays, self._engine.side.item_count)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only what rebuilds it, since the engine holds compiled code."""
        return FittedKnn, (self.model, self.train, self.threads, self.arrays())

    def keep_neighbours(self) -> None:
        """Compute the neighbour lists now and keep them, if they fit in memory."""
        if self._engine.sizes(self._depth).sum() <= KEPT_ENTRIES:
            ordering = self._scoring.ordering
            self._kept = self._engine.collect({ordering: self._depth})[ordering]

    def arrays(self) -> Arrays:
        if self._kept is None:
            return {}
        return self._kept.arrays()

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        if "ratings" not in self.abilities:
            self._refuse("ratings")
        pairs = Pairs(self.train, users, items)
        predictions = self._engine.predictions(self._scoring, pairs, [self._k])
        if self._kept is None:
            self._engine.serve([predictions], [])
        else:
            predictions.consume(self._kept, self.threads)
        return predictions.raw[:, 0]

    def scores(self, histories: Histories) -> np.ndarray:
        no_items = np.zeros(histories.rows.user_count + 1, np.uint32)
        unmasked = Candidates(histories, ItemSets(no_items, np.zeros(0, np.uint32)))
        lists = self.top(unmasked, self.train.item_count)
        rows, places = np.nonzero(lists.items >= 0)
        scores = np.full((len(histories), self.train.item_count), -np.inf, np.float32)
        scores[rows, lists.items[rows, places]] = lists.scores[rows, places]
        return scores

    def top(self, candidates: Candidates, n: int) -> TopN:
        """Return each user's list. Among equal scores the greater weight of neighbours wins."""
        if candidates.histories.is_fitted:
            lists = self._filled(TopLists(Profiles.of(candidates), self._fitted_ranker, n))
        else:
            lists = self.top_by_readout(candidates, n, [self._score], [self._k])
        return TopN(lists.items[:, 0], lists.scores[:, 0])

    def top_by_readout(
        self, candidates: Candidates, n: int, scores: Sequence[Score], ks: Sequence[K]
    ) -> TopN:
        """Return lists as [user, readout, place], with a readout for each score and k."""
        histories = candidates.histories
        lists = self._values.empty_lists(self._engine, self._scoring, scores, ks, candidates, n)
        if histories.is_fitted or not self._user_based:
            return self._filled(lists)
        for neighbours in self._new_user_neighbours.batches(histories, lists.depth):
            self._engine.rank(neighbours, [lists])
        return lists.top_n()

    def reasons(self, histories: Histories, items: np.ndarray, count: int) -> np.ndarray:
        """Return the most similar of the neighbours behind each listed item's score.

        They are items that the user rated or, if the model is user-based, users who rated the item.
        Under `recency`, each similarity is weighted first.
        """
        count = min(count, k_size(self._k))
        rows, places = np.nonzero(items >= 0)
        users = histories.users[rows]
        listed = unsigned(items[rows, places])
        # A "target" has the list of neighbours, and a "rater" has rated some of them.
        if self._user_based:
            targets = users
            raters = listed
            start, rated, value = self._engine.side.index[:3]
        else:
            targets = listed
            raters = users
            start, rated, value = self._values.rows_of(histories).index[:3]
        if count > LANES:  # a row need be no longer than the ratings that it comes from
            count = min(count, (start[raters + 1] - start[raters]).max(initial=1))
        reasons = np.full((len(rows), count), -1, np.int32)
        if not reasons.size:
            return reasons
        item_count = self._engine.side.item_count
        time_weights = self.model.time_weights
        recency = None
        weights = None
        if time_weights.recency and self._score != "prediction":
            recency = time_weights.of_ratings(histories.rows.places)
            # A user-based model's weights go into its similarities instead.
            by_rating = np.ones(len(value)) if self._user_based else recency
            weights = ReasonWeights(by_rating, np.zeros(item_count), np.zeros(count))
        for neighbours in self._lists_behind(histories, targets):
            if recency is not None and self._user_based:
                is_target = np.isin(neighbours.items, targets)
                wanted = neighbours._replace(lengths=np.where(is_target, neighbours.lengths, 0))
                neighbours = weighted_by_recency(wanted, histories.rows, recency, self.train)
            find_reasons(
                neighbours,
                (start, rated, value),
                raters,
                targets,
                k_size(self._k),
                self._scoring.is_global,
                float(self._values.least_reason),
                np.zeros(item_count, np.uint8),
                weights,
                reasons,
            )
        return reasons

    def similar(self, rows: np.ndarray, n: int, signed: bool = False) -> Similar:
        depth = min(n, UNLIMITED)
        batches = self._neighbour_lists(rows, depth, signed)
        parts = [neighbours.part(rows).strongest(depth) for neighbours in batches]
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        by_row = np.argsort(columns[0], kind="stable")
        return Similar(*(column[by_row] for column in columns))

    def shares(self, history: Histories, item: int, output: Output) -> Shares:
        if output not in self.abilities:
            self._refuse(output)
        shares = self._shares_of_values(history, item, output)
        if not self.model.aims_at_likes or self.train.feedback == "implicit":
            return shares
        # The model has weighed preferences in the ratings' place.
        if self._user_based:
            ratings = self.train.matrix[:, [item]].toarray()[shares.positions, 0]
        else:
            ratings = history.matrix().toarray()[0, shares.positions]
        details = {"preference": shares.ratings, **shares.details}
        return shares._replace(ratings=ratings, details=details)

    def similarities(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._adjusted(self._pair_values.table(rows, columns))

    def similarity_parts(self, i: int, j: int) -> SimilarityParts:
        side = self._engine.side
        similarity = self.model.similarity
        pair = np.array([i]), np.array([j])
        table = self._pair_values.table(*pair)
        return SimilarityParts(
            coraters=corater_terms(side, similarity.measure, dict(similarity.params), i, j),
            rater_counts=(int(side.items.count[i]), int(side.items.count[j])),
            uncut=self._pair_values.uncut(*pair).values.item(),
            unadjusted=table.values.item(),
            value=self._adjusted(table).item(),
        )

    def why_undefined(self) -> str:
        """Return a sentence if the measure has no value where it is most likely to have one."""
        if self._kept is not None and self._kept.lengths.any():
            return ""
        ratings = self._engine.side.ratings
        has_other_rating = np.bincount(ratings.user)[ratings.user] > 1
        shared_counts = np.bincount(ratings.item[has_other_rating])
        busiest = np.sort(np.argsort(-shared_counts)[:_ROWS_CHECKED]).astype(np.int32)
        if not len(busiest) or len(self.similar(busiest, 1, signed=True).rows):
            return ""
        where = "these ratings"
        if np.ptp(self.train.ratings.value) == 0:
            where += ", which are all equal"
        name = self.model.name
        return f"{name} is undefined or zero on {where}. Try another measure, such as jaccard."

    # Explanations

    def _shares_of_values(self, history: Histories, item: int, output: Output) -> Shares:
        """Return the shares of the values that the model weighs, from one list of neighbours."""
        [user] = history.users
        target = np.array([user if self._user_based else item])
        [neighbours] = self._lists_behind(history, target)
        score: Score = "prediction" if output == "ratings" else self._score
        lists = self._values.empty_lists(
            self._engine, self._scoring, [score], [self._k], only_item(history, item), n=1
        )
        if output == "ratings" and history.is_fitted:
            answer = self.predict(history.users, np.array([item], np.int32)).item()
        else:
            self._engine.rank(neighbours.part(target), [lists])
            top = lists.top_n()
            answer = top.scores.item() if top.items.item() >= 0 else np.nan
        rated = self._values.train if self._user_based else self._values.rows_of(history)
        return neighbour_shares(answer, neighbours, lists.ranker, rated, user, item)

    @cached_property
    def _pair_values(self) -> PairValues:
        similarity = self.model.similarity
        params = dict(similarity.params)
        first_cut = self.model.first_cut
        return PairValues(self._engine.side, similarity.measure, params, self.threads, first_cut)

    def _adjusted(self, table: PairTable) -> np.ndarray:
        """Return the values after shrinkage and the like, which leave an undefined one so."""
        adjusted = adjusted_values(table.as_block(), self.model.similarity.adjustment)
        adjusted[np.isnan(table.values)] = np.nan
        adjusted[adjusted == 0] = 0  # and never -0
        return adjusted

    # Neighbour lists

    def _neighbour_lists(
        self, rows: np.ndarray, depth: int, signed: bool = False
    ) -> Iterator[Neighbours]:
        """Yield batches that each have every row, and between them these rows' lists."""
        ordering = self._scoring.ordering
        lacks_negatives = signed and not ordering.keep_negatives
        if self._kept is not None and depth <= self._depth and not lacks_negatives:
            yield self._kept
            return
        if lacks_negatives:
            ordering = ordering._replace(keep_negatives=True)
        for _, neighbours in self._engine.batches({ordering: depth}, np.unique(rows)):
            yield neighbours

    def _lists_behind(self, histories: Histories, targets: np.ndarray) -> Iterator[Neighbours]:
        """Yield batches with the lists of these targets, which score items for these users."""
        if self._user_based and not histories.is_fitted:
            return self._new_user_neighbours.batches(histories, self._depth)
        return self._neighbour_lists(targets, self._depth)

    @cached_property
    def _new_user_neighbours(self) -> NewUserNeighbours:
        return NewUserNeighbours(self.model, self._values, self.threads)

    def _among_rated(self, lists: TopLists) -> Neighbours | None:
        """Return every item's neighbours among a few users' own items, if those are enough."""
        profiles = lists.profiles
        reads_whole_lists = self._depth == UNLIMITED
        if self._user_based or not reads_whole_lists or len(profiles.users) >= LANES:
            return None
        firsts = profiles.start[profiles.users].astype(np.int64)
        rated = profiles.item[spans(firsts, lists.rating_counts.astype(np.int64))]
        return self._engine.among(self._scoring.ordering, np.unique(rated))

    # Lists

    @cached_property
    def _fitted_ranker(self) -> Ranker:
        return self._engine.ranker(self._scoring, [self._score], [self._k])

    def _filled(self, lists: TopLists) -> TopN:
        """Fill empty lists in the quickest way for this many users, and return them."""
        users = lists.profiles.users
        if self._kept is None:
            among_rated = self._among_rated(lists)
            if among_rated is None:
                self._engine.serve([], [lists])
            else:
                self._engine.rank(among_rated, [lists])
        elif self._user_based:
            self._engine.rank(self._kept.part(users), [lists])
        elif len(users) < LANES:
            self._rank_few(lists, self.threads)
        elif self._is_sparse:
            # For many users a fresh layout costs little, and no memory is held afterwards.
            self._engine.rank(_of_allowed(self._kept, lists), [lists])
        else:
            dense = DensePass(self.train.item_count, self.threads)
            self._engine.rank(_of_allowed(self._kept, lists), [lists], dense)
        return lists.top_n()

    @cached_property
    def _is_sparse(self) -> bool:
        assert self._kept is not None
        return is_sparse(self._kept.lengths, self.train.items["count"], self._scoring.is_global)

    @cached_property
    def _rank_few(self) -> Callable[[TopLists, Threads], None]:
        """Return a function that ranks for a few users, from a layout that is made only once."""
        assert self._kept is not None
        in_proportion = _TILE_ENTRIES_PER_NEIGHBOUR * self._kept.lengths.sum()
        if self._is_sparse or self.train.item_count**2 > min(_MOST_TILE_ENTRIES, in_proportion):
            return InvertedLists(self._kept, self.train.item_count).rank
        return partial(rank_densely, Tiles.of(self._kept, self.threads))


def _of_allowed(neighbours: Neighbours, lists: TopLists) -> Neighbours:
    """Return the neighbours of only those items that the lists may hold."""
    allowed = lists.profiles.allowed
    return neighbours.part(allowed) if len(allowed) else neighbours
