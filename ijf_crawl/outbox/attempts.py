"""The latest tries at delivering each watch, for people to read. What is owed is decided by the ledger alone."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from ijf_crawl.display import counted
from ijf_crawl.errors import IjfError
from ijf_crawl.outbox.ledger import MOST_FILES
from ijf_crawl.store.decisions import STAMPED, Decisions
from ijf_crawl.store.root import Root
from ijf_crawl.store.schemas import utc

KEPT = 20
_FOLDER = "outbox/attempts"
_TEXT, _COUNT = pa.string(), pa.int64()
_COLUMNS = {"at": pa.timestamp("us"), "topic": _TEXT, "to": _TEXT, "sent": _COUNT, "waiting": _COUNT, "failure": _TEXT}
_SCHEMA = pa.schema([*STAMPED, *pa.schema(_COLUMNS)])


class Attempt(NamedTuple):
    """At one destination. Those of one run have the same time."""

    at: datetime
    topic: str
    #: Such as "destination 2 (Slack)".
    to: str
    #: Events and corrections.
    sent: int
    waiting: int
    #: In our own words, as a service's answer may quote the message or the URL.
    failure: str | None

    def __str__(self) -> str:
        sent = f"Sent {counted(self.sent, 'event')}." if self.sent else "" if self.failure else "Nothing was owed."
        waiting = f"The next run tries again with {counted(self.waiting, 'event')}." if self.waiting else ""
        return " ".join(filter(None, [sent, self.failure and f"Failed. {self.failure}", waiting]))


def now() -> datetime:
    return utc(time.time())


def read(root: Root) -> dict[str, list[Attempt]]:
    """By topic, the latest first."""
    with _explained(root):
        rows = Decisions(root, _FOLDER, _SCHEMA).read()
    found = defaultdict(list)
    for attempt in dict.fromkeys(Attempt(*(row[name] for name in Attempt._fields)) for row in reversed(rows)):
        found[attempt.topic].append(attempt)
    return {topic: attempts[:KEPT] for topic, attempts in found.items()}


def failing(attempts: Sequence[Attempt]) -> list[Attempt]:
    """Those of one topic's latest run that failed."""
    return [each for each in attempts if each.at == attempts[0].at and each.failure]


def record(root: Root, attempts: Iterable[Attempt]) -> None:
    with _explained(root):
        paths = sorted(root.fingerprints(_FOLDER))
        is_merged = len(paths) >= MOST_FILES
        kept = [each for latest in read(root).values() for each in reversed(latest)] if is_merged else []
        Decisions(root, _FOLDER, _SCHEMA).append(each._asdict() for each in [*kept, *attempts])
        for path in paths if is_merged else ():
            root.remove(path)


@contextmanager
def _explained(root: Root) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = "Check its permissions and the free space."
        raise IjfError(f"{root.uri}/{_FOLDER} cannot be used: {error}. {advice}") from error
