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

from ipss_bench.data.assembly import drop_sparse, merge_repeats, sorted_ratings
from ipss_bench.data.datasets.builtin import load_builtin
from ipss_bench.data.datasets.catalogue import DATASETS
from ipss_bench.data.options import ReadOptions
from ipss_bench.data.outliers import check_size
from ipss_bench.data.ratings import Ratings, Scale
from ipss_bench.data.readers.formats import open_table
from ipss_bench.data.readers.frames import frame_table
from ipss_bench.data.readers.raw import RawRatings, check_scale, pairs_in
from ipss_bench.data.readers.table import SourceTable
from ipss_bench.errors import InputError, nearest
from ipss_bench.util.validation import validated

Source: TypeAlias = str | PathLike[str] | pd.DataFrame | Ratings

_FOR_ANY_SOURCE = {"scale", "min_user_ratings", "min_item_ratings"}


def load(source: Source, /, **options: Any) -> Ratings:
    """Reads ratings. A missing built-in data set is fetched. `options` are the keys of `ReadOptions`."""
    settings = validated(ReadOptions, options)
    if (ratings := _ready_made(source)) is None:
        return _read([source], settings)[0]
    return drop_sparse(_rescaled(ratings, settings), settings)[0]


def load_given(train_source: Source, test_source: Source, /, **options: Any) -> tuple[Ratings, np.ndarray]:
    """A training and a test set as one `Ratings`, and the mask of the test ratings."""
    return _read([train_source, test_source], validated(ReadOptions, options))


def read_pairs(path: str | PathLike[str], **options: Any) -> tuple[np.ndarray, np.ndarray]:
    """The users and the items of a file's rows, with their order and repeats."""
    settings = validated(ReadOptions, options)
    with _table(path, settings) as table:
        return pairs_in(table, settings)


def _read(sources: list[Source], options: ReadOptions) -> tuple[Ratings, np.ndarray]:
    """The sources as one `Ratings`, and the mask of the ratings that the first did not give."""
    raw, titles = RawRatings(), dict[str, str]()
    for source in sources:
        if (ready := _ready_made(source)) is None:
            with _table(source, options) as table:
                raw.read(table, options)
            continue
        if not (len(raw) or options.scale or ready.scale_is_inferred):
            options = options.model_copy(update={"scale": ready.scale[:2]})
        as_it_is = ReadOptions().model_copy(update={"scale": options.scale})
        raw.read(frame_table(ready.to_frame(), as_it_is), as_it_is)
        titles.update(ready.titles)
    ratings, row = sorted_ratings(raw, options)
    is_test = row >= raw.ends[0]
    del row
    ratings, is_first = merge_repeats(replace(ratings, titles=titles), is_test)
    ratings, is_kept = drop_sparse(ratings, options)
    return ratings, is_test[is_first][is_kept]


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
def _table(source: Source, options: ReadOptions) -> Iterator[SourceTable]:
    if isinstance(source, pd.DataFrame):
        yield frame_table(source, options)
        return
    if not isinstance(source, str | PathLike):
        raise InputError(f"Ratings come from a name, a path or a DataFrame, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    if not path.exists():
        beside = (entry.name for entry in path.parent.glob("*") if entry.is_file())
        hint = nearest(path.name, beside, listing=False) if path.suffix else nearest(path.name, DATASETS)
        what = "file" if path.suffix else "file or built-in data set"
        raise InputError(f"There is no {what} '{source}'. {hint}".strip())
    with open_table(path, options) as table:
        yield table
