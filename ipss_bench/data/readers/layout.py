"""Recognises, from a table's first rows, where its users, items, ratings and times are."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ipss_bench.data import limits
from ipss_bench.data.options import ROLES, Column, ReadOptions
from ipss_bench.data.readers.cells import is_blank, is_number, is_value, missing_markers, plain
from ipss_bench.data.readers.column_names import (
    are_placeholders,
    hints_at,
    is_another_rating,
    meaning,
    roles_named,
)
from ipss_bench.data.readers.table import SourceTable
from ipss_bench.errors import InputError, nearest

_JESTER_MISSING = "99"
_UNIX_TIME = re.compile(r"\d{9,}([.,]\d*)?|\d([.,]\d+)?[eE]\+?(0?[89]|1\d)")
_DATE = re.compile(r"\d{4}\W\d\d?\W\d|\d\d?[/.-]\w{1,3}[/.-]\d\d|(19|20)\d\d[01]\d[0-3]\d$")
_AXES = ("user", 0), ("item", 0)  # the meanings that settle what a matrix's rows or columns are
_ORIENTATIONS = {False: "a user a row and an item a column", True: "an item a row and a user a column"}


@dataclass(frozen=True)
class Layout:
    first_row: int
    width: int
    has_header: bool
    summary: str


@dataclass(frozen=True)
class Long(Layout):
    """A rating in each row."""

    columns: dict[str, int]
    is_assumed: bool


@dataclass(frozen=True)
class Wide(Layout):
    """A rating in each cell."""

    labels: dict[int, str]  # the id that each column of ratings stands for
    id_column: int | None = None  # without one, the rows are numbered from 1
    rows_are_items: bool = False
    missing: tuple[str, ...] = ()


class _Sample(NamedTuple):
    """The start of the table proper, below any title."""

    source: str
    width: int
    top: list[str]  # the header, or the first row
    top_at: int
    body: list[list[str]]
    body_at: int | None

    def filled_columns(self) -> list[int]:
        rows = [self.top, *self.body]
        return [at for at in range(self.width) if any(any(row[at : at + 1]) for row in rows)]

    def is_counter(self, at: int) -> bool:
        cells = [row[at] for row in self.body]
        return len(cells) > 2 and cells in (
            [str(n + start) for n in range(len(cells))] for start in (0, 1, 2)
        )

    def holds(self, at: int, is_like: Callable[[str], object]) -> bool:
        """Whether a column has any cells that are not blank, and they all pass the test."""
        cells = [row[at] for row in self.body if not is_blank(row[at])]
        return bool(cells) and all(map(is_like, cells))

    def is_unix_time(self, at: int) -> bool:
        return self.holds(at, _UNIX_TIME.fullmatch)

    def skipped(self, names: Sequence[str], options: ReadOptions) -> set[int]:
        # A number is a column's name if there is one, and else its position.
        asked = [str(name) if str(name) in names else name for name in options.skip or ()]
        return {_position(self, names, name, "skip") for name in asked}


def recognise(table: SourceTable, options: ReadOptions, needed: Sequence[str]) -> Long | Wide:
    head = table.head
    filled = [at for at, row in enumerate(head) if sum(map(bool, row)) > 1]
    if not filled:
        problem = "has only one column (see `separator`)" if any(map(any, head)) else "is empty"
        raise InputError(f"{table.name} {problem}. It needs the columns {', '.join(needed)}.")
    width = Counter(len(head[at]) for at in reversed(filled)).most_common(1)[0][0]
    limits.COLUMNS.check(width, table.name)
    has_header = options.header if table.header is None else table.header
    named = None if has_header is False else _named_row(head[:1] if table.header else head, options)
    if table.header is not None:
        top = 0
    elif named is not None:
        top = named
    else:
        top = next(at for at in filled if len(head[at]) >= width - 1)
        top = top if has_header is False else _row_of_ids(head, top, options.is_wide)
    below = [at for at in range(top + 1, len(head)) if any(head[at])]
    body = [head[at] for at in below if len(head[at]) == width]
    sample = _Sample(table.name, width, head[top], top, body, min(below, default=None))

    may_be_wide = options.layout is None and named is None and body and not options.columns
    if (
        "rating" in needed
        and (options.is_wide or may_be_wide)
        and (wide := _wide(sample, options, has_header))
    ):
        return wide
    if has_header is None:
        has_header = named is not None or _is_header(sample, needed)
    return _long(sample, options, has_header, needed)


def _named_row(head: list[list[str]], options: ReadOptions) -> int | None:
    """The header, if it has usual names or those asked for. A title or group names may stand above it."""
    asked = options.columns.values() if isinstance(options.columns, Mapping) else options.columns or ()
    texts = [name for name in asked if isinstance(name, str)]
    merits = []
    for row in head:
        has_asked = bool(texts) and all(_find(row, name) is not None for name in texts)
        merits.append(roles_named(row) + has_asked * len(ROLES))
        if sum(map(bool, row)) > 2 and sum(map(is_number, row)) > 1:
            break
    return merits.index(max(merits)) if max(merits) else None


def _row_of_ids(head: list[list[str]], top: int, is_wide: bool) -> int:
    """A pivot table names its values above the columns' ids, and pandas names the rows below them."""
    if len(head) > top + 2 and _axis_named(head[top + 2]):
        return top + 1
    if not is_wide:
        return top
    sizes = [sum(map(bool, row)) for row in head]
    full = max(2, max(sizes) - 1)
    return next(at for at, size in enumerate(sizes) if size >= full)


