"""Contract awards of British Columbia's ministries, from the province's open data.

Each crawl reads every file. Rows have no id, so an edited one is known by its other values. A date such as
03/04/2024 is read only if its file proves the order; `date_text` keeps the others. A row whose cells have slipped into
other columns is stored with a warning, and has no supplier or amount. Each file is a table, known by its name, so keep
the names of files that you import.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ijf_crawl.protocol import (
    SKIP,
    Data,
    Edge,
    Parsed,
    Scheduler,
    Settings,
    cents,
    ckan,
    current,
    ids,
    money,
    tables,
    values,
)
from ijf_crawl.protocol.context import file_stem, warn

URL, DATASET = "https://catalogue.data.gov.bc.ca", "ministry-contract-awards-province-of-british-columbia"
SETTINGS = Settings(
    time_zone="America/Vancouver",
    snapshot=True,
    import_label="awards",
    jurisdiction="British Columbia",
    download=f"the CSV and Excel files of {ckan.page_of(URL, DATASET)}",
    licence="reported to be Crown copyright, not an open licence",
    evidence="written from documented requests and columns, not yet run against the site or its files",
)
FIELDS = dict.fromkeys(["kind", "title", "buyer", "supplier", "competition", "method", "date_text"], str)
FIELDS |= money.FIELDS | {"not_summed": str}
VENDOR, TOTAL, AWARDED = "Successful Vendor", "Award Total", "Date Awarded"
COLUMNS = ["Title", "Issued by Organization", VENDOR, TOTAL, AWARDED]
OPTIONAL = ["Opportunity ID", "Tender No", "Issued for Organization", "Procurement Method"]
OTHER_DATE = re.compile("(issued|closing) date", re.IGNORECASE)
LIKE_A_DATE = re.compile(r"\d+[-/.]\w+[-/.]\d{2,4}(?!\d)|\d+ [a-z]+,? \d{4}|[a-z]+\.? \d+,? \d{4}", re.IGNORECASE)


def seed(scheduler: Scheduler) -> Edge | None:
    return None if scheduler.seeds else ckan.package(URL, DATASET)


def sections(data: Data) -> Iterator[Data]:
    if data.label == ckan.PACKAGE:
        files = ckan.resources(data, formats=["csv", "xlsx", "xls"])
        yield Data("files", [ckan.download(file, "awards") for file in files])
        return
    rows = list(tables.rows(data, COLUMNS, optional=OPTIONAL, null="N/A", totals=tables.TOTALS))
    orders = {order for row in rows if (order := values.order_of(row[AWARDED]))}
    for row in rows:
        row[TOTAL] = cents.text(row[TOTAL])
        with suppress(ValueError):  # `fields` keeps the text of a date that is unclear.
            row[AWARDED] = values.day(row[AWARDED], min(orders) if len(orders) == 1 else None).isoformat()
    if slipped := sum(map(_has_slipped, rows)):
        warn(f"{slipped:,} rows have cells in the wrong columns, so their suppliers and amounts were not read")
    # A file that is saved again spells its other dates another way.
    other_dates = {name for row in rows for name in row if OTHER_DATE.fullmatch(name)}
    table = f"file {file_stem(current().file_name)}"
    yield from (Data(table, row | {"rid": rid}) for rid, row in ids.for_rows(rows, ignored=other_dates))


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    if data.label == "files":
        return SKIP, None, data.data
    with suppress(ValueError):
        return data.data["rid"], values.day(data.data[AWARDED]), []
    return data.data["rid"], None, []


def fields(data: Data) -> dict[str, Any]:
    row = data.data
    if _has_slipped(row):
        return {"kind": "award", "amount_text": row[TOTAL] or None, "date_text": row[AWARDED] or None}
    found = {"kind": "award", "title": row["Title"], "supplier": row[VENDOR], "method": row["Procurement Method"]}
    found["buyer"] = row["Issued for Organization"] or row["Issued by Organization"]
    number = row["Opportunity ID"] or row["Tender No"]
    found["competition"] = number if re.search("[1-9]", number) else ""  # Words such as "Direct award" tie no rows.
    found["not_summed"] = "" if row["rid"].endswith("-1") else "copy"
    found["date_text"] = "" if parse(data, None, None)[1] else row[AWARDED]
    return {name: cell or None for name, cell in found.items()} | money.fields(row[TOTAL])


def _has_slipped(row: tables.Row) -> bool:
    """A note in place of the date, such as `Entered 2019/03/04` or `TBD`, is no slip if the total is in its place."""
    awarded, total = row[AWARDED], row[TOTAL]
    if LIKE_A_DATE.match(total):
        return True
    if not awarded or LIKE_A_DATE.search(awarded) or re.fullmatch(r"20\d\d", awarded):
        return False
    return cents.if_clear(awarded) is not None or cents.if_clear(total) is None
