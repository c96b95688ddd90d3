"""The names that people and other libraries give to the columns of a ratings table."""

import re
import unicodedata
from collections.abc import Iterable

from ipss_bench.data.options import ROLES

_USERS = "user customer reviewer member visitor client person rater profile account"
_ITEMS = "item movie product book film anime song track artist joke game business recipe beer article news"
# For each role, the names that settle it (rank 0), then those that count only in their absence (rank 1).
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
_TAKE_AN_ID = frozenset(f"{_USERS} {_ITEMS}".split())


def meaning(name: object) -> tuple[str | None, int | None]:
    """A name's role and rank. `User-ID`, `userId` and RecBole's `user_id:token` all mean the user."""
    text = unicodedata.normalize("NFKC", str(name)).lower()
    key = re.sub(r":(token|float)$|\([^()]*\)$|[\W_]", "", text)
    bare = re.sub(r"^id|(ids?|idx)$", "", key)
    return _KNOWN.get(bare if bare in _TAKE_AN_ID else key, (None, None))


def roles_named(row: Iterable[object]) -> int:
    """How many roles the row names, or 0 if it does not read as a header."""
    meanings = [meaning(name) for name in row]
    roles = {role for role, _ in meanings if role}
    return len(roles) if len(roles) > 1 and any(rank == 0 for _, rank in meanings) else 0
