"""Cuts off exchanges that take too long. One timer serves them all, as one each costs a tenth of an exchange."""

import asyncio


class Deadlines:
    def __init__(self) -> None:
        self._due: dict[asyncio.Transport, float] = {}
        self._alarm: asyncio.TimerHandle | None = None

    def watch(self, transport: asyncio.Transport, due: float) -> None:
        """`due` is on the event loop's clock."""
        self._due[transport] = due
        if self._alarm is None or due < self._alarm.when():
            self._ring_at(due)

    def unwatch(self, transport: asyncio.Transport) -> None:
        """Raises TimeoutError if the connection was cut off: a body of no stated length would pass for whole."""
        if self._due.pop(transport, None) is None:
            raise TimeoutError

    def close(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        self._alarm = None

    def _ring_at(self, moment: float) -> None:
        self.close()
        self._alarm = asyncio.get_running_loop().call_at(moment, self._ring, moment)

    def _ring(self, moment: float) -> None:
        self._alarm = None
        for transport in [transport for transport, due in self._due.items() if due <= moment]:
            del self._due[transport]
            transport.abort()
        if self._due:
            self._ring_at(min(self._due.values()))
