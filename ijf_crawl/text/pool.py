"""Extracts text in worker processes, so that it overlaps fetching and a bad page takes down only one."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ijf_crawl.store.checkpoint import Checkpoint

#: Takes a page and its URL, and gives any of `title`, `text` and `metadata`.
Extractor = Callable[[str, str], dict[str, Any]]

SECONDS_A_PAGE = 60.0
_WORKER = Path(__file__).with_name("worker.py")
_MOST_WORKERS = 8
_PIPE_BYTES = 1 << 19  # Most pages then go over in one write.


class TextPool:
    """Plain subprocesses: multiprocessing would import Dagster again, and Celery's workers forbid it."""

    def __init__(self, extractor: Extractor | None = None, checkpoint: Checkpoint | None = None) -> None:
        self._extractor = extractor or self._in_worker
        # A program's own extractor may be what it has just fixed, so that one is always asked again.
        self._checkpoint = None if extractor else checkpoint
        self._threads = ThreadPoolExecutor(min(cores(), _MOST_WORKERS), "text")
        self._workers: dict[int, subprocess.Popen[bytes]] = {}

    def recall(self, page: str) -> dict[str, Any] | None:
        """What this crawl has extracted from the page before, in an earlier run or pass."""
        return self._checkpoint.find_text(page) if self._checkpoint else None

    def remember(self, page: str, found: dict[str, Any]) -> None:
        if self._checkpoint:
            self._checkpoint.add_text(page, found)

    def submit(self, html: str, url: str) -> Future[dict[str, Any]]:
        return self._threads.submit(self._extractor, html, url)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in list(self._workers.values()):
            worker.kill()
        self._threads.shutdown()
        for worker in self._workers.values():
            _reap(worker)

    def _in_worker(self, html: str, url: str) -> dict[str, Any]:
        thread = threading.get_ident()
        if thread not in self._workers:
            # -P keeps this folder, whose modules have common names, off the worker's import path.
            command = [sys.executable, "-P", "-W", "ignore", str(_WORKER)]
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pipesize": _PIPE_BYTES}
            self._workers[thread] = subprocess.Popen(command, **pipes)
        worker: Any = self._workers[thread]
        try:
            pickle.dump((html, url, SECONDS_A_PAGE), worker.stdin)
            worker.stdin.flush()
            answer: dict[str, Any] = pickle.load(worker.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            code = _reap(self._workers.pop(thread))
            cause = f"took over {SECONDS_A_PAGE:g} s" if code == -signal.SIGALRM else f"crashed (status {code})"
            raise RuntimeError(f"the extractor {cause}") from error
        return answer


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _reap(worker: subprocess.Popen[bytes]) -> int:
    worker.communicate()
    return worker.returncode
