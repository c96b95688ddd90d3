import errno
import itertools
import os
import shutil
import stat
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ipss_bench import BenchError
from ipss_bench.util.atomic import recover, transaction, write_files, write_locked

OLD = {"a.csv": b"old a", "same.csv": b"same", "gone.csv": b"old gone", "mine.txt": b"mine"}
WRITTEN = {"a.csv": b"new a", "same.csv": b"same", "folds/1.csv": b"new 1"}
NEW = WRITTEN | {"mine.txt": b"mine"}


def contents(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def change(folder):
    with transaction(folder) as changing:
        for name, content in WRITTEN.items():
            changing.write(name, content)
        changing.delete("gone.csv")


def at_each_step(patch, act):
    """Calls `act` with the path before every rename or deletion, other than of a lock."""
    for name, method in ("replace", Path.replace), ("unlink", Path.unlink):

        def step(path, *target, original=method, **options):
            if path.suffix != ".lock":
                act(target[0] if target else path)
            return original(path, *target, **options)

        patch.setattr(Path, name, step)


@pytest.fixture(params=["links", "no links"])
def folder(request, tmp_path, monkeypatch):
    def refuse(*paths):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param == "no links":
        monkeypatch.setattr(os, "link", refuse)
    write_files(tmp_path / "out", OLD)
    return tmp_path / "out"


def test_a_change_is_made_whole_and_leaves_nothing_else(folder):
    change(folder)
    assert contents(folder) == NEW and not list(folder.glob(".*"))


@pytest.mark.parametrize("locked", ["a.csv", "same.csv", "1.csv", "gone.csv"])
def test_a_file_that_cannot_be_replaced_is_named_and_all_stay_old(folder, monkeypatch, locked):
    def open_in_excel(path):
        if path.name == locked:
            raise PermissionError(errno.EACCES, "Access is denied")

    at_each_step(monkeypatch, open_in_excel)
    with pytest.raises(BenchError, match=f"{locked}: Access is denied. Close any program"):
        change(folder)
    assert contents(folder) == OLD


def test_a_kill_at_any_step_even_of_the_recovery_is_undone(folder, tmp_path, monkeypatch):
    killed = []

    def copy_of(source):
        return lambda _: killed.append(shutil.copytree(source, tmp_path / str(len(killed))))

    with monkeypatch.context() as patch:
        at_each_step(patch, copy_of(folder))
        change(folder)
    with monkeypatch.context() as patch:
        at_each_step(patch, copy_of(last := killed[-1]))
        recover(last)
    assert len(killed) > 7
    for copy in killed:
        recover(copy)
        assert contents(copy) == OLD


def test_a_file_in_a_locked_folder_is_written_whole_or_not_at_all(tmp_path):
    def cut_short():
        yield b"half"
        shutil.copytree(tmp_path / "own", tmp_path / "killed")
        raise OSError("the disk is full")

    write_locked(tmp_path / "own" / "a", [b"o", b"ld"])
    with pytest.raises(BenchError, match="cannot write to .*a: the disk is full"):
        write_locked(tmp_path / "own" / "a", cut_short())
    recover(tmp_path / "killed")
    for name in "own", "killed":
        assert {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} == {
            "a": b"old"
        }


def test_recovery_removes_only_our_temporary_files(tmp_path):
    mine = {".thesis.partial": b"1", f".{'z' * 32}.partial": b"2", ".chapter.partial/a": b"3"}
    ours = [f".{'a' * 32}.partial", f".{'b' * 32}.partial/0.new", f".{'c' * 32}.partial.lock"]
    write_files(tmp_path, mine | dict.fromkeys(ours, b""))
    recover(tmp_path)
    assert contents(tmp_path) == mine


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failure_while_writing_changes_nothing(folder, failure):
    def pieces():
        yield b"some"
        raise failure

    with pytest.raises(type(failure)):
        write_files(folder, {"a.csv": b"new a", "large.csv": pieces()})
    assert contents(folder) == OLD


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444], ids=oct)
def test_a_replaced_file_keeps_its_mode_even_while_it_is_written(folder, mode):
    def mode_of(path):
        return stat.S_IMODE(path.stat().st_mode)

    def pieces():
        [unfinished] = folder.glob(".*/0.new")
        assert mode_of(unfinished) == mode
        yield b"new a"

    usual = mode_of(folder / "a.csv")
    (folder / "a.csv").chmod(mode)
    write_files(folder, {"a.csv": pieces(), "other.csv": b""})
    assert (folder / "a.csv").read_bytes() == b"new a"
    assert mode_of(folder / "a.csv") == mode
    assert mode_of(folder / "other.csv") == usual


SLOW_SAVE = """
import pathlib
from ipss_bench.util.atomic import write_files
def pieces():
    print("writing", flush=True)
    yield input().encode()
write_files(pathlib.Path(), {"slow.ipss": pieces()})
"""


def slow_save(folder):
    """Start a process that stays in the middle of a save until it is sent a line."""
    process = subprocess.Popen(
        [sys.executable, "-c", SLOW_SAVE], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    assert process.stdout.readline().startswith(b"writing")
    return process


def test_a_save_clears_a_killed_one_and_spares_one_under_way(tmp_path):
    with slow_save(tmp_path) as live:
        with slow_save(tmp_path) as killed:
            killed.kill()
        assert len(list(tmp_path.glob(".*.partial"))) == 2
        write_files(tmp_path, {"next.ipss": b"next"})
        assert len(list(tmp_path.glob(".*.partial"))) == 1
        recover(tmp_path)
        live.communicate(b"slow\n")
    assert contents(tmp_path) == {"next.ipss": b"next", "slow.ipss": b"slow"}
    assert not list(tmp_path.glob(".*"))


def test_a_save_clears_a_folder_with_no_lock_but_keeps_what_recovery_needs(tmp_path):
    halfway = tmp_path / f".{'b' * 32}.partial"
    for scratch in halfway, tmp_path / f".{'a' * 32}.partial", tmp_path / ".thesis.partial":
        scratch.mkdir()
    (halfway / "journal.json").write_text("[]")
    write_files(tmp_path, {"next.ipss": b"next"})
    assert {path.name for path in tmp_path.glob(".*")} == {halfway.name, ".thesis.partial"}


def test_threads_that_save_into_one_folder_do_not_clear_each_other(tmp_path):
    files = {f"{at}.npz": bytes([at]) for at in range(200)}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: write_files(tmp_path, {name: files[name]}), files))
    assert contents(tmp_path) == files


def test_a_large_file_is_streamed(tmp_path):
    tracemalloc.start()
    write_files(tmp_path, {"large.csv": (bytes(1 << 18) for _ in itertools.repeat(None, 100))})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (tmp_path / "large.csv").stat().st_size == 100 << 18 and peak < 5 << 20
