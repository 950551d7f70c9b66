"""Computes models a few records at a time, as grouping a million at once would hold them all in memory."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ijf_crawl.warehouse import session
from ijf_crawl.warehouse.models.catalogue import Materialized, Model
from ijf_crawl.warehouse.sql import rows_of
from ijf_crawl.warehouse.tables.inventory import TEXT_BYTES_A_PAGE

_IS_RECENT = "changed_at > now()::TIMESTAMP - INTERVAL 7 DAY"
#: One sort of a million wide rows exceeds the memory limit. Each sort reads the whole file, so there are few.
_SLICES_A_SORT, _MOST_SORTS = 10, 12


def write_by_slices(
    connection: session.Connection,
    sliced: Model,
    rows: str | Path,
    models: list[Model],
    files: dict[str, Path],
    size: int,
    columns: str = "*",
) -> int:
    """Shows a query or a file as `sliced`, about `size` rows at a time, and writes the `models` that `files` names.

    `models` are those that read `sliced`, in order. They are written by rid. Gives the size of all the rows.
    """
    connection.execute("SET threads = 1")  # On two, sorting a million rows runs out of memory.
    # Drafts are files, as DuckDB fills a table in groups of rows that are too large for the memory limit.
    with TemporaryDirectory(dir=next(iter(files.values())).parent) as folder:
        file = rows if isinstance(rows, Path) else Path(folder, "unsorted")
        if isinstance(rows, str):
            # The sort is a query of its own, so that it does not share the memory with the joins of `rows`.
            session.write_draft(connection, rows, file)
        bounds, total, is_sorted = _bounds(connection, file, size)
        if len(bounds) > 1 and not is_sorted:
            file = _sorted(connection, file, Path(folder), min(len(bounds) // _SLICES_A_SORT + 1, _MOST_SORTS))
            bounds, total, _ = _bounds(connection, file, size)
        if len(bounds) > 1:
            # Each slice would read the footers of the stored files again, and they grow with the rows.
            connection.execute("SET parquet_metadata_cache = true")
        drafts = {name: [Path(folder, f"{name}.{first}") for first, _ in bounds] for name in files}
        session.define(connection, sliced, sql="FROM slice")
        for number, (first, end) in enumerate(bounds):
            wanted = f"file_row_number >= {first} AND file_row_number < {end}"
            connection.execute(f"CREATE OR REPLACE TABLE slice AS FROM {rows_of([file])} WHERE {wanted}")
            for model in models:
                is_read_again = any(model.name in other.refs for other in models)
                is_table = is_read_again and model.materialized is not Materialized.VIEW
                session.define(connection, model, "TABLE" if is_table else "VIEW")
                if model.name in files:
                    select = f"SELECT {columns} FROM {model.relation} ORDER BY rid"
                    if len(bounds) == 1:
                        session.write(connection, select, files[model.name])
                    else:
                        session.write_draft(connection, select, drafts[model.name][number])
        connection.execute("DROP TABLE slice")
        for name, file in files.items() if len(bounds) > 1 else ():
            session.write(connection, _joined(connection, drafts[name]), file)
    return total


def _sorted(connection: session.Connection, file: Path, folder: Path, sorts: int) -> Path:
    """Sorts by rid, one range of rids at a time."""
    rows, parts = rows_of([file]), [folder / f"sorted.{number}" for number in range(sorts)]
    connection.execute(f"""
        CREATE OR REPLACE TABLE cuts AS
        SELECT quantile_disc(rid, {[number / sorts for number in range(sorts)]}) AS starts
        FROM (SELECT rid FROM {rows} USING SAMPLE 10000 ROWS)
    """)
    for number, part in enumerate(parts, 1):
        # The first range has no start, and the last no end.
        start = f"rid >= (SELECT starts[{number}] FROM cuts)" if number > 1 else "true"
        end = f"rid < (SELECT starts[{number + 1}] FROM cuts)" if number < sorts else "true"
        session.write_draft(connection, f"FROM {rows} WHERE {start} AND {end} ORDER BY rid", part)
    if sorts == 1:
        return parts[0]
    session.write_draft(connection, f"FROM {rows_of(parts)}", folder / "sorted")
    return folder / "sorted"


def _joined(connection: session.Connection, drafts: list[Path]) -> str:
    """Recent events come last, so that a question about yesterday reads only the end of the file."""
    rows = f"FROM {rows_of(drafts)}"
    has_events = "changed_at" in connection.sql(rows).columns
    return f"{rows} WHERE NOT {_IS_RECENT} UNION ALL {rows} WHERE {_IS_RECENT}" if has_events else rows


def _bounds(connection: session.Connection, file: Path, size: int) -> tuple[list[tuple[int, int]], int, bool]:
    """Ranges of rows that part no record if the file is sorted, the size of all rows, and whether it is sorted."""
    rows = rows_of([file])
    texts = [name for name in connection.sql(f"FROM {rows}").columns if name in ("text", "visible_text", "fields")]
    text_bytes = " + ".join(f"coalesce(strlen({name}), 0)" for name in texts)
    slices = connection.sql(f"""
        SELECT
            min(place) FILTER (rid IS DISTINCT FROM rid_before), max(place) + 1, max(so_far)::BIGINT,
            count(*) FILTER (rid < rid_before) = 0
        FROM (
            SELECT
                file_row_number AS place, rid, lag(rid) OVER () AS rid_before,
                sum(1 + ({text_bytes}) / {TEXT_BYTES_A_PAGE}) OVER (ROWS UNBOUNDED PRECEDING) AS so_far
            FROM {rows}
        )
        GROUP BY so_far::BIGINT // {size} ORDER BY 2
    """).fetchall()
    if not slices:
        return [(0, 0)], 0, True
    starts = [start for start, *_ in slices if start is not None]
    _, count, total, _ = slices[-1]
    return list(zip(starts, [*starts[1:], count], strict=True)), total, all(is_sorted for *_, is_sorted in slices)
