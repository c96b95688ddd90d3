"""Gets cells done: from the result folder where they are finished, else here or on a cluster."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import TypeVar

from ipss_bench.data.splits import Division
from ipss_bench.evaluation.tally import Tally
from ipss_bench.experiment.cells import Cell, CellStore, Work, identity
from ipss_bench.experiment.local import Finished, compute_here
from ipss_bench.messages import note, progress

Name = TypeVar("Name", bound=Hashable)


@dataclass
class Workshop:
    store: CellStore | None = None
    jobs: int | None = None
    fresh: bool = False
    scheduler: str | None = None
    used: set[str] = field(default_factory=set)

    def compute(
        self, kind: str, division: Division, works: Mapping[Name, Work]
    ) -> dict[Name, list[list[Tally]]]:
        """What each piece of work gives on each fold. `kind` starts the cells' file names."""
        folds, data = range(1, division.count + 1), identity(division)
        contents = {name: identity(work) for name, work in works.items()}
        files = {
            (name, fold): f"{kind}-{identity([data, contents[name], fold])}"
            for fold in folds
            for name in works
        }
        cells = {file: Cell(fold, works[name]) for (name, fold), file in files.items()}
        self.used |= set(cells)

        done: dict[str, list[Tally]] = {}
        if self.store and not self.fresh:
            done = {file: tallies for file in cells if (tallies := self.store.load(file)) is not None}
        if done:
            note(f"Reusing {len(done)} of {len(cells)} finished cells; --fresh recomputes them.")
        if waiting := {file: cell for file, cell in cells.items() if file not in done}:
            bar = progress(total=len(cells), initial=len(done), desc=kind, unit="cell")
            with bar, closing(self._start(division, waiting)) as finished:
                for file, tallies in finished:
                    if self.store:
                        self.store.save(file, tallies)
                    done[file] = tallies
                    bar.update()
        return {name: [done[files[name, fold]] for fold in folds] for name in works}

    def _start(self, division: Division, cells: Mapping[str, Cell]) -> Finished:
        if self.scheduler is None:
            return compute_here(division, cells, self.jobs)
        from ipss_bench.experiment.cluster import compute_on_cluster

        return compute_on_cluster(self.scheduler, division, cells, self.jobs)


def only(cells: Sequence[Sequence[Tally]]) -> list[Tally]:
    """Each fold's tally, from cells that hold one."""
    return [tally for [tally] in cells]
