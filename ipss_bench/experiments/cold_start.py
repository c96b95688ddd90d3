"""The cold-start experiment: every method on new items and new users, by their ratings so far."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import nan
from typing import NamedTuple

import pandas as pd

from ipss_bench.config.plan import Plan
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.evaluation.significance import significance
from ipss_bench.evaluation.splits.folds import Folds
from ipss_bench.evaluation.splits.newcomers import ColdStart
from ipss_bench.evaluation.trials import evaluate
from ipss_bench.execution.executor import Executor
from ipss_bench.experiments.claims.claims_file import Claims
from ipss_bench.experiments.claims.verdicts import claim_row, cold_start_verdict
from ipss_bench.experiments.cold_start_plan import cold_start_plan
from ipss_bench.experiments.comparison import Findings
from ipss_bench.experiments.numbers import metric_name
from ipss_bench.metrics import METRICS, Metric
from ipss_bench.report.names import BASELINE_PHRASES
from ipss_bench.results.schema import BASELINES, LEVEL
from ipss_bench.results.tables import make_table

_ResultsByLabel = Mapping[str, Sequence[FoldResult]]  # with a result for each fold


class _WinCounts(NamedTuple):
    """How many rivals are significantly worse than the reference, better, and tested at all."""

    wins: int
    losses: int
    rivals: int


def cold_start(plan: Plan, folds: Folds, executor: Executor, claims: Claims | None) -> Findings:
    """Return the tables and the conclusion of a config that has a `cold_start` block."""
    plan = cold_start_plan(plan)
    split = plan.config.cold_start
    assert split
    trials = {entry.label: plan.trial(entry) for entry in plan.entries} | plan.baselines
    works = {label: partial(evaluate, [trial]) for label, trial in trials.items()}
    results = executor.compute_single("cold", folds, works)

    table = _metrics_table(results, split, has_lists=plan.config.ranking is not None)
    tables = {"cold-start": table, "cold-start-significance": _tests_table(results, split, plan)}
    if claims:
        tables["claims"] = _claims_table(results, split, claims)

    sentences = []
    for side in split.sides:
        tests = significance(_on_side(results, split, side, plan.labels), plan.against)
        sentences += _sentences(side, tests, table[table["side"] == side], plan.metrics)
    if sentences:
        sentences.insert(0, "Tests are of the mean over the numbers of ratings kept.")
    return Findings(tables, {"verdict": " ".join(sentences)})


def _on_side(
    results: _ResultsByLabel, split: ColdStart, side: str, labels: Sequence[str]
) -> _ResultsByLabel:
    """Return these labels' results on the folds in which that side is new."""
    places = [at for at, (new, _) in enumerate(split.cases) if new == side]
    return {label: [results[label][at] for at in places] for label in labels}


def _metrics_table(results: _ResultsByLabel, split: ColdStart, has_lists: bool) -> pd.DataFrame:
    """Return each method's metrics for each side and number of ratings kept."""
    rows = []
    for at, (side, kept) in enumerate(split.cases):
        for label, by_fold in results.items():
            row: dict[str, object] = {"side": side, "kept": kept, "measure": label}
            row |= {key.metric: value for key, value in by_fold[at].values().items()}
            if not has_lists:
                row["recall"] = nan  # the column stays, empty
            rows.append(row)
    return make_table("cold-start", rows)


def _tests_table(results: _ResultsByLabel, split: ColdStart, plan: Plan) -> pd.DataFrame:
    """Return the significance tests for each side and number of ratings kept."""
    tests = []
    for at, (side, kept) in enumerate(split.cases):
        on_this_fold = {label: [results[label][at]] for label in plan.labels}
        tests.append(significance(on_this_fold, plan.against).assign(side=side, kept=kept))
    return make_table("cold-start-significance", pd.concat(tests, ignore_index=True))


def _claims_table(results: _ResultsByLabel, split: ColdStart, claims: Claims) -> pd.DataFrame:
    """Return each claim's verdict, from tests of the means over the numbers of ratings kept."""
    rows = []
    for claim in claims.claims:
        said = claim.said
        side = str(said.new).removesuffix("s")
        proposed = said.measure[0]
        tests = significance(_on_side(results, split, side, [*said.rivals, proposed]), proposed)
        tally = _tally(tests, METRICS[said.metric])
        verdict = cold_start_verdict(tally.wins, tally.losses, len(said.rivals))
        rows.append(claim_row(claim, tally.wins, verdict) | {"paper": len(said.rivals)})
    return make_table("claims", rows)


def _tally(tests: pd.DataFrame, metric: Metric) -> _WinCounts:
    """Return how the reference fares against its rivals in one metric."""
    rows = tests[tests["metric"] == metric.name]
    rivals_extra_loss = metric.loss(rows.loc[rows["p_holm"] < LEVEL, "difference"])
    return _WinCounts(
        wins=sum(rivals_extra_loss > 0), losses=sum(rivals_extra_loss < 0), rivals=len(rows)
    )


def _sentences(
    side: str, tests: pd.DataFrame, table: pd.DataFrame, metrics: Mapping[str, Metric]
) -> list[str]:
    """Return a sentence on one side's RMSE, and one on each of its list metrics."""
    sentences = []
    for name, rows in tests.groupby("metric", sort=False):
        metric = metrics[str(name)]
        if name != "rmse" and metric.kind != "lists":
            continue
        reference = rows["against"].iloc[0]
        tally = _tally(rows, metric)
        if tally.wins or tally.losses:
            outcome = (
                f"is significantly better than {tally.wins} of {tally.rivals} rivals "
                f"and worse than {tally.losses}"
            )
        else:
            outcome = "differs significantly from no rival"
        outcome += _loss_to_baseline(table, metric, reference)
        sentences.append(f"In {metric_name(metric.name)} on new {side}s, {reference} {outcome}.")
    return sentences


def _loss_to_baseline(table: pd.DataFrame, metric: Metric, label: str) -> str:
    """Return a clause on how often the metric's baseline beats the label, or nothing if never."""
    baseline = BASELINES[metric.kind]
    losses = metric.loss(table.pivot(index="kept", columns="measure", values=metric.name))
    times_beaten = sum(losses[label] > losses[baseline])
    if not times_beaten:
        return ""
    clause = f", and loses to {BASELINE_PHRASES[baseline]}"
    if times_beaten < len(losses):
        clause += f" at {times_beaten} of {len(losses)} numbers kept"
    return clause
