"""Draws a run's figures in a second process, which loads Matplotlib while the first is still starting."""

from __future__ import annotations

import gc
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from multiprocessing import parent_process
from threading import Thread
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ipss_bench.results.folder import Results

# Takes results, and gives a function that returns their figures' files once they are drawn.
Draw = Callable[["Results"], Callable[[], dict[str, bytes]]]


def draw_here(results: Results) -> Callable[[], dict[str, bytes]]:
    return lambda: _draw(results)


@contextmanager
def drawing_process() -> Iterator[Draw]:
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(1, initializer=_prepare) as pool:
        pool.submit(int)  # the process starts with its first task

        def draw(results: Results) -> Callable[[], dict[str, bytes]]:
            files = pool.submit(_draw, results)
            import_module("ipss_bench.report.terminal")  # the summary follows, and this process has time now
            return files.result

        yield draw


def _draw(results: Results) -> dict[str, bytes]:
    from ipss_bench.report.figures import draw_figures

    return draw_figures(results)


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(1_000_000)
    from ipss_bench.report.plots import warm_up

    warm_up()


def _end_with_parent() -> None:
    """A pool's process would otherwise outlive a parent that is killed."""
    parent_process().join()  # type: ignore[union-attr]
    os._exit(1)
