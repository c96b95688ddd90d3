"""Built-in data sets as `Ratings`. Each is parsed once, and the parsed copy is kept beside its archive."""

import csv
import hashlib
import io
import json
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ipss_bench.data.assembly import merge_repeats, sorted_ratings
from ipss_bench.data.datasets.catalogue import DATASETS, Dataset, Titles
from ipss_bench.data.datasets.download import data_folder, fetch
from ipss_bench.data.options import ReadOptions
from ipss_bench.data.ratings import Ratings, Scale
from ipss_bench.data.readers.formats import DAMAGE, open_table
from ipss_bench.data.readers.reading import Rows
from ipss_bench.data.synthetic import synthetic
from ipss_bench.util.atomic import write_files

_COLUMNS = ("user", "item", "value", "time", "published_fold")


def load_builtin(name: str) -> Ratings:
    dataset = DATASETS[name]
    if dataset.archive is None:
        return synthetic(users=400, items=800, ratings=30_000)
    path = data_folder() / dataset.archive.file
    copy = data_folder() / "parsed" / f"{name}.npz"
    with suppress(OSError, ValueError, KeyError, *DAMAGE):  # absent, damaged or out of date
        return _read_copy(copy, _identity(path), dataset)
    ratings = _parse(fetch(name), dataset)
    with suppress(OSError):  # a read-only or full data folder costs only time
        _write_copy(copy, _identity(path), ratings)
    return ratings


def _identity(archive: Path) -> str:
    """Changes with the archive, and with any of the code that reads it."""
    status = archive.stat()
    identity = hashlib.sha256(f"{status.st_size} {status.st_mtime_ns}".encode())
    for module in sorted(Path(__file__).parents[1].rglob("*.py")):
        identity.update(module.read_bytes())
    return identity.hexdigest()


def _parse(path: Path, dataset: Dataset) -> Ratings:
    assert dataset.archive is not None
    rows, options = Rows(), ReadOptions(scale=dataset.scale)
    with open_table(path, options, member=dataset.archive.member) as table:
        rows.read(table, options, quietly=True)
    ratings, line = sorted_ratings(rows, options)
    folds = (line // dataset.fold_size + 1).astype(np.int8) if dataset.fold_size else None
    titles = _titles(path, dataset.archive.titles) if dataset.archive.titles else {}
    return merge_repeats(replace(ratings, published_fold=folds, titles=titles))[0]


def _titles(path: Path, titles: Titles) -> dict[str, str]:
    try:
        with zipfile.ZipFile(path) as archive:
            text = archive.read(titles.member).decode(titles.encoding, "replace")
    except (KeyError, *DAMAGE):  # a repacked archive is verified by its ratings alone
        return {}
    lines = text.split("\n")
    rows = csv.reader(lines) if titles.separator == "," else (line.split(titles.separator) for line in lines)
    return {row[0]: row[1].strip() for row in rows if len(row) > 1 and row[0].isdecimal()}


def _write_copy(path: Path, identity: str, ratings: Ratings) -> None:
    arrays = {name: column for name in _COLUMNS if (column := getattr(ratings, name)) is not None}
    words = json.dumps({"identity": identity, "titles": ratings.titles, "reading": ratings.reading})
    content = io.BytesIO()
    np.savez(content, user_ids=ratings.user_ids, item_ids=ratings.item_ids, words=words.encode(), **arrays)
    write_files(path.parent, {path.name: content.getvalue()})


def _read_copy(path: Path, identity: str, dataset: Dataset) -> Ratings:
    with path.open("rb") as file, np.load(file) as stored:
        words = json.loads(stored["words"].item())
        if words.pop("identity") != identity:
            raise ValueError("out of date")
        return Ratings(
            user_ids=pd.Index(stored["user_ids"]),
            item_ids=pd.Index(stored["item_ids"]),
            scale=Scale.between(*dataset.scale),
            **{name: stored[name] for name in _COLUMNS if name in stored},
            **words,
        )
