"""Notes and progress bars, both on standard error."""

import logging
from typing import Any

from tqdm import tqdm

from ipss_bench.errors import printable


def note(text: str) -> None:
    """Logs a warning, the level that Python shows when a program sets up no logging."""
    logging.getLogger("ipss_bench").warning("\n".join(map(printable, text.split("\n"))))


def progress(**options: Any) -> tqdm:
    """A bar that shows only on a terminal and clears itself."""
    return tqdm(disable=None, leave=False, dynamic_ncols=True, **options)
