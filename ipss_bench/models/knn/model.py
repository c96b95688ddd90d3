"""kNN as a `Model`. One pass over a similarity serves every k, score, rule and adjustment."""

import functools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal, Self

import numpy as np

from ipss_bench.data.ratings import Ratings
from ipss_bench.data.training import Training, require_order
from ipss_bench.errors import InputError, nearest
from ipss_bench.models.base import (
    Ability,
    Answer,
    Arrays,
    Context,
    Model,
    Output,
    Readout,
    Request,
    SearchSpace,
    Settings,
    Space,
)
from ipss_bench.models.histories import Candidates
from ipss_bench.models.knn.cost import Workload
from ipss_bench.models.knn.engine import Engine, Similarity
from ipss_bench.models.knn.fitted_knn import FittedKnn
from ipss_bench.models.knn.settings import Adjustment, Scoring
from ipss_bench.models.knn.top_lists import TopLists
from ipss_bench.models.knn.values import FittedValues
from ipss_bench.models.predictions import Finishing
from ipss_bench.models.run_settings import K, Ks, Predictor, RunSettings, Scores, k_size
from ipss_bench.models.time_weights import Power, TimeWeights
from ipss_bench.similarity.measure import Measure
from ipss_bench.similarity.measures import MEASURES
from ipss_bench.similarity.probe import probe
from ipss_bench.similarity.sources import FirstCut
from ipss_bench.util.log import note
from ipss_bench.util.ranges import Range, values_by_setting
from ipss_bench.util.validation import Strict, validated

# Tuning searches these in order, with a measure's own parameters after the first.
_SEARCHED: dict[Output, Space] = {
    "ratings": {
        "rule": ("weighted_mean", "mean_centred", "baseline"),
        "exponent": (0.5, 1, 1.5, 2, 3),
        "damping": (0, 0.03, 0.1, 0.3, 1, 3),
        "k": (10, 20, 40, 80, 160),
        "shrinkage": (0, 25, 100, 400),
        "negatives": ("drop", "keep"),
    },
    "lists": {
        "neighbours": ("rated", "global"),
        "k": (5, 10, 20, 40, 80, 160, 320),
        "exponent": (0.5, 1, 1.5, 2, 3),
        "score": ("weighted_sum", "similarity_sum"),
        "shrinkage": (0, 25, 100, 400),
    },
}
# The searches that draw their candidates take these in place of the lists above.
_RANGES: dict[Output, Space] = {
    "ratings": {
        "exponent": Range(0.25, 4, log=True),
        "damping": Range(0.001, 10, log=True),
        "k": Range(5, 500, log=True),
        "shrinkage": Range(0, 500),
    },
    "lists": {
        "k": Range(5, 1000, log=True),
        "exponent": Range(0.25, 4, log=True),
        "shrinkage": Range(0, 500),
    },
}
_WHOLE_SETTINGS = ("k", "min_count", "tie_seed")
_SEARCH_START = {"rule": "baseline", "damping": 0.3, "k": 40, "score": "weighted_sum"}
_ENGINES_KEPT = 2  # while tuning, since a search keeps returning to its best point
_LARGE_ENGINE_BYTES = 1 << 30  # of which only one is kept
_FURTHER_READOUT_SHARE = 0.15  # of the first one's time, since all share a pass
# Bytes for each rating, beyond the similarities.
_TRANSPOSED_BYTES = 32
_DEPARTURE_BYTES = 16


class _OtherSettings(Strict):
    """The settings that belong neither to the measure nor to the predictor."""

    k: Ks | None = None
    score: Scores | None = None
    aim: Literal["any", "likes"] | None = None
    recency: Power = 0
    trend: Power = 0


