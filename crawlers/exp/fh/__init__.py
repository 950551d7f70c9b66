"""Hospitality expenses of federal ministers, their staff and senior officials.

Each crawl reads the whole file, whatever days were asked. `rdate` is the event's first day. `amount` is the event's
total, so an event with several `vendors` has no `supplier`: the file does not say what each was paid.
"""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from ijf_crawl.protocol import Data, Edge, Field, Parsed, Scheduler, cents, contacts, disclosure, money

FILE = disclosure.download(
    "b9f51ef4-4605-4ef2-8231-62a2edda1b54", "7b301f1a-2a7a-48bd-9ea9-e0ac4a5313ed", "hospitalityq.csv"
)
SETTINGS = disclosure.settings(
    "written from the portal's schema and a documented request; no real row was at hand", FILE
)
TEXTS = {"person": "name", "position": "title_en", "purpose": "description_en", "location": "location_en"}
COUNTS = {"employees": "employee_attendees", "guests": "guest_attendees"}
#: Older files have only the first.
VENDORS = ("vendor_en", "vendor_2_en", "vendor_other_en")
FIELDS: dict[str, Any] = {"organization": Field(str, required=True)} | dict.fromkeys(
    ["category", *TEXTS, "supplier"], str
)
FIELDS |= {"vendors": list, "ends": date} | dict.fromkeys(COUNTS, int) | money.FIELDS
NO_VENDOR = re.compile(r"\W*(n\W?a|s\W?o|nil|none|not applicable)?\W*", re.IGNORECASE)


def seed(scheduler: Scheduler) -> Edge | None:
    return None if scheduler.seeds else FILE


def sections(data: Data) -> Iterator[Data]:
    columns = ["ref_number", "total", VENDORS[0], *TEXTS.values(), *COUNTS.values()]
    return (Data("event", row) for row in disclosure.rows(data, columns, ["start_date", "end_date"], VENDORS[1:]))


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    return disclosure.rid(data.data, "ref_number"), disclosure.day(data.data["start_date"]), []


def fields(data: Data) -> dict[str, Any]:
    row = data.data
    # The schema has semicolons between the other vendors.
    named = [row[VENDORS[0]], row[VENDORS[1]], *row[VENDORS[2]].split(";")]
    vendors = [*dict.fromkeys(contacts.removed(name.strip()) for name in named if not NO_VENDOR.fullmatch(name))]
    return {name: contacts.removed(row[column]) for name, column in TEXTS.items()} | {
        "organization": disclosure.department(row),
        "category": "hospitality",
        "supplier": vendors[0] if len(vendors) == 1 else None,
        "vendors": vendors or None,
        "ends": disclosure.day(row["end_date"]),
        **{name: cents.count(row[column]) for name, column in COUNTS.items()},
        **money.fields(row["total"]),
    }
