"""The City of Toronto's awarded and non-competitive contracts.

Each crawl reads both tables whole. A record is `award/` or `non-competitive/` and the City's number, and `awards` lists
its rows, so the portal's renumbering causes no event. A row with no usable number is named by its supplier, date and
division. An amount of $9 billion or more is not summed, as the one such award is reported to be the City's error.
An edition is imported as both files together, each known by its headings, which may be those from before 2026.
"""

import re
from collections.abc import Container, Iterator
from typing import Any

from ijf_crawl.protocol import SKIP, Data, Edge, Parsed, Scheduler, Settings, ckan, current, ids, money, tables, values

URL = "https://ckan0.cf.opendata.inter.prod-toronto.ca"
SETTINGS = Settings(
    time_zone="America/Toronto",
    snapshot=True,
    import_label="download",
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
#: What two of the headings were until January 2026.
FORMERLY = {"Award": "Awarded Amount", "Award Authority Obtained Date": "Award Date"}
TITLE, IMPLAUSIBLE = "Solicitation Document Description", 9_000_000_000
CONTACT = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+|(\(\d{3}\) ?|(?<![\d-])\d{3}[-. ])\d{3}[-. ]\d{4}\b")


def seed(scheduler: Scheduler) -> list[Edge] | None:
    return None if scheduler.seeds else [ckan.package(URL, name) for name in PACKAGES.values()]


def sections(data: Data) -> Iterator[Data]:
    if data.label == ckan.PACKAGE:
        label = next(label for label, name in PACKAGES.items() if current().edge.req == ckan.package(URL, name).req)
        return (Data("link", ckan.dump(URL, each["id"], label)) for each in ckan.resources(data, datastore=True))
    kind, headings = data.label, []
    if kind == "download":
        headings = next(
            tables.read(data, optional=["Workspace Number", "Submission Deadline", *FORMERLY.values()])
        ).header
        kind = "non-competitive" if "Workspace Number" in headings else "award"
    if "Submission Deadline" in headings and current().edge.query:
        return iter(())  # Among several files, these are the City's solicitations, which hold no contract.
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
    first, awards = data.data["rows"][0], []
    for row in data.data["rows"]:
        award = {"supplier": row[supplier] or None, "buyer": row["Division"] or None} | money.fields(row[amount])
        award["awarded"] = None if row[day] == "None" else values.maybe_day(row[day])
        awards.append(award | {"not_summed": "implausible"} if (award["amount"] or 0) >= IMPLAUSIBLE else award)
    title = CONTACT.sub("[contact]", first[TITLE]) or None
    common = {"kind": "award", "title": title, "buyer": first["Division"] or None, "method": first[method] or None}
    return common | {"awards": sorted(awards, key=str)}


def _columns(kind: str, headings: Container[str]) -> list[str]:
    return [FORMERLY[name] if name in FORMERLY and FORMERLY[name] in headings else name for name in COLUMNS[kind]]


def _rid(label: str, row: tables.Row) -> str:
    number, supplier, day, *_ = _columns(label, row)
    is_usable = re.search("[1-9]", row[number])
    return f"{label}/{row[number] if is_usable else ids.digest(row, [supplier, day, 'Division'])}"
