"""The rate limit of one host: a bucket of one token, shared with this user's other crawls by a file."""

import asyncio
import fcntl
import hashlib
import os
import struct
import tempfile
import time
from pathlib import Path

from ijf_crawl.errors import IjfError
from ijf_crawl.fetch.response import Fault, FetchError

# When the host was last asked, and when it may be asked next.
_SHARED = struct.Struct("dd")
# The event loop oversleeps by up to a millisecond, which at high rates would waste the allowance.
_OVERSLEEP = 0.0012
_DOWN_AFTER_ATTEMPTS = 12
_DOWN_AFTER_REQUESTS = 4


class Pace:
    def __init__(self, address: str, interval: float, max_wait: float) -> None:
        self.address, self.interval, self._max_wait = address, interval, max_wait
        self._penalty = self._not_before = 0.0
        self._queue = asyncio.Lock()
        self._failures: list[str] = []
        self._closed_because: str | None = None

    async def turn(self) -> None:
        """Returns when one request may be sent. Raises `FetchError` if the host is given up on."""
        self._raise_if_closed()
        if not (self.interval or self._penalty or self._not_before):
            return
        async with self._queue:
            while (wait := self._take()) > 0:
                self._close_if_too_long(wait - self.interval - self._penalty)
                self._raise_if_closed()
                await asyncio.sleep(max(0, min(wait - _OVERSLEEP, 1)))
            self._raise_if_closed()

    def succeeded(self) -> None:
        self._failures.clear()
        self._penalty = self._penalty * 0.7 if self._penalty > 0.005 else 0

    def failed(self, request_key: str, why: str) -> None:
        self._failures.append(request_key)
        if len(self._failures) >= _DOWN_AFTER_ATTEMPTS and len(set(self._failures)) >= _DOWN_AFTER_REQUESTS:
            self.close(f"failed {len(self._failures)} times in a row, last with: {why}")

    def slow_down(self, pause: float) -> None:
        ceiling = max(1.0, 4 * self.interval)
        self._penalty = min(max(2 * self._penalty, self.interval, 0.05), ceiling)
        self._not_before = max(self._not_before, time.time() + max(pause, self._penalty))
        self._take()  # Tells the other crawls of this host.
        self._close_if_too_long(pause)

    def obey_crawl_delay(self, seconds: float) -> None:
        self.interval = max(self.interval, seconds)
        self._not_before = max(self._not_before, time.time() + seconds)
        self._close_if_too_long(seconds)

    def close(self, because: str) -> None:
        self._closed_because = self._closed_because or because

    def _close_if_too_long(self, wait: float) -> None:
        if wait > self._max_wait:
            self.close(f"asks for a wait of {wait:,.0f} s. Come back then, or raise --max-wait")

    def _raise_if_closed(self) -> None:
        if self._closed_because:
            raise FetchError(Fault.HOST_DOWN, f"{self.address} {self._closed_because}")

    def _take(self) -> float:
        """Takes the token and returns 0, or returns the seconds until there is one."""
        shared = os.open(_shared_file(self.address), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(shared, fcntl.LOCK_EX)
            last, next_free = _SHARED.unpack(os.read(shared, _SHARED.size).ljust(_SHARED.size, b"\0"))
            now, gap = time.time(), self.interval + self._penalty
            if last > now:  # The clock was set back.
                last, next_free = now, now + next_free - last
            next_free = max(next_free, self._not_before)
            wait = max(last + gap, next_free) - now
            if wait <= 0:
                last, next_free, self._not_before = now, now + gap, 0
            os.pwrite(shared, _SHARED.pack(last, next_free), 0)
            return max(wait, 0)
        finally:
            os.close(shared)


def _shared_file(address: str) -> Path:
    folder = Path(tempfile.gettempdir(), f"ijf-crawl-pace-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise IjfError(f"{folder} belongs to another user. Remove it, or set TMPDIR to a folder of yours.")
    return folder / hashlib.sha256(address.encode()).hexdigest()[:32]
