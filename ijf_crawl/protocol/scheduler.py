"""What `seed` is told about the crawl so far."""

from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import Any


class Runtime(StrEnum):
    DATE = "date"
    HIST = "hist"
    IDX = "idx"


@dataclass
class Calendar:
    """The window asked of the site, in the source's own wall-clock time. Both ends are inside it."""

    from_date: datetime
    to_date: datetime

    def __contains__(self, moment: date) -> bool:
        day = moment.date() if isinstance(moment, datetime) else moment
        return self.from_date.date() <= day <= self.to_date.date()


class Indexer:
    def __init__(self, max_idx: int = 0, page_size: int | None = None) -> None:
        self.max_idx, self.page_size = max_idx, page_size
        #: These tell the engine how the crawler pages. It clears them before each call of `seed`.
        self.asked_by_page = self.asked_by_index = False

    @property
    def max_idx(self) -> int:
        self.asked_by_index = True
        return self._max_idx

    @max_idx.setter
    def max_idx(self, index: int) -> None:
        self._max_idx = index
        #: Added to the page number where the site's pages turn out shorter or longer than `page_size`.
        self.page_correction = 0

    @property
    def page_start(self) -> int:
        return self.max_idx + 1

    @property
    def page_number(self) -> int:
        self.asked_by_page = True
        return self._max_idx // self.page_size + 1 + self.page_correction if self.page_size else 1

    def advance(self, results: int) -> None:
        self._max_idx += results


@dataclass
class Querier:
    """Rows of the crawler's `STATEMENT`, with columns as attributes."""

    data: list[Any]


class Scheduler:
    """Subclass it to keep the state of a crawl in phases. These attributes are set before `__init__`."""

    runtime: Runtime
    calendar: Calendar
    indexer: Indexer
    querier: Querier
    #: Add the days asked for that the site has no data for, such as those with no file. They are not covered.
    unpublished_days: set[date]
    #: The names of the files that an import reads, so that a crawler can check them against each other.
    imported_files: tuple[str, ...] = ()
    #: Earlier calls of `seed`.
    seeds: int = 0
    #: Iterations in a row, up to now, that brought no new result.
    barren: int = 0
    #: What `total` said of the latest listing.
    total: int | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Accepts whatever a subclass passes up."""

    @property
    def page_number(self) -> int:
        return self.indexer.page_number
