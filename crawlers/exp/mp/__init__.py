"""What members of Parliament spend on travel, hospitality, contracts and salaries.

Each crawl reads every quarter, whatever days were asked, at about a thousand requests for each, so run it when a
quarter is published. A report that does not add up to the member's cell in the summary fails the crawl, and gives no
records. A record is a line of a report, a travel claim with its `legs`, or a member's salaries for a quarter, dated its
last day. Today's travel reports give a claim one leg, whose `to` has every place visited.
`quarter` is the site's: `2026-Q2` is July to September 2025, and its lines may be dated months outside it.
Lines have no ids, so an edited one is known by its other values. Amounts are spelled with two places.
An e-mail address that is given as the supplier stays out of `fields`.

`pipe exp mp import` takes summaries and reports. Keep a report's first line, which names the member, and the quarter in
a file's name, as in `MembersExpenditures.2026Q2.csv`. Import them together to have the sums checked. Salaries get the
ids that a crawl gives. A report lacks the site's id for its member, so its lines are records of their own, marked
`imported`, and `expenses` sums only the latest copy of each report. Imports report no removals.
"""

from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import Any

from ijf_crawl.protocol import Data, Edge, Field, Parsed, Request, Scheduler, Settings, cents, paging

from . import downloads, quarters, reports

EARLIEST_DATE = date(2020, 7, 1)
SETTINGS = Settings(
    host="www.ourcommons.ca",
    time_zone="America/Toronto",
    snapshot=True,
    daily=False,
    jurisdiction="Canada",
    import_label="download",
    imports_differ=True,
    download=f"a quarter's summary and its members' reports, as CSV, from {quarters.URL}",
    evidence="tested on saved real responses (a summary and one member's reports, transcribed); "
    "the pages that link them, and today's travel and hospitality columns, are as documented",
    licence="none seen",
)
FIELDS = {name: Field(str, required=True) for name in ("person", "organization", "category", "quarter")}
FIELDS |= dict.fromkeys(("constituency", "party", "purpose", "supplier", "claim", "location"), Field(str))
FIELDS |= {"amount": Field(Decimal), "amount_text": Field(str), "ends": Field(date), "legs": Field(dict)}
FIELDS |= {"imported": Field(bool)}
READERS = {"index": quarters.index, "quarter": quarters.page, "summary": quarters.summary, "report": reports.lines}
READERS |= {"download": downloads.sections}


def seed(scheduler: Scheduler) -> Edge | None:
    return None if scheduler.seeds else Edge("index", Request("GET", quarters.URL), listing=False)


def sections(data: Data) -> Iterable[Data]:
    return READERS[data.label](data)


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    if data.label == paging.NEXT:
        return paging.follow(data)
    return data.data["rid"], date.fromisoformat(data.data["date"]) if data.data["date"] else None, []


def fields(data: Data) -> dict[str, Any]:
    found = {name: data.data.get(name) or None for name in FIELDS}
    return found | {"organization": "House of Commons", "amount": cents.amount(data.data["amount_text"])}
