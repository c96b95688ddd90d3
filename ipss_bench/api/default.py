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
from ipss_bench.similarity.measures import MEASURES, SHORTLISTS
from ipss_bench.util.log import note, progress
from ipss_bench.util.random import sample
from ipss_bench.util.threads import Threads

_BUDGET, _VALIDATION_USERS = 24, 2000
_FEWEST_RATINGS, _MOST_RATINGS = 500, 1_000_000


def best_spec(ratings: Ratings, ranks: bool, fixed: Mapping[str, Any], threads: Threads) -> Any:
    """`fixed` holds the settings that the caller has chosen."""
    tune = Tune(aim="ndcg" if ranks else "rmse", budget=_BUDGET, users=_VALIDATION_USERS)
    choices = {name: (value,) for name, value in fixed.items()}
    judged: Any = (None, ListProtocol(n=(tune.n,))) if ranks else ("all", None)
    tuners = {
        name: Tuner(tune, Trial(KnnSpec(Similarity(MEASURES[name]).changed({})), *judged), choices)
        for name in SHORTLISTS["lists" if ranks else "ratings"]
    }
    name, why = next(iter(tuners)), "untuned, since there are too few ratings to validate on"
    settings = tuners[name].start()
    if len(ratings) >= _FEWEST_RATINGS:
        count = len(ratings.user_ids)
        users = sample(np.arange(count), max(_VALIDATION_USERS, count * _MOST_RATINGS // len(ratings)), 0)
        fold = Fold(*validation_parts(ratings.subset(np.isin(ratings.user, users)), tune))
        found = {name: tuners[name].choose(fold, threads) for name in progress(iterable=tuners)}
        name, (settings, _) = min(found.items(), key=lambda pair: pair[1][1])
        why = f"which had the best {'nDCG@10' if ranks else 'RMSE'} on validation ratings"
    note(f"Using {name} ({', '.join(f'{key}={value}' for key, value in settings.items())}), {why}.")
    return tuners[name].trial(settings).spec
