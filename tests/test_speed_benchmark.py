"""The speed benchmark reaches into the package, so its own side is run here on a tiny input."""

from math import nan
from pathlib import Path

import pytest

from benchmarks.speed import feature_jobs, tasks
from benchmarks.speed.log import Log, Measurement
from benchmarks.speed.skewed import skewed_rows
from benchmarks.speed.targets import targets
from benchmarks.speed.tasks import api, engine, features, lists, prepare, reading
from benchmarks.speed.workload import HAND_DRIVEN, LENSKIT, OURS, WITH_NUMPY


def names(timings):
    return [timing.task for timing in timings]


def test_each_of_our_tasks_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(prepare.SYNTHETIC, "tiny", (60, 40, 900))
    monkeypatch.setattr(tasks, "_LEAST_REPEATS", 1)
    monkeypatch.setattr(tasks, "_REPEAT_SECONDS", 0)
    [(source, size)] = prepare.prepare("tiny")
    train, test = tasks.holdout("tiny")
    assert len(train) + len(test) == size.ratings == len(Path(source).read_text().split()) - 1

    assert names(engine.stages("tiny", source)) == ["index", "similarity", "predictions", "top-N"]
    assert names(engine.similarities("tiny", source))[1:] == ["cosine", "centred_cosine", "ipss"]
    assert names(api.serving("tiny")) == ["batch predict", "one user, with reasons"]
    assert names(api.calls("tiny", source, "ipss"))[-1] == "`Recommender.load`"
    assert names(lists.ours("tiny", "EASE", name="ease", l2=500)) == ["EASE"]
    assert names(lists.our_one_user("tiny")) == ["one user", "one user, with reasons"]
    timings = lists.saved_default("tiny", source, ordered=False)
    assert names(timings) == ["fit", "one user", "saved lists", "plain kNN"]
    assert names(reading.with_ipss_bench("tiny")) == ["sorted", "shuffled, with times"]


def test_each_feature_can_be_called(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(prepare.SYNTHETIC, "tiny", (60, 120, 2000))
    monkeypatch.setattr(features, "seconds_of", lambda call: 0)  # so each is called only once
    list(prepare.prepare("tiny"))
    features.write_files("tiny")
    assert names(features.calls("tiny"))[-1] == feature_jobs.EXPLAIN_SIMILARITY


def test_skewed_rows_are_distinct_pairs_and_a_few_items_have_many():
    rows = skewed_rows(users=5000, items=2000, draws=20_000)
    assert not rows.duplicated(["user", "item"]).any()
    assert rows["item"].value_counts().head(100).sum() > len(rows) / 3


def whole_job(contestant, seconds, run="monday"):
    section = "paper" if contestant == WITH_NUMPY else "whole"
    task = section, "ml-1m", contestant, "whole job"
    return Measurement(*task, seconds, 1.0, False, "", run_started=run, instructions="AVX2")


def test_targets_are_judged_from_the_saved_measurements(tmp_path):
    log = Log(tmp_path)
    for contestant, seconds in {OURS: 2, WITH_NUMPY: 50, LENSKIT: 60, HAND_DRIVEN: nan}.items():
        log.add(whole_job(contestant, seconds))
    log.add(whole_job(OURS, 2)._replace(section="paper"))
    found = [each for each in targets(Log(tmp_path)) if "whole job on ml-1m" in each.what]
    assert [each.measured for each in found] == pytest.approx([25, nan, 30, nan], nan_ok=True)
    assert [each.verdict for each in found] == ["met", "not measured", "**missed**", "not measured"]


def test_rivals_always_come_from_one_run(tmp_path):
    Log(tmp_path).add(whole_job(LENSKIT, 60))
    Log(tmp_path).add(whole_job(OURS, 2, run="tuesday"))
    assert Log(tmp_path).measurements == [whole_job(OURS, 2, run="tuesday")]
