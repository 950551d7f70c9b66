"""Federal political contributions since 2004, as reviewed by Elections Canada.

The file is renewed weekly and has over six million rows, so it has no sensor. Crawl it, or download it and run `pipe
don fd import FILE`. Either reads it as the whole dataset: do not import an extract, or the file "as submitted". Rows
have no ids, so an edited one is known by its other values. `amount` is `monetary` plus
`non_monetary`. A party's annual return restates its quarterly ones, so sum `donations.amount_to_sum`, and not this
table. A row that sums small gifts counts, and has no `donor`. A gift that went `through` a party to a leadership
`contestant` may be in the returns of both. `rdate` is the day received, which may be mistyped by decades, or else the
fiscal or election date. Donors' cities and postal codes stay out of `fields`.
"""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Any

from ijf_crawl.protocol import (
    Data,
    Edge,
    Field,
    Parsed,
    Request,
    Scheduler,
    Settings,
    cents,
    ids,
    tables,
    unread,
    values,
)

URL = "https://www.elections.ca/fin/oda/od_cntrbtn_audt_e.zip"
EARLIEST_DATE = date(2004, 1, 1)
SETTINGS = Settings(
    time_zone="America/Toronto",
    snapshot=True,
    daily=False,
    import_label="contributions",
    jurisdiction="Canada",
    download=URL,
    evidence="written from documented requests and columns, not yet run against the site or its files",
    licence="Open Government Licence - Canada",
)
RECEIVED, PERIOD, TYPE = "Contribution Received date", "Fiscal/Election date", "Contributor type"
AMOUNTS = {"monetary": "Monetary amount", "non_monetary": "Non-Monetary amount"}
TEXTS = {
    "donor": "Contributor name",
    "province": "Contributor Province",
    "recipient": "Recipient",
    "recipient_type": "Political Entity",
    "party": "Political Party of Recipient",
    "district": "Electoral District",
    "election": "Electoral event",
    "report": "Financial Report",
    "part": "Financial Report part",
    "through": "Contribution given through",
    "contestant": "Leadership contestant",
}
COLUMNS = [*TEXTS.values(), TYPE, RECEIVED, PERIOD, *AMOUNTS.values()]
FIELDS: dict[str, type | Field] = dict.fromkeys([*TEXTS, "donor_type", "kind", "amount_text"], str)
FIELDS |= dict.fromkeys([*AMOUNTS, "amount"], Decimal) | {"received": date, "period": date}
SMALL_GIFTS = re.compile(r"\bcontributions? of\b|\bor less\b|^anonymous\b", re.IGNORECASE)
ORGANIZATION = re.compile("corporat|business|union|association|organi[sz]ation|government", re.IGNORECASE)


def seed(scheduler: Scheduler) -> Edge | None:
    return None if scheduler.seeds else Edge("contributions", Request("GET", URL), stream=True)


def sections(data: Data) -> Iterator[Data]:
    rows = tables.rows(data, COLUMNS, dates=[RECEIVED, PERIOD], totals=tables.TOTALS)
    return (Data("contribution", row | {"rid": rid}) for rid, row in ids.for_rows(map(_published, rows)))


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    row = data.data
    return row["rid"], values.maybe_day(row[RECEIVED] if unread.written(row[RECEIVED]) else row[PERIOD]), []


def fields(data: Data) -> dict[str, Any]:
    row = data.data
    parts = {name: cents.amount(row[column]) for name, column in AMOUNTS.items() if row[column]}
    given = [name for name, amount in parts.items() if amount != 0] or list(parts)[:1]
    named = " ".join(row[TEXTS["donor"]].split())
    donor = None if SMALL_GIFTS.search(named) else named or None
    return {name: row[column] or None for name, column in TEXTS.items()} | {
        **parts,
        "donor": donor,
        "donor_type": _donor_type(row[TYPE]) if donor else None,
        "kind": " and ".join(given).replace("_", "-") or None,
        "amount": sum(filter(None, parts.values()), Decimal("0.00")) if parts and None not in parts.values() else None,
        "amount_text": " + ".join(row[AMOUNTS[name]] for name in given) or None,
        "received": row[RECEIVED] or None,
        "period": row[PERIOD] or None,
    }


def _published(row: tables.Row) -> tables.Row:
    """The id is a hash of these cells alone, as a postal code could be worked out from a hash that held it."""
    return {column: row[column] for column in COLUMNS} | {name: cents.text(row[name]) for name in AMOUNTS.values()}


def _donor_type(stated: str) -> str | None:
    return "individual" if "individual" in stated.lower() else "organization" if ORGANIZATION.search(stated) else None
