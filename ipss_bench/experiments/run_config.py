"""Runs a config: once, or as a study, with a run for each combination of its `vary`."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ipss_bench.config.combinations import Combination, combinations, described, naming
from ipss_bench.config.origin import ConfigInput, Origin
from ipss_bench.config.overrides import Overrides
from ipss_bench.config.plan import Plan, plan_from
from ipss_bench.execution.executor import Executor
from ipss_bench.experiments.claims.claims_file import check_claimed_datasets, claims_for
from ipss_bench.experiments.repeat_files import study_files
from ipss_bench.experiments.run_info import command_line, run_info
from ipss_bench.experiments.run_plan import check_before_work, run_plan
from ipss_bench.experiments.run_time import study_wait
from ipss_bench.report.background import Draw, draw_here
from ipss_bench.report.summary import summary_table
from ipss_bench.results.destination import check_folder, claimed
from ipss_bench.results.folder import ResultSet
from ipss_bench.results.record import runs_of, tables_digest
from ipss_bench.util.log import note, notes_once
from ipss_bench.util.long_waits import Wait


class _CheckedRun(NamedTuple):
    """One run of a study, before any work."""

    plan: Plan  # loaded
    info: dict[str, Any]  # its record, with the study's command
    wait: Wait


def run_config(
    config: ConfigInput,
    out: str | os.PathLike[str] | None,
    overrides: Overrides | None,
    executor: Executor,
    force: bool = False,
    draw: Draw = draw_here,
) -> ResultSet:
    """Return a config's results, and write them to the folder `out` if there is one."""
    origin = Origin.of(config, overrides)
    folder = None if out is None else Path(out)
    study = combinations(origin)
    if study:
        check_claimed_datasets([combination.plan for combination in study])
        return _run_study(origin, study, folder, executor, force=force, draw=draw)
    plan = plan_from(origin)
    check_claimed_datasets([plan])
    return run_plan(plan, folder, executor, force=force, draw=draw)


def _run_study(
    origin: Origin,
    study: Sequence[Combination],
    folder: Path | None,
    executor: Executor,
    *,
    force: bool,
    draw: Draw,
) -> ResultSet:
    """Check every combination, then run each in a folder of its own, and summarise them all."""
    command = command_line("run", origin)
    notes_made: set[str] = set()
    with notes_once(notes_made):
        checked = [_checked(each, command, folder, executor, force) for each in study]
    info = _study_info(study, [run.info for run in checked])
    wait = study_wait([run.wait for run in checked])
    inputs = study_files(origin, [run.plan for run in checked], folder) if folder else {}

    holding_folder = claimed(folder, origin.file, force, info) if folder else nullcontext()
    with holding_folder as destination:
        runs = []
        for number, each in enumerate(study, 1):
            note(f"Run {number} of {len(study)}: {described(each.settings)}")
            own_folder = folder / each.folder if folder else None
            own_executor = replace(executor, used=set())
            with naming(each.settings), notes_once(set(notes_made)):
                run = run_plan(
                    each.plan, own_folder, own_executor, force=force, draw=draw, wait=wait
                )
            runs.append(run)

        for listed, run in zip(runs_of(info), runs, strict=True):
            listed["digest"] = tables_digest(run.info)
        info["identity"] = [[run.info["identity"], tables_digest(run.info)] for run in runs]
        tables = {"summary": _summary(study, runs)}
        results = ResultSet(tables=tables, info=info, folder=folder, runs=tuple(runs))
        if destination is None:
            return results
        finish_figures = draw(results)
        files = results.csv_files() | finish_figures()
        return replace(results, info=destination.publish(results, files, inputs))


def _checked(
    combination: Combination, command: str, folder: Path | None, executor: Executor, force: bool
) -> _CheckedRun:
    """Return what the study needs to know of a run, unless it is refused.

    Its ratings are dropped again, so that a study holds one data set at a time.
    """
    with naming(combination.settings):
        plan, folds = combination.plan.loaded()
        info = run_info(plan, folds, claims_for(plan), "run") | {"command": command}
        if folder:
            check_folder(folder / combination.folder, plan.origin.file, force, info)
        wait = check_before_work(plan, folds, replace(executor, fresh=False))
    return _CheckedRun(plan=plan, info=info, wait=wait)


def _study_info(study: Sequence[Combination], infos: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return a study's record, which takes other keys, such as `config`, from its first run."""
    runs = [{"folder": each.folder, "settings": each.settings} for each in study]
    papers = [info["paper"] for info in infos if info["paper"]]
    labels = []
    for info in infos:
        labels += info["labels"]
    data = [info["data"] for info in infos]
    return infos[0] | {
        "vary": {"keys": list(study[0].settings), "runs": runs},
        "paper": papers[0] | {"protocol": None} if papers else None,
        "labels": list(dict.fromkeys(labels)),
        "data": {
            "name": ", ".join(dict.fromkeys(each["name"] for each in data)),
            "digests": list(dict.fromkeys(each["digest"] for each in data)),
            "synthetic": any(each["synthetic"] for each in data),
        },
    }


def _summary(study: Sequence[Combination], runs: Sequence[ResultSet]) -> pd.DataFrame:
    """Return summary.csv: each run's summary, after a column for each varied key."""
    rows = []
    for combination, run in zip(study, runs, strict=True):
        for row in summary_table(run).to_dict("records"):
            rows.append(combination.settings | row)
    return pd.DataFrame(rows)
