"""The errors and warnings of recent crawls: each counted once, however often it was met, and whether it is over."""

from collections import defaultdict
from collections.abc import Hashable
from datetime import date, datetime

from ijf_crawl.exports import export
from ijf_crawl.history import days
from ijf_crawl.store.parquet import Row
from ijf_crawl.warehouse.session import Connection


def since(connection: Connection, first: date) -> list[Row]:
    """A row for each source and kind. Those that last come first, then errors before warnings, then the latest."""
    query = f"""
        SELECT db, s, mode, from_date, to_date, uncovered, is_whole_window, status, finished_at, problems,
            settings::VARCHAR AS settings
        FROM steps.current_crawls WHERE finished_at >= '{first}' ORDER BY finished_at DESC
    """
    crawls = list(export.rows(connection.sql(query)))
    answered = _answered(connection, first, {each["url"] for crawl in crawls for each in crawl["problems"]} - {None})
    rows: dict[Hashable, Row] = {}
    # Of the crawls that came later: what they completed, and for each kind where they met it.
    completed: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
    met: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
    for crawl in crawls:
        source, scope = (crawl["db"], crawl["s"]), _scope(crawl)
        kinds = [((*source, each["kind"], each["is_error"]), each) for each in crawl["problems"]]
        for kind, problem in kinds:
            # A retry, or a part of a range that was split, meets the same failures again.
            if not (problem["url"] in met[kind] or scope <= met[kind]):
                is_fixed = answered.get((*source, problem["url"]), datetime.min) > crawl["finished_at"]
                is_over = scope <= completed[source] or (is_fixed and problem["is_error"] and problem["count"] == 1)
                row = {"db": crawl["db"], "s": crawl["s"], "last_at": crawl["finished_at"], "is_over": is_over}
                rows.setdefault((kind, is_over), row | problem | {"count": 0})["count"] += problem["count"]
        for kind, problem in kinds:
            met[kind] |= scope | ({problem["url"]} - {None})
        if crawl["status"] == "complete":
            completed[source] |= scope
    return sorted(rows.values(), key=lambda row: (row["is_over"], not row["is_error"]))


def _answered(connection: Connection, first: date, urls: set[str]) -> dict[Hashable, datetime]:
    """When a complete crawl last got each of these addresses. A POST's address does not say what was asked."""
    query = f"""
        SELECT db, s, url, max(fetched_at) FROM steps.fetch_index
        SEMI JOIN (SELECT archive_id AS crawl_id FROM steps.current_crawls WHERE status = 'complete') USING (crawl_id)
        WHERE fetched_at >= '{first}' AND method = 'GET' AND status < 400 AND url IN (SELECT unnest(?))
        GROUP BY ALL
    """
    found = connection.execute(query, [sorted(urls)]).fetchall() if urls else []
    return {(db, s, url): at for db, s, url, at in found}


def _scope(crawl: Row) -> set[Hashable]:
    """What a later crawl must have asked for to stand in for this one."""
    if days.is_snapshot(crawl):
        return {"the whole dataset"}
    return set(days.days_asked(crawl)) if crawl["is_whole_window"] else {crawl["mode"]}
