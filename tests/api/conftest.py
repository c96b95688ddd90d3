import io
from typing import NamedTuple

import pandas as pd
import pytest
from typer.testing import CliRunner

from ipss_bench.cli import app

# Under jaccard: sim(A, B) = 2/3, sim(A, C) = 2/3, sim(B, C) = 1/3, and =D has no neighbour.
SMALL = "user,item,rating\nu1,A,5\nu1,B,2\nu2,A,4\nu2,B,4\nu2,C,5\nu3,A,1\nu3,C,3\n-u4,=D,2\n"


class Printed(NamedTuple):
    text: str
    notes: str

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.text))


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.csv").write_text(SMALL)
    return tmp_path / "small.csv"


@pytest.fixture
def command(tmp_path, monkeypatch, caplog):
    """Runs a command in this process and in the test's folder. Bad input raises InputError."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        caplog.clear()
        done = CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return Printed(done.stdout, caplog.text)

    return run
