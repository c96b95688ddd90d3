"""Starts each contestant's process and logs what it took.

It loads no ratings itself, because a child's peak memory starts from its parent's.
"""

import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from datetime import datetime
from math import nan
from pathlib import Path
from typing import Any

import yaml

from benchmarks.datasets import ROOT, available
from benchmarks.speed.log import Log, Measurement, Size
from benchmarks.speed.process import Finished, measure
from benchmarks.speed.workload import EARLIER, OURS, split_of
from ipss_bench.errors import BenchError

# A command is run again until this much time has gone on it. The median counts, not the best: a
# peer's long run averages the machine's noise, and ours should be no luckier.
_ENOUGH_SECONDS = 20
_MOST_RUNS = 5


class Bench:
    """One run of the benchmark, whose methods the sections call to measure things.

    The measured processes work in the folder `scratch`. If `only` names any data sets, the others
    are passed over. Measurements are logged under `section`, which the caller sets, and with the
    name of the `instructions` in use. `earlier` is a checkout of an earlier release, if one is to
    be compared.
    """

    def __init__(
        self,
        log: Log,
        scratch: Path,
        only: Sequence[str],
        instructions: str,
        earlier: Path | None = None,
    ) -> None:
        self.log = log
        self.scratch = scratch
        self.section = ""
        self._only = only
        self._instructions = instructions
        self.checkouts = {OURS: ROOT}  # of each release of ours that is to be timed
        if earlier is not None:
            self.checkouts[EARLIER] = earlier.resolve()
        # For each of them, the variables that make Python load it.
        self.releases = {name: {"PYTHONPATH": str(path)} for name, path in self.checkouts.items()}
        self._started = datetime.now().isoformat(timespec="seconds")
        self._sources: dict[str, str] = {}

    def among(self, *datasets: str) -> list[str]:
        """Return those of the data sets that were asked for and can be had."""
        asked = [name for name in datasets if not self._only or name in self._only]
        return list(available(asked))

    def source(self, dataset: str) -> str:
        """Return the name or file to read. The first call also saves the folds for the peers."""
        if dataset not in self._sources:
            finished, answers = self._call_in_worker("prepare.prepare", dataset=dataset)
            if finished.failure:
                raise BenchError(f"{dataset} could not be prepared: {finished.failure}")
            [(source, size)] = answers
            self._sources[dataset] = source
            self.log.sizes[dataset] = Size(*size)
        return self._sources[dataset]

    def config(self, dataset: str, name: str, **settings: Any) -> str:
        """Write a config for a data set with these further keys, and return its path."""
        source = self.source(dataset)
        config = {
            "dataset": source if source == dataset else {"path": source},
            "split": split_of(dataset),
        }
        path = self.scratch / f"{dataset}-{name}.yaml"
        path.write_text(yaml.safe_dump(config | settings))
        return str(path)

    def results_of(self, config: str) -> str:
        """Return the folder that holds the results of a config."""
        return str(self.scratch / "results" / Path(config).stem)

    def run_words(self, config: str) -> list[str]:
        """Return the arguments that run a config with figures, and with no result reused."""
        return ["run", config, "--out", self.results_of(config), "--fresh"]

    def warm_up(self, config: str) -> None:
        """Run a config untimed, which leaves its compiled code on disk."""
        self.untimed(*self.run_words(config))

    def run(self, dataset: str, task: str, config: str, *options: str, **how: Any) -> None:
        """Time `ipss-bench run` on a config. `how` holds keywords for `command`."""
        self.command(dataset, task, *self.run_words(config), *options, **how)

    def each_release(
        self, dataset: str, task: str, words: Sequence[str], warm_up: Sequence[str], **how: Any
    ) -> None:
        """Time a command of this release and of the earlier one, each after an untimed command."""
        for release in self.releases:
            self.one_release(release, dataset, task, words, warm_up, **how)

    def one_release(
        self,
        release: str,
        dataset: str,
        task: str,
        words: Sequence[str],
        warm_up: Sequence[str],
        **how: Any,
    ) -> None:
        """Time a command of one of the `releases`, after an untimed command."""
        environment = self.releases[release]
        # A release will not replace the results of a later one.
        shutil.rmtree(self.scratch / "results", ignore_errors=True)
        self.untimed(*warm_up, environment=environment)
        self.command(dataset, task, *words, contestant=release, environment=environment, **how)

    def command(
        self,
        dataset: str,
        task: str,
        *words: str,
        contestant: str = OURS,
        once: bool = False,
        module: str = "ipss_bench",
        environment: Mapping[str, str] | None = None,
    ) -> None:
        """Run `python -m MODULE WORDS` a few times, and log the median run or any that failed."""
        runs: list[Finished] = []
        for _ in range(1 if once else _MOST_RUNS):
            runs.append(self.untimed(*words, module=module, environment=environment))
            if sum(run.seconds for run in runs) >= _ENOUGH_SECONDS:
                break
        median = sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
        kept = next((run for run in runs if run.failure), median)
        note = f"median of {len(runs)}" if len(runs) > 1 else ""
        self.record(dataset, contestant, task, kept, seconds=kept.seconds, note=note)

    def untimed(
        self,
        *words: str,
        module: str = "ipss_bench",
        environment: Mapping[str, str] | None = None,
        output: Path | None = None,
    ) -> Finished:
        """Run `python -m MODULE WORDS` once, and log nothing."""
        variables = {"PYTHONPATH": str(ROOT), **(environment or {})}
        return measure([sys.executable, "-m", module, *words], self.scratch, variables, output)

    def call(
        self, dataset: str, contestant: str, function: str, warm_up: bool = False, **arguments: Any
    ) -> None:
        """Log each `Timing` that a function of `benchmarks.speed.tasks` yields.

        With `warm_up`, another process calls it first and leaves its compiled code on disk.
        Otherwise the logged memory may include the compiler's, which is 30 to 80 MiB.
        """
        self.source(dataset)
        if warm_up:
            self._call_in_worker(function, dataset=dataset, **arguments)
        finished, timings = self._call_in_worker(function, dataset=dataset, **arguments)
        if finished.failure:
            self.record(dataset, contestant, function, finished, seconds=nan)
        for task, seconds, scaled, note in timings:
            self.record(
                dataset, contestant, task, finished, seconds=seconds, scaled=scaled, note=note
            )

    def _call_in_worker(self, function: str, **arguments: Any) -> tuple[Finished, list[Any]]:
        """Call a function in a new process, and return how that ended and what it yielded."""
        answer = self.scratch / "answer.json"
        finished = self.untimed(
            function, json.dumps(arguments), str(answer), module="benchmarks.speed.worker"
        )
        if finished.failure:
            return finished, []
        return finished, json.loads(answer.read_text())

    def record(
        self,
        dataset: str,
        contestant: str,
        task: str,
        finished: Finished,
        *,
        seconds: float,
        scaled: bool = False,
        note: str = "",
    ) -> None:
        """Add a measurement to the log, and print it."""
        if finished.failure:
            seconds = nan
            note = f"failed: {finished.failure}"
        measurement = Measurement(
            section=self.section,
            dataset=dataset,
            contestant=contestant,
            task=task,
            seconds=seconds,
            peak_mib=round(finished.peak_mib, 1),
            scaled=scaled,
            note=note,
            run_started=self._started,
            instructions=self._instructions,
        )
        self.log.add(measurement)
        figures = f"{seconds:.4g} s, {finished.peak_mib:.0f} MiB"
        print(f"  {dataset}, {contestant}, {task}: {figures} {note}", file=sys.stderr, flush=True)
