"""Puts text, names and files into SQL, where a view or a COPY statement can take no parameter."""

import glob
from collections.abc import Iterable
from pathlib import Path

import duckdb
import pyarrow as pa


def quoted(text: object) -> str:
    """The parser would stop at a NUL, so that is spelled out."""
    return " || chr(0) || ".join(str(duckdb.ConstantExpression(part)) for part in str(text).split("\0"))


def identifier(name: str) -> str:
    return str(duckdb.ColumnExpression(name))


def select_ids(ids: Iterable[str], column: str = "id") -> str:
    """They go in one string, because a list of many thousands is slow to parse. So none may hold a space."""
    return f"SELECT unnest(string_split({quoted(' '.join(ids))}, ' ')) AS {column}"


def file_list(files: Iterable[Path | str]) -> str:
    """DuckDB reads every path as a glob, and a folder's name may hold `[` or `*`."""
    return "[" + ", ".join(quoted(glob.escape(str(file))) for file in files) + "]"


def rows_of(files: Iterable[Path | str]) -> str:
    return f"read_parquet({file_list(files)}, hive_partitioning = false)"


def texts_table(**columns: Iterable[str]) -> pa.Table:
    """For a connection to `register`, as a parameter of many thousands of values is slow."""
    return pa.table({name: pa.array(list(values), pa.string()) for name, values in columns.items()})
