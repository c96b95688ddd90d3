"""A column of users or of items, gathered a batch at a time."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ipss_bench.data import ids
from ipss_bench.data.readers.cell_table import Place
from ipss_bench.data.readers.cells import distinct_texts
from ipss_bench.errors import InputError


class CodedIds(NamedTuple):
    """One batch's distinct ids as text, and each row's position among them."""

    texts: pa.Array
    codes: np.ndarray
    were_integers: bool = False  # if so, the texts need neither tidying nor checking

    @classmethod
    def of(cls, cells: pa.Array, is_csv: bool) -> "CodedIds":
        """Return the ids in a column's cells."""
        texts, codes = distinct_texts(cells)
        if pa.types.is_integer(cells.type):
            return cls(texts=texts, codes=codes, were_integers=True)
        return cls(texts=ids.tidy(texts, is_csv), codes=codes)

    def first_row(self, code: int) -> int:
        """Return the first row that has the id at this position."""
        return int(np.argmax(self.codes == code))


def empty_id(place: str, role: str) -> InputError:
    """Return the error for a row that lacks its user or its item."""
    return InputError(
        f"{place}: the {role} is empty. Fill it in, or delete the row if it is a total or a note."
    )


@dataclass
class IdColumn:
    """The users or the items of all the batches so far."""

    role: str
    parts: list[CodedIds] = field(default_factory=list)

    def add(self, coded: CodedIds, place: Place) -> None:
        """Add a batch, or stop at an id that is empty or has been rounded."""
        blank = pc.index(coded.texts, "").as_py()
        if blank >= 0:
            raise empty_id(place(coded.first_row(blank)), self.role)
        rounded = None if coded.were_integers else ids.first_rounded(coded.texts)
        if rounded is not None:
            raise InputError(
                f"{place(coded.first_row(rounded))}: the {self.role} "
                f"{coded.texts[rounded].as_py()!r} has lost digits. A spreadsheet, or a column of "
                "floats, has destroyed the ids by rounding them, so different ones would merge. "
                "Export them again from the original, as text."
            )
        # The copy lets Arrow's memory go.
        self.parts.append(coded._replace(codes=coded.codes.copy()))

    def has_repeats(self) -> bool:
        """Return whether some batch has an id in more than one row."""
        return any(len(part.codes) > len(part.texts) for part in self.parts)

    def resolve(self) -> tuple[pd.Index, np.ndarray]:
        """Return the sorted ids, and every row's position among them. This empties the column."""
        parts = self.parts
        self.parts = []
        index, positions = ids.sorted_ids(pa.concat_arrays([part.texts for part in parts]))
        rows = np.empty(sum(len(part.codes) for part in parts), np.int32)
        first_row = 0
        first_text = 0
        for texts, codes, _ in parts:
            rows[first_row : first_row + len(codes)] = positions[first_text:].take(codes)
            first_row += len(codes)
            first_text += len(texts)
        return index, rows

    def of_each_row(self) -> np.ndarray:
        """Return every row's id. This empties the column."""
        index, rows = self.resolve()
        return index.to_numpy()[rows]
