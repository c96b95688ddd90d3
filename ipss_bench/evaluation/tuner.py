"""Chooses a measure's settings on a validation part of training ratings. It is never shown a test rating."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ipss_bench.data import splits
from ipss_bench.data.ratings import Ratings
from ipss_bench.errors import InputError, nearest
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.evaluation.search import Settings, first_candidate, search
from ipss_bench.evaluation.settings import Ranking
from ipss_bench.evaluation.trials import Trial, evaluate
from ipss_bench.evaluation.tune_settings import ERROR_SPACE, LIST_SPACE, START, Space, Tune
from ipss_bench.models.knn.engine import Engine, Similarity
from ipss_bench.models.knn.settings import Adjustment, Predictor
from ipss_bench.util.random import sample
from ipss_bench.util.threads import Threads
from ipss_bench.util.validation import validated


class Tuner(NamedTuple):
    """`fixed` gives the values to try for the settings that the user has spoken for."""

    tune: Tune
    similarity: Similarity
    predictor: Predictor
    ranking: Ranking
    fixed: Mapping[str, tuple[Any, ...]]
    covered_only: bool = False
    by_time: bool = False

    def space(self) -> Space:
        common = LIST_SPACE if self.tune.ranks else ERROR_SPACE
        own = {name: tuple(values) for name, values in self.similarity.measure.search.items()}
        return {**dict([*common.items()][:1]), **own, **common, **own, **self.tune.space, **self.fixed}

    def check(self) -> None:
        """Raises InputError if a value to be tried is not valid."""
        known = ["k", "score", *Predictor.model_fields, *Adjustment.model_fields, *self.similarity.settings()]
        for name, values in self.space().items():
            if name not in known:
                raise InputError(f"tune.space: unknown setting '{name}'. {nearest(name, known)}")
            for value in values:
                try:
                    self.trial({"k": 1, name: value})
                except InputError as error:
                    raise InputError(f"tune.space: {error}") from None

    def trial(self, settings: Settings) -> Trial:
        settings, params = dict(settings), self.similarity.measure.params
        k, score = settings.pop("k"), settings.pop("score", START["score"])
        chosen = {
            name: settings.pop(name)
            for name in Predictor.model_fields
            if name in settings and name not in params
        }
        similarity, predictor = (
            self.similarity.changed(settings),
            validated(Predictor, {**dict(self.predictor), **chosen}),
        )
        ranking = validated(Ranking, {**dict(self.ranking), "k": k, "n": self.tune.n, "score": score})
        if self.tune.ranks:
            return Trial(similarity, predictor, (), ranking)
        return Trial(similarity, predictor, ranking.k, None, self.covered_only)

    def start(self) -> Settings:
        usual = {
            **dict(self.predictor),
            **dict(self.similarity.adjustment),
            **START,
            **self.similarity.settings(),
        }
        return first_candidate(self.space(), usual)

    def choose(self, validation: Fold, threads: Threads) -> tuple[Settings, float]:
        """The best settings and their loss."""

        @lru_cache(maxsize=2)
        def engine_for(similarity: Similarity) -> Engine:
            return Engine(validation.training, similarity, threads, counts=True, keep=True)

        def losses(candidates: list[Settings]) -> list[float]:
            fold_results = evaluate(
                [self.trial(settings) for settings in candidates], validation, threads, engine_for
            )
            aims = [
                next(v for key, v in fold_result.values().items() if key.metric == self.tune.aim)
                for fold_result in fold_results
            ]
            return [-aim if self.tune.ranks else aim for aim in aims]

        return search(self.space(), self.start(), self.tune.budget, losses)


def tune_and_test(tuner: Tuner, fold: Fold, threads: Threads) -> list[FoldResult]:
    """Chooses, refits on all the fold's training ratings, and tests once."""
    settings, _ = tuner.choose(Fold(*validation_parts(fold.train, tuner.tune, tuner.by_time)), threads)
    [(errors, hits, _)] = evaluate([tuner.trial(settings)], fold, threads)
    # Measures end with different k and scores, and are compared whatever those are.
    no_k = np.zeros(1, int)
    errors, hits = (
        errors and errors._replace(ks=no_k),
        hits and hits._replace(ks=no_k, scores=np.array([""])),
    )
    return [FoldResult(errors, hits, json.dumps(settings))]


def validation_parts(train: Ratings, tune: Tune, by_time: bool = False) -> tuple[Ratings, Ratings]:
    """The training ratings, divided into those that candidates are fitted on and those they are scored on."""
    split = (
        splits.temporal(train, tune.validation)
        if by_time
        else splits.holdout(train, tune.validation, tune.seed + 1)
    )
    fitting, validation = split.parts(1)
    users = sample(np.unique(validation.user), tune.users, tune.seed)
    return fitting, validation.subset(np.isin(validation.user, users))
