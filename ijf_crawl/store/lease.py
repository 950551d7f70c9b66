"""A lock for machines that share only a bucket. It is renewed while its holder lives, and then expires."""

import json
import logging
import os
import threading
import time

from ijf_crawl.errors import IjfError
from ijf_crawl.store.bucket import Bucket
from ijf_crawl.store.root import AlreadyRunning

log = logging.getLogger(__name__)


class Lease:
    def __init__(self, bucket: Bucket, path: str, machine: str, seconds: float) -> None:
        """The caller holds a file lock on `machine`, so a lease left by that machine is a dead one."""
        self._bucket, self._path, self._machine, self._seconds = bucket, path, machine, seconds
        self._etag: str | None = None
        self._renewed_at = 0.0
        self._renewing = threading.Lock()
        self._released = threading.Event()
        self._acquire()
        self._keeper = threading.Thread(target=self._keep, daemon=True)
        self._keeper.start()

    def require_held(self) -> None:
        if time.time() > self._renewed_at + self._seconds / 2:
            self._renew()
        if self._etag is None:
            raise IjfError(f"Another run took over this crawl ({self._path}). Let that one finish.")

    def release(self) -> None:
        self._released.set()
        self._keeper.join()
        self._renew()
        if self._etag:
            self._bucket.delete([self._path])

    def _acquire(self) -> None:
        seen = etag = None
        while held := self._bucket.get(self._path):
            holder, etag = json.loads(held[0]), held[1]
            remaining = holder["expires"] - time.time()
            if remaining <= 0 or holder["machine"] == self._machine:
                break
            if seen is None:
                log.warning("Waiting up to %.0f s to see whether the run that holds this crawl lives", remaining)
            elif seen != etag:
                raise AlreadyRunning(f"on {holder['machine']}")
            seen, etag = etag, None
            time.sleep(min(1, remaining))
        self._write(etag)
        if self._etag is None:
            raise AlreadyRunning(self._path)

    def _write(self, over: str | None) -> None:
        now = time.time()
        holder = {"machine": self._machine, "pid": os.getpid(), "expires": now + self._seconds}
        self._etag = self._bucket.put_if(self._path, json.dumps(holder).encode(), over)
        self._renewed_at = now

    def _renew(self) -> None:
        with self._renewing:
            if self._etag:
                self._write(self._etag)

    def _keep(self) -> None:
        while not self._released.wait(self._seconds / 4):
            try:
                self._renew()
            except IjfError as error:
                log.warning("The lease was not renewed; trying again shortly. %s", error)
