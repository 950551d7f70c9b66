"""Finds the takedowns that were delivered and no longer hold."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from ijf_crawl.warehouse import Connection
from ijf_crawl.warehouse.queries import watching
from ijf_crawl.warehouse.queries.watching import Change
from ijf_crawl.watches.stored import Found


class Withdrawn(NamedTuple):
    """The history no longer has the takedown."""

    takedown: Found
    #: None, as are the next two, if a re-parse no longer finds the record.
    rid: str | None
    source_url: str | None
    last_seen: datetime | None
    #: One crawl still lacks the record, where two did.
    is_still_missing: bool = False


class Outcomes(NamedTuple):
    """Both are by the id of the takedown."""

    withdrawn: dict[str, Withdrawn]
    #: The id of the `restored` event that ended it.
    restored: dict[str, str]


def outcomes(connection: Connection, takedowns: set[Found]) -> Outcomes:
    by_source, found = defaultdict(list), Outcomes({}, {})
    purged = watching.purged(connection) if takedowns else set()
    for takedown in takedowns:
        if takedown.uid not in purged:
            by_source[takedown.source].append(takedown)
    for source, delivered in by_source.items():
        records = watching.presence(connection, source, {each.uid for each in delivered})
        for takedown in delivered:
            _judge(takedown, records.get(takedown.uid), found)
    return found


def _judge(takedown: Found, record: watching.Presence | None, found: Outcomes) -> None:
    if record is None:
        found.withdrawn[takedown.event_id] = Withdrawn(takedown, None, None, None)
        return
    events = record.events
    then = [each.change for each in events if each.at <= takedown.at][-1:]
    now = [each.change for each in events][-1:]
    # A late crawl can move a takedown to another crawl, and so give it another id. It holds all the same.
    has_own_id = any(each.event_id == takedown.event_id for each in events)
    if not (has_own_id or {takedown.change, Change.REMOVED} & {*then, *now}):
        found.withdrawn[takedown.event_id] = Withdrawn(
            takedown, record.rid, record.source_url, record.last_seen, now == [Change.MISSING]
        )
    elif returns := [each for each in events if each.change == Change.RESTORED and each.at > takedown.at]:
        found.restored[takedown.event_id] = returns[0].event_id
