"""The dense and the sparse kernel give the same lists, however the neighbours reach them."""

import random

import numpy as np
import pandas as pd
import pytest

import ipss_bench as ib
from ipss_bench.data.training import Training
from ipss_bench.models.base import Context, Request
from ipss_bench.models.histories import Candidates, Histories, ItemSets
from ipss_bench.models.predictions import Pairs
from ipss_bench.models.resolve import resolve
from ipss_bench.util.threads import Threads
from tests.models.test_invariance import patch_constants
from tests.small_folds import LEVELS, RANKING, SmallFold

DENSE = {"ITEMS_PER_NEIGHBOUR": 10**9, "_TILE_ENTRIES_PER_NEIGHBOUR": 10**9}
SPARSE = {"ITEMS_PER_NEIGHBOUR": 0}
DIVIDED = {
    "_LEAST_BATCH_ENTRIES": 2000,
    "_BATCH_ENTRIES_PER_RATING": 0,
    "MIRROR_ENTRIES": 0,
    "_LEAST_PART_COST": 1,
}
SETTINGS = {
    "user_based": [False, False, False, True],
    "neighbours": ["rated", "global"],
    "negatives": ["drop", "keep"],
    "rule": ["weighted_mean", "mean_centred", "z_score", "baseline"],
    "damping": [0, 0.5],
    "ties": ["id", "reverse_id", "shuffle"],
    "shrinkage": [0, 5],
    "k": [1, 2, 7, 30, "all"],
    "score": RANKING["score"],
}


def drawn(seed):
    rng = random.Random(seed)
    ratings = SmallFold.random(rng.choice([*LEVELS]), seed, users=70, items=150).ratings
    is_held = np.random.default_rng(seed).random(len(ratings)) < 0.2
    train = Training(ratings.subset(~is_held))
    knn = resolve(rng.choice(["cc", "pcc", "jaccard", "rp3beta"]))
    knn = knn.with_settings({name: rng.choice(values) for name, values in SETTINGS.items()})
    only = rng.choice([None, None, ratings.subset(is_held)])
    mask = None if only is None else ItemSets.of(only)
    return (
        knn,
        Candidates(Histories.fitted(train), mask, only is not None),
        rng.choice([1, 10, 70, 1000]),
    )


@pytest.mark.parametrize("seed", range(40))
def test_a_model_gives_identical_lists_and_scores_on_every_route(monkeypatch, seed):
    knn, candidates, n = drawn(seed)
    train = candidates.histories.rows
    found = []
    for constants in DENSE, SPARSE, SPARSE | DIVIDED:
        patch_constants(monkeypatch, constants)
        for keep in True, False:
            model = knn.fit(train, Context(Threads(2), precompute=keep))
            found.append(model.top(candidates, n))
            alone = model.top(candidates.part(slice(seed, seed + 1)), n)
            np.testing.assert_array_equal(alone, [part[[seed]] for part in found[0]])
    assert (found[0][0] >= 0).any()
    for other in found[1:]:
        np.testing.assert_array_equal(other, found[0])


@pytest.mark.parametrize("seed", range(16))
def test_one_pass_gives_each_k_and_score_its_own_answer(monkeypatch, seed):
    knn, candidates, n = drawn(seed)
    if seed % 2:  # where sums are exact, one k goes on from the last
        knn = knn.with_settings({"user_based": False, "neighbours": "global", "negatives": "drop"})
    train = candidates.histories.rows
    knn = knn.with_settings({"k": [2, 7, 30], "score": RANKING["score"]})
    pairs = Pairs(
        train, *np.divmod(np.arange(0, train.user_count * train.item_count, 37), train.item_count)
    )
    models = [
        knn.with_settings(readout._asdict()).fit(train, Context(Threads(1)))
        for readout in knn.readouts("lists", "explicit")
    ]
    lists = np.stack([model.top(candidates, n)[0] for model in models], axis=1)
    predictions = np.stack(
        [model.predict(pairs.users, pairs.items) for model in models[:3]], axis=1
    )
    for constants in DENSE, SPARSE | DIVIDED:
        patch_constants(monkeypatch, constants)
        [answer] = knn.evaluate([Request(knn, pairs, candidates, n)], train, Context(Threads(2)))
        np.testing.assert_array_equal(answer.lists, lists)
        np.testing.assert_array_equal(answer.predictions, predictions)


