"""Bridges between sync and async code."""

import asyncio
import concurrent.futures
import contextlib
import contextvars
import inspect
import os
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

SLOW_CHARACTERS = 10_000
"""Work on a longer text takes milliseconds."""

_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process id: a fork inherits no threads
_lock = threading.Lock()


def background_loop() -> asyncio.AbstractEventLoop:
    """The one loop that serves the sync API and owns every connection pool."""
    with _lock:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(
                target=_keep_running, args=(loop,), name="redraft", daemon=True
            ).start()
        return _loops[os.getpid()]


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # These two stop a loop when a user's function raises them. Its caller gets them too.
        with contextlib.suppress(KeyboardInterrupt, SystemExit):
            loop.run_forever()


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` from sync code. On Ctrl-C it is cancelled, and may tidy up first."""
    loop = background_loop()
    if threading.current_thread().name == "redraft":
        work.close()
        raise RuntimeError("An async critic or model must use `await refiner.arun(...)`.")
    ended = threading.Event()

    async def signal_end() -> T:
        try:
            return await work
        finally:
            ended.set()

    future = asyncio.run_coroutine_threadsafe(signal_end(), loop)
    try:
        while os.name == "nt" and not future.done():  # there, Ctrl-C cannot break an endless wait
            concurrent.futures.wait([future], timeout=0.2)
        return future.result()
    except KeyboardInterrupt:
        future.cancel()
        ended.wait(timeout=10)
        raise


async def on_background_loop(work: Coroutine[Any, Any, T]) -> T:
    loop = background_loop()
    if asyncio.get_running_loop() is loop:
        return await work
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))


async def in_thread(function: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but a call that hangs blocks neither a pool nor the exit."""
    future: concurrent.futures.Future[T] = concurrent.futures.Future()

    def work() -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(function())
        except (StopIteration, SystemExit) as error:  # asyncio cannot carry these
            future.set_exception(RuntimeError(f"it raised {error!r}"))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return await asyncio.wrap_future(future)


async def off_loop_if(is_slow: bool, function: Callable[[], T]) -> T:
    """Quick work is not worth a thread. Slow work must not hold up other runs."""
    return await in_thread(function) if is_slow else function()


async def call_user(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call a user's function, sync or async, without blocking other runs."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await in_thread(lambda: function(*args, **kwargs))
    return await result if inspect.isawaitable(result) else result


async def gather(*work: Coroutine[Any, Any, T]) -> list[T]:
    """Run side by side. A failure is raised once all have ended, so no paid call is dropped."""
    if len(work) == 1:
        return [await work[0]]
    results: list[T] = []
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results
