"""The ordinary experiment: every method on every fold, as configured or tuned."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

from ipss_bench.config.plan import Plan
from ipss_bench.evaluation.significance import estimates, significance
from ipss_bench.evaluation.splits.folds import Folds
from ipss_bench.evaluation.trials import evaluate
from ipss_bench.evaluation.tuner import tune_and_test, validation_split
from ipss_bench.execution.executor import Executor
from ipss_bench.execution.tasks import Work
from ipss_bench.experiments.claims.claims_file import Claims
from ipss_bench.experiments.claims.verdicts import claims_table
from ipss_bench.experiments.exports import export_files
from ipss_bench.experiments.fold_tables import (
    FoldResults,
    Tables,
    group_tables,
    overall_tables,
    timings_table,
)
from ipss_bench.experiments.tuning_record import trials_table, tuning_info
from ipss_bench.results.schema import Trait


class Findings(NamedTuple):
    """What one kind of experiment hands back to be drawn and written."""

    tables: Tables
    info: dict[str, Any]  # added to run.json
    statistics: Callable[[], Tables] = dict  # makes more tables, while the figures are drawn
    files: Mapping[str, Iterable[bytes]] = {}  # exports, made as they are written


def compare(plan: Plan, folds: Folds, executor: Executor, claims: Claims | None) -> Findings:
    """Evaluate every entry and baseline on every fold, and return their tables."""
    save = plan.config.save if executor.store else ()  # exports need a folder to go in
    works = _entry_works(plan, folds, save)
    baselines = plan.baselines
    for label, trial in baselines.items():
        works[label] = partial(evaluate, [trial])
    results = executor.compute_single("run", folds, works)

    entry_results = {label: results[label] for label in plan.labels}
    tables = overall_tables(results, baselines, _traits(plan))
    tables["timings"] = timings_table(entry_results)
    info = {}
    if plan.config.tune:
        tables["trials"] = trials_table(entry_results)
        info["tuning"] = tuning_info(plan, entry_results)
    return Findings(
        tables=tables,
        info=info,
        statistics=partial(_statistics, plan, results, claims),
        files=export_files(save, folds, entry_results, executor.bulk) if save else {},
    )


def _entry_works(plan: Plan, folds: Folds, save: Collection[str]) -> dict[str, Work]:
    """Return what is to be done on a fold for each entry: tune and test it, or only test it."""
    keep = tuple(name for name in ("predictions", "lists") if name in save)
    works: dict[str, Work] = {}
    for entry in plan.entries:
        if plan.config.tune:
            validation = validation_split(plan.split, folds, plan.config.tune)
            works[entry.label] = partial(tune_and_test, plan.tuner(entry), validation, keep=keep)
        else:
            works[entry.label] = partial(evaluate, [plan.trial(entry)], keep=keep)
    return works


def _traits(plan: Plan) -> list[Trait]:
    """Return the traits that choose the run's tables. Those left empty are not written."""
    return ["comparison", "tuned" if plan.config.tune else "untuned", "errors", "lists"]


def _statistics(plan: Plan, results: FoldResults, claims: Claims | None) -> Tables:
    """Return the tables that no figure of the folder needs: tests, claims and errors by group."""
    entry_results = {label: results[label] for label in plan.labels}
    # Estimates are large, so all are held at once only if claims will need them again.
    known = {label: estimates(folds) for label, folds in entry_results.items()} if claims else {}
    tables = {"significance": significance(entry_results, plan.against, known)}
    if claims:
        tables["claims"] = claims_table(claims.claims, results, known)
    if plan.list_protocol and plan.list_protocol.groups:
        from ipss_bench.experiments.list_groups import tables_by_group  # seldom needed

        tables |= tables_by_group(plan, results)
    return tables | group_tables(results, plan.baselines, _traits(plan))
