"""Writes rows to Parquet in batches, compressing each on a thread while the crawl goes on."""

import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from ijf_crawl.errors import IjfError
from ijf_crawl.store import seals

Row = dict[str, Any]

_BATCH_BYTES = 6_000_000
_ROW_OVERHEAD = 600
# Rows are turned into Arrow while they are still in the processor's cache, which takes a third of the time.
_ROWS_CONVERTED = 200
# Statistics let a query skip files and row groups. On bodies they would only cost time.
_INDEXED = ("crawl_id", "rid", "fetch_id", "fetched_at", "data_elsewhere")


class ParquetFile:
    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self.path, self._row_type = path, pa.struct(schema)
        self._rows: list[Row] = []
        self._converted: list[pa.RecordBatch] = []
        self._bytes = 0
        self._thread = ThreadPoolExecutor(1, "parquet")
        self._writing: Future[None] | None = None
        self._file, self._advised = pa.OSFile(str(path), "wb"), 0
        self._writer = pq.ParquetWriter(
            self._file,
            schema.remove_metadata(),  # That of a file which is being rewritten has its old seal.
            compression="zstd",
            compression_level=1,
            use_dictionary=False,
            write_statistics=[name for name in _INDEXED if name in schema.names],
            write_page_checksum=True,
        )
        self._sealer = seals.Sealer(path)

    def add(self, row: Row, size: int = 0) -> None:
        self._rows.append(row)
        self._bytes += size + _ROW_OVERHEAD
        if self._bytes >= _BATCH_BYTES:
            self._flush()
        elif len(self._rows) >= _ROWS_CONVERTED:
            self._convert()

    def add_table(self, table: pa.Table) -> None:
        if len(table):
            self._flush()
            self._wait()
            self._writing = self._thread.submit(self._write, table)

    def finish(self, seal: seals.Seal = seals.Seal.INTACT) -> Path:
        """A file that replaces another takes the state of that one's `seal`, so that it vouches for no more."""
        if self._file.closed:
            return self.path
        self._flush()
        self._wait()
        if seal is not seals.Seal.ABSENT:
            self._writer.add_key_value_metadata(seals.ROOM)
        self.close()
        if seal is seals.Seal.INTACT:
            self._sealer.finish()
        return self.path

    def close(self) -> None:
        self._thread.shutdown()
        with self._file:
            self._writer.close()

    def _convert(self) -> None:
        try:
            rows = pa.array(self._rows, self._row_type)
        except UnicodeEncodeError:
            rows = pa.array(well_formed(self._rows), self._row_type)
        self._converted.append(pa.RecordBatch.from_struct_array(rows))
        self._rows = []

    def _flush(self) -> None:
        if self._rows:
            self._convert()
        if self._converted:
            table = pa.Table.from_batches(self._converted)
            self._converted, self._bytes = [], 0
            self._wait()
            self._writing = self._thread.submit(self._write, table)

    def _write(self, table: pa.Table) -> None:
        self._writer.write_table(table)
        self._sealer.catch_up()
        if hasattr(os, "posix_fadvise"):
            # Has the disk begin on what is written, so that publication need not wait for all of it.
            os.posix_fadvise(self._file.fileno(), self._advised, 0, os.POSIX_FADV_DONTNEED)
            self._advised = self._file.tell()

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()


def well_formed(value: Any) -> Any:
    """Replaces half surrogate pairs, which JSON from a site may spell and UTF-8 cannot hold."""
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {well_formed(key): well_formed(item) for key, item in value.items()}
    return [well_formed(item) for item in value] if isinstance(value, list | tuple) else value


class DamagedFile(IjfError):
    def __init__(self, name: object, cause: object) -> None:
        super().__init__(f"{name} is damaged ({cause}). Restore it from a backup; `pipe verify` lists all damage.")


@contextmanager
def opened(source: Path | BinaryIO) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(source, page_checksum_verification=True) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise DamagedFile(source, str(error).partition("\n")[0]) from error


def check_seal(file: Path) -> bool:
    """Raises if the file is not as it was written. False if it has no seal by which to tell."""
    try:
        seal = seals.seal_of(file)
    except OSError as error:
        raise DamagedFile(file, error) from error
    if seal is seals.Seal.BROKEN:
        raise DamagedFile(file, "it does not match the SHA-256 in its footer")
    return seal is seals.Seal.INTACT


def read_sealed(file: Path) -> list[Row]:
    """All of a small file."""
    check_seal(file)
    return list(read_rows(file))


def row_groups(source: Path | BinaryIO, columns: list[str] | None = None) -> Iterator[pa.Table]:
    with opened(source) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, columns, use_threads=False)


def read_rows(source: Path | BinaryIO, columns: list[str] | None = None) -> Iterator[Row]:
    for table in row_groups(source, columns):
        yield from table.to_pylist()
