"""Failures that a user can act on. The command line prints these without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class BenchError(Exception):
    """The work failed."""

    exit_status = 1


class InputError(BenchError, ValueError):
    """The usage, config, measure or ratings are at fault."""

    exit_status = 2


def nearest(word: object, known: Iterable[str]) -> str:
    """A sentence that names the known word most like `word`."""
    matches = get_close_matches(str(word).lower(), list(known), n=1, cutoff=0)
    return f"Did you mean '{matches[0]}'?" if matches else ""
