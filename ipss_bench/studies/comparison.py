"""The ordinary experiment: every measure on every fold, as configured or tuned."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from ipss_bench.config.plan import Plan
from ipss_bench.data.splits import Split
from ipss_bench.evaluation.baselines import baselines
from ipss_bench.evaluation.settings import Ranking
from ipss_bench.evaluation.significance import estimates, significance
from ipss_bench.evaluation.trials import evaluate
from ipss_bench.evaluation.tuner import tune_and_test
from ipss_bench.execution.executor import Executor, only
from ipss_bench.execution.tasks import Work
from ipss_bench.studies import tables
from ipss_bench.studies.claims.protocols import paper_experiment
from ipss_bench.studies.claims.verdicts import claims_table

Tables = dict[str, pd.DataFrame]


class Findings(NamedTuple):
    tables: Tables
    info: dict[str, Any]  # added to run.json
    statistics: Callable[[], Tables] = dict  # tables that no figure needs, made while those are drawn


def compare(plan: Plan, split: Split, executor: Executor) -> Findings:
    config, tune, ranking = plan.config, plan.config.tune, plan.config.ranking
    works: dict[str | None, Work] = {
        entry.label: partial(tune_and_test, plan.tuner(entry))
        if tune
        else partial(evaluate, [plan.trial(entry)])
        for entry in plan.entries
    }
    if tune:
        ranking = Ranking(**{**dict(ranking), "n": tune.n}) if ranking and tune.ranks else None
    cells = executor.compute(
        "run", split, {**works, None: partial(baselines, config.predictor.round, ranking)}
    )
    fold_results = {entry.label: only(cells[entry.label]) for entry in plan.entries}

    if tune:
        found = {"tuned": tables.tuned_table(fold_results, tune.ranks)}
    else:
        found = {
            "accuracy": tables.accuracy_table(fold_results),
            "ranking": tables.ranking_table(fold_results),
            "popularity": tables.popularity_table(fold_results),
        }
    found = {name: table for name, table in found.items() if len(table)} | tables.baseline_tables(
        only(cells[None])
    )
    return Findings(found, {}, partial(_statistics, plan, fold_results))


def _statistics(plan: Plan, fold_results: tables.FoldResults) -> Tables:
    if paper := paper_experiment(plan):
        known = {label: estimates(folds) for label, folds in fold_results.items()}
        claims = claims_table(paper["dataset"], known)
        return {"claims": claims, "significance": significance(fold_results, plan.against, known)}
    return {"significance": significance(fold_results, plan.against)}
