"""Gets cells done: from the result folder where they are finished, else here or on a cluster."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import TypeVar

from ipss_bench.data.splits import Splitter
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.execution.local import Finished, compute_here
from ipss_bench.execution.tasks import Cell, TaskStore, Work, identity
from ipss_bench.util.log import note, progress

Name = TypeVar("Name", bound=Hashable)


@dataclass
class Executor:
    store: TaskStore | None = None
    jobs: int | None = None
    fresh: bool = False
    scheduler: str | None = None
    used: set[str] = field(default_factory=set)

    def compute(
        self, kind: str, splitter: Splitter, works: Mapping[Name, Work]
    ) -> dict[Name, list[list[FoldResult]]]:
        """What each piece of work gives on each fold. `kind` starts the cells' file names."""
        folds, data = range(1, splitter.count + 1), identity(splitter)
        contents = {name: identity(work) for name, work in works.items()}
        files = {
            (name, fold): f"{kind}-{identity([data, contents[name], fold])}"
            for fold in folds
            for name in works
        }
        cells = {file: Cell(fold, works[name]) for (name, fold), file in files.items()}
        self.used |= set(cells)

        done: dict[str, list[FoldResult]] = {}
        if self.store and not self.fresh:
            done = {
                file: fold_results for file in cells if (fold_results := self.store.load(file)) is not None
            }
        if done:
            note(f"Reusing {len(done)} of {len(cells)} finished cells; --fresh recomputes them.")
        if waiting := {file: cell for file, cell in cells.items() if file not in done}:
            bar = progress(total=len(cells), initial=len(done), desc=kind, unit="cell")
            with bar, closing(self._start(splitter, waiting)) as finished:
                for file, fold_results in finished:
                    if self.store:
                        self.store.save(file, fold_results)
                    done[file] = fold_results
                    bar.update()
        return {name: [done[files[name, fold]] for fold in folds] for name in works}

    def _start(self, splitter: Splitter, cells: Mapping[str, Cell]) -> Finished:
        if self.scheduler is None:
            return compute_here(splitter, cells, self.jobs)
        from ipss_bench.execution.cluster import compute_on_cluster

        return compute_on_cluster(self.scheduler, splitter, cells, self.jobs)


def only(cells: Sequence[Sequence[FoldResult]]) -> list[FoldResult]:
    """Each fold's fold_result, from cells that hold one."""
    return [fold_result for [fold_result] in cells]
