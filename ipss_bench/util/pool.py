"""A pool of threads that Ctrl-C can abandon. Python waits for those of `ThreadPoolExecutor` when it exits."""

import weakref
from collections.abc import Callable, Collection, Generator
from concurrent.futures import Future, wait
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, TypeVar

Value = TypeVar("Value")
_WAKE_SECONDS = 0.1  # Windows cannot interrupt a wait that has no time limit


class Pool:
    """Threads start as they are needed, and end when the pool is dropped."""

    def __init__(self, size: int) -> None:
        self._calls: SimpleQueue[Any] = SimpleQueue()
        self._unstarted = iter(range(size))
        weakref.finalize(self, self._calls.put, None)

    def submit(self, function: Callable[..., Value], *arguments: Any) -> Future[Value]:
        future: Future[Value] = Future()
        self._calls.put((future, function, arguments))
        if next(self._unstarted, None) is not None:
            Thread(target=_serve, args=(self._calls,), daemon=True).start()
        return future


def completed(
    futures: Collection[Future[Value]], stop: Callable[[], None] = lambda: None
) -> Generator[Future[Value], None, None]:
    """Each future as it succeeds. A failure drops the waiting ones, calls `stop`, and awaits the others."""
    done: SimpleQueue[Future[Value]] = SimpleQueue()
    for future in futures:
        future.add_done_callback(done.put)
    try:
        for _ in futures:
            future = _next(done)
            future.result()
            yield future
    except BaseException as failure:
        awaited = [future for future in futures if not future.cancel()]
        stop()
        while not isinstance(failure, KeyboardInterrupt) and wait(awaited, _WAKE_SECONDS).not_done:
            pass
        raise


def interruptible(function: Callable[..., Value], *arguments: Any) -> Value:
    """The function's result. Ctrl-C ends the wait for it, even if its compiled code loops for ever."""
    [future] = completed([Pool(1).submit(function, *arguments)])
    return future.result()


def _serve(calls: SimpleQueue[Any]) -> None:
    while call := calls.get():
        _run(*call)
        del call  # it may hold the pool, and large arrays
    calls.put(None)  # for the next thread


def _run(future: Future[Value], function: Callable[..., Value], arguments: tuple[Any, ...]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)


def _next(queue: SimpleQueue[Value]) -> Value:
    while True:
        with suppress(Empty):
            return queue.get(timeout=_WAKE_SECONDS)
