"""Each comparison's data, aim and split."""

from functools import cached_property
from hashlib import sha256

import ipss_bench as ib
from benchmarks.datasets import source_of
from ipss_bench.data import splits
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.tune_settings import Tune
from ipss_bench.evaluation.tuner import validation_parts

DATASETS = {"rmse": ("filmtrust", "jester-3", "ml-1m"), "ndcg": ("ml-100k", "ml-1m")}
TEST_FRACTION, SEED = 0.2, 0
# The peers score candidates slowly, so on the larger sets everyone validates on the same sample of users.
_VALIDATION_USERS = {"ml-1m": 1000, "jester-3": 8000}


class Contest:
    def __init__(self, dataset: str, aim: str, budget: int) -> None:
        self.dataset = dataset
        self.tune = Tune.model_validate(
            {"aim": aim, "budget": budget, "users": _VALIDATION_USERS.get(dataset)}
        )

    @cached_property
    def fold(self) -> Fold:
        return Fold(*splits.holdout(ib.load(source_of(self.dataset)), TEST_FRACTION, SEED).parts(1))

    @cached_property
    def validation(self) -> Fold:
        return Fold(*validation_parts(self.fold.train, self.tune))

    def key(self, searched: object) -> str:
        """Changes with any rating, either split, the budget or what is searched."""
        digest = sha256(repr((self.tune.aim, self.tune.budget, self.tune.n, searched)).encode())
        for part in self.fold.train, self.fold.test, self.validation.test:
            for column in part.user, part.item, part.value:
                digest.update(column.tobytes())
        return f"{self.dataset}-{self.tune.aim}-budget{self.tune.budget}-{digest.hexdigest()[:12]}"
