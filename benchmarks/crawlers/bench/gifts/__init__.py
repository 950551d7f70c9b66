"""Reads a file of political contributions as a snapshot."""

import os
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Any

from ijf_crawl.protocol import Data, Field, Parsed, Scheduler, Settings, ids, tables

SETTINGS = Settings(snapshot=True, import_label="file")
TEXTS = ["contributor", "kind", "city", "province", "postal_code", "recipient", "party", "district", "event", "report"]
FIELDS = {name: Field(str) for name in TEXTS} | {"received": Field(date), "amount": Field(Decimal, required=True)}


def seed(scheduler: Scheduler) -> None:
    return None


def sections(data: Data) -> Iterator[Data]:
    rows = tables.rows(data, ["id", *FIELDS], dates=["received"])
    if "BENCH_HIDE" in os.environ:
        hidden = ({name: row[name] for name in FIELDS} for row in rows)
        return (Data("row", row | {"id": rid}) for rid, row in ids.for_rows(hidden))
    return (Data("row", row) for row in rows)


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    return data.data["id"], date.fromisoformat(data.data["received"]), []


def fields(data: Data) -> dict[str, Any]:
    return {name: data.data[name] for name in FIELDS}
