"""kNN with its settings. One pass over a similarity serves every k, score, rule and adjustment."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ipss_bench.data.ratings import Ratings
from ipss_bench.data.training import Training
from ipss_bench.errors import InputError, nearest
from ipss_bench.models.base import Answer, Cache, Request, Settings, Space, Spec, Variant
from ipss_bench.models.knn.cost import check_cost
from ipss_bench.models.knn.engine import KEPT_ENTRIES, Consumer, Engine, Similarity
from ipss_bench.models.knn.model import KnnModel
from ipss_bench.models.knn.predictions import Predictions
from ipss_bench.models.knn.settings import Adjustment, Ks, Ordering, Predictor, Score, Scores
from ipss_bench.models.knn.top_n import TopLists
from ipss_bench.models.predictions import Fallback
from ipss_bench.similarity.lookup import is_built_in
from ipss_bench.similarity.probe import probe
from ipss_bench.similarity.rows import BLOCK_ENTRIES, MIRROR_ENTRIES
from ipss_bench.util.strict import Strict
from ipss_bench.util.threads import Threads
from ipss_bench.util.validation import validated

# Searched in this order, with a measure's own parameters after the first.
_ERROR_SPACE: Space = {
    "rule": ("weighted_mean", "mean_centred", "baseline"),
    "exponent": (0.5, 1, 1.5, 2, 3),
    "damping": (0, 0.03, 0.1, 0.3, 1, 3),
    "k": (10, 20, 40, 80, 160),
    "shrinkage": (0, 25, 100, 400),
    "negatives": ("drop", "keep"),
}
_LIST_SPACE: Space = {
    "neighbours": ("rated", "global"),
    "k": (5, 10, 20, 40, 80, 160, 320),
    "exponent": (0.5, 1, 1.5, 2, 3),
    "score": ("weighted_sum", "similarity_sum"),
    "shrinkage": (0, 25, 100, 400),
}
_START = {"rule": "baseline", "damping": 0.3, "k": 40, "score": "weighted_sum"}


class _Variants(Strict):
    k: Ks | None = None
    score: Scores | None = None


@dataclass(frozen=True)
class KnnSpec(Spec):
    similarity: Similarity
    predictor: Predictor = Predictor()
    ks: Ks = (10,)  # for predictions
    list_ks: Ks = (10,)
    scores: tuple[Score, ...] = ("weighted_sum",)

    @property
    def rating_variants(self) -> list[Variant]:
        return [Variant(k) for k in self.ks]

    @property
    def list_variants(self) -> list[Variant]:
        return [Variant(k, score) for score in self.scores for k in self.list_ks]

    @property
    def finishing(self) -> tuple[Fallback, float | None]:
        return self.predictor.chosen_fallback, self.predictor.round

    @property
    def group(self) -> Similarity:
        return Similarity(*self.similarity[:2])

    def settings(self) -> Settings:
        common = {"k": self.ks[0], "score": self.scores[0], **dict(self.predictor)}
        return common | dict(self.similarity.adjustment) | self.similarity.settings()

    def changed(self, settings: Mapping[str, Any]) -> Self:
        """A measure's own parameter wins over any other setting of the same name."""
        for name in settings.keys() - self.settings().keys():
            raise InputError(f"unknown setting '{name}'. {nearest(name, self.settings())}")
        own = {*self.similarity.measure.params, *Adjustment.model_fields}

        def among(names: Any) -> Settings:
            return {name: value for name, value in settings.items() if name in names}

        variants = validated(_Variants, among(_Variants.model_fields.keys() - own))
        return replace(
            self,
            similarity=self.similarity.changed(among(own)),
            predictor=validated(Predictor, dict(self.predictor) | among(Predictor.model_fields.keys() - own)),
            ks=variants.k or self.ks,
            list_ks=variants.k or self.list_ks,
            scores=variants.score or self.scores,
        )

    def search(self, ranks: bool) -> tuple[Space, Settings]:
        common = _LIST_SPACE if ranks else _ERROR_SPACE
        own = {name: tuple(values) for name, values in self.similarity.measure.search.items()}
        space = {**dict([*common.items()][:1]), **own, **common, **own}
        return space, self.settings() | _START | self.similarity.settings()

    def check(self, ratings: Ratings, label: str) -> None:
        check_cost(ratings, label)
        if not is_built_in(self.similarity.measure):
            probe(self.similarity.measure, dict(self.similarity.params), ratings, label)

    def memory(self, ratings: Ratings, tuning: bool = False) -> float:
        items = len(ratings.item_ids)
        kept = tuning and min(items**2, KEPT_ENTRIES, int((np.bincount(ratings.user) ** 2).sum()))
        return 26 * max(BLOCK_ENTRIES, 64 * items) + 4 * min(items**2, MIRROR_ENTRIES) + 24 * kept

    def fit(self, train: Training, threads: Threads, keep: bool = True) -> KnnModel:
        """At the first k and score."""
        return KnnModel(self.similarity, self.predictor, self.ks[0], self.scores[0], threads, keep).fit(train)

    def answer(
        self, requests: Sequence[Request], train: Training, threads: Threads, cache: Cache | None
    ) -> list[Answer]:
        specs: list[Any] = [request.spec for request in requests]
        engine = self._engine(specs, train, threads, cache)
        # Rounding and the fallback come after the kernels, so requests that differ only there share them.
        kernels = [
            (spec.predictor.model_copy(update={"round": None, "fallback": None}), spec.similarity.adjustment)
            for spec in specs
        ]
        to_predict: dict[Hashable, list[int]] = defaultdict(list)
        to_rank: dict[Hashable, list[int]] = defaultdict(list)
        for at, (_, pairs, candidates, n) in enumerate(requests):
            if pairs is not None:
                to_predict[kernels[at], pairs, specs[at].ks].append(at)
            if candidates is not None:
                to_rank[kernels[at], candidates, n, specs[at].list_ks].append(at)

        consumers: dict[Ordering, list[Consumer]] = defaultdict(list)
        predictions: dict[int, Predictions] = {}
        lists: dict[int, tuple[TopLists, list[Score]]] = {}
        for sharing, ranks in [
            *((each, False) for each in to_predict.values()),
            *((each, True) for each in to_rank.values()),
        ]:
            spec, (_, pairs, candidates, n) = specs[sharing[0]], requests[sharing[0]]
            predictor, adjustment = kernels[sharing[0]]
            rule, ordering = engine.rule(predictor, adjustment), predictor.ordering(adjustment)
            is_global = predictor.neighbours == "global"
            if ranks and candidates:
                scores = list(dict.fromkeys(score for at in sharing for score in specs[at].scores))
                top = TopLists(candidates, rule, scores, spec.list_ks, n, is_global, ordering.tie_seed)
                consumers[ordering].append(top)
                lists |= dict.fromkeys(sharing, (top, scores))
            elif pairs:
                consumers[ordering].append(made := Predictions(pairs, rule, spec.ks, is_global))
                predictions |= dict.fromkeys(sharing, made)
        engine.serve(consumers)

        def listed(spec: KnnSpec, top: TopLists, scores: list[Score]) -> np.ndarray:
            items = top.items()
            items = items if [*spec.scores] == scores else items[:, [*map(scores.index, spec.scores)]]
            return items.reshape(len(items), -1, items.shape[-1])

        return [
            Answer(
                predictions[at].raw if at in predictions else None,
                listed(spec, *lists[at]) if at in lists else None,
            )
            for at, spec in enumerate(specs)
        ]

    def _engine(self, specs: list[Self], train: Training, threads: Threads, cache: Cache | None) -> Engine:
        if cache is None:
            counts = any(spec.similarity.adjustment.needs_counts for spec in specs)
            return Engine(train, self.group, threads, counts)
        engines = cache.setdefault(Engine, {})  # the two most recently used
        engine = engines.pop(self.group, None) or Engine(train, self.group, threads, counts=True, keep=True)
        cache[Engine] = dict([*engines.items()][-1:]) | {self.group: engine}
        return engine
