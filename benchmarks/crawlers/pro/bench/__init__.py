"""Reads a file of contracts, with the field names that the shared relations read."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from ijf_crawl.protocol import Data, Parsed, Scheduler, Settings, tables

SETTINGS = Settings(daily=False, import_label="file")
FIELDS = dict.fromkeys(["buyer", "supplier", "title", "procurement_id", "instrument", "period", "amount"], str)


def seed(scheduler: Scheduler) -> None:
    return None


def sections(data: Data) -> Iterator[Data]:
    return (Data("row", row) for row in tables.rows(data, ["id", "day", *FIELDS]))


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    return data.data["id"], date.fromisoformat(data.data["day"]), []


def fields(data: Data) -> dict[str, Any]:
    return {"kind": "award"} | {name: data.data[name] for name in FIELDS}
