"""Federal tender and award notices, from CanadaBuys.

Each crawl reads every notice, in its latest amendment, whatever days were asked, so crawl a range in one run. A notice
that leaves the files is missing, and then removed. The day's new tenders are in a file of their own until the complete
one takes them in, and one that is in neither for a while is missing until then. An award's rid is `award/` and its
reference number. A day reaches the complete files by 8:30 the next morning, so it is covered only from the day after.
A value of 0.00 with no currency was not stated, so it is in `amount_text` and not in `amount`.
"""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from ijf_crawl.protocol import (
    SKIP,
    Data,
    Edge,
    Field,
    Parsed,
    Request,
    Scheduler,
    Settings,
    cents,
    current,
    tables,
    values,
)

URL = "https://canadabuys.canada.ca/opendata/pub/"
# The files of a fiscal year leave out open tenders, and hold an amendment under the year of first publication.
TENDERS, AWARDS = "tenderNoticeComplete-avisAppelOffresComplet.csv", "awardNoticeComplete-avisAttributionComplet.csv"
NEW_TENDERS = "newTenderNotice-nouvelAvisAppelOffres.csv"
EARLIEST_DATE = date(2022, 8, 8)
SETTINGS = Settings(
    time_zone="America/Toronto",
    snapshot=True,
    lag_days=1,  # At midnight, the files still lack the day that has just ended.
    evidence="tested on saved real responses (tenders); awards are written from the columns that public clients read",
    licence="Open Government Licence - Canada",
)
FIELDS = {"kind": Field(str, required=True), "title": Field(str, required=True), "buyer": Field(str, required=True)}
FIELDS |= {name: Field(str) for name in ("title_fr", "amendment", "solicitation", "status", "supplier", "currency")}
FIELDS |= {"amended": Field(date), "closes": Field(datetime), "awarded": Field(date), "amount": Field(Decimal)}
FIELDS |= {"amount_text": Field(str)}

REFERENCE, AMENDMENT = "referenceNumber-numeroReference", "amendmentNumber-numeroModification"
PUBLISHED, AMENDED = "publicationDate-datePublication", "amendmentDate-dateModification"
AWARDED, AMOUNT = "contractAwardDate-dateAttributionContrat", "totalContractValue-valeurTotaleContrat"
SUPPLIER, CURRENCY = "supplierLegalName-nomLegalFournisseur-eng", "contractCurrency-contratMonnaie"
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
        "supplier": SUPPLIER,
        "currency": CURRENCY,
        "awarded": AWARDED,
        "amount": AMOUNT,
    },
}

#: The latest amendment of each notice, by file.
amendments: dict[str, dict[str, str]] = {}


def seed(scheduler: Scheduler) -> Edge | None:
    # The new file is looked at first, so that the complete one can leave out the notices that it amends.
    edges = [_edge(NEW_TENDERS, listing=False), _edge(TENDERS), _edge(AWARDS)]
    return edges[scheduler.seeds] if scheduler.seeds < len(edges) else None


def sections(data: Data) -> Iterator[Data]:
    columns = [REFERENCE, PUBLISHED, AMENDED, *COMMON.values(), *COLUMNS[data.label].values()]
    edge, latest = current().edge, dict[str, str]()
    # Amendments of a notice may be rows of their own, so a first pass finds the latest.
    for row in tables.rows(data, columns, totals=tables.TOTALS):
        latest[row[REFERENCE]] = max(latest.get(row[REFERENCE], ""), row[AMENDMENT].zfill(9))
    if edge.listing is False:
        amendments[NEW_TENDERS] = latest
        return
    wanted = _wanted(edge.query, latest)
    for row in tables.rows(data, columns, totals=tables.TOTALS):
        if row[REFERENCE] in wanted and row[AMENDMENT].zfill(9) == latest[row[REFERENCE]]:
            yield Data(data.label, row)
    # The new file is read again as a listing, so that each of its notices leads back to a response that holds it.
    if edge.query == TENDERS and _later_in_new_file():
        yield Data("link", NEW_TENDERS)


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    if data.label == "link":
        return SKIP, None, [_edge(data.data)]
    reference = data.data[REFERENCE]
    rid = f"award/{reference}" if reference and data.label == "awards" else reference
    return rid, values.maybe_day(data.data[PUBLISHED]), []


def fields(data: Data) -> dict[str, Any]:
    row = data.data
    amount = cents.amount(row.get(AMOUNT, ""))
    is_stated = amount is not None and bool(amount or row[CURRENCY])
    return {name: row[column] or None for name, column in (COMMON | COLUMNS[data.label]).items()} | {
        "kind": "award" if data.label == "awards" else "notice",
        "amended": values.maybe_day(row[AMENDED]),
        "awarded": values.maybe_day(row.get(AWARDED)),
        "supplier": None if row.get(SUPPLIER) in ("", "N/A") else row.get(SUPPLIER),
        "amount": amount if is_stated else None,
        "amount_text": None if is_stated else row.get(AMOUNT) or None,
    }


def _edge(file: str, listing: bool = True) -> Edge:
    label = "awards" if file == AWARDS else "tenders"
    return Edge(label, Request("GET", URL + file), listing=listing, stream=True, query=file)


def _wanted(file: str | None, latest: dict[str, str]) -> set[str]:
    """The notices to take from this file. Of two equal amendments, the complete file's is taken."""
    if file == TENDERS:
        amendments[TENDERS] = latest
        return latest.keys() - _later_in_new_file()
    if file == NEW_TENDERS:
        return _later_in_new_file()
    return set(latest)


def _later_in_new_file() -> set[str]:
    complete = amendments[TENDERS]
    return {notice for notice, number in amendments[NEW_TENDERS].items() if number > complete.get(notice, "")}
