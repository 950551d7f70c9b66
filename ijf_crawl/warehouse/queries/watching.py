"""The questions that watches ask: which crawls there are, their events, and what became of a takedown."""

import json
from collections.abc import Collection, Iterator
from datetime import date, datetime
from enum import StrEnum
from typing import Any, NamedTuple

from ijf_crawl.warehouse import Connection, cursor, quoted
from ijf_crawl.warehouse.sql import select_ids

_ROWS_AT_ONCE = 1000


class Change(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    MISSING = "missing"
    REMOVED = "removed"
    RESTORED = "restored"

    @property
    def is_takedown(self) -> bool:
        return self in (Change.MISSING, Change.REMOVED)


class CurrentCrawl(NamedTuple):
    """A crawl that asked the site, together with the re-parse that replaces it, if there is one."""

    archive_id: str
    #: The id that its events have.
    crawl_id: str
    source: str
    mode: str
    started_at: datetime
    finished_at: datetime
    is_complete: bool
    from_date: date
    to_date: date
    as_of: date | None
    is_whole_window: bool
    is_snapshot: bool
    has_dated_versions: bool
    lag_days: int
    catch_up_days: int
    #: The records of which it lacks a page.
    partial_rids: list[str]
    #: For an import or a range of indexes, the days of the records that it was the first to see.
    record_days: list[date | None]
    #: For the same crawls, how many records it was the first to see, and how many others it has.
    added: int
    known: int


class Candidate(NamedTuple):
    """As much of an event as a watch needs to decide whether it is news."""

    event_id: str
    crawl_id: str
    previous_crawl_id: str | None
    rid: str
    change: Change
    changed_at: datetime
    #: The day under which the site files the record.
    day: date | None


class RecordContent(NamedTuple):
    fields: dict[str, Any]
    text: str


class Event(NamedTuple):
    """A row of `record_changes`, with the record after it and before it."""

    event_id: str
    db: str
    s: str
    rid: str
    change: Change
    changed_at: datetime
    source_url: str
    #: Each has `field`, `old` and `new`.
    differences: list[dict[str, Any]]
    parser_changed: bool
    #: Why it is taken for the same record, where its id has changed.
    matched_by: str | None
    fetch_id: str | None
    previous_fetch_id: str | None
    #: The later first.
    versions: list[RecordContent]

    @property
    def source(self) -> str:
        return f"{self.db}/{self.s}"


class ListingEvent(NamedTuple):
    event_id: str
    change: Change
    at: datetime


class Presence(NamedTuple):
    rid: str
    source_url: str
    last_seen: datetime
    #: The record's `missing`, `removed` and `restored` events, in order.
    events: list[ListingEvent]


def damaged_files(connection: Connection) -> dict[str, list[str]]:
    """By source. `health` would hide the damage of a source whose crawler is broken too."""
    return dict(
        connection.sql(
            "SELECT db || '/' || s, damaged_files FROM stored.crawlers WHERE len(damaged_files) > 0"
        ).fetchall()
    )


def current_crawls(connection: Connection) -> list[CurrentCrawl]:
    """In the order in which they ended."""
    rows = connection.sql("""
        WITH days AS (
            SELECT event.crawl_id, [min(day), max(day)] AS record_days, count(*) AS added
            FROM steps.events AS event JOIN steps.latest_versions USING (db, s, rid)
            WHERE change = 'added' AND event.crawl_id IN (
                SELECT crawl_id FROM crawls
                WHERE NOT is_whole_window AND (settings ->> 'snapshot') IS DISTINCT FROM 'true'
            )
            GROUP BY ALL
        )
        SELECT
            counted.archive_id, counted.crawl_id, counted.db || '/' || counted.s, asked.mode,
            asked.started_at, asked.finished_at, counted.status = 'complete', asked.from_date, asked.to_date,
            asked.as_of, asked.is_whole_window,
            coalesce((asked.settings ->> 'snapshot')::BOOLEAN, false),
            coalesce((asked.settings ->> 'dated_versions')::BOOLEAN, false),
            coalesce((asked.settings ->> 'lag_days')::INT, 0), coalesce((asked.settings ->> 'catch_up_days')::INT, 0),
            coalesce(counted.partial_rids, []), coalesce(record_days, [NULL, NULL]),
            coalesce(added, 0), counted.records - coalesce(added, 0)
        FROM steps.current_crawls AS counted
        JOIN crawls AS asked ON asked.crawl_id = counted.archive_id
        LEFT JOIN days ON days.crawl_id = counted.crawl_id
        ORDER BY asked.finished_at
    """).fetchall()
    return [CurrentCrawl(*row) for row in rows]


def candidates(connection: Connection, source: str, crawl_ids: Collection[str]) -> Iterator[Candidate]:
    query = f"""
        SELECT event_id, event.crawl_id, previous_crawl_id, rid, change, changed_at, day
        FROM (FROM steps.events WHERE {_of(source)} AND {_among("crawl_id", crawl_ids)}) AS event
        LEFT JOIN (FROM steps.latest_versions WHERE {_of(source)}) USING (rid)
    """
    for event_id, crawl_id, previous_crawl_id, rid, change, changed_at, day in _rows(connection, query):
        yield Candidate(event_id, crawl_id, previous_crawl_id, rid, Change(change), changed_at, day)


def events_by_id(connection: Connection, source: str, ids: Collection[str]) -> Iterator[Event]:
    """An event that has been withdrawn or purged is left out."""
    return _events(connection, source, _among("event_id", ids)) if ids else iter(())


def events_since(connection: Connection, source: str, since: datetime, changes: Collection[Change]) -> Iterator[Event]:
    return _events(connection, source, f"changed_at >= '{since}' AND {_among('change', changes or [*Change])}")


def _events(connection: Connection, source: str, condition: str) -> Iterator[Event]:
    query = f"""
        WITH events AS MATERIALIZED (
            FROM record_changes WHERE {_of(source)} AND {condition}
        ),
        versions AS MATERIALIZED (
            SELECT rid, crawl_id, place, is_whole, fields::VARCHAR AS fields, text
            FROM record_versions WHERE {_of(source)} AND rid IN (SELECT rid FROM events)
        ),
        seen AS MATERIALIZED (
            FROM (SELECT event_id, rid, unnest([crawl_id, previous_crawl_id]) AS crawl_id FROM events)
            JOIN versions USING (rid, crawl_id)
        ),
        -- A record often loses its page before it is taken down, so the nearest whole version counts too.
        nearest_whole AS (
            SELECT event_id, whole.*
            FROM seen JOIN versions AS whole USING (rid)
            WHERE whole.is_whole AND NOT seen.is_whole
            QUALIFY row_number() OVER (
                PARTITION BY event_id, seen.place ORDER BY whole.place > seen.place, abs(whole.place - seen.place)
            ) = 1
        )
        SELECT
            event_id, db, s, rid, change, changed_at, source_url, differences, parser_changed, matched_by,
            fetch_id, previous_fetch_id, held
        FROM events LEFT JOIN (
            SELECT event_id, list([fields, text] ORDER BY is_whole DESC, place DESC) AS held
            FROM (FROM seen UNION ALL BY NAME FROM nearest_whole) GROUP BY event_id
        ) USING (event_id)
    """
    for key, db, s, rid, change, at, url, differences, parser_changed, *rest, held in _rows(connection, query):
        versions = [RecordContent(json.loads(fields or "{}"), text or "") for fields, text in held or ()]
        yield Event._make(
            [key, db, s, rid, Change(change), at, url, differences or [], bool(parser_changed), *rest, versions]
        )


def presence(connection: Connection, source: str, uids: Collection[str]) -> dict[str, Presence]:
    """By uid, each record that is still stored, under that id or a later one."""
    rows = connection.sql(f"""
        SELECT uid, rid, source_url, last_seen, coalesce(events, []) AS events
        FROM (
            SELECT md5({quoted(f"{source}/")} || unnest(list_append(former_rids, rid))) AS uid,
                rid, source_url, last_seen
            FROM records WHERE {_of(source)} AND ({_among("records.uid", uids)} OR len(former_rids) > 0)
        )
        LEFT JOIN (
            SELECT rid, list({{'event_id': event_id, 'change': change, 'at': changed_at}} ORDER BY changed_at) AS events
            FROM steps.events WHERE {_of(source)} AND change IN ('missing', 'removed', 'restored') GROUP BY rid
        ) USING (rid)
        WHERE {_among("uid", uids)}
    """).fetchall()
    return {
        uid: Presence(rid, url, seen, [ListingEvent(e["event_id"], Change(e["change"]), e["at"]) for e in events])
        for uid, rid, url, seen, events in rows
    }


def purged(connection: Connection) -> set[str]:
    return {uid for (uid,) in connection.sql("SELECT uid FROM purges").fetchall()}


def _rows(connection: Connection, query: str) -> Iterator[tuple[Any, ...]]:
    """On a cursor of its own, as the caller may ask other things between two rows."""
    with cursor(connection) as own:
        own.execute(query)
        while rows := own.fetchmany(_ROWS_AT_ONCE):
            yield from rows


def _of(source: str) -> str:
    db, s = source.split("/")
    return f"db = {quoted(db)} AND s = {quoted(s)}"


def _among(column: str, ids: Collection[str]) -> str:
    return f"{column} IN ({select_ids(ids)})"
