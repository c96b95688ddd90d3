"""A pool of threads that Ctrl-C can abandon. Python waits for those of `ThreadPoolExecutor` when it exits."""

import weakref
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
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


def completed(futures: Collection[Future[Value]]) -> Iterator[Future[Value]]:
    """Each future as it finishes. One that failed raises, once those under way have finished too."""
    done: SimpleQueue[Future[Value]] = SimpleQueue()
    failure = None
    for future in futures:
        future.add_done_callback(done.put)
    try:
        for _ in futures:
            future = _next(done)
            if failure is None and (failure := future.exception()):
                _cancel(futures)
            if failure is None:
                yield future
    finally:
        _cancel(futures)
    if failure:
        raise failure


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


def _cancel(futures: Collection[Future[Value]]) -> None:
    for future in futures:
        future.cancel()
