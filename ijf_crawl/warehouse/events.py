"""The events of all records, filtered, counted and a page at a time."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from ijf_crawl.warehouse import export
from ijf_crawl.warehouse.export import Relation
from ijf_crawl.warehouse.models import quoted
from ijf_crawl.warehouse.questions import between, of_source
from ijf_crawl.warehouse.session import Connection

NEWS = ("changed", "missing", "removed", "restored")
_COLUMNS = """
    changed_at, db, s, rid, change, differences, source_url, crawl_id, event_id, fetch_id, previous_fetch_id,
    parser_changed
"""
_ORDER = "ORDER BY changed_at DESC, db, s, rid, change"


@dataclass(frozen=True)
class Wanted:
    source: str | None = None
    #: Empty for all of them.
    kinds: tuple[str, ...] = ()
    #: Of the day on which a crawl saw the event, in UTC.
    first: date | None = None
    last: date | None = None


def prepare(connection: Connection) -> None:
    """Counts each day's events once, for all cursors of the connection."""
    connection.execute("""
        CREATE TABLE memory.main.event_counts AS
        SELECT db, s, change, changed_at::DATE AS changed_at, count(*) AS events FROM record_changes GROUP BY ALL
    """)


def counts(connection: Connection, wanted: Wanted) -> dict[str, int]:
    """For each kind, wanted or not."""
    where = _where(connection, Wanted(wanted.source, (), wanted.first, wanted.last))
    query = f"SELECT change, sum(events) FROM memory.main.event_counts WHERE {where} GROUP BY change"
    return dict(connection.sql(query).fetchall())


def relation(connection: Connection, wanted: Wanted) -> Relation:
    """The latest first."""
    return connection.sql(f"SELECT {_COLUMNS} FROM record_changes WHERE {_where(connection, wanted)} {_ORDER}")


def page(connection: Connection, wanted: Wanted, size: int, offset: int = 0) -> list[dict[str, Any]]:
    return list(export.rows(relation(connection, wanted).limit(size, offset)))


def news(connection: Connection, size: int) -> list[dict[str, Any]]:
    """The latest edits and takedowns, and of each record only its latest."""
    latest: dict[tuple[str, str, str], dict[str, Any]] = {}
    for event in page(connection, Wanted(kinds=NEWS), 4 * size):
        latest.setdefault((event["db"], event["s"], event["rid"]), event)
    return list(latest.values())[:size]


def _where(connection: Connection, wanted: Wanted) -> str:
    of_kind = f"change IN ({', '.join(map(quoted, wanted.kinds))})" if wanted.kinds else "true"
    return (
        f"{of_source(connection, wanted.source)} AND {between('changed_at', wanted.first, wanted.last)} AND {of_kind}"
    )
