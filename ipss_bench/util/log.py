"""Notes and progress bars, both on standard error."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from ipss_bench.errors import printable

_LOG = logging.getLogger("ipss_bench")


def note(text: str) -> None:
    """Logs a warning, the level that Python shows when a program sets up no logging."""
    _LOG.warning("\n".join(map(printable, text.split("\n"))))


@contextmanager
def notes_once(said: set[str]) -> Iterator[None]:
    """Drops the notes that are in `said`, and adds the others to it."""

    def is_new(record: logging.LogRecord) -> bool:
        was_said = record.msg in said
        said.add(record.msg)
        return not was_said

    _LOG.addFilter(is_new)
    try:
        yield
    finally:
        _LOG.removeFilter(is_new)


def progress(**options: Any) -> tqdm:
    """A bar that shows only on a terminal and clears itself."""
    return tqdm(disable=None, leave=False, dynamic_ncols=True, **options)
