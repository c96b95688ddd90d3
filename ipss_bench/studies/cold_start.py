"""The cold-start experiment: every measure on new items and new users, by how many ratings they have."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pandas as pd

from ipss_bench.config.plan import Plan
from ipss_bench.data.splits import Split
from ipss_bench.evaluation.significance import LEVEL, significance
from ipss_bench.evaluation.trials import evaluate
from ipss_bench.execution.executor import Executor, only
from ipss_bench.execution.tasks import Work
from ipss_bench.report.means import ERRORS, loss, sanity_measure
from ipss_bench.studies.claims import verdicts
from ipss_bench.studies.claims.protocols import has_paper_measures
from ipss_bench.studies.cold_start_split import among_new_items, newcomers
from ipss_bench.studies.comparison import Findings
from ipss_bench.studies.tables import FoldResults

METRICS = ["mae", "rmse", "coverage", "recall"]
_JUDGED = {"rmse": "RMSE", "recall": "recall"}


class _Outcome(NamedTuple):
    """How the reference measure fares on one side, in one metric's mean over the counts kept."""

    side: str
    metric: str
    wins: int
    losses: int
    rivals: int
    loses_to_sanity: bool

    @property
    def name(self) -> str:
        return _JUDGED[self.metric]

    @property
    def verdict(self) -> str:
        return verdicts.cold_start_verdict(self.wins, self.losses, self.rivals)


def cold_start(plan: Plan, split: Split, executor: Executor) -> Findings:
    plan = plan.as_reported()
    config, settings, ranking = plan.config, plan.config.cold_start, plan.config.ranking
    assert settings
    if ranking:
        # With one rating kept, all of a user's predictions are equal, so they are the last resort as a score.
        score = min(ranking.score, key=lambda score: score == "prediction")
        ranking = ranking.model_copy(update={"score": (score,)})
        plan = replace(plan, config=config.model_copy(update={"ranking": ranking}))
    trials = {entry.label: plan.trial(entry) for entry in plan.entries} | plan.baselines()
    splitters = {side: newcomers(split.ratings, side, settings) for side in settings.sides}
    tables, tests = [], []
    outcomes: list[_Outcome] = []
    for side, splitter in splitters.items():
        works: dict[str, Work] = {label: partial(evaluate, [trial]) for label, trial in trials.items()}
        if side == "item" and ranking and ranking.candidates == "all":
            works = {
                label: partial(among_new_items, work, ranking.protocol()) for label, work in works.items()
            }
        everyone = {label: only(folds) for label, folds in executor.compute("cold", splitter, works).items()}
        fold_results = {entry.label: everyone[entry.label] for entry in plan.entries}
        tables.append(_table(side, settings.kept, everyone))
        for at, kept in enumerate(settings.kept):
            found = significance({label: [folds[at]] for label, folds in fold_results.items()}, plan.against)
            tests.append(found[found["metric"].isin(METRICS)].assign(side=side, kept=kept))
        outcomes += _outcomes(side, fold_results, plan.against, tables[-1])

    tested = pd.concat(tests, ignore_index=True)
    results = {
        "cold-start": pd.concat(tables, ignore_index=True),
        "cold-start-significance": tested[["side", "kept", *tested.columns[:-2]]],
    }
    is_papers = has_paper_measures(plan) and plan.against == "ipss"
    if is_papers:
        results["claims"] = _claims(outcomes)
    verdict = " ".join(_sentence(each, plan.against, is_papers) for each in outcomes)
    return Findings(results, {"verdict": verdict})


def _table(side: str, counts: tuple[int, ...], everyone: FoldResults) -> pd.DataFrame:
    rows = [
        {"side": side, "kept": kept, "measure": label} | {key.metric: value for key, value in values.items()}
        for at, kept in enumerate(counts)
        for label, folds in everyone.items()
        if (values := folds[at].values())
    ]
    return pd.DataFrame(rows).reindex(columns=["side", "kept", "measure", *METRICS])


def _outcomes(side: str, fold_results: FoldResults, against: str, table: pd.DataFrame) -> Iterator[_Outcome]:
    tests, means = significance(fold_results, against), table.groupby("measure")[METRICS].mean()
    for metric in _JUDGED:
        if len(rows := tests[tests["metric"] == metric]):
            leads = loss(metric, rows.loc[rows["p_holm"] < 1 - LEVEL, "difference"])
            own, sanity = loss(metric, means.loc[[against, sanity_measure(metric)], metric])
            yield _Outcome(side, metric, sum(leads > 0), sum(leads < 0), len(rows), bool(own > sanity))


def _claims(outcomes: list[_Outcome]) -> pd.DataFrame:
    rows = [
        {
            "claim": f"Baselines that IPSS beats in {each.name} on new {each.side}s",
            "paper": each.rivals,
            "measured": each.wins,
            "verdict": each.verdict,
            "id": f"{each.metric}-new-{each.side}s",
            "kind": "cold start",
        }
        for each in outcomes
    ]
    return pd.DataFrame(rows, columns=verdicts.COLUMNS)


def _sentence(each: _Outcome, against: str, is_papers: bool) -> str:
    sanity = "the bias model" if each.metric in ERRORS else "plain popularity"
    return (
        f"In {each.name} on new {each.side}s, {against} is significantly better than {each.wins} of "
        f"{each.rivals} rivals and worse than {each.losses}{f' ({each.verdict})' * is_papers}"
        f"{f', and loses to {sanity}' * each.loses_to_sanity}."
    )
