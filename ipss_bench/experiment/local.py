"""Computes cells on this machine."""

import threading
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed

from ipss_bench.data.splits import Division
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.tally import Tally
from ipss_bench.experiment.cells import Cell
from ipss_bench.experiment.memory import cells_at_once
from ipss_bench.threads import Threads

Finished = Generator[tuple[str, list[Tally]], None, None]


class Bench:
    """Holds one fold at a time, for the cells that share it."""

    def __init__(self, division: Division) -> None:
        self._division, self._lock = division, threading.Lock()
        self._folds: dict[int, Fold] = {}

    def __reduce__(self) -> tuple[type, tuple[Division]]:
        return Bench, (self._division,)

    def compute(self, cell: Cell, threads: Threads) -> list[Tally]:
        with self._lock:
            if cell.fold not in self._folds:
                self._folds.clear()
                self._folds[cell.fold] = Fold(*self._division.parts(cell.fold))
            fold = self._folds[cell.fold]
        with threads.occupied():
            return cell.work(fold, threads)


def compute_here(division: Division, cells: Mapping[str, Cell], jobs: int | None) -> Finished:
    """Several cells feed the same threads, so that none idles while one cell is between two steps."""
    bench, threads = Bench(division), Threads(jobs)
    feeders = ThreadPoolExecutor(cells_at_once(division.ratings, threads.jobs))
    try:
        futures = {feeders.submit(bench.compute, cell, threads): name for name, cell in cells.items()}
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        threads.stop()
        feeders.shutdown(cancel_futures=True)
