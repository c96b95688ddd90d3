"""Only the model whose rounding depends on the processor may stray from its record."""

import pytest

from ipss_bench.results.folder_differences import differences
from scripts.experiments import EXPERIMENTS


@pytest.mark.parametrize(
    ("measure", "recall", "agrees"),
    [("gf-cf", 0.18001, True), ("gf-cf", 0.1802, False), ("rp3beta", 0.18001, False)],
)
def test_a_few_hits_pass_for_that_model_alone(tmp_path, measure, recall, agrees):
    for folder, value in ("found", recall), ("record", 0.18):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "ranking.csv").write_text(
            f"measure,fold,recall\n{measure},1,{value}\n"
        )
    lines, _ = differences(
        tmp_path / "found", tmp_path / "record", EXPERIMENTS["gowalla"].tolerance
    )
    assert (not lines) == agrees
