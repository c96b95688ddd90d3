"""The files of the section `features`, and its timings of our Python API."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ipss_bench as ib
from benchmarks.speed import feature_jobs as job
from benchmarks.speed.tasks import Timing, holdout, seconds_of

_PARQUET_PARTS = 4
_OUTSIDE_LENGTH = 50  # of a list


def write_files(dataset: str) -> list[Timing]:
    """Write a data set's pairs as clicks at random times, in each format. Nothing is timed."""
    clicks = pd.concat(holdout(dataset))[["user", "item"]]
    clicks["time"] = np.random.default_rng(0).permutation(len(clicks))
    clicks.to_csv(job.CLICKS, index=False)
    clicks.to_csv(job.NEW_USERS, index=False)
    clicks["item"].drop_duplicates()[::10].to_csv(job.SOME_ITEMS, index=False)

    json_lines, json_array, folder, baskets = (Path(name) for name, _ in job.READINGS.values())
    clicks[["user", "item"]].to_json(json_lines, orient="records", lines=True)
    clicks.to_json(json_array, orient="records")
    folder.mkdir(exist_ok=True)
    for part in range(_PARQUET_PARTS):
        clicks[part::_PARQUET_PARTS].to_parquet(folder / f"part-{part}.parquet", index=False)
    lines = clicks["item"].astype(str).groupby(clicks["user"]).agg(" ".join)
    baskets.write_text("\n".join(lines))

    train, _ = holdout(dataset)
    outside = ib.Recommender("popularity").fit(train[["user", "item"]])
    lists = outside.recommend_all(_OUTSIDE_LENGTH, reasons=0)
    lists[["user", "item", "rank"]].to_csv(job.OUTSIDE_LISTS, index=False)
    return []


def calls(dataset: str) -> Iterator[Timing]:
    """Time each feature's second call, which leaves out imports and loading compiled code."""
    for task, call in _calls(ib.load(job.CLICKS)).items():
        call()
        yield Timing(task, seconds_of(call))


def _calls(clicks: ib.Ratings) -> dict[str, Callable[[], object]]:
    """Return the call of each task, in the order to run them."""
    calls: dict[str, Callable[[], object]] = {}
    for task, (path, keys) in job.READINGS.items():
        calls[task] = partial(ib.load, path, **keys)
    for task, (name, settings) in job.LISTS.items():
        calls[task] = partial(_fit_and_list, clicks, name, settings)
    for task, config in job.RUNS.items():
        calls[task] = partial(ib.run, config)
    study = ib.run(job.RUNS[job.STUDY])
    saved = partial(ib.Recommender.load, job.SAVED_MODEL)
    return calls | {
        job.REPORT: partial(study.report, "report.html"),
        job.SAVE: lambda: ib.Recommender(job.SAVED_MODEL_NAME).fit(clicks).save(job.SAVED_MODEL),
        job.ONE_LIST: lambda: saved().recommend(job.USER),
        job.ALL_LISTS: lambda: saved().recommend_all(),
        job.FILTERED_LISTS: lambda: saved().recommend_all(items=Path(job.SOME_ITEMS)),
        job.NEW_LISTS: lambda: saved().recommend_all(ratings=job.NEW_USERS),
        job.EXPLAIN_SCORE: lambda: saved().explain(job.USER, job.ITEM),
        job.EXPLAIN_SIMILARITY: partial(_explain_similarity, clicks),
    }


def _fit_and_list(clicks: ib.Ratings, name: str, settings: dict[str, Any]) -> pd.DataFrame:
    return ib.Recommender(name, **settings).fit(clicks).recommend_all()


def _explain_similarity(clicks: ib.Ratings) -> object:
    model = ib.ItemKNN("cosine", precompute=False).fit(clicks)
    return model.explain_similarity(job.ITEM, job.OTHER_ITEM)
