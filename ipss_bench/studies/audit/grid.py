"""Computes the fold means of many variants of a config, with one pass over each similarity on each fold."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ipss_bench.config.entries import Entry
from ipss_bench.config.plan import Plan
from ipss_bench.data.splits import Split
from ipss_bench.evaluation.baselines import baselines
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.evaluation.settings import ERROR_METRICS, Key, Ranking
from ipss_bench.evaluation.trials import Trial, evaluate
from ipss_bench.execution import memory
from ipss_bench.execution.executor import Executor
from ipss_bench.execution.tasks import Work
from ipss_bench.models.knn.engine import Similarity
from ipss_bench.models.knn.settings import Score
from ipss_bench.util.threads import Threads, available_cores


class Sanity(NamedTuple):
    """All that the sanity models depend on."""

    step: float | None
    ranking: Ranking | None


class Question(NamedTuple):
    """The errors, or the lists, of one measure or of the sanity model."""

    dataset: str
    trial: Trial | Sanity  # its ranking has no score, so that scores can share their neighbours
    score: Score | None = None


Answers = Mapping[Question, Mapping[Key, float]]
_Cell = dict[Any, list[Question]]  # by trial, all of one similarity or all of the sanity models


def question(plan: Plan, entry: Entry | None, metric: str) -> Question:
    """What the metric does not depend on is left out, so that variants alike in the rest are one question."""
    name, predictor, ranking = plan.source_name, plan.config.predictor, plan.config.ranking
    if metric in ERROR_METRICS or ranking is None:
        return Question(
            name, plan.trial(entry)._replace(ranking=None) if entry else Sanity(predictor.round, None)
        )
    unscored = ranking.model_copy(update={"score": ()})
    if entry is None:
        return Question(name, Sanity(None, unscored))
    predictor = predictor.model_copy(update={"round": None, "fallback": None})
    return Question(name, Trial(entry.similarity, predictor, (), unscored), ranking.score[0])


class Survey:
    """Questions sorted into cells."""

    def __init__(self, questions: Iterable[Question], splits: Mapping[str, Split]) -> None:
        self._splits = splits
        self._cells: dict[str, dict[Similarity | None, _Cell]] = {name: {} for name in splits}
        for asked in dict.fromkeys(questions):
            shared = Similarity(*asked.trial.similarity[:2]) if isinstance(asked.trial, Trial) else None
            self._cells[asked.dataset].setdefault(shared, defaultdict(list))[asked.trial].append(asked)

    def refuse_if_too_large(self, jobs: int | None, limit_gib: float | None) -> None:
        for name, split in self._splits.items():
            largest = max((_scored(cell) for shared, cell in self._cells[name].items() if shared), key=len)
            share = np.count_nonzero(split.tested_in) / len(split.ratings) / split.count
            threads = jobs or available_cores()
            # A finished cell keeps nothing by user, so only the running ones count.
            running = memory.cells_at_once(split.ratings, threads)
            needs = memory.estimate(split.ratings, share, largest, running, threads)
            memory.refuse_if_too_large(needs, limit_gib)

    def answers(self, executor: Executor) -> Answers:
        answers: dict[Question, Mapping[Key, float]] = {}
        for name, cells in self._cells.items():
            works: dict[Similarity | None, Work] = {
                shared: partial(
                    _totals, partial(evaluate, _scored(cell)) if shared else partial(_sanity, [*cell])
                )
                for shared, cell in cells.items()
            }
            for shared, folds in executor.compute("audit", self._splits[name], works).items():
                for questions, fold_results in zip(
                    cells[shared].values(), zip(*folds, strict=True), strict=True
                ):
                    answers |= dict.fromkeys(questions, _fold_means(fold_results))
        return answers


def _scored(cell: _Cell) -> list[Trial]:
    def ranking(unscored: Ranking | None, questions: Sequence[Question]) -> Ranking | None:
        return unscored and unscored.model_copy(update={"score": tuple(each.score for each in questions)})

    return [trial._replace(ranking=ranking(trial.ranking, questions)) for trial, questions in cell.items()]


def _sanity(trials: Sequence[Sanity], fold: Fold, threads: Threads) -> list[FoldResult]:
    return [baselines(*trial, fold, threads)[0] for trial in trials]


def _totals(work: Work, fold: Fold, threads: Threads) -> list[FoldResult]:
    """The audit makes no tests, so it drops the arrays by user that they would need."""
    none = np.zeros(0)
    return [
        FoldResult(
            errors and errors._replace(users=none, user_counts=none, user_sums=none),
            hits and hits._replace(users=none, relevant_counts=none, bits=none),
        )
        for errors, hits, _ in work(fold, threads)
    ]


def _fold_means(fold_results: Sequence[FoldResult]) -> dict[Key, float]:
    folds = [fold_result.values() for fold_result in fold_results]
    return dict(
        zip(folds[0], np.mean([[*values.values()] for values in folds], axis=0).tolist(), strict=True)
    )
