"""Travel expenses of federal ministers, their staff and senior officials.

Each crawl reads the whole file, whatever days were asked; `pipe exp fd import FILE` reads a download of it. `rdate` is
the trip's first day. `amount` is the stated total, which is not always the sum of its parts.
"""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Any

from ijf_crawl.protocol import Data, Edge, Field, Parsed, Scheduler, cents, disclosure, money

FILE = disclosure.download(
    "009f9a49-c2d9-4d29-a6d4-1a228da335ce", "8282db2a-878f-475c-af10-ad56aa8fa72c", "travelq.csv"
)
SETTINGS = disclosure.settings("tested on 45 saved real rows; the download is a documented request", FILE)
COLUMNS = {"person": "name", "position": "title_en", "purpose": "purpose_en", "destination": "destination_en"}
PARTS = ("airfare", "other_transport", "lodging", "meals", "other_expenses")
FIELDS = {"organization": Field(str, required=True), "category": str} | dict.fromkeys(COLUMNS, str) | {"ends": date}
FIELDS |= money.FIELDS | dict.fromkeys(PARTS, Decimal)


def seed(scheduler: Scheduler) -> Edge | None:
    return None if scheduler.seeds else FILE


def sections(data: Data) -> Iterator[Data]:
    rows = disclosure.rows(data, ["ref_number", "total", *PARTS, *COLUMNS.values()], ["start_date", "end_date"])
    return (Data("trip", row) for row in rows)


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    return disclosure.rid(data.data, "ref_number"), disclosure.day(data.data["start_date"]), []


def fields(data: Data) -> dict[str, Any]:
    row = data.data
    return {name: row[column] or None for name, column in COLUMNS.items()} | {
        "organization": disclosure.department(row),
        "category": "travel",
        "ends": disclosure.day(row["end_date"]),
        **money.fields(row["total"]),
        **{part: cents.amount(row[part]) for part in PARTS},
    }
