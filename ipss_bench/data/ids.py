"""User and item ids, which are integers where nothing typed is lost by that, and else text."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ipss_bench.errors import InputError
from ipss_bench.util.spreadsheet import unguard

_PLAIN_INTEGER = r"^(0|-?[1-9][0-9]{0,18})$"
_ANY_INTEGER = r"^[+-]?[0-9]{1,100}$"
# How a column of floats writes an integer: 12.0, 1.2e+01.
# A whole number, perhaps as a float is written: 7, 7.0 or 1.5e+10.
_WHOLE_FLOAT = r"^-?(0|[1-9][0-9]{0,18})(\.0+|(\.[0-9]{1,20})?[eE]\+[0-9]{1,2})?$"
# A long id as a spreadsheet shortens it, such as 9.78014E+12.
_SCIENTIFIC = re.compile(r"[1-9](?:[.,](?P<decimals>\d+))?[eE]\+(?P<power>\d\d)")
_INT64 = range(-(2**63), 2**63)
_FLOAT_DIGITS = 15
_SPREADSHEET_DIGITS = 6


def tidy(texts: pa.Array, is_csv: bool) -> pa.Array:
    """Return ids without outer spaces or our CSV files' apostrophe, with accents in one form."""
    texts = pc.utf8_trim_whitespace(texts)
    if is_csv and pc.any(pc.starts_with(texts, "'")).as_py():
        texts = pa.array(map(unguard, texts.to_pylist()), texts.type)
    if pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        return texts
    return pa.array([unicodedata.normalize("NFC", text) for text in texts.to_pylist()], texts.type)


def first_rounded(texts: pa.Array) -> int | None:
    """Return the position of the first id that has lost digits, as 9.78031E+12 has, or None."""
    powers = {}
    most_digits = 0
    with_plus = pc.indices_nonzero(pc.match_substring(texts, "+"))
    for at, text in zip(with_plus.to_pylist(), texts.take(with_plus).to_pylist(), strict=True):
        number = _SCIENTIFIC.fullmatch(text)
        if number and int(number["power"]) > 10:
            powers[at] = int(number["power"])
            most_digits = max(most_digits, 1 + len(number["decimals"] or ""))
    if most_digits <= _SPREADSHEET_DIGITS:
        return min(powers, default=None)
    return min((at for at, power in powers.items() if power > _FLOAT_DIGITS), default=None)


def are_integers(texts: pa.Array) -> bool:
    """Return whether there are ids, and all of them would be read as integers."""
    return len(texts) > 0 and _integers(texts) is not None


def sorted_ids(texts: pa.Array) -> tuple[pd.Index, np.ndarray]:
    """Return the distinct ids in order, and the position of each text among them."""
    encoded = texts.dictionary_encode()
    distinct = encoded.dictionary
    integers = _integers(distinct)
    if integers is not None:
        ids, rank = np.unique(integers, return_inverse=True)
    else:
        ids = distinct.to_numpy(zero_copy_only=False)
        if _all_match(distinct, _ANY_INTEGER):
            order = np.array(sorted(range(len(ids)), key=lambda at: (int(ids[at]), ids[at])))
        else:
            order = pc.sort_indices(distinct).to_numpy()
        ids = ids[order]
        rank = np.argsort(order)
    return pd.Index(ids, dtype=ids.dtype), rank.astype(np.int32)[encoded.indices.to_numpy()]


def look_alikes(ids: pd.Index) -> list[str]:
    """Return two ids that differ only in letter case, letter width or a last full stop, if any."""
    if ids.dtype != object:
        return []
    normalised = pc.utf8_normalize(pa.array(ids.to_numpy()), "NFKD")
    simplified = pc.utf8_rtrim(pc.utf8_lower(normalised), ".")
    groups = simplified.dictionary_encode().indices.to_numpy()
    largest_group = ids[groups == np.bincount(groups).argmax()]
    return list(largest_group[:2]) if len(largest_group) > 1 else []


def positions(ids: pd.Index, asked: Any) -> np.ndarray:
    """Return where each asked id, or the one id, stands in `ids`, with -1 for an unknown one.

    2, "2" and 2.0 are the same id.
    """
    if isinstance(asked, str) or not hasattr(asked, "__iter__"):
        return np.array([_position(ids, asked)], np.int32)
    asked = _flat_array(asked)
    if asked.dtype.kind == "i" and ids.dtype.kind == "i":
        return ids.get_indexer(asked.astype(np.int64, copy=False)).astype(np.int32)
    codes, distinct = pd.factorize(asked)
    found = [_position(ids, one) for one in distinct.tolist()]
    return np.array([*found, -1], np.int32)[codes]  # a missing id has the code -1


def positions_of_texts(ids: pd.Index, texts: pa.Array) -> np.ndarray:
    """Return what `positions` does for tidy texts, but without a step in Python for each."""
    if ids.dtype.kind != "i":
        return ids.get_indexer(pd.Index(texts.to_pylist(), dtype=object)).astype(np.int32)
    integers = _integers(texts)
    return positions(ids, texts.to_pylist() if integers is None else integers)


def _flat_array(asked: Any) -> np.ndarray:
    """Return any collection of ids as an array of one dimension."""
    if getattr(asked, "ndim", 1) > 1:
        asked = np.asarray(asked)
        if asked.size not in asked.shape:
            raise InputError(f"give one column of ids, not a table with {asked.shape[1]}.")
    if not hasattr(asked, "dtype"):
        asked = list(asked)
        # Left to itself, NumPy would turn a mixed list into text or floats.
        is_all_integers = set(map(type, asked)) == {int}
        asked = np.array(asked, None if is_all_integers else object)
    return np.asarray(asked).ravel()


def _position(ids: pd.Index, asked: Any) -> int:
    """Return where one id stands in `ids`, or -1."""
    key = _as_id(asked, is_integer=ids.dtype.kind == "i")
    try:
        return -1 if key is None else ids.get_loc(key)
    except KeyError:
        return -1


def _as_id(asked: Any, is_integer: bool) -> str | int | None:
    """Return an id as an integer or as text, or None if it cannot be the integer that is wanted."""
    if isinstance(asked, float | np.floating) and float(asked).is_integer():
        asked = int(asked)
    if is_integer and type(asked) is int:
        return asked if asked in _INT64 else None
    text = unicodedata.normalize("NFC", str(asked).strip())
    if not is_integer:
        return text
    return _whole(text) if re.match(_WHOLE_FLOAT, text) else None


def _integers(texts: pa.Array) -> np.ndarray | None:
    """Return the ids as integers, or None if that would change or merge any."""
    if _all_match(texts, _PLAIN_INTEGER):
        with suppress(pa.ArrowInvalid):  # too large
            return texts.cast(pa.int64()).to_numpy()
    if not _all_match(texts, _WHOLE_FLOAT):
        return None
    numbers = [_whole(text) for text in texts.to_pylist()]
    return None if None in numbers else np.array(numbers, np.int64)


def _whole(text: str) -> int | None:
    """Return the integer that a number is, or None if it has a fraction or needs over 64 bits."""
    number = Decimal(text)
    return int(number) if number == int(number) and int(number) in _INT64 else None


def _all_match(texts: pa.Array, pattern: str) -> bool:
    return pc.all(pc.match_substring_regex(texts, pattern), min_count=0).as_py()
