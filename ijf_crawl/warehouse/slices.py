"""Shows a large crawl one share of its records at a time, as grouping them all would hold them in memory."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ijf_crawl.warehouse import session

_ROWS_READ = 1000
_BYTES_HELD = 16_000_000
# Up to this many slices, reading the crawl once for each is quicker than sorting it into a file first.
_FEW = 4


def slices(connection: session.Connection, count: int, folder: Path) -> Iterator[int]:
    """At each step `stored.pages` holds the next slice, without its bodies."""
    connection.execute("ALTER VIEW stored.pages RENAME TO all_pages")
    pages = f"SELECT * EXCLUDE (data, blob), (hash(rid) % {count})::INT AS slice FROM stored.all_pages"
    file = folder / "slices"
    if count > _FEW:
        _sort(connection.sql(pages).to_arrow_reader(_ROWS_READ), count, file)
        pages = f"FROM read_parquet({session.file_list([file])}, hive_partitioning = false)"
    pa.default_memory_pool().release_unused()
    for number in range(count):
        connection.execute(f"CREATE OR REPLACE VIEW stored.pages AS FROM ({pages}) WHERE slice = {number}")
        yield number
    file.unlink(missing_ok=True)


def _sort(reader: pa.RecordBatchReader, count: int, file: Path) -> None:
    import pyarrow.compute as pc  # Slow to import, and most crawls are small.

    # Each row group holds one slice, so that reading a slice skips the others.
    with pq.ParquetWriter(file, reader.schema, use_dictionary=False, write_statistics=["slice"]) as writer:
        for table in _tables(reader):
            for number in range(count):
                writer.write_table(table.filter(pc.equal(table["slice"], number)))


def _tables(reader: pa.RecordBatchReader) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in reader:
        held.append(batch)
        size += batch.nbytes
        if size >= _BYTES_HELD:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    yield pa.Table.from_batches(held, reader.schema)
