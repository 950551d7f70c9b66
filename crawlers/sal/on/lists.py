"""Reads a year's list or addendum, under any of the headings that Ontario has used."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from ijf_crawl.protocol import Data, cents, current, ids, tables
from ijf_crawl.protocol.context import warn

from . import catalogue

HEADINGS = {
    "sector": ("Sector",),
    "last_name": ("Last Name", "Surname"),
    "first_name": ("First Name", "Given Name"),
    "salary": ("Salary Paid", "Salary"),
    "benefits": ("Taxable Benefits", "Benefits"),
    "organization": ("Employer",),
    "position": ("Job Title", "Position", "Position Title"),
    "year": ("Calendar Year", "Year"),
}
STATUS = "Status"
#: What a line of an addendum does, by a part of its status.
ACTIONS = {"deletion": "delet|remov", "change": "chang|correct|revis|modif|updat|amend", "addition": "add|new|omi"}
#: A year with fewer rows than both of these is a slip, and its rows do not stand for that year's list.
LEAST_ROWS, LEAST_SHARE = 1000, 0.1


def sections(data: Data) -> Iterator[Data]:
    name = current().file_name
    every_heading = [STATUS, *(heading for headings in HEADINGS.values() for heading in headings)]
    for table in tables.read(data, optional=every_heading, totals=tables.TOTALS):
        columns = {field: next((h for h in known if h in table.header), known[0]) for field, known in HEADINGS.items()}
        if not set(columns.values()) <= set(table.header):
            # The catalogue does not always say what a file is.
            if _is_another_list(table) and current().edge.req.url.startswith(("http", "/")):
                warn(f"{name} was not read, as it is in French or lists only employers")
                continue
            raise tables.NoHeader("lines", [*columns.values()], [table.header])
        if catalogue.is_french(table.member or name):
            raise tables.UnexpectedTable(
                "the file is named as the French copy, which repeats the English. Leave it out"
            )
        is_addendum = data.label == catalogue.ADDENDUM or catalogue.is_addendum(table.member or name)
        yield from _rows(table, columns, is_addendum or STATUS in table.header)


def _rows(table: tables.Table, columns: dict[str, str], is_addendum: bool) -> Iterator[Data]:
    years = Counter(_year(row[columns["year"]]) for row in table.rows())
    if not (rows := years.total()):
        return
    if years.pop(0, 0) * 2 > rows:
        raise tables.UnexpectedTable(f"most rows have no year in {columns['year']!r}. Download the file again")
    usual = max(years, key=lambda year: (years[year], year))
    whole = {year for year, count in years.items() if count >= min(LEAST_ROWS, LEAST_SHARE * rows) and not is_addendum}
    seen = ids.Occurrences()
    for cells in table.rows():
        row = {field: " ".join(cells[column].split()) for field, column in columns.items()}
        year = _year(row["year"]) or usual
        row["addendum"] = _action(cells.get(STATUS, "")) if is_addendum else ""
        # The sector is left out, as Ontario renames sectors when it publishes a list again.
        key = {name: row[name].lower() for name in ("last_name", "first_name", "organization", "position", "addendum")}
        key |= {"year": str(year), "salary": cents.text(row["salary"]), "benefits": cents.text(row["benefits"])}
        ((rid, _),) = ids.for_rows([key], seen=seen)
        label = f"{year if year in whole else usual}{' addendum' * is_addendum}"
        yield Data(label, {**row, "year": year, "rid": f"{year}/{rid}"})


@lru_cache(maxsize=1000)
def _year(cell: str) -> int:
    """0 if it is none."""
    year = cents.if_clear(cell) or 0
    return int(year) if catalogue.CATALOGUE_YEARS.start <= year < 2100 else 0


def _action(status: str) -> str:
    action = next((action for action, words in ACTIONS.items() if re.search(words, status.lower())), "unstated")
    if status and action == "unstated":
        warn(f"an addendum has the status {status!r:.60}, which is no addition, change or deletion")
    return action


def _is_another_list(table: tables.Table) -> bool:
    headings = " ".join(table.header).lower()
    return "employeur" in headings or ("employer" in headings and not re.search("salar|benefit|first", headings))
