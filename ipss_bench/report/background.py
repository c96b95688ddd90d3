"""Draws figures in a second process, which loads Matplotlib while the first is still starting."""

from __future__ import annotations

import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing import Pipe, get_context, parent_process
from threading import Thread
from typing import TYPE_CHECKING

from ipss_bench.errors import BenchError
from ipss_bench.util.pool import Pool

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

    from ipss_bench.results.folder import ResultSet

# Takes results, and gives a function that returns their figures' files once they are drawn.
Draw = Callable[["ResultSet"], Callable[[], dict[str, bytes]]]


def draw_here(results: ResultSet) -> Callable[[], dict[str, bytes]]:
    """Return a function that draws the figures in this process, for a run on one core."""
    return lambda: _draw(results)


@contextmanager
def drawing_process() -> Iterator[Draw]:
    """Start the second process, and yield a function that hands results to it.

    It is reached through a plain pipe. A process pool would hold semaphores, which Python reports
    as leaked when Ctrl-C ends the program.
    """
    ours, theirs = Pipe()
    context = get_context("fork") if sys.platform == "linux" else get_context("spawn")
    process = context.Process(target=_serve, args=(theirs,))
    process.start()
    theirs.close()
    messenger = Pool(1)  # waits on the pipe while the run goes on

    def draw(results: ResultSet) -> Callable[[], dict[str, bytes]]:
        files = messenger.submit(_ask, ours, results)
        # The summary follows, and this process has time now.
        import_module("ipss_bench.report.terminal")
        return files.result

    try:
        yield draw
    finally:
        process.kill()  # Python waits for it on exit, and by then its memory has been freed


def _ask(connection: Connection, results: ResultSet) -> dict[str, bytes]:
    """Send results to the second process, and return its files or raise its error."""
    try:
        connection.send(results)
        answer = connection.recv()
    except (EOFError, ConnectionError):
        raise BenchError("the process that draws the figures was killed. Run again.") from None
    if isinstance(answer, Exception):
        raise answer
    return answer


def _serve(connection: Connection) -> None:
    """Answer each set of results with its figures' files or an error, in the second process."""
    _prepare()
    draw = _draw_on_two_cores if sys.platform == "linux" else _draw
    with suppress(EOFError, ConnectionError):  # the first process has ended
        while True:
            results = connection.recv()
            try:
                connection.send(draw(results))
            except Exception as error:
                error.add_note(traceback.format_exc())  # a traceback does not survive pickling
                connection.send(error)


def _draw(results: ResultSet) -> dict[str, bytes]:
    from ipss_bench.report.figures import draw_figures

    return draw_figures(results)


def _draw_on_two_cores(results: ResultSet) -> dict[str, bytes]:
    """Draw the PNGs while a fork, which already has the figures, draws the PDFs."""
    from ipss_bench.report.figures import make_figures

    figures = make_figures(results)
    receiver, sender = Pipe(duplex=False)

    def send_pdfs() -> None:
        receiver.close()  # or the fork would wait on itself if its parent were killed
        with suppress(BrokenPipeError):
            sender.send({f"{name}.pdf": figure.pdf() for name, figure in figures.items()})

    get_context("fork").Process(target=send_pdfs).start()
    sender.close()
    pngs = {f"{name}.png": figure.png() for name, figure in figures.items()}
    return pngs | receiver.recv()


def _prepare() -> None:
    """Make the second process ready to draw, while the first is still computing."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the first process handles Ctrl-C
    Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(1_000_000)  # collecting garbage would only slow Matplotlib's import
    from ipss_bench.report.style import warm_up

    warm_up()
    import_module("ipss_bench.report.figures")  # which brings pandas


def _end_with_parent() -> None:
    """End this process when its parent ends, even if the parent is killed."""
    parent_process().join()  # type: ignore[union-attr]
    os._exit(1)