@dataclass(frozen=True, kw_only=True)
class Knn(Model):
    """A measure, with the settings that turn its similarities into predictions and lists."""

    kind = "measure"
    similarity: Similarity
    run: RunSettings = RunSettings()
    aim: Literal["any", "likes"] = "any"
    time_weights: TimeWeights = TimeWeights()

    @classmethod
    def of(cls, name: str, measure: Measure) -> Self:
        """Return the plain kNN of the papers, with the measure's default parameters."""
        return cls(name=name, similarity=Similarity(measure).changed({}))

    @property
    def scoring(self) -> Scoring:
        """Return the settings that decide a raw prediction or a score."""
        return Scoring.of(self.run.predictor, self.similarity.adjustment, self.time_weights)

    @property
    def first_cut(self) -> FirstCut | None:
        """Return the first cut at the model's first k, or None if its similarity has none."""
        if not self.similarity.depends_on_k:
            return None
        return FirstCut(k_size(self.run.rating_ks[0]), self.scoring.ordering.ties)

    # Settings

    def settings(self) -> Settings:
        return {
            "k": self.run.rating_ks[0],
            "score": self.run.scores[0],
            "aim": self.aim,
            **self.time_weights._asdict(),
            **dict(self.run.predictor),
            **dict(self.similarity.adjustment),
            **self.similarity.settings(),
        }

    def parameters(self) -> Settings:
        parameters: Settings = {}
        if self.aims_at_likes:
            parameters["aim"] = self.aim
        if self.time_weights.is_on:
            parameters |= self.time_weights._asdict()
        return parameters | self.similarity.settings()

    def run_keys(self) -> frozenset[str]:
        return frozenset({"k", "score", *Predictor.model_fields} - set(self.code.params))

    def in_run(self, run: RunSettings) -> Self:
        return replace(self, run=run)._changed(self.stated)

    def search_space(self, output: Output) -> SearchSpace:
        common = _SEARCHED[output]
        measure = self.similarity.measure
        own = SearchSpace.stated(
            search=None if measure.search is None else values_by_setting(measure.search),
            ranges=values_by_setting(measure.ranges),
            start=self.settings() | _SEARCH_START | self.similarity.settings(),
        )
        first, *others = common
        names = [first, *own.values, *others]
        values = {name: (common | own.values)[name] for name in names}
        ranges = values | _RANGES[output] | own.ranges
        if measure.window is not None and "shrinkage" not in measure.params:
            # It needs the numbers of co-raters, whose cost is the square of a history.
            del values["shrinkage"], ranges["shrinkage"]
        return own._replace(values=values, ranges=ranges)

    def must_be_whole(self, name: str) -> bool:
        if name == self.similarity.measure.window:
            return True
        # A measure's own numbers reach its functions as floats.
        return name in _WHOLE_SETTINGS and name not in self.similarity.measure.params

    def time_settings(self) -> tuple[str, ...]:
        if self.run.scores == ("prediction",):
            return ()
        return tuple(name for name in TimeWeights._fields if name not in self.code.params)

    def _changed(self, settings: Mapping[str, Any]) -> Self:
        known = self.settings()
        of_similarity = {}
        of_predictor = {}
        of_others = {}
        for name, value in settings.items():
            # A measure's own parameter wins over any other setting of the same name.
            if name in self.similarity.measure.params or name in Adjustment.model_fields:
                of_similarity[name] = value
            elif name in Predictor.model_fields:
                of_predictor[name] = value
            elif name in known:
                of_others[name] = value
            else:
                raise InputError(f"unknown setting '{name}'. {nearest(name, known)}")
        others = validated(_OtherSettings, self.time_weights._asdict() | of_others)
        run = RunSettings(
            predictor=validated(Predictor, dict(self.run.predictor) | of_predictor),
            rating_ks=others.k or self.run.rating_ks,
            list_ks=others.k or self.run.list_ks,
            scores=others.score or self.run.scores,
        )
        return replace(
            self,
            similarity=self.similarity.changed(of_similarity),
            run=run,
            aim=others.aim or self.aim,
            time_weights=TimeWeights(recency=others.recency, trend=others.trend),
        )

    # What it is

    @property
    def code(self) -> Measure:
        return self.similarity.measure

    @property
    def is_built_in(self) -> bool:
        return MEASURES.get(self.name) is self.similarity.measure

    def abilities(self, feedback: str) -> frozenset[Ability]:
        always: frozenset[Ability] = frozenset(
            {"lists", "new_users", "similar", "contributions", "terms"}
        )
        # When likes are the aim, it is fitted on preferences, which are on no rating scale.
        if feedback == "implicit" or self.aims_at_likes:
            return always
        return always | {"ratings"}

    def readouts(self, output: Output, feedback: str) -> list[Readout]:
        if output not in self.abilities(feedback):
            return []
        if output == "ratings":
            return [Readout(k) for k in self.run.rating_ks]
        return [Readout(k, score) for score, k in product(self.run.scores, self.run.list_ks)]

    def with_readouts(self, output: Output, readouts: Sequence[Readout]) -> Self:
        kept_ks = {readout.k for readout in readouts}
        kept_scores = {readout.score for readout in readouts}
        if output == "ratings":
            rating_ks = tuple(k for k in self.run.rating_ks if k in kept_ks)
            return replace(self, run=self.run._replace(rating_ks=rating_ks))
        list_ks = tuple(k for k in self.run.list_ks if k in kept_ks)
        scores = tuple(score for score in self.run.scores if score in kept_scores)
        return replace(self, run=self.run._replace(list_ks=list_ks, scores=scores))

    @property
    def aims_at_likes(self) -> bool:
        return self.aim == "likes"

    @property
    def side(self) -> Literal["item", "user"]:
        return "user" if self.run.predictor.user_based else "item"

    @property
    def finishing(self) -> Finishing:
        return Finishing(self.run.predictor.chosen_fallback, self.run.predictor.round)

    # What it needs

    def check(self, train: Training, label: str) -> None:
        self._workload(train.ratings).check(label)
        if self.time_weights.is_on:
            self._check_time_weights(train, label)
        self._note_likes(train)
        compared = FittedValues(train, self.aims_at_likes).train
        self._note_equal_values(compared.ratings.value)
        if self.side == "user":
            compared = compared.transposed
            if self.code.window is not None and train.ratings.time_kind == "user_order":
                raise InputError(
                    f"{label} would compare users by who rated an item first, but these ratings "
                    "have an order only within each user. Set user_based: false."
                )
        probe(self.similarity.measure, dict(self.similarity.params), compared, label)

    def memory(self, ratings: Ratings, tuning: bool = False) -> float:
        depth = max(self.scoring.depth(self.run.rating_ks), self.scoring.depth(self.run.list_ks))
        needed = self._workload(ratings).memory(depth, tuning)
        if self.side == "user":
            needed += _TRANSPOSED_BYTES * len(ratings)
        if self.run.predictor.rule != "weighted_mean":
            needed += _DEPARTURE_BYTES * len(ratings)
        return needed

    def seconds(self, ratings: Ratings, lists: int = 0) -> float:
        # Everyone's lists take about as long as the similarities do.
        passes = 1 + lists / len(ratings.user_ids)
        if self.similarity.depends_on_k:
            passes += 1  # to find where each column is cut
        return self._workload(ratings).seconds * passes

    def list_seconds(self, ratings: Ratings, lists: int) -> float:
        ks = self.run.list_ks
        ranking = self._workload(ratings).ranking_seconds(self.scoring.depth(ks))
        seconds = ranking * lists / len(ratings.user_ids)
        if self.similarity.depends_on_k:  # so each further k is a fit of its own
            return len(ks) * seconds + (len(ks) - 1) * self.seconds(ratings)
        further_readouts = len(ks) * len(self.run.scores) - 1
        return seconds * (1 + _FURTHER_READOUT_SHARE * further_readouts)

    def serving_seconds(self, ratings: Ratings) -> float:
        return self._workload(ratings).serving_seconds(self.scoring.depth(self.run.list_ks))

    def _check_time_weights(self, train: Training, label: str) -> None:
        """Raise InputError if `recency` and `trend` could change nothing."""
        require_order(train.ratings, f"{label}, with `recency` or `trend`,")
        if self.run.scores == ("prediction",):
            raise InputError(
                f"{label}: `recency` and `trend` never change a predicted rating, so they cannot "
                "change lists whose score is `prediction`. Set score: weighted_sum."
            )

    def _workload(self, ratings: Ratings) -> Workload:
        measure = self.similarity.measure
        window = None
        if measure.window is not None:
            window = int(self.similarity.settings()[measure.window])
        return Workload.of(ratings, self.side == "user", bool(measure.all_pairs), window)

    def _note_equal_values(self, values: np.ndarray) -> None:
        """Say so if the measure compares the ratings' values, and they are all the same."""
        if self.similarity.measure.needs_ratings and values.min() == values.max():
            note(
                f"Every value is {values[0]:g}, so the part of {self.name} that compares ratings "
                "is undefined or constant here. Measures that suit such data include jaccard, "
                "cosine and rp3beta."
            )

    # Work

    def fit(self, train: Training, context: Context) -> FittedKnn:
        fitted = FittedKnn(self, train, context.threads)
        if context.precompute:
            fitted.keep_neighbours()
        return fitted

    def restore(self, train: Training, arrays: Arrays, context: Context) -> FittedKnn:
        return FittedKnn(self, train, context.threads, arrays)

    @property
    def group(self) -> Hashable:
        return self.similarity.measure, self.similarity.params, self.side, self.aim

    def evaluate(
        self, requests: Sequence[Request], train: Training, context: Context
    ) -> list[Answer]:
        """Answer the requests in one pass, or in one for each k if the similarity depends on k."""
        if not self.similarity.depends_on_k:
            return self._one_pass(requests, train, context)

        # Each request becomes a part for each of its ks, and parts with the same cut share a pass.
        by_cut: dict[FirstCut | None, dict[tuple[int, K], Request]] = {}
        for at, request in enumerate(requests):
            for k in _ks_asked(request):
                part = _at_k(request, k)
                by_cut.setdefault(_knn_of(part).first_cut, {})[at, k] = part
        answers: list[dict[K, Answer]] = [{} for _ in requests]
        for parts in by_cut.values():
            found = self._one_pass(list(parts.values()), train, context)
            for (at, k), answer in zip(parts, found, strict=True):
                answers[at][k] = answer
        return [_merged(request, by_k) for request, by_k in zip(requests, answers, strict=True)]

    def _one_pass(
        self, requests: Sequence[Request], train: Training, context: Context
    ) -> list[Answer]:
        """Answer requests that share their similarities in one pass, which never holds them all."""
        models = [_knn_of(request) for request in requests]
        values, engine = self._shared_engine(models, train, context)

        # Requests that differ only in rounding or in the fallback share these buffers.
        prediction_buffer = functools.cache(engine.predictions)

        @functools.cache
        def list_buffer(
            scoring: Scoring, scores: Scores, ks: Ks, candidates: Candidates, n: int
        ) -> TopLists:
            return values.empty_lists(engine, scoring, scores, ks, candidates, n)

        predictions = {}
        lists = {}
        for at, (model, request) in enumerate(zip(models, requests, strict=True)):
            run = model.run
            if request.pairs is not None:
                predictions[at] = prediction_buffer(model.scoring, request.pairs, run.rating_ks)
            if request.candidates is not None and not model._has_new_users(request.candidates):
                lists[at] = list_buffer(
                    model.scoring, run.scores, run.list_ks, request.candidates, request.n
                )
        engine.serve(set(predictions.values()), set(lists.values()))

        answers = []
        for at, (model, request) in enumerate(zip(models, requests, strict=True)):
            raw = predictions[at].raw if at in predictions else None
            items = None
            if at in lists:
                items = lists[at].items()
            elif request.candidates is not None:
                items = model._lists_of_new_users(request.candidates, request.n, train, context)
            answers.append(Answer(raw, items))
        return answers

    def _has_new_users(self, candidates: Candidates) -> bool:
        """Return whether the users are new to a user-based model, and so are not in its pass."""
        return self.side == "user" and not candidates.histories.is_fitted

    def _lists_of_new_users(
        self, candidates: Candidates, n: int, train: Training, context: Context
    ) -> np.ndarray:
        """Return new users' lists as [user, readout, place], computed apart from the pass."""
        fitted = FittedKnn(self, train, context.threads)
        return fitted.top_by_readout(candidates, n, self.run.scores, self.run.list_ks).items

    def _shared_engine(
        self, models: Sequence["Knn"], train: Training, context: Context
    ) -> tuple[FittedValues, Engine]:
        """Return the values and the engine for this group, from tuning's cache if it has them."""
        recent = {} if context.cache is None else context.cache.setdefault(Knn, {})
        first_cut = models[0].first_cut
        is_tuning = context.cache is not None
        counts = any(model.similarity.adjustment.needs_counts for model in models)
        if is_tuning and self.similarity.measure.window is None:
            counts = True  # a later candidate may need them, and they cost little more
        key = self.group, first_cut, counts
        if key in recent:
            recent[key] = recent.pop(key)  # the most recently used comes last
            return recent[key]
        values = FittedValues(train, self.aims_at_likes)
        engine = Engine(
            values.train,
            self.similarity,
            context.threads,
            counts=counts,
            keep=is_tuning,
            user_based=self.side == "user",
            first_cut=first_cut,
        )
        if recent and self.memory(train.ratings, tuning=True) > _LARGE_ENGINE_BYTES:
            recent.clear()
        elif len(recent) == _ENGINES_KEPT:
            del recent[next(iter(recent))]
        recent[key] = values, engine
        return values, engine


