"""Takes the ratings out of a table, as they stand in it: unsorted, and with any repeats."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ipss_bench.data import ids, limits
from ipss_bench.data.options import ReadOptions
from ipss_bench.data.readers.cells import Times, cell_text, distinct_texts, numbers
from ipss_bench.data.readers.layout import Long, Wide, recognise
from ipss_bench.data.readers.table import Place, Table
from ipss_bench.errors import InputError
from ipss_bench.util.log import note

_SUMMARY_LABELS = {"total", "totals", "grand total", "sum", "average", "mean", "all"}


@dataclass
class IdColumn:
    """For each batch, its distinct ids and each row's position among them."""

    parts: list[tuple[pa.Array, np.ndarray]] = field(default_factory=list)

    def add(self, cells: pa.Array, place: Place, role: str) -> None:
        texts, codes = distinct_texts(cells)
        texts = ids.tidy(texts)
        if (blank := pc.index(texts, "").as_py()) >= 0:
            raise InputError(
                f"{place(int(np.argmax(codes == blank)))}: the {role} is empty. "
                "Fill it in, or delete the row if it is a total or a note."
            )
        self.parts.append((texts, codes.copy()))

    def resolve(self) -> tuple[pd.Index, np.ndarray]:
        """The sorted ids, and every row's position among them. Empties the column, to save memory."""
        parts, self.parts = self.parts, []
        index, positions = ids.sorted_ids(pa.concat_arrays([texts for texts, _ in parts]))
        rows = np.empty(sum(len(codes) for _, codes in parts), np.int32)
        row = first_text = 0
        for texts, codes in parts:
            rows[row : row + len(codes)] = positions[first_text:].take(codes)
            row, first_text = row + len(codes), first_text + len(texts)
        return index, rows


@dataclass
class Rows:
    """Ratings in the order read, in parts. Reading a second table into them gives both one set of ids."""

    users: IdColumn = field(default_factory=IdColumn)
    items: IdColumn = field(default_factory=IdColumn)
    values: list[np.ndarray] = field(default_factory=list)
    times: list[np.ndarray] = field(default_factory=list)
    reading: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(map(len, self.values))

    def read(self, table: Table, options: ReadOptions, quietly: bool = False) -> None:
        layout = _layout(table, options, ("user", "item", "rating"), quietly)
        before = len(self)
        if isinstance(layout, Long):
            self._read_long(table, layout, options)
        else:
            self._read_wide(table, layout, options)
        if len(self) == before:
            raise InputError(f"{table.name} holds no ratings ({layout.summary}). Check it, or set `columns`.")
        self.reading = self.reading or {"format": table.form, "layout": layout.summary}

    def _read_long(self, table: Table, layout: Long, options: ReadOptions) -> None:
        times, unrated, first_unrated = Times(options), 0, ""
        last_ids: list[tuple[pa.Array, Place]] = []
        for cells, place in table.batches(layout.first_row, layout.width, list(layout.columns.values())):
            values = numbers(cells[2], place, options)
            if (is_unrated := np.isnan(values)).any():
                lost = np.flatnonzero(is_unrated & (_is_filled(cells[0]) | _is_filled(cells[1])))
                first_unrated = first_unrated or (place(int(lost[0])) if len(lost) else "")
                unrated += len(lost)
                kept = np.flatnonzero(~is_unrated)
                cells, values, place = [one.take(kept) for one in cells], values[kept], _through(place, kept)
            self._add(cells[0], cells[1], values, place, options)
            if "time" in layout.columns:
                times.add(cells[3], place)
            last_ids = [(column, place) for column in cells[:2]] if len(values) else last_ids
        for column, place in last_ids:
            _refuse_summaries(column, place)
        self.times += times.parts()
        if unrated:
            note(f"Rows with no rating, left out: {unrated:,}. The first is {first_unrated}.")

    def _read_wide(self, table: Table, layout: Wide, options: ReadOptions) -> None:
        if options.missing is None:
            options = options.model_copy(update={"missing": layout.missing})
        labels, count = pa.array(layout.labels.values(), pa.string()), 0
        _refuse_summaries(labels, lambda _: f"{table.name}, header")
        id_columns = [] if layout.id_column is None else [layout.id_column]
        for cells, place in table.batches(layout.first_row, layout.width, [*layout.labels, *id_columns]):
            grid = np.array([numbers(column, place, options) for column in cells[: len(labels)]]).T
            row, column = np.nonzero(~np.isnan(grid))
            row_ids = cells[-1] if id_columns else pa.array(np.arange(len(grid)) + count + 1)
            _refuse_summaries(row_ids[: row.max(initial=-1) + 1], place)
            if not count and len(row) == grid.size and np.mean(grid == 0) > 0.5:
                note(
                    f"{table.name} is mostly zeros, which count as ratings. If they are gaps, set missing=0."
                )
            count += len(grid)
            users, items = row_ids.take(row), labels.take(column)
            if layout.rows_are_items:
                users, items = items, users
            self._add(users, items, grid[row, column], _through(place, row), options)

    def _add(
        self, users: pa.Array, items: pa.Array, values: np.ndarray, place: Place, options: ReadOptions
    ) -> None:
        if not len(values):
            return
        self.users.add(users, place, "user")
        self.items.add(items, place, "item")
        check_scale(values, options.scale, place)
        self.values.append(values)
        limits.RATINGS.check(len(self), "The table")


