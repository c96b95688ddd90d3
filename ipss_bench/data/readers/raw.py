"""Gathers the ratings of a table as they stand in it: unsorted, and with any repeats."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ipss_bench.data import ids, limits, outliers
from ipss_bench.data.options import ReadOptions
from ipss_bench.data.ratings import TimeKind
from ipss_bench.data.readers.cell_table import CellTable, RoleBatch
from ipss_bench.data.readers.cells import NO_VALUE, is_number, missing_markers
from ipss_bench.data.readers.column_names import is_count
from ipss_bench.data.readers.id_columns import CodedIds, IdColumn, empty_id
from ipss_bench.data.readers.layout import recognise
from ipss_bench.data.readers.long import OF_RATINGS, Long
from ipss_bench.data.readers.role_batches import has_an_id, has_ratings, note_layout, role_batches
from ipss_bench.data.readers.times import TimeColumn, finite_times
from ipss_bench.data.readers.wide import Wide
from ipss_bench.errors import InputError
from ipss_bench.util.array_checks import first_true
from ipss_bench.util.log import note


@dataclass
class _LeftOut:
    """A count of the rows that lack something, with the place of the first."""

    lacking: str
    count: int = 0
    first: str = ""

    def add(self, batch: RoleBatch, is_lacking: np.ndarray) -> None:
        """Count the rows under a mask."""
        if not self.count and is_lacking.any():
            self.first = batch.place(first_true(is_lacking))
        self.count += int(is_lacking.sum())

    def report(self) -> None:
        """Tell the user, if there were any."""
        if self.count:
            note(
                f"Rows with no {self.lacking}, left out: {self.count:,}. The first is {self.first}."
            )


class RawRatings:
    """Ratings in the order read, in parts. A second table shares its ids with the first."""

    def __init__(self) -> None:
        self.users = IdColumn("user")
        self.items = IdColumn("item")
        self.values: list[np.ndarray] = []
        self.ends: list[int] = []  # the number of rows so far, after each table
        self.name = ""
        self.has_summary_word = False  # whether some id is a word such as `Total`
        # The first table decides the rest.
        self.read_as: dict[str, str] = {}
        self.feedback: Literal["explicit", "implicit"] = "explicit"
        self.why_implicit = ""  # what to tell the user, if no key said so
        self.time_kind: TimeKind = "numbers"
        self._is_ordered = False
        self._times: list[np.ndarray] = []
        self._extremes: dict[float, Callable[[], str]] = {}

    def __len__(self) -> int:
        return sum(map(len, self.values))

    def place_of(self, value: float) -> str:
        """Return where the least or the greatest value is."""
        return self._extremes[value]()

    def read(self, table: CellTable, options: ReadOptions, quietly: bool = False) -> None:
        """Add a table's ratings. `quietly` leaves out the notes on its layout."""
        is_first = not self.ends
        if not is_first:
            options = options.model_copy(update={"feedback": self.feedback})
        layout = recognise(table, options, OF_RATINGS)
        _check_keys(table, layout, options, is_first)
        if not quietly:
            note_layout(table, layout)
        if is_first:
            self.read_as = {"format": table.form, "layout": layout.summary}
            self._decide_feedback(table, layout, options)

        before = len(self)
        self._read_rows(table, layout, options)
        if len(self) == before:
            advice = "Check it." if table.layout else "Check it, or set `columns`."
            raise InputError(f"{table.name} holds no ratings ({layout.summary}). {advice}")
        if is_first and options.feedback is None and options.scale is None:
            self._judge_values(table, layout)
        if is_first and options.ordered:
            self._is_ordered = True
            self.time_kind = "user_order" if options.has_item_lines else "order"
        self.ends.append(len(self))
        self.name = f"{self.name} or {table.name}" if self.name else table.name

    def take_times(self, user: np.ndarray) -> np.ndarray | None:
        """Return each row's time, given its user, or None if not every table has times."""
        parts = self._times
        self._times = []
        if self._is_ordered and self.time_kind == "order":
            return np.arange(1.0, len(user) + 1)
        if self._is_ordered:
            return pd.Series(user).groupby(user).cumcount().to_numpy() + 1.0
        if sum(map(len, parts)) < len(user):
            return None
        return finite_times(parts[0] if len(parts) == 1 else np.concatenate(parts))

    def _decide_feedback(self, table: CellTable, layout: Long | Wide, options: ReadOptions) -> None:
        """Take the feedback from the key, or else from what the rating column is."""
        if options.feedback:
            self.feedback = options.feedback
        elif not has_ratings(layout):
            self._infer_implicit(f"{table.name} has no ratings")
        elif isinstance(layout, Long) and options.scale is None:
            name = layout.names.get("rating", "")
            if is_count(name):
                self._infer_implicit(f"{table.name} has counts in {name!r}")
                self.why_implicit += " If they are ratings, set feedback=explicit."
                if not options.weights:
                    self.why_implicit += " For the counts to matter, set weights=log."
            elif layout.has_events and options.values:
                self._infer_implicit(f"{table.name} has kinds of event in {name!r}")

    def _judge_values(self, table: CellTable, layout: Long | Wide) -> None:
        """Take ratings that are all 1 for clicks, and ask about a matrix's zeros."""
        if self.feedback == "implicit":
            return
        if self._extremes.keys() == {1}:
            self._infer_implicit(f"{table.name} has only 1s")
        elif isinstance(layout, Wide) and min(self._extremes) == 0:
            note(
                f"{table.name}: the zeros in the matrix are read as ratings. "
                "If 0 means no rating, set missing=0."
            )

    def _infer_implicit(self, reason: str) -> None:
        self.feedback = "implicit"
        self.why_implicit = f"{reason}, so it is read as implicit feedback."

    def _read_rows(self, table: CellTable, layout: Long | Wide, options: ReadOptions) -> None:
        """Add the rows that have a user, an item and a rating, and count the others."""
        times = TimeColumn(options)
        left_out = {role: _LeftOut(role) for role in ("rating", "user", "item")}
        is_log = isinstance(layout, Long) and not table.layout
        for batch in role_batches(table, layout, options):
            is_unrated = np.isnan(batch.values)
            if is_unrated.any():
                left_out["rating"].add(batch, is_unrated & has_an_id(batch))
                batch = batch.where(~is_unrated)
            users = CodedIds.of(batch.cells["user"], table.is_csv)
            items = CodedIds.of(batch.cells["item"], table.is_csv)
            if is_log:
                keep = self._identified_rows(batch, users, items, left_out, options)
                if keep is not None:
                    batch = batch.where(keep)
                    users = CodedIds.of(batch.cells["user"], table.is_csv)
                    items = CodedIds.of(batch.cells["item"], table.is_csv)
            if len(batch.values):
                self._add(batch, users, items, options)
                if "time" in batch.cells:
                    times.add(batch.cells["time"], batch.place)

        # With merged cells, a user is named once, and the empty cells below are theirs too.
        if left_out["user"].count and not self.users.has_repeats():
            raise empty_id(left_out["user"].first, "user")
        for count in left_out.values():
            count.report()
        if isinstance(layout, Long) and "time" in layout.columns and self.values:
            seconds, are_moments = times.finish()
            self._times.append(seconds)
            if not self.ends:
                self.time_kind = "moments" if are_moments else "numbers"

    def _identified_rows(
        self,
        batch: RoleBatch,
        users: CodedIds,
        items: CodedIds,
        left_out: dict[str, _LeftOut],
        options: ReadOptions,
    ) -> np.ndarray | None:
        """Return the mask of the rows with both ids, or None if all have, and count the others.

        A guest's row has no user, and an event such as a search has no item. A rating with no
        item is more likely a total, so that row is kept, to stop the reading.
        """
        is_nobody = _is_nobody(users.texts, options)
        is_nothing = pc.equal(items.texts, "").to_numpy(zero_copy_only=False)
        if not is_nobody.any() and not is_nothing.any():
            return None
        lacks_user = is_nobody[users.codes]
        lacks_item = is_nothing[items.codes]
        left_out["user"].add(batch, lacks_user & ~lacks_item)
        if self.feedback == "explicit":
            return ~lacks_user | lacks_item
        left_out["item"].add(batch, lacks_item & ~lacks_user)
        return ~lacks_user & ~lacks_item

    def _add(
        self, batch: RoleBatch, users: CodedIds, items: CodedIds, options: ReadOptions
    ) -> None:
        """Add rows that all have a rating."""
        self.users.add(users, batch.place)
        self.items.add(items, batch.place)
        if options.skip != ():
            self._look_for_totals(batch, users, items)
        values = batch.values
        rows = [int(values.argmin()), int(values.argmax())]
        places = {values[row]: partial(batch.place, row) for row in rows} | self._extremes
        self._extremes = {value: places[value] for value in (min(places), max(places))}
        self.values.append(values)
        limits.RATINGS.check(len(self), "The table")

    def _look_for_totals(self, batch: RoleBatch, users: CodedIds, items: CodedIds) -> None:
        """Stop at a row with a word such as `Total` for both ids, and remember any for one."""
        if users.were_integers and items.were_integers:
            return
        is_user_word = outliers.is_summary_word(users.texts)
        is_item_word = outliers.is_summary_word(items.texts)
        if not is_user_word.any() and not is_item_word.any():
            return
        self.has_summary_word = True
        is_total = is_user_word[users.codes] & is_item_word[items.codes]
        if is_total.any():
            place = batch.place(first_true(is_total))
            raise InputError(f"{place} is a summary of the ratings. Delete it.")


