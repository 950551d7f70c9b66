"""Checks every stored file of a source, a row group at a time, and works out a digest of each complete crawl."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ijf_crawl.custody.pages import is_intact
from ijf_crawl.errors import IjfError
from ijf_crawl.store import erasure
from ijf_crawl.store.archive import Archive, read_crawls
from ijf_crawl.store.checkpoint import lines_of
from ijf_crawl.store.parquet import DamagedFile, Row, opened, read_rows
from ijf_crawl.store.purges import LEDGER
from ijf_crawl.store.root import Root
from ijf_crawl.store.schemas import TABLES, folder, require_known_format, source_of

# The digest is lodged with others, so what goes into it can never change.
_OF_A_CRAWL = ("crawl_id", "mode", "from_date", "to_date", "started_at", "finished_at", "completeness", "records")
_OF_A_FETCH = ("fetch_id", "method", "status", "fetched_at", "bytes", "sha256")
_OF_A_PAGE = ("uid", "fetch_id", "fetched_at", "data_hash")
_OF_A_REFERENCE = ("stored_in", "first_row", "row_count", "fetch_id", "fetched_at")


class Sealed(NamedTuple):
    """A complete crawl, whose files only a purge changes."""

    finished_at: datetime
    digest: str


def stored_sources(root: Root) -> list[tuple[str, str]]:
    return sorted({source_of(path) for table in (*TABLES, LEDGER) for path in root.fingerprints(table)})


def digest_of(crawls: list[Sealed], as_of: datetime) -> str:
    digests = sorted(crawl.digest for crawl in crawls if crawl.finished_at <= as_of)
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def lost_crawls(archive: Archive) -> list[str]:
    """The `crawls` files that are missing although their responses are there. The warehouse cannot notice these."""
    root, where = archive.root, (archive.db, archive.s)
    fetched, published = (
        {Path(path).stem for path in root.fingerprints(folder(table, *where))} for table in ("fetches", "crawls")
    )
    lost = fetched - published
    for name in root.checkpoints(folder("checkpoints", *where)) if lost else ():
        lost -= {each for path in root.checkpoint_files(name) for each in _crawl_ids(root, path)}
    return [archive.path("crawls", crawl_id) for crawl_id in sorted(lost)]


def _crawl_ids(root: Root, checkpoint_file: str) -> set[str]:
    return {line["crawl_id"] for line in lines_of(root.local(checkpoint_file)) if "crawl_id" in line}


class Verification:
    def __init__(self, archive: Archive, on_fault: Callable[[str], None], on_notice: Callable[[str], None]) -> None:
        self._archive, self._root, self._on_fault, self._on_notice = archive, archive.root, on_fault, on_notice
        self.crawls = self.fetches = self.pages = self.unfinished = 0
        self.faults: set[str] = set()
        self.sealed: list[Sealed] = []
        self._sound_bodies: set[tuple[str, str]] = set()
        self._row_count = lru_cache(maxsize=1024)(self._read_row_count)
        #: The hashes of data that a page leaves to another row, each with one such page's file.
        self._elsewhere: dict[str, str] = {}

    def run(self) -> "Verification":
        archive = self._archive
        with self._noting():
            if archive.purged.unfinished:
                self._on_notice(f"A purge in {archive.db}/{archive.s} has not finished. Run `pipe purge` again.")
            in_progress = self._check_checkpoints()
            stored = [path for table in TABLES if table != "crawls" for path in self._listed(table)]
            crawls = archive.files("crawls")
            for path in crawls:
                with self._noting():
                    self._check_crawl(path)
            self._check_data_elsewhere(stored)
            self._check_strays(stored, {Path(path).stem for path in crawls} | in_progress)
        return self

    def _listed(self, table: str) -> list[str]:
        return sorted(self._root.fingerprints(folder(table, self._archive.db, self._archive.s)))

    def _check_checkpoints(self) -> set[str]:
        """Gives the ids of the crawls that have one."""
        crawl_ids = set()
        for name in self._root.checkpoints(folder("checkpoints", self._archive.db, self._archive.s)):
            for path in self._root.checkpoint_files(name):
                with self._noting():
                    crawl_ids |= _crawl_ids(self._root, path)
        return crawl_ids

    def _check_strays(self, stored: list[str], known: set[str]) -> None:
        fetched = {Path(path).stem for path in stored if path.startswith("fetches/")}
        for crawl_id in sorted({Path(path).stem for path in stored} - known):
            path = self._archive.path("crawls", crawl_id)
            if crawl_id in fetched:
                self._fault(f"{path} is missing, although that crawl's other files are there.")
            else:
                self._on_notice(f"There is no {path}: a re-parse was interrupted, or that file was deleted.")
        for crawl_id in {fetch_id.partition("/")[0] for fetch_id in self._archive.purged.erased} - known - fetched:
            self._on_notice(f"The ledger of purges names the crawl {crawl_id}, which is not stored.")

    def _check_crawl(self, path: str) -> None:
        crawl = next(read_crawls(self._root.home / path), {})
        if crawl.get("crawl_id") != Path(path).stem:
            raise DamagedFile(path, "it does not hold that crawl")
        require_known_format(crawl["format_version"], path)
        self.crawls += 1
        self._digest = hashlib.sha256(orjson.dumps([self._archive.db, self._archive.s]))
        self._add(crawl, _OF_A_CRAWL)
        is_original, is_complete = crawl["archive_id"] == crawl["crawl_id"], crawl["status"] == "complete"
        checks = [self._check_fetches] * is_original + [self._check_pages, self._check_references]
        for check in checks:
            with self._noting():
                check(crawl)
        if is_original and is_complete:
            self.sealed.append(Sealed(crawl["finished_at"], self._digest.hexdigest()))
        self.unfinished += is_original and not is_complete

    def _check_fetches(self, crawl: Row) -> None:
        archive, path, count = self._archive, self._archive.path("fetches", crawl["crawl_id"]), 0
        for count, row in enumerate(archive.rows("fetches", crawl["crawl_id"]), 1):
            fetch_id, erased = row["fetch_id"], archive.purged.erased.get(row["fetch_id"])
            if fetch_id != f"{crawl['crawl_id']}/{count - 1}":
                raise DamagedFile(path, f"{fetch_id} is not in its place")
            is_blank = archive.purged.is_own(fetch_id) and not row["url"]
            self._add(row, _OF_A_FETCH, erased["request_hash"] if erased and is_blank else erasure.request_hash(row))
            if erased and erased["sha256"] != row["sha256"]:
                self._fault(f"The fetch {fetch_id} in {path} has another hash than it had when it was purged.")
            elif (
                not erased and (place := (row["body_path"] or row["same_as"], row["sha256"])) not in self._sound_bodies
            ):
                with self._noting():
                    archive.require_intact(archive.with_body(row))
                    self._sound_bodies.update([place] if place[0] else [])
        self.fetches += count
        # A resumed crawl publishes its longer log before its new row.
        if count < crawl["requests"] or (count > crawl["requests"] and crawl["status"] == "complete"):
            self._fault(f"{path} has {count:,} fetches, and its crawl made {crawl['requests']:,}.")

    def _check_pages(self, crawl: Row) -> None:
        archive, crawl_id = self._archive, crawl["crawl_id"]
        for table in ["pages"] + ["earlier_pages"] * crawl["has_earlier_pages"]:
            path = archive.path(table, crawl_id)
            for page in archive.rows(table, crawl_id):
                self.pages += 1
                self._add(page, _OF_A_PAGE, erasure.page_hash(page))
                with self._noting():
                    self._check_page(page, crawl, path)
        count = self._row_count("pages", crawl_id) + crawl["referenced_pages"]
        if count != crawl["pages"] and self._row_count("fetches", crawl["archive_id"]) <= crawl["requests"]:
            self._fault(f"{archive.path('pages', crawl_id)} has {count:,} pages, and its crawl had {crawl['pages']:,}.")

    def _check_page(self, page: Row, crawl: Row, path: str) -> None:
        name = f"The page of {page['rid']} from fetch {page['fetch_id']} in {path}"
        if page["rid"] is None:
            if page["uid"] not in self._archive.purged.uids:
                self._fault(f"A page from fetch {page['fetch_id']} in {path} is erased, and no purge accounts for it.")
        elif page["data_elsewhere"]:
            self._elsewhere.setdefault(page["data_hash"], name)
        elif not is_intact(self._archive, page):
            self._fault(f"{name} has been altered: its data does not match its hash.")
        if not self._has_fetch(crawl, page["fetch_id"]):
            self._fault(f"{name} has no such fetch.")

    def _check_references(self, crawl: Row) -> None:
        if not crawl["referenced_pages"]:
            return
        path, count = self._archive.path("page_references", crawl["crawl_id"]), 0
        for run in self._archive.rows("page_references", crawl["crawl_id"]):
            count += run["row_count"]
            self._add(run, _OF_A_REFERENCE)
            if run["first_row"] + run["row_count"] > self._row_count("pages", run["stored_in"]):
                self._fault(f"{path} refers to rows that {self._archive.path('pages', run['stored_in'])} lacks.")
            if not self._has_fetch(crawl, run["fetch_id"]):
                self._fault(f"{path} refers to the fetch {run['fetch_id']}, which is not stored.")
        if count != crawl["referenced_pages"] and crawl["status"] == "complete":
            self._fault(f"{path} refers to {count:,} pages, and its crawl had {crawl['referenced_pages']:,}.")

    def _check_data_elsewhere(self, stored: list[str]) -> None:
        for path in stored:
            if self._elsewhere and path.partition("/")[0].endswith("pages"):
                with self._noting():
                    for page in read_rows(self._root.local(path), ["rid", "uid", "data_hash", "data_elsewhere"]):
                        if page["uid"] in self._archive.purged.unfinished or (
                            page["rid"] and not page["data_elsewhere"]
                        ):
                            self._elsewhere.pop(page["data_hash"], None)
        for name in self._elsewhere.values():
            self._fault(f"{name} takes its data from an earlier page, which is not stored.")

    def _has_fetch(self, crawl: Row, fetch_id: str | None) -> bool:
        crawl_id, _, number = str(fetch_id).partition("/")
        is_of_crawl = crawl_id == crawl["archive_id"] and number.isdecimal()
        return is_of_crawl and int(number) < self._row_count("fetches", crawl_id)

    def _read_row_count(self, table: str, crawl_id: str) -> int:
        with opened(self._root.local(self._archive.path(table, crawl_id))) as file:
            return int(file.metadata.num_rows)

    def _add(self, row: Row, columns: tuple[str, ...], *more: Any) -> None:
        self._digest.update(orjson.dumps([*(row[name] for name in columns), *more]))

    def _fault(self, message: str) -> None:
        if message not in self.faults:
            self.faults.add(message)
            self._on_fault(message)

    @contextmanager
    def _noting(self) -> Iterator[None]:
        """One damaged file does not hide the next."""
        try:
            yield
        except IjfError as error:
            self._fault(str(error))
        except KeyError as column:
            self._fault(f"A file of {self._archive.db}/{self._archive.s} lacks the column {column}.")
