"""Runs an experiment from its config to its result folder."""

import json
import os
import platform
import shlex
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pandas as pd
import scipy

from ipss_bench import __version__
from ipss_bench.config.plan import Plan, make_plan
from ipss_bench.data.splits import Split
from ipss_bench.errors import InputError
from ipss_bench.execution import memory
from ipss_bench.execution.executor import Executor
from ipss_bench.execution.tasks import TaskStore, identity
from ipss_bench.models.knn.engine import Similarity
from ipss_bench.report.painter import Draw, draw_here
from ipss_bench.results.destination import claimed
from ipss_bench.results.folder import FORMAT_VERSION, Results
from ipss_bench.similarity.lookup import is_built_in
from ipss_bench.similarity.probe import probe
from ipss_bench.studies.claims.protocols import paper_experiment
from ipss_bench.studies.cold_start import cold_start
from ipss_bench.studies.comparison import Findings, compare
from ipss_bench.util.threads import available_cores

Study = Callable[[Plan, Split, Executor], Findings]


def run(
    config: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    force: bool = False,
    fresh: bool = False,
    scheduler: str | None = None,
) -> Results:
    """Runs a config, given as a file or a dict. Files are written only if `out` names a folder.

    The keywords are those of `ipss-bench run`; `overrides` maps dotted keys to values, as `--set` does.
    """
    return run_in(config, out, overrides, Executor(None, jobs, fresh, scheduler), force)


def run_in(
    config: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] | None,
    overrides: Mapping[str, Any] | None,
    executor: Executor,
    force: bool,
    draw: Draw = draw_here,
) -> Results:
    plan = make_plan(config, overrides)
    return conduct(plan, cold_start if plan.config.cold_start else compare, out, executor, force, draw)


def conduct(
    plan: Plan,
    study: Study,
    out: str | os.PathLike[str] | None,
    executor: Executor,
    force: bool = False,
    draw: Draw = draw_here,
    command: str = "run",
) -> Results:
    if executor.jobs is not None and executor.jobs < 1:
        raise InputError(f"jobs must be at least 1, not {executor.jobs}.")
    folder = None if out is None else Path(out)
    with claimed(folder, plan.file, force) if folder else nullcontext() as destination:
        split = plan.divide()
        _check_before_work(plan, split, executor)
        executor.store = TaskStore(folder) if folder else None
        findings = study(plan, split, executor)
        results = Results(findings.tables, _info(plan, split, command) | findings.info, folder)
        figures = draw(results) if destination else dict
        results = replace(results, tables=results.tables | findings.statistics())
        if destination and executor.store:
            results = replace(results, info=destination.publish(results, figures()))
            executor.store.keep_only(executor.used)
        return results


def _check_before_work(plan: Plan, split: Split, executor: Executor) -> None:
    if executor.scheduler is None:
        test_share = np.count_nonzero(split.tested_in) / len(split.ratings) / split.count
        cells, jobs = len(plan.entries) * split.count, executor.jobs or available_cores()
        needs = memory.estimate(split.ratings, test_share, [plan.trial(plan.entries[0])], cells, jobs)
        if plan.config.tune:
            needs["tuning"] = memory.estimate_tuning(split.ratings, cells, jobs)
        memory.refuse_if_too_large(needs, plan.config.memory_gib)
    labels = {Similarity(*entry.similarity[:2]): entry.label for entry in plan.entries}
    for (measure, params, _), label in labels.items():
        if not is_built_in(measure):
            probe(measure, dict(params), split.ratings, label)


def _info(plan: Plan, split: Split, command: str) -> dict[str, Any]:
    ratings, config = split.ratings, plan.resolved()
    sets = [word for key, value in plan.overrides.items() for word in ("--set", f"{key}={_typed(value)}")]
    return {
        "format_version": FORMAT_VERSION,
        "name": plan.name,
        "command": shlex.join(["ipss-bench", command, plan.file.as_posix(), *sets]) if plan.file else "",
        "config": json.loads(json.dumps(config)),
        "labels": [entry.label for entry in plan.entries],
        "against": plan.against,
        "headline": plan.headline,
        "data": {
            "name": Path(plan.source_name).name,
            "digest": ratings.digest(),
            "users": len(ratings.user_ids),
            "items": len(ratings.item_ids),
            "ratings": len(ratings),
            "scale": list(ratings.scale[:2]),
            "synthetic": plan.config.dataset.name == "synthetic",
        },
        "paper": paper_experiment(plan),
        "identity": identity([split, config, [entry.similarity for entry in plan.entries]]),
        "versions": {
            "ipss-bench": __version__,
            "python": platform.python_version(),
            **{library.__name__: library.__version__ for library in (numba, np, pd, scipy)},
        },
    }


def _typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=lambda other: type(other).__name__)
