"""Draws a run's figures in a second process, which loads matplotlib while the first is still starting."""

from __future__ import annotations

import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from ipss_bench.results.folder import Results

Files = dict[str, bytes]
# Takes results, and gives a function that returns their figures once they are drawn.
Draw = Callable[["Results"], Callable[[], Files]]


def draw_here(results: Results) -> Callable[[], Files]:
    from ipss_bench.report.figures import draw_figures

    return lambda: draw_figures(results)


class Painter:
    """A `Draw` for one use."""

    def __enter__(self) -> Self:
        command = [sys.executable, "-P", "-m", __name__]
        same_modules = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(command, env=same_modules, **pipes)  # type: ignore[call-overload]
        return self

    def __exit__(self, *failure: object) -> None:
        self._process.kill()
        self._process.communicate()

    def __call__(self, results: Results) -> Callable[[], Files]:
        try:
            pickle.dump(results, self._process.stdin)
            self._process.stdin.flush()
        except BrokenPipeError:
            return draw_here(results)

        def collect() -> Files:
            try:
                return pickle.load(self._process.stdout)
            except (EOFError, pickle.UnpicklingError):
                return draw_here(results)()  # whatever stopped the painter now shows as it should

        return collect


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    from ipss_bench.report.figures import draw_figures, warm_up

    warm_up()
    pickle.dump(draw_figures(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    sys.stdout.flush()


if __name__ == "__main__":
    _serve()
