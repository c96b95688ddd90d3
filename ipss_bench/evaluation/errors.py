"""Prediction errors on one fold, summed by user and by item popularity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ipss_bench.evaluation.fold import POPULARITY_GROUPS, Fold
from ipss_bench.evaluation.settings import ERROR_METRICS, Key
from ipss_bench.jit.kernels import kernel
from ipss_bench.models.knn.rules import fallbacks, settle
from ipss_bench.models.knn.settings import Predictor

_ABSOLUTE, _SQUARED, _COVERED = range(3)
_CHUNK = 1 << 16


class Errors(NamedTuple):
    ks: np.ndarray  # 0 where there is no k
    covered_only: np.ndarray
    group_counts: np.ndarray
    group_sums: np.ndarray  # [group, k, (absolute error, squared error, covered)]
    users: np.ndarray
    user_counts: np.ndarray
    user_sums: np.ndarray  # likewise, in float32: only standard errors come from these

    def names(self) -> list[Key]:
        return [Key(metric, k or None) for k in self.ks.tolist() for metric in ERROR_METRICS]

    def values(self) -> np.ndarray:
        """[k, metric]"""
        return self._metrics(self.group_counts.sum(), self.group_sums.sum(axis=0))

    def values_by_popularity(self) -> np.ndarray:
        """[group, k, metric]"""
        return self._metrics(self.group_counts[:, None], self.group_sums)

    def influence(self) -> np.ndarray:
        """[user, k, metric]: how far each user moves the value, to first order."""
        sums, count = self.group_sums.sum(axis=0), self.group_counts.sum()
        totals = self._divisors(count, sums)
        with np.errstate(invalid="ignore", divide="ignore"):
            ratios, slopes = sums / totals, 1 / totals
            rmse = np.sqrt(ratios[:, _SQUARED])
            slopes[:, _SQUARED] *= np.where(rmse > 0, 0.5 / rmse, 0)
        own = self._divisors(self.user_counts[:, None].astype(np.float32), self.user_sums)
        own *= -ratios.astype(np.float32)
        own += self.user_sums
        own *= slopes.astype(np.float32)
        return own

    def _divisors(self, counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
        divisors = np.empty_like(sums)
        divisors[...] = counts[..., None]
        if self.covered_only:
            divisors[..., :_COVERED] = sums[..., _COVERED, None]
        return divisors

    def _metrics(self, counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            metrics = sums / self._divisors(counts, sums)
        metrics[..., _SQUARED] **= 0.5
        return metrics


def count_errors(
    fold: Fold, raw: np.ndarray, predictor: Predictor, ks: Sequence[int] = (0,), covered_only: bool = False
) -> Errors:
    """`raw` has a row for each test rating and a column for each k, with NaN where there was no neighbour."""
    test, training = fold.test, fold.training
    by_user, by_group = (
        np.zeros((len(fold.test_users), len(ks), 3)),
        np.zeros((len(POPULARITY_GROUPS), len(ks), 3)),
    )
    for first in range(0, len(test), _CHUNK):
        rows = slice(first, first + _CHUNK)
        fallback = fallbacks(training, predictor.chosen_fallback, test.user[rows], test.item[rows])
        final = settle(raw[rows], fallback, training.scale, predictor.round)
        given = raw[rows], final, test.value[rows], fold.test_seats[rows], fold.popularity_group[rows]
        _add_errors(*given, covered_only, by_user, by_group)
    counts = np.bincount(fold.popularity_group, minlength=len(by_group))
    per_user = fold.test_users, np.bincount(fold.test_seats).astype(np.int32), by_user.astype(np.float32)
    return Errors(np.array(ks), np.array(covered_only), counts, by_group, *per_user)


@kernel
def _add_errors(
    raw: np.ndarray,
    final: np.ndarray,
    truth: np.ndarray,
    seat: np.ndarray,
    group: np.ndarray,
    covered_only: bool,
    by_user: np.ndarray,
    by_group: np.ndarray,
) -> None:
    for row in range(len(truth)):
        for column in range(raw.shape[1]):
            covered = not np.isnan(raw[row, column])
            error = 0.0 if covered_only and not covered else abs(final[row, column] - truth[row])
            for sums, at in ((by_user, seat[row]), (by_group, group[row])):
                sums[at, column, _ABSOLUTE] += error
                sums[at, column, _SQUARED] += error * error
                sums[at, column, _COVERED] += covered
