"""Friedman's test over data sets, and Nemenyi's critical difference, as Demšar (JMLR 7, 2006) advises."""

from dataclasses import dataclass
from functools import cached_property
from math import inf, nan, sqrt

import pandas as pd

from ipss_bench.results.schema import LEVEL

# With five, even a measure that beats another on every one has p = 2 / 2^5, which is above the level.
FEWEST_DATA_SETS = 6


@dataclass(frozen=True)
class Friedman:
    ranks: pd.DataFrame  # data sets by measures. Ties share the mean of their places.

    @property
    def mean_ranks(self) -> pd.Series:
        """Best first."""
        return self.ranks.mean().sort_values(kind="stable")

    @property
    def has_too_few(self) -> bool:
        return len(self.ranks) < FEWEST_DATA_SETS

    @property
    def statistic(self) -> float:
        """Chi-squared, corrected for ties. Unlike SciPy's function, this takes two measures too."""
        centred = self.ranks - (self.ranks.shape[1] + 1) / 2
        spread = (centred**2).sum().sum()
        return (self.ranks.shape[1] - 1) * (centred.sum() ** 2).sum() / spread if spread else 0.0

    @cached_property
    def p_value(self) -> float:
        from scipy.stats import chi2

        return chi2.sf(self.statistic, self.ranks.shape[1] - 1) if len(self.ranks) > 1 else nan

    @cached_property
    def critical_difference(self) -> float:
        """The least gap between two mean ranks that is significant."""
        from scipy.stats import studentized_range

        count, measures = self.ranks.shape
        q = studentized_range.ppf(1 - LEVEL, measures, inf) / sqrt(2)
        return q * sqrt(measures * (measures + 1) / (6 * count)) if count > 1 else nan

    def groups(self) -> list[list[str]]:
        """The largest sets of measures that do not differ significantly, the best measure's first."""
        ranks, found = self.mean_ranks, []
        gap = self.critical_difference if self.p_value < LEVEL else inf
        for rank in ranks:
            found.append(list(ranks.index[(ranks >= rank) & (ranks < rank + gap)]))
        return [group for at, group in enumerate(found) if not at or group[-1] != found[at - 1][-1]]