def check_scale(values: np.ndarray, scale: tuple[float, float] | None, place: Place) -> None:
    if scale and (outside := (values < scale[0]) | (values > scale[1])).any():
        row = int(outside.argmax())
        raise InputError(
            f"{place(row)}: the rating {values[row]:g} is outside the scale {scale[0]:g} to {scale[1]:g}. "
            f"Mend it or widen `scale`; if it means no rating, set missing={values[row]:g}."
        )


def pairs_in(table: Table, options: ReadOptions) -> tuple[np.ndarray, np.ndarray]:
    """The user and the item of every row, in order."""
    layout = _layout(table, options, ("user", "item"), quietly=False)
    assert isinstance(layout, Long)
    users, items = IdColumn(), IdColumn()
    for cells, place in table.batches(layout.first_row, layout.width, list(layout.columns.values())):
        kept = np.flatnonzero(_is_filled(cells[0]) | _is_filled(cells[1]))
        users.add(cells[0].take(kept), _through(place, kept), "user")
        items.add(cells[1].take(kept), _through(place, kept), "item")
    (user_ids, user), (item_ids, item) = users.resolve(), items.resolve()
    return user_ids.to_numpy()[user], item_ids.to_numpy()[item]


def _layout(table: Table, options: ReadOptions, needed: tuple[str, ...], quietly: bool) -> Long | Wide:
    layout = recognise(table, options, needed)
    if layout.is_assumed and not quietly:
        key = "`columns`" if isinstance(layout, Long) else "`layout` or `rows`"
        note(f"{table.name}: assumed {layout.summary}. Set {key} if that is wrong.")
    above = [" ".join(row).strip() for row in table.head[: layout.first_row] if any(row)]
    if (skipped := len(above) - layout.has_header) > 0:
        note(f"{table.name}: rows above the table, skipped: {skipped}, from {above[0]!r:.60}.")
    return layout


def _through(place: Place, rows: np.ndarray) -> Place:
    return lambda row: place(int(rows[row]))


def _is_filled(cells: pa.Array) -> np.ndarray:
    texts, codes = distinct_texts(cells)
    return pc.not_equal(pc.utf8_trim_whitespace(texts), "").to_numpy(zero_copy_only=False)[codes]


def _refuse_summaries(labels: pa.Array, place: Place) -> None:
    """A last row or column of totals would pass for a user or an item."""
    if len(labels) and cell_text(labels[-1].as_py()).lower().rstrip(":") in _SUMMARY_LABELS:
        raise InputError(
            f"{place(len(labels) - 1)}: {labels[-1].as_py()!r} looks like a summary of the ratings. "
            "Delete it, or rename it if it is an id."
        )
