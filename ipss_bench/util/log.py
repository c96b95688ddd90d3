"""Notes and progress bars, both on standard error."""

import logging
from typing import Any

from tqdm import tqdm

# Notes are logged as warnings, the level that Python shows when a program sets up no logging.
note = logging.getLogger("ipss_bench").warning


def progress(**options: Any) -> tqdm:
    """A bar that shows only on a terminal and clears itself."""
    return tqdm(disable=None, leave=False, dynamic_ncols=True, **options)
