"""What went wrong in a pass, for people to read. A thousand equal problems are one line and one example."""

import re
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from ijf_crawl.fetch.response import Fault
from ijf_crawl.loading.hooks import CrawlerFault
from ijf_crawl.store.parquet import Row

_MOST_DOUBTS = 10


class HttpStatus(NamedTuple):
    code: int | None

    def __str__(self) -> str:
        return f"HTTP {self.code}"


class Notice(StrEnum):
    REJECTED = "rejected by the crawler"
    NOT_ARCHIVED = "not in the archive"
    PRIMING_FAILED = "priming failed"
    NO_TEXT = "no text extracted"
    UNREAD = "document not read"
    UNREAD_ROW = "row not read"
    UNREAD_CELL = "cell not read"
    SAME_PAGES = "two pages were the same"
    GUESSED_END = "a 404 was taken for the end"
    ROWS_DIFFER = "rows with one id differ"
    SUDDEN_LOSS = "many known records are not listed"
    DOUBTFUL_FILE = "a file needs a look"
    OTHER_FILE = "a file was left out"
    COLUMNS = "a table's columns have changed"
    CLOCK = "a clock is wrong"


#: The kinds whose messages are in our own words, or the network's. Any other may quote a record.
_QUOTE_NOTHING = {*Fault, Notice.SAME_PAGES, Notice.GUESSED_END, Notice.SUDDEN_LOSS, Notice.OTHER_FILE}
_QUOTE_NOTHING |= {Notice.COLUMNS, Notice.CLOCK}
_RAISED_AT = re.compile(r" \([^()]+\.py, line \d+\)$")

ProblemKind = Fault | HttpStatus | CrawlerFault | Notice


class Problem(NamedTuple):
    kind: ProblemKind
    message: str
    url: str | None = None
    fetch_id: str | None = None
    #: False for a warning, such as a page that is gone.
    is_error: bool = True


def without_quotations(problem: Row) -> Row:
    """A row of `crawls.problems`, with only the crawler's line left of a message that may quote a record."""
    # What `seed` raises is about no response.
    if not problem["message"] or problem["kind"] in _QUOTE_NOTHING or not problem["fetch_id"]:
        return problem
    place = _RAISED_AT.search(problem["message"])
    return problem | {"message": f"`pipe report` has the message, which may quote a record{place[0] if place else ''}."}


def grouped(problems: Iterable[Problem]) -> list[Row]:
    """As `crawls.problems` has them: errors before warnings, and the most frequent first."""
    rows: dict[tuple[ProblemKind, bool, str], Row] = {}
    doubts: set[str] = set()
    for problem in problems:
        # Each doubt about a file names something else that was not read, so one is no example of the others.
        if problem.kind in (Notice.DOUBTFUL_FILE, Notice.COLUMNS) and len(doubts) < _MOST_DOUBTS:
            doubts.add(problem.message)
        key = problem.kind, problem.is_error, problem.message if problem.message in doubts else ""
        example = problem._asdict() | {"kind": str(problem.kind), "message": problem.message[:1000], "count": 0}
        rows.setdefault(key, example)["count"] += 1
    return sorted(rows.values(), key=lambda row: (not row["is_error"], -row["count"]))
