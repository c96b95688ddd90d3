"""Opens a file or a DataFrame as a `Table`. A file's name says what it is."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePath
from typing import IO, Any

import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype, is_numeric_dtype

from ipss_bench.data import limits
from ipss_bench.data.options import ReadOptions
from ipss_bench.data.readers.cells import cell_text
from ipss_bench.data.readers.column_names import meaning, roles_named
from ipss_bench.data.readers.delimited import text_table
from ipss_bench.data.readers.table import HEAD_ROWS, Batch, Place, Table
from ipss_bench.errors import InputError, nearest

DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_NOT_TABLES = (".json", ".jsonl", ".tar", ".tgz", ".7z", ".rar", ".zst", ".pkl", ".npy", ".npz", ".yaml")
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_BATCH_CELLS = 2**22


@contextmanager
def open_table(
    path: Path, options: ReadOptions, least_width: int = 3, member: str | None = None
) -> Iterator[Table]:
    name = str(path)
    try:
        with ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(path.open("rb"))
            limits.FILE_BYTES.check(path.stat().st_size, name)
            inner = PurePath(path.name.lower())
            if inner.suffix in _DECOMPRESSORS:
                stream, inner = (
                    stack.enter_context(_DECOMPRESSORS[inner.suffix](stream)),
                    PurePath(inner.stem),
                )
            elif inner.suffix == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(stream))
                member = member or _only_member(archive, name)
                stream, inner = stack.enter_context(archive.open(member)), PurePath(member.lower())
            if inner.suffix in _NOT_TABLES:
                raise InputError(f"{name}: {inner.suffix} files are not read. Use CSV, Excel or Parquet.")
            if inner.suffix in _WORKBOOKS:
                yield _sheet_table(stream, name, options.sheet)
            elif inner.suffix in (".parquet", ".pq"):
                yield _parquet_table(stream, name)
            else:
                text = stack.enter_context(io.TextIOWrapper(stream, options.encoding, "surrogateescape"))
                yield text_table(text, name, options, least_width)
    except UnicodeError as error:
        raise InputError(f"{name} is not {options.encoding} text ({error}). Set `encoding`.") from None
    except (*DAMAGE, OSError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{name} cannot be read ({reason}). Check the file, or save it again.") from None


def frame_table(frame: pd.DataFrame, options: ReadOptions) -> Table:
    frame = _with_index(frame, options)
    is_named = list(frame.columns) != list(range(frame.shape[1]))
    names = [[cell_text(name) for name in frame.columns]] if is_named else []

    def batches(first_row: int, width: int, wanted: Sequence[int]) -> Iterator[Batch]:
        size = _BATCH_CELLS // len(wanted)
        for start in range(first_row - len(names), len(frame), size):
            part = frame.iloc[start : start + size]
            yield Batch(
                [_array(part.iloc[:, column]) for column in wanted],
                _index_place(part.index),
            )

    head = _texts(frame.head(HEAD_ROWS).astype(object).to_numpy())
    return Table("the DataFrame", "a DataFrame", names + head, batches, header=is_named)


def _with_index(frame: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """The frame, with its index among the columns if it holds ids."""
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    if levels and options.columns:  # last, so that positions mean what they did
        return frame.assign(**{str(level): frame.index.get_level_values(level) for level in levels})
    if levels:
        return frame.reset_index(levels)
    is_numbers = all(map(is_numeric_dtype, frame.dtypes))
    names_ids = any(meaning(name)[0] in ("user", "item") for name in frame.columns)
    is_matrix = options.is_wide or not (options.columns or is_numeric_dtype(frame.index))
    if is_matrix and is_numbers and not names_ids and frame.index.nlevels == 1:
        return frame.reset_index(names="", allow_duplicates=True)
    return frame


def _array(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype | pd.SparseDtype):
        column = column.astype(object)
    # Arrow would coerce mixed cells to the first one's type, cutting the times off dates.
    if column.dtype != object or infer_dtype(column) in ("string", "floating", "integer"):
        with suppress(pa.ArrowException, OverflowError):
            cells = pa.array(column, from_pandas=True)
            return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return pa.array(map(cell_text, column), pa.string())


def _texts(rows: Any) -> list[list[str]]:
    return [[cell_text(cell) for cell in row] for row in rows]


def _index_place(labels: pd.Index) -> Place:
    return lambda row: f"the DataFrame, index {labels[row]}"


def _row_place(name: str, first_row: int) -> Place:
    return lambda row: f"{name}, row {first_row + row + 1}"


def _only_member(archive: zipfile.ZipFile, name: str) -> str:
    files = [entry for entry in archive.infolist() if not entry.is_dir()]
    files = [entry for entry in files if not PurePath(entry.filename).name.startswith(".")]
    if len(files) != 1:
        listed = ", ".join(entry.filename for entry in files[:5])
        raise InputError(f"{name} holds {len(files)} files ({listed}). Unpack it and name the ratings file.")
    if files[0].flag_bits & 1 or files[0].compress_type not in _ZIP_METHODS:
        raise InputError(f"{name} has a password or an unusual compression. Unpack it first.")
    limits.FILE_BYTES.check(files[0].file_size, name)
    return files[0].filename


def _parquet_table(stream: IO[bytes], name: str) -> Table:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream)
    limits.RATINGS.check(file.metadata.num_rows, name)
    names = file.schema_arrow.names
    top = next(file.iter_batches(HEAD_ROWS, use_threads=False), None)
    head = [] if top is None else _texts(top.to_pandas(ignore_metadata=True).itertuples(index=False))

    def batches(first_row: int, width: int, wanted: Sequence[int]) -> Iterator[Batch]:
        start, chosen = 0, [names[column] for column in wanted]
        for batch in file.iter_batches(_BATCH_CELLS // len(wanted), columns=chosen, use_threads=False):
            yield Batch([batch[column] for column in chosen], _row_place(name, start))
            start += len(batch)

    return Table(name, "Parquet", [names, *head], batches, header=True)


def _sheet_table(stream: IO[bytes], name: str, sheet: str | int | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.BytesIO(stream.read(limits.WORKBOOK_BYTES.most + 1))
    limits.WORKBOOK_BYTES.check(content.getbuffer().nbytes, name)
    if zipfile.is_zipfile(content):
        limits.WORKBOOK_BYTES.check(sum(part.file_size for part in zipfile.ZipFile(content).infolist()), name)
    content.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(content)
        titles = book.sheet_names if sheet is None else [_sheet_title(book.sheet_names, sheet, name)]
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
            for title in titles
        }
    except CalamineError as error:
        raise InputError(f"{name} is not a readable workbook ({error}). Save it again, or as CSV.") from None
    heads = {title: _texts(rows[:HEAD_ROWS]) for title, rows in sheets.items()}
    filled = [title for title in titles if any(sum(map(bool, row)) > 1 for row in heads[title])] or titles[:1]
    chosen = [title for title in filled if any(map(roles_named, heads[title]))] or filled
    if len(chosen) != 1:
        raise InputError(f"{name} has tables on the sheets {', '.join(chosen)}. Set `sheet` to one of them.")
    (title,) = chosen

    def batches(first_row: int, width: int, wanted: Sequence[int]) -> Iterator[Batch]:
        rows = sheets[title][first_row:]
        columns = [_array(pd.Series([row[column] for row in rows], dtype=object)) for column in wanted]
        yield Batch(columns, _row_place(f"{name}, sheet {title}", first_row))

    return Table(name, f"a workbook, sheet {title}", heads[title], batches)


def _sheet_title(titles: list[str], sheet: str | int, name: str) -> str:
    if str(sheet) in titles:
        return str(sheet)
    if isinstance(sheet, int) and 1 <= sheet <= len(titles):
        return titles[sheet - 1]
    raise InputError(f"sheet: {name} has no sheet '{sheet}'. {nearest(sheet, titles)}")
