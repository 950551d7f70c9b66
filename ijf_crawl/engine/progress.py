"""Counters that another thread may report while a crawl runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Progress:
    fetched: int = 0
    replayed: int = 0
    records: int = 0
    expected: int | None = None
    errors: int = 0

    def __str__(self) -> str:
        records = f"{self.records:,}" + (f" of {self.expected:,}" if self.expected else "")
        replayed = f", {self.replayed:,} replayed" if self.replayed else ""
        return f"{records} records, {self.fetched:,} fetched{replayed}, {self.errors:,} errors"

    @contextmanager
    def watched(self, report: Callable[[], None], seconds: float) -> Iterator[None]:
        done = threading.Event()

        def watch() -> None:
            while not done.wait(seconds):
                report()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
