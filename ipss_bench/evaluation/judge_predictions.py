"""Sums the errors of one fold's predicted ratings, by user and by the items' popularity."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from ipss_bench.evaluation.fold import POPULARITY_GROUPS, Fold
from ipss_bench.evaluation.protocol import Key
from ipss_bench.jit.kernels import kernel
from ipss_bench.metrics import ERROR_METRICS, METRICS
from ipss_bench.metrics.definition import ErrorSums, Ratio
from ipss_bench.models.base import Model, Readout

_RATINGS_AT_ONCE = 1 << 13  # so that their predictions stay in the processor's cache


class ErrorResult(NamedTuple):
    """One model's sums of errors on one fold.

    The first axis of the sums is the absolute error, the squared error, and the number of ratings
    that needed no fallback. The tables' values come from the sums by group, which are exact.
    """

    readouts: list[Readout]
    covered_only: bool
    group_counts: np.ndarray  # [group]
    group_sums: np.ndarray  # [sum, readout, group]
    users: np.ndarray
    user_counts: np.ndarray  # [user]
    user_sums: np.ndarray  # [sum, readout, user], in float32

    def values(self, groups: slice = slice(None)) -> dict[Key, float]:
        """Return every metric at each k, over the test ratings of these popularity groups."""
        by_metric: dict[Key, float] = {}
        for keys, ratio in self._ratios(self.group_sums[..., groups], self.group_counts[groups]):
            by_metric.update(zip(keys, ratio.value(), strict=True))
        keys = [Key(name, readout.k) for readout, name in product(self.readouts, ERROR_METRICS)]
        return {key: by_metric[key] for key in keys}

    def by_popularity(self) -> Iterator[tuple[str, int, dict[Key, float]]]:
        """Yield the name, the size and the metrics of each group that has test ratings."""
        for at, group in enumerate(POPULARITY_GROUPS):
            count = int(self.group_counts[at])
            if count:
                yield group, count, self.values(slice(at, at + 1))

    def per_user(self) -> Iterator[tuple[list[Key], Ratio]]:
        """Yield each metric's keys, with a ratio that has a row for each and a column by user."""
        return self._ratios(self.user_sums, self.user_counts)

    def _ratios(self, sums: np.ndarray, counts: np.ndarray) -> Iterator[tuple[list[Key], Ratio]]:
        """Yield each metric's keys and its ratio, from sums by user or by group."""
        absolute, squared, covered = sums
        error_sums = ErrorSums(
            absolute=absolute,
            squared=squared,
            covered=covered,
            counted=covered if self.covered_only else counts,
            tested=counts,
        )
        for name in ERROR_METRICS:
            keys = [Key(name, readout.k) for readout in self.readouts]
            yield keys, Ratio.of(METRICS[name].compute(error_sums))


def final_predictions(
    fold: Fold, model: Model, raw: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield some test ratings at a time: their rows, and their predictions as they are judged.

    `raw` is [test rating, readout], with NaN where the model has no answer.
    """
    test = fold.test
    for first in range(0, len(test), _RATINGS_AT_ONCE):
        rows = slice(first, first + _RATINGS_AT_ONCE)
        final = model.finishing.apply(raw[rows], fold.training, test.user[rows], test.item[rows])
        yield rows, final


def count_errors(
    fold: Fold,
    model: Model,
    raw: np.ndarray,
    covered_only: bool,
    is_fallback: np.ndarray | None = None,
) -> ErrorResult:
    """Return the sums of a model's errors. With `covered_only`, fallbacks add no error.

    A fallback stands where `raw` is NaN, and at the test ratings that `is_fallback` marks.
    """
    answered = raw
    if is_fallback is not None:
        answered = np.where(is_fallback[:, None], np.float32(np.nan), raw)
    readout_count = raw.shape[1]
    by_user = np.zeros((len(fold.test_users), readout_count, 3))
    by_group = np.zeros((len(POPULARITY_GROUPS), readout_count, 3))
    for rows, final in final_predictions(fold, model, raw):
        _add_errors(
            answered[rows],
            final,
            fold.test.value[rows],
            fold.user_index[rows],
            fold.popularity_group[rows],
            covered_only,
            by_user,
            by_group,
        )
    return ErrorResult(
        readouts=model.readouts("ratings", fold.train.feedback),
        covered_only=covered_only,
        group_counts=np.bincount(fold.popularity_group, minlength=len(by_group)),
        group_sums=by_group.T.copy(),
        users=fold.test_users,
        user_counts=np.bincount(fold.user_index).astype(np.int32),
        user_sums=by_user.T.astype(np.float32, "C"),
    )


@kernel
def _add_errors(
    raw: np.ndarray,
    final: np.ndarray,
    truth: np.ndarray,
    user: np.ndarray,
    group: np.ndarray,
    covered_only: bool,
    by_user: np.ndarray,
    by_group: np.ndarray,
) -> None:
    """Add each prediction's error to the sums of its user and of its popularity group."""
    for row in range(len(truth)):
        of_user = by_user[user[row]]
        of_group = by_group[group[row]]
        true_rating = truth[row]
        for readout in range(raw.shape[1]):
            is_covered = not np.isnan(raw[row, readout])
            error = abs(final[row, readout] - true_rating)
            if covered_only and not is_covered:
                error = 0.0
            for sums in (of_user, of_group):
                sums[readout, 0] += error
                sums[readout, 1] += error * error
                sums[readout, 2] += is_covered
