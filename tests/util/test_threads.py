"""Spreading work over threads, whether it is short enough for the caller to join in or not."""

from threading import Barrier, get_ident

import numpy as np
import pytest

from ipss_bench.util.threads import Threads

SHORT_AND_LONG = [10_000, 10**9]  # the cost of a row


@pytest.mark.parametrize("cost", SHORT_AND_LONG)
@pytest.mark.parametrize("jobs", [1, 2, 5])
def test_every_row_is_done_once(cost, jobs):
    parts = []
    Threads(jobs).spread(parts.append, np.full(1000, cost))
    rows = [row for part in parts for row in range(part.start, part.stop)]
    assert sorted(rows) == list(range(1000))
    assert len(parts) > 1


@pytest.mark.parametrize("fails_in_caller", [True, False])
def test_an_error_in_any_thread_reaches_the_caller(fails_in_caller):
    caller = get_ident()
    both_have_a_part = Barrier(2, timeout=30)

    def work(part):
        both_have_a_part.wait()
        if (get_ident() == caller) == fails_in_caller:
            raise ValueError("from a part")

    with pytest.raises(ValueError, match="from a part"):
        Threads(2).spread(work, np.full(100, 6000))
