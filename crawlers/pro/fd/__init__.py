"""Federal tender and award notices, from CanadaBuys.

Its robots.txt bars us, so its files are downloaded and imported. The two complete files can show a takedown. Those of a
fiscal year, of past years, and of new or open tenders only add notices, and are known by their names.
With permission, each crawl reads every notice, in its latest amendment, whatever days were asked. A notice
that leaves the files is missing, and then removed. The day's new tenders are in a file of their own until the complete
one takes them in, and one that is in neither for a while is missing until then. An award's rid is `award/` and its
reference number. A day reaches the complete files by 8:30 the next morning, so it is covered only from the day after.
A value of 0.00 with no currency was not stated, so it is in `amount_text` and not in `amount`.
"""

import re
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
#: How the names of the files that hold only some notices begin.
SELECTION = re.compile(r"newTender|openTender|\d{4}-\d{4}-(tender|award)Notice", re.IGNORECASE)
SOME = {"tenders": "tenders, some", "awards": "awards, some"}
EARLIEST_DATE = date(2022, 8, 8)
SETTINGS = Settings(
    time_zone="America/Toronto",
    snapshot=True,
    lag_days=1,  # At midnight, the files still lack the day that has just ended.
    import_label=tuple(SOME),
    extract_labels=tuple(SOME.values()),
    jurisdiction="Canada",
    barred="Its robots.txt allows only Google and Bing. For permission, ask Public Services and Procurement Canada, "
    "through the CanadaBuys Service Desk.",
    download=f"{URL}{TENDERS} and {URL}{AWARDS}",
    evidence="tested on a saved real file of tenders, and on four real awards, transcribed",
    licence="Open Government Licence - Canada",
)
FIELDS = {"kind": Field(str, required=True), "title": Field(str, required=True), "buyer": Field(str, required=True)}
FIELDS |= {name: Field(str) for name in ("title_fr", "amendment", "solicitation", "status", "supplier", "currency")}
FIELDS |= {"amended": Field(date), "closes": Field(datetime), "awarded": Field(date), "amount": Field(Decimal)}
FIELDS |= {"amount_text": Field(str), "method": Field(str)}

REFERENCE, AMENDMENT = "referenceNumber-numeroReference", "amendmentNumber-numeroModification"
PUBLISHED, AMENDED = "publicationDate-datePublication", "amendmentDate-dateModification"
AWARDED, AMOUNT = "contractAwardDate-dateAttributionContrat", "totalContractValue-valeurTotaleContrat"
SUPPLIER, CURRENCY = "supplierLegalName-nomLegalFournisseur-eng", "contractCurrency-contratMonnaie"
METHOD = "procurementMethod-methodeApprovisionnement-eng"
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
#: The latest amendment of each notice that the imported files have given so far, by table.
imported: dict[str, dict[str, str]] = {"tenders": {}, "awards": {}}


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
    is_crawled = edge.req.url.startswith(URL)
    wanted = _wanted(edge.query, latest) if is_crawled else _not_yet_imported(data.label, latest)
    label = SOME[data.label] if not is_crawled and SELECTION.match(current().file_name) else data.label
    for row in tables.rows(data, columns, optional=[METHOD], totals=tables.TOTALS):
        if row[REFERENCE] in wanted and row[AMENDMENT].zfill(9) == latest[row[REFERENCE]]:
            yield Data(label, row)
    # The new file is read again as a listing, so that each of its notices leads back to a response that holds it.
    if is_crawled and edge.query == TENDERS and _later_in_new_file():
        yield Data("link", NEW_TENDERS)


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    if data.label == "link":
        return SKIP, None, [_edge(data.data)]
    reference = data.data[REFERENCE]
    rid = f"award/{reference}" if reference and _table(data) == "awards" else reference
    return rid, values.maybe_day(data.data[PUBLISHED]), []


def fields(data: Data) -> dict[str, Any]:
    row = data.data
    amount = cents.amount(row.get(AMOUNT, ""))
    is_stated = amount is not None and bool(amount or row[CURRENCY])
    return {name: row[column] or None for name, column in (COMMON | COLUMNS[_table(data)]).items()} | {
        "kind": "award" if _table(data) == "awards" else "notice",
        "method": row[METHOD] or None,
        "amended": values.maybe_day(row[AMENDED]),
        "awarded": values.maybe_day(row.get(AWARDED)),
        "supplier": None if row.get(SUPPLIER) in ("", "N/A") else row.get(SUPPLIER),
        "amount": amount if is_stated else None,
        "amount_text": None if is_stated else row.get(AMOUNT) or None,
    }


def _table(section: Data) -> str:
    return section.label.partition(",")[0]


def _not_yet_imported(table: str, latest: dict[str, str]) -> set[str]:
    later = {notice: number for notice, number in latest.items() if number > imported[table].get(notice, "")}
    imported[table] |= later
    return set(later)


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
