"""DuckDB connections, and how they write derived files."""

from pathlib import Path

import duckdb

from ijf_crawl.warehouse.sql import quoted

Connection = duckdb.DuckDBPyConnection

_SETTINGS = "SET enable_progress_bar = false; SET TimeZone = 'UTC'"


def connect(file: Path | None = None, read_only: bool = False) -> Connection:
    config: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}
    connection = duckdb.connect(file or ":memory:", read_only=read_only, config=config)
    connection.execute(_SETTINGS)
    return connection


def cursor(connection: Connection) -> Connection:
    """Of a connection to the warehouse. A cursor inherits neither its database nor its settings."""
    return connection.cursor().execute(f"USE warehouse; {_SETTINGS}")


def write(connection: Connection, select: str, file: Path) -> None:
    options = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE 16384"
    connection.execute(f"COPY ({select}) TO {quoted(file)} ({options})")


def write_draft(connection: Connection, select: str, file: Path) -> None:
    """For a file that is read once and deleted, so that its size matters less than the time."""
    options = "FORMAT parquet, COMPRESSION lz4, DICTIONARY_SIZE_LIMIT 64, ROW_GROUP_SIZE 8192"
    connection.execute(f"COPY ({select}) TO {quoted(file)} ({options})")
