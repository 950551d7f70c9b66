"""Merges a CSV file into DuckDB with dlt's scd2 strategy, row by row."""

import csv
import os
import sys
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Any

os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
os.environ["DLT_DATA_DIR"] = os.path.abspath("dlt")

import dlt
import duckdb


@dlt.resource(write_disposition={"disposition": "merge", "strategy": "scd2"})
def gifts() -> Iterator[dict[str, Any]]:
    with open(sys.argv[1], encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            yield row | {"received": date.fromisoformat(row["received"]), "amount": Decimal(row["amount"])}


with duckdb.connect("dlt.duckdb", config={"autoinstall_known_extensions": False}) as connection:
    dlt.pipeline("bench", destination=dlt.destinations.duckdb(connection), dataset_name="kept").run(gifts)
    print(*connection.sql("SELECT count(*), count(_dlt_valid_to) FROM kept.gifts").fetchall()[0])
