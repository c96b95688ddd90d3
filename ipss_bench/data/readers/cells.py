"""What cells mean: text, numbers and times as people write them.

Arrow converts a clean column at once. Any other is converted by its distinct cells, which are few.
"""

import math
import re
import unicodedata
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ipss_bench.data.options import ReadOptions
from ipss_bench.data.readers.table import Place
from ipss_bench.errors import InputError

_NO_VALUE = {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "-", "?"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_GROUPED = re.compile(r"\d{1,3}([,. ']\d{3}){2,}")  # a Unix time as a spreadsheet shows it
_YEAR_LAST = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)\b(.*)")


def cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) is True else str(cell)


def is_blank(text: str) -> bool:
    return _plain(text) in _NO_VALUE


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain(text)))


def is_value(text: str) -> bool:
    return is_number(text) or is_blank(text)


def distinct_texts(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct cells as text, and each row's position among them."""
    encoded = _decoded(cells).dictionary_encode(null_encoding="encode")
    return encoded.dictionary.cast(pa.string()).fill_null(""), encoded.indices.to_numpy()


def numbers(cells: pa.Array, place: Place, options: ReadOptions) -> np.ndarray:
    """Ratings, with NaN where there is none."""
    marker = _plain(cell_text(options.missing))
    # Widened directly, a float32's 4.9 would be 4.9000001, and outside a scale that ends there.
    values = _cast(cells.cast(pa.string()) if pa.types.is_float32(cells.type) else cells, pa.float64())
    if values is None or np.isinf(values).any():
        texts, codes = distinct_texts(cells)
        distinct = np.empty(len(texts))
        for code, text in enumerate(texts.to_pylist()):
            try:
                distinct[code] = math.nan if _plain(text) == marker else _number(text, options.decimal)
            except ValueError as error:
                raise InputError(f"{place(int(np.argmax(codes == code)))}: {text!r:.60} {error}") from None
        values = distinct[codes]
    if is_number(marker):
        values = np.where(values == float(marker.replace(",", ".")), np.nan, values)
    return values + 0.0  # -0.0 becomes 0.0


class Times:
    """Gathers a time column. Whether 01/02/2024 is in January shows only when all of it has been seen."""

    def __init__(self, options: ReadOptions) -> None:
        orders = [options.dates] if options.dates else ["day-first", "month-first"]
        self._readings: dict[str, list[np.ndarray]] = {order: [] for order in orders}
        self._doubt = ""

    def add(self, cells: pa.Array, place: Place) -> None:
        seconds = _plain_times(cells)
        if seconds is not None:
            for reading in self._readings.values():
                reading.append(seconds)
            return
        distinct, codes = distinct_texts(cells)
        texts = [_plain(text) for text in distinct.to_pylist()]
        is_filled = np.array([text not in _NO_VALUE for text in texts])
        found = {order: _written_times(texts, order) for order in self._readings}
        unread = {order: ~np.isfinite(seconds) & is_filled for order, seconds in found.items()}

        def first(flags: np.ndarray) -> tuple[int, str]:
            row = int(np.argmax(flags[codes]))
            return row, f"{place(row)}: {distinct[codes[row]].as_py()!r:.60}"

        if all(flags.any() for flags in unread.values()):
            raise InputError(
                f"{max(map(first, unread.values()))[1]} is not a time, or not like the rest. Write it as "
                "2024-01-31, or leave the times out with columns={time: null}."
            )
        self._readings = {
            order: [*self._readings[order], found[order][codes]] for order in found if not unread[order].any()
        }
        if len(self._readings) == 2 and not self._doubt:
            differ = (found["day-first"] != found["month-first"]) & is_filled
            self._doubt = first(differ)[1] if differ.any() else ""

    def parts(self) -> list[np.ndarray]:
        if len(self._readings) == 2 and self._doubt:
            raise InputError(
                f"{self._doubt} may start with the day or month. Set dates=day-first or dates=month-first."
            )
        return next(iter(self._readings.values()))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower().replace("\N{MINUS SIGN}", "-")


def _decoded(cells: pa.Array) -> pa.Array:
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    if pa.types.is_nested(cells.type) or pa.types.is_null(cells.type) or isinstance(cells, pa.ExtensionArray):
        return pa.array(map(cell_text, cells.to_pylist()), pa.string())
    return cells


def _cast(cells: pa.Array, kind: pa.DataType) -> np.ndarray | None:
    cells = _decoded(cells)
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        cells[:100].cast(kind, safe=False)  # failing is slow, so fail early
        return cells.cast(kind, safe=False).to_numpy(zero_copy_only=False)
    return None


def _number(text: str, decimal: str | None) -> float:
    text = _plain(text)
    if text in _NO_VALUE:
        return math.nan
    if decimal != "comma" and _THOUSANDS.fullmatch(text):
        if decimal is None:
            raise ValueError("may hold a decimal comma or thousands. Set decimal=comma or decimal=point.")
        text = text.replace(",", "")
    if not _NUMBER.fullmatch(text) or math.isinf(number := float(text.replace(",", "."))):
        raise ValueError(
            "is not a rating. Mend or delete it; set `missing` to it if it means no rating, "
            "or set `columns` if the ratings are in another column."
        )
    return number


def _seconds(moments: np.ndarray) -> np.ndarray:
    return (moments.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _plain_times(cells: pa.Array) -> np.ndarray | None:
    """A column that is all numbers, or all ISO dates."""
    if (values := _cast(cells, pa.float64())) is not None:
        return None if np.isinf(values).any() else values + 0.0
    for zone in None, "UTC":  # Arrow casts text with an offset only to a zoned type
        if (moments := _cast(cells, pa.timestamp("us", zone))) is not None:
            return _seconds(moments)
    return None


def _written_times(texts: list[str], order: str) -> np.ndarray:
    """Seconds since 1970, with NaN for what is no time. Numbers count only where there is no date."""
    digits = [re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else text for text in texts]
    if all(text in _NO_VALUE or _NUMBER.fullmatch(text) for text in digits):
        return np.array([math.nan if text in _NO_VALUE else float(text.replace(",", ".")) for text in digits])

    def year_first(text: str) -> str:
        if not (date := _YEAR_LAST.match(text)):
            # Without a year, pandas would supply one and the result could change from day to day.
            return text if re.search(r"\d{4}|\d\W[a-z]{3}\W\d", text) and not is_number(text) else ""
        day, month = (date[1], date[2]) if order == "day-first" else (date[2], date[1])
        year = date[3] if len(date[3]) == 4 else ("20" if date[3] < "69" else "19") + date[3]
        return f"{year}-{month:0>2}-{day:0>2}{date[4]}" if int(month) <= 12 else ""

    with warnings.catch_warnings(action="ignore"):  # about time zone abbreviations
        dates = [year_first(text).upper() for text in texts]
        moments = pd.to_datetime(dates, format="mixed", utc=True, errors="coerce")
    return _seconds(moments.tz_localize(None).to_numpy())
