"""Reads back what the crawls of one source have stored."""

from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from ijf_crawl.errors import IjfError
from ijf_crawl.store.fetch import Fetch
from ijf_crawl.store.parquet import Row, read_rows
from ijf_crawl.store.root import Root
from ijf_crawl.store.schemas import file_of, folder, require_known_format


class Archive:
    def __init__(self, root: Root, db: str, s: str) -> None:
        self.root, self.db, self.s = root, db, s
        # Bodies are asked for in about the order in which they were stored.
        self._row_group = lru_cache(maxsize=4)(self._read_row_group)
        self._group_sizes = lru_cache(maxsize=64)(self._read_group_sizes)

    def path(self, table: str, crawl_id: str) -> str:
        return file_of(table, self.db, self.s, crawl_id)

    def crawls(self, only: str | None = None, started_since: date = date.min) -> list[Row]:
        """The `crawls` rows, oldest first."""
        paths = self.root.mirror(self.path("crawls", only) if only else folder("crawls", self.db, self.s))
        # A crawl's id begins with the day on which it started.
        recent = (path for path in paths if Path(path).name >= started_since.isoformat().replace("-", ""))
        rows = [row for path in recent for row in read_rows(self.root.home / path)]
        for row in rows:
            require_known_format(row["format_version"], f"The crawl {row['crawl_id']}")
        return sorted(rows, key=lambda row: row["finished_at"])

    def rows(self, table: str, crawl_id: str, columns: list[str] | None = None) -> Iterator[Row]:
        return read_rows(self.root.local(self.path(table, crawl_id)), columns)

    def fetches(self, crawl_id: str) -> Iterator[Fetch]:
        return map(self._with_body, self.rows("fetches", crawl_id))

    def fetch(self, fetch_id: str) -> Fetch:
        crawl_id, _, number = fetch_id.partition("/")
        file, sizes = self._group_sizes(crawl_id)
        index = int(number)
        for group, size in enumerate(sizes):
            if index < size:
                return self._with_body(self._row_group(file, group).slice(index, 1).to_pylist()[0])
            index -= size
        raise IjfError(f"{file} has no fetch {fetch_id}. Check the id in `fetches`.")

    def content(self, fetch: Fetch) -> bytes:
        return self.root.local(fetch.body_path).read_bytes() if fetch.body_path else fetch.response.body

    def _with_body(self, row: Row) -> Fetch:
        fetch = Fetch.from_row(row)
        if fetch.same_as:
            fetch.response.body = self.fetch(fetch.same_as).response.body
        return fetch

    def _read_group_sizes(self, crawl_id: str) -> tuple[Path, list[int]]:
        file = self.root.local(self.path("fetches", crawl_id))
        metadata = pq.read_metadata(file)
        return file, [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]

    @staticmethod
    def _read_row_group(file: Path, group: int) -> Any:
        with pq.ParquetFile(file) as opened:
            return opened.read_row_group(group)
