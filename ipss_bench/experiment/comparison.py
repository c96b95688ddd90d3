"""The ordinary experiment: every measure on every fold, as configured or tuned."""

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


class Findings(NamedTuple):
    tables: dict[str, pd.DataFrame]
    info: dict[str, Any]  # added to run.json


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
    known = None
    if paper := paper_experiment(plan):
        known = {label: estimates(folds) for label, folds in tallies.items()}
        found["claims"] = claims_table(paper["dataset"], known)
    return Findings(found | {"significance": significance(tallies, plan.against, known)}, {})
