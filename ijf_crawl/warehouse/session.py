"""DuckDB connections, and the `stored` schema through which models read the data root."""

import glob
from functools import cache
from pathlib import Path

import duckdb

from ijf_crawl.store.schemas import TABLES
from ijf_crawl.warehouse.models import Model, ModelError, quoted

Connection = duckdb.DuckDBPyConnection


def connect(file: Path | None = None, read_only: bool = False) -> Connection:
    config: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}
    connection = duckdb.connect(file or ":memory:", read_only=read_only, config=config)
    connection.execute("SET enable_progress_bar = false")
    return connection


def scratch() -> Connection:
    """For deriving files. One thread and no ordering keep its memory flat."""
    connection = connect()
    connection.execute("SET threads = 1; SET preserve_insertion_order = false")
    return connection


def file_list(files: list[Path]) -> str:
    """DuckDB reads every path as a glob, and a folder's name may hold `[` or `*`."""
    return "[" + ", ".join(quoted(glob.escape(str(file))) for file in files) + "]"


def stored_files(table: str, files: str) -> str:
    """A column that an earlier release did not write is NULL in its files."""
    columns = ", ".join(f'"{name}"' for name in TABLES[table].names)
    partitions = "hive_partitioning = true, hive_types = {'db': VARCHAR, 's': VARCHAR}"
    return f"SELECT db, s, {columns} FROM read_parquet({files}, {partitions}, schema = {_declared_columns(table)})"


def _declared_columns(table: str) -> str:
    typed = ((quoted(name), quoted(kind)) for name, kind in _column_types(table).items())
    return (
        "MAP {"
        + ", ".join(f"{name}: {{name: {name}, type: {kind}, default_value: NULL}}" for name, kind in typed)
        + "}"
    )


@cache
def _column_types(table: str) -> dict[str, str]:
    with connect() as connection:
        empty = connection.from_arrow(TABLES[table].empty_table())
        return dict(zip(empty.columns, map(str, empty.types), strict=True))


def define_empty(connection: Connection, table: str) -> None:
    """A glob that matches nothing is an error, so an empty root gets a typed empty view."""
    columns = ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in _column_types(table).items())
    connection.execute(f"CREATE VIEW stored.{table} AS SELECT '' AS db, '' AS s, {columns} WHERE false")


def define(connection: Connection, model: Model, kind: str, sql: str | None = None) -> None:
    # Binding finds the mistakes in a user's model. For the bundled ones it would be most of a build's time.
    options = "WITH (DEFER_BINDING)" if kind == "VIEW" and model.is_bundled else ""
    run(connection, model, f'CREATE {kind} "{model.name}" {options} AS {sql or model.sql}')


def run(connection: Connection, model: Model, statement: str) -> None:
    try:
        connection.execute(statement)
    except duckdb.Error as error:
        raise ModelError(model.file, error) from error
