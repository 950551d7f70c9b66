"""What watches ask of the warehouse."""

import json
import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import duckdb

from ijf_crawl.errors import IjfError
from ijf_crawl.store.root import Root
from ijf_crawl.warehouse import Connection, Warehouse, quoted, session
from ijf_crawl.watches.model import Change, Event, RecordContent
from ijf_crawl.watches.news import Candidate, Crawl

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 1000


@contextmanager
def connected(root: Root) -> Iterator[Connection]:
    """A mistake in a user's model keeps no news back."""
    with Warehouse(root).connect_despite_models(lambda error: log.warning("%s", error)) as connection:
        try:
            yield connection
        except duckdb.Error as error:
            raise IjfError(
                f"The watches cannot read the warehouse: {error}\nRun `pipe build`, then `pipe verify`."
            ) from error


def damaged_files(connection: Connection) -> dict[str, list[str]]:
    """By source. `health` would hide the damage of a source whose crawler is broken too."""
    return dict(
        connection.sql(
            "SELECT db || '/' || s, damaged_files FROM stored.crawlers WHERE len(damaged_files) > 0"
        ).fetchall()
    )


def crawls(connection: Connection) -> dict[str, list[Crawl]]:
    """By source, in the order in which they ended."""
    found = defaultdict(list)
    for row in connection.sql("""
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
            standing.archive_id, standing.crawl_id, standing.db || '/' || standing.s, asked.mode,
            asked.started_at, asked.finished_at, standing.status = 'complete', asked.from_date, asked.to_date,
            asked.as_of, asked.is_whole_window,
            coalesce((asked.settings ->> 'snapshot')::BOOLEAN, false),
            coalesce((asked.settings ->> 'dated_versions')::BOOLEAN, false),
            coalesce((asked.settings ->> 'lag_days')::INT, 0), coalesce((asked.settings ->> 'catch_up_days')::INT, 0),
            coalesce(standing.partial_rids, []), coalesce(record_days, [NULL, NULL]),
            coalesce(added, 0), standing.records - coalesce(added, 0)
        FROM steps.current_crawls AS standing
        JOIN crawls AS asked ON asked.crawl_id = standing.archive_id
        LEFT JOIN days ON days.crawl_id = standing.crawl_id
        ORDER BY asked.finished_at
    """).fetchall():
        crawl = Crawl(*row)
        found[crawl.source].append(crawl)
    return found


def candidates(connection: Connection, source: str, crawl_ids: Collection[str]) -> Iterator[Candidate]:
    query = f"""
        SELECT event_id, event.crawl_id, previous_crawl_id, rid, change, changed_at, day
        FROM (FROM steps.events WHERE {_of(source)} AND {_among("crawl_id", crawl_ids)}) AS event
        LEFT JOIN (FROM steps.latest_versions WHERE {_of(source)}) USING (rid)
    """
    return (Candidate(*row) for row in _rows(connection, query))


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
            event_id, db, s, rid, change, changed_at, source_url, differences, parser_changed,
            fetch_id, previous_fetch_id, held
        FROM events LEFT JOIN (
            SELECT event_id, list([fields, text] ORDER BY is_whole DESC, place DESC) AS held
            FROM (FROM seen UNION ALL BY NAME FROM nearest_whole) GROUP BY event_id
        ) USING (event_id)
    """
    for key, db, s, rid, change, at, url, differences, parser_changed, fetch, before, held in _rows(connection, query):
        versions = [RecordContent(json.loads(fields or "{}"), text or "") for fields, text in held or ()]
        yield Event(
            key, db, s, rid, Change(change), at, url, differences or [], bool(parser_changed), fetch, before, versions
        )


def presence(connection: Connection, source: str, uids: Collection[str]) -> dict[str, dict[str, Any]]:
    """By uid, each record that is still stored, with its `missing`, `removed` and `restored` events in order."""
    relation = connection.sql(f"""
        SELECT uid, rid, source_url, last_seen, coalesce(events, []) AS events
        FROM (FROM records WHERE {_of(source)} AND {_among("uid", uids)})
        LEFT JOIN (
            SELECT rid, list({{'event_id': event_id, 'change': change, 'at': changed_at}} ORDER BY changed_at) AS events
            FROM steps.events WHERE {_of(source)} AND change IN ('missing', 'removed', 'restored') GROUP BY rid
        ) USING (rid)
    """)
    return {row[0]: dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()}


def purged(connection: Connection) -> set[str]:
    return {uid for (uid,) in connection.sql("SELECT uid FROM purges").fetchall()}


def _rows(connection: Connection, query: str) -> Iterator[tuple[Any, ...]]:
    """On a cursor of its own, as the caller may ask other things between two rows."""
    with session.cursor(connection) as cursor:
        cursor.execute(query)
        while rows := cursor.fetchmany(_ROWS_AT_ONCE):
            yield from rows


def _of(source: str) -> str:
    db, s = source.split("/")
    return f"db = {quoted(db)} AND s = {quoted(s)}"


def _among(column: str, ids: Collection[str]) -> str:
    """One string, because a list of many thousands is slow to parse. No id holds a space."""
    return f"{column} IN (SELECT unnest(string_split({quoted(' '.join(ids))}, ' ')))"
