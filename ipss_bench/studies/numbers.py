"""Names the numbers that a run gives, so that they can be asked for before it starts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ipss_bench.config.plan import Plan
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.evaluation.settings import Key, k_distance
from ipss_bench.evaluation.trials import Trial
from ipss_bench.metrics import METRICS
from ipss_bench.models.base import Variant


class Number(NamedTuple):
    label: str
    key: Key


def trial_of(plan: Plan, label: str) -> Trial:
    """Of an entry or a baseline."""
    entry = next((entry for entry in plan.entries if entry.label == label), None)
    return plan.trial(entry) if entry else plan.baselines()[label]


def numbers(plan: Plan, label: str, metric: str) -> list[Number]:
    spec, errors, lists = trial_of(plan, label)
    ns: tuple[int | None, ...]
    if METRICS[metric].kind == "errors":
        variants, ns = spec.rating_variants, (None,) * bool(errors)
    else:
        variants, ns = spec.list_variants, lists.n if lists and metric in lists.metrics else ()
    if plan.config.tune and variants:
        variants = [Variant()]
    return [Number(label, Key(metric, k, n, score)) for k, score in variants for n in ns]


def reported(plan: Plan, among: list[Number]) -> Number:
    """The one that summaries show: nearest to the reported k and N, under the first score."""
    k, n = plan.reported["k"], plan.reported["n"]
    return min(among, key=lambda number: (k_distance(number.key.k, k), k_distance(number.key.n, n)))


def fold_means(results: Sequence[FoldResult]) -> dict[Key, float]:
    folds = [result.values() for result in results]
    return dict(zip(folds[0], np.mean([[*each.values()] for each in folds], axis=0).tolist(), strict=True))


def metric_name(metric: str) -> str:
    """As it is written inside a sentence."""
    title = METRICS[metric].title
    return title.lower() if title[1:].islower() else title
