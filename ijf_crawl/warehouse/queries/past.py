"""Answers what a crawl asks of its source's stored history."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import duckdb

from ijf_crawl.errors import IjfError
from ijf_crawl.history import days, moments
from ijf_crawl.history.past import Listing, Losses, NewerRecords, SharedPages
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.parquet import Row
from ijf_crawl.store.schemas import folder
from ijf_crawl.warehouse.build import Warehouse
from ijf_crawl.warehouse.queries import losses
from ijf_crawl.warehouse.queries.deduplication import shared_pages
from ijf_crawl.warehouse.queries.losses import LostRecord
from ijf_crawl.warehouse.session import Connection

_READ = ("crawls", "steps.page_references")

# Only a complete crawl's files never change.
_LAST_COMPLETE = "SELECT crawl_id, last_pass FROM crawls WHERE status = 'complete' ORDER BY finished_at DESC LIMIT 1"


class StoredHistory:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._opened: Connection | None = None

    def latest_moment(self, before: datetime = datetime.max) -> datetime | None:
        """From the crawls' own rows, so that a crawl starts without waiting for a build."""
        inventory = Warehouse(self._archive.root).inventory(self._archive.db, self._archive.s, with_fetches=False)
        crawls = (days.from_summary(each) for each in inventory.summaries() if each["archive_id"] == each["crawl_id"])
        return max((moment for moment in map(moments.last_moment, crawls) if moment < before), default=None)

    def losses(self, listing: Listing) -> list[Losses]:
        if not self._has_crawls():
            return []
        with self._connection(losses.OF_SNAPSHOTS) as connection:
            if damaged := connection.execute("SELECT unnest(damaged_files) FROM stored.crawlers").fetchone():
                # What a damaged crawl held would seem never to have been there, so its loss would be no wave.
                raise IjfError(f"{damaged[0]} is damaged or missing. Restore it from a backup.")
            if not losses.may_be_sudden(connection, listing):
                return []
        if listing.window:
            self.close()
        with self._connection(losses.OF_WINDOWS if listing.window else losses.OF_SNAPSHOTS) as connection:
            return losses.losses(connection, listing)

    def newer_records(self, listing: Listing) -> NewerRecords | None:
        if not self._has_crawls():
            return None
        with self._connection(losses.OF_SNAPSHOTS) as connection:
            return losses.newer_records(connection, listing)

    def lacking(self, held: Row) -> list[LostRecord]:
        """The known records that a stored wave lacks, without those that have a successor in it."""
        try:
            with self._connection(losses.OF_SNAPSHOTS if days.is_snapshot(held) else losses.OF_WINDOWS) as connection:
                return losses.lacking(connection, held)
        finally:
            self.close()

    def shared(self, pages_file: Path, last_pass: int) -> SharedPages | None:
        if not self._has_crawls():
            return None
        with self._connection(losses.OF_SNAPSHOTS) as connection:
            earlier = connection.execute(_LAST_COMPLETE).fetchone()
            return shared_pages(connection, earlier, pages_file, last_pass) if earlier else None

    def _has_crawls(self) -> bool:
        return bool(self._archive.root.fingerprints(folder("crawls", self._archive.db, self._archive.s)))

    def close(self) -> None:
        if self._opened:
            self._opened.close()
        self._opened = None

    @contextmanager
    def _connection(self, models: tuple[str, ...]) -> Iterator[Connection]:
        archive = self._archive
        self._opened = self._opened or Warehouse(archive.root).connect_to_source(
            archive.db, archive.s, [*_READ, *models]
        )
        try:
            yield self._opened
        except duckdb.Error as error:
            raise IjfError(f"The stored history cannot be read: {error}") from error
