"""The way to the reports: the list of quarters, a quarter's page, and its summary."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta

from ijf_crawl.protocol import Data, Edge, Rejected, Request, cents, current, html, ids, paging, tables

from . import reports

URL = "https://www.ourcommons.ca/ProactiveDisclosure/en/members"
COLUMNS = {"travel": "Travel", "hospitality": "Hospitality", "contract": "Contracts"}
HEADER = ["Name", "Constituency", "Caucus", "Salaries", *COLUMNS.values()]

#: By quarter, then name and constituency: the links of each such row on the quarter's page. `Vacant` repeats.
links: dict[str, dict[tuple[str, str], list[dict[str, str]]]] = {}


def index(data: Data) -> Iterator[Data]:
    targets = (link.get("href", "") for link in html.select(data, "a[href]", at_least=0))
    found = {f"{m[1]}-Q{m[2]}": m.string for to in targets if (m := re.search(r"/members/(\d{4})/([1-4])(\?|$)", to))}
    if not found:
        raise Rejected("exp/mp: looked for links to quarters, such as members/2026/2, and found none")
    for quarter, url in found.items():
        yield Data(paging.NEXT, Edge("quarter", Request("GET", url), listing=False, query=quarter))


def page(data: Data) -> Iterator[Data]:
    quarter, document = str(current().edge.query), html.document(data)
    report = html.matched(r"/members/([^/]+)/csv", html.select(document, "a.csv-btn")[0].get("href", ""))
    links[quarter] = defaultdict(list)
    for row in html.select(document, "tr.expenses-main-info"):
        name, constituency, *_ = map(html.text, html.cells(row, 7))
        found = re.findall(r"/members/(travel|hospitality|contract)/\d{4}/\d/([\w-]+)", html.outer(row))
        links[quarter][name, constituency].append({kind: f"{URL}/{kind}/{report}/{id}/csv" for kind, id in found})
    yield Data(
        paging.NEXT, Edge("summary", Request("GET", f"{URL}/{report}/csv"), listing=True, stream=True, query=quarter)
    )


def summary(data: Data) -> Iterator[Data]:
    """Salaries have no report, so they are records. The other cells are only what the reports must add up to."""
    quarter = str(current().edge.query)
    unmatched, lacking = {key: list(rows) for key, rows in links[quarter].items()}, []
    for row, member, salaries in members(list(tables.rows(data, HEADER, totals=tables.TOTALS)), quarter):
        yield Data("salaries", salaries)
        on_page = unmatched.get((" ".join(row["Name"].split()), " ".join(row["Constituency"].split())))
        urls = on_page.pop(0) if on_page else {}
        for category, column in COLUMNS.items():
            if category in urls:
                yield reports.link(urls[category], member | {"category": category}, row[column])
            elif cents.amount(row[column]) != 0:
                lacking.append(f"the page links no {category} report of {member['person']}")
    lacking += [f"the summary lacks {name}" for (name, _), left in unmatched.items() if left]
    if lacking:
        raise tables.UnexpectedTable(f"the page and the summary of {quarter} disagree: {'; '.join(lacking[:3])}")


def members(rows: list[tables.Row], quarter: str) -> Iterator[tuple[tables.Row, tables.Row, tables.Row]]:
    """Each row of a summary, with its member and the record of their salaries."""
    keyed = ids.for_rows({"person": person(row["Name"]), "constituency": row["Constituency"]} for row in rows)
    for row, (key, member) in zip(rows, keyed, strict=True):
        member |= {"party": row["Caucus"], "quarter": quarter}
        salaries = {"category": "salaries", "date": _last_day(quarter), "amount_text": cents.text(row["Salaries"])}
        yield row, member, member | salaries | {"rid": f"{quarter}/salaries/{key}"}


def person(name: str) -> str:
    return " ".join(re.sub(r",\s*(Right |Rt\.? )?Hon\.", ", ", name).split())


def _last_day(quarter: str) -> str:
    """The fiscal year is named for the March in which it ends."""
    years, month = divmod(3 + 3 * int(quarter[-1]), 12)
    return str(date(int(quarter[:4]) - 1 + years, month + 1, 1) - timedelta(1))
