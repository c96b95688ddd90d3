"""Every command replaces or deletes only what the folder's record says that we wrote."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from ipss_bench import BenchError, InputError, Results
from ipss_bench.results.destination import add_files, claimed
from tests.util.test_atomic import at_each_step, contents

OUT = Path("out")
CONFIG = Path("c.yaml")
FIGURES = {"accuracy.png": b"figure"}
REPORT = {"report.html": b"page", "tables.tex": b"tables"}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    OUT.mkdir()


def found(mae=0.8, source="a.csv", digest="a", tables=("accuracy", "baselines"), **config):
    table = pd.DataFrame({"measure": ["cc"], "fold": 1, "k": 10, "n": 10, "mae": mae})
    info = {"format_version": 2, "name": "c", "command": "", "versions": {}, "identity": str(mae)}
    config = {
        "dataset": {"path": source},
        "ranking": {"score": ["prediction", "weighted_sum"]},
        **config,
    }
    return Results(
        dict.fromkeys(tables, table), info | {"config": config, "data": {"digest": digest}}
    )


def run(results=None, others=FIGURES, force=False, config=CONFIG, folder=OUT):
    results = results or found()
    with claimed(folder, config, force, results.info) as destination:
        destination.publish(results, results.csv_files() | others, inputs={})


def report():
    return add_files(OUT, lambda _: REPORT)


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("has_run", [False, True])
@pytest.mark.parametrize(
    "name",
    ["ranking.csv", "ranking-weighted-sum.png", "ranking.pdf", "tasks", "folds", "per-user.csv"],
)
def test_a_file_of_the_users_own_is_refused_by_name_before_the_work(name, has_run, force):
    if has_run:
        run(found(ranking=None))
    (OUT / name).write_text("mine")
    before = contents(OUT)
    with (
        pytest.raises(InputError, match=f"{name} would be replaced"),
        claimed(OUT, CONFIG, force, found(save=["folds", "per_user"]).info),
    ):
        pytest.fail("the work began")
    assert contents(OUT) == before


@pytest.mark.parametrize("text", ["mine", "[]", '{"format_version": 1}', '{"format_version": "x"}'])
def test_a_run_json_of_the_users_own_is_refused_even_with_force(text):
    (OUT / "run.json").write_text(text, "utf-8")
    for command in lambda: run(force=True), report:
        with pytest.raises(InputError, match="run.json.*not ours"):
            command()
    assert contents(OUT) == {"run.json": text.encode()}


def test_a_file_that_appears_during_the_work_is_refused_too():
    with (
        claimed(OUT, CONFIG, True, found().info) as destination,
        pytest.raises(InputError, match="accuracy.png would"),
    ):
        (OUT / "accuracy.png").write_text("mine")
        destination.publish(found(), found().csv_files() | FIGURES, inputs={})
    assert not (OUT / "accuracy.csv").exists()


def test_other_files_are_untouched_and_never_read_as_results():
    mine = dict.fromkeys(
        ["audit.csv", "ranking-similarity-sum.png", ".thesis.partial", "tables.tex"], b"mine"
    )
    for name, content in mine.items():
        (OUT / name).write_bytes(content)
    run()
    run(found(0.7), force=True)
    assert mine.items() <= contents(OUT).items()
    assert list(Results.read(OUT).tables) == ["accuracy", "baselines"]


@pytest.mark.parametrize("name", REPORT)
@pytest.mark.parametrize("has_report", [False, True])
def test_a_report_replaces_only_a_report(name, has_report):
    run()
    if has_report:
        assert report() == report() == list(REPORT)
    (OUT / name).write_text("% Written by ipss-bench. And then by me: ipss-bench report</title>")
    before = contents(OUT)
    with pytest.raises(InputError, match=f"{name} .*Move it away"):
        report()
    assert contents(OUT) == before


def test_an_edited_file_is_replaced_only_with_force_and_never_deleted():
    run()
    for name in "accuracy.csv", "accuracy.png":
        (OUT / name).write_text("edited")
    with pytest.raises(InputError, match="accuracy.csv has changed.*--force"):
        run()
    run(found(0.7), {}, force=True)
    assert (
        Results.read(OUT).accuracy.mae[0] == 0.7 and (OUT / "accuracy.png").read_text() == "edited"
    )


def test_a_run_removes_what_it_outdates_and_keeps_what_is_still_true(caplog):
    run(others={"folds/1-train.csv": iter([b"user,", b"item\n"])})
    report()
    run(others={})
    assert (OUT / "folds/1-train.csv").read_text() == "user,item\n" and (
        OUT / "report.html"
    ).exists()
    run(replace(found(0.7, tables=["accuracy"]), info=found().info), {})
    assert {name for name in contents(OUT) if name[0] != "."} == {"accuracy.csv", "run.json"}
    assert "ipss-bench report out" in caplog.text


def test_a_record_cannot_name_files_outside_its_folder():
    run()
    Path("thesis.tex").write_text("mine")
    info = json.loads((OUT / "run.json").read_bytes())
    info["files"] |= dict.fromkeys(["../thesis.tex", str(Path("thesis.tex").resolve())])
    (OUT / "run.json").write_text(json.dumps(info))
    run(found(0.7))
    assert Path("thesis.tex").exists()


@pytest.mark.parametrize(
    ("first", "second"),
    [("a.csv", "b.csv"), ("x/a.csv", "y/a.csv"), ("a DataFrame", "a DataFrame")],
)
def test_other_data_needs_force(first, second):
    run(found(source=first))
    with pytest.raises(InputError, match=rf"other data \({first}\).*--force"):
        run(found(0.7, second, "b"))
    assert Results.read(OUT).accuracy.mae[0] == 0.8
    run(found(0.7, second, "b"), force=True)


def test_edited_or_renamed_ratings_are_the_same_data():
    run()
    run(found(0.7, digest="edited"))
    run(found(0.6, "renamed.csv", "edited"))
    assert Results.read(OUT).accuracy.mae[0] == 0.6


@pytest.mark.parametrize("other", [Path("other.yaml"), None])
def test_another_config_needs_force(other):
    run()
    with pytest.raises(InputError, match="holds the results of c.yaml.*--force"):
        run(config=other)
    run(config=other, force=True)


def test_a_folder_on_another_drive(monkeypatch):
    def across_drives(path, start):
        raise ValueError("path is on mount 'C:', start on mount 'D:'")

    monkeypatch.setattr(os.path, "relpath", across_drives)
    run()
    run(found(0.7))
    with pytest.raises(InputError, match="c.yaml"):
        run(config=Path("other.yaml"))


def test_a_failed_rename_leaves_the_old_run_whole(monkeypatch):
    def open_in_excel(path):
        if path.name == "baselines.csv":
            raise PermissionError(13, "Access is denied")

    run()
    before = contents(OUT)
    at_each_step(monkeypatch, open_in_excel)
    with pytest.raises(BenchError, match="baselines.csv"):
        run(found(0.7))
    assert contents(OUT) == before


@pytest.mark.parametrize("is_first", [False, True])
def test_after_a_kill_at_any_step_no_command_sees_two_runs(monkeypatch, is_first):
    killed = []
    no_lock = shutil.ignore_patterns("*.lock")
    if not is_first:
        run()
    with monkeypatch.context() as patch:
        at_each_step(
            patch,
            lambda _: killed.append(shutil.copytree(OUT, Path(str(len(killed))), ignore=no_lock)),
        )
        run(found(0.7))
    assert len(killed) >= 5
    for folder in killed:
        try:
            results = Results.read(folder)
        except InputError:
            pass
        else:
            assert results.accuracy.mae[0] == results.tables["baselines"].mae[0]
        if not is_first:
            add_files(folder, lambda results: {"mae.txt": str(results.accuracy.mae[0]).encode()})
            assert (folder / "mae.txt").read_text() == "0.8"
        run(found(0.6), folder=folder)
        assert not list(folder.glob("*.partial"))


def test_a_mixed_folder_is_refused_but_windows_line_ends_are_not():
    run()
    table = OUT / "baselines.csv"
    table.write_bytes(table.read_bytes().replace(b"\n", b"\r\n"))
    report()
    table.write_bytes(found(0.7).csv_files()["baselines.csv"])
    with pytest.raises(InputError, match="baselines.csv was edited, or comes from another run"):
        report()