def _is_nobody(texts: pa.Array, options: ReadOptions) -> np.ndarray:
    """Return the mask of the distinct users that stand for no one, as a guest's cell does.

    These are an empty cell, a word of `missing` and, among numbered users, the likes of NULL.
    """
    lower = pc.utf8_lower(texts)
    words = ["", *(marker for marker in missing_markers(options) if not is_number(marker))]
    is_nobody = pc.is_in(lower, pa.array(words))
    is_like_nobody = pc.or_(is_nobody, pc.is_in(lower, pa.array(NO_VALUE)))
    if is_like_nobody != is_nobody and ids.are_integers(texts.filter(pc.invert(is_like_nobody))):
        is_nobody = is_like_nobody
    return is_nobody.to_numpy(zero_copy_only=False)


def _check_keys(
    table: CellTable, layout: Long | Wide, options: ReadOptions, is_first: bool
) -> None:
    """Stop at a reading key that this table's layout gives nothing to apply to."""
    if not has_ratings(layout):
        remedy = None
        if options.at_least is not None:
            remedy = "remove `at_least`"
        elif options.feedback == "explicit":
            remedy = "set feedback=implicit"
        elif options.values and is_first:
            remedy = "remove `values`"
        if remedy:
            raise InputError(
                f"{table.name} has no column of ratings ({layout.summary}). Add one, or {remedy}."
            )
    if not options.ordered:
        return
    is_sparse_matrix = table.layout and not options.has_item_lines
    if isinstance(layout, Wide) or is_sparse_matrix:
        raise InputError(f"{table.name} is a matrix, which keeps no order. Remove `ordered`.")
    if "time" in layout.columns:
        raise InputError(
            f"{table.name} has times of its own ({layout.summary}). Remove `ordered` to use them, "
            f"or set {options.with_columns({'time': None})} to use the order of the rows."
        )
