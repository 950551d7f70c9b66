"""Computes models a few records at a time, as grouping a million at once would hold them all in memory."""

from pathlib import Path
from tempfile import TemporaryDirectory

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
    connection.execute("SET threads = 1")  # On two, sorting a million rows runs out of memory.
    # Drafts are files, as DuckDB fills a table in groups of rows that are too large for the memory limit.
    with TemporaryDirectory(dir=next(iter(files.values())).parent) as folder:
        unsorted, in_order = Path(folder, "unsorted"), Path(folder, "sorted")
        # The sort is a query of its own, so that it does not share the memory with the joins of `select`.
        session.write_draft(connection, select, unsorted)
        session.write_draft(connection, f"FROM {session.rows_of([unsorted])} ORDER BY rid", in_order)
        unsorted.unlink()
        bounds, total = _bounds(connection, session.rows_of([in_order]), size)
        drafts = {name: [Path(folder, f"{name}.{first}") for first, _ in bounds] for name in files}
        session.define(connection, sliced, sql="FROM slice")
        for number, (first, end) in enumerate(bounds):
            wanted = f"file_row_number >= {first} AND file_row_number < {end}"
            connection.execute(f"CREATE OR REPLACE TABLE slice AS FROM {session.rows_of([in_order])} WHERE {wanted}")
            for model in models:
                is_read_again = any(model.name in other.refs for other in models)
                is_table = is_read_again and model.materialized is not Materialized.VIEW
                session.define(connection, model, "TABLE" if is_table else "VIEW")
                if model.name in files:
                    rows = f"SELECT {columns} FROM {model.relation} ORDER BY rid"
                    if len(bounds) == 1:
                        session.write(connection, rows, files[model.name])
                    else:
                        session.write_draft(connection, rows, drafts[model.name][number])
        connection.execute("DROP TABLE slice")
        for name, file in files.items() if len(bounds) > 1 else ():
            session.write(connection, f"FROM {session.rows_of(drafts[name])}", file)
    return total


def _bounds(connection: session.Connection, in_order: str, size: int) -> tuple[list[tuple[int, int]], int]:
    """Ranges of the rows of `in_order` that part no record, and the size of them all."""
    texts = [name for name in connection.sql(f"FROM {in_order}").columns if name in ("text", "visible_text", "fields")]
    text_bytes = " + ".join(f"coalesce(strlen({name}), 0)" for name in texts)
    slices = connection.sql(f"""
        SELECT min(place) FILTER (is_first), max(place) + 1, max(so_far)::BIGINT
        FROM (
            SELECT
                file_row_number AS place,
                rid IS DISTINCT FROM lag(rid) OVER () AS is_first,
                sum(1 + ({text_bytes}) / {TEXT_BYTES_A_PAGE}) OVER (ROWS UNBOUNDED PRECEDING) AS so_far
            FROM {in_order}
        )
        GROUP BY so_far::BIGINT // {size} ORDER BY 2
    """).fetchall()
    if not slices:
        return [(0, 0)], 0
    starts = [start for start, _, _ in slices if start is not None]
    _, rows, total = slices[-1]
    return list(zip(starts, [*starts[1:], rows], strict=True)), total
