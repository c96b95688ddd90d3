"""Any paper as data: the forms of a claims file, what is refused, and what `--set` does to it."""

import pandas as pd
import pytest
import yaml

import ipss_bench as ib
from ipss_bench.cli.templates import templates, write_template
from ipss_bench.config.plan import make_plan
from ipss_bench.data.synthetic import synthetic
from ipss_bench.execution.executor import Executor
from ipss_bench.studies.claims.file import claims_for
from tests.conftest import ROOT

CONFIG = {
    "dataset": synthetic(80, 60, 1200).to_frame(),
    "split": {"folds": 2},
    "measures": ["pcc", "jmsd", "cosine"],
    "k": [3, 8, 20],
    "ranking": {"k": [4], "n": [5, 12]},
}
MOVIELENS = ROOT / "configs" / "movielens.yaml"


@pytest.fixture
def claiming(tmp_path):
    """A config with these claims, which start on line 3 of their file."""

    def config(*claims, **changes):
        lines = ["paper: {title: A paper}", "claims:", *(f"  - {{{claim}}}" for claim in claims)]
        (tmp_path / "claims.yaml").write_text("\n".join(lines))
        return CONFIG | {"claims": tmp_path / "claims.yaml"} | changes

    return config


@pytest.mark.parametrize("name", templates())
def test_every_shipped_config_and_its_claims_work_from_the_files_that_init_writes(name, tmp_path):
    config, *_ = write_template(name, tmp_path)
    claims = claims_for(make_plan(config))
    if named := yaml.safe_load(config.read_text(encoding="utf-8")).get("claims"):
        written = yaml.safe_load((tmp_path / named).read_text(encoding="utf-8"))
        assert len(claims.claims) == len(written["claims"])
        assert claims.paper["title"] == written["paper"]["title"]
    else:
        assert claims is None


def test_each_form_measures_what_the_tables_show(claiming):
    results = ib.run(
        claiming(
            "measure: pcc, metric: mae, k: 3, value: 0.8",
            "measure: [pcc, jmsd], metric: rmse, best_over: [measure, k], value: 1",
            "measure: bias, metric: mae, value: 0.8",
            "measure: jmsd, metric: mae, k: every, beats: [pcc, cosine]",
            "measure: jmsd, metric: ndcg, n: 5, score: weighted_sum, beats: popularity, by_percent: 5",
            "order: [jmsd, cosine, pcc], metric: mae",
            "measure: pcc, metric: recall, rises_with: n",
            "measure: pcc, metric: mae, k: [3, 8], falls_with: k",
        )
    )
    errors = results.accuracy.groupby(["measure", "k"]).mean()
    mae, lists = errors["mae"].unstack(0), results.ranking.groupby(["measure", "score", "n"]).mean()
    baselines, recall = results.tables["baselines"], lists.loc[("pcc", "prediction"), "recall"]
    expected = [
        mae.loc[3, "pcc"],
        errors.loc[["pcc", "jmsd"], "rmse"].min(),
        baselines["mae"].mean(),
        (mae[["pcc", "cosine"]].min(axis=1) - mae["jmsd"]).min(),
        100 * (lists.loc[("jmsd", "weighted_sum", 5), "ndcg"] / baselines.query("n == 5")["ndcg"].mean() - 1),
        mae.loc[8, ["jmsd", "cosine", "pcc"]].diff().min(),
        recall[12] - recall[5],
        mae.loc[3, "pcc"] - mae.loc[8, "pcc"],
    ]
    claims = results.tables["claims"]
    assert claims["measured"].tolist() == pytest.approx(expected)
    assert claims["kind"].tolist() == [*["level"] * 3, "ordering", "gap", "ordering", "trend", "trend"]
    assert (claims["ci_low"] < claims["measured"]).all()
    assert claims["claim"][0] == "The MAE of pcc at k = 3"
    assert results.info["paper"]["title"] == "A paper"


def test_a_tolerance_is_absolute(claiming):
    mae = ib.run(CONFIG).accuracy.query("measure == 'pcc' and k == 8")["mae"].mean()
    claims = [
        f"measure: pcc, metric: mae, value: {mae + off}, tolerance: {most}"
        for off, most in ((0.3, 0.31), (0.002, 0.001), (0.3, 0.1))
    ]
    assert ib.run(claiming(*claims)).tables["claims"]["verdict"].tolist() == [
        "reproduced",
        "inconclusive",
        "contradicted",
    ]


def test_a_tuned_run_is_judged(claiming):
    results = ib.run(claiming("measure: jmsd, metric: rmse, beats: pcc", tune={"budget": 2}))
    rmse = results.tables["tuned"].groupby("measure")["rmse"].mean()
    assert results.tables["claims"]["measured"].item() == pytest.approx(rmse["pcc"] - rmse["jmsd"])


