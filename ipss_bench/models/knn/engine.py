"""One pass over a similarity's rows, which feeds every prediction and list that is wanted from it."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ipss_bench.data.training import Training
from ipss_bench.errors import InputError, nearest
from ipss_bench.models.knn.dense import rank_densely
from ipss_bench.models.knn.lists import Ranker, TopLists
from ipss_bench.models.knn.neighbours import Neighbours, sort_rows
from ipss_bench.models.knn.predictions import Predictions
from ipss_bench.models.knn.rules import Rule, make_rule
from ipss_bench.models.knn.settings import Adjustment, K, Ordering, Score, Scoring
from ipss_bench.models.knn.tiles import Tiler
from ipss_bench.models.knn.user_lists import rank_for_users
from ipss_bench.models.predictions import Pairs
from ipss_bench.similarity.measure import Measure, Value
from ipss_bench.similarity.sources import Block, make_source
from ipss_bench.util.threads import Threads
from ipss_bench.util.validation import validated

# Similarities are kept for reuse while they have at most this many entries, and computed again beyond it.
KEPT_ENTRIES = 1 << 26
_TYPICAL_ITEMS, _TYPICAL_NEIGHBOURS = 32, 10
_SORT_COST = 4


class Similarity(NamedTuple):
    measure: Measure
    params: tuple[tuple[str, Value], ...] = ()
    adjustment: Adjustment = Adjustment()

    def changed(self, settings: Mapping[str, Value]) -> "Similarity":
        """A measure's own parameter wins over an adjustment of the same name."""
        known = [*self.measure.params, *Adjustment.model_fields]
        for name, value in settings.items():
            if name not in known:
                raise InputError(
                    f"unknown parameter '{name}'. {nearest(name, known)} It takes {', '.join(known)}."
                )
            if name in self.measure.params:
                self.measure.check(name, value)
        own = {name: value for name, value in settings.items() if name in self.measure.params}
        others = {name: value for name, value in settings.items() if name not in own}
        params = {**self.measure.params, **dict(self.params), **own}
        return Similarity(
            self.measure, tuple(params.items()), validated(Adjustment, {**dict(self.adjustment), **others})
        )

    def settings(self) -> dict[str, Value]:
        return {
            **self.adjustment.model_dump(exclude_defaults=True),
            **self.measure.params,
            **dict(self.params),
        }


class Engine:
    """A measure with its parameters on one training set. Adjustments and predictors all share its rows.

    A row belongs to an item of `side`, which is a user if the engine is user-based.
    """

    def __init__(
        self,
        train: Training,
        similarity: Similarity,
        threads: Threads,
        counts: bool,
        keep: bool = False,
        user_based: bool = False,
    ) -> None:
        self.train, self.side, self._threads = train, train.transposed if user_based else train, threads
        self._source = make_source(self.side, similarity.measure, dict(similarity.params), threads, counts)
        self.fits_in_memory = self._source.capacity.sum() <= KEPT_ENTRIES
        self._kept = list(self._source.blocks()) if keep and self.fits_in_memory else None
        self._units: dict[Adjustment, float] = {}
        self._rules: dict[str, tuple[Rule, np.ndarray]] = {}

    def neighbours(self, ordering: Ordering, rows: np.ndarray | None = None) -> Iterator[Neighbours]:
        """The lists of at least these rows; by default, of all."""
        return (self._ordered(block, ordering) for block in self._blocks(rows))

    def predictions(self, scoring: Scoring, pairs: Pairs, ks: Sequence[K]) -> Predictions:
        """Still to be served."""
        pairs = Pairs(self.side, pairs.items, pairs.users) if scoring.user_based else pairs
        return Predictions(pairs, scoring, *self._rule(scoring), ks)

    def ranker(self, scoring: Scoring, scores: Sequence[Score], ks: Sequence[K]) -> Ranker:
        rule = self._rule(scoring)[0] if "prediction" in scores else make_rule(self.side, "weighted_mean")
        return Ranker(
            scoring, rule.transposed() if scoring.user_based else rule, self.train.index[:3], scores, ks
        )

    def serve(self, predictions: Collection[Predictions], lists: Collection[TopLists]) -> None:
        is_wanted = sum((each.costs for each in predictions), np.zeros(self.side.item_count)) > 0
        for top in lists:
            is_wanted[slice(None) if self.side is self.train else top.profiles.users] = True
        orderings = {each.ordering for each in predictions} | {each.ordering for each in lists}
        tiler = Tiler(self.side.item_count, self._threads)
        for block in self._blocks(np.flatnonzero(is_wanted)):
            for ordering in orderings:
                neighbours = self._ordered(block, ordering)
                for each in predictions:
                    if each.ordering == ordering:
                        each.consume(neighbours, self._threads)
                self.rank(neighbours, [top for top in lists if top.ordering == ordering], tiler)

    def rank(self, neighbours: Neighbours, lists: Sequence[TopLists], tiler: Tiler) -> None:
        if self.side is not self.train:
            for top in lists:
                rank_for_users(neighbours, top, self.train.items["count"], self._threads)
        elif lists:
            for tiles in tiler.tiled(neighbours):
                for top in lists:
                    rank_densely(tiles, top, self._threads)

    def _blocks(self, rows: np.ndarray | None) -> Iterable[Block]:
        return self._kept if self._kept is not None else self._source.blocks(rows)

    def _ordered(self, block: Block, ordering: Ordering) -> Neighbours:
        keys, lengths = (
            np.empty((len(block.items), block.lengths.max(initial=0) + 1), np.uint64),
            np.empty_like(block.lengths),
        )
        self._threads.spread(
            lambda rows: sort_rows(
                block.part(rows), ordering, self.side.item_count, keys[rows], lengths[rows]
            ),
            block.lengths * _SORT_COST,
        )
        return Neighbours(block.items, np.arange(len(keys)) * keys.shape[1], lengths, keys.ravel())

    def _rule(self, scoring: Scoring) -> tuple[Rule, np.ndarray]:
        """With each rating's departure, both as `side` has them."""
        if scoring.rule not in self._rules:
            rule = make_rule(self.side, scoring.rule)
            self._rules[scoring.rule] = rule, rule.departures(*self.side.index[:3])
        rule, departures = self._rules[scoring.rule]
        unit = self._typical_similarity(scoring.ordering.adjustment) if scoring.damping else 0.0
        return rule._replace(damping=scoring.damping * unit), departures

    def _typical_similarity(self, adjustment: Adjustment) -> float:
        """Damping's unit: the mean of the ten strongest similarities of a typical rating's item."""
        if adjustment not in self._units:
            lists = [self._ordered(block, Ordering(adjustment, False)) for block in self._typical_rows]
            values = np.concatenate([[], *(rows.strongest(_TYPICAL_NEIGHBOURS)[2] for rows in lists)])
            self._units[adjustment] = float(np.sort(values).mean()) if len(values) else 0.0
        return self._units[adjustment]

    @cached_property
    def _typical_rows(self) -> list[Block]:
        counts = self.side.items["count"]
        order = np.argsort(counts, kind="stable")
        marks = (np.arange(_TYPICAL_ITEMS) + 0.5) * counts.sum() / _TYPICAL_ITEMS
        return list(self._source.rows(np.unique(order[np.searchsorted(np.cumsum(counts[order]), marks)])))
