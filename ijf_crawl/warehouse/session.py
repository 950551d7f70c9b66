"""DuckDB connections, and the `stored` schema through which models read the data root."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import duckdb
import pyarrow as pa

from ijf_crawl.store.purges import LEDGER
from ijf_crawl.store.schemas import file_of
from ijf_crawl.warehouse.models.catalogue import STEPS, STORED, Model, ModelError
from ijf_crawl.warehouse.sql import file_list, quoted
from ijf_crawl.warehouse.tables.purging import without_purged

Connection = duckdb.DuckDBPyConnection

#: Beyond this, work that derives files goes to the disk.
MEMORY_LIMIT = 256_000_000
#: Merging a sort takes memory for each part that went to the disk, so the limit rises for the largest crawls.
_BYTES_A_ROW = 48
_SETTINGS = "SET enable_progress_bar = false; SET TimeZone = 'UTC'"


def connect(file: Path | None = None, read_only: bool = False) -> Connection:
    config: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}
    connection = duckdb.connect(file or ":memory:", read_only=read_only, config=config)
    connection.execute(_SETTINGS)
    return connection


def cursor(connection: Connection) -> Connection:
    """Of a connection to the warehouse. A cursor inherits neither its database nor its settings."""
    return connection.cursor().execute(f"USE warehouse; {_SETTINGS}")


def scratch(folder: Path, is_limited: bool = True, rows: int = 0) -> Connection:
    """For deriving files. What does not fit in memory is kept under `folder`."""
    pa.default_memory_pool().release_unused()  # DuckDB cannot use what Arrow has kept from the crawl.
    connection = connect()
    connection.execute(f"SET threads = 2; SET temp_directory = {quoted(folder / f'spill-{os.urandom(6).hex()}')}")
    if is_limited:
        connection.execute(f"SET memory_limit = '{max(MEMORY_LIMIT, rows * _BYTES_A_ROW)}B'")
    return connection


def define_stored(connection: Connection, home: Path, files: Mapping[str, list[str]], condition: str = "true") -> None:
    """Shows these files, named by table and by their path under `home`. A table without any is empty."""
    parts = ("kind", "db", "s", "crawl_id")
    path = quoted(f"{home}/") + " || '" + file_of(*(f"' || {part} || '" for part in parts)) + "'"
    statements = [
        f"CREATE SCHEMA IF NOT EXISTS stored; CREATE SCHEMA IF NOT EXISTS {STEPS}",
        f"CREATE OR REPLACE MACRO stored.file_of({', '.join(parts)}) AS {path}",
        "CREATE TABLE IF NOT EXISTS stored.links "
        "(crawl_id VARCHAR, follows VARCHAR, continues BOOLEAN, with_references BOOLEAN)",
    ]
    for table in STORED:
        paths = [f"{home}/{path}" for path in files.get(table, ())]
        select = f"{_stored_files(table, paths)} WHERE {condition}" if paths else _no_files(table)
        select = without_purged(table, select) if paths and files.get(LEDGER) else select
        statements.append(f"CREATE OR REPLACE VIEW stored.{table} WITH (DEFER_BINDING) AS {select}")
    connection.execute(";".join(statements))


def _stored_files(table: str, paths: list[str]) -> str:
    """A column that an earlier release did not write is NULL in its files."""
    types = _column_types(table)
    declared = (
        f"{quoted(name)}: {{name: {quoted(name)}, type: {quoted(types[name])}, default_value: NULL}}" for name in types
    )
    return f"""
        SELECT
            split_part(filename, '/', -3)[4:] AS db, split_part(filename, '/', -2)[3:] AS s,
            {", ".join(f'"{name}"' for name in types)}, filename AS file, file_row_number AS row_number
        FROM read_parquet({file_list(paths)}, hive_partitioning = false, schema = MAP {{{", ".join(declared)}}})
    """


def _no_files(table: str) -> str:
    columns = ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in _column_types(table).items())
    return f"SELECT '' AS db, '' AS s, {columns}, '' AS file, 0::BIGINT AS row_number WHERE false"


def _column_types(table: str) -> dict[str, str]:
    return _all_column_types()[table]


@cache
def _all_column_types() -> dict[str, dict[str, str]]:
    with connect() as connection:
        empty = {table: connection.from_arrow(schema.empty_table()) for table, schema in STORED.items()}
        return {table: dict(zip(rows.columns, map(str, rows.types), strict=True)) for table, rows in empty.items()}


def define(connection: Connection, model: Model, kind: str = "VIEW", sql: str | None = None) -> None:
    # Binding finds the mistakes in a user's model. For the bundled ones it would be most of a build's time.
    options = "WITH (DEFER_BINDING)" if kind == "VIEW" and model.is_bundled else ""
    statement = f"CREATE OR REPLACE {kind} {model.relation} {options} AS {sql or model.sql}"
    try:
        connection.execute(statement)
    except duckdb.Error as error:
        if model.is_bundled:
            raise
        raise ModelError(model.file, error) from error


def write(connection: Connection, select: str, file: Path) -> None:
    options = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE 16384"
    connection.execute(f"COPY ({select}) TO {quoted(file)} ({options})")


def write_draft(connection: Connection, select: str, file: Path) -> None:
    """For a file that is read once and deleted, so that its size matters less than the time."""
    options = "FORMAT parquet, COMPRESSION lz4, DICTIONARY_SIZE_LIMIT 64, ROW_GROUP_SIZE 8192"
    connection.execute(f"COPY ({select}) TO {quoted(file)} ({options})")
