"""Decides whether a page that an earlier pass fetched may stand beneath the row that a later pass lists."""

from collections.abc import Iterable

from ijf_crawl.store.archive import Archive
from ijf_crawl.store.fetch import Fetch
from ijf_crawl.store.parquet import Row
from ijf_crawl.store.schemas import timestamp_of
from ijf_crawl.store.slot import request_of


class Reuse:
    """It must see the passes in order, so that a replay joins the same rows and pages as the live pass did."""

    def __init__(self) -> None:
        #: For each page of a record: a hash of what stood above it, and the pass since which that has not changed.
        self._above: dict[int, tuple[int, int]] = {}
        self._first_failure: dict[str, int] = {}
        self._fetched_by_others: dict[str, float] = {}

    def oldest_pass(self, slot: str, record: str | None, above: int, this_pass: int) -> int:
        """The oldest pass whose response for this page still belongs with the rest of the record."""
        page = hash((slot, record))
        last_above, since = self._above.get(page, (None, this_pass))
        if above != last_above:
            since = this_pass
        self._above[page] = above, since
        return max(since, self._first_failure.get(record or "", -1) + 1)

    def note_failures(self, records: Iterable[str], number: int) -> None:
        """A record's pages are fetched again together. That is done once, or a large record might never get whole."""
        for record in records:
            self._first_failure.setdefault(record, number)

    def note_other_crawls(self, archive: Archive, crawls: Iterable[Row]) -> None:
        for crawl in crawls:
            for fetch in archive.rows("fetches", crawl["crawl_id"], ["slot", "fetched_at"]):
                request, fetched_at = request_of(fetch["slot"]), timestamp_of(fetch["fetched_at"])
                self._fetched_by_others[request] = max(fetched_at, self._fetched_by_others.get(request, 0))

    def is_overtaken(self, fetch: Fetch) -> bool:
        """Another crawl has a newer response to the same request, so this one no longer says what the site shows."""
        return self._fetched_by_others.get(request_of(fetch.slot), 0) > fetch.response.fetched_at
