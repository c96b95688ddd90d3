"""The audit varies one config key at a time."""

import pickle

import pandas as pd
import pytest
import yaml

import ipss_bench as ib
from ipss_bench.config.plan import make_plan
from ipss_bench.data.synthetic import synthetic
from ipss_bench.execution.executor import Executor
from ipss_bench.models.knn.engine import Engine
from ipss_bench.studies.audit.choices import Choices, measure_choices
from ipss_bench.studies.audit.study import run_audit
from ipss_bench.studies.claims.file import claims_for
from ipss_bench.util.overrides import parse_overrides
from tests.conftest import ROOT

RATINGS = synthetic(80, 60, 1200).to_frame()
CONFIG = {
    "dataset": RATINGS,
    "split": {"folds": 2},
    "measures": ["pcc", "jmsd", "ipss"],
    "k": [3, 8],
    "ranking": {"k": [4, 9], "n": [5, 12]},
}


@pytest.fixture(scope="module")
def audit():
    return run_audit(CONFIG).tables["audit"].fillna({"value": ""})


def test_every_unsaid_choice_is_varied_and_moves_a_result(audit):
    results = audit.pivot(index=["choice", "value"], columns=["measure", "metric"], values="result")
    moved = (results - results.loc["as configured"].iloc[0]).abs().max(axis=1) > 0
    assert {f"{choice}={value}" for choice, value in results.index[moved]} == {
        *("predictor.neighbours=global", "predictor.negatives=keep", "predictor.ties=shuffle"),
        *("predictor.round=1", "predictor.fallback=item", "predictor.fallback=overall", "errors=covered"),
        *("ranking.candidates=test", "ranking.relevant=4"),
        *("ranking.score=weighted_sum", "ranking.score=similarity_sum"),
        *("measures.normalise=false", "measures.iif=activity", "measures.iif=single"),
    }


def test_set_reproduces_every_row(audit):
    for (choice, value), rows in audit.groupby(["choice", "value"]):
        tables = ib.run(CONFIG, overrides=parse_overrides([f"{choice}={value}"] if value else [])).tables
        first_score = tables["ranking"]["score"].iloc[0]
        ordinary = [
            tables["accuracy"].query("k == 8"),
            tables["ranking"][tables["ranking"]["score"] == first_score].query("k == 9 and n == 12"),
            tables["baselines"][tables["baselines"]["n"].fillna(12) == 12],
        ]
        means = pd.concat(ordinary).groupby("measure").mean(numeric_only=True)
        expected = [means.loc[row.measure, row.metric] for row in rows.itertuples()]
        assert rows["result"].tolist() == pytest.approx(expected, abs=1e-12), choice


def test_rank_one_is_best_and_baselines_have_none(audit):
    assert set(audit.loc[audit["rank"].isna(), "measure"]) == {"bias", "popularity"}
    for (_, _, metric), rows in audit.dropna().groupby(["choice", "value", "metric"]):
        ordered = rows.sort_values("result", ascending=metric in ("mae", "rmse"))["rank"]
        assert ordered.iloc[0] == 1
        assert ordered.is_monotonic_increasing


def test_choices_turn_back_what_the_config_set():
    changes = {"predictor.round": 1, "ranking.relevant": 4, "measures.iif": "single", "errors": "covered"}
    plan = make_plan(CONFIG, changes)
    offered = set(Choices(plan.split()).of_protocol(plan))
    assert offered >= {("predictor.round", None), ("ranking.relevant", None), ("errors", "all")}
    assert measure_choices(plan)["measures.iif"] == ["corated", "activity"]
    assert (
        measure_choices(make_plan(CONFIG | {"measures": [{"name": "ipss", "iif": ["single", "corated"]}]}))
        == {}
    )


def test_a_threshold_that_nothing_reaches_is_not_tried():
    plan = make_plan(CONFIG, {"dataset.scale": [0, 10]})
    assert "ranking.relevant" not in dict(Choices(plan.split()).of_protocol(plan))


def test_a_jester_config_is_tried_on_the_other_files():
    plan = make_plan(ROOT / "configs" / "jester.yaml")
    offered = Choices(make_plan(CONFIG).split(), claims_for(plan).file.datasets).of_protocol(plan)
    assert [value for key, value in offered if key == "dataset.name"] == ["jester-1", "jester-2"]