def _axis_named(row: Sequence[str]) -> str | None:
    """The role in a row that holds nothing but a name for users or items."""
    return meaning(row[0])[0] if row and not any(row[1:]) and meaning(row[0]) in _AXES else None


def _is_header(sample: _Sample, needed: Sequence[str]) -> bool:
    """Whether the top row is words that name a role or stand above numbers."""
    if sample.top[0] == "0" and are_placeholders(sample.top):
        raise InputError(
            f"{sample.source} starts {', '.join(sample.top)}, which may be a rating or the numbers of its "
            "columns. Set header=false if it is a rating, else header=true."
        )
    if not sample.top[0] and are_placeholders(sample.top[1:]):
        return True
    if any(map(is_number, sample.top)):
        return False
    over_numbers = [
        not is_blank(name) and any(map(is_number, cells)) and all(map(is_value, cells))
        for name, *cells in zip(sample.top, *sample.body, strict=False)
    ]
    # Among ids alone, one word above numbers may be just another id.
    stands_out = any(over_numbers) if "rating" in needed else all(over_numbers)
    return stands_out or any(meaning(name)[1] == 0 for name in sample.top)


def _long(sample: _Sample, options: ReadOptions, has_header: bool, needed: Sequence[str]) -> Long:
    first_row = sample.body_at if has_header else sample.top_at
    if first_row is None:
        raise InputError(f"{sample.source} has a header and no rows. Check the export that made it.")
    names = sample.top[: sample.width] if has_header else []
    if has_row_names := has_header and _has_row_names(sample):
        names = ["", *names]
    if names and any(any(row[len(names) :]) for row in sample.body):
        sample = sample._replace(width=len(names))  # so that the longer rows are reported
    asked = options.columns or {}
    asked = asked if isinstance(asked, Mapping) else _listed(asked, names)
    columns = {role: _position(sample, names, name) for role, name in asked.items() if name is not None}
    if len(set(columns.values())) < len(columns):
        raise InputError(f"columns: one column of {sample.source} has two roles. Give each role its own.")
    wanted = ROLES if "rating" in needed else needed
    open_roles = [role for role in wanted if role not in asked]
    spare = [
        at for at in sample.filled_columns() if at not in {*columns.values(), *sample.skipped(names, options)}
    ]
    if names and not are_placeholders([name for name in names if name]):
        found = _by_name(sample, names, open_roles, spare)
        has_choice = any(at < len(names) and names[at] and at not in found.values() for at in spare)
        is_assumed = has_row_names or has_choice and any(meaning(names[at])[1] for at in found.values())
    else:
        found = _by_order(sample, open_roles, spare, names)
        is_assumed = bool(found)
    columns = {role: (columns | found)[role] for role in wanted if role in columns | found}
    if lacking := [role for role in needed if role not in columns]:
        raise InputError(_unclear(sample, names, lacking, needed))
    summary = ", ".join(
        f"{role} = " + (repr(names[at]) if at < len(names) else f"column {at + 1}")
        for role, at in columns.items()
    )
    return Long(first_row, sample.width, has_header, summary, columns, is_assumed)


