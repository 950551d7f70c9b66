"""Summaries and reports that a person has downloaded, which say less of themselves than the way to them does."""

import re
from collections.abc import Iterator
from decimal import Decimal

from ijf_crawl.protocol import Data, current, tables, values
from ijf_crawl.protocol.context import warn

from . import quarters, reports

#: As in `Members – Detailed Travel Expenditures Report – Doe, Jo – Q2 2026`. The quarter may be left out.
TITLE = re.compile(r"Report\s+\S{1,3}\s+(.+?)(?:\s+\S{1,3}\s+Q([1-4])\s+(\d{4}))?[\s,;]*$", re.IGNORECASE)
QUARTER = re.compile(r"(?<!\d)(20\d\d)[-_. ]?Q([1-4])(?!\d)", re.IGNORECASE)

#: Of this import, by quarter, category and member: what its summaries state, and what its reports add up to.
stated: dict[tuple[str, str, str], str] = {}
added: dict[tuple[str, str, str], tuple[dict[str, str], Decimal | None]] = {}
files_read: set[str] = set()


def sections(data: Data) -> Iterator[Data]:
    """Each summary and report has a label of its own, as it says nothing of the others."""
    found: list[Data] = []
    optional = [*quarters.HEADER, *reports.COLUMNS]
    for table in tables.read(data, optional=optional, dates=reports.DATES, totals=tables.TOTALS):
        name = table.member or current().file_name
        found += _summary(table, name) if {*quarters.HEADER} <= {*table.header} else _report(table, name)
    files_read.add(current().edge.req.url)
    unchecked = [member for key, (member, _) in added.items() if key not in stated]
    if unchecked and len(files_read) >= len(current().scheduler.imported_files):
        first = unchecked[0]
        warn(
            f"{len(unchecked):,} of the reports could not be held to a summary, such as {first['person']}'s for "
            f"{first['quarter']}. To check that they are whole, import them together with that quarter's summary"
        )
    return iter(found)


def _summary(table: tables.Table, name: str) -> Iterator[Data]:
    quarter = _quarter_in(name)
    for row, member, salaries in quarters.members(list(table.rows()), quarter):
        for category, column in quarters.COLUMNS.items():
            stated[key := (quarter, category, values.folded(member["person"]))] = row[column]
            _check(key)
        yield Data(f"salaries for {quarter}", salaries)


def _report(table: tables.Table, name: str) -> Iterator[Data]:
    is_hospitality = "Purpose of Hospitality" in table.header
    category = "travel" if reports.START in table.header else "hospitality" if is_hospitality else "contract"
    if not {*reports.NEEDED[category]} <= {*table.header}:
        raise tables.UnexpectedTable(
            f"{name} is neither a quarter's summary nor a member's report: its columns are {table.header!r:.300}. "
            f"Download the CSV files in English from {quarters.URL}"
        )
    if not (title := TITLE.search(" ".join(table.title))):
        raise tables.UnexpectedTable(
            f"{name} does not say whose report it is. Download it again, or put back its first line, which reads "
            f'"Members - Detailed {category.title()} Expenditures Report - Last, First - Q2 2026"'
        )
    person = quarters.person(title[1])
    if values.folded(person) == "vacant":
        raise tables.UnexpectedTable(f"{name} does not say of which vacant seat it is. Leave it out: a crawl reads it")
    quarter = f"{title[3]}-Q{title[2]}" if title[2] else _quarter_in(name)
    member = {"person": person, "quarter": quarter, "category": category}
    lines = list(reports.read(table, member, owner=re.sub(r"\W+", "-", values.folded(person))))
    added[key := (quarter, category, values.folded(person))] = member, reports.added_up(lines)
    _check(key)
    return (Data(f"{category} of {person} for {quarter}", line | {"imported": True}) for line in lines)


def _check(key: tuple[str, str, str]) -> None:
    """Either of the two files may be read first."""
    if key in stated and key in added:
        reports.check(*added[key], stated[key], "Download both again")


def _quarter_in(name: str) -> str:
    if not (quarter := QUARTER.search(name)):
        raise tables.UnexpectedTable(
            f"{name} does not say of which quarter it is. Put that in its name as the site numbers it: "
            "2026Q2 is July to September 2025"
        )
    return f"{quarter[1]}-Q{quarter[2]}"
