"""Keeps the rows of incremental models, so that a build reads only the crawls that are new.

A batch is a folder with those rows for some crawls. It never changes: a new batch takes in the small ones
before it, and any whose crawls were stored again, so that there are always few.
"""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

import duckdb

from ijf_crawl.errors import IjfError
from ijf_crawl.store.schemas import TABLES, file_of, require_known_format
from ijf_crawl.warehouse import session
from ijf_crawl.warehouse.models import INCREMENTAL, Model, quoted
from ijf_crawl.warehouse.slices import slices

# Work is measured in pages, with 1 kB of text as one more, and with a share for each crawl's files.
_TEXT_BYTES_A_PAGE = 1000
_PAGES_A_CRAWL = 100
#: What is computed at once, which bounds memory, and what may be merged, which bounds a build's time.
_SLICE = 20_000
_LARGEST_MERGE = 100_000


class Batch(TypedDict):
    name: str
    size: int
    #: The stamp of each crawl's `crawls` file, by its path.
    crawls: dict[str, str]


class Batches:
    def __init__(self, home: Path, folder: Path, models: dict[str, Model]) -> None:
        self._home, self._folder = home, folder
        self.incremental = [model for model in models.values() if model.materialized in INCREMENTAL]
        needed = {model.name for model in self.incremental}
        for model in reversed(models.values()):
            needed |= model.refs if model.name in needed else set()
        #: The incremental models and those beneath them. If one changes, no batch holds.
        self.inputs = [model for model in models.values() if model.name in needed]

    def files(self, batches: list[Batch], model: Model) -> list[Path]:
        folders = (self._folder / batch["name"] for batch in batches)
        return [file for folder in folders for file in sorted(folder.glob(f"{model.name}.*.parquet"))]

    def rows(self, batches: list[Batch], model: Model) -> str:
        return f"FROM read_parquet({session.file_list(self.files(batches, model))}, hive_partitioning = false)"

    def updated(self, batches: list[Batch], stamps: dict[str, str]) -> list[Batch]:
        batches = [batch for batch in batches if all(self.files([batch], model) for model in self.incremental)]
        kept = [batch for batch in batches if batch["crawls"].items() <= stamps.items()]
        outdated = [batch for batch in batches if batch not in kept]
        known = {path for batch in batches for path, stamp in batch["crawls"].items() if stamps.get(path) == stamp}
        kept += filter(None, (self._merged([batch], stamps) for batch in outdated))
        for paths, size in self._groups(sorted(stamps.keys() - known)):
            merging = [self._computed(paths, size, stamps)]
            while kept and kept[-1]["size"] <= min(2 * size, _LARGEST_MERGE - size):
                size += kept[-1]["size"]
                merging.append(kept.pop())
            kept += filter(None, [self._merged(merging, stamps) if len(merging) > 1 else merging[0]])
        return kept

    def _groups(self, paths: list[str]) -> Iterator[tuple[list[str], int]]:
        if not paths:
            return
        files = session.file_list([self._home / path for path in paths])
        with session.connect() as connection:
            try:
                query = f"SELECT filename, format_version, pages, text_bytes FROM read_parquet({files})"
                crawls = connection.execute(query).fetchall()
            except duckdb.Error as error:
                raise IjfError(f"A stored crawl cannot be read: {error}\nRestore or remove it.") from error
        group: list[str] = []
        size = 0
        for file, version, pages, text_bytes in crawls:
            require_known_format(version, file)
            own_size = _PAGES_A_CRAWL + pages + text_bytes // _TEXT_BYTES_A_PAGE
            if group and size + own_size > _SLICE:
                yield group, size
                group, size = [], 0
            group.append(str(Path(file).relative_to(self._home)))
            size += own_size
        yield group, size

    def _computed(self, paths: list[str], size: int, stamps: dict[str, str]) -> Batch:
        batch, folder = self._new(size, {path: stamps[path] for path in paths})
        with session.scratch() as connection:
            connection.execute("CREATE SCHEMA stored")
            self._define_sources(connection, paths)
            for model in self.inputs:
                session.define(connection, model, "VIEW")
            for model in self._of_kind("per_crawl"):
                _write(connection, model, f'FROM "{model.name}"', folder, 0)
            for number in slices(connection, math.ceil(size / _SLICE), folder):
                for model in self._of_kind("per_record"):
                    _write(connection, model, f'FROM "{model.name}"', folder, number)
        return batch

    def _of_kind(self, materialized: str) -> list[Model]:
        return [model for model in self.incremental if model.materialized == materialized]

    def _define_sources(self, connection: session.Connection, paths: list[str]) -> None:
        for table in ("crawls", *(table for table in TABLES if table != "crawls")):
            # A re-parse has no fetches of its own: they are those of the crawl that it names.
            id_column = "archive_id" if table == "fetches" else "crawl_id"
            if table == "crawls":
                files = [self._home / path for path in paths]
            else:
                has_file = "has_earlier_pages" if table == "earlier_pages" else "true"
                ids = connection.sql(f"SELECT DISTINCT db, s, {id_column} FROM stored.crawls WHERE {has_file}")
                files = [self._home / file_of(table, *crawl) for crawl in ids.fetchall()]
            if not files:
                session.define_empty(connection, table)
                continue
            for file in files:
                if not file.exists():
                    raise IjfError(f"{file} is missing. Restore it, or remove that crawl's file under crawls/.")
            select = session.stored_files(table, session.file_list(files))
            connection.execute(f"CREATE {'TABLE' if table == 'crawls' else 'VIEW'} stored.{table} AS {select}")

    def _merged(self, batches: list[Batch], stamps: dict[str, str]) -> Batch | None:
        """One batch with the rows of these, less those of crawls that have changed or gone."""
        crawls = {path: stamp for batch in batches for path, stamp in batch["crawls"].items()}
        current = dict(crawls.items() & stamps.items())
        if not current:
            return None
        merged, folder = self._new(sum(batch["size"] for batch in batches), current)
        ids = ", ".join(quoted(Path(path).stem) for path in current)
        with session.scratch() as connection:
            for model in self.incremental:
                rows = self.rows(batches, model)
                _write(connection, model, f"{rows} WHERE crawl_id IN ({ids})", folder, 0)
        return merged

    def _new(self, size: int, crawls: dict[str, str]) -> tuple[Batch, Path]:
        name = f"batch-{os.urandom(6).hex()}"
        (self._folder / name).mkdir()
        return {"name": name, "size": size, "crawls": crawls}, self._folder / name


def _write(connection: session.Connection, model: Model, select: str, folder: Path, number: int) -> None:
    file = quoted(folder / f"{model.name}.{number}.parquet")
    options = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE_BYTES '8MB'"
    session.run(connection, model, f"COPY ({select}) TO {file} ({options})")
