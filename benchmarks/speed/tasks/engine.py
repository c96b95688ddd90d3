"""Our engine's stages, apart. Reading and compiling are not timed here, but are in every `run`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from time import perf_counter

import ipss_bench as ib
from benchmarks.speed.tasks import Timing, best_of
from benchmarks.speed.workload import HOLDOUT, KS, TOP_K, TOP_N, split_of
from ipss_bench.config.plan import make_plan
from ipss_bench.data import splits
from ipss_bench.data.training import Training
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.settings import Ranking
from ipss_bench.execution.executor import Executor
from ipss_bench.models.knn.engine import Engine, Similarity, feed
from ipss_bench.models.knn.predictions import Predictions
from ipss_bench.models.knn.settings import Adjustment, Predictor
from ipss_bench.models.knn.tiles import Tiler
from ipss_bench.models.knn.top_n import TopLists
from ipss_bench.similarity.measures import MEASURES, PAPER_MEASURES
from ipss_bench.similarity.rows import Rows
from ipss_bench.studies.comparison import compare
from ipss_bench.util.threads import Threads

_ORDERING = Predictor().ordering(Adjustment())


def stages(dataset: str, source: str) -> Iterator[Timing]:
    """Each stage over all folds, as the mean of the paper's measures. Similarity includes sorting."""
    ratings, threads, ranking = ib.load(source), Threads(), Ranking()
    split = _holdout(ratings) if split_of(dataset) == HOLDOUT else splits.published(ratings)
    totals = defaultdict[str, float](float)

    @contextmanager
    def timed(stage: str, share: float = 1 / len(PAPER_MEASURES)) -> Iterator[None]:
        start = perf_counter()
        yield
        totals[stage] += (perf_counter() - start) * share

    def run_fold(train: ib.Ratings, test: ib.Ratings) -> None:
        with timed("index", share=1):
            fold = Fold(train, test)
            training, pairs, candidates = fold.training, fold.pairs, fold.panel(ranking).candidates
        for measure in PAPER_MEASURES.values():
            with timed("similarity"):
                engine = Engine(training, Similarity(measure), threads, counts=False)
                lists, rule = list(engine.neighbours(_ORDERING)), engine.rule(Predictor(), Adjustment())
            predictions = Predictions(training, pairs, rule, KS, is_global=False)
            top = TopLists(candidates, rule, ranking.score, [TOP_K], TOP_N, is_global=False, tie_seed=None)
            for stage, consumer in ("predictions", predictions), ("top-N", top):
                with timed(stage):
                    tiler = Tiler(training.item_count, threads)
                    for neighbours in lists:
                        feed(neighbours, [consumer], tiler, threads)

    run_fold(*split.parts(1))  # loads the compiled code
    totals.clear()
    for number in range(1, split.count + 1):
        run_fold(*split.parts(number))
    yield from (Timing(*total) for total in totals.items())


def similarities(dataset: str, source: str) -> Iterator[Timing]:
    train, threads = _holdout(ib.load(source)).parts(1)[0], Threads()
    training = Training(train)

    def whole_rows(name: str) -> list:
        return list(Rows(training, MEASURES[name], {}, threads).blocks())

    def sorted_lists(name: str) -> list:
        return list(Engine(training, Similarity(MEASURES[name]), threads, counts=False).neighbours(_ORDERING))

    yield Timing("index", best_of(partial(Training, train)))
    for name in "cosine", "centred_cosine", "ipss":
        yield Timing(name, best_of(partial(whole_rows, name)))
        yield Timing(f"{name}, sorted", best_of(partial(sorted_lists, name)))


def statistics(dataset: str, config: str) -> Iterator[Timing]:
    """An upper bound on what they add to a run, which draws its figures meanwhile."""
    plan = make_plan(config)
    yield Timing("significance and claims", best_of(compare(plan, plan.divide(), Executor()).statistics))


def _holdout(ratings: ib.Ratings) -> splits.Split:
    return splits.holdout(ratings, HOLDOUT["fraction"], HOLDOUT["seed"])
