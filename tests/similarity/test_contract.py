"""What every built-in measure promises."""

from math import isfinite

import pytest

import ipss_bench as ib
from ipss_bench.similarity.measures import MEASURES
from tests.small_folds import SmallFold, assert_same_similarities, engine_similarities, frame

UNBOUNDED = {"ipss", "ipss_plus", "pip", "rp3beta", "nhsm", "asymmetric_cosine"}


@pytest.mark.parametrize(("name", "measure"), MEASURES.items(), ids=MEASURES)
def test_contract(name, measure):
    fold = SmallFold.random("signed", 5)
    sims = engine_similarities(fold.ratings, measure)
    assert sims and all(isfinite(sim) and sim != 0 for sim in sims.values())
    assert all(i != j and fold.training.coratings(i, j) for i, j in sims)
    assert name in UNBOUNDED or max(map(abs, sims.values())) <= 1

    # One row at a time, so that nothing is mirrored, and away from defaults that happen to be symmetric.
    uneven = {"alpha": 0.3} if "alpha" in measure.params else {}
    rows = {}
    for item in fold.training.of_item:
        row = engine_similarities(fold.ratings, measure, rows_of=[item], **uneven)
        rows |= {pair: sim for pair, sim in row.items() if pair[0] == item}
    assert measure.symmetric == all(rows.get((j, i)) == pytest.approx(sim) for (i, j), sim in rows.items())

    renamed = frame({(f"user {99 - user}", -item): r for (user, item), r in fold.train.items()})
    again = engine_similarities(ib.load(renamed, scale=fold.scale), measure)
    assert_same_similarities({(-i, -j): sim for (i, j), sim in again.items()}, sims)

    for parameter, values in measure.search.items():
        for value in values:
            measure.check(parameter, value)
    assert measure.formula and measure.source
