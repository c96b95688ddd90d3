"""Starts each contestant's process and logs what it took. Loads no ratings itself, so it stays small."""

import json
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
from benchmarks.speed.workload import OURS, split_of
from ipss_bench.errors import BenchError

# A command is run again until this much time has gone on it. The median counts, not the best: a peer's long
# run averages the machine's noise, and ours should be no luckier.
_ENOUGH_SECONDS = 35
_MOST_RUNS = 5


class Bench:
    def __init__(self, log: Log, scratch: Path, only: Sequence[str]) -> None:
        self.log, self.scratch, self.section = log, scratch, ""
        self._only, self._started = only, datetime.now().isoformat(timespec="seconds")
        self._sources: dict[str, str] = {}

    def among(self, *datasets: str) -> list[str]:
        """Those that were asked for and can be had."""
        return list(available(name for name in datasets if not self._only or name in self._only))

    def source(self, dataset: str) -> str:
        """The name or file to read. The first call also saves the folds for the peers."""
        if dataset not in self._sources:
            finished, answers = self._work("prepare.prepare", dataset=dataset)
            if finished.failure:
                raise BenchError(f"{dataset} could not be prepared: {finished.failure}")
            [(self._sources[dataset], size)] = answers
            self.log.sizes[dataset] = Size(*size)
        return self._sources[dataset]

    def config(self, dataset: str, name: str, **settings: Any) -> str:
        source = self.source(dataset)
        config = {"dataset": source if source == dataset else {"path": source}, "split": split_of(dataset)}
        path = self.scratch / f"{dataset}-{name}.yaml"
        path.write_text(yaml.safe_dump(config | settings))
        return str(path)

    def run(self, dataset: str, task: str, config: str, *options: str, **how: Any) -> None:
        """Times `ipss-bench run`, with figures and with no result reused."""
        self.command(
            dataset, task, "run", config, "--out", self.results_of(config), "--fresh", *options, **how
        )

    def results_of(self, config: str) -> str:
        return str(self.scratch / "results" / Path(config).stem)

    def command(
        self,
        dataset: str,
        task: str,
        *words: str,
        once: bool = False,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        runs: list[Finished] = []
        while len(runs) < (1 if once else _MOST_RUNS) and sum(run.seconds for run in runs) < _ENOUGH_SECONDS:
            runs.append(
                measure([sys.executable, "-m", "ipss_bench", *words], self.scratch, environment or {})
            )
        median = sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
        kept = next((run for run in runs if run.failure), median)
        self._record(dataset, OURS, task, kept.seconds, kept, note=f"median of {len(runs)}" * (len(runs) > 1))

    def warm_up(self, *words: str) -> None:
        """Runs a command untimed, so that its compiled code is on disk."""
        measure([sys.executable, "-m", "ipss_bench", *words], self.scratch, {})

    def call(self, dataset: str, contestant: str, task: str, **arguments: Any) -> None:
        """Logs each `Timing` that a function of `benchmarks.speed.tasks` yields."""
        self.source(dataset)
        finished, timings = self._work(task, dataset=dataset, **arguments)
        for name, seconds, scaled, note in timings or [(task, nan, False, "")]:
            self._record(dataset, contestant, name, seconds, finished, scaled, note)

    def _work(self, task: str, **arguments: Any) -> tuple[Finished, list[Any]]:
        answer = self.scratch / "answer.json"
        command = [sys.executable, "-m", "benchmarks.speed.worker", task, json.dumps(arguments), str(answer)]
        finished = measure(command, self.scratch, {"PYTHONPATH": str(ROOT)})
        return finished, [] if finished.failure else json.loads(answer.read_text())

    def _record(
        self,
        dataset: str,
        who: str,
        task: str,
        seconds: float,
        run: Finished,
        scaled: bool = False,
        note: str = "",
    ) -> None:
        if run.failure:
            seconds, note = nan, f"failed: {run.failure}"
        peak = round(run.peak_mib, 1)
        self.log.add(
            Measurement(self.section, dataset, who, task, seconds, peak, scaled, note, self._started)
        )
        print(
            f"  {dataset}, {who}, {task}: {seconds:.4g} s, {peak:.0f} MiB {note}", file=sys.stderr, flush=True
        )
