"""Postings and awards of the Alberta Purchasing Connection.

Postings are numbered within a year, out of date order. A crawl asks for each number not yet stored, and again for
the stored postings of its days, until 200 numbers past the highest are unused. It keeps all that it finds, so the
first crawl of a year reads that whole year. `buyer` is the part of the title before the first dash.
No list says which postings exist, so removals are not reported. One client has met a firewall's challenge there. If
the crawl is blocked, there is no file to import: ask Alberta Purchasing Connection for access.
"""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Any

from ijf_crawl.protocol import Data, Edge, Field, Parsed, Request, Runtime, Scheduler, Settings, paging, portal, values

URL = "https://purchasing.alberta.ca/api/opportunity/public"
EARLIEST_DATE = date(2025, 1, 1)
LONGEST_GAP = 200
#: A number is given to a draft, which may be posted in the next year.
LONGEST_DRAFT = timedelta(90)
SETTINGS = Settings(
    time_zone="America/Edmonton",
    lookback_days=2,
    sweep_days=7,  # Awards are added to a posting months after it.
    expect_404=True,
    jurisdiction="Alberta",
    evidence="tested on saved real responses (four awarded postings)",
    licence="not stated in the responses or documentation at hand",
)
STATEMENT = """
    SELECT rid, rdate::DATE::VARCHAR AS posted FROM records
    WHERE db = 'pro' AND s = 'ab' AND regexp_full_match(rid, 'AB-[0-9]{4}-[0-9]+') AND rdate IS NOT NULL
"""
FIELDS = {"title": Field(str, required=True), "buyer": str, "status": str, "closes": datetime, "awards": dict}
FIELDS |= {"method": str}

#: By year, the highest number that has answered in this crawl.
highest_found: dict[int, int] = {}


class Numbers(Scheduler):
    def __init__(self) -> None:
        first, last = paging.window(self)
        years = range(max((first - LONGEST_DRAFT).year, min(first, EARLIEST_DATE).year), last.year + 1)
        self.batches = (batch for year in years for batch in self._batches(year))

    def _batches(self, year: int) -> Iterator[list[Edge]]:
        stored = {int(row.rid[8:]): row.posted for row in self.querier.data if row.rid.startswith(f"AB-{year}-")}
        highest, asked = max(stored, default=0), 0
        # The highest is always asked again: if it has gone too, the site has changed, and the day is not empty.
        settled = {n for n, posted in stored.items() if n < highest and values.day(posted) not in self.calendar}
        while asked < (end := max(highest, highest_found.get(year, 0)) + LONGEST_GAP):
            numbers, asked = [n for n in range(asked + 1, end + 1) if n not in settled], end
            yield [Edge("posting", Request("GET", f"{URL}/{year}/{n}"), f"AB-{year}-{n:05}") for n in numbers]
        if year not in highest_found and (stored or self.calendar.to_date > datetime(year, 1, 15)):
            raise LookupError(f"looked for postings at {URL}/{year}/1 to {asked}, and found none")


def seed(scheduler: Numbers) -> list[Edge] | None:
    if scheduler.runtime is Runtime.IDX:
        raise NotImplementedError("numbers start again each year, so an index names no posting")
    return next(scheduler.batches, None)


def sections(data: Data) -> list[Data]:
    return [data]


def parse(data: Data, p_rid: str, p_rdate: None) -> Parsed:
    posting = portal.reply(data)["opportunity"]
    _, year, number = posting["referenceNumber"].split("-")[:3]
    highest_found[int(year)] = max(highest_found.get(int(year), 0), int(number))
    return posting["referenceNumber"], values.moment(posting["postDateTime"]), []


def fields(data: Data) -> dict[str, Any]:
    reply = portal.reply(data)
    posting = reply["opportunity"]
    awards = [
        {
            "supplier": award["alternativeSupplierDisplayName"],
            "amount": values.amount(award["amount"]),
            "awarded": values.maybe_day(award["awardDate"]),
        }
        for award in reply["awards"] or ()
    ]
    buyer, dash, _ = posting["title"].partition(" - ")
    return {
        "title": posting["title"],
        "buyer": buyer if dash else None,
        "status": posting["statusCode"],
        "method": posting.get("postingTypeCode"),
        "closes": posting["closeDateTime"],
        "awards": awards or None,
    }
