"""Remembers what each destination has been told and has yet to be, so that one that fails costs the others nothing."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from ijf_crawl.display import counted

if TYPE_CHECKING:
    from ijf_crawl.delivery import Destination

# An outbox is kept in a sensor's cursor, which Dagster stores with each tick.
MOST_WAITING = 100
_LONGEST_TEXT = 3000
_NOTICES_A_MESSAGE = 5


class Notice(NamedTuple):
    source: str
    headline: str
    text: str
    #: Set for a trouble that lasts, which is told when it begins.
    key: str | None = None


@dataclass
class Outbox:
    """Of one destination."""

    waiting: list[Notice] = field(default_factory=list)
    #: The keys of the troubles that still last, and that are told or waiting.
    known: list[str] = field(default_factory=list)
    #: How many notices found it full.
    dropped: int = 0

    def __post_init__(self) -> None:
        self.waiting = [Notice(*notice) for notice in self.waiting]

    def add(self, notice: Notice) -> None:
        if notice.key in self.known:
            return
        if len(self.waiting) >= MOST_WAITING:
            self.dropped += not notice.key  # A trouble that lasts is offered again.
            return
        if (over := len(notice.text) - _LONGEST_TEXT) > 0:
            notice = notice._replace(text=f"{notice.text[:_LONGEST_TEXT]}… ({over:,} more characters are in Dagster)")
        self.waiting.append(notice)
        self.known += [notice.key] if notice.key else []

    def told(self) -> set[str]:
        return set(self.known) - {notice.key for notice in self.waiting}

    def send(self, destination: "Destination", until: float) -> None:
        """Sends a source's notices together, and begins no message after `until` on the monotonic clock."""
        while self.waiting and time.monotonic() < until:
            source = self.waiting[0].source
            batch = [notice for notice in self.waiting if notice.source == source][:_NOTICES_A_MESSAGE]
            headlines = ", ".join(dict.fromkeys(notice.headline for notice in batch))
            destination.send(f"{source}: {headlines}", "\n\n".join(notice.text for notice in batch))
            for notice in batch:
                self.waiting.remove(notice)
        if self.dropped and not self.waiting and time.monotonic() < until:
            lost = f"{counted(self.dropped, 'more notice')} came while {MOST_WAITING} were waiting to be sent."
            destination.send("Notices were left out", f"{lost} See the runs and checks in Dagster.")
            self.dropped = 0
