"""The screen turns most targets away, and never one that belongs on a list."""

import random

import numpy as np
import pandas as pd
import pytest

import ipss_bench as ib
from ipss_bench.data.training import Training
from ipss_bench.models.base import Context, Request
from ipss_bench.models.histories import Candidates, Histories
from ipss_bench.models.knn.screen import Screen
from ipss_bench.models.resolve import resolve
from ipss_bench.util.threads import Threads
from tests.models.test_invariance import patch_constants

# One tile at a time, from rows that are not mirrored, as in a large catalogue.
LARGE = {"ITEMS_PER_NEIGHBOUR": 10**9, "_CACHED_ENTRIES": 0, "MIRROR_ENTRIES": 0}
SCALES = {
    "stars": [1, 2, 3, 4, 5],
    "mostly the top": [0.1, 0.7, 0.7, 0.7],
    "signed": np.linspace(-10, 10, 41),
    "negative": [-3, -2, -1],
    "far from zero": [1e6, 1e6 + 1, 1e6 + 2],
    "tiny": [1e-6, 3e-6],
    "huge": [1e7, 1e9],
}
SETTINGS = {
    "rule": ["weighted_mean", "weighted_mean", "mean_centred", "z_score", "baseline"],
    "damping": [0, 0, 0.5],
    "exponent": [1, 1, 3, 25],
    "ties": ["id", "shuffle"],
    "trend": [0, 0, 1],
    "recency": [0, 0, 1],
    "k": [[1], [3], [10], [2, 12, 50], ["all"]],
    "score": [["prediction", "weighted_sum"], ["similarity_sum", "prediction"], ["weighted_sum"]],
}


def long_tail(values, seed):
    """Return synthetic ratings in which a few users and items have a large share of the rows."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "user": (150 * rng.random(3000) ** 2).astype(int),
            "item": (700 * rng.random(3000) ** 3).astype(int),
            "rating": rng.choice(values, 3000),
            "timestamp": rng.integers(10**9, 11 * 10**8, 3000),
        }
    )
    return Training(ib.load(rows.drop_duplicates(["user", "item"]), feedback="explicit"))


def lists_of(knn, train, n, jobs=2):
    request = Request(knn, candidates=Candidates(Histories.fitted(train)), n=n)
    [answer] = knn.evaluate([request], train, Context(Threads(jobs)))
    return answer.lists


@pytest.fixture
def open_shares(monkeypatch):
    """Return a list that gains the share of the lanes left open by each screening."""
    shares = []
    close_lanes = Screen.close_lanes

    def recorded(*arguments):
        close_lanes(*arguments)
        lanes = arguments[-1]
        shares.append(np.unpackbits(lanes.view(np.uint8)).mean())

    monkeypatch.setattr(Screen, "close_lanes", recorded)
    return shares


@pytest.mark.parametrize("seed", range(70))
def test_lists_are_the_same_with_the_screen_and_without(monkeypatch, open_shares, seed):
    rng = random.Random(seed)
    train = long_tail([*SCALES.values()][seed % len(SCALES)], seed)
    knn = resolve(rng.choice(["jaccard", "jmsd", "cosine", "pcc"]))
    knn = knn.with_settings({name: rng.choice(values) for name, values in SETTINGS.items()})
    n = rng.choice([1, 5, 20])

    patch_constants(monkeypatch, LARGE | {"_LEAST_ITEMS_PER_PLACE": 10**9})
    expected = lists_of(knn, train, n)
    assert not open_shares
    patch_constants(monkeypatch, {"_LEAST_ITEMS_PER_PLACE": 0, "_LEAST_PART_COST": 1})
    np.testing.assert_array_equal(lists_of(knn, train, n), expected)
    assert open_shares or knn.settings()["exponent"] == 25  # which may be too extreme to screen


def test_most_targets_are_turned_away_once_the_lists_are_full(monkeypatch, open_shares):
    patch_constants(monkeypatch, LARGE)
    knn = resolve("jmsd").with_settings({"k": [10], "score": ["prediction", "weighted_sum"]})
    lists_of(knn, long_tail(SCALES["stars"], seed=0), n=3, jobs=1)
    assert open_shares[0] > 0.9
    assert open_shares[-1] < 0.3
