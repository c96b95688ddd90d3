"""Recognises, from a table's first rows, where its users, items, ratings and times are."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ipss_bench.data import limits
from ipss_bench.data.cells import is_blank, is_number
from ipss_bench.data.options import ROLES, Column, ReadOptions
from ipss_bench.data.table import Table
from ipss_bench.errors import InputError, nearest

_USERS = "user customer reviewer member visitor client person rater profile account"
_ITEMS = "item movie product book film anime song track artist joke game business recipe beer article news"
# For each role, the names that settle it, then the names that count only when those are absent.
_NAMES = {
    "user": (f"{_USERS} uid", "u username customername reviewername author"),
    "item": (
        f"{_ITEMS} iid isbn asin sku",
        "i mid title itemname productname movietitle booktitle parentasin",
    ),
    "rating": (
        "rating ratings bookrating movierating userrating starrating",
        "r score stars star overall rate vote grade value label preference weight plays playcount",
    ),
    "time": ("timestamp time unixreviewtime", "t ts date datetime ratedat createdat reviewtime reviewdate"),
}
_KNOWN = {
    name: (role, rank) for role in ROLES for rank, names in enumerate(_NAMES[role]) for name in names.split()
}
_JESTER_MISSING = "99"
_SET_COLUMNS = (
    "Set `columns` to their names or positions from 1, such as columns={user: 1, item: 2, rating: %d}; "
    "or, if it has a row for each user and a column for each item, set layout=wide."
)

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Long:
    """A rating in each row."""

    first_row: int
    width: int
    columns: dict[str, int]
    summary: str
    is_assumed: bool
    has_header: bool


@dataclass(frozen=True)
class Wide:
    """A rating in each cell."""

    first_row: int
    width: int
    id_column: int | None  # without one, the rows are numbered from 1
    labels: dict[int, str]  # the id that each column of ratings stands for
    summary: str
    is_assumed: bool
    rows_are_items: bool = False
    missing: str | None = None

    @property
    def has_header(self) -> bool:
        return self.id_column is not None


def names_roles(row: Iterable[str]) -> bool:
    """Whether the row reads as a header of usual names."""
    roles = [_KNOWN[key] for key in map(_key, row) if key in _KNOWN]
    return len({role for role, _ in roles}) > 1 and any(rank == 0 for _, rank in roles)


def recognise(table: Table, options: ReadOptions, needed: Sequence[str]) -> Long | Wide:
    head = table.head
    filled = [at for at, row in enumerate(head) if sum(map(bool, row)) > 1]
    if not filled:
        problem = "has only one column" if any(map(any, head)) else "is empty"
        raise InputError(f"{table.name} {problem}. It needs {', '.join(needed)}; see also `separator`.")
    width = Counter(len(head[at]) for at in reversed(filled)).most_common(1)[0][0]
    limits.COLUMNS.check(width, table.name)
    has_header = options.header if table.header is None else table.header
    named = None if has_header is False else _named_row(head[:1] if table.header else head, options.columns)
    top = named if named is not None else next(at for at in filled if len(head[at]) >= width - 1)
    top = 0 if table.header is not None else top
    below = [at for at in range(top + 1, len(head)) if any(head[at])]
    body = [head[at] for at in below if len(head[at]) == width]

    if "rating" in needed and options.layout != "long" and not options.columns:
        wide = _wide(head, top, below, width, options, has_header) if body or options.layout else None
        if wide and (options.layout or named is None):
            return wide
    if has_header is None:
        has_header = named is not None or _heads_numbers(head[top], body, options.columns, needed)
    if has_header and not below:
        raise InputError(f"{table.name} has a header and no rows. Check the export that made it.")
    names = head[top] if has_header else []
    if names and any(any(row[len(names) :]) for row in body):
        width = len(names)  # so that the longer rows are reported
    used = [
        at for at in range(width) if any(row[at : at + 1] not in ([], [""]) for row in [head[top], *body])
    ]
    columns = _columns(table.name, names, used, width, options.columns, needed)
    summary = ", ".join(
        f"{role} = " + (repr(names[at]) if at < len(names) else f"column {at + 1}")
        for role, at in columns.items()
    )
    is_assumed = not names and not options.columns
    if (
        is_assumed
        and "rating" in needed
        and all(re.fullmatch(r"\d{9,}", row[used[2]]) for row in body or [[""] * width])
    ):
        raise InputError(f"{table.name} has no header, and its third column holds times. {_SET_COLUMNS % 4}")
    return Long(below[0] if has_header else top, width, columns, summary, is_assumed, has_header)


def _key(name: str) -> str:
    """`User-ID`, `userId` and RecBole's `user_id:token` are all `user`."""
    name = re.sub(r":(token|float)$|\(.*\)$", "", unicodedata.normalize("NFKC", name).lower())
    key = re.sub(r"[\W_]", "", name)
    bare = re.sub(r"^id|(ids?|idx)$", "", key)
    return bare if bare in f"{_USERS} {_ITEMS}".split() else key


