"""Keeps a segment of the index inside each generation's folder, so that it is retired or purged with that folder."""

import logging
import os
import sqlite3
from pathlib import Path

import duckdb

from ijf_crawl.errors import IjfError
from ijf_crawl.search.segment import Segment
from ijf_crawl.store.root import file_lock
from ijf_crawl.warehouse import Connection, Warehouse, quoted, rows_of
from ijf_crawl.warehouse.queries.questions import of_source
from ijf_crawl.warehouse.tables import generations

log = logging.getLogger(__name__)

_BATCH_ROWS = 500
_WORTH_A_NOTICE = 20_000
_DISTINCT_VERSIONS = """
    WITH sightings AS (
        SELECT rid, rdate, source_url AS url, seen_at AS fetched_at, fields, text, place, removed_at
        FROM steps.record_history JOIN (SELECT rid, removed_at FROM {records}) USING (rid)
        WHERE db = {db} AND s = {s} AND (is_whole OR NOT is_earlier)
    ),
    latest AS (
        SELECT rid, max(place) AS place, max(max(place)) OVER (PARTITION BY rid) AS last_place
        FROM sightings GROUP BY rid, rdate, md5(fields), md5(text)
    )
    SELECT *, place = last_place AS is_latest FROM sightings JOIN latest USING (rid, place) ORDER BY rid, place DESC
"""


def connect(warehouse: Warehouse) -> Connection:
    """As `Warehouse.connect`, but to a warehouse that has its index or in which this user can write it."""
    connection = warehouse.connect()
    if all(each.folder.exists() or os.access(each.generation, os.W_OK) for each in _segments(connection, None)):
        return connection
    connection.close()
    warehouse.move_to_cache()
    return warehouse.connect()


def update(connection: Connection, source: str | None = None) -> list[Segment]:
    """Writes the segments that are missing, and gives them all: by source, the oldest first."""
    segments = _segments(connection, source)
    for segment in segments:
        if not segment.folder.exists():
            _write(connection, segment)
    return segments


def _segments(connection: Connection, source: str | None) -> list[Segment]:
    select = f"SELECT db, s, folder FROM stored.generations WHERE {of_source(connection, source)}"
    return [
        Segment(db, s, Path(folder)) for db, s, folder in connection.sql(f"{select} ORDER BY db, s, number").fetchall()
    ]


def _write(connection: Connection, segment: Segment) -> None:
    records = rows_of([generations.records_file(segment.generation)])
    try:
        ((count,),) = connection.sql(f"SELECT count(*) FROM {records}").fetchall()
        if count >= _WORTH_A_NOTICE:
            log.info("Indexing %s records of %s/%s for search.", f"{count:,}", segment.db, segment.s)
        with file_lock(segment.generation / "search.lock", wait=True):
            if not segment.folder.exists():
                versions = _DISTINCT_VERSIONS.format(records=records, db=quoted(segment.db), s=quoted(segment.s))
                segment.write(connection.sql(versions).to_arrow_reader(_BATCH_ROWS))
    except (OSError, sqlite3.Error, duckdb.Error) as error:
        raise IjfError(
            f"The search index of {segment.db}/{segment.s} cannot be built: {error}\n"
            "Fix that, and run `pipe build`. The stored crawls are not affected."
        ) from error
