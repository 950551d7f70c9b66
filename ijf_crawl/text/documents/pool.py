"""Hands documents to worker processes, so that one that hangs or crashes its reader costs only its own text."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from ijf_crawl.text.documents.model import Contents, Document, Effort, Limits, Recognized
from ijf_crawl.text.documents.reading import DocumentText, assembled
from ijf_crawl.text.pool import cores

LIMITS = Limits()
_MOST_WORKERS = 4
_COMMAND = [sys.executable, "-P", "-W", "ignore", "-m", "ijf_crawl.text.documents.worker"]


class DocumentPool:
    """Plain subprocesses, which Celery's daemonic workers may start. Pages have others, and never wait for OCR."""

    def __init__(self, keeps_text: bool) -> None:
        self.effort = Effort.HASH if not keeps_text else Effort.OCR if shutil.which("tesseract") else Effort.TEXT
        self._threads = ThreadPoolExecutor(min(cores(), _MOST_WORKERS), "documents")
        self._workers: dict[int, subprocess.Popen[bytes]] = {}
        self._lock, self._is_closed = threading.Lock(), False

    def submit(self, document: Document, at_most: Effort = Effort.OCR) -> Future[DocumentText]:
        return self._threads.submit(self._read, document, min(self.effort, at_most))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._is_closed = True
            for worker in self._workers.values():
                _kill(worker)
        self._threads.shutdown()
        for worker in self._workers.values():
            worker.communicate()

    def _read(self, document: Document, effort: Effort) -> DocumentText:
        contents, ocr, failure = None, {}, None
        try:
            worker: Any = self._worker()
            pickle.dump((document, effort, LIMITS), worker.stdin)
            worker.stdin.flush()
            while (answer := pickle.load(worker.stdout)) is not None:
                if isinstance(answer, Contents):
                    contents = answer
                elif isinstance(answer, Recognized):
                    ocr[answer.page] = answer
                else:
                    failure = str(answer)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            failure = self._bury(error, LIMITS.ocr_seconds if contents else LIMITS.seconds)
        return assembled(document.format, effort, LIMITS, contents, ocr, failure)

    def _worker(self) -> subprocess.Popen[bytes]:
        thread = threading.get_ident()
        with self._lock:
            if self._is_closed:
                raise OSError("the crawl has ended")
            if thread not in self._workers:
                # In a group of its own, it is ended together with its Tesseract, and Ctrl-C is left to the crawl.
                self._workers[thread] = subprocess.Popen(
                    _COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0
                )
            return self._workers[thread]

    def _bury(self, error: Exception, seconds: float) -> str:
        """Clears away this thread's worker, and says why it gave no answer."""
        with self._lock:
            worker = self._workers.pop(threading.get_ident(), None)
        if worker is None:
            return f"the reader could not start ({error})"
        _kill(worker)
        worker.communicate()
        if worker.returncode == -signal.SIGALRM:
            return f"the reader took over {seconds:g} s"
        return f"the reader crashed or ran out of memory (status {worker.returncode})"


def _kill(worker: subprocess.Popen[bytes]) -> None:
    # Either error means that the whole group has ended already.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(worker.pid, signal.SIGKILL)
