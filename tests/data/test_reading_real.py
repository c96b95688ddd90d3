"""The real data sets that are built in."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from ipss_bench.data.datasets.download import fetch


def counts(ratings):
    return len(ratings), len(ratings.user_ids), len(ratings.item_ids)


@pytest.mark.parametrize(
    ("name", "expected", "scale"),
    [
        ("ml-100k", (100_000, 943, 1682), (1, 5)),
        ("ml-latest-small", (100_836, 610, 9724), (0.5, 5)),
        ("filmtrust", (35_497 - 3, 1508, 2071), (0.5, 4)),
        ("jester-1", (1_810_455, 24_983, 100), (-10, 10)),
        ("jester-2", (1_708_993, 23_500, 100), (-10, 10)),
        ("jester-3", (616_912, 24_938, 100), (-10, 10)),
    ],
)
def test_built_in(real, name, expected, scale):
    assert (counts(real(name)), real(name).scale[:2]) == (expected, scale)


def test_titles(real):
    assert real("ml-100k").titles["543"] == "Misérables, Les (1995)"
    assert real("ml-latest-small").titles["11"] == "American President, The (1995)"


def test_published_folds_are_runs_of_lines(real):
    ratings = real("ml-100k")
    with zipfile.ZipFile(*fetch("ml-100k")) as archive:
        lines = pd.read_csv(archive.open("ml-100k/u.data"), sep="\t", header=None)
    for fold in range(1, 6):
        expected = lines[20_000 * (fold - 1) : 20_000 * fold].sort_values([0, 1])
        assert np.array_equal(ratings.subset(ratings.published_fold == fold).to_frame(), expected)
