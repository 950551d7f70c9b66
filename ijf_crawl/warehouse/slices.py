"""Shows a large crawl one share of its records at a time, as grouping them all would hold them in memory."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ijf_crawl.warehouse import session

_ROWS_READ = 1000
_BYTES_HELD = 16_000_000


def slices(connection: session.Connection, count: int, folder: Path) -> Iterator[int]:
    """At each step `stored.pages` holds the next slice. Where there are several, they have no bodies."""
    if count == 1:
        yield 0
        return
    import pyarrow.compute as pc  # Slow to import, and most crawls are one slice.

    file = folder / "slices"
    pages = connection.sql(f"SELECT * EXCLUDE (data, blob), (hash(rid) % {count})::INT AS slice FROM stored.pages")
    reader = pages.to_arrow_reader(_ROWS_READ)
    # Each row group holds one slice, so that reading a slice skips the others.
    with pq.ParquetWriter(file, reader.schema, use_dictionary=False, write_statistics=["slice"]) as writer:
        for table in _tables(reader):
            for number in range(count):
                writer.write_table(table.filter(pc.equal(table["slice"], number)))
    pa.default_memory_pool().release_unused()
    for number in range(count):
        rows = f"FROM read_parquet({session.file_list([file])}, hive_partitioning = false) WHERE slice = {number}"
        connection.execute(f"CREATE OR REPLACE VIEW stored.pages AS {rows}")
        yield number
    file.unlink()


def _tables(reader: pa.RecordBatchReader) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in reader:
        held.append(batch)
        size += batch.nbytes
        if size >= _BYTES_HELD:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    yield pa.Table.from_batches(held, reader.schema)
