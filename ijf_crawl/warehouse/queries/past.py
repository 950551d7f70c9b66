"""Answers what a crawl asks of its source's stored history."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import duckdb

from ijf_crawl.errors import IjfError
from ijf_crawl.history import days, moments
from ijf_crawl.history.past import Listing, Losses, SharedPages
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.schemas import folder
from ijf_crawl.warehouse.build import Warehouse
from ijf_crawl.warehouse.queries.deduplication import shared_pages
from ijf_crawl.warehouse.session import Connection

_READ = ("crawls", "steps.intervals", "steps.page_sightings", "steps.page_references")

_LOSSES = """
    WITH previous AS (
        SELECT arg_max(from_date, moment) AS first, arg_max(to_date, moment) AS last
        FROM steps.counted_crawls WHERE saw_records AND moment < $moment
    ),
    last_sightings AS (
        SELECT
            rid, label, is_listed,
            -- A run of equal sightings has gone on up to the previous crawl.
            CASE WHEN is_unchanged_run AND NOT is_filed_by_date THEN previous.first ELSE held_from END AS held_from,
            CASE WHEN is_unchanged_run AND NOT is_filed_by_date THEN previous.last ELSE held_to END AS held_to
        FROM steps.intervals, previous
        WHERE listed_at < $moment AND $moment <= coalesce(least(next_listed_at, missing_at), 'infinity')
            AND found_by <> $archive_id
    ),
    known AS (
        SELECT hash(rid) AS record, label, is_listed
        FROM last_sightings WHERE $first::DATE IS NULL OR ($first <= held_from AND held_to <= $last)
    ),
    listed AS (
        SELECT DISTINCT hash(rid) AS record FROM read_parquet($pages, hive_partitioning = false)
        WHERE pass_number = coalesce($pass, pass_number)
    )
    SELECT count(*), count(*) FILTER (listed.record IS NULL AND (is_listed OR NOT $has_gone_pages)), label
    FROM known LEFT JOIN listed USING (record)
    GROUP BY ROLLUP (label) ORDER BY label NULLS FIRST
"""

# A file that is put before a stored snapshot makes missing those of its own records that the snapshot lacks.
_LOSSES_AFTERWARDS = """
    WITH following AS (
        SELECT crawl_id, moment FROM steps.counted_crawls
        WHERE is_snapshot AND proves_absence AND archive_id <> $archive_id AND moment > $moment
        ORDER BY moment LIMIT 1
    ),
    accounted_for AS (
        SELECT rid FROM steps.intervals, following
        WHERE intervals.crawl_id = following.crawl_id OR missing_at = moment
            OR (is_unchanged_run AND listed_at < moment AND moment < coalesce(next_listed_at, 'infinity'))
    )
    SELECT count(DISTINCT rid), count(DISTINCT rid) FILTER (rid NOT IN (FROM accounted_for))
    FROM read_parquet($pages, hive_partitioning = false)
    WHERE pass_number = coalesce($pass, pass_number) AND EXISTS (FROM following)
"""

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
        first, last = listing.window or (None, None)
        values = {
            "moment": listing.moment,
            "archive_id": listing.archive_id,
            "pages": glob.escape(str(listing.pages_file)),
            "pass": listing.pass_number,
        }
        with self._connection() as connection:
            window = {"first": first, "last": last, "has_gone_pages": listing.has_gone_pages}
            rows = connection.execute(_LOSSES, values | window).fetchall()
            # Each file of a snapshot can be cut short by itself, so its labels are judged too.
            losses = [Losses(*row) for row in (rows[:1] if listing.window else rows)]
            if listing.is_backdated and not listing.window:
                ((known, lost),) = connection.execute(_LOSSES_AFTERWARDS, values).fetchall()
                losses.append(Losses(known, lost, is_afterwards=True))
        return losses

    def shared(self, pages_file: Path, last_pass: int) -> SharedPages | None:
        if not self._has_crawls():
            return None
        with self._connection() as connection:
            earlier = connection.execute(_LAST_COMPLETE).fetchone()
            return shared_pages(connection, earlier, pages_file, last_pass) if earlier else None

    def _has_crawls(self) -> bool:
        return bool(self._archive.root.fingerprints(folder("crawls", self._archive.db, self._archive.s)))

    def close(self) -> None:
        if self._opened:
            self._opened.close()
        self._opened = None

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        archive = self._archive
        self._opened = self._opened or Warehouse(archive.root).connect_to_source(archive.db, archive.s, _READ)
        try:
            yield self._opened
        except duckdb.Error as error:
            raise IjfError(f"The stored history cannot be read: {error}") from error
