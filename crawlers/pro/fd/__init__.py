"""Federal tender and award notices, from CanadaBuys.

A day has the notices published or amended on it, each in its latest amendment. An award's rid is `award/` and its
reference number. Every crawl downloads and archives the complete tender and award files, so crawl a range in one run.
"""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from ijf_crawl.protocol import Data, Edge, Field, Parsed, Request, Settings, current, tables, values

from .scheduler import PHASES, TendersThenAwards

URL = "https://canadabuys.canada.ca/opendata/pub/"
EARLIEST_DATE = date(2022, 8, 8)
SETTINGS = Settings(
    time_zone="America/Toronto",
    lookback_days=3,
    evidence="tested on saved real responses (tenders); awards are written from the columns that public clients read",
)
FIELDS = {"kind": Field(str, required=True), "title": Field(str, required=True), "buyer": Field(str, required=True)}
FIELDS |= {name: Field(str) for name in ("title_fr", "amendment", "solicitation", "status", "supplier", "currency")}
FIELDS |= {"amended": Field(date), "closes": Field(datetime), "awarded": Field(date), "amount": Field(Decimal)}

REFERENCE, AMENDMENT = "referenceNumber-numeroReference", "amendmentNumber-numeroModification"
PUBLISHED, AMENDED = "publicationDate-datePublication", "amendmentDate-dateModification"
AWARDED, AMOUNT = "contractAwardDate-dateAttributionContrat", "totalContractValue-valeurTotaleContrat"
COMMON = {"title": "title-titre-eng", "buyer": "contractingEntityName-nomEntitContractante-eng", "amendment": AMENDMENT}
COLUMNS = {
    "tenders": {
        "title_fr": "title-titre-fra",
        "solicitation": "solicitationNumber-numeroSollicitation",
        "status": "tenderStatus-appelOffresStatut-eng",
        "closes": "tenderClosingDate-appelOffresDateCloture",
    },
    "awards": {
        "status": "awardStatus-attributionStatut-eng",
        "supplier": "supplierLegalName-nomLegalFournisseur-eng",
        "currency": "contractCurrency-contratMonnaie",
        "awarded": AWARDED,
        "amount": AMOUNT,
    },
}


def seed(scheduler: TendersThenAwards) -> list[Edge] | None:
    if not (phase := scheduler.phase):
        return None
    return [Edge(phase, Request("GET", URL + file), stream=True, query=file) for file in PHASES[phase]]


def sections(data: Data) -> Iterator[Data]:
    columns = [REFERENCE, PUBLISHED, AMENDED, *COMMON.values(), *COLUMNS[data.label].values()]
    scheduler, latest, wanted = current().scheduler, dict[str, str](), set()
    # Amendments of a notice may be rows of their own, so a first pass finds the latest.
    for row in tables.rows(data, columns):
        latest[row[REFERENCE]] = max(latest.get(row[REFERENCE], ""), row[AMENDMENT].zfill(9))
        days = [values.day(row[PUBLISHED] or row[AMENDED] or row.get(AWARDED, "")), values.maybe_day(row[AMENDED])]
        # The files begin with the notices that were still open on the first day.
        if any(day and max(day, EARLIEST_DATE) in scheduler.calendar for day in days):
            wanted.add(row[REFERENCE])
    for row in tables.rows(data, columns):
        if row[REFERENCE] in wanted and row[AMENDMENT].zfill(9) == latest[row[REFERENCE]]:
            yield Data(data.label, row)


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    reference = data.data[REFERENCE]
    rid = f"award/{reference}" if reference and data.label == "awards" else reference
    return rid, values.maybe_day(data.data[PUBLISHED]), []


def fields(data: Data) -> dict[str, Any]:
    row = data.data
    return {name: row[column] or None for name, column in (COMMON | COLUMNS[data.label]).items()} | {
        "kind": "award" if data.label == "awards" else "notice",
        "amended": values.maybe_day(row[AMENDED]),
        "awarded": values.maybe_day(row.get(AWARDED)),
        "amount": values.amount(row.get(AMOUNT), "en"),
    }
