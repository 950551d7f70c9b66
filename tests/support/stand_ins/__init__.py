"""A module for each bundled source, such as `pro_to`, whose `serve(hosts, shared)` puts its host on a `Hosts`.

The host behaves as it is reported to, and serves a person's browser whatever it refuses a crawler.
"""

from typing import NamedTuple


class Expected(NamedTuple):
    """What the source holds after its first day. Each value is worked out from the files, without the crawler."""

    records: int
    #: A query, and the rows that it gives.
    query: str
    rows: list
    #: The first and last day to crawl.
    days: tuple[str, str] = ("2026-08-20", "2026-08-20")
