"""The events of all records, filtered, counted and a page at a time."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from ijf_crawl.exports import export
from ijf_crawl.exports.export import Relation
from ijf_crawl.warehouse.queries.questions import between, of_source
from ijf_crawl.warehouse.session import Connection
from ijf_crawl.warehouse.sql import quoted, rows_of
from ijf_crawl.warehouse.tables import sorted_copies

NEWS = ("changed", "missing", "removed", "restored")
_LATEST_FIRST = """
    SELECT
        changed_at, db, s, rid, change, differences, source_url, crawl_id, event_id, fetch_id, previous_fetch_id,
        parser_changed, matched_by
    FROM record_changes ORDER BY changed_at DESC, db, s, rid, change
"""


@dataclass(frozen=True)
class EventFilter:
    source: str | None = None
    #: Empty for all of them.
    kinds: tuple[str, ...] = ()
    #: Of the day on which a crawl saw the event, in UTC.
    first: date | None = None
    last: date | None = None


def prepare(connection: Connection, warehouse: Path) -> None:
    """Sorts and counts them once, for all cursors of the connection."""
    file = sorted_copies.kept(connection, warehouse, "events", _LATEST_FIRST)
    connection.execute(f"""
        CREATE VIEW memory.main.events AS FROM {rows_of([file])};
        CREATE TABLE memory.main.event_counts AS
        SELECT db, s, change, changed_at::DATE AS changed_at, count(*) AS events FROM memory.main.events GROUP BY ALL
    """)


def counts(connection: Connection, wanted: EventFilter) -> dict[str, int]:
    """For each kind, wanted or not."""
    where = _where(connection, EventFilter(wanted.source, (), wanted.first, wanted.last))
    query = f"SELECT change, sum(events) FROM memory.main.event_counts WHERE {where} GROUP BY change"
    return dict(connection.sql(query).fetchall())


def relation(connection: Connection, wanted: EventFilter) -> Relation:
    """The latest first, as DuckDB keeps the order of a file."""
    return connection.sql(f"FROM memory.main.events WHERE {_where(connection, wanted)}")


def page(connection: Connection, wanted: EventFilter, size: int, offset: int = 0) -> list[dict[str, Any]]:
    return list(export.rows(relation(connection, wanted).limit(size, offset)))


def news(connection: Connection, size: int) -> list[dict[str, Any]]:
    """The latest edits and takedowns, and of each record only its latest."""
    latest: dict[tuple[str, str, str], dict[str, Any]] = {}
    for event in page(connection, EventFilter(kinds=NEWS), 4 * size):
        latest.setdefault((event["db"], event["s"], event["rid"]), event)
    return list(latest.values())[:size]


def _where(connection: Connection, wanted: EventFilter) -> str:
    of_kind = f"change IN ({', '.join(map(quoted, wanted.kinds))})" if wanted.kinds else "true"
    days = between("changed_at", wanted.first, wanted.last)
    return f"{of_source(connection, wanted.source)} AND {days} AND {of_kind}"
