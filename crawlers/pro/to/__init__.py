"""The City of Toronto's awarded and non-competitive contracts.

Each crawl reads both tables whole. A record is `award/` or `non-competitive/` and the City's number, and `awards` lists
its rows, so the portal's renumbering causes no event. A row with no usable number is named by its supplier, date and
division. An amount of $9 billion or more is not summed, as the one such award is reported to be the City's error.
Where a number's rows have different descriptions, each has its own `title`. Either file or both can be imported, with
today's headings or those from before 2026. For a non-competitive contract, `method` is the City's reason for it.
"""

import re
from collections.abc import Container, Iterator
from typing import Any

from ijf_crawl.protocol import (
    SKIP,
    Data,
    Edge,
    Parsed,
    Scheduler,
    Settings,
    ckan,
    contacts,
    current,
    ids,
    money,
    tables,
    values,
)

URL = "https://ckan0.cf.opendata.inter.prod-toronto.ca"
PACKAGES = {"award": "tobids-awarded-contracts", "non-competitive": "tobids-non-competitive-contracts"}
SETTINGS = Settings(
    time_zone="America/Toronto",
    snapshot=True,
    import_label=tuple(PACKAGES),
    jurisdiction="Toronto",
    download="the CSV files of "
    + " and ".join(f"https://open.toronto.ca/dataset/{name}/" for name in PACKAGES.values()),
    licence="Open Government Licence - Toronto",
    evidence="tested on ten whole real editions, from 2024 to 2026; the catalogue is a documented request",
)
FIELDS = dict.fromkeys(["kind", "title", "buyer", "method"], str) | {"is_competitive": bool, "awards": dict}
#: The columns of the number, supplier, date, amount and method.
COLUMNS = {
    "award": (
        "Document Number",
        "Successful Supplier",
        "Award Authority Obtained Date",
        "Award",
        "RFx (Solicitation) Type",
    ),
    "non-competitive": ("Workspace Number", "Supplier Name", "Contract Date", "Contract Amount", "Reason"),
}
#: What two of the headings were until January 2026.
FORMERLY = {"Award": "Awarded Amount", "Award Authority Obtained Date": "Award Date"}
TITLE, IMPLAUSIBLE = "Solicitation Document Description", 9_000_000_000


def seed(scheduler: Scheduler) -> list[Edge] | None:
    return None if scheduler.seeds else [ckan.package(URL, name) for name in PACKAGES.values()]


def sections(data: Data) -> Iterator[Data]:
    if data.label == ckan.PACKAGE:
        label = next(label for label, name in PACKAGES.items() if current().edge.query == name)
        return (Data("link", ckan.dump(URL, each["id"], label)) for each in ckan.resources(data, datastore=True))
    kind, formerly = data.label, [*FORMERLY.values()]
    headings = next(tables.read(data, optional=formerly)).header
    columns = [*_columns(kind, headings), "Division"]
    groups = ids.grouped(lambda: tables.rows(data, columns, optional=[TITLE]), lambda row: _rid(kind, row))
    return (Data(kind, {"rid": rid, "rows": rows}) for rid, rows in groups)


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    if data.label == "link":
        return SKIP, None, [data.data]
    days = [award["awarded"] for award in fields(data)["awards"] if award["awarded"]]
    return data.data["rid"], min(days, default=None), []


def fields(data: Data) -> dict[str, Any]:
    _, supplier, day, amount, method = _columns(data.label, data.data["rows"][0])
    rows, awards = data.data["rows"], []
    titles = [contacts.removed(row[TITLE]) for row in rows]
    for row, title in zip(rows, titles, strict=True):
        award = {"supplier": row[supplier] or None, "buyer": row["Division"] or None} | money.fields(row[amount])
        award["awarded"] = None if row[day] == "None" else values.maybe_day(row[day])
        if title and len(set(titles)) > 1:
            award["title"] = title
        if row[method] and row[method] != rows[0][method]:
            award["method"] = row[method]
        awards.append(award | {"not_summed": "implausible"} if (award["amount"] or 0) >= IMPLAUSIBLE else award)
    return {
        "kind": "award",
        "title": next(filter(None, titles), None),
        "buyer": rows[0]["Division"] or None,
        "method": rows[0][method] or None,
        "is_competitive": data.label == "award",
        "awards": sorted(awards, key=str),
    }


def _columns(kind: str, headings: Container[str]) -> list[str]:
    return [FORMERLY[name] if name in FORMERLY and FORMERLY[name] in headings else name for name in COLUMNS[kind]]


def _rid(label: str, row: tables.Row) -> str:
    number, supplier, day, *_ = _columns(label, row)
    is_usable = re.search("[1-9]", row[number])
    return f"{label}/{row[number] if is_usable else ids.digest(row, [supplier, day, 'Division'])}"
