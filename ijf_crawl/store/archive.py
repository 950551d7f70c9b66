"""Reads back what the crawls of one source have stored."""

import hashlib
import io
import logging
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from ijf_crawl.errors import IjfError
from ijf_crawl.store import bodies
from ijf_crawl.store.fetch import Fetch
from ijf_crawl.store.parquet import DamagedFile, Row, opened, read_rows
from ijf_crawl.store.purges import Purged, ledger
from ijf_crawl.store.root import Root
from ijf_crawl.store.schemas import CRAWLS, OF_THE_REFERENCE, file_of, folder, require_known_format

log = logging.getLogger(__name__)

_PIECE = 1 << 20


def read_crawls(file: Path) -> Iterator[Row]:
    """The rows of a `crawls` file, each with every column of the current format."""
    for row in read_rows(file):
        yield dict.fromkeys(CRAWLS.names) | _crawl_defaults() | {k: v for k, v in row.items() if v is not None}


def _crawl_defaults() -> Row:
    """For the columns that came after format 1. The other such columns are None."""
    lists = ("held_passes", "pages_stored_in", "uncovered", "purged_sightings", "outdated_from", "headings")
    scalars = {"is_wave": False, "has_earlier_pages": False, "last_pass": 0, "referenced_pages": 0, "time_shift": 0.0}
    return scalars | {"barred": False} | {name: [] for name in lists}


class Archive:
    def __init__(self, root: Root, db: str, s: str) -> None:
        self.root, self.db, self.s = root, db, s
        self._crawls: dict[tuple[str, str], list[Row]] = {}
        # Bodies are asked for in about the order in which they were stored.
        self._row_group = lru_cache(maxsize=4)(self._read_row_group)
        self._group_sizes = lru_cache(maxsize=64)(self._read_group_sizes)

    def path(self, table: str, crawl_id: str) -> str:
        return file_of(table, self.db, self.s, crawl_id)

    def files(self, table: str) -> dict[str, str]:
        """The source's files of this table, in order and with their fingerprints, each readable under `home`."""
        return dict(sorted(self.root.mirror(folder(table, self.db, self.s)).items()))

    @cached_property
    def purged(self) -> Purged:
        """As the ledger was when it was last read."""
        return Purged(self.db, self.s, ledger(self.root, self.db, self.s).read())

    def read_purged(self) -> Purged:
        vars(self).pop("purged", None)
        return self.purged

    def crawls(self, only: str | None = None, started_since: date = date.min) -> list[Row]:
        """The `crawls` rows, oldest first. A damaged one is warned of, and left out."""
        paths = self.root.mirror(self.path("crawls", only) if only else folder("crawls", self.db, self.s))
        # A crawl's id begins with the day on which it started.
        recent = (path for path in paths if Path(path).name >= started_since.isoformat().replace("-", ""))
        rows: list[Row] = []
        for path in recent:
            try:
                rows += self._crawls_in(path, paths[path])
            except DamagedFile as damage:
                log.warning("%s", damage)
        for row in rows:
            require_known_format(row["format_version"], f"The crawl {row['crawl_id']}")
        return sorted(rows, key=lambda row: row["finished_at"])

    def _crawls_in(self, path: str, fingerprint: str) -> list[Row]:
        """Each file is read once, as a series of imports asks for all of them at every edition."""
        if (path, fingerprint) not in self._crawls:
            self._crawls[path, fingerprint] = list(read_crawls(self.root.home / path))
        return [dict(row) for row in self._crawls[path, fingerprint]]

    def rows(self, table: str, crawl_id: str, columns: list[str] | None = None) -> Iterator[Row]:
        """The rows of one file. `pages` also gives those that a crawl stored by reference."""
        path = self.path(table, crawl_id)
        return read_rows(self.root.for_some_columns(path) if columns else self.root.local(path), columns)

    def pages(self, crawl: Row, columns: list[str] | None = None) -> Iterator[Row]:
        """Without those of purged records. `columns` must include `rid`."""
        pages = self._stored_pages(crawl, columns)
        return (page for page in pages if page["rid"] is not None and not self.purged.has(page["rid"]))

    def _stored_pages(self, crawl: Row, columns: list[str] | None) -> Iterator[Row]:
        yield from self.rows("pages", crawl["crawl_id"], columns)
        runs: defaultdict[str, list[Row]] = defaultdict(list)
        for run in self.rows("page_references", crawl["crawl_id"]) if crawl["referenced_pages"] else ():
            runs[run["stored_in"]].append(run)
        for holder, its_runs in runs.items():
            stored, position = self.rows("pages", holder, columns), 0
            for run in sorted(its_runs, key=lambda run: run["first_row"]):
                own = {name: run[name] for name in OF_THE_REFERENCE if columns is None or name in columns}
                start = run["first_row"] - position
                yield from (page | own for page in islice(stored, start, start + run["row_count"]))
                position = run["first_row"] + run["row_count"]

    def fetches(self, crawl_id: str) -> Iterator[Fetch]:
        return map(self.with_body, self.rows("fetches", crawl_id))

    def fetch(self, fetch_id: str) -> Fetch:
        crawl_id, _, number = fetch_id.partition("/")
        file, sizes = self._group_sizes(crawl_id)
        index = int(number)
        for group, size in enumerate(sizes):
            if index < size:
                return self.with_body(self._row_group(file, group).slice(index, 1).to_pylist()[0])
            index -= size
        raise IjfError(f"{file} has no fetch {fetch_id}. Check the id in `fetches`.")

    def content(self, fetch: Fetch) -> bytes:
        with self.open_body(fetch) as body:
            return body.read()

    def open_body(self, fetch: Fetch) -> BinaryIO:
        """Raises if the body is purged, or is not the one that was fetched."""
        if erased := self.purged.erased.get(str(fetch.fetch_id)):
            raise IjfError(
                f"The body of {fetch.fetch_id} was purged on {erased['decided_at']:%F}: {erased['reason']}\n"
                f"Its SHA-256 was {fetch.sha256}."
            )
        return self._opened(self.require_intact(fetch))

    def require_intact(self, fetch: Fetch) -> Fetch:
        if fetch.fetch_id in self.purged.erased or (fetch.response.status is None and not fetch.sha256):
            return fetch
        holder = (fetch.same_as or str(fetch.fetch_id)).partition("/")[0]
        path, digest = fetch.body_path or self.path("fetches", holder), hashlib.sha256()
        try:
            with self._opened(fetch) as body:
                while piece := body.read(_PIECE):
                    digest.update(piece)
        except OSError as error:
            raise DamagedFile(f"{path}, the body of {fetch.fetch_id},", error) from error
        if digest.hexdigest() != fetch.sha256:
            raise IjfError(
                f"The body of {fetch.fetch_id} in {path} has been altered: its SHA-256 is not {fetch.sha256}. "
                "Restore that file from a backup."
            )
        return fetch

    def _opened(self, fetch: Fetch) -> BinaryIO:
        return bodies.open_body(self.root, fetch.body_path) if fetch.body_path else io.BytesIO(fetch.response.body)

    def with_body(self, row: Row) -> Fetch:
        fetch = Fetch.from_row(row)
        if fetch.same_as:
            fetch.response.body = self.fetch(fetch.same_as).response.body
        return fetch

    def _read_group_sizes(self, crawl_id: str) -> tuple[Path, list[int]]:
        file = self.root.local(self.path("fetches", crawl_id))
        with opened(file) as parquet:
            metadata = parquet.metadata
        return file, [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]

    @staticmethod
    def _read_row_group(file: Path, group: int) -> Any:
        with opened(file) as parquet:
            return parquet.read_row_group(group)
