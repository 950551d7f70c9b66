"""The errors and warnings of recent crawls: each counted once, however often it was met, and whether it is over."""

from collections import defaultdict
from collections.abc import Hashable
from datetime import date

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
    rows: dict[Hashable, Row] = {}
    # Of the crawls that came later: what they completed, and for each kind where they met it.
    completed: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
    met: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
    for crawl in export.rows(connection.sql(query)):
        source, scope = (crawl["db"], crawl["s"]), _scope(crawl)
        is_over = scope <= completed[source]
        kinds = [((*source, each["kind"], each["is_error"]), each) for each in crawl["problems"]]
        for kind, problem in kinds:
            # A retry, or a part of a range that was split, meets the same failures again.
            if not (problem["url"] in met[kind] or scope <= met[kind]):
                row = {"db": crawl["db"], "s": crawl["s"], "last_at": crawl["finished_at"], "is_over": is_over}
                rows.setdefault((kind, is_over), row | problem | {"count": 0})["count"] += problem["count"]
        for kind, problem in kinds:
            met[kind] |= scope | ({problem["url"]} - {None})
        if crawl["status"] == "complete":
            completed[source] |= scope
    return sorted(rows.values(), key=lambda row: (row["is_over"], not row["is_error"]))


def _scope(crawl: Row) -> set[Hashable]:
    """What a later crawl must have asked for to stand in for this one."""
    if days.is_snapshot(crawl):
        return {"the whole dataset"}
    return set(days.days_asked(crawl)) if crawl["is_whole_window"] else {crawl["mode"]}
