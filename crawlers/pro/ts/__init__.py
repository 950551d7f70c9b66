"""The City of Toronto's solicitations.

Each crawl reads the whole table, whatever days were asked. A record is the City's document number, without the prefix
`Doc` that it had until 2026, and is `award/<number>` in pro/to once it is awarded. A row with no usable number is named
by its day, division and description. Where a number has several rows, `postings` lists them, and the other fields are
those of the one that closes last. `rdate` is the first day of issue. The buyer's contacts stay out of `fields`.
"""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from ijf_crawl.protocol import SKIP, Data, Edge, Field, Parsed, Scheduler, Settings, ckan, contacts, ids, tables

URL, DATASET = "https://ckan0.cf.opendata.inter.prod-toronto.ca", "tobids-all-open-solicitations"
SETTINGS = Settings(
    time_zone="America/Toronto",
    snapshot=True,
    import_label="table",
    jurisdiction="Toronto",
    licence="Open Government Licence - Toronto",
    download=f"the table as CSV from {ckan.page_of(URL, DATASET)}",
    evidence="tested on ten whole real editions, 2024 to 2026; the catalogue is a documented request",
)
NUMBER, DESCRIPTION, WARDS = "Document Number", "Solicitation Document Description", "Wards"
TEXTS = {"title": DESCRIPTION, "buyer": "Division", "method": "RFx (Solicitation) Type"}
TEXTS |= {"category": "High Level Category", "notice_type": "NOIP (Notice of Intended Procurement) Type"}
DATES = {"issued": "Issue Date", "closes": "Submission Deadline"}
FIELDS = {"kind": Field(str, required=True), "solicitation": str} | dict.fromkeys(TEXTS, str)
FIELDS |= dict.fromkeys(DATES, date) | {"wards": str, "postings": dict}


def seed(scheduler: Scheduler) -> Edge | None:
    return None if scheduler.seeds else ckan.package(URL, DATASET)


def sections(data: Data) -> Iterator[Data]:
    if data.label == ckan.PACKAGE:
        return (Data("link", ckan.dump(URL, each["id"], "table")) for each in ckan.resources(data, datastore=True))
    columns, dates = [NUMBER, *TEXTS.values(), *DATES.values()], [*DATES.values()]
    # Rows of older files must lack the column, so that its coming is no edit.
    columns += [WARDS] * (WARDS in next(tables.read(data, columns, optional=[WARDS])).header)
    groups = ids.grouped(
        lambda: tables.rows(data, columns, dates=dates, null="None", totals=tables.TOTALS),
        _rid,
    )
    return (Data("solicitation", {"rid": rid, "rows": rows}) for rid, rows in groups)


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    if data.label == "link":
        return SKIP, None, [data.data]
    days = [date.fromisoformat(day) for row in data.data["rows"] if (day := row[DATES["issued"]])]
    return data.data["rid"], min(days, default=None), []


def fields(data: Data) -> dict[str, Any]:
    distinct = {str(posting): posting for posting in map(_posting, data.data["rows"])}
    postings = sorted(distinct.values(), key=lambda each: (each["closes"] or "", each["issued"] or "", str(each)))
    return postings[-1] | {
        "kind": "notice",
        "solicitation": _number(data.data["rows"][0]),
        "postings": postings if len(postings) > 1 else None,
    }


def _posting(row: tables.Row) -> dict[str, Any]:
    return {name: contacts.removed(row[column]) for name, column in (TEXTS | DATES).items()} | {
        "wards": row.get(WARDS) or None
    }


def _rid(row: tables.Row) -> str:
    said = [DATES["issued"], "Division", DESCRIPTION]
    if not (_number(row) or any(map(row.get, said))):
        raise LookupError("the row has no number, day, division or description")
    return _number(row) or ids.digest(row, said)


def _number(row: tables.Row) -> str | None:
    """Some have a damaged space at one end, and some are only `xxxxxxxx`."""
    number = re.sub(r"(?i)^doc|\.0$", "", re.sub(r"[^!-~]", "", row[NUMBER]))
    return number if re.search("[1-9]", number) else None
