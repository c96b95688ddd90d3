"""Long work is announced once, before it begins, with a remedy that shortens it."""

import pytest

import ipss_bench as ib
from ipss_bench.api.default import usual_seconds
from ipss_bench.config.plan import make_plan
from ipss_bench.data.synthetic import synthetic
from ipss_bench.experiments.audit.run_audit import run_audit
from ipss_bench.experiments.run_time import run_wait
from ipss_bench.models.kriging import Kriging
from ipss_bench.util import long_waits
from ipss_bench.util.long_waits import Wait, duration

RATINGS = synthetic(users=150, items=40, ratings=2500)


@pytest.fixture
def config(tmp_path):
    rows = zip(RATINGS.user, RATINGS.item, RATINGS.value, strict=True)
    path = tmp_path / "ratings.csv"
    path.write_text("user,item,rating\n" + "".join(f"{u},{i},{r}\n" for u, i, r in rows))
    return {"dataset": {"path": str(path)}, "measures": ["cosine"], "split": {"folds": 2}}


@pytest.fixture
def announced(monkeypatch, caplog):
    """Make all work long, and return a function that takes the announcements so far."""
    monkeypatch.setattr(long_waits, "LONG_SECONDS", 0)

    def take():
        notes = [text for text in caplog.messages if "will take roughly" in text]
        caplog.clear()
        return notes

    return take


def test_the_limit_is_half_a_minute_on_the_cores_in_use(monkeypatch, caplog):
    monkeypatch.setattr(long_waits, "available_cores", lambda: 4)
    wait = Wait(subject="This", seconds=100, remedy="do less")
    wait.announce(jobs=None)
    assert not caplog.messages
    wait.announce(jobs=2)
    wait.announce(jobs=2)
    assert caplog.messages == ["This will take roughly 50 s on 2 cores. To shorten it, do less."]


def test_durations():
    assert [duration(each) for each in (33, 58, 1500, 9e4)] == [
        "30 s",
        "1 min",
        "25 min",
        "25 hours",
    ]


def test_short_work_is_not_announced(config, caplog):
    ib.run(config)
    ib.Recommender("cosine").fit(RATINGS).recommend_all()
    assert "will take" not in caplog.text


@pytest.mark.parametrize(
    ("keys", "subject", "remedy"),
    [
        ({}, "This run", "split.method: holdout"),
        ({"tune": {"budget": 2}}, "This run", "tune.budget"),
        ({"vary": {"split.seed": [1, 2]}}, "This study", "under vary"),
        ({"cold_start": {"kept": [1, 2], "cohort": 5}, "split": {}}, "This run", "cold_start.kept"),
    ],
)
def test_an_experiment_is_announced_once(config, announced, keys, subject, remedy):
    ib.run({key: value for key, value in (config | keys).items() if value})
    [text] = announced()
    assert text.startswith(subject)
    assert remedy in text


def test_an_audit_is_announced_once(config, announced):
    run_audit(config | {"k": [5]})
    [text] = announced()
    assert text.startswith("This audit")


def test_finished_work_is_not_announced(config, announced, tmp_path):
    ib.run(config, out=tmp_path / "out")
    assert len(announced()) == 1
    ib.run(config, out=tmp_path / "out")
    assert not announced()


@pytest.mark.parametrize(
    "remedy", [{"split.method": "holdout"}, {"ranking.users": 10}, {"tune.budget": 2}]
)
def test_each_remedy_lowers_the_estimate(config, remedy):
    keys = {"tune": {"budget": 9, "aim": "ndcg"}, "ranking": {"n": 5}}

    def seconds(overrides):
        plan, folds = make_plan(config | keys, overrides).loaded()
        return run_wait(plan, folds.fold(1), len(folds)).seconds

    assert seconds(remedy) < seconds({})


@pytest.mark.parametrize("name", ["cosine", "als"])
def test_a_recommender_announces_each_long_call(announced, name):
    model = ib.Recommender(name).fit(RATINGS)
    [text] = announced()
    assert text.startswith(f"Fitting {name}")
    model.recommend(RATINGS.user_ids[0])
    assert not announced()
    model.recommend_all()
    list(model.predict_all())
    list(model.similar_all())
    lists, predictions, neighbours = announced()
    assert "150 users" in lists and "--user" in lists
    assert "6,000 pairs" in predictions and "--pairs" in predictions
    assert "40 items" in neighbours and "--item" in neighbours


@pytest.mark.parametrize("name", ["cosine", "als"])
@pytest.mark.parametrize("precompute", [True, False])
def test_a_fit_and_the_lists_after_it_are_announced_together(announced, name, precompute):
    model = ib.Recommender(name, precompute=precompute).fit(RATINGS, before_all_lists=True)
    model.recommend_all()
    [text] = announced()
    assert text.startswith(f"Fitting {name}, and making lists for 150 users")
    model.recommend_all()
    [text] = announced()
    assert text.startswith("Making lists")


def test_a_search_that_is_too_slow_to_run_is_not_counted(monkeypatch):
    monkeypatch.setattr(Kriging, "cost", lambda *sizes: 40)
    assert usual_seconds(RATINGS, "ratings", {}, measures_only=False, lists=0) == 40


def test_the_default_is_announced_once_for_both_outputs(announced):
    ib.ItemKNN().fit(RATINGS)
    [text] = announced()
    assert "--model" in text and "--task" in text
