"""The ordinary experiment: every measure on every fold, as configured or tuned."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from ipss_bench.data.splits import Split
from ipss_bench.evaluation.baselines import baselines
from ipss_bench.evaluation.settings import Ranking
from ipss_bench.evaluation.significance import estimates, significance
from ipss_bench.evaluation.trials import evaluate
from ipss_bench.experiment import tables
from ipss_bench.experiment.cells import Work
from ipss_bench.experiment.plan import Plan
from ipss_bench.experiment.workshop import Workshop, only
from ipss_bench.paper.protocols import paper_experiment
from ipss_bench.paper.verdicts import claims_table
from ipss_bench.tuning.tuner import tune_and_test

Tables = dict[str, pd.DataFrame]


class Findings(NamedTuple):
    tables: Tables
    info: dict[str, Any]  # added to run.json
    statistics: Callable[[], Tables] = dict  # tables that no figure needs, made while those are drawn


def compare(plan: Plan, split: Split, workshop: Workshop) -> Findings:
    config, tune, ranking = plan.config, plan.config.tune, plan.config.ranking
    works: dict[str | None, Work] = {
        entry.label: partial(tune_and_test, plan.tuner(entry))
        if tune
        else partial(evaluate, [plan.trial(entry)])
        for entry in plan.entries
    }
    if tune:
        ranking = Ranking(**{**dict(ranking), "n": tune.n}) if ranking and tune.ranks else None
    cells = workshop.compute(
        "run", split, {**works, None: partial(baselines, config.predictor.round, ranking)}
    )
    tallies = {entry.label: only(cells[entry.label]) for entry in plan.entries}

    if tune:
        found = {"tuned": tables.tuned_table(tallies, tune.ranks)}
    else:
        found = {
            "accuracy": tables.accuracy_table(tallies),
            "ranking": tables.ranking_table(tallies),
            "popularity": tables.popularity_table(tallies),
        }
    found = {name: table for name, table in found.items() if len(table)} | tables.baseline_tables(
        only(cells[None])
    )
    return Findings(found, {}, partial(_statistics, plan, tallies))


def _statistics(plan: Plan, tallies: tables.Tallies) -> Tables:
    if paper := paper_experiment(plan):
        known = {label: estimates(folds) for label, folds in tallies.items()}
        claims = claims_table(paper["dataset"], known)
        return {"claims": claims, "significance": significance(tallies, plan.against, known)}
    return {"significance": significance(tallies, plan.against)}
