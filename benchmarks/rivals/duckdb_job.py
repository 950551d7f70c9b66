"""Copies a CSV file to Parquet, with no history and no evidence: the floor."""

import sys

import duckdb

with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
    copy = "COPY (FROM read_csv($file)) TO 'copy.parquet' (COMPRESSION zstd)"
    print(connection.execute(copy, {"file": sys.argv[1]}).fetchall()[0][0])
