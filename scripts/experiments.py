"""The experiments that the record holds, and the IPSS paper's figures among their results."""

import sys
from collections.abc import Callable, Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple

from ipss_bench import BenchError, Results, run
from ipss_bench.experiments.audit.run_audit import run_audit
from ipss_bench.results.folder_differences import TOLERANCE

ROOT = Path(__file__).parents[1]
RECORD = Path("results", "recorded")
# For each of the paper's data sets, its figures by their names there and in a result folder.
FIGURES = {
    "movielens": {"figure1": "accuracy", "figure3": "ranking"},
    "jester": {"figure2": "accuracy", "figure4": "ranking"},
}
_FEW_HITS_TOLERANCE = 5e-5
_P_VALUE_TOLERANCE = 0.03  # a large p-value moves much more than the metric does


class Experiment(NamedTuple):
    """One run or audit whose results are recorded."""

    stem: str  # the config's path inside configs/, without its suffix
    overrides: Mapping[str, Any] | None = None
    is_audit: bool = False
    # The label of a model that is fitted in float32 by BLAS. That rounds differently on another
    # processor, which can change a few users' hits.
    varies_by_processor: str | None = None

    def tolerance(self, row: str, column: str) -> float:
        """Return how far a recorded number may move. A verdict may never change."""
        if self.varies_by_processor is None or self.varies_by_processor not in row:
            return TOLERANCE
        return _P_VALUE_TOLERANCE if column in ("p_value", "p_holm") else _FEW_HITS_TOLERANCE

    @property
    def config(self) -> Path:
        """The config's path from the checkout's root."""
        return Path("configs", f"{self.stem}.yaml")

    def compute(self) -> Results:
        """Return the tables that are recorded, computed from the ratings with no task reused."""
        start = run_audit if self.is_audit else run
        results = start(self.config, overrides=self.overrides)
        if self.is_audit:  # its ordinary tables are recorded with the plain run
            names = [name for name in results.tables if name.startswith("audit")]
        else:  # times differ from run to run
            names = [name for name in results.tables if name != "timings"]
        return Results(tables={name: results.tables[name] for name in names}, info=results.info)


_LITERAL = {"predictor.neighbours": "global", "predictor.round": None}
_CITEULIKE = "papers/ferrari-dacrema-2021/citeulike"
# By the name of each one's folder in the record.
EXPERIMENTS = {
    "movielens": Experiment("movielens"),
    "movielens-literal": Experiment("movielens-literal"),
    "jester": Experiment("jester"),
    "jester-literal": Experiment("jester-literal"),
    "cold-start": Experiment("cold-start"),
    "cold-start-literal": Experiment("cold-start", overrides=_LITERAL),
    "movielens-audit": Experiment("movielens", is_audit=True),
    "jester-audit": Experiment("jester", is_audit=True),
    "citeulike": Experiment(_CITEULIKE),
    "citeulike-audit": Experiment(_CITEULIKE, is_audit=True),
    "gowalla": Experiment("papers/gowalla/gowalla", varies_by_processor="gf-cf"),
    "amazon-beauty": Experiment("papers/next-item/amazon-beauty"),
    "amer-70": Experiment("papers/amer-2021/amer-70"),
    "amer-90": Experiment("papers/amer-2021/amer-90"),
    "amer-90-audit": Experiment("papers/amer-2021/amer-90", is_audit=True),
}


def in_checkout(work: Callable[[], None]) -> None:
    """Do a script's work from the checkout's root, and end with one line if it fails.

    Paths then stay relative, so that the record names none of this machine's.
    """
    try:
        with chdir(ROOT):
            work()
    except (BenchError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", 1))
