"""Which crawls a source has, which files each needs, and which of those are damaged or missing."""

import logging
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import TypedDict

import orjson
import pyarrow.compute as pc

from ijf_crawl.history import current, days
from ijf_crawl.protocol.types import DMIN
from ijf_crawl.store.archive import read_crawls
from ijf_crawl.store.parquet import DamagedFile, Row, check_seal, opened, read_rows, row_groups
from ijf_crawl.store.purges import LEDGER
from ijf_crawl.store.root import Root
from ijf_crawl.store.schemas import TABLES, file_of, files_of_pages, folder, require_known_format
from ijf_crawl.warehouse.models.catalogue import STORED
from ijf_crawl.warehouse.tables.citations import SIGNED_FETCHES, cites_signed_addresses

log = logging.getLogger(__name__)

# Work is measured in pages, with this much text as one more, and with a share for each crawl's files.
TEXT_BYTES_A_PAGE = 1000
_PAGES_A_CRAWL = 100
_NO_DATE = DMIN.date().isoformat()


class StoredCrawl(TypedDict):
    #: Of its `crawls` file, which is written last.
    fingerprint: str
    size: int
    files_of_pages: list[str]
    #: The rows that its own `pages` file must have. 0 while a resume may still replace that file.
    own_pages: int
    #: Its own file or, for a re-parse, that of the crawl that it read.
    fetches: str
    stores_once: bool
    #: An earlier release stored it, and its pages name signed addresses.
    cites_signed: bool
    #: What `history.current` and `history.days` read of its row.
    summary: Row


class Remembered(TypedDict):
    crawls: dict[str, StoredCrawl]
    #: For each file that was opened: its fingerprint then, and whether it could be read.
    checked: dict[str, tuple[str, bool]]


