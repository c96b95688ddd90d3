import numpy as np
import pytest

import ipss_bench as ib
from ipss_bench.config.plan import make_plan
from ipss_bench.data import splits
from tests.small_folds import frame

ROWS = frame({(user, item): 1 + (user + item) % 5 for user in range(17) for item in range(user % 3, 7)})


def held_out(rows=ROWS, **split):
    """Each fold's test pairs, once it is known that its two parts make up the whole."""
    division, found = make_plan({"dataset": rows, "split": split}).split(), []
    for fold in range(1, division.count + 1):
        train, test = (
            set(part.to_frame().set_index(["user", "item"]).index) for part in division.parts(fold)
        )
        assert not train & test and len(train | test) == len(rows)
        found.append(test)
    return found


@pytest.mark.parametrize("folds", [2, 5, len(ROWS)])
def test_kfold_tests_every_rating_once_in_even_folds(folds):
    parts = held_out(folds=folds)
    sizes = [len(part) for part in parts]
    assert len(parts) == folds and sum(sizes) == len(set().union(*parts)) == len(ROWS)
    assert max(sizes) - min(sizes) <= 1


@pytest.mark.parametrize(("fraction", "size"), [(0.2, 21), (0.5, 52), (0.001, 1), (0.999, 102)])
def test_holdout_tests_its_share(fraction, size):
    assert [len(part) for part in held_out(method="holdout", fraction=fraction)] == [size]


@pytest.mark.parametrize("method", ["kfold", "holdout"])
def test_only_the_seed_and_the_pairs_decide(method):
    other = ROWS.assign(rating=6 - ROWS.rating).sample(frac=1, random_state=1)
    assert held_out(other, method=method) == held_out(method=method) != held_out(method=method, seed=1)


def test_temporal_tests_the_latest_and_keeps_a_moment_together():
    [part] = held_out(ROWS.assign(timestamp=1000 - ROWS.user), method="temporal", fraction=0.1)
    assert part == {(user, item) for user in (0, 1) for item in range(user, 7)}


def test_published_folds_are_the_same_size_and_auto_chooses_them(real):
    published = splits.published(real("ml-100k"))
    assert np.bincount(published.tested_in).tolist() == [0, *[20_000] * 5]
    assert (make_plan({"dataset": "ml-100k", "split": "auto"}).split().tested_in == published.tested_in).all()
    assert held_out(method="auto") == held_out(method="kfold")


@pytest.mark.parametrize(
    ("rows", "split", "message"),
    [
        (ROWS, {"method": "published"}, "only ml-100k"),
        (ROWS, {"method": "temporal"}, "needs a time"),
        (ROWS.assign(timestamp=5), {"method": "temporal"}, "no test or no training"),
        (ROWS[:3], {"folds": 5}, "no test or no training"),
    ],
)
def test_an_impossible_split_is_refused(rows, split, message):
    with pytest.raises(ib.InputError, match=message):
        held_out(rows, **split)