def _role(name: Column) -> str | None:
    return _KNOWN.get(_key(str(name)), (None, 0))[0]


def _find(names: Sequence[str], name: Column) -> int | None:
    for same in (str, str.casefold):
        if isinstance(name, str) and same(name) in (spelt := [same(one) for one in names]):
            return spelt.index(same(name))
    return None


def _named_row(head: Rows, columns: Mapping[str, Column] | Sequence[Column] | None) -> int | None:
    asked = [name for name in (columns.values() if isinstance(columns, Mapping) else columns or ()) if name]
    texts = [name for name in asked if isinstance(name, str)]
    found = None
    for at, row in enumerate(head):
        if names_roles(row) or (texts and all(_find(row, name) is not None for name in texts)):
            found = at  # of two such rows, the upper one names groups of columns
        elif found is not None or (sum(map(bool, row)) > 2 and sum(map(is_number, row)) > 1):
            break
    return found


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_blank(cell)


def _heads_numbers(
    row: Sequence[str],
    body: Rows,
    columns: Mapping[str, Column] | Sequence[Column] | None,
    needed: Sequence[str],
) -> bool:
    """Whether the row is words, with some of them above columns of numbers. Ids may be either."""
    if not body or any(map(is_number, row)):
        return False
    over_numbers = [
        not is_blank(cell)
        and any(is_number(other[at]) for other in body)
        and all(_is_value(other[at]) for other in body)
        for at, cell in enumerate(row[: len(body[0])])
    ]
    return any(over_numbers) if "rating" in needed else all(over_numbers)


def _columns(
    source: str,
    names: Sequence[str],
    used: Sequence[int],
    width: int,
    asked: Mapping[str, Column] | Sequence[Column] | None,
    needed: Sequence[str],
) -> dict[str, int]:
    wanted = ROLES if "rating" in needed else needed
    chosen = dict(asked) if isinstance(asked, Mapping) else _listed(asked, names) if asked else {}
    columns = {
        role: _position(source, names, width, name) for role, name in chosen.items() if name is not None
    }
    for role in (role for role in wanted if role not in chosen):
        for rank in 0, 1:
            found = [at for at, name in enumerate(names[:width]) if _KNOWN.get(_key(name)) == (role, rank)]
            found = [at for at in found if at not in columns.values()]
            if len(found) > 1:
                raise InputError(
                    f"{source}: the {role} may be column {found[0] + 1} ({names[found[0]]!r}) or {found[1] + 1} "
                    f"({names[found[1]]!r}). Set `columns`, such as columns={{{role}: {found[0] + 1}}}."
                )
            if found:
                columns[role] = found[0]
                break
    if not names and len(needed) <= len(used) <= len(ROLES) and not asked:
        columns = dict(zip(wanted, used, strict=False))
    elif not names:
        spare = [at for at in used[:2] if at not in columns.values()]
        if set(chosen) <= {"rating", "time"} and chosen and len(spare) == 2:
            columns |= dict(zip(ROLES, spare, strict=False))
            if "rating" not in chosen and 3 <= len(used) <= len(ROLES):
                columns["rating"] = next((at for at in used if at not in columns.values()), used[2])
    if lacking := [role for role in needed if role not in columns]:
        has = (
            f"the columns {', '.join(map(repr, names[:12]))}"
            if names
            else f"{len(used)} columns and no header"
        )
        remedy = _SET_COLUMNS % max(3, min(width - 1, 5))
        if "rating" not in needed:
            remedy = "Put the header user,item above it."
        raise InputError(
            f"{source} has {has}, so it is not clear which holds the {' and the '.join(lacking)}. {remedy}"
        )
    if len(set(columns.values())) < len(columns):
        raise InputError(f"columns: one column of {source} is given two roles. Give each role its own.")
    return {role: columns[role] for role in wanted if role in columns}


