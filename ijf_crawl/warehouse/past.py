"""Answers what a crawl asks of its source's stored history."""

import glob
import logging
from datetime import datetime
from typing import Any

import duckdb

from ijf_crawl.errors import IjfError
from ijf_crawl.history.past import Listing, Losses
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.schemas import folder
from ijf_crawl.warehouse.build import Warehouse

log = logging.getLogger(__name__)

_LATEST_MOMENT = """
    SELECT max(moment)
    FROM (
        SELECT CASE WHEN as_of IS NULL THEN finished_at ELSE listed_at END + to_seconds(time_shift) AS moment
        FROM crawls WHERE db = $db AND s = $s AND archive_id = crawl_id
    )
    WHERE moment < $before
"""

_LOSSES = """
    WITH last_sightings AS (
        SELECT rid, parts[1].label AS label, is_listed, held_from, held_to, listed_at, found_by
        FROM record_history
        WHERE db = $db AND s = $s AND listed_at < $moment
        QUALIFY row_number() OVER (PARTITION BY rid ORDER BY listed_at DESC) = 1
    ),
    known AS (
        SELECT rid, label, is_listed
        FROM last_sightings AS last
        ANTI JOIN (FROM record_absences WHERE db = $db AND s = $s AND moment < $moment) AS absence
            ON absence.rid = last.rid AND absence.moment > last.listed_at
        WHERE found_by <> $archive_id AND ($first::DATE IS NULL OR ($first <= held_from AND held_to <= $last))
    ),
    listed AS (
        SELECT DISTINCT rid FROM read_parquet($pages, hive_partitioning = false)
        WHERE pass_number = coalesce($pass, pass_number)
    )
    SELECT count(*), count(*) FILTER (listed.rid IS NULL AND (is_listed OR NOT $has_gone_pages)), label
    FROM known LEFT JOIN listed USING (rid)
    GROUP BY ROLLUP (label) ORDER BY label NULLS FIRST
"""

# A file that is put before a stored snapshot makes missing those of its own records that the snapshot lacks.
_LOSSES_AFTERWARDS = """
    WITH following AS (
        SELECT crawl_id, last_pass, listed_at + to_seconds(time_shift) AS moment
        FROM standing_crawls JOIN crawl_listings USING (db, s, crawl_id)
        WHERE db = $db AND s = $s AND is_snapshot AND proves_absence AND archive_id <> $archive_id AND moment > $moment
        ORDER BY moment LIMIT 1
    ),
    accounted_for AS (
        SELECT rid FROM record_sightings JOIN following USING (crawl_id) WHERE pass_number = last_pass
        UNION
        SELECT rid FROM record_absences JOIN following USING (crawl_id) WHERE db = $db AND s = $s AND nth = 1
    )
    SELECT count(DISTINCT rid), count(DISTINCT rid) FILTER (rid NOT IN (FROM accounted_for))
    FROM read_parquet($pages, hive_partitioning = false)
    WHERE pass_number = coalesce($pass, pass_number) AND EXISTS (FROM following)
"""


class StoredHistory:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def latest_moment(self, before: datetime = datetime.max) -> datetime | None:
        return self._rows(_LATEST_MOMENT, before=before)[0][0] if self._has_crawls() else None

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
        rows = self._rows(_LOSSES, first=first, last=last, has_gone_pages=listing.has_gone_pages, **values)
        # Each file of a snapshot can be cut short by itself, so its labels are judged too.
        losses = [Losses(*row) for row in (rows[:1] if listing.window else rows)]
        if listing.is_backdated and not listing.window:
            ((known, lost),) = self._rows(_LOSSES_AFTERWARDS, **values)
            losses.append(Losses(known, lost, is_afterwards=True))
        return losses

    def _has_crawls(self) -> bool:
        return bool(self._archive.root.mirror(folder("crawls", self._archive.db, self._archive.s)))

    def _rows(self, query: str, **values: Any) -> list[Any]:
        with Warehouse(self._archive.root).connect_despite_models(log.debug) as connection:
            try:
                return connection.execute(query, {"db": self._archive.db, "s": self._archive.s, **values}).fetchall()
            except duckdb.Error as error:
                raise IjfError(f"The stored history cannot be read: {error}") from error
