"""Estimates how long an experiment takes, from its models' formulas, and what would shorten it."""

from collections.abc import Sequence
from math import prod

from ipss_bench.config.plan import Plan
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.trials import Trial
from ipss_bench.evaluation.tuner import Tuner
from ipss_bench.experiments.cold_start_plan import cold_start_plan
from ipss_bench.util.long_waits import Wait
from ipss_bench.util.ranges import Range

# A coordinate search tries a setting's values together, and a kNN's then often share one pass.
_SHARED_PASS_SHARE = 0.5


def run_wait(plan: Plan, fold: Fold, fold_count: int) -> Wait:
    """Return the wait for a comparison or a cold start, whose folds are all like this one."""
    if plan.config.cold_start:
        plan = cold_start_plan(plan)
    trials = plan.trials | plan.baselines
    seconds = {label: task_seconds([trial], fold) for label, trial in trials.items()}
    without_lists = sum(trial.model.seconds(fold.train) for trial in trials.values())
    lists_dominate = plan.list_protocol is not None and sum(seconds.values()) > 2 * without_lists

    remedies = []
    if plan.config.tune:
        for entry in plan.entries:
            seconds[entry.label] += _search_seconds(plan.tuner(entry), fold)
        remedies.append("lower tune.budget")
    if lists_dominate:
        remedies.append("judge the lists of fewer users with ranking.users")
    if plan.config.cold_start:
        remedies.append("list fewer numbers in cold_start.kept")
    elif fold_count > 1:
        remedies.append(_fewer_folds(plan))
    slowest = max(plan.labels, key=seconds.__getitem__)
    if len(plan.labels) > 1 and seconds[slowest] > sum(seconds.values()) / 2:
        remedies.append(f"leave out {slowest}, which takes most of the time")
    if not remedies:
        remedies.append("keep fewer items with dataset.min_item_ratings")
    return Wait(
        subject="This run",
        seconds=fold_count * sum(seconds.values()),
        remedy=", or ".join(remedies[:2]),
    )


def study_wait(runs: Sequence[Wait]) -> Wait:
    """Return the wait for all of a study's runs, with the remedy of the longest."""
    longest = max(runs, key=lambda run: run.seconds)
    return Wait(
        subject="This study",
        seconds=sum(run.seconds for run in runs),
        remedy=f"list fewer values under vary, or {longest.remedy}",
    )


def task_seconds(trials: Sequence[Trial], fold: Fold, most_users: int | None = None) -> float:
    """Return one core's seconds for trials that share one fit, with lists for `most_users`."""
    seconds = trials[0].model.seconds(fold.train)
    for trial in trials:
        if trial.lists and "lists" in trial.model.abilities(fold.train.feedback):
            limits = [len(fold.test_users), trial.lists.users, most_users]
            users = min(limit for limit in limits if limit is not None)
            seconds += trial.model.list_seconds(fold.train, users)
    return seconds


def _search_seconds(tuner: Tuner, fold: Fold) -> float:
    """Return one core's seconds for the candidates that a search tries on one fold."""
    budget = tuner.tune.budget
    sizes = [budget if isinstance(axis, Range) else len(axis) for axis in tuner.space().values()]
    candidates = min(budget, prod(sizes))
    if candidates == 1:
        return 0
    trial = tuner.trial(tuner.start())
    if not tuner.tune.ranks:
        trial = trial._replace(lists=None)
    seconds = candidates * task_seconds([trial], fold, most_users=tuner.tune.users)
    if trial.model.kind == "measure" and tuner.tune.method == "coordinate":
        return _SHARED_PASS_SHARE * seconds
    return seconds


def _fewer_folds(plan: Plan) -> str:
    """Return the change to the split that leaves fewer folds."""
    if plan.split.method == "temporal":
        return "lower split.windows"
    return "test on one part with split.method: holdout"