def _listed(asked: Sequence[Column], names: Sequence[str]) -> dict[str, Column]:
    """A list holds roles in the file's order, or else columns in the order user, item, rating, time."""
    roles = [_role(name) for name in asked]
    if not {"user", "item"} <= set(roles):
        return dict.fromkeys(ROLES) | dict(zip(ROLES, asked, strict=False))
    by_name = all(_find(names, name) is not None for name in asked)
    chosen: dict[str, Column] = dict.fromkeys(ROLES)
    for at, (name, role) in enumerate(zip(asked, roles, strict=True)):
        if role and (chosen[role] is None or name == role):
            chosen[role] = name if by_name else at + 1
    return chosen


def _position(source: str, names: Sequence[str], width: int, name: str | int) -> int:
    if isinstance(name, int):
        if not 1 <= name <= width:
            raise InputError(f"columns: {source} has no column {name}. Its positions run from 1 to {width}.")
        return name - 1
    if (at := _find(names[:width], name)) is None:
        hint = (
            nearest(name, names) or "It has no header: give positions from 1, or list user, item and rating."
        )
        raise InputError(f"columns: {source} has no column {name!r}. {hint}")
    return at


def _wide(
    head: Rows, top: int, below: Sequence[int], width: int, options: ReadOptions, has_header: bool | None
) -> Wide | None:
    names, body = head[top], [head[at] for at in below if len(head[at]) == width]
    is_assumed = options.layout is None
    if not has_header and width > 10 and all(_counts_its_ratings(row) for row in [names, *body]):
        summary = f"a user a row, numbered from 1: a count, then {width - 1} items, with 99 for no rating"
        labels = {at: str(at) for at in range(1, width)}
        return Wide(top, width, None, labels, summary, is_assumed, missing=_JESTER_MISSING)
    if has_header is False or not below:
        labels = {at: str(at + 1) for at in range(width)}
        summary = "a user a row and an item a column, both numbered from 1"
        return None if is_assumed else Wide(top, width, None, labels, summary, is_assumed)
    names = [*[""] * (width - len(names)), *names]  # R writes no cell above the row names
    corner = next((at for at in range(width) if names[at] or any(row[at] for row in body)), 0)
    labels = {at: names[at] for at in range(corner + 1, width) if names[at] or any(row[at] for row in body)}
    cells = [row[at] for row in body for at in labels]
    looks_wide = (
        (not names[corner] or _role(names[corner]) in ("user", "item"))
        and len({row[corner] for row in body}) == len(body)
        and all(_is_value(cell) or cell == options.missing for cell in set(cells))
        and (len(labels) > 5 or any(map(is_blank, cells)) or all(map(is_number, labels.values())))
    )
    if not labels or (is_assumed and not looks_wide):
        return None
    rows_are_items = _role(names[corner]) == "item"
    summary = "an item a row and a user a column" if rows_are_items else "a user a row and an item a column"
    return Wide(below[0], width, corner, labels, summary, is_assumed, rows_are_items)


def _counts_its_ratings(row: Sequence[str]) -> bool:
    """Jester's rows start with the number of cells that are not 99."""
    rated = sum(cell.partition(".")[0] != _JESTER_MISSING for cell in row[1:])
    return row[0].partition(".")[0] == str(rated)
