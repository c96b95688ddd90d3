"""The sanity rows: the bias model for errors and popularity for top-N. Neither uses a similarity."""

import numpy as np

from ipss_bench.data.training import spans
from ipss_bench.evaluation.errors import Errors, count_errors
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.evaluation.hits import Hits, judge_lists
from ipss_bench.evaluation.settings import Ranking
from ipss_bench.models.knn.rules import fallbacks
from ipss_bench.models.knn.settings import Predictor
from ipss_bench.util.threads import Threads


def baselines(step: float | None, ranking: Ranking | None, fold: Fold, threads: Threads) -> list[FoldResult]:
    return [FoldResult(bias_errors(fold, step), popularity_hits(fold, ranking) if ranking else None)]


def bias_errors(fold: Fold, step: float | None) -> Errors:
    raw = fallbacks(fold.training, "bias", fold.test.user, fold.test.item)
    return count_errors(fold, raw.astype(np.float32)[:, None], Predictor(round=step))


def popularity_hits(fold: Fold, ranking: Ranking) -> Hits:
    """Lists of each user's most rated candidates, the lower id first among equals."""
    panel, counts = fold.panel(ranking), fold.training.items["count"]
    users, (start, gate_item) = panel.candidates.users, panel.candidates.gate
    order = np.argsort(-counts, kind="stable")
    rank, size, n = np.argsort(order), len(order), min(ranking.n[-1], len(order))
    lengths = np.diff(start)[users].astype(np.int64)
    seat = np.repeat(np.arange(len(users)), lengths)
    gated = np.sort(seat * size + rank[gate_item[spans(start[users], lengths)]]) - seat * size
    place = np.arange(len(seat)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    if panel.candidates.restricted:
        ranks = np.full((len(users), n), size)
        ranks[seat[place < n], place[place < n]] = gated[place < n]
    else:
        # A rated item pushes back every place of the list from the one where it would have stood.
        stood = gated - place
        pushes = np.bincount((seat * n + stood)[stood < n], minlength=len(users) * n).reshape(-1, n)
        ranks = np.arange(n) + np.cumsum(pushes, axis=1)
    items = np.where(ranks < np.count_nonzero(counts), order.take(ranks, mode="clip"), -1)
    return judge_lists(panel, items[:, None, None], ranking.n)
