"""Failures that a user can act on. The command line prints these without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_LEAST_LIKENESS = 0.65
_MOST_LISTED = 60


class BenchError(Exception):
    """The work failed."""

    exit_status = 1

    def __str__(self) -> str:
        """Messages quote ids and labels from other people's files."""
        return "\n".join(map(printable, super().__str__().split("\n")))


class InputError(BenchError, ValueError):
    """The usage, config, measure or ratings are at fault."""

    exit_status = 2


@contextmanager
def about(place: object) -> Iterator[None]:
    """Starts the message of an InputError with the file or key that it is about, if there is one."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from None


def printable(text: object) -> str:
    """One line of text, with control characters spelled out, so that none can command a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def nearest(word: object, known: Iterable[str], listing: bool = True) -> str:
    """A sentence that names the known word that `word` may be a slip for, or else lists them all."""
    words = {name.lower(): name for name in map(str, known)}
    if matches := get_close_matches(str(word).lower(), words, n=1, cutoff=_LEAST_LIKENESS):
        return f"Did you mean '{words[matches[0]]}'?"
    if not (listing and words):
        return ""
    names = [*words.values()]
    return f"Choose from {', '.join(names[:_MOST_LISTED])}{', ..' * (len(names) > _MOST_LISTED)}."
