"""One plain CSV, read by ipss-bench and by pandas."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

import ipss_bench as ib
from benchmarks.speed.tasks import Timing, best_of


def _plain_csv(dataset: str) -> str:
    path = f"{dataset}-plain.csv"
    ratings = pd.read_parquet(f"{dataset}-holdout-1.parquet", columns=["user", "item", "rating"])
    ratings.to_csv(path, index=False, float_format="%g")
    return path


def with_ipss_bench(dataset: str) -> Iterator[Timing]:
    yield Timing("read a CSV", best_of(partial(ib.load, _plain_csv(dataset))))


def with_pandas(dataset: str) -> Iterator[Timing]:
    yield Timing("read a CSV", best_of(partial(pd.read_csv, _plain_csv(dataset))))
