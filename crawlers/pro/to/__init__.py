"""The City of Toronto's awarded and non-competitive contracts.

Each crawl reads both tables whole. A record is `award/` or `non-competitive/` and the City's number, and `awards` lists
its rows, so the portal's renumbering causes no event. A row with no usable number is named by its supplier, date and
division. An amount of $9 billion or more is not summed, as the one such award is reported to be the City's error.
"""

import re
from collections.abc import Iterator
from typing import Any

from ijf_crawl.protocol import SKIP, Data, Edge, Parsed, Scheduler, Settings, ckan, current, ids, money, tables, values

URL = "https://ckan0.cf.opendata.inter.prod-toronto.ca"
SETTINGS = Settings(
    time_zone="America/Toronto",
    snapshot=True,
    licence="Open Government Licence - Toronto",
    evidence="tested on 109 saved real rows; the catalogue is a documented request",
)
FIELDS = dict.fromkeys(["kind", "title", "buyer", "method"], str) | {"awards": dict}
PACKAGES = {"award": "tobids-awarded-contracts", "non-competitive": "tobids-non-competitive-contracts"}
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
TITLE, IMPLAUSIBLE = "Solicitation Document Description", 9_000_000_000
CONTACT = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+|(\(\d{3}\) ?|(?<![\d-])\d{3}[-. ])\d{3}[-. ]\d{4}\b")


def seed(scheduler: Scheduler) -> list[Edge] | None:
    return None if scheduler.seeds else [ckan.package(URL, name) for name in PACKAGES.values()]


def sections(data: Data) -> Iterator[Data]:
    if data.label == ckan.PACKAGE:
        label = next(label for label, name in PACKAGES.items() if current().edge.req == ckan.package(URL, name).req)
        return (Data("link", ckan.dump(URL, each["id"], label)) for each in ckan.resources(data, datastore=True))
    columns = [*COLUMNS[data.label], "Division"]
    groups = ids.grouped(lambda: tables.rows(data, columns, optional=[TITLE]), lambda row: _rid(data.label, row))
    return (Data(data.label, {"rid": rid, "rows": rows}) for rid, rows in groups)


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    if data.label == "link":
        return SKIP, None, [data.data]
    days = [award["awarded"] for award in fields(data)["awards"] if award["awarded"]]
    return data.data["rid"], min(days, default=None), []


def fields(data: Data) -> dict[str, Any]:
    _, supplier, day, amount, method = COLUMNS[data.label]
    first, awards = data.data["rows"][0], []
    for row in data.data["rows"]:
        award = {"supplier": row[supplier] or None, "buyer": row["Division"] or None} | money.fields(row[amount])
        award["awarded"] = None if row[day] == "None" else values.maybe_day(row[day])
        awards.append(award | {"not_summed": "implausible"} if (award["amount"] or 0) >= IMPLAUSIBLE else award)
    title = CONTACT.sub("[contact]", first[TITLE]) or None
    common = {"kind": "award", "title": title, "buyer": first["Division"] or None, "method": first[method] or None}
    return common | {"awards": sorted(awards, key=str)}


def _rid(label: str, row: tables.Row) -> str:
    number, supplier, day, *_ = COLUMNS[label]
    is_usable = re.search("[1-9]", row[number])
    return f"{label}/{row[number] if is_usable else ids.digest(row, [supplier, day, 'Division'])}"
