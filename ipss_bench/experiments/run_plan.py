"""Carries out one run, from its plan to its result folder."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ipss_bench.config.plan import Plan
from ipss_bench.errors import InputError
from ipss_bench.evaluation.judge_lists import try_user_metrics
from ipss_bench.evaluation.splits.folds import Folds
from ipss_bench.execution.executor import Executor
from ipss_bench.execution.task_store import TaskStore
from ipss_bench.experiments.claims.claims_file import Claims, claims_for
from ipss_bench.experiments.cold_start import cold_start
from ipss_bench.experiments.comparison import Findings, compare
from ipss_bench.experiments.repeat_files import run_files
from ipss_bench.experiments.run_info import run_info
from ipss_bench.experiments.run_time import run_wait
from ipss_bench.report.background import Draw, draw_here
from ipss_bench.results.destination import claimed, refuse_own_files
from ipss_bench.results.folder import ResultSet
from ipss_bench.similarity.compiler import compile_afresh
from ipss_bench.util.atomic import Content
from ipss_bench.util.long_waits import Wait
from ipss_bench.util.progress import Step

Experiment = Callable[[Plan, Folds, Executor, Claims | None], Findings]


def run_plan(
    plan: Plan,
    folder: Path | None,
    executor: Executor,
    *,
    force: bool = False,
    draw: Draw = draw_here,
    experiment: Experiment | None = None,
    command: str = "run",
    wait: Wait | None = None,
) -> ResultSet:
    """Return a plan's results, and write them to the folder if there is one.

    Unless `experiment` is given, the config decides between a comparison and a cold start.
    `command` is the word with which the record says how to repeat the run. A study gives
    the `wait` for all its runs, which is announced in place of this one's.
    """
    plan, folds = plan.loaded()
    if experiment is None:
        experiment = cold_start if plan.config.cold_start else compare
    claims = claims_for(plan)
    info = run_info(plan, folds, claims, command)

    if folder is None:
        own_wait = check_before_work(plan, folds, executor)
        executor.wait = wait or own_wait
        executor.store = None
        findings = experiment(plan, folds, executor, claims)
        return ResultSet(tables=findings.tables | findings.statistics(), info=info | findings.info)

    refuse_own_files(folder, plan.input_files())
    # The copies are read now, since their files may be edited while the run works.
    inputs = run_files(plan, folder, command, claims)
    with claimed(folder, plan.origin.file, force, info, command) as destination:
        own_wait = check_before_work(plan, folds, executor)
        executor.wait = wait or own_wait
        store = executor.store = TaskStore(folder)
        findings = experiment(plan, folds, executor, claims)
        results = ResultSet(tables=findings.tables, info=info | findings.info, folder=folder)
        # Another process may draw the figures while this one computes the statistics.
        finish_figures = draw(results)
        with Step("testing significance"):
            results = replace(results, tables=results.tables | findings.statistics())
        with Step("writing the results"):
            # The CSVs come first, since the figures may not be ready yet.
            files: dict[str, Content] = {
                **results.csv_files(),
                **finish_figures(),
                **findings.files,
            }
            written_info = destination.publish(results, files, inputs)
        store.keep_only(executor.used)
    return replace(results, info=written_info)


def check_before_work(plan: Plan, folds: Folds, executor: Executor) -> Wait:
    """Try users' code, refuse a run that would not fit in memory, and return its wait."""
    if executor.jobs is not None and executor.jobs < 1:
        raise InputError(f"jobs must be at least 1, not {executor.jobs}.")
    if executor.fresh:
        compile_afresh()

    fold = folds.fold(1)
    if plan.list_protocol:
        try_user_metrics(fold, plan.list_protocol)
    train = fold.training  # not even a check may show a test rating to a model
    for label, trial in plan.trials.items():
        trial.model.check(train, label)

    tasks = [[trial] for trial in plan.trials.values()]
    executor.check_memory(folds, tasks, plan.config.memory_gib, tuning=plan.config.tune is not None)
    return run_wait(plan, fold, len(folds))
