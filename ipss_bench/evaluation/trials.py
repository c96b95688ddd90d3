"""Evaluates variants of a recommender on a fold, computing only once what they have in common."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

from ipss_bench.evaluation.errors import count_errors
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.evaluation.hits import judge_lists
from ipss_bench.evaluation.settings import Ranking
from ipss_bench.models.knn.engine import Consumer, Engine, Similarity
from ipss_bench.models.knn.predictions import Predictions
from ipss_bench.models.knn.settings import Ordering, Predictor
from ipss_bench.models.knn.top_n import TopLists
from ipss_bench.util.threads import Threads


class Trial(NamedTuple):
    similarity: Similarity
    predictor: Predictor
    ks: tuple[int, ...]  # none skips the errors
    ranking: Ranking | None
    covered_only: bool = False


def evaluate(
    trials: Sequence[Trial],
    fold: Fold,
    threads: Threads,
    engine_for: Callable[[Similarity], Engine] | None = None,
) -> list[FoldResult]:
    """A result for each trial. Trials of one measure and parameters share one pass over its similarities."""
    groups: dict[Similarity, list[Trial]] = defaultdict(list)
    for trial in dict.fromkeys(trials):
        groups[Similarity(*trial.similarity[:2])].append(trial)
    fold_results: dict[Trial, FoldResult] = {}
    for shared, group in groups.items():
        counts = any(trial.similarity.adjustment.needs_counts for trial in group)
        engine = engine_for(shared) if engine_for else Engine(fold.training, shared, threads, counts)
        fold_results.update(zip(group, _one_pass(group, fold, engine), strict=True))
    return [fold_results[trial] for trial in trials]


def _one_pass(trials: Sequence[Trial], fold: Fold, engine: Engine) -> list[FoldResult]:
    made: dict[Hashable, Consumer] = {}
    by_ordering: dict[Ordering, list[Consumer]] = defaultdict(list)

    def shared(trial: Trial, make: Callable[..., Consumer], *wanted: Hashable) -> Any:
        """Rounding and the fallback come after the kernels, so trials that differ only there share them."""
        predictor, adjustment = trial.predictor, trial.similarity.adjustment
        ordering = predictor.ordering(adjustment)
        key = ordering, predictor.neighbours, predictor.rule, predictor.damping, wanted
        if key not in made:
            made[key] = make(
                rule=engine.rule(predictor, adjustment), is_global=predictor.neighbours == "global"
            )
            by_ordering[ordering].append(made[key])
        return made[key]

    def predictions(trial: Trial) -> Predictions:
        return shared(trial, partial(Predictions, fold.training, fold.pairs, ks=trial.ks), trial.ks)

    def lists(trial: Trial, ranking: Ranking) -> TopLists:
        seed = trial.predictor.ordering(trial.similarity.adjustment).tie_seed
        sizes: dict[str, Any] = {"scores": ranking.score, "ks": ranking.k, "n": ranking.n[-1]}
        return shared(
            trial, partial(TopLists, fold.panel(ranking).candidates, tie_seed=seed, **sizes), ranking
        )

    def fold_result(trial: Trial) -> FoldResult:
        errors = hits = None
        if trial.ks:
            errors = count_errors(fold, predictions(trial).raw, trial.predictor, trial.ks, trial.covered_only)
        if ranking := trial.ranking:
            hits = judge_lists(
                fold.panel(ranking), lists(trial, ranking).items(), ranking.n, ranking.score, ranking.k
            )
        return FoldResult(errors, hits)

    for trial in trials:
        if trial.ks:
            predictions(trial)
        if trial.ranking:
            lists(trial, trial.ranking)
    engine.serve(by_ordering)
    return [fold_result(trial) for trial in trials]
