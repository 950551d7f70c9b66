"""Many time-outs on one timer, as a timer for each exchange would cost a tenth of the exchange."""

import asyncio
from typing import Protocol


class Expiring(Protocol):
    def expire(self) -> None: ...


class Deadlines:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._due: dict[Expiring, float] = {}
        self._alarm: asyncio.TimerHandle | None = None

    def set(self, watched: Expiring, seconds: float) -> None:
        """Replaces any deadline that it had."""
        self._due[watched] = due = self._loop.time() + seconds
        if self._alarm is None or due < self._alarm.when():
            self._ring_at(due)

    def lift(self, watched: Expiring) -> None:
        self._due.pop(watched, None)

    def _ring_at(self, moment: float) -> None:
        if self._alarm:
            self._alarm.cancel()
        self._alarm = self._loop.call_at(moment, self._ring, moment)

    def _ring(self, moment: float) -> None:
        self._alarm = None
        for watched in [watched for watched, due in self._due.items() if due <= moment]:
            self.lift(watched)
            watched.expire()
        if self._due:
            self._ring_at(min(self._due.values()))