class Inventory:
    def __init__(self, root: Root, db: str, s: str, remembered: Remembered | None, with_fetches: bool) -> None:
        """Downloads the source's files, and opens those that are new or have changed."""
        self._root, self._db, self._s, self._with_fetches = root, db, s, with_fetches
        self.remembered: Remembered = remembered or {"crawls": {}, "checked": {}}
        # The crawls are listed first, so that one that is published meanwhile does not seem to lack its files.
        self._listed = root.mirror(folder("crawls", db, s))
        self._fingerprints = dict(self._listed)
        self._purges = root.mirror(folder(LEDGER, db, s))
        for table in TABLES.keys() - {"crawls"} - (set() if with_fetches else {"fetches"}):
            self._fingerprints |= root.mirror(folder(table, db, s))
        self._take_stock()

    def files(self, crawl_ids: Iterable[str] | None = None) -> dict[str, list[str]]:
        """By table, the files that hold these crawls, or all that are sound."""
        files: dict[str, set[str]] = {table: set() for table in STORED}
        any_stores_once = any(crawl["stores_once"] for crawl in self.crawls.values())
        for crawl_id in self.crawls if crawl_ids is None else crawl_ids:
            crawl, own_pages = self.crawls[crawl_id], self._path("pages", crawl_id)
            files["crawls"].add(self._path("crawls", crawl_id))
            files["fetches"].update([crawl["fetches"]] if self.fetches_fingerprint(crawl_id) else [])
            if any_stores_once or self._path("earlier_pages", crawl_id) in crawl["files_of_pages"]:
                files["shared_pages"].add(own_pages)
            for path in crawl["files_of_pages"]:
                table = path.partition("/")[0]
                files["shared_pages" if table == "pages" and path != own_pages else table].add(path)
        # A crawl may share the pages of any other.
        signed = {crawl["fetches"] for crawl in self.crawls.values() if crawl.get("cites_signed")}
        files[SIGNED_FETCHES] = signed - self.damaged
        files[LEDGER] = set(self._purges)
        return {table: sorted(paths) for table, paths in files.items()}

    def fingerprint(self, crawl_id: str) -> str:
        """A resumed crawl that is killed may replace its pages without its `crawls` file."""
        return f"{self.crawls[crawl_id]['fingerprint']} {self._fingerprints.get(self._path('pages', crawl_id))}"

    def fetches_fingerprint(self, crawl_id: str) -> str | None:
        """None if they are not shown. A resumed crawl that is killed may replace them without its `crawls` file."""
        path = self.crawls[crawl_id]["fetches"]
        return self._fingerprints[path] if self._with_fetches and path not in self.damaged else None

    def current_ids(self) -> list[str]:
        """Of the crawls that can be read and that no re-parse has superseded."""
        return [crawl["crawl_id"] for crawl in current.current_crawls(each["summary"] for each in self.crawls.values())]

    def summaries(self) -> list[Row]:
        """Of every crawl whose `crawls` file can be read, even if its pages cannot."""
        known = self.remembered["crawls"]
        return [known[Path(path).stem]["summary"] for path in self._listed if path not in self.damaged]

    def last_crawl(self) -> Row | None:
        return next(read_crawls(self._root.home / self._path("crawls", max(self.crawls)))) if self.crawls else None

    def finds_more_damage(self) -> bool:
        """Reads every file to its end, which otherwise only a file that has been altered is."""
        before, checked = self.damaged, self.remembered["checked"]
        for path in checked.keys() & self._fingerprints.keys():
            checked[path] = self._fingerprints[path], self._can_be_read(path, wholly=True)
        self._take_stock()
        return self.damaged != before

    def _take_stock(self) -> None:
        known = self.remembered["crawls"]
        #: The crawls whose pages can all be read.
        self.crawls: dict[str, StoredCrawl] = {}
        self.damaged: set[str] = set()
        for path, fingerprint in sorted(self._listed.items()):
            crawl_id = Path(path).stem
            if not self._is_sound(path):
                continue
            if crawl_id not in known or known[crawl_id]["fingerprint"] != fingerprint:
                known[crawl_id] = self._described(path, fingerprint)
            are_sound = [self._is_sound(each) for each in known[crawl_id]["files_of_pages"]]
            if all(are_sound):
                self._note_first_record_day(known[crawl_id])
                self.crawls[crawl_id] = self._with_moved_pages(crawl_id, known[crawl_id])
            if (cites_signed := known[crawl_id].get("cites_signed")) and not self._with_fetches:
                self._fingerprints |= self._root.mirror(known[crawl_id]["fetches"])
            if self._with_fetches or cites_signed:
                self._is_sound(known[crawl_id]["fetches"])

    def _with_moved_pages(self, crawl_id: str, crawl: StoredCrawl) -> StoredCrawl:
        """A resumed crawl moves its pages to `earlier_pages` before its `crawls` file says so, and may die between."""
        earlier = self._path("earlier_pages", crawl_id)
        if earlier in crawl["files_of_pages"] or earlier not in self._fingerprints or not self._is_sound(earlier):
            return crawl
        if not set(self._sightings(earlier)).isdisjoint(self._sightings(self._path("pages", crawl_id))):
            return crawl  # `pages` has yet to be replaced.
        return {**crawl, "files_of_pages": [*crawl["files_of_pages"], earlier]}

    def _note_first_record_day(self, crawl: StoredCrawl) -> None:
        """A crawl of all history names no first day, so it covers the days back to its oldest record."""
        summary = crawl["summary"]
        if summary["from_date"] == _NO_DATE and summary["covered_through"] and not summary["first_record_day"]:
            files = (self._root.home / path for path in crawl["files_of_pages"] if path.startswith("pages/"))
            try:
                dates = [group["rdate"] for file in files for group in row_groups(file, ["rdate"])]
            except DamagedFile:
                return  # The build finds this damage, and names it.
            oldest = (pc.min(each.filter(pc.greater(each, DMIN))).as_py() for each in dates)
            summary["first_record_day"] = f"{min(filter(None, oldest), default=datetime.max):%F}"

    def _sightings(self, path: str) -> Iterator[int]:
        pages = read_rows(self._root.home / path, ["uid", "pass_number"])
        return (hash((page["uid"], page.get("pass_number") or 0)) for page in pages)

    def _is_sound(self, path: str) -> bool:
        fingerprint, checked = self._fingerprints.get(path), self.remembered["checked"]
        if fingerprint and (path not in checked or checked[path][0] != fingerprint):
            checked[path] = fingerprint, self._can_be_read(path, wholly=path in checked or path in self._listed)
        if not (fingerprint and checked[path][1]):
            self.damaged.add(path)
        return path not in self.damaged

    def _can_be_read(self, path: str, wholly: bool) -> bool:
        file = self._root.home / path
        try:
            # DuckDB reads no checksums, and a flipped bit in a field would be told as the publisher's edit.
            if wholly or not path.startswith("fetches/"):
                check_seal(file)
            with opened(file) as parquet:
                if "crawl_id" not in parquet.schema_arrow.names or (
                    path in self._listed and not parquet.metadata.num_rows
                ):
                    raise DamagedFile(file, "it holds no crawl")
                # An older copy of the file can be read, but the records that it lacks would seem to be taken down.
                crawl = self.remembered["crawls"].get(file.stem) if path.startswith("pages/") else None
                if crawl and parquet.metadata.num_rows < crawl.get("own_pages", 0):
                    raise DamagedFile(file, "it has fewer pages than its crawl had")
            for _ in row_groups(file) if wholly else ():
                pass
        except DamagedFile as damage:
            log.warning("%s", damage)
            return False
        return True

    def _described(self, path: str, fingerprint: str) -> StoredCrawl:
        row = next(read_crawls(self._root.home / path))
        require_known_format(row["format_version"], path)
        settings = orjson.loads(row["settings"])
        own_pages = row["pages"] - row["referenced_pages"]
        own_share = own_pages / max(row["pages"], 1)
        return {
            "fingerprint": fingerprint,
            "size": _PAGES_A_CRAWL + int(own_share * (row["pages"] + row["text_bytes"] / TEXT_BYTES_A_PAGE)),
            "files_of_pages": files_of_pages(self._db, self._s, row),
            "own_pages": own_pages if row["status"] == "complete" else 0,
            "fetches": self._path("fetches", row["archive_id"]),
            "stores_once": bool(settings.get("snapshot") or settings.get("conditional")),
            "cites_signed": cites_signed_addresses(self._root, self._path("fetches", row["archive_id"]), row),
            "summary": days.summary(row),
        }

    def _path(self, table: str, crawl_id: str) -> str:
        return file_of(table, self._db, self._s, crawl_id)