def _knn_of(request: Request) -> Knn:
    assert isinstance(request.model, Knn)
    return request.model


def _ks_asked(request: Request) -> set[K]:
    """Return every k at which the request wants predictions or lists."""
    run = _knn_of(request).run
    ks: set[K] = set()
    if request.pairs is not None:
        ks.update(run.rating_ks)
    if request.candidates is not None:
        ks.update(run.list_ks)
    return ks


def _at_k(request: Request, k: K) -> Request:
    """Return the part of a request that concerns one k."""
    model = _knn_of(request)
    return Request(
        model=replace(model, run=model.run._replace(rating_ks=(k,), list_ks=(k,))),
        pairs=request.pairs if k in model.run.rating_ks else None,
        candidates=request.candidates if k in model.run.list_ks else None,
        n=request.n,
    )


def _merged(request: Request, by_k: Mapping[K, Any]) -> Answer:
    """Return the answer to a request, given those to its parts."""
    run = _knn_of(request).run
    predictions = None
    if request.pairs is not None:
        predictions = np.hstack([by_k[k].predictions for k in run.rating_ks])
    lists = None
    if request.candidates is not None:
        stacked = np.stack([by_k[k].lists for k in run.list_ks], axis=2)
        users, scores, ks, places = stacked.shape
        lists = stacked.reshape(users, scores * ks, places)  # readouts go by score and then k
    return Answer(predictions, lists)
