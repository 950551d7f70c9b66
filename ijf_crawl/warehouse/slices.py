"""Computes models a few records at a time, as grouping a million at once would hold them all in memory."""

from pathlib import Path

import duckdb

from ijf_crawl.warehouse import session
from ijf_crawl.warehouse.inventory import TEXT_BYTES_A_PAGE
from ijf_crawl.warehouse.models import Materialized, Model


def write_by_slices(
    connection: session.Connection,
    sliced: Model,
    select: str,
    models: list[Model],
    files: dict[str, Path],
    size: int,
    columns: str = "*",
) -> int:
    """Shows `select` as `sliced`, about `size` rows at a time, and writes the `models` that `files` names, by rid.

    `models` are those that read `sliced`, in order. Gives the size of all the rows.
    """
    connection.execute(f"CREATE TABLE sorted AS FROM ({select}) ORDER BY rid; CREATE SCHEMA results")
    bounds, total = _bounds(connection, size)
    for first, end in bounds:
        session.define(connection, sliced, sql=f"FROM sorted WHERE rowid >= {first} AND rowid < {end}")
        for model in models:
            is_read_again = any(model.name in other.refs for other in models)
            is_table = is_read_again and model.materialized is not Materialized.VIEW
            session.define(connection, model, "TABLE" if is_table else "VIEW")
            if file := files.get(model.name):
                rows = f"SELECT {columns} FROM {model.relation} ORDER BY rid"
                if len(bounds) == 1:
                    session.write(connection, rows, file)
                else:
                    into = "INSERT INTO {}" if first else "CREATE TABLE {} AS"
                    connection.execute(f"{into.format(f'results.{model.file.stem}')} {rows}")
    connection.execute("DROP TABLE sorted")
    for model in models if len(bounds) > 1 else ():
        if model.name in files:
            session.write(connection, f"FROM results.{model.file.stem}", files[model.name])
    return total


def _bounds(connection: duckdb.DuckDBPyConnection, size: int) -> tuple[list[tuple[int, int]], int]:
    """Ranges of the rows of `sorted` that part no record, and the size of them all."""
    texts = [name for name in connection.table("sorted").columns if name in ("text", "visible_text", "fields")]
    text_bytes = " + ".join(f"coalesce(strlen({name}), 0)" for name in texts)
    slices = connection.sql(f"""
        SELECT min(rowid) FILTER (is_first), max(rowid) + 1, max(so_far)::BIGINT
        FROM (
            SELECT
                rowid,
                rid IS DISTINCT FROM lag(rid) OVER () AS is_first,
                sum(1 + ({text_bytes}) / {TEXT_BYTES_A_PAGE}) OVER (ROWS UNBOUNDED PRECEDING) AS so_far
            FROM sorted
        )
        GROUP BY so_far::BIGINT // {size} ORDER BY 2
    """).fetchall()
    if not slices:
        return [(0, 0)], 0
    starts = [start for start, _, _ in slices if start is not None]
    _, rows, total = slices[-1]
    return list(zip(starts, [*starts[1:], rows], strict=True)), total
