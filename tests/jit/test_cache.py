"""Machine code on disk is never stale, and never needed."""

import errno
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from ipss_bench.jit import cache

FILES = {
    "first/kernels_here.py": """
import helpers_there as there
from constants_there import STEP
from ipss_bench.jit.kernels import kernel
@kernel
def total(x): return there.twice(x) + STEP
@kernel
def caller(x): return total(x) + 100
""",
    "second/helpers_there.py": """
from ipss_bench.jit.kernels import helper
@helper
def twice(x): return 2 * x
def unused(): return 0
""",
    "second/constants_there.py": "STEP = 1",
}
ALLOCATING = """
import numba, numpy
from ipss_bench.jit.cache import KernelCache
from ipss_bench.jit.pipelines import KernelCompiler
def make(size): return numpy.ones(size)
ones = numba.njit(make, pipeline_class=KernelCompiler)
ones._cache = KernelCache(make, reuse=True)
print(ones(2), bool(ones.stats.cache_hits))
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Import the files anew with one edit, and give total(10) and whether it was cached."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    for folder in "first", "second":
        (tmp_path / folder).mkdir()
        monkeypatch.syspath_prepend(tmp_path / folder)
    cache._note_uncached.cache_clear()

    def run(old="", new="", name="total"):
        for file, text in FILES.items():
            (tmp_path / file).write_text(text.replace(old, new))
        importlib.invalidate_caches()
        module = importlib.import_module("kernels_here")
        answer = getattr(module, name)(10)
        for file in FILES:
            del sys.modules[Path(file).stem]
        return answer, bool(module.total.stats.cache_hits)

    return run


def test_only_an_edit_to_what_a_kernel_uses_compiles_it_again(run):
    assert [run(), run(), run("return 0", "return 5")] == [(21, False), (21, True), (21, True)]
    assert run("2 * x", "3 * x") == (31, False)
    assert run() == (21, False)
    assert run("STEP = 1", "STEP = 2") == (22, False)


def test_a_new_kernel_can_call_one_that_was_loaded(run):
    assert [run(), run(name="caller")] == [(21, False), (121, True)]


def test_a_kernel_that_needs_numbas_runtime_is_loaded_with_it(tmp_path):
    script = tmp_path / "allocating.py"
    script.write_text(ALLOCATING)
    outputs = [subprocess.check_output([sys.executable, script], text=True) for _ in range(2)]
    assert outputs == ["[1. 1.] False\n", "[1. 1.] True\n"]


def test_a_damaged_file_is_replaced(run, tmp_path):
    run()
    [path] = tmp_path.rglob("*.nbc")
    path.write_bytes(path.read_bytes()[:-100])
    assert [run(), run()] == [(21, False), (21, True)]


@pytest.mark.parametrize(
    ("owner", "name", "code"),
    [(tempfile, "TemporaryFile", errno.EROFS), (Path, "write_bytes", errno.ENOSPC)],
)
def test_a_read_only_or_full_disk_runs_uncached_and_says_so_once(
    run, monkeypatch, caplog, owner, name, code
):
    def refuse(*arguments, **options):
        raise OSError(code, "refused")

    monkeypatch.setattr(owner, name, refuse)
    assert [run(), run()] == [(21, False)] * 2
    assert caplog.text.count("NUMBA_CACHE_DIR") == 1
