"""Gets tasks done: from the result folder where they are finished, else here or on a cluster."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from ipss_bench.errors import BenchError
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.evaluation.splits.folds import Folds
from ipss_bench.evaluation.trials import Trial
from ipss_bench.execution.identity import identity, identity_of_folds
from ipss_bench.execution.local import compute_here
from ipss_bench.execution.memory import check_memory
from ipss_bench.execution.task_store import TaskStore
from ipss_bench.execution.tasks import Finished, Task, Work
from ipss_bench.util.log import note
from ipss_bench.util.long_waits import Wait
from ipss_bench.util.progress import Step
from ipss_bench.util.resources import available_cores

Name = TypeVar("Name", bound=Hashable)


@dataclass
class Executor:
    """Where and how a run's tasks are computed, and where they are saved."""

    store: TaskStore | None = None
    jobs: int | None = None
    fresh: bool = False  # if so, no saved task is reused
    scheduler: str | None = None  # the address of a Dask cluster
    used: set[str] = field(default_factory=set)  # the names of the tasks asked for so far
    wait: Wait | None = None  # announced before the first task that has to be computed

    def check_memory(
        self,
        folds: Folds,
        tasks: Sequence[Sequence[Trial]],
        limit_gib: float | None,
        *,
        tuning: bool = False,
        keep: bool = True,
    ) -> None:
        """Raise InputError if a local run would not fit. A cluster's memory is not known here."""
        if self.scheduler is None:
            jobs = self.jobs or available_cores()
            check_memory(folds, tasks, jobs, limit_gib, tuning=tuning, keep=keep)

    def compute(
        self, kind: str, folds: Folds, works: Mapping[Name, Work]
    ) -> dict[Name, list[list[FoldResult]]]:
        """Return what each piece of work gives on each fold. `kind` starts the tasks' names."""
        folds_identity = identity_of_folds(folds)
        work_identities = {name: identity(work) for name, work in works.items()}
        tasks: dict[str, Task] = {}
        task_names: dict[Name, list[str]] = {name: [] for name in works}
        for number in range(1, len(folds) + 1):  # fold by fold, since only one is held at a time
            for name, work in works.items():
                task_name = f"{kind}-{identity([folds_identity, work_identities[name], number])}"
                tasks[task_name] = Task(number, work)
                task_names[name].append(task_name)
        self.used |= set(tasks)

        done = self._saved(tasks)
        if done:
            note(f"Reusing {len(done)} of {len(tasks)} finished tasks; --fresh recomputes them.")
        waiting = {name: task for name, task in tasks.items() if name not in done}
        if waiting:
            self._announce(reuses_tasks=bool(done))
            step = Step(kind, len(waiting), unit="tasks")
            with step, closing(self._start(folds, waiting)) as finished:
                for task_name, results in finished:
                    if self.store:
                        self.store.save(task_name, results)
                    done[task_name] = _without_bulk(results, task_name)
                    step.advance()
        return {name: [done[each] for each in task_names[name]] for name in works}

    def compute_single(
        self, kind: str, folds: Folds, works: Mapping[Name, Work]
    ) -> dict[Name, list[FoldResult]]:
        """Return the result on each fold of each piece of work, where each gives only one."""
        found = self.compute(kind, folds, works)
        return {name: [result for [result] in by_fold] for name, by_fold in found.items()}

    def bulk(self, result: FoldResult) -> Mapping[str, np.ndarray]:
        """Read back the predictions and lists that a task's only result was asked to keep."""
        saved = self.store.load(result.task) if self.store else None
        if saved is None:
            raise BenchError(
                "a finished task was deleted while the run went on. Run again to resume."
            )
        return saved[0].bulk

    def _announce(self, reuses_tasks: bool) -> None:
        """Tell the user of a long wait. A cluster's cores are not known here."""
        if self.wait is not None:
            jobs = self.jobs if self.scheduler is None else 1
            self.wait.announce(jobs, ", less the tasks that are reused" if reuses_tasks else "")

    def _saved(self, tasks: Mapping[str, Task]) -> dict[str, list[FoldResult]]:
        """Return the results of those of the tasks that need not be computed again."""
        if self.store is None or self.fresh:
            return {}
        saved = {}
        for name in tasks:
            results = self.store.load(name)
            if results is not None:
                saved[name] = _without_bulk(results, name)
        return saved

    def _start(self, folds: Folds, tasks: Mapping[str, Task]) -> Finished:
        """Start computing the tasks. Dask is imported only if a cluster is named."""
        if self.scheduler is None:
            return compute_here(folds, tasks, self.jobs)
        from ipss_bench.execution.cluster import compute_on_cluster

        return compute_on_cluster(self.scheduler, folds, tasks, self.jobs, self.fresh)


def _without_bulk(results: list[FoldResult], task_name: str) -> list[FoldResult]:
    """Return the results with their task's name in place of the large arrays that it holds."""
    return [result._replace(bulk={}, task=task_name) for result in results]
