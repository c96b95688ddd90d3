"""The cold-start experiment: every measure on new items and new users, by how many ratings they have."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import pandas as pd

from ipss_bench.data.splits import Split
from ipss_bench.evaluation.baselines import baselines
from ipss_bench.evaluation.significance import LEVEL, significance
from ipss_bench.evaluation.tally import Tally
from ipss_bench.evaluation.trials import evaluate
from ipss_bench.experiment.cells import Work
from ipss_bench.experiment.cold_start_division import among_new_items, newcomers
from ipss_bench.experiment.comparison import Findings
from ipss_bench.experiment.plan import Plan
from ipss_bench.experiment.tables import Tallies
from ipss_bench.experiment.workshop import Workshop, only
from ipss_bench.paper import verdicts
from ipss_bench.paper.protocols import has_paper_measures
from ipss_bench.report.means import ERRORS, loss, sanity_measure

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


def cold_start(plan: Plan, split: Split, workshop: Workshop) -> Findings:
    plan = plan.at_headline()
    config, settings, ranking = plan.config, plan.config.cold_start, plan.config.ranking
    assert settings
    if ranking:
        # With one rating kept, all of a user's predictions are equal, so they are the last resort as a score.
        score = min(ranking.score, key=lambda score: score == "prediction")
        ranking = ranking.model_copy(update={"score": (score,)})
    divisions = {side: newcomers(split.ratings, side, settings) for side in settings.sides}
    tables, tests = [], []
    outcomes: list[_Outcome] = []
    for side, division in divisions.items():
        works: dict[str | None, Work] = {
            entry.label: partial(evaluate, [plan.trial(entry)._replace(ranking=ranking)])
            for entry in plan.entries
        }
        works[None] = partial(baselines, config.predictor.round, ranking)
        if side == "item" and ranking and ranking.candidates == "all":
            works = {label: partial(among_new_items, work, ranking) for label, work in works.items()}
        cells = workshop.compute("cold", division, works)
        tallies = {entry.label: only(cells[entry.label]) for entry in plan.entries}
        tables.append(_table(side, settings.kept, tallies, only(cells[None])))
        for at, kept in enumerate(settings.kept):
            found = significance({label: [folds[at]] for label, folds in tallies.items()}, plan.against)
            tests.append(found[found["metric"].isin(METRICS)].assign(side=side, kept=kept))
        outcomes += _outcomes(side, tallies, plan.against, tables[-1])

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


def _table(side: str, counts: tuple[int, ...], tallies: Tallies, sanity: list[Tally]) -> pd.DataFrame:
    everyone: Mapping[str, list[Tally]] = {
        **{label: list(folds) for label, folds in tallies.items()},
        "bias": [Tally(errors=tally.errors) for tally in sanity],
        "popularity": [Tally(hits=tally.hits) for tally in sanity],
    }
    rows = [
        {"side": side, "kept": kept, "measure": label} | {key.metric: value for key, value in values.items()}
        for at, kept in enumerate(counts)
        for label, folds in everyone.items()
        if (values := folds[at].values())
    ]
    return pd.DataFrame(rows).reindex(columns=["side", "kept", "measure", *METRICS])


def _outcomes(side: str, tallies: Tallies, against: str, table: pd.DataFrame) -> Iterator[_Outcome]:
    tests, means = significance(tallies, against), table.groupby("measure")[METRICS].mean()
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
