"""Ratings from any source: a built-in name, a file, a DataFrame, or ratings already loaded."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ipss_bench.data.assembly import drop_sparse, merge_repeats, repeats, sorted_ratings
from ipss_bench.data.datasets.builtin import load_builtin
from ipss_bench.data.datasets.catalogue import DATASETS
from ipss_bench.data.options import ReadOptions
from ipss_bench.data.outliers import check_size
from ipss_bench.data.ratings import Ratings, Scale
from ipss_bench.data.readers.formats import open_table
from ipss_bench.data.readers.frames import frame_table
from ipss_bench.data.readers.reading import Rows, check_scale, pairs_in
from ipss_bench.data.readers.table import Table
from ipss_bench.errors import InputError, nearest
from ipss_bench.util.validation import validated

Source: TypeAlias = str | PathLike[str] | pd.DataFrame | Ratings

_FOR_ANY_SOURCE = {"scale", "min_user_ratings", "min_item_ratings"}


def load(source: Source, /, **options: Any) -> Ratings:
    """Reads ratings. A missing built-in data set is fetched. `options` are the keys of `ReadOptions`."""
    settings = validated(ReadOptions, options)
    if (ratings := _ready_made(source)) is not None:
        ratings = _rescaled(ratings, settings)
    else:
        rows = Rows()
        with _table(source, settings) as table:
            rows.read(table, settings)
        ratings, _ = merge_repeats(sorted_ratings(rows, settings)[0])
    return drop_sparse(ratings, settings)[0]


def load_given(train_source: Source, test_source: Source, /, **options: Any) -> tuple[Ratings, np.ndarray]:
    """A training and a test set as one `Ratings`, and the mask of the test ratings."""
    settings = validated(ReadOptions, options)
    rows = Rows()
    ends: list[int] = []
    titles: dict[str, str] = {}
    for source in train_source, test_source:
        if (ready := _ready_made(source)) is not None:
            if not ends and not (settings.scale or ready.scale_is_inferred):
                settings = settings.model_copy(update={"scale": ready.scale[:2]})
            as_it_is = ReadOptions().model_copy(update={"scale": settings.scale})
            rows.read(frame_table(ready.to_frame(), as_it_is), as_it_is)
            titles.update(ready.titles)
        else:
            with _table(source, settings) as table:
                rows.read(table, settings)
        ends.append(len(rows))
    ratings, order = sorted_ratings(rows, settings)
    is_test = order >= ends[0]
    again = repeats(ratings)
    if len(leaks := again[is_test[again] != is_test[again - 1]]):
        user, item = ratings.user_ids[ratings.user[leaks[0]]], ratings.item_ids[ratings.item[leaks[0]]]
        raise InputError(
            f"Pairs in both the training and the test ratings: {len(leaks):,}, such as user {user} with item "
            f"{item}. The model would see the answers: remove them from one of the two."
        )
    ratings, is_first = merge_repeats(replace(ratings, titles=titles))
    ratings, is_kept = drop_sparse(ratings, settings)
    return ratings, is_test[is_first][is_kept]


def read_pairs(path: str | PathLike[str], **options: Any) -> tuple[np.ndarray, np.ndarray]:
    """The users and the items of a file's rows, with their order and repeats."""
    settings = validated(ReadOptions, options)
    with _table(path, settings, least_width=2) as table:
        return pairs_in(table, settings)


def _ready_made(source: Source) -> Ratings | None:
    if isinstance(source, str) and source in DATASETS:
        return load_builtin(source)
    return source if isinstance(source, Ratings) else None


def _rescaled(ratings: Ratings, options: ReadOptions) -> Ratings:
    if idle := options.model_dump(exclude_defaults=True, exclude=_FOR_ANY_SOURCE):
        raise InputError(f"`{next(iter(idle))}` says how to read a file; these ratings need none. Remove it.")
    if options.scale is None:
        return ratings
    check_scale(
        ratings.value,
        options,
        lambda row: f"user {ratings.user_ids[ratings.user[row]]}, item {ratings.item_ids[ratings.item[row]]}",
    )
    ratings = replace(ratings, scale=Scale.between(*options.scale), scale_is_inferred=False)
    check_size(ratings, "scale")
    return ratings


@contextmanager
def _table(source: Source, options: ReadOptions, least_width: int = 3) -> Iterator[Table]:
    if isinstance(source, pd.DataFrame):
        yield frame_table(source, options)
        return
    if not isinstance(source, str | PathLike):
        raise InputError(f"Ratings come from a name, a path or a DataFrame, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    if not path.exists():
        beside = (
            [entry.name for entry in path.parent.glob("*") if entry.is_file()] if path.suffix else DATASETS
        )
        what = "file" if path.suffix else "file or built-in data set"
        raise InputError(
            f"There is no {what} '{source}'. {nearest(path.name, beside, listing=not path.suffix)}".strip()
        )
    with open_table(path, options, least_width) as table:
        yield table
