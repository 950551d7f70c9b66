"""The engine's vocabulary: the task of making one request, and the events that a pass records."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from enum import Enum, StrEnum, auto
from typing import Any, NamedTuple

from ijf_crawl.engine.problems import Problem
from ijf_crawl.fetch.call import Call
from ijf_crawl.protocol import SKIP, Edge
from ijf_crawl.store.fetch import Role

#: What stands as `p_rid` on an edge that lies beneath no record.
NO_RECORD = (None, "", SKIP)
_ROLES_WITH_RESULTS = (Role.LISTING, Role.PROBE)


class Status(StrEnum):
    COMPLETE = "complete"
    STOPPED = "stopped"
    INCOMPLETE = "incomplete"
    FAILED = "failed"


class Completeness(StrEnum):
    VERIFIED = "verified"
    ASSUMED = "assumed"


class QueryId(NamedTuple):
    """Listings with one id are known to be pages of one query."""

    name: str
    #: Queries that share this might be one. None for a query that the crawler declared.
    guess: str | None = None

    @property
    def family(self) -> str:
        """Names the queries that might be one."""
        return self.guess or self.name


class Task(NamedTuple):
    """An edge that the engine has accepted, with its place in the tree."""

    edge: Edge
    call: Call
    role: Role
    depth: int = 0
    parent_url: str | None = None
    #: The request above this one, as `(key, its own lineage)`. None for a seed.
    lineage: tuple[str, Any] | None = None
    #: The date of the result that it lies beneath.
    listing_date: datetime | None = None
    #: The key of the skipped row above it, as long as no record has been saved in between.
    skipped_row: int | None = None
    #: A hash of the row, and of the pages, through which it was reached.
    above: int = 0
    query: QueryId = QueryId("")
    #: How many times this pass has made the same request before.
    occurrence: int = 0
    #: How many listings in a row above it brought no new result.
    barren_listings: int = 0
    #: It has a listing's label and lies beneath no record, so it may be a next page that was not marked as one.
    is_unmarked_listing: bool = False
    #: The page may not exist: it follows a short page, or its query has reached its total.
    is_tentative: bool = False
    #: Its offset lies beyond the end of the page before it.
    leaves_gap: bool = False
    #: It is the first request of its query, and asks for a later page than the first.
    starts_midway: bool = False

    @property
    def gives_results(self) -> bool:
        return self.role in _ROLES_WITH_RESULTS

    @property
    def record(self) -> str | None:
        return None if self.edge.p_rid in NO_RECORD else str(self.edge.p_rid)

    def is_beneath_itself(self) -> bool:
        link = self.lineage
        while link and link[0] != self.call.key:
            link = link[1]
        return link is not None


class ResultKind(Enum):
    SAVED = auto()
    #: It is not saved itself, but it leads to pages.
    SKIPPED = auto()
    #: The crawler left it out on purpose.
    DROPPED = auto()
    #: It may or may not be a row: the crawler raised on it, or dropped it from a page that has nothing else new.
    UNCLEAR = auto()
    #: A row of headings, or a whole page that says "no results".
    NOT_A_RESULT = auto()
    #: It only leads to other listings.
    LINK = auto()


#: The key tells a result from others: it is the hash of its rid, else of its edges, else of its content.
Result = tuple[int, ResultKind]


class Results:
    """The results of one response. Those that were saved are packed, as a file may have millions."""

    def __init__(self, results: Iterable[Result] = ()) -> None:
        self.saved = array("q")
        self.others: list[Result] = []
        #: For each of the others, how many saved ones came before it.
        self._places = array("q")
        #: The elements of the first saved result and of those dropped before it, where they are more than plain cells.
        self.layouts: dict[int, tuple[str, ...]] = {}
        for key, kind in results:
            self.add(key, kind)

    def add(self, key: int, kind: ResultKind) -> None:
        if kind is ResultKind.SAVED:
            self.saved.append(key)
        else:
            self.others.append((key, kind))
            self._places.append(len(self.saved))

    def __len__(self) -> int:
        return len(self.saved) + len(self.others)

    def kinds(self) -> Counter[ResultKind]:
        return Counter(kind for _, kind in self.others) + Counter({ResultKind.SAVED: len(self.saved)})

    def keys_outside(self, at_end: bool) -> Iterator[int]:
        """Of the results before the first one that was saved or led to pages, or else after the last."""
        others = list(zip(self._places, self.others, strict=True))
        for place, (key, kind) in reversed(others) if at_end else others:
            if place != (len(self.saved) if at_end else 0) or kind is ResultKind.SKIPPED:
                return
            # A row that is marked up as the first record is, is no heading.
            if at_end or not (
                self.saved and key in self.layouts and self.layouts[key] == self.layouts.get(self.saved[0])
            ):
                yield key

    def content(self) -> int:
        """A hash that is equal for the same results in the same order."""
        return hash((self.saved.tobytes(), self._places.tobytes(), *self.others))


class ListingRead(NamedTuple):
    query: QueryId
    total: int | None
    results: Results
    url: str = ""
    #: False for a probe or a whole file, which is no page of a list.
    is_page: bool = True
    #: This pass had made the same request before.
    is_repeat: bool = False
    #: It has as many results as the crawler's PAGE_SIZE, or more.
    is_full: bool = False
    leads_to_other_queries: bool = False
    #: It was asked for from an offset beyond the end of the page before it.
    leaves_gap: bool = False
    starts_midway: bool = False
    #: It answered 404 or 410, which was taken for the end of the pages.
    is_gone: bool = False


class Loss(Enum):
    """What a crawl lacks when a request gives nothing usable."""

    #: A listing, or a form or login on the way to one. The pass cannot go on.
    LISTING = auto()
    #: An unknown number of results: an unmarked next page, or the rest of a listing that broke partway.
    RESULTS = auto()
    PAGE = auto()
    #: A page beneath a record that is gone, or that robots.txt disallows.
    GONE_PAGE = auto()
    #: A gone page that the crawler expects, or a tentative page.
    NOTHING = auto()


class Failed(NamedTuple):
    loss: Loss
    problem: Problem
    record: str | None = None
    #: The request was for a download.
    is_file: bool = False


class Unanswered(NamedTuple):
    """The crawl may send no more requests, or the archive lacks this one."""

    role: Role
    record: str | None = None


class CursorLost(NamedTuple):
    """A cursor that the server holds may have moved past a page that never arrived."""

    reason: str
    record: str | None = None


class Halt(Enum):
    SEED_RAISED = auto()
    MODE_UNSUPPORTED = auto()
    NOTHING_NEW = auto()
    SESSION_LOST = auto()


class Halted(NamedTuple):
    cause: Halt
    reason: str


Event = ListingRead | Failed | Unanswered | CursorLost | Halted
