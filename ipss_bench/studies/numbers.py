"""Names the numbers that a run gives, so that they can be asked for before it starts."""

from typing import NamedTuple

from ipss_bench.config.plan import Plan
from ipss_bench.evaluation.settings import Key
from ipss_bench.evaluation.trials import Trial
from ipss_bench.metrics import METRICS
from ipss_bench.models.base import Variant
from ipss_bench.results.schema import k_distance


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


def metric_name(metric: str) -> str:
    """As it is written inside a sentence."""
    title = METRICS[metric].title
    return title.lower() if title[1:].islower() else title
