"""The peers that are tuned, with every setting of theirs that changes an answer."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from benchmarks.datasets import by_position
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.search import Settings
from ipss_bench.evaluation.settings import Ranking
from ipss_bench.evaluation.tune_settings import Space

# From settings to a prediction for each test rating, or to a list for each test user.
Answerer = Callable[..., np.ndarray]


class Rival(NamedTuple):
    name: str
    package: str
    space: Space
    start: Settings  # the peer's defaults, or what its documentation advises
    on_fold: Callable[[Fold, int, int], Answerer]  # given the lists' length and the number of cores


def _lenskit_fits(fold: Fold, jobs: int, feedback: str) -> Callable[..., Any]:
    from benchmarks.peers.lenskit_knn import HandDrivenLensKit

    @lru_cache(maxsize=2)
    def fitted(min_sim: float, save_nbrs: int | None) -> HandDrivenLensKit:
        settings = {"feedback": feedback, "min_sim": min_sim, "save_nbrs": save_nbrs}
        peer = HandDrivenLensKit(by_position(fold.train), jobs, **settings)
        peer.fit()
        return peer

    def configured(min_nbrs: int, **model: Any) -> HandDrivenLensKit:
        peer = fitted(**model)
        peer.scorer.config.min_nbrs = min_nbrs
        return peer

    return configured


def _lenskit_predictions(fold: Fold, n: int, jobs: int) -> Answerer:
    from benchmarks.peers.lenskit_knn import LensKit

    configured, test = _lenskit_fits(fold, jobs, "explicit"), by_position(fold.test)
    biases = cache(lambda damping: LensKit(by_position(fold.train)).biases(test, damping))
    scores = cache(lambda max_nbrs, **others: configured(**others).predict(test, [max_nbrs])[0])

    def answer(damping: float, **settings: Any) -> np.ndarray:
        return np.where(np.isnan(scores(**settings)), biases(damping), scores(**settings))

    return answer


def _lenskit_lists(fold: Fold, n: int, jobs: int) -> Answerer:
    configured, users = _lenskit_fits(fold, jobs, "implicit"), fold.panel(Ranking()).candidates.users
    return lambda max_nbrs, **others: configured(**others).recommend(users, max_nbrs, n)


def _surprise_predictions(fold: Fold, n: int, jobs: int) -> Answerer:
    from benchmarks.peers.surprise_knn import Surprise

    peer, test = Surprise(by_position(fold.train), jobs), by_position(fold.test)

    @lru_cache(maxsize=1)
    def fit(reg_i: float, reg_u: float, **similarity: Any) -> None:
        peer.fit("KNNBaseline", {"reg_i": reg_i, "reg_u": reg_u}, **similarity)

    def answer(k: int, min_k: int, similarity: Settings, **model: Any) -> np.ndarray:
        fit(**similarity, **model)
        peer.model.min_k = min_k
        return peer.predict(test, [k])[0]

    return answer


_LENSKIT_START = {"max_nbrs": 20, "min_nbrs": 1, "min_sim": 1e-6, "save_nbrs": None}
RIVALS = {
    "rmse": [
        Rival(
            "LensKit item kNN",
            "lenskit",
            {
                "max_nbrs": (10, 15, 20, 30, 40, 80, 160),
                "min_nbrs": (1, 2, 3, 5, 8, 12),
                "damping": (0, 2, 5, 15),  # of the bias model that it falls back on
                "min_sim": (1e-6, 0.01, 0.03, 0.1),
                "save_nbrs": (50, 200, 1000, None),
            },
            _LENSKIT_START | {"damping": 5},
            _lenskit_predictions,
        ),
        Rival(
            "Surprise KNNBaseline",
            "scikit-surprise",
            {
                # One axis, so that no candidate is spent on the shrinkage of a measure that ignores it.
                "similarity": (
                    *({"name": name} for name in ("cosine", "msd", "pearson")),
                    *({"name": "pearson_baseline", "shrinkage": size} for size in (25, 100, 400, 1600, 6400)),
                ),
                "k": (10, 20, 30, 40, 80, 160),
                "min_k": (1, 3, 6, 12),
                "reg_i": (3, 10, 30),
                "reg_u": (2, 5, 15, 40),
                "min_support": (1, 5, 20),
            },
            {"similarity": {"name": "pearson_baseline", "shrinkage": 100}, "k": 40, "min_k": 1}
            | {"reg_i": 10, "reg_u": 15, "min_support": 1},
            _surprise_predictions,
        ),
    ],
    "ndcg": [
        Rival(
            "LensKit implicit item kNN",
            "lenskit",
            {
                "save_nbrs": (5, 10, 20, 40, 80, 160, 320, 1000, None),
                "max_nbrs": (3, 5, 10, 20, 40, 80, 160, 320),
                "min_nbrs": (1, 2, 3),
                "min_sim": (1e-6, 0.1, 0.2, 0.3),
            },
            _LENSKIT_START,
            _lenskit_lists,
        )
    ],
}
