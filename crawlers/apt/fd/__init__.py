"""Federal Orders in Council, with their attachments. Appointments are among them, by `subject`.

The site states no total, so removals are not reported. How it shows a search with no results is unknown: anything but
an empty table fails. The first date is the earliest seen: saved orders begin at 1990-0001, and there may be older.
An attachment that is posted with no content is stored, and named in `empty_attachments`. The sensor asks for it again
each day of the look-back, and later as it sweeps older days, 30 at a time. To ask sooner, crawl the order's day.
"""

from datetime import date, datetime
from typing import Any
from urllib.parse import urljoin

from ijf_crawl.protocol import (
    Data,
    Edge,
    Parsed,
    Request,
    Scheduler,
    SessionExpired,
    Settings,
    current,
    html,
    paging,
    values,
)

URL = "https://orders-in-council.canada.ca/"
EARLIEST_DATE = date(1990, 1, 1)
SETTINGS = Settings(
    time_zone="America/Toronto",
    lookback_days=21,  # Orders are posted days after their date.
    sweep_days=30,  # An empty attachment may be filled in after the look-back.
    server_state=True,
    concurrency=1,
    jurisdiction="Canada",
    evidence="tested on saved real responses (rows and attachments); the search and pager are from documented requests",
    licence="not stated in the responses or documentation at hand",
)
FIELDS = {"subject": str, "acts": list, "attachments": list, "empty_attachments": dict}
FIELDS |= dict.fromkeys(("chapter", "chapter_year", "bill", "department", "precis", "registration"), str)

BLANK = ("pcNumber", "keywords", "department", "act", "chapterNumber", "chapterYear", "billNumber", "leaveBlank")
CELLS = {"chapter": 2, "chapter_year": 3, "bill": 4, "department": 5, "subject": 7, "precis": 8, "registration": 9}


def seed(scheduler: Scheduler) -> Edge | None:
    first, last = paging.window(scheduler)
    form = {**dict.fromkeys(BLANK, ""), "fromDate": first, "toDate": last, "foa": "na", "searchList": "Search / List"}
    return None if scheduler.seeds else Edge("results", Request("POST", f"{URL}index.php?lang=en", data=form))


def sections(data: Data) -> list[Data]:
    if data.label == "attachment":
        return [data]
    page, number = html.document(data), (current().edge.req.params or {}).get("pageNum", 1)
    rows = [row for row in html.select(page, "table#results tr", at_least=0) if row.find("td") is not None]
    if number > 1 and not (rows and all(_date(row) in current().scheduler.calendar for row in rows)):
        raise SessionExpired(f"page {number} is not of the search that was made")
    html.one(page, "table#results")
    found = [Data("order", html.outer(row)) for row in rows]
    # The Next link vanishes before the last page, so go by the numbered links.
    links = html.select(page, "ul.pagination a[href*='pageNum=']", at_least=0)
    if any(int(html.matched(r"pageNum=(\d+)", link.get("href", ""))) > number for link in links):
        following = Request("GET", f"{URL}results.php", params={"pageNum": number + 1, "lang": "en"})
        found.append(paging.more("results", following))
    return found


def parse(data: Data, p_rid: str, p_rdate: datetime) -> Parsed:
    if data.label == paging.NEXT:
        return paging.follow(data)
    if data.label == "attachment":
        if not _is_empty(data):
            html.matched(rf"PC Number: ?{p_rid}\b", html.text(data, "main"))
        return p_rid, p_rdate, []
    number = html.matched(r"\d{4}-\d+", html.text(html.cells(data, 10)[0]))
    return number, _date(data), [Edge("attachment", Request("GET", url)) for url in _attachments(data)]


def fields(data: Data) -> dict[str, Any] | None:
    if data.label == "attachment":
        # The fields of an order's pages are merged, which would keep only one of two lists.
        return {"empty_attachments": {current().edge.req.url: True}} if _is_empty(data) else None
    cells = html.cells(data, 10)
    named = {name: text for name, index in CELLS.items() if (text := html.text(cells[index])) not in ("", "N/A")}
    return {**named, "acts": list(dict.fromkeys(html.lines(cells[6]))), "attachments": _attachments(data)}


def _is_empty(attachment: Data) -> bool:
    """It has the site's button back to the search, which an outage's page would lack, and nothing else."""
    main = html.one(attachment, "main")
    return html.has(main, "input[name=return]") and not html.text(main) and not html.has(main, "img, object, iframe")


def _date(row: html.Markup) -> date:
    return values.day(html.text(html.cells(row, 10)[1]))


def _attachments(row: Data) -> list[str]:
    return [urljoin(URL, link.get("href")) for link in html.select(html.cells(row, 10)[0], "a[href]", at_least=0)]
