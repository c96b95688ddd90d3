"""One fold's training and test ratings, with what every measure's evaluation shares."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ipss_bench.data.ratings import Ratings
from ipss_bench.data.training import Training, starts, unsigned
from ipss_bench.errors import InputError
from ipss_bench.evaluation.settings import Ranking
from ipss_bench.models.knn.predictions import Pairs
from ipss_bench.models.knn.top_n import Candidates
from ipss_bench.util.random import sample

# By the least number of training ratings that an item in the group has.
POPULARITY_GROUPS = {"0": 0, "1-4": 1, "5-19": 5, "20-99": 20, "100+": 100}


class Panel(NamedTuple):
    """The users whose lists are judged, and their relevant items."""

    candidates: Candidates
    relevant: Ratings
    relevant_start: np.ndarray


class Fold:
    def __init__(self, train: Ratings, test: Ratings) -> None:
        self.train, self.test, self.training = train, test, Training(train)
        is_first = np.diff(test.user, prepend=-1) > 0
        self.test_users, self.test_seats = (
            test.user[is_first],
            np.cumsum(is_first, dtype=np.uint32) - np.uint32(1),
        )
        groups = (
            np.searchsorted([*POPULARITY_GROUPS.values()], self.training.items["count"], side="right") - 1
        )
        self.popularity_group = groups.astype(np.uint32)[test.item]
        self._panels: dict[tuple, Panel] = {}

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs.of(self.training, self.test.user, self.test.item)

    def panel(self, ranking: Ranking) -> Panel:
        key = ranking.relevant, ranking.candidates, ranking.users, ranking.seed
        if key not in self._panels:
            test = self.test
            relevant = test if ranking.relevant is None else test.subset(test.value >= ranking.relevant)
            if not len(relevant):
                raise InputError(f"ranking.relevant: no test rating reaches {ranking.relevant:g}. Lower it.")
            start = starts(unsigned(relevant.user), self.training.user_count)
            users = sample(np.flatnonzero(np.diff(start)), ranking.users, ranking.seed)
            candidates = Candidates(self.training, users, test if ranking.candidates == "test" else None)
            self._panels[key] = Panel(candidates, relevant, start)
        return self._panels[key]
