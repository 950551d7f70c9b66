"""Shows a large crawl one share of its records at a time, as grouping them all would hold them in memory."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ijf_crawl.warehouse import session

_ROWS_READ = 1000
_BYTES_HELD = 4_000_000
# Up to this many slices, reading the crawl once for each is quicker than sorting it into files first.
_FEW = 4


def slices(connection: session.Connection, count: int, folder: Path) -> Iterator[int]:
    """At each step `stored.pages` holds the next slice, without its bodies."""
    pa.default_memory_pool().release_unused()
    connection.execute("ALTER VIEW stored.pages RENAME TO all_pages")
    connection.execute("ALTER VIEW stored.earlier_pages RENAME TO all_earlier_pages")
    columns = f"* REPLACE (NULL::TEXT AS data, NULL::BLOB AS blob), (hash(rid) % {count})::INT AS slice"
    for number in _slices_of_pages(connection, f"SELECT {columns} FROM stored.all_pages", count, folder):
        earlier = f"FROM (SELECT {columns} FROM stored.all_earlier_pages) WHERE slice = {number}"
        connection.execute(f"CREATE OR REPLACE VIEW stored.earlier_pages AS {earlier}")
        yield number


def _slices_of_pages(connection: session.Connection, pages: str, count: int, folder: Path) -> Iterator[int]:
    if count <= _FEW:
        for number in range(count):
            connection.execute(f"CREATE OR REPLACE VIEW stored.pages AS FROM ({pages}) WHERE slice = {number}")
            yield number
        return
    files = [folder / f"slice.{number}" for number in range(count)]
    _sort(connection.sql(pages).to_arrow_reader(_ROWS_READ), files)
    for number, file in enumerate(files):
        # As Parquet, because scanning Arrow would take DuckDB more memory than the slice itself.
        pq.write_table(pa.ipc.open_stream(file.read_bytes()).read_all(), file, compression="none", use_dictionary=False)
        pa.default_memory_pool().release_unused()
        rows = f"FROM read_parquet({session.file_list([file])}, hive_partitioning = false)"
        connection.execute(f"CREATE OR REPLACE VIEW stored.pages AS {rows}")
        yield number
        file.unlink()


def _sort(reader: pa.RecordBatchReader, files: list[Path]) -> None:
    """Writes Arrow streams, which can be added to with no file kept open and no index kept in memory."""
    import pyarrow.compute as pc  # Slow to import, and most crawls are small.

    for file in files:
        file.write_bytes(reader.schema.serialize())
    for batch in _joined(reader):
        for number, file in enumerate(files):
            with file.open("ab") as stream:
                stream.write(batch.filter(pc.equal(batch["slice"], number)).serialize())


def _joined(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    held, size = [], 0
    for batch in reader:
        held.append(batch)
        size += batch.nbytes
        if size >= _BYTES_HELD:
            yield pa.concat_batches(held)
            held, size = [], 0
    if held:
        yield pa.concat_batches(held)
