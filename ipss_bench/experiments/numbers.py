"""The names of the numbers that a run gives, by which they can be asked for before it starts."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from ipss_bench.config.plan import Plan
from ipss_bench.evaluation.protocol import Key
from ipss_bench.evaluation.trials import Trial
from ipss_bench.metrics import METRICS, kind_of
from ipss_bench.models.base import Readout
from ipss_bench.results.reported import Setting, reported_setting


class Number(NamedTuple):
    """The name of one mean over the folds: whose it is, and its metric, k, N and score."""

    label: str
    key: Key


def trial_of(plan: Plan, label: str) -> Trial:
    """Return the trial of the entry or the baseline that has this label."""
    if label in plan.trials:
        return plan.trials[label]
    return plan.baselines[label]


def numbers(plan: Plan, label: str, metric: str) -> list[Number]:
    """Return every number that the run will give one method in one metric. There may be none."""
    trial = trial_of(plan, label)
    lengths: Sequence[int | None]
    if kind_of(metric) == "errors":
        if trial.errors is None:
            return []
        readouts = trial.model.readouts("ratings", plan.feedback)
        lengths = [None]
    else:
        if trial.lists is None or metric not in trial.lists.metric_names:
            return []
        readouts = trial.model.readouts("lists", plan.feedback)
        lengths = trial.lists.n
    if plan.config.tune and readouts:
        readouts = [Readout()]  # tuning chooses the k and the score, so its numbers name neither
    return [
        Number(label, Key(metric=metric, k=readout.k, n=n, score=readout.score))
        for readout, n in product(readouts, lengths)
    ]


def reported_number(plan: Plan, among: list[Number]) -> Number:
    """Return the number that summaries show, of those that one method has in one metric."""
    by_setting = {
        Setting(k=number.key.k, n=number.key.n, score=number.key.score): number for number in among
    }
    return by_setting[reported_setting(list(by_setting), plan.headline)]


def metric_name(metric: str) -> str:
    """Return the metric's title as it is written inside a sentence, such as `recall` or `nDCG`."""
    if metric not in METRICS:
        return metric
    title = METRICS[metric].title
    return title.lower() if title[1:].islower() else title