def _has_row_names(sample: _Sample) -> bool:
    """R numbers the rows, and writes no cell above the numbers."""
    is_one_short = len(sample.top) == sample.width - 1 and any(row[-1] for row in sample.body)
    has_unnamed_time = sample.is_unix_time(-1) and meaning(sample.top[-1])[0] != "time"
    return is_one_short and sample.is_counter(0) and not has_unnamed_time


def _listed(asked: Sequence[Column], names: Sequence[str]) -> dict[str, Column]:
    """A list holds roles in the file's order, or else columns in the order user, item, rating, time."""
    roles = [meaning(name)[0] for name in asked]
    chosen: dict[str, Column] = dict.fromkeys(ROLES)
    by_name = all(_find(names, name) is not None for name in asked)
    if not ({"user", "item", "rating"} if by_name else {"user", "item"}) <= set(roles):
        return chosen | dict(zip(ROLES, asked, strict=False))
    for at, (name, role) in enumerate(zip(asked, roles, strict=True)):
        if role and (chosen[role] is None or meaning(name)[1] == 0):
            chosen[role] = name if by_name else at + 1
    return chosen


def _position(sample: _Sample, names: Sequence[str], name: str | int, key: str = "columns") -> int:
    at = name - 1 if isinstance(name, int) else _find(names, name)
    if at is None or not 0 <= at < sample.width:
        hint = nearest(name, names) if at is None and names else f"Positions run from 1 to {sample.width}."
        raise InputError(f"{key}: {sample.source} has no column {name!r}. {hint}")
    return at


def _by_name(sample: _Sample, names: list[str], roles: list[str], spare: list[int]) -> dict[str, int]:
    meanings = {at: meaning(names[at]) for at in spare if at < len(names)}
    columns = {}
    for role in roles:
        sure, loose = ([at for at in meanings if meanings[at] == (role, rank)] for rank in (0, 1))
        rivals = [at for at in meanings if hints_at(role, names[at])]
        found = sure or loose and rivals + loose
        if role == "rating" and sure:
            found = [
                at for at in rivals if is_another_rating(names[at]) and sample.holds(at, is_number)
            ] + sure
        if role == "time" and found and not any(map(sample.is_unix_time, found)):
            # A column named `time` may hold only the time of day.
            dated = [at for at in meanings if sample.holds(at, _DATE.match)]
            named = [at for at in sure if at in dated] or [at for at in loose if at in dated]
            found = named or dated + sure + loose
        if len(found) > 1:
            either = " or ".join(f"column {at + 1} ({names[at]!r})" for at in found[:3])
            raise InputError(
                f"{sample.source}: the {role} may be {either}. "
                f"Set `columns`, such as columns={{{role}: {found[0] + 1}}}."
            )
        if found:
            columns[role] = found[0]
    return columns


def _by_order(sample: _Sample, roles: list[str], spare: list[int], names: list[str]) -> dict[str, int]:
    """Without names that mean something, a table of up to four columns runs user, item, rating, time."""
    if names:
        spare = [at for at in spare if any(names[at : at + 1])]
    elif len(sample.filled_columns()) > len(ROLES):
        return {}
    columns = dict(zip(roles, spare, strict=False))
    if "rating" in columns and sample.is_unix_time(columns["rating"]):
        del columns["rating"]
    may_be_numbered = not names and len(columns) == len(ROLES) and sample.is_counter(spare[0])
    if may_be_numbered and is_value(sample.body[0][spare[-1]]) and not sample.is_unix_time(spare[-1]):
        raise InputError(
            f"{sample.source}: the first column may be the user or the row's number. Set `columns` to "
            "[user, item, rating, time] or to [skip, user, item, rating]."
        )
    return columns


def _unclear(sample: _Sample, names: list[str], lacking: list[str], needed: Sequence[str]) -> str:
    start = "has the header" if names else f"has {len(sample.top)} columns and no header, and starts"
    problem = f"{sample.source} {start} {', '.join(sample.top):.100}. Which is the {' / '.join(lacking)}?"
    if "rating" not in needed:
        return f"{problem} Give it a header that names the columns user and item."
    first = next((at for at, name in enumerate(names) if name), 0) + 1  # after any row numbers
    return (
        f"{problem} Set `columns` to names or to positions from 1, such as "
        f"columns={{user: {first}, item: {first + 1}, rating: {max(first + 2, min(sample.width - 1, 5))}}}; "
        "or, if it is a matrix, say what its rows are: rows=users or rows=items."
    )


