"""Which crawls are current. Every answer to that, in Python and in SQL, comes from here."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

Crawl = TypeVar("Crawl", bound=Mapping[str, Any])

#: The columns of `crawls` that `current_crawls` reads.
COLUMNS = ("crawl_id", "archive_id", "supersedes", "status", "requests", "finished_at")


def current_crawls(crawls: Iterable[Crawl]) -> list[Crawl]:
    """Those that no re-parse has superseded, in the order given. A re-parse counts only if it is complete."""
    crawls = list(crawls)
    reparsed_requests: dict[str, int] = {}
    for crawl in crawls:
        if old := crawl["supersedes"]:
            reparsed_requests[old] = max(crawl["requests"], reparsed_requests.get(old, 0))
    # This holds whatever the clocks said. A crawl that was resumed after its re-parse has more requests, and counts.
    left = [
        crawl
        for crawl in crawls
        if crawl["requests"] > reparsed_requests.get(crawl["crawl_id"], -1)
        and (crawl["status"] == "complete" or crawl["archive_id"] == crawl["crawl_id"])
    ]
    complete = sorted(
        (crawl for crawl in left if crawl["status"] == "complete"), key=lambda crawl: crawl["finished_at"]
    )
    last_complete = {crawl["archive_id"]: crawl["finished_at"] for crawl in complete}
    return [
        crawl for crawl in left if crawl["finished_at"] >= last_complete.get(crawl["archive_id"], crawl["finished_at"])
    ]
