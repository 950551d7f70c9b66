"""The days that each source lacks, and why."""

from collections import defaultdict
from datetime import date
from typing import NamedTuple

from ijf_crawl.exports import export
from ijf_crawl.warehouse.session import Connection


class Gap(NamedTuple):
    days: list[date]
    reason: str
    #: A stored response that shows the reason.
    fetch_id: str | None


_LACKING = """
    WITH days AS (
        SELECT
            *,
            min(day) FILTER (status <> 'never crawled') OVER source AS first_asked,
            max(day) FILTER (status <> 'never crawled') OVER source AS last_asked
        FROM coverage WINDOW source AS (PARTITION BY db, s)
    ),
    snapshots AS (
        SELECT db, s, arg_max(settings ->> 'snapshot', listed_at) = 'true' AS is_snapshot
        FROM steps.current_crawls GROUP BY ALL
    ),
    latest AS (
        SELECT db, s, listed_at, status AS ended, reason, [p.fetch_id FOR p IN problems IF p.is_error][1] AS fetch_id
        FROM steps.current_crawls WHERE is_whole_window
    )
    SELECT days.db, days.s, status, ended, reason, arg_max(fetch_id, day) AS fetch_id, list(DISTINCT day) AS days
    FROM days
    JOIN stored.crawlers USING (db, s)
    JOIN snapshots USING (db, s)
    LEFT JOIN latest ON (latest.db, latest.s, listed_at) = (days.db, days.s, last_crawled_at)
    WHERE CASE status
        WHEN 'complete' THEN ended <> 'complete'
        WHEN 'incomplete' THEN true
        -- Of a source that is not daily, only days between those asked for are expected, and of its snapshots none.
        ELSE day > first_asked AND (is_daily OR (day < last_asked AND is_snapshot IS NOT true))
    END
    GROUP BY ALL ORDER BY max(day) DESC
"""


def by_source(connection: Connection) -> dict[tuple[str, str], list[Gap]]:
    """The latest first. Days before the first that was crawled are history not yet asked for, and no gap."""
    gaps = defaultdict(list)
    for row in export.rows(connection.sql(_LACKING)):
        if row["status"] == "never crawled":
            reason = "Never crawled"
        elif row["ended"] == "complete":
            reason = "Crawled before the day was over, or before the site had published it"
        elif row["status"] == "complete":
            reason = f"Complete once, but the latest crawl is not: {row['reason']}"
        else:
            reason = f"The crawl is not complete: {row['reason']}"
        gaps[row["db"], row["s"]].append(Gap(sorted(row["days"]), reason, row["fetch_id"]))
    return dict(gaps)
