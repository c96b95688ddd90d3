"""One pass over a similarity's rows, which feeds every prediction and list that is wanted from it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ipss_bench.data.training import Training
from ipss_bench.errors import InputError, nearest
from ipss_bench.models.knn.neighbours import Neighbours, order_neighbours
from ipss_bench.models.knn.predictions import Predictions
from ipss_bench.models.knn.rules import Rule, make_rule
from ipss_bench.models.knn.settings import Adjustment, Ordering, Scoring
from ipss_bench.models.knn.tiles import Tiler
from ipss_bench.models.knn.top_n import TopLists
from ipss_bench.similarity.measure import Measure, Value
from ipss_bench.similarity.sources import Block, make_source
from ipss_bench.util.threads import Threads
from ipss_bench.util.validation import validated

# Similarities are kept for reuse while they have at most this many entries, and computed again beyond it.
KEPT_ENTRIES = 1 << 26
_TYPICAL_ITEMS, _TYPICAL_NEIGHBOURS = 32, 10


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
    """A measure with its parameters on one training set. Adjustments and predictors all share its rows."""

    def __init__(
        self, training: Training, similarity: Similarity, threads: Threads, counts: bool, keep: bool = False
    ) -> None:
        self.training, self.threads = training, threads
        self._source = make_source(training, similarity.measure, dict(similarity.params), threads, counts)
        self.fits_in_memory = self._source.capacity.sum() <= KEPT_ENTRIES
        self._kept = list(self._source.blocks()) if keep and self.fits_in_memory else None
        self._units: dict[Adjustment, float] = {}

    def neighbours(self, ordering: Ordering, items: np.ndarray | None = None) -> Iterator[Neighbours]:
        """The lists of at least these items; by default, of all."""
        return (self._ordered(block, ordering) for block in self._blocks(items))

    def rule(self, scoring: Scoring) -> Rule:
        damping = scoring.damping and scoring.damping * self._typical_similarity(scoring.ordering.adjustment)
        return make_rule(self.training, scoring.rule, damping)

    def serve(self, predictions: Collection[Predictions], lists: Collection[TopLists]) -> None:
        items = (
            None
            if lists
            else np.unique(np.concatenate([each.items for each in predictions] or [[]])).astype(int)
        )
        tiler, orderings = (
            Tiler(self.training.item_count, self.threads),
            {each.ordering for each in (*predictions, *lists)},
        )
        for block, ordering in ((block, each) for block in self._blocks(items) for each in orderings):
            neighbours = self._ordered(block, ordering)
            for prediction in (each for each in predictions if each.ordering == ordering):
                prediction.consume(neighbours, self.threads)
            if tops := [each for each in lists if each.ordering == ordering]:
                for tiles in tiler.tiled(neighbours):
                    for top in tops:
                        top.consume(tiles, self.threads)

    def _blocks(self, items: np.ndarray | None) -> Iterable[Block]:
        return self._kept if self._kept is not None else self._source.blocks(items)

    def _ordered(self, block: Block, ordering: Ordering) -> Neighbours:
        return order_neighbours(block, ordering, self.training.item_count, self.threads)

    def _typical_similarity(self, adjustment: Adjustment) -> float:
        """Damping's unit: the mean of the ten strongest similarities of a typical rating's item."""
        if adjustment not in self._units:
            lists = [self._ordered(block, Ordering(adjustment, False, None)) for block in self._typical_rows]
            values = np.concatenate([[], *(rows.strongest(_TYPICAL_NEIGHBOURS)[2] for rows in lists)])
            self._units[adjustment] = float(np.sort(values).mean()) if len(values) else 0.0
        return self._units[adjustment]

    @cached_property
    def _typical_rows(self) -> list[Block]:
        counts = self.training.items["count"]
        order = np.argsort(counts, kind="stable")
        marks = (np.arange(_TYPICAL_ITEMS) + 0.5) * counts.sum() / _TYPICAL_ITEMS
        return list(self._source.rows(np.unique(order[np.searchsorted(np.cumsum(counts[order]), marks)])))