def test_variants_share_their_similarity_and_tasks_can_travel(monkeypatch):
    passes, start, compute = [], Engine.__init__, Executor.compute

    def by_pickle(self, kind, split, works):
        return compute(
            self, kind, split, {name: pickle.loads(pickle.dumps(it)) for name, it in works.items()}
        )

    monkeypatch.setattr(Engine, "__init__", lambda *given, **more: passes.append(1) or start(*given, **more))
    monkeypatch.setattr(Executor, "compute", by_pickle)
    run_audit(CONFIG | {"measures": ["pcc"]})
    assert len(passes) == 2 * 2  # on each fold, the ordinary run's and the audit's


def test_the_command_adds_to_a_run_and_reuses_its_tasks(cli, tmp_path):
    RATINGS.to_csv(tmp_path / "ratings.csv", index=False)
    config = CONFIG | {"dataset": "ratings.csv", "measures": ["pcc", "jmsd"], "ranking": None}
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(config))
    folder = tmp_path / "results" / "mine"
    ib.run(tmp_path / "mine.yaml", folder)
    before = (folder / "accuracy.csv").read_bytes()
    done = cli("audit", "mine.yaml")
    assert done.returncode == 0, done.stderr
    assert "variants move a rank" in done.stdout
    assert (folder / "accuracy.csv").read_bytes() == before
    assert (folder / "audit.csv").read_text().startswith("choice,value,measure,metric,result,rank\n")
    assert (folder / "audit.png").is_file()
    assert "Reusing 6 of 6" in done.stderr


@pytest.mark.parametrize("key", ["tune", "cold_start"])
def test_what_cannot_be_audited_is_refused(key):
    with pytest.raises(ib.InputError, match=f"cannot vary a config that has `{key}`"):
        run_audit({"dataset": RATINGS, key: {}})


def test_an_audit_too_large_for_memory_is_refused_before_any_work(monkeypatch):
    monkeypatch.setattr(Executor, "compute", lambda *_: pytest.fail("work began"))
    monkeypatch.setattr("ipss_bench.studies.runner.check_before_work", lambda *_: None)
    with pytest.raises(ib.InputError, match="GiB of memory"):
        run_audit(CONFIG | {"memory_gib": 0.01})


def test_a_parameter_that_no_measure_takes_is_refused():
    with pytest.raises(ib.InputError, match="measures.iff: no measure takes it. Did you mean 'iif'"):
        make_plan(CONFIG, {"measures.iff": "single"})


def test_no_test_rating_moves_the_rounding_step_or_the_threshold():
    train = RATINGS.iloc[::2]
    test = RATINGS.iloc[1::2].assign(rating=lambda frame: frame["rating"] + 0.25 * (frame.index % 3))
    plan = make_plan(CONFIG | {"dataset": train, "split": {"method": "given", "test": test}})
    offered = dict(Choices(plan.split()).of_protocol(plan))
    assert (offered["predictor.round"], offered["ranking.relevant"]) == (1, 4)


def test_a_claims_nearest_variant_gives_the_value_reported():
    """Synthetic ratings stand in for MovieLens."""
    config = {"dataset": RATINGS, "split": {"folds": 2}, "predictor": {"round": 1}}
    claims = run_audit(config, overrides={"claims": ROOT / "configs" / "movielens-claims.yaml"})
    claims = claims.tables["audit-claims"].set_index("id")
    # Two protocols with seven changes each, less two that both reach; three IIFs; two JMSDs.
    assert claims.loc[["rmse-level-cc", "mae-gap-cc", "mae-gap-jmsd"], "readings"].tolist() == [14, 42, 84]
    assert claims["holds"].between(0, claims["readings"]).all()
    assert claims["holds"].between(1, claims["readings"] - 1).any()
    for metric, size, sign in ("mae", "k", -1), ("recall", "n", 1):
        row = claims.loc[f"{metric}-gap-jmsd"]
        sets = parse_overrides(row["nearest"].removeprefix("as configured").split())
        results = ib.run(config, overrides={"ranking.score": "prediction"} | sets)
        table = results.accuracy if metric == "mae" else results.ranking
        means = table[table[size] == 10].groupby("measure")[metric].mean()
        assert row["measured"] == pytest.approx(100 * sign * (means["ipss"] / means["jmsd"] - 1))
