"""Computes the fold means of many variants of a config, with one pass over each similarity on each fold."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ipss_bench.config.entries import Entry
from ipss_bench.config.plan import Plan
from ipss_bench.data.splits import Split
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.evaluation.settings import Key
from ipss_bench.evaluation.trials import Trial, evaluate, grouped
from ipss_bench.execution.executor import Executor
from ipss_bench.metrics import ERROR_METRICS
from ipss_bench.models.knn.spec import KnnSpec
from ipss_bench.util.threads import Threads


class Question(NamedTuple):
    """The errors, or the lists under the first score, of one model on one data set."""

    dataset: str
    trial: Trial

    @property
    def score(self) -> str | None:
        return self.trial.spec.list_variants[0].score if self.trial.lists else None


Answers = Mapping[Question, Mapping[Key, float]]


def question(plan: Plan, entry: Entry | None, metric: str) -> Question:
    """With no entry, the question is about the baseline."""
    is_error = metric in ERROR_METRICS
    spec, errors, lists = (
        plan.trial(entry) if entry else plan.baselines()["bias" if is_error else "popularity"]
    )
    if isinstance(spec, KnnSpec):
        spec = replace(spec, scores=spec.scores[:1])
    return Question(plan.source_name, Trial(spec, errors, None) if is_error else Trial(spec, None, lists))


class Grid:
    """Questions sorted into tasks."""

    def __init__(self, questions: Iterable[Question], splits: Mapping[str, Split]) -> None:
        asked, self._splits = list(questions), splits
        self._tasks = {name: grouped(each.trial for each in asked if each.dataset == name) for name in splits}

    def check_memory(self, executor: Executor, limit_gib: float | None) -> None:
        for name, split in self._splits.items():
            executor.check_memory(split, self._tasks[name], limit_gib, keep=False)

    def answers(self, executor: Executor) -> Answers:
        answers = {}
        for name, tasks in self._tasks.items():
            works = {trials: partial(_totals, trials) for trials in tasks}
            for trials, folds in executor.compute("audit", self._splits[name], works).items():
                for trial, results in zip(trials, zip(*folds, strict=True), strict=True):
                    answers[Question(name, trial)] = _fold_means(results)
        return answers


def _totals(trials: Sequence[Trial], fold: Fold, threads: Threads) -> list[FoldResult]:
    """The audit makes no tests, so it drops the arrays by user that they would need."""
    return [result.totals_only() for result in evaluate(trials, fold, threads)]


def _fold_means(results: Sequence[FoldResult]) -> dict[Key, float]:
    folds = [result.values() for result in results]
    return dict(
        zip(folds[0], np.mean([[*values.values()] for values in folds], axis=0).tolist(), strict=True)
    )
