"""The days and records that each source lacks, and why."""

from collections import defaultdict
from datetime import date
from typing import NamedTuple

from ijf_crawl.warehouse.session import Connection


class Gap(NamedTuple):
    days: list[date]
    reason: str
    #: A stored response that shows the reason.
    fetch_id: str | None


def by_source(connection: Connection) -> dict[tuple[str, str], list[Gap]]:
    """The latest first."""
    query = """
        SELECT db, s, list(day ORDER BY day), reason, arg_max(fetch_id, day)
        FROM coverage WHERE is_gap GROUP BY db, s, reason ORDER BY max(day) DESC
    """
    gaps = defaultdict(list)
    for db, s, *gap in connection.sql(query).fetchall():
        gaps[db, s].append(Gap(*gap))
    return dict(gaps)


def stated(connection: Connection) -> dict[tuple[str, str], list[str]]:
    """In words, the records that a source says it has and that are not stored. The largest gap is first."""
    query = "SELECT db, s, list(reason ORDER BY records DESC, reason) FROM steps.stated_gaps GROUP BY ALL"
    return {(db, s): reasons for db, s, reasons in connection.sql(query).fetchall()}