def test_cold_start_is_judged(claiming):
    settings = {"split": {}, "cold_start": {"sides": "user", "kept": [1, 3], "cohort": 15}, "against": "jmsd"}
    results = ib.run(claiming("measure: jmsd, metric: recall, new: users, beats: [pcc, cosine]", **settings))
    [row] = results.tables["claims"].itertuples()
    assert (
        f"recall on new users, jmsd is significantly better than {row.measured} of 2"
        in results.info["verdict"]
    )
    assert row.paper == 2
    assert pd.isna(row.ci_low)


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("measure: jmds, metric: mae, value: 1", "no measure labelled 'jmds'. Did you mean 'jmsd'"),
        ("measure: pcc, metric: mae, beats: smd", "no measure labelled 'smd'"),
        ("measure: pcc, metric: mse, value: 1", "'mse' is not one of"),
        ("measure: popularity, metric: mae, value: 1", "gives no mae for popularity"),
        ("measure: pcc, metric: mae, k: 40, value: 1", "not run at k = 40, only at 3, 8, 20"),
        ("measure: pcc, metric: mae, k: [3, ten], beats: jmsd", "not run at k = ten"),
        ("measure: pcc, metric: recall, n: 10, value: 1", "not run at n = 10"),
        ("measure: pcc, metric: recall, score: similarity_sum, value: 1", "not run at score"),
        ("measure: pcc, metric: mae, n: 5, value: 1", "n does not apply"),
        ("measure: bias, metric: mae, k: 3, value: 1", "k does not apply"),
        ("measure: pcc, metric: recall, falls_with: k", "needs two values of k"),
        ("measure: pcc, metric: mae", "say what is claimed"),
        ("metric: mae, value: 1", "needs the key 'measure'"),
        ("measure: pcc, metric: mae, value: 1, beats: jmsd", "'beats' does not go with 'value'"),
        ("measure: pcc, metric: mae, by_percent: 3", "needs the key 'beats'"),
        ("measure: pcc, metric: mae, beats: pcc", "two different measures"),
        ("measure: pcc, metric: mae, k: [3, 8], value: 1", "one figure cannot stand for a list"),
        ("measure: pcc, metric: mae, new: items, beats: jmsd", "needs a config with `cold_start`"),
        ("measure: pcc, metric: mae, valu: 1", "unknown key 'valu'"),
        ("id: claim-1, measure: pcc, metric: mae, value: 1", "used twice"),
    ],
)
@pytest.mark.parametrize("overrides", [{}, {"ranking.users": 20}])
def test_a_bad_claim_is_refused_by_its_line_before_any_work(claiming, monkeypatch, claim, message, overrides):
    monkeypatch.setattr(Executor, "compute", lambda *_: pytest.fail("work began"))
    with pytest.raises(ib.InputError, match=rf"claims.yaml, line 4: .*{message}"):
        ib.run(claiming("measure: pcc, metric: mae, value: 1", claim), overrides=overrides)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- a list", "must hold the keys"),
        ("claims: [{metric: mae}]", "'paper' is required"),
        ("paper: {title: T}\nclaims: []", "at least one"),
        (
            "paper: {title: T}\nprotocols: {a: {k: 5}}\nclaims: [{measure: pcc, metric: mae, value: 1}]",
            "protocols.a",
        ),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    (tmp_path / "claims.yaml").write_text(text)
    with pytest.raises(ib.InputError, match=f"claims.yaml.*{message}"):
        ib.run(CONFIG | {"claims": tmp_path / "claims.yaml"})


@pytest.mark.parametrize(
    ("overrides", "protocol"),
    [
        ({}, "inferred"),
        ({"memory_gib": 4}, "inferred"),
        ({"predictor.neighbours": "global", "predictor.round": None}, "literal"),
        ({"predictor.round": None}, None),
        ({"predictor.ties": "shuffle"}, None),
        ({"measures.iif": "single"}, None),
        ({"split": "holdout"}, None),
    ],
)
def test_a_changed_protocol_loses_its_name(overrides, protocol):
    assert claims_for(make_plan(MOVIELENS, overrides)).paper["protocol"] == protocol


@pytest.mark.parametrize(
    "overrides", [{"k": [10, 20]}, {"ranking": None}, {"dataset": "synthetic"}, {"measures": "cc"}]
)
def test_claims_that_set_puts_out_of_reach_are_left_out_with_a_note(overrides, caplog):
    assert claims_for(make_plan(MOVIELENS, overrides)) is None
    assert "left out" in caplog.text
