"""The engine makes one pass over a similarity's rows, which feeds every prediction and list wanted.

Each block of rows is adjusted and sorted into neighbour lists. The buffers that wait for answers,
`Predictions` and `TopLists`, then take what they need from those, and the block is dropped.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ipss_bench.data.training import Training
from ipss_bench.errors import InputError, nearest
from ipss_bench.models.knn.dense_lists import DensePass
from ipss_bench.models.knn.neighbours import Neighbours, blank_keys, sort_rows, store_rows
from ipss_bench.models.knn.pair_predictions import Predictions
from ipss_bench.models.knn.rules import Rule, make_rule
from ipss_bench.models.knn.settings import Adjustment, Ordering, Scoring
from ipss_bench.models.knn.sparse_lists import InvertedLists, is_sparse
from ipss_bench.models.knn.top_lists import Ranker, TopLists
from ipss_bench.models.knn.user_lists import rank_for_users
from ipss_bench.models.predictions import Pairs
from ipss_bench.models.run_settings import UNLIMITED, K, Score
from ipss_bench.similarity.measure import Measure, Value
from ipss_bench.similarity.sources import Block, FirstCut, Source, make_source
from ipss_bench.util.progress import Step
from ipss_bench.util.threads import Threads
from ipss_bench.util.validation import validated

# Similarities are kept for reuse up to this many entries. Beyond it they are computed again.
KEPT_ENTRIES = 1 << 26
_LEAST_BATCH_ENTRIES = 1 << 23
_BATCH_ENTRIES_PER_RATING = 8
# The unit of damping comes from so many neighbours of so many items.
_TYPICAL_ITEMS = 32
_TYPICAL_NEIGHBOURS = 10
_SORT_COST = 4  # of one entry, in the units of `Threads.spread`

Depths = Mapping[Ordering, int]  # for each way of sorting a row, how many neighbours are wanted


class Similarity(NamedTuple):
    """A similarity is a measure with values for its parameters, and an adjustment of its result."""

    measure: Measure
    params: tuple[tuple[str, Value], ...] = ()  # as (name, value), so that it can be hashed
    adjustment: Adjustment = Adjustment()

    @property
    def depends_on_k(self) -> bool:
        """Tell whether the measure has a first cut, so that each k needs an engine of its own."""
        return self.measure.depends_on_k(dict(self.params))

    def changed(self, settings: Mapping[str, Value]) -> "Similarity":
        """Return a copy with these settings, or raise InputError if one is unknown or unsuitable.

        A measure's own parameter wins over an adjustment of the same name.
        """
        params = {**self.measure.params, **dict(self.params)}
        adjustment = dict(self.adjustment)
        for name, value in settings.items():
            if name in params:
                self.measure.check(name, value)
                params[name] = value
            elif name in adjustment:
                adjustment[name] = value
            else:
                known = [*params, *adjustment]
                advice = f"{nearest(name, known, listing=False)} It takes {', '.join(known)}."
                raise InputError(f"unknown parameter '{name}'. {advice.lstrip()}")
        return Similarity(self.measure, tuple(params.items()), validated(Adjustment, adjustment))

    def settings(self) -> dict[str, Value]:
        """Return every parameter of the measure, and the adjustments that change anything."""
        return {
            **self.adjustment.model_dump(exclude_defaults=True),
            **self.measure.params,
            **dict(self.params),
        }


def batch_entries(rating_count: int) -> int:
    """Return the size of a batch of sparse lists, which must be worth a visit to every rating."""
    return max(_LEAST_BATCH_ENTRIES, _BATCH_ENTRIES_PER_RATING * rating_count)


class Engine:
    """An engine computes one measure, with its parameters, on one training set.

    All adjustments and predictors share its rows. A row belongs to an item of `side`, which is the
    transposed training set if the engine is user-based, so that its "items" are users.

    `counts` makes the numbers of co-raters available, which some adjustments need. With `keep`, the
    rows are held for later passes if they fit. `first_cut` is for a similarity that depends on k.
    """

    def __init__(
        self,
        train: Training,
        similarity: Similarity,
        threads: Threads,
        counts: bool,
        keep: bool = False,
        user_based: bool = False,
        first_cut: FirstCut | None = None,
    ) -> None:
        self.train = train
        self.side = train.transposed if user_based else train
        self._user_based = user_based
        self._similarity = similarity
        self._first_cut = first_cut
        self._threads = threads
        self._counts = counts
        self._keep = keep
        self._damping_units: dict[Adjustment, float] = {}
        self._rules: dict[str, tuple[Rule, np.ndarray]] = {}

    # Predictions and lists

    def predictions(self, scoring: Scoring, pairs: Pairs, ks: Sequence[K]) -> Predictions:
        """Return an empty buffer for the predictions of these pairs, which `serve` fills."""
        if scoring.user_based:
            pairs = Pairs(self.side, pairs.items, pairs.users)
        rule, departures = self._rule(scoring)
        return Predictions(pairs, scoring, rule, departures, ks)

    def ranker(self, scoring: Scoring, scores: Sequence[Score], ks: Sequence[K]) -> Ranker:
        """Return how the training users' lists are scored, for each of these scores and ks."""
        return Ranker(self.train, scoring, self.list_rule(scoring, scores), self.train, scores, ks)

    def list_rule(self, scoring: Scoring, scores: Sequence[Score]) -> Rule:
        """Return the rule by which lists of these scores predict, for the training users."""
        if "prediction" in scores:
            rule, _ = self._rule(scoring)
        else:
            rule = make_rule(self.side, "weighted_mean")  # the sums use no rule, and this is free
        if scoring.user_based:
            rule = rule.transposed()
        return rule

    def serve(self, predictions: Collection[Predictions], lists: Collection[TopLists]) -> None:
        """Fill all these buffers in one pass over the rows that they need."""
        buffers: list[Predictions | TopLists] = [*predictions, *lists]
        depths: dict[Ordering, int] = {}
        for buffer in buffers:
            depths[buffer.ordering] = max(buffer.depth, depths.get(buffer.ordering, 0))
        rows = self._rows_needed(predictions, lists)

        depth = max(depths.values(), default=0)
        if is_sparse(self.sizes(depth), self.side.items.count, is_global=depth < UNLIMITED):
            dense = None
            sorted_rows = self.batches(depths, rows)
        else:
            dense = DensePass(self.side.item_count, self._threads)
            sorted_rows = self._streamed(depths, rows)

        with Step("neighbours", len(rows) * len(depths)) as step:
            for ordering, neighbours in sorted_rows:
                for buffer in predictions:
                    if buffer.ordering == ordering:
                        buffer.consume(neighbours, self._threads)
                lists_in_this_order = [top for top in lists if top.ordering == ordering]
                if lists_in_this_order:
                    self.rank(neighbours, lists_in_this_order, dense)
                step.advance(int(np.count_nonzero(neighbours.lengths)))

    def rank(
        self, neighbours: Neighbours, lists: Sequence[TopLists], dense: DensePass | None = None
    ) -> None:
        """Add what these neighbour lists contribute to each buffer of top-N lists.

        An item-based engine uses the dense kernel if it is given `dense`, and else the sparse one.
        """
        if self._user_based:
            for top in lists:
                rank_for_users(neighbours, top, self.train.items.count, self._threads)
        elif dense is not None:
            dense.rank(neighbours, lists)
        else:
            inverted = InvertedLists(neighbours, self.side.item_count)
            for top in lists:
                inverted.rank(top, self._threads)

    def _rows_needed(
        self, predictions: Collection[Predictions], lists: Collection[TopLists]
    ) -> np.ndarray:
        """Return the sorted rows whose neighbours any of these buffers reads."""
        is_needed = np.zeros(self.side.item_count, bool)
        for buffer in predictions:
            is_needed |= buffer.costs > 0
        for top in lists:
            if self._user_based:
                is_needed[top.profiles.users] = True
            elif len(top.profiles.allowed):
                is_needed |= top.profiles.allowed
            else:
                is_needed[:] = True
        return np.flatnonzero(is_needed)

    # Neighbour lists

    def sizes(self, depth: int) -> np.ndarray:
        """Return the most neighbours that each row can have, up to `depth`."""
        return np.minimum(self._source.capacity, depth)

    def collect(self, depths: Depths, rows: np.ndarray | None = None) -> dict[Ordering, Neighbours]:
        """Return a list of neighbours for every item, in each ordering.

        If `rows` is given, the lists of all other items are empty.
        """
        item_count = self.side.item_count
        if rows is None:
            is_wanted = np.ones(item_count, bool)
        else:
            is_wanted = np.zeros(item_count, bool)
            is_wanted[rows] = True
        collected = {
            ordering: Neighbours.blank(np.where(is_wanted, self.sizes(depth), 0))
            for ordering, depth in depths.items()
        }

        def add(block: Block) -> None:
            block = block._replace(lengths=np.where(is_wanted[block.items], block.lengths, 0))
            keys = blank_keys(block)
            for ordering, depth in depths.items():
                lengths = sort_rows(block, ordering, depth, self.side, keys)
                store_rows(block.items, keys, lengths, collected[ordering])

        if self._kept_blocks is None and not self._source.mirrors(rows):
            self._source.map(add, rows)
            return collected
        blocks = list(self._blocks(rows))  # which are all held in any case

        def add_each(part: slice) -> None:
            for block in blocks[part]:
                add(block)

        entries = np.array([block.lengths.sum() for block in blocks])
        self._threads.spread(add_each, entries * _SORT_COST)
        return collected

    def batches(self, depths: Depths, rows: np.ndarray) -> Iterator[tuple[Ordering, Neighbours]]:
        """Yield what `collect` returns, for as many of the rows at a time as make a batch."""
        entries = sum(self.sizes(depth)[rows] for depth in depths.values())
        batch_of_row = np.cumsum(entries) // batch_entries(len(self.train.ratings))
        batch_starts = np.flatnonzero(np.diff(batch_of_row)) + 1
        for batch in np.split(rows, batch_starts):
            yield from self.collect(depths, batch).items()

    def among(self, ordering: Ordering, items: np.ndarray) -> Neighbours | None:
        """Return each row's neighbours among these sorted items, or None if that saves nothing."""
        block = self._source.columns(items)
        if block is None:
            return None
        return self._sorted(block, ordering, UNLIMITED)

    def _streamed(self, depths: Depths, rows: np.ndarray) -> Iterator[tuple[Ordering, Neighbours]]:
        """Yield the lists of one block at a time, so that they are used while in the cache."""
        for block in self._blocks(rows):
            for ordering, depth in depths.items():
                yield ordering, self._sorted(block, ordering, depth)

    def _sorted(self, block: Block, ordering: Ordering, depth: int) -> Neighbours:
        """Return the first `depth` neighbours in each row of the block."""
        keys = blank_keys(block)
        lengths = np.empty_like(block.lengths)

        def sort(rows: slice) -> None:
            part = block.part(rows)
            lengths[rows] = sort_rows(part, ordering, depth, self.side, keys[rows])

        self._threads.spread(sort, block.lengths * _SORT_COST)
        row_count, width = keys.shape
        start = np.arange(row_count) * width
        return Neighbours(items=block.items, start=start, lengths=lengths, keys=keys.ravel())

    # Rows of similarities

    def _blocks(self, rows: np.ndarray | None) -> Iterable[Block]:
        """Return blocks that hold at least these rows, by default all."""
        if self._kept_blocks is None:
            return self._source.blocks(rows)
        return self._kept_blocks

    @cached_property
    def _source(self) -> Source:
        """Return the source of the rows, made on first use since that may compile the measure."""
        return make_source(
            self.side,
            self._similarity.measure,
            dict(self._similarity.params),
            self._threads,
            counts=self._counts,
            first_cut=self._first_cut,
        )

    @cached_property
    def _kept_blocks(self) -> list[Block] | None:
        """Return every block if the engine is to keep them and they fit, and else None."""
        if self._keep and self._source.capacity.sum() <= KEPT_ENTRIES:
            return list(self._source.blocks())
        return None

    # Rules

    def _rule(self, scoring: Scoring) -> tuple[Rule, np.ndarray]:
        """Return the rule for predictions on `side`, and each rating's departure under it."""
        if scoring.rule not in self._rules:
            rule = make_rule(self.side, scoring.rule)
            index = self.side.index
            departures = rule.departures(index.user_start, index.item, index.value)
            self._rules[scoring.rule] = rule, departures
        rule, departures = self._rules[scoring.rule]
        damping = 0.0
        if scoring.damping:
            damping = scoring.damping * self._damping_unit(scoring.ordering.adjustment)
        return rule._replace(damping=damping), departures

    def _damping_unit(self, adjustment: Adjustment) -> float:
        """Return the mean of the ten strongest similarities of a typical rating's item."""
        if adjustment not in self._damping_units:
            ordering = Ordering(adjustment, keep_negatives=False)
            strongest = [np.zeros(0)]
            for block in self._typical_rows:
                _, _, similarities = self._sorted(block, ordering, _TYPICAL_NEIGHBOURS).strongest()
                strongest.append(similarities)
            values = np.sort(np.concatenate(strongest))  # so that the blocks' order cannot matter
            self._damping_units[adjustment] = float(values.mean()) if len(values) else 0.0
        return self._damping_units[adjustment]

    @cached_property
    def _typical_rows(self) -> list[Block]:
        """Return the rows of the items at evenly spaced ratings, in order of the items' counts."""
        counts = self.side.items.count
        by_count = np.argsort(counts, kind="stable")
        chosen_ratings = (np.arange(_TYPICAL_ITEMS) + 0.5) * counts.sum() / _TYPICAL_ITEMS
        items = by_count[np.searchsorted(np.cumsum(counts[by_count]), chosen_ratings)]
        return list(self._source.rows(np.unique(items)))