def _wide(sample: _Sample, options: ReadOptions, has_header: bool | None) -> Wide | None:
    """The table as a matrix, if it was declared to be one or cannot well be anything else."""
    width, body = sample.width, sample.body
    is_declared = options.is_wide or options.skip is not None
    if not has_header and width > 10 and all(map(_counts_its_ratings, [sample.top, *body])):
        summary = f"a user a row, numbered from 1: a count, then {width - 1} items, with 99 for no rating"
        labels = {at: str(at) for at in range(1, width)}
        return Wide(sample.top_at, width, False, summary, labels, missing=(_JESTER_MISSING,))
    if has_header is False or sample.body_at is None:
        if not options.is_wide:
            return None
        by_item, skipped = _rows_are_items(sample, options, None), sample.skipped([], options)
        labels = {at: str(at + 1) for at in range(width) if at not in skipped}
        summary = f"{_ORIENTATIONS[by_item]}, both numbered from 1"
        return Wide(sample.top_at, width, False, summary, labels, None, by_item)
    names = [""] * (width - len(sample.top)) + sample.top  # R writes no cell above the row names
    skipped, markers = sample.skipped(names, options), missing_markers(options)
    filled = [at for at in sample._replace(top=names).filled_columns() if at not in skipped] or [0]
    corner = next((at for at in filled if meaning(names[at]) == ("user", 0)), filled[0])
    labels = {at: names[at] for at in filled if at != corner}
    words = {cell for cell in set().union(*body) if not (is_value(cell) or plain(cell) in markers)}
    of_text = [
        at for at in labels if any(row[at] in words for row in body) and sample.holds(at, words.__contains__)
    ]
    cells = {row[at] for at in labels.keys() - of_text for row in body}
    looks_wide = (
        (not names[corner] or meaning(names[corner]) in _AXES)
        and len({row[corner] for row in body}) == len(body)
        and 2 * len(of_text) < len(labels)
        and not cells & words
        and (len(labels) > 5 or any(map(is_blank, cells)) or all(map(is_number, labels.values())))
        and (names[corner] or not are_placeholders([*labels.values()]))
    )
    if not (is_declared or looks_wide):
        return None
    if of_text:
        raise not_items(sample.source, [labels[at] or at + 1 for at in of_text], options)
    if "" in labels.values() or len(set(labels.values())) < len(labels) or not labels:
        raise InputError(
            f"{sample.source}: the top row must give each column of ratings an id of its own. Correct it, "
            "give `skip` the positions of other columns, or set header=false if the matrix has no ids."
        )
    role = (_axis_named(body[0]) if body else None) or meaning(names[corner])[0]
    by_item = _rows_are_items(sample, options, role)
    return Wide(sample.body_at, width, True, _ORIENTATIONS[by_item], labels, corner, by_item)


def _rows_are_items(sample: _Sample, options: ReadOptions, stated: str | None) -> bool:
    if not options.rows and stated not in ("user", "item"):
        raise InputError(
            f"{sample.source} is a matrix that does not say what its `rows` are. "
            "Set rows=users or rows=items."
        )
    return options.rows == "items" if options.rows else stated == "item"


def not_items(source: str, labels: Sequence[str | int], options: ReadOptions) -> InputError:
    listed = json.dumps([*(options.skip or ()), *labels], ensure_ascii=False)
    return InputError(
        f"{source}: some columns of the matrix do not hold ratings like the others. Leave them out with "
        f"`skip`: skip={listed}."
    )


def _counts_its_ratings(row: Sequence[str]) -> bool:
    """Jester's rows start with the number of cells that are not 99."""
    rated = sum(cell.partition(".")[0] != _JESTER_MISSING for cell in row[1:])
    return row[0].partition(".")[0] == str(rated)


def _find(names: Sequence[str], name: Column) -> int | None:
    for spelling in str, str.casefold:
        if isinstance(name, str) and spelling(name) in (spelt := [spelling(one) for one in names]):
            return spelt.index(spelling(name))
    return None