@pytest.mark.parametrize("values", [(1, 2, 5), (0.5, 3.5, 5), (0.1, 0.7, 2.2), (-3, 1, 2)])
@pytest.mark.parametrize("settings", [{}, {"exponent": 12}, {"negatives": "keep"}])
def test_heavy_users_get_the_same_last_digit_on_every_route(monkeypatch, values, settings):
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((70, 150)) < 0.6)
    rows = pd.DataFrame({"user": users, "item": items, "rating": rng.choice(values, len(users))})
    train = Training(ib.load(rows))
    knn = resolve("pcc").with_settings({"k": 12, "score": "weighted_sum", **settings})
    everyone = Candidates(Histories.fitted(train))
    found = []
    for constants in DENSE, SPARSE:
        patch_constants(monkeypatch, constants)
        found.append(knn.fit(train, Context(Threads(1))).top(everyone, 60))
    np.testing.assert_array_equal(*found)


def test_one_user_is_served_where_tiles_would_be_too_large_to_keep(monkeypatch):
    knn, candidates, _ = drawn(0)
    knn = knn.with_settings({"user_based": False, "neighbours": "rated", "k": 3})
    train = candidates.histories.rows
    one = Candidates(Histories.fitted(train, np.array([4])))
    patch_constants(monkeypatch, DENSE)
    expected = knn.fit(train, Context(Threads(1))).top(one, 10)
    patch_constants(monkeypatch, {"_MOST_TILE_ENTRIES": 0})
    assert (expected.items >= 0).all()
    np.testing.assert_array_equal(knn.fit(train, Context(Threads(1))).top(one, 10), expected)


def test_a_sum_that_float64_rounds_is_added_in_order_of_item(monkeypatch):
    # Added first, the three weakest lift the sum past the halfway point between two float32s.
    # Added last, each would be lost.
    matrix = np.zeros((41, 41))
    matrix[40] = 2.0**-60
    matrix[40, :5] = 2.0**-53, 2.0**-53, 2.0**-53, 2.0**-24, 1
    rows = pd.DataFrame({"user": [0] * 40 + [1], "item": range(41), "rating": [1] * 40 + [2]})
    train = Training(ib.load(rows))
    knn = resolve(ib.Measure.from_matrix(lambda train: matrix))
    knn = knn.with_settings({"k": 5, "score": "weighted_sum"})
    patch_constants(monkeypatch, DENSE)
    many_times = Candidates(Histories.fitted(train, np.zeros(64, np.int32)))
    top = knn.fit(train, Context(Threads(1))).top(many_times, 1)
    assert (top.scores == 1 + 2.0**-23).all()


def test_a_catalogue_beyond_16_bits_gives_the_same_lists_on_both_routes(monkeypatch):
    rng = np.random.default_rng(0)
    users, popular = np.nonzero(rng.random((70, 200)) < np.linspace(0.02, 0.6, 70)[:, None])
    others = np.arange(66_000)  # each has one rating, by a user who has no other
    rows = pd.DataFrame(
        {"user": np.append(users, 70 + others), "item": np.append(66_000 + popular, others)}
    )
    train = Training(ib.load(rows.assign(rating=rng.integers(1, 6, len(rows)))))
    knn = resolve("jmsd").with_settings({"k": [3, 12], "score": ["prediction", "weighted_sum"]})
    is_popular = np.arange(train.item_count) >= 66_000
    wanted = Candidates(Histories.fitted(train, np.arange(70, dtype=np.int32)), allowed=is_popular)
    found = []
    for constants in DENSE, SPARSE:
        patch_constants(monkeypatch, constants)
        [answer] = knn.evaluate([Request(knn, candidates=wanted, n=5)], train, Context(Threads(1)))
        found.append(answer.lists)
    assert (found[0] >= 0).mean() > 0.9
    np.testing.assert_array_equal(*found)
