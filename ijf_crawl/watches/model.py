"""A watch, and an event that matches it."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from ijf_crawl import environment
from ijf_crawl.display import counted
from ijf_crawl.warehouse.queries.watching import Change, Event


@dataclass(frozen=True)
class Watch:
    """It holds no URL, so all of it is safe to show."""

    #: A watch that is removed and added again has a new one.
    id: str
    name: str
    added_at: datetime
    words: str | None
    names: tuple[str, ...]
    #: Empty for all of them, as is `changes`.
    sources: tuple[str, ...]
    changes: tuple[Change, ...]
    #: The service of each destination, such as "Slack". With none, the watch goes to IJF_NOTIFY.
    services: tuple[str, ...]

    @property
    def looks_for(self) -> str:
        return self.words or counted(len(self.names), "name")

    @property
    def goes_to(self) -> str:
        return ", ".join(self.services) or environment.NOTIFY.name

    def covers(self, source: str) -> bool:
        return not self.sources or source in self.sources

    def wants(self, change: Change) -> bool:
        return not self.changes or change in self.changes


class Match(NamedTuple):
    event: Event
    #: What was found, in words. It is empty if the event no longer matches, as after a re-parse.
    reasons: list[str]
