"""Puts a peer's per-user Python loop on every core."""

import multiprocessing
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

Answer = TypeVar("Answer")
_CHUNKS_PER_JOB = 8
# The work and the requests. A fork inherits them, so they need not be pickled.
_inherited: tuple[Callable[[Any], Any], Sequence[Any]]


def forked_map(work: Callable[[Any], Answer], requests: Sequence[Any], jobs: int) -> list[Answer]:
    """Return `work` of each request, from forks, which start at once and share a fitted model."""
    global _inherited
    if jobs == 1:
        return [work(request) for request in requests]
    _inherited = work, requests
    chunk_size = 1 + len(requests) // (jobs * _CHUNKS_PER_JOB)
    # The forks fill the cores already, and BLAS's idle threads would spin and halve their speed.
    with threadpool_limits(1, "blas"), multiprocessing.get_context("fork").Pool(jobs) as pool:
        return pool.map(_answer, range(len(requests)), chunk_size)


def _answer(position: int) -> Any:
    """Do the work of one request, in a fork."""
    work, requests = _inherited
    return work(requests[position])
