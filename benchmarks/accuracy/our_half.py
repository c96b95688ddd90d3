"""Tunes our measures as `ipss-bench run` would, and sets each against each peer."""

from collections.abc import Iterator, Mapping
from typing import Any

from benchmarks.accuracy.contests import Contest
from benchmarks.accuracy.peers_half import aim_of
from benchmarks.datasets import origin_of
from ipss_bench.api.default import SHORTLISTS
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.evaluation.settings import Ranking
from ipss_bench.evaluation.significance import significance
from ipss_bench.evaluation.tuner import Tuner, tune_and_test
from ipss_bench.models.knn.engine import Similarity
from ipss_bench.models.knn.settings import Predictor
from ipss_bench.similarity.measures import MEASURES
from ipss_bench.util.threads import Threads

# All of these are reported, so nothing is picked by its test result.
_MEASURES = {"rmse": ("ipss_plus",), "ndcg": SHORTLISTS["ndcg"]}


def comparisons(contest: Contest, peers: Mapping[str, FoldResult], jobs: int) -> Iterator[dict[str, Any]]:
    tune = contest.tune
    for measure in _MEASURES[tune.aim]:
        tuner = Tuner(tune, Similarity(MEASURES[measure]).changed({}), Predictor(), Ranking(), {})
        [ours] = tune_and_test(tuner, contest.fold, Threads(jobs))
        for peer, theirs in peers.items():
            tested = significance({measure: [ours], peer: [theirs]}, peer).set_index("metric").loc[tune.aim]
            yield {
                "dataset": contest.dataset,
                "origin": origin_of(contest.dataset),
                "metric": f"ndcg@{tune.n}" if tune.ranks else tune.aim,
                "measure": measure,
                "peer": peer,
                "ours": aim_of(ours, tune),
                "theirs": aim_of(theirs, tune),
                **tested[["difference", "ci_low", "ci_high", "p_value"]],
                "verdict": _verdict(tested["ci_low"], tested["ci_high"], higher_is_better=tune.ranks),
                "our_settings": ours.settings,
                "their_settings": theirs.settings,
            }


def _verdict(low: float, high: float, higher_is_better: bool) -> str:
    if low <= 0 <= high:
        return "no clear difference"
    return "ours better" if (low > 0) == higher_is_better else "peer better"
