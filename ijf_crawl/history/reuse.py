"""Decides whether a page that an earlier pass fetched may stand beneath the row that a later pass lists.

A record's pages are kept together or fetched again together, so that each version is one that the site showed.
"""

from collections import defaultdict
from collections.abc import Container, Iterable
from datetime import datetime
from pathlib import Path

from ijf_crawl.store.archive import Archive
from ijf_crawl.store.parquet import Row, read_rows

_COMPARED = ["rid", "label", "fields", "visible_hash", "fetched_at", "fetch_id"]


class Reuse:
    """It must see the passes in order, so that a replay joins the same rows and pages as the live pass did."""

    def __init__(self) -> None:
        #: For each page of a record: a hash of what stood above it, and the pass since which that has not changed.
        self._above: dict[int, tuple[int, int]] = {}
        #: For each record, the last pass in which it lacked a page.
        self._last_broken: dict[str, int] = {}
        #: The fetches that gave such records their ids. Their requests name no record, as a skipped row's do not.
        self.first_pages_of_broken: set[str] = set()
        #: For each record, when other crawls last saw each content of a page.
        self._seen_by_others: defaultdict[int, dict[int, datetime]] = defaultdict(dict)
        #: Fetches of records that another crawl has seen since, each with the first pass that used it.
        self._seen_since: dict[str, int] = {}
        #: Those of them that it saw in a different version.
        self._overtaken: set[str] = set()
        #: Passes with a record that another crawl has seen since.
        self.late_passes: set[int] = set()

    def outdated_fetches(self, held_passes: Container[int]) -> set[str]:
        """A page of a held pass is not in the history yet. It would go in before the other crawl's, and its event."""
        return self._overtaken | {fetch_id for fetch_id, number in self._seen_since.items() if number in held_passes}

    def oldest_pass(self, slot: str, record: str | None, above: int, this_pass: int) -> int:
        """The oldest pass whose response for this page still belongs with the rest of the record."""
        page = hash((slot, record))
        last_above, since = self._above.get(page, (None, this_pass))
        if above != last_above:
            since = this_pass
        self._above[page] = above, since
        return max(since, self._last_broken.get(record or "", -1) + 1)

    def note_other_crawls(self, archive: Archive, crawls: Iterable[Row]) -> None:
        for crawl in crawls:
            for page in archive.pages(crawl, _COMPARED):
                seen, content = self._seen_by_others[hash(page["rid"])], _content(page)
                seen[content] = max(page["fetched_at"], seen.get(content, datetime.min))

    def late_records(self, pages_file: Path, fetched_after: datetime) -> set[str]:
        """The records that another crawl has seen since these pages were fetched."""
        return {
            page["rid"]
            for page in read_rows(pages_file, _COMPARED)
            if any(at > page["fetched_at"] > fetched_after for at in self._seen_by_others[hash(page["rid"])].values())
        }

    def note_pass(self, number: int, pages_file: Path, broken_records: set[str]) -> None:
        self._last_broken |= dict.fromkeys(broken_records, number)
        for page in pages_of(broken_records, pages_file):
            if page["parent_rid"] is None:
                self.first_pages_of_broken.add(page["fetch_id"])
        if self._seen_by_others:
            contents = {_content(page) for page in read_rows(pages_file, _COMPARED)}
            for page in read_rows(pages_file, _COMPARED):
                seen = self._seen_by_others.get(hash(page["rid"]), {})
                if later := {content for content, at in seen.items() if at > page["fetched_at"]}:
                    self.late_passes.add(number)
                    self._seen_since.setdefault(page["fetch_id"], number)
                    if not later <= contents:
                        self._overtaken.add(page["fetch_id"])


def pages_of(records: set[str], pages_file: Path) -> list[Row]:
    pages = read_rows(pages_file, ["rid", "parent_rid", "depth", "fetch_id"]) if records else ()
    return [page for page in pages if page["rid"] in records]


def _content(page: Row) -> int:
    return hash((page["rid"], page["label"], page["fields"] or page["visible_hash"]))
