"""Runs a crawl so that Ctrl-C or a Terminate cancels it cleanly, and never lets it pass for finished."""

import asyncio
import gc
import signal
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import uvloop

from ijf_crawl.errors import IjfError, Interrupted

T = TypeVar("T")

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


@contextmanager
def rare_collections() -> Iterator[None]:
    """Imports and crawls make many objects, and by default the collector spends a tenth of the time on them."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def run(crawl: Coroutine[Any, Any, T]) -> T:
    if asyncio._get_running_loop():  # A notebook has a loop of its own.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(lambda: run(crawl)).result()
    # Each request opens a connection, which uvloop does in less time than asyncio's own loop.
    with rare_collections(), asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        loop = runner.get_loop()
        task = loop.create_task(crawl)

        def interrupt(*_: object) -> None:
            if task.cancelling():  # A second signal: the crawler's own code is not coming back.
                raise KeyboardInterrupt
            task.cancel()
            loop.call_soon_threadsafe(lambda: None)

        # Dagster's own handlers raise in whichever worker is running, which would end only that one.
        is_main = threading.current_thread() is threading.main_thread()
        handlers = {each: signal.signal(each, interrupt) for each in (signal.SIGINT, signal.SIGTERM) if is_main}
        try:
            return loop.run_until_complete(task)
        except asyncio.CancelledError:
            raise Interrupted("Interrupted. Run the same command again to go on from there.") from None
        except OSError as error:
            raise IjfError(
                f"The crawl cannot be stored: {error}. Free some space or fix the permissions, "
                "then run the same command again: it goes on from its checkpoint."
            ) from error
        finally:
            for each, handler in handlers.items():
                signal.signal(each, handler)
