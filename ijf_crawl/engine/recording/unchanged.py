"""What earlier crawls of the same days fetched: how to ask if it has changed, and where it is stored if not."""

import logging
from typing import NamedTuple

import orjson

from ijf_crawl.engine.plan import Plan
from ijf_crawl.errors import IjfError
from ijf_crawl.fetch.call import Call
from ijf_crawl.fetch.headers import Validator, validator_of
from ijf_crawl.fetch.response import Response
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.fetch import Fetch
from ijf_crawl.store.parquet import row_groups
from ijf_crawl.store.schemas import timestamp_of

log = logging.getLogger(__name__)

_PAGE_COLUMNS = ["data_hash", "depth", "links", "title"]
_RECENT_CRAWLS = 30


class Earlier(NamedTuple):
    #: The fetch that holds the body.
    fetch_id: str
    validator: Validator

    def is_answered_by(self, response: Response) -> bool:
        """A 304 from another address than the one whose body is stored answers no question of ours."""
        return response.status == 304 and bool(self.validator.condition(response.url))

    def fill(self, fetch: Fetch, archive: Archive) -> None:
        """Makes a 304 into the page that it stands for."""
        holder = archive.fetch(self.fetch_id)
        fetch.sha256, fetch.size, fetch.body_path = holder.sha256, holder.size, holder.body_path
        fetch.same_as, response = self.fetch_id, fetch.response
        response.status, response.body = 200, holder.response.body
        describes_body = {k: v for k, v in holder.response.headers.items() if k.startswith("content-")}
        response.headers = holder.response.headers | response.headers | describes_body


class Unchanged:
    def __init__(self, archive: Archive, plan: Plan) -> None:
        self._archive = archive
        self._earlier: dict[str, Earlier] = {}
        #: For the SHA-256 of a body, the fetch that holds it.
        self._holders: dict[str, str] = {}
        #: Hashes of page data that a complete crawl holds.
        self.stored_data: set[str] = set()
        # Only complete crawls: their files never change, and their responses were all accepted.
        crawls = [row for row in archive.crawls() if row["status"] == "complete" and not row["errors"]]
        same_days = [c for c in crawls if c["from_date"] <= plan.to_date and plan.from_date <= c["to_date"]]
        for crawl in crawls:
            if crawl is crawls[-1] or crawl in same_days[-_RECENT_CRAWLS:]:
                try:
                    self._read(archive, crawl["crawl_id"], crawl["archive_id"])
                except IjfError as damage:
                    log.warning("What that crawl stored is fetched and stored again. %s", damage)

    def earlier(self, call: Call) -> Earlier | None:
        earlier = self._earlier.get(call.key) if call.method == "GET" and not call.render else None
        return earlier if earlier and self._is_intact(earlier.fetch_id) else None

    def _is_intact(self, fetch_id: str) -> bool:
        try:
            self._archive.require_intact(self._archive.fetch(fetch_id))
        except IjfError as damage:
            log.warning("That body is fetched and stored again. %s", damage)
            return False
        return True

    def refer_to_stored_body(self, fetch: Fetch) -> None:
        if fetch.response.ok and fetch.response.body and (holder := self._holders.get(str(fetch.sha256))):
            fetch.same_as, fetch.was_sent_again = holder, True

    def _read(self, archive: Archive, crawl_id: str, archive_id: str) -> None:
        import pyarrow.compute as pc  # It is slow to import, and most sources never come here.

        columns = ["slot", "fetch_id", "same_as", "status", "headers", "final_url", "fetched_at", "sha256"]
        for row in archive.rows("fetches", archive_id, columns):
            if row["fetch_id"] in archive.purged.erased:
                continue
            key, headers = row["slot"].partition(":")[0], orjson.loads(row["headers"])
            self._holders[row["sha256"]] = row["same_as"] or row["fetch_id"]
            self._earlier.pop(key, None)
            validator = validator_of(row["final_url"], headers, timestamp_of(row["fetched_at"]))
            if row["status"] in (200, 304) and validator and validator.can_prove_unchanged:
                self._earlier[key] = Earlier(row["same_as"] or row["fetch_id"], validator)
        # Rows that lead nowhere may be millions, and are stored by reference instead.
        for pages in row_groups(archive.root.for_some_columns(archive.path("pages", crawl_id)), _PAGE_COLUMNS):
            has_more = (
                (pc.field("depth") > 0) | (pc.list_value_length(pc.field("links")) > 0) | pc.field("title").is_valid()
            )
            self.stored_data.update(pages.filter(has_more)["data_hash"].to_pylist())
