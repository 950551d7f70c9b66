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
        self._token, self._writes = os.urandom(8).hex(), 0
        self._renewing = threading.Lock()
        self._released = threading.Event()
        self._acquire()
        self._keeper = threading.Thread(target=self._keep, daemon=True)
        self._keeper.start()

    def require_held(self) -> None:
        self._renew()
        if self._etag is None:
            raise IjfError(f"Another run took over this crawl ({self._path}). Let that one finish.")

    def release(self) -> None:
        self._released.set()
        self._keeper.join()
        try:
            self._renew()
            if self._etag:
                self._bucket.delete([self._path])
        except IjfError as error:
            # This must neither fail a crawl that is stored nor hide why one ended.
            log.warning("The lease was not given back, and expires within %g s. %s", self._seconds, error)

    def _acquire(self) -> None:
        """Machines' clocks differ, so a lease's age is the server's word, and the rest is timed here."""
        seen, deadline = None, 0.0
        while held := self._bucket.get(self._path):
            holder = json.loads(held.content)
            if holder["machine"] == self._machine:
                break
            if seen is None:
                seen, deadline = held.etag, time.monotonic() + holder.get("seconds", self._seconds) - held.age
                if (remaining := deadline - time.monotonic()) > 0:
                    log.warning("Waiting up to %.0f s to see whether the run that holds this crawl lives", remaining)
            elif seen != held.etag:
                raise AlreadyRunning(f"on {holder['machine']}")
            if (remaining := deadline - time.monotonic()) <= 0:
                break
            time.sleep(min(1, remaining))
        self._etag = self._write(held.etag if held else None)
        if self._etag is None:
            raise AlreadyRunning(self._path)

    def _write(self, over: str | None) -> str | None:
        self._writes += 1
        holder = {
            "machine": self._machine,
            "pid": os.getpid(),
            "token": self._token,
            "writes": self._writes,  # So that each renewal has a new ETag.
            "seconds": self._seconds,
        }
        return self._bucket.put_if(self._path, json.dumps(holder).encode(), over)

    def _renew(self) -> None:
        with self._renewing:
            while self._etag:
                if written := self._write(self._etag):
                    self._etag = written
                    return
                # An earlier renewal may have been stored although its answer never came.
                held = self._bucket.get(self._path)
                is_ours = held and held.etag != self._etag and self._token.encode() in held.content
                self._etag = held.etag if held and is_ours else None

    def _keep(self) -> None:
        while not self._released.wait(self._seconds / 4):
            try:
                self._renew()
            except IjfError as error:
                log.warning("The lease was not renewed; trying again shortly. %s", error)
