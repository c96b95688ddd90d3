"""The peers' side. Starting Python, importing the peer and reading the ratings are never timed."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.peers import Peer
from benchmarks.speed.tasks import Timing, best_of, folds, holdout, seconds_of, served
from benchmarks.speed.workload import KS, MEASURE_COUNT, MOST_RANKED_USERS, TOP_K, TOP_N
from ipss_bench.chance import sample
from ipss_bench.threads import available_cores


def _build(adapter: str, train: pd.DataFrame) -> Any:
    return _builder(adapter)(train)


def _builder(adapter: str) -> Callable[[pd.DataFrame], Any]:
    module, name = adapter.split(".")
    return partial(getattr(import_module(f"benchmarks.peers.{module}"), name), jobs=available_cores())


def _top_n(peer: Peer, users: np.ndarray, wanted: int, most: int | None) -> Timing:
    chosen = sample(users, min(wanted, most or wanted), 0)
    seconds = seconds_of(partial(peer.recommend, chosen, TOP_K, TOP_N))
    return _scaled("top-N", seconds, len(chosen), wanted)


def _predictions(peer: Peer, test: pd.DataFrame, most: int | None) -> Timing:
    chosen = test[test["user"].isin(sample(test["user"].unique(), most, 0))]
    seconds = seconds_of(partial(peer.predict, chosen, KS))
    return _scaled("predictions", seconds, chosen["user"].nunique(), test["user"].nunique())


def _scaled(task: str, seconds: float, timed: int, wanted: int) -> Timing:
    return Timing(task, seconds * wanted / timed, timed < wanted, f"from {timed:,} users" * (timed < wanted))


def whole_job(dataset: str, adapter: str, most_users: int | None = None) -> Iterator[Timing]:
    """Each stage for one measure over all folds, and the job's total for all the measures."""
    build, totals = _builder(adapter), defaultdict[str, float](float)
    for train, test in folds(dataset):
        start = perf_counter()
        peer = build(train)
        stages = [Timing("index", perf_counter() - start), Timing("similarity", seconds_of(peer.fit))]
        users = test["user"].unique()
        stages += [_predictions(peer, test, most_users), _top_n(peer, users, len(users), most_users)]
        for stage in stages:
            totals[stage.task] += stage.seconds
    yield from (stage._replace(seconds=totals[stage.task]) for stage in stages)
    each_measure = sum(totals.values()) - totals["index"]
    yield Timing("whole job", totals["index"] + MEASURE_COUNT * each_measure, any(s.scaled for s in stages))


def fit_and_rank(dataset: str, adapter: str, most_users: int) -> Iterator[Timing]:
    train, test = holdout(dataset)
    peer, users = _build(adapter, train), test["user"].unique()
    del train, test
    yield Timing("fit", seconds_of(peer.fit))
    yield _top_n(peer, users, min(len(users), MOST_RANKED_USERS), most_users)


def lenskit_similarity(dataset: str) -> Iterator[Timing]:
    yield Timing("centred_cosine", best_of(_build("lenskit_knn.LensKit", holdout(dataset)[0]).fit))


def similaripy_similarity(dataset: str) -> Iterator[Timing]:
    train = holdout(dataset)[0]
    centred = train.assign(rating=train["rating"] - train.groupby("item")["rating"].transform("mean"))
    centred = centred[centred["rating"] != 0]  # similaripy fails on a last row of zeros
    for measure, ratings in ("cosine", train), ("centred_cosine", centred):
        yield Timing(measure, best_of(_build("similaripy_knn.Similaripy", ratings).similarities))


def serving(dataset: str, adapter: str) -> Iterator[Timing]:
    train, test = holdout(dataset)
    peer = _build(adapter, train)
    peer.fit()
    yield Timing("batch predict", best_of(partial(peer.predict, test, [TOP_K])))
    yield served(peer.recommender(TOP_K, TOP_N), train)
