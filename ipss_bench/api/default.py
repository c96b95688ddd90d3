"""The recommender to use when no measure is named: the one that wins on a validation part of the ratings."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ipss_bench.data.ratings import Ratings
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.settings import ListProtocol, Tune
from ipss_bench.evaluation.trials import Trial
from ipss_bench.evaluation.tuner import Tuner, validation_parts
from ipss_bench.models.knn.engine import Similarity
from ipss_bench.models.knn.spec import KnnSpec
from ipss_bench.similarity.measures import MEASURES
from ipss_bench.util.log import note, progress
from ipss_bench.util.random import sample
from ipss_bench.util.threads import Threads

SHORTLISTS = {"rmse": ("ipss_plus", "pearson_baseline"), "ndcg": ("asymmetric_cosine", "rp3beta")}
BUDGET = 24
_VALIDATION_USERS = 2000
_FEWEST_RATINGS, _MOST_RATINGS = 500, 1_000_000


def best_spec(ratings: Ratings, ranks: bool, fixed: Mapping[str, Any], threads: Threads) -> Any:
    """`fixed` holds the settings that the caller has chosen."""
    tune = Tune(aim="ndcg" if ranks else "rmse", budget=BUDGET, users=_VALIDATION_USERS)
    choices = {name: (value,) for name, value in fixed.items()}
    judged: Any = (None, ListProtocol(n=(tune.n,))) if ranks else ("all", None)
    tuners = {
        name: Tuner(tune, Trial(KnnSpec(Similarity(MEASURES[name]).changed({})), *judged), choices)
        for name in SHORTLISTS[tune.aim]
    }
    if len(ratings) < _FEWEST_RATINGS:
        name, why = next(iter(tuners)), "untuned, since there are too few ratings to validate on"
        settings = tuners[name].start()
    else:
        validation = Fold(*validation_parts(_some_users(ratings), tune))
        found = {
            name: tuners[name].choose(validation, threads)
            for name in progress(iterable=tuners, desc="tuning")
        }
        name = min(found, key=lambda name: found[name][1])
        settings, why = (
            found[name][0],
            f"which had the best {'nDCG@10' if ranks else 'RMSE'} on validation ratings",
        )
    note(f"Using {name} ({', '.join(f'{key}={value}' for key, value in settings.items())}), {why}.")
    return tuners[name].trial(settings).spec


def _some_users(ratings: Ratings) -> Ratings:
    user_count = len(ratings.user_ids)
    users = sample(
        np.arange(user_count), max(_VALIDATION_USERS, user_count * _MOST_RATINGS // len(ratings)), 0
    )
    return ratings.subset(np.isin(ratings.user, users))
