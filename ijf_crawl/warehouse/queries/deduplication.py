"""Finds the rows of a crawl that its source has stored before, so that they are stored again only by reference."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, groupby
from pathlib import Path

import pyarrow as pa

from ijf_crawl.history.past import SharedPages
from ijf_crawl.store.parquet import ParquetFile, opened
from ijf_crawl.store.schemas import OF_THE_REFERENCE, PAGE_REFERENCES, PAGES
from ijf_crawl.warehouse import session
from ijf_crawl.warehouse.models.catalogue import is_in_run
from ijf_crawl.warehouse.sql import quoted, rows_of

# The data is compared by its hash, and the rest follows from the data.
_NOT_COMPARED = {*OF_THE_REFERENCE, "uid", "data", "blob", "bytes", "data_hash", "data_elsewhere"}
_COMPARED = ", ".join(name for name in PAGES.names if name not in _NOT_COMPARED)
_KEY = f"hash(data_hash) AS of_data, hash({_COMPARED}) AS of_rest"
# A row with pages beneath it, and a whole page, has a response of its own, so a reference would save little.
_LEADS_NOWHERE = "depth = 0 AND len(links) = 0 AND title IS NULL"
_ROWS_READ = 100_000


def stored_rows_of(crawl_id: str) -> str:
    """A crawl's pages as they are stored, with data that is held elsewhere left empty, and without earlier passes'.

    It goes through the source's files once, where `page_sightings` does so four times.
    """
    of_reference = ", ".join(f"reference.{name} AS {name}" for name in OF_THE_REFERENCE)
    return f"""
        SELECT page.* REPLACE ({of_reference}), page.crawl_id AS stored_in
        FROM stored.shared_pages AS page
        JOIN steps.page_references AS reference ON {is_in_run("page.crawl_id", "page.row_number")}
        WHERE reference.crawl_id = {quoted(crawl_id)}
        UNION ALL BY NAME
        SELECT *, crawl_id AS stored_in FROM stored.pages WHERE ends_with(file, {quoted(f"/{crawl_id}.parquet")})
    """


def shared_pages(
    connection: session.Connection, earlier: tuple[str, int], pages_file: Path, last_pass: int
) -> SharedPages | None:
    """`earlier` is a complete crawl and its last pass."""
    crawl_id, its_last_pass = earlier
    own = ", ".join(OF_THE_REFERENCE)
    connection.execute(f"""
        SET preserve_insertion_order = false;
        CREATE TABLE new AS
        SELECT file_row_number AS new_row, {_KEY}, hash({own}) AS response
        FROM {rows_of([pages_file])}
        WHERE pass_number = {last_pass} AND NOT data_elsewhere AND {_LEADS_NOWHERE};

        CREATE TABLE holders AS
        SELECT stored_in, row_number() OVER ()::INTEGER AS holder
        FROM (
            SELECT stored_in FROM steps.page_references WHERE crawl_id = {quoted(crawl_id)}
            UNION SELECT {quoted(crawl_id)}
        );

        -- Rows that are alike in one file are stored again, as a reference would not say how many there are.
        CREATE TABLE matches AS
        SELECT any_value(COLUMNS(* EXCLUDE (of_data, of_rest))) AS '\\0'
        FROM (
            FROM new
            UNION ALL BY NAME
            SELECT holder, row_number AS old_row, {_KEY}
            FROM ({stored_rows_of(crawl_id)}) JOIN holders USING (stored_in)
            WHERE coalesce(pass_number, 0) = {its_last_pass} AND NOT data_elsewhere AND {_LEADS_NOWHERE}
        )
        GROUP BY of_data, of_rest HAVING count(new_row) = 1 AND count(old_row) = 1;
        DROP TABLE new;
    """)
    references = connection.sql(f"""
        WITH runs AS (
            SELECT holder, response, min(old_row) AS first_row, count(*) AS row_count
            FROM (SELECT *, old_row - row_number() OVER (ORDER BY holder, response, old_row) AS run FROM matches)
            GROUP BY holder, response, run
        ),
        responses AS (SELECT DISTINCT hash({own}) AS response, {own} FROM {rows_of([pages_file])})
        SELECT {", ".join(PAGE_REFERENCES.names)}
        FROM runs JOIN responses USING (response) JOIN holders USING (holder)
        ORDER BY stored_in, first_row
    """).to_arrow_table()
    if not len(references):
        return None
    references_file = ParquetFile(pages_file.with_name("page_references"), PAGE_REFERENCES)
    references_file.add_table(references.cast(PAGE_REFERENCES))
    new_pages = ParquetFile(pages_file.with_name("new_pages"), PAGES)
    _copy_rows(pages_file, _unmatched_rows(connection, pages_file), new_pages)
    count, holders = sum(references["row_count"].to_pylist()), sorted(references["stored_in"].unique().to_pylist())
    return SharedPages(new_pages.finish(), references_file.finish(), count, holders)


def _unmatched_rows(connection: session.Connection, pages_file: Path) -> Iterator[int]:
    rows = f"SELECT file_row_number AS new_row FROM {rows_of([pages_file])}"
    unmatched = connection.sql(f"FROM ({rows}) ANTI JOIN matches USING (new_row) ORDER BY new_row")
    for batch in unmatched.to_arrow_reader(_ROWS_READ):
        yield from batch["new_row"].to_pylist()


def _copy_rows(source: Path, rows: Iterator[int], target: ParquetFile) -> None:
    with opened(source) as file:
        ends = list(accumulate(file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)))
        held: list[pa.Table] = []
        for group, wanted in groupby(rows, lambda row: bisect_right(ends, row)):
            table = file.read_row_group(group)
            first = ends[group] - len(table)
            held.append(table.take([row - first for row in wanted]))
            if sum(each.nbytes for each in held) >= table.nbytes:
                target.add_table(pa.concat_tables(held))
                held = []
        if held:
            target.add_table(pa.concat_tables(held))
