"""What runs inside the measured processes. Their working folder holds the files that `prepare` leaves."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.speed.workload import SERVED_USERS, split_of
from ipss_bench.util.random import sample

Parts = tuple[pd.DataFrame, pd.DataFrame]  # training and test ratings, by position
_REPEAT_SECONDS = 1.5
_LEAST_REPEATS = 3


class Timing(NamedTuple):
    task: str
    seconds: float
    scaled: bool = False
    note: str = ""


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_of(work: Callable[[], object]) -> float:
    """The least of several times, which leaves out compiling and other first-call costs."""
    times: list[float] = []
    while len(times) < _LEAST_REPEATS or sum(times[1:]) < _REPEAT_SECONDS:
        times.append(seconds_of(work))
    return min(times)


def served(recommend: Callable[[int], object], users: np.ndarray, task: str) -> Timing:
    """The median over a seeded sample of users, each asked for once."""
    asked = sample(users, SERVED_USERS, 0).tolist()
    return Timing(task, median(seconds_of(partial(recommend, user)) for user in asked))


def folds(dataset: str) -> Iterator[Parts]:
    return map(_read, sorted(Path().glob(f"{dataset}-{split_of(dataset)['method']}-*.parquet")))


def holdout(dataset: str) -> Parts:
    return _read(Path(f"{dataset}-holdout-1.parquet"))


def _read(path: Path) -> Parts:
    ratings = pd.read_parquet(path)
    is_test = ratings.pop("is_test")
    return ratings[~is_test], ratings[is_test]
